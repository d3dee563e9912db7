"""A run's failures, and the page that records an engineer's conclusion about one."""

from collections.abc import Callable
from typing import Any

from rich.text import Text

from flaketui.history.results import ResultRow
from flaketui.history.selection import Selection
from flaketui.present import details, failed_tests, triage, wording
from flaketui.present.failed_tests import FailedTest, is_old_failure
from flaketui.present.failed_together import FailedTogether, by_incident
from flaketui.present.registry import VIEWS
from flaketui.present.table import Column, header_line, lay_out, row_line
from flaketui.triage.causes import LABELS
from flaketui.triage.failures import NEEDS_REVIEW, TriageRow, build_error, triage_build
from flaketui.tui.page import Cursor, ExplorerPage, IncidentLine, Listing, Pane, PaneContent
from flaketui.tui.pages.incidents import crumb, incident_line
from flaketui.tui.pages.results import HISTORY_PANE, AttemptsPage, RunPage
from flaketui.views import accuracy
from flaketui.views.by_cause import lists_each_test

_STATUS_STYLES = {"new": "failed", "known-flaky": "flaky", "outage": "outage"}


def table_lines(columns: list[Column[Any]], rows: list[Any], width: int) -> list[Text]:
    layout = lay_out(columns, width, rows)
    return [header_line(layout), *(row_line(layout, row) for row in rows)]


def _why(cursor: Cursor, *_: int) -> PaneContent:
    first = cursor.row.failures[0]
    lines = [
        *triage.finding_lines(first),
        *failed_tests.elsewhere_lines(cursor.row),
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
        view = VIEWS["triage"]
        selection = selection if self._test is None else selection.only([self._test])
        run = next((each for each in selection.history.runs if each.key == self._run), None)
        if self._run is None:
            rows = list(view.data.rows(selection))
        else:
            rows = triage_build(selection, run) if run else []
        if self._incident:
            rows = [row for row in rows if row.incident and row.incident.id == self._incident]
        columns, error = failed_tests.COLUMNS, None
        shown: list[Any]
        if self._test is not None:
            columns, shown = failed_tests.ONE_TEST, [FailedTest([row]) for row in rows]
        elif self._incident:
            shown = failed_tests.by_test(rows)
        else:
            groups, others = by_incident(selection.history, rows)
            shown = [failed_together_row(self._run, each) for each in groups]
            shown += failed_tests.by_test(rows if lists_each_test(selection) else others)
            error = build_error(selection, run)
        return Listing(triage.headline(rows, error), columns, shown, "No test failed.")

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
            cause = f" {first.confidence:.2f}  {first.evidence}"
            lines.append(Text.assemble((first.label, "heading"), cause))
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
