"""Jest. adapter.cjs records runs, and hunt.cjs carries out trials."""

import re
from pathlib import Path

from flaketui.model import Test
from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.javascript import JavaScriptRunner
from flaketui.runners.patterns import without_options


class Jest(JavaScriptRunner):
    name = "Jest"
    programs = ("jest",)
    usual_command = ("npx", "jest")
    config_files = ("jest.config.*",)
    separator = " "
    preload = Path(__file__).resolve().with_name("hunt.cjs")

    @classmethod
    def instrument(cls, command: Instrumentation) -> None:
        command.preload_in_node(Path(__file__).with_name("adapter.cjs"))

    def selecting_in(self, file: str, pattern: str) -> list[str]:
        words = without_options(self.command, "-t|--testNamePattern")
        return [*words, "--runTestsByPath", f"./{file}", f"--testNamePattern={pattern}"]

    def request_report(self, command: Instrumentation) -> None:
        """Its own JSON report, which no option of jest-junit changes."""
        report = f"--outputFile={command.results / 'report.json'}"
        command.words += ["--json", report, "--reporters=default", "--coverage=false", "--ci"]

    def is_target(self, test: Test) -> bool:
        return re.sub(r"\s+", " ", self.target.test.title) == re.sub(r"\s+", " ", test.title)


RUNNER = Jest
