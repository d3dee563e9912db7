"""Drives PHPUnit."""

from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.patterns import escaped
from flaketui.runners.reported import ReportedRunner


class PHPUnit(ReportedRunner):
    name = "PHPUnit"
    programs = ("phpunit",)
    usual_command = ("vendor/bin/phpunit",)

    @classmethod
    def instrument(cls, command: Instrumentation) -> None:
        pass

    def selecting(self) -> list[str]:
        source = self.source_of(self.target.test)
        pattern = f"/::{escaped(self.own_name)}$/"
        return [*self.command, "--filter", pattern, *([f"./{source}"] if source else [])]

    def request_report(self, command: Instrumentation) -> None:
        command.words += ["--log-junit", str(command.results / "report.xml")]


RUNNER = PHPUnit
