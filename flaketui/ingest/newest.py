"""Tells the run that was just made from earlier ones, in a folder that nobody empties."""

from collections import defaultdict

from flaketui.ingest.decide.grouping import CLOSE_IN_TIME
from flaketui.ingest.decide.overlap import are_different_suites
from flaketui.ingest.sources import Source
from flaketui.ingest.surroundings import RECENT
from flaketui.model import Environment, Report
from flaketui.times import DAY


class NewestRun:
    """Show it the reports of one import, newest first."""

    def __init__(self, has_run_id: bool) -> None:
        # With an id the reports are one run's jobs, which may wait long in a queue.
        self._pause = RECENT if has_run_id else CLOSE_IN_TIME
        self._begins: int | None = None
        self._tests: dict[str, set[tuple[str, Environment]]] = defaultdict(set)

    def holds(self, source: Source, report: Report) -> bool:
        length = report.duration_ms or 0
        begins = report.metadata.started_at or source.written_at - length
        pause = 0 if self._begins is None else self._begins - begins - length
        tests, later = (
            {(each[0][0], each[1]) for each in report.results},
            self._tests[source.origin],
        )
        another_suite = are_different_suites(len(tests), len(later), len(tests & later))
        if pause > DAY or (pause > self._pause and not another_suite):
            return False
        self._begins = min(begins, self._begins or begins)
        later.update(tests)
        return True
