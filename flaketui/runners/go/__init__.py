"""Drives `go test`, through gotestsum."""

from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.patterns import escaped
from flaketui.runners.reported import ReportedRunner


class Go(ReportedRunner):
    name = "Go"
    programs = ("go", "gotestsum")
    usual_command = ("gotestsum",)

    @classmethod
    def instrument(cls, command: Instrumentation) -> None:
        pass

    def selecting(self) -> list[str]:
        test = self.target.test
        name = "/".join(f"^{escaped(part)}$" for part in test.title.split("/"))
        words = [word for word in self.command if not word.endswith("/...")]
        if words[:2] == ["go", "test"]:
            words[:2] = ["gotestsum", "--"]
        words += ["--"] * ("--" not in words)
        # The package's name comes from a report, and must not be taken for an option.
        return [*words, test.file.lstrip("-"), "-run", name, "-count=1"]

    def request_report(self, command: Instrumentation) -> None:
        command.variables["GOTESTSUM_JUNITFILE"] = str(command.results / "report.xml")


RUNNER = Go
