"""Finds the stored timelines that a failed attempt can be compared with."""

from flaketui.history.history import History
from flaketui.history.results import ResultRow
from flaketui.model import Attempt, Result, same_commit
from flaketui.store.queries import StoredResult
from flaketui.trace_timeline import TraceTimeline
from flaketui.triage.comparison import Comparison

KEEP_BOTH = "trace: 'retain-on-failure-and-retries' (or 'on', in an older Playwright)"
ONLY_THE_PASS = (
    f"Only the passing retry was traced, as with 'on-first-retry': to keep both, set {KEEP_BOTH}."
)


def only_the_pass_is_traced(result: Result) -> bool:
    traced = {each.status for each in result.detail if each.trace}
    return result.outcome == "flaky" and traced == {"passed"}


class TracedAttempts:
    def __init__(self, history: History) -> None:
        self._history = history
        self._by_run: dict[int, list[StoredResult]] = {}

    def comparison(self, row: ResultRow, attempt: Attempt) -> Comparison | None:
        failing = TraceTimeline.loads(attempt.timeline)
        return Comparison(failing, self.passing(row)) if failing else None

    def passing(self, row: ResultRow) -> TraceTimeline | None:
        """A retry's, or else that of another pass of the same code in the same environment."""
        if retry := _passing(row.result):
            return retry
        run = row.execution.run
        executions = [
            each
            for each in self._history.executions
            if each.environment == row.execution.environment
            and each.key != row.execution.key
            and (
                each.run.key == run.key
                or (
                    each.run.commit
                    and run.commit
                    and not (each.run.dirty or run.dirty)
                    and same_commit(each.run.commit, run.commit)
                )
            )
        ]
        others = self._history.results_in(executions, [row.key]) if executions else []
        return next(filter(None, (_passing(each.result) for each in others)), None)

    def neighbours(self, row: ResultRow) -> list[tuple[str, TraceTimeline]]:
        """The same test in another browser counts, since it may use the same server."""
        run = row.execution.run
        if run.key not in self._by_run:
            results = self._history.results_in(self._history.executions_in(run), None)
            self._by_run[run.key] = [each for each in results if each.result.detail]
        return [
            (each.result.test.title, timeline)
            for each in self._by_run[run.key]
            if (each.execution.key, each.result.test) != (row.execution.key, row.test)
            for attempt in each.result.detail
            if (timeline := TraceTimeline.loads(attempt.timeline))
        ]


def _passing(result: Result) -> TraceTimeline | None:
    passed = (each.timeline for each in result.detail if each.status == "passed")
    return TraceTimeline.loads(next(filter(None, passed), None))
