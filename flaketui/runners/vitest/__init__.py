"""Vitest."""

from pathlib import Path

from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.patterns import escaped, without_options
from flaketui.runners.reported import ReportedRunner


class Vitest(ReportedRunner):
    name = "Vitest"
    programs = ("vitest",)
    usual_command = ("npx", "vitest", "run")

    @classmethod
    def instrument(cls, command: Instrumentation) -> None:
        command.preload_in_node(Path(__file__).with_name("preload.cjs"))

    def selecting(self) -> list[str]:
        pattern = " (?:> )?".join(map(escaped, self.own_name.split(" > ")))
        file = self.target.test.file.lstrip("-")
        words = without_options(self.command, r"--reporter|--outputFile(\.[\w-]+)?|--retry")
        return [*words, file, f"--testNamePattern=^ ?{pattern}$", "--retry=0"]

    def request_report(self, command: Instrumentation) -> None:
        """Through its JSON report, which releases too old for the adapter also write."""
        # An npm script may hold an --outputFile, and Vitest cannot take a second beside it.
        if self.detect(self.command):
            report = f"--outputFile.json={command.results / 'report.json'}"
            command.words += ["--reporter=default", "--reporter=json", report]
        else:
            self.instrument(command)


RUNNER = Vitest
