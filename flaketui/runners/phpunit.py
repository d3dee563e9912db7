"""Drives PHPUnit."""

from pathlib import Path

from flaketui.runners.patterns import escaped
from flaketui.runners.reported import ReportedDriver
from flaketui.runners.trials import Command


class PHPUnit(ReportedDriver):
    name = "PHPUnit"
    usual_command = ("vendor/bin/phpunit",)

    def selecting(self) -> list[str]:
        source = self.source_of(self.target.test)
        pattern = f"/::{escaped(self.own_name)}$/"
        return [*self.command, "--filter", pattern, *([f"./{source}"] if source else [])]

    def reporting(self, folder: Path) -> Command:
        return Command(["--log-junit", str(folder / "report.xml")])
