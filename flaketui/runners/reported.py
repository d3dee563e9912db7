"""Runners that take no plugin: each trial is a launch, and its report tells how it went."""

import time
from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path

from flaketui.model import Report, Test
from flaketui.runners.launching import Launcher
from flaketui.runners.trials import ALONE, Batch, Case, Command, Driver, Outcome, Setup
from flaketui.text import TITLE_SEPARATOR
from flaketui.workspace.project import Project

ReadReports = Callable[[Sequence[Path], int], Sequence[Report]]
"""Gives the reports written in these places since this time."""


class ReportedDriver(Driver):
    writes_where_told = True

    def __init__(self, launcher: Launcher, command: Sequence[str], read: ReadReports) -> None:
        super().__init__(launcher, command)
        self._read = read

    @abstractmethod
    def selecting(self) -> list[str]:
        """The command that runs the test and no other."""

    def reporting(self, folder: Path) -> Command:
        """What to add to it, for a report in this folder."""
        return Command([])

    def discover(self, known: Test | None, deadline: float) -> list[Case]:
        self.cases = {known.test_id: Case(known, known.title)} if known else {}
        return list(self.cases.values())

    def plain(self, setup: Setup) -> Command | None:
        return Command(self.selecting()) if setup == ALONE else None

    def run(self, batch: Batch) -> list[Outcome]:
        launcher, shown = self.launcher, batch.mode == "shown"
        (folder := launcher.new_file("-reports")).mkdir()
        added, began = self.reporting(folder), time.time_ns() // 10**6
        words = [*self.selecting(), *added.words]
        ended = launcher.run(
            words, added.variables, batch.deadline, batch.setups[0].load, shown=shown
        )
        if ended.code is None:
            return []
        self.exit_code = ended.code
        reports = self._read([folder if self.writes_where_told else launcher.folder], began)
        results = [each for report in reports for each in report.results]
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
