"""Jest. A hunt reads its own JSON report, which no option of jest-junit changes."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from flaketui.model import Test
from flaketui.redaction import clean_name
from flaketui.runners.base import RunnerError
from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.patterns import escaped
from flaketui.runners.reported import ReportedRunner
from flaketui.runners.trials import Case


class Jest(ReportedRunner):
    name = "Jest"
    programs = ("jest",)
    usual_command = ("npx", "jest")

    @classmethod
    def instrument(cls, command: Instrumentation) -> None:
        command.preload_in_node(Path(__file__).with_name("adapter.cjs"))

    def list_tests(self, known: Test | None, deadline: float) -> list[Case]:
        """jest-junit's templates may have named the test anyhow, so it is sought by its words."""
        if not known:
            return []
        report = self.launcher.new_file(".json")
        source = self.source_of(known)
        words = [*self.command, *(["--runTestsByPath", f"./{source}"] if source else [])]
        words += ["--testNamePattern=(?!)", *self._report_to(report)]
        ended = self.launcher.run(words, {}, deadline)
        listed = []
        with suppress(OSError, ValueError):
            listed = [
                (os.path.relpath(file["name"], self.launcher.folder), each)
                for file in json.loads(report.read_bytes())["testResults"]
                for each in file["assertionResults"]
            ]
        if not listed:
            raise self.could_not_start(ended, "listed no test")
        stored = f"{known.path or ''} {known.file} {known.title}"
        scores: dict[int, set[tuple[str, str]]] = {}
        for file, each in listed:
            if (title := clean_name(each["title"])) in stored:
                around = (*map(clean_name, each["ancestorTitles"]), Path(file).name, file)
                score = sum(len(part) if part in stored else -1 for part in (title, *around))
                scores.setdefault(score, set()).add((file, each["fullName"]))
        best = sorted(scores[max(scores)]) if scores else []
        if len(best) > 1:
            raise RunnerError(
                f"{known.title!r} could be a test of {best[0][0]} or of {best[1][0]}: set "
                "jest-junit's addFileAttribute, or add the file to --command"
            )
        for file, name in best:
            self.cases[known.test_id] = Case(known, name, file)
        return list(self.cases.values())

    def selecting(self) -> list[str]:
        pattern = f"--testNamePattern=^{escaped(self.target.name)}$"
        return [*self.command, "--runTestsByPath", f"./{self.target.file}", pattern]

    def request_report(self, command: Instrumentation) -> None:
        command.words += self._report_to(command.results / "report.json")

    def is_target(self, test: Test) -> bool:
        return re.sub(r"\s+", " ", clean_name(self.target.name)) == re.sub(r"\s+", " ", test.title)

    def _report_to(self, file: Path) -> list[str]:
        return ["--json", f"--outputFile={file}", "--reporters=default", "--coverage=false", "--ci"]


RUNNER = Jest
