"""Drives Vitest."""

from pathlib import Path

from flaketui.runners.patterns import escaped
from flaketui.runners.reported import ReportedDriver
from flaketui.runners.trials import Command


class Vitest(ReportedDriver):
    name = "Vitest"
    usual_command = ("npx", "vitest", "run")

    def selecting(self) -> list[str]:
        pattern = " (?:> )?".join(map(escaped, self.own_name.split(" > ")))
        file = self.target.test.file.lstrip("-")
        return [*self.command, file, f"--testNamePattern=^ ?{pattern}$", "--retry=0"]

    def reporting(self, folder: Path) -> Command:
        report = f"--outputFile.json={folder / 'report.json'}"
        return Command(["--reporter=default", "--reporter=json", report])
