"""Runners whose hunts need a launch for each trial, and learn from a report how it went."""

import time
from abc import abstractmethod
from pathlib import Path

from flaketui.model import Test
from flaketui.runners.base import Runner
from flaketui.runners.conditions import ALONE, Setup
from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.trials import Batch, Case, Command, Outcome
from flaketui.text import TITLE_SEPARATOR
from flaketui.workspace.project import Project


class ReportedRunner(Runner):
    writes_where_told = True

    @abstractmethod
    def selecting(self) -> list[str]:
        """The command that runs the test and no other."""

    def request_report(self, command: Instrumentation) -> None:
        """Has a trial write its results to `command.results`."""
        self.instrument(command)

    def list_tests(self, known: Test | None, deadline: float) -> list[Case]:
        self.cases = {known.test_id: Case(known, known.title)} if known else {}
        return list(self.cases.values())

    def plain(self, setup: Setup) -> Command | None:
        return Command(self.selecting()) if setup == ALONE else None

    def run(self, batch: Batch) -> list[Outcome]:
        launcher, shown = self.launcher, batch.mode == "shown"
        command = Instrumentation(self.selecting(), launcher.variables, launcher.new_file("-trial"))
        self.request_report(command)
        began = time.time_ns() // 10**6
        ended = launcher.run(
            command.words, command.variables, batch.deadline, batch.setups[0].load, shown=shown
        )
        if ended.code is None:
            return []
        self.exit_code = ended.code
        place = command.results if self.writes_where_told else launcher.folder
        reports = self.read_reports([place], began)
        results = [each for report in reports for each in (*report.results, *report.unfinished)]
        own = [each for each in results if self.is_target(each.test)]
        if not own:
            raise self.could_not_start(ended, "did not report the test")
        attempts = [attempt for result in own for attempt in result.attempts]
        if failed := next((each for each in attempts if each.status == "failed"), None):
            return [Outcome(True, (failed.duration_ms or 0) / 1000, failed.message)]
        ran = any(each.status == "passed" for each in attempts)
        return [Outcome(False if ran else None, (own[0].duration_ms or 0) / 1000)]

    def is_target(self, test: Test) -> bool:
        """A report's settings may change how it names the file, but seldom the test's own name."""
        return test.title.split(TITLE_SEPARATOR)[-1] == self.own_name

    @property
    def own_name(self) -> str:
        return self.target.test.title.split(TITLE_SEPARATOR)[-1]

    def source_of(self, test: Test) -> Path | None:
        """From the hunt's folder."""
        folder = self.launcher.folder.resolve()
        source = Project.around(folder).source_of(test)
        return source.relative_to(folder) if source and source.is_relative_to(folder) else None

    def module_of(self, test: Test) -> tuple[str, ...]:
        """The folders above `src`, in a build with several modules."""
        parts = source.parts if (source := self.source_of(test)) else ()
        return parts[: parts.index("src")] if "src" in parts else ()
