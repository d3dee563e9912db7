"""A run's failures, and the page that records an engineer's conclusion about one."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from rich.text import Text

from flaketui.history.results import ResultRow
from flaketui.history.selection import Selection
from flaketui.model import Run
from flaketui.present import details, failed_tests, triage, wording
from flaketui.present.failed_tests import FailedTest, is_old_failure
from flaketui.present.failed_together import FailedTogether, by_incident
from flaketui.present.table import Column, table_lines
from flaketui.triage.causes import LABELS
from flaketui.triage.failures import (
    NEEDS_REVIEW,
    TriageRow,
    build_error,
    newest_attempt,
    triage_build,
)
from flaketui.tui.page import (
    Cursor,
    ExplorerPage,
    IncidentLine,
    Listing,
    PageState,
    Pane,
    PaneContent,
)
from flaketui.tui.pages.incidents import crumb, incident_line
from flaketui.tui.pages.results import HISTORY_PANE, AttemptsPage, RunPage
from flaketui.views import accuracy
from flaketui.views.by_cause import lists_each_test

_NO_FAILURE = "No test failed."
_STATUS_STYLES = {"new": "failed", "known-flaky": "flaky", "outage": "outage"}


def failures_of(selection: Selection, run: Run) -> list[TriageRow]:
    history = selection.history
    edits = frozenset(history.quarantined.items()), frozenset(history.conclusions().items())
    return _failures_of(selection, run, edits)


@lru_cache(maxsize=2)
def _failures_of(selection: Selection, run: Run, _edits: object) -> list[TriageRow]:
    """Remembered, since Runs shows a run's triage before `enter` opens it, and a large run is
    slow to judge. What the explorer itself can change is in the cache's key."""
    return triage_build(selection, run)


def _why(cursor: Cursor, *_: int) -> PaneContent:
    first = cursor.row.failures[0]
    lines = [
        *failed_tests.where_lines(cursor.row),
        *triage.finding_lines(first),
        Text(),
        *details.attempt_lines(first.attempt, first.row),
    ]
    return PaneContent(lines, wording.short_name(first.test))


class TriagePage(ExplorerPage):
    """The failed tests of the run with this key, or of the newest run.

    Given `test`, it lists that test's failures, one for each environment. Given `incident`, it
    lists only that incident's failures.
    """

    def __init__(
        self, key: int | None, label: str, test: int | None = None, incident: str | None = None
    ) -> None:
        self.name, self._run, self._test, self._incident = label, key, test, incident
        self.has_few_rows = test is not None
        self.panes = (Pane("Why", _why, self.open, share=3), HISTORY_PANE)

    def listing(self, selection: Selection, sort: str) -> Listing:
        selection = selection if self._test is None else selection.only([self._test])
        run = next((each for each in selection.history.runs if each.key == self._run), None)
        if self._run is None:
            run = newest_attempt(selection)
        rows = failures_of(selection, run) if run else []
        if self._incident:
            rows = [row for row in rows if row.incident and row.incident.id == self._incident]
        if self._test is not None:
            each_place = [FailedTest([row]) for row in rows]
            title = triage.headline(rows, None)
            return Listing(title, failed_tests.ONE_TEST, each_place, _NO_FAILURE)
        groups, others = ([], rows) if self._incident else by_incident(selection.history, rows)
        tests = failed_tests.by_test(rows if lists_each_test(selection) else others)
        shown = [*(failed_together_row(self._run, each) for each in groups), *tests]
        title = triage.headline(rows, None if self._incident else build_error(selection, run))
        # The cursor starts on what is new, below any incident that is old news.
        is_new = [each.failures[0].status == "new" for each in groups]
        is_new += [each.failures[0].status == "new" for each in tests[:1]]
        first = is_new.index(True) if any(is_new) else 0
        return Listing(title, (), shown, _NO_FAILURE, first_row=first)

    def arranged(self, selection: Selection, listing: Listing, state: PageState) -> Listing:
        """The columns are fitted to the rows that are left after folding."""
        listing = super().arranged(selection, listing, state)
        if self._test is not None:
            return listing
        tests = (row for row in listing.rows if isinstance(row, FailedTest))
        return listing._replace(columns=failed_tests.columns_for(tests))

    def long_broken_check(self, selection: Selection) -> Callable[[Any], bool]:
        folds = self._test is None and not self._incident
        return lambda row: folds and is_old_failure(selection, row)

    def identity(self, row: Any) -> object:
        return row.test.test_id, self._test is not None and row.execution.key

    def open(self, cursor: Cursor) -> ExplorerPage:
        first, *others = cursor.row.failures
        if others:
            name = wording.short_name(first.test)
            return TriagePage(self._run, name, first.row.key, self._incident)
        return AttemptsPage(first.row)

    def result(self, cursor: Cursor) -> ResultRow:
        first: TriageRow = cursor.row.failures[0]
        return first.row

    def copied(self, cursor: Cursor) -> str | None:
        trace = cursor.row.failures[0].trace
        return triage.show_trace(trace) if trace else super().copied(cursor)


def failed_together_row(run: int | None, group: FailedTogether) -> IncidentLine:
    first = group.failures[0]

    def notes() -> list[Text]:
        lines = [Text(f"{group.counts}.")]
        if first.label != NEEDS_REVIEW:
            lines.append(triage.cause_line(first))
        return lines

    return incident_line(
        group.incident,
        Text(first.status, _STATUS_STYLES.get(first.status, "quiet")),
        lambda about: TriagePage(run, crumb(about), incident=about.incident.id),
        notes,
    )


def open_run(cursor: Cursor) -> ExplorerPage:
    """Opens the run's failures, or all its results if nothing failed."""
    run = cursor.row.run
    page = TriagePage if cursor.row.counts.bad and not run.is_trials else RunPage
    return page(run.key, run.label)


def _accuracy(cursor: Cursor, width: int, _: int) -> PaneContent:
    scores = accuracy.scores(cursor.selection)
    if not scores:
        return PaneContent(
            [details.quiet("Your conclusions will show here how often triage is right.")]
        )
    return PaneContent(table_lines(triage.ACCURACY, scores, width))


class ConclusionPage(ExplorerPage):
    """Lists the causes. `enter` records the selected one as the conclusion."""

    name = "Your conclusion"
    has_few_rows = True
    panes = (Pane("Triage against your conclusions", _accuracy),)

    def __init__(self, failure: TriageRow) -> None:
        self.triaged = failure

    def listing(self, selection: Selection, sort: str) -> Listing:
        from flaketui.advice.fact import CAUSES

        columns: list[Column[str]] = [
            Column("Cause", str, 20),
            Column("", CAUSES.__getitem__, 20, grow=1),
        ]
        return Listing(
            f"What was wrong with {wording.short_name(self.triaged.test)}?", columns, LABELS
        )
