"""Vitest. adapter.cjs records runs, and hunt.cjs and runner.mjs carry out trials."""

from pathlib import Path

from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.javascript import JavaScriptRunner
from flaketui.runners.patterns import escaped, without_options


class Vitest(JavaScriptRunner):
    name = "Vitest"
    programs = ("vitest",)
    usual_command = ("npx", "vitest", "run")
    config_files = ("vitest.config.*", "vitest.workspace.*")
    separator = " > "
    preload = Path(__file__).resolve().with_name("preload.cjs")

    @classmethod
    def instrument(cls, command: Instrumentation) -> None:
        command.preload_in_node(cls.preload)

    def selecting(self) -> list[str]:
        """Old releases join the titles in other ways."""
        pattern = " (?:> )?".join(map(escaped, self.own_name.split(" > ")))
        return self.selecting_in(self.target.file, f"^ ?{pattern}$")

    def selecting_in(self, file: str, pattern: str) -> list[str]:
        replaced = r"--reporter|--outputFile(\.[\w-]+)?|--retry|-t|--testNamePattern"
        words = without_options(self.command, replaced)
        return [*words, file.lstrip("-"), f"--testNamePattern={pattern}", "--retry=0"]

    def request_report(self, command: Instrumentation) -> None:
        """Through its JSON report, which releases too old for the adapter also write."""
        # An npm script may hold an --outputFile, and Vitest cannot take a second beside it.
        if self.detect(self.command):
            report = f"--outputFile.json={command.results / 'report.json'}"
            command.words += ["--reporter=default", "--reporter=json", report]
        else:
            self.instrument(command)


RUNNER = Vitest
