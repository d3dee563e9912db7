"""A run's failures, the engineer's conclusion about one, and a model's explanation."""

from typing import Any

from rich.text import Text

from flaketui.analysis.causes import LABELS
from flaketui.present import details, triage, wording
from flaketui.present.table import Column, header_line, lay_out, row_line
from flaketui.tui.page import Drawing, Listing, Page, Pane, Spot
from flaketui.tui.result_pages import HISTORY_PANE, AttemptsPage, RunPage
from flaketui.views import accuracy
from flaketui.views.selection import Selection
from flaketui.views.triage import TriageRow
from flaketui.views.triage import triage as triage_run


def table_lines(columns: list[Column[Any]], rows: list[Any], width: int) -> list[Text]:
    layout = lay_out(columns, width)
    return [header_line(layout), *(row_line(layout, row) for row in rows)]


def _why(spot: Spot, *_: int) -> Drawing:
    lines = [
        *triage.finding_lines(spot.row),
        Text(),
        *details.attempt_lines(spot.row.attempt, spot.row.execution),
    ]
    return Drawing(lines, wording.short_name(spot.row.test))


class TriagePage(Page):
    panes = (Pane("Why", _why, lambda spot: AttemptsPage(spot.row.row), share=3), HISTORY_PANE)

    def __init__(self, key: int, label: str) -> None:
        self.name = label
        self._run = key

    def listing(self, selection: Selection, sort: str) -> Listing:
        run = next((each for each in selection.snapshot.runs if each.key == self._run), None)
        rows = triage_run(selection, run) if run else []
        return Listing(triage.headline(rows), triage.COLUMNS, rows, "No test failed.")

    def identity(self, row: Any) -> object:
        return row.execution.key, row.row.key

    def open(self, spot: Spot) -> Page:
        return AttemptsPage(spot.row.row)

    def copied(self, spot: Spot) -> str | None:
        return triage.show_trace(spot.row.trace) if spot.row.trace else super().copied(spot)


def open_run(spot: Spot) -> Page:
    """Its failures, or with none its results."""
    run = spot.row.run
    return (TriagePage if spot.row.counts.bad else RunPage)(run.key, run.label)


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
