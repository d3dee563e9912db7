"""Mocha."""

from pathlib import Path

from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.patterns import escaped
from flaketui.runners.reported import ReportedRunner


class Mocha(ReportedRunner):
    name = "Mocha"
    programs = ("mocha", "_mocha")
    usual_command = ("npx", "mocha")

    @classmethod
    def instrument(cls, command: Instrumentation) -> None:
        command.preload_in_node(Path(__file__).with_name("adapter.cjs"))

    def selecting(self) -> list[str]:
        return [*self.command, f"--grep=/^{escaped(self.own_name)}$/", "--retries=0"]


RUNNER = Mocha
