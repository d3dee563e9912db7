"""A run's failures, the engineer's conclusion about one, and a model's explanation."""

from collections.abc import Callable
from typing import Any

from rich.text import Text

from flaketui.analysis.causes import LABELS
from flaketui.present import details, failed_tests, triage, wording
from flaketui.present.failed_tests import FailedTest, is_old_failure
from flaketui.present.registry import VIEWS
from flaketui.present.table import Column, header_line, lay_out, row_line
from flaketui.tui.page import Drawing, Listing, Page, Pane, Spot
from flaketui.tui.result_pages import HISTORY_PANE, AttemptsPage, RunPage
from flaketui.views import accuracy
from flaketui.views.results import ResultRow
from flaketui.views.selection import Selection
from flaketui.views.triage import TriageRow, build_error, triage_build


def table_lines(columns: list[Column[Any]], rows: list[Any], width: int) -> list[Text]:
    layout = lay_out(columns, width, rows)
    return [header_line(layout), *(row_line(layout, row) for row in rows)]


def _why(spot: Spot, *_: int) -> Drawing:
    first = spot.row.failures[0]
    lines = [
        *triage.finding_lines(first),
        *failed_tests.elsewhere_lines(spot.row),
        Text(),
        *details.attempt_lines(first.attempt, first.row),
    ]
    return Drawing(lines, wording.short_name(first.test))


class TriagePage(Page):
    """A row a test, in the run with this key or else the newest. With `test`, a row a failure."""

    def __init__(self, key: int | None, label: str, test: int | None = None) -> None:
        self.name, self._run, self._test = label, key, test
        self.short = test is not None
        self.panes = (Pane("Why", _why, self.open, share=3), HISTORY_PANE)

    def listing(self, selection: Selection, sort: str) -> Listing:
        view = VIEWS["triage"]
        selection = selection if self._test is None else selection.only([self._test])
        run = next((each for each in selection.snapshot.runs if each.key == self._run), None)
        if self._run is None:
            rows = list(view.data.rows(selection))
        else:
            rows = triage_build(selection, run) if run else []
        if self._test is None:
            columns, shown = failed_tests.COLUMNS, failed_tests.by_test(rows)
        else:
            columns, shown = failed_tests.ONE_TEST, [FailedTest([row]) for row in rows]
        error = build_error(selection, run) if self._test is None else None
        return Listing(triage.headline(rows, error), columns, shown, "No test failed.")

    def is_old(self, selection: Selection) -> Callable[[Any], bool]:
        return lambda row: self._test is None and is_old_failure(selection, row)

    def identity(self, row: Any) -> object:
        return row.test.test_id, self._test is not None and row.execution.key

    def open(self, spot: Spot) -> Page:
        first, *others = spot.row.failures
        if others:
            return TriagePage(self._run, wording.short_name(first.test), first.row.key)
        return AttemptsPage(first.row)

    def result(self, spot: Spot) -> ResultRow:
        first: TriageRow = spot.row.failures[0]
        return first.row

    def copied(self, spot: Spot) -> str | None:
        trace = spot.row.failures[0].trace
        return triage.show_trace(trace) if trace else super().copied(spot)


def open_run(spot: Spot) -> Page:
    """Its failures, or with none its results."""
    run = spot.row.run
    return (TriagePage if spot.row.counts.bad and not run.is_trials else RunPage)(
        run.key, run.label
    )


def _accuracy(spot: Spot, width: int, _: int) -> Drawing:
    scores = accuracy.scores(spot.selection)
    if not scores:
        return Drawing(
            [details.quiet("Your conclusions will show here how often triage is right.")]
        )
    return Drawing(table_lines(triage.ACCURACY, scores, width))


class ConclusionPage(Page):
    """The explorer records the row that `enter` is pressed on."""

    name = "Your conclusion"
    short = True
    panes = (Pane("Triage against your conclusions", _accuracy),)

    def __init__(self, failure: TriageRow) -> None:
        self.failed = failure

    def listing(self, selection: Selection, sort: str) -> Listing:
        from flaketui.advice.facts import CAUSES

        columns: list[Column[str]] = [
            Column("Cause", str, 20),
            Column("", CAUSES.__getitem__, 20, grow=1),
        ]
        return Listing(
            f"What was wrong with {wording.short_name(self.failed.test)}?", columns, LABELS
        )
