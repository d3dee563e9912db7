"""Drives `go test`, through gotestsum."""

from pathlib import Path

from flaketui.runners.patterns import escaped
from flaketui.runners.reported import ReportedDriver
from flaketui.runners.trials import Command


class Go(ReportedDriver):
    name = "Go"
    usual_command = ("gotestsum",)

    def selecting(self) -> list[str]:
        test = self.target.test
        name = "/".join(f"^{escaped(part)}$" for part in test.title.split("/"))
        words = [word for word in self.command if not word.endswith("/...")]
        if words[:2] == ["go", "test"]:
            words[:2] = ["gotestsum", "--"]
        words += ["--"] * ("--" not in words)
        # The package's name comes from a report, and must not be taken for an option.
        return [*words, test.file.lstrip("-"), "-run", name, "-count=1"]

    def reporting(self, folder: Path) -> Command:
        return Command([], {"GOTESTSUM_JUNITFILE": str(folder / "report.xml")})
