"""The drill-down: a test's or a run's results, a result's attempts, an attempt's error."""

from collections.abc import Callable
from typing import Any

from rich.text import Text

from flaketui.model import Attempt, SuiteExecution, Test
from flaketui.present import columns, details, wording
from flaketui.present.palette import LEGEND
from flaketui.present.timeline import timeline
from flaketui.text import count
from flaketui.tui.page import Drawing, Listing, Page, Pane, Spot, TextPage
from flaketui.views.results import ResultRow, history, results_in
from flaketui.views.selection import Selection, TestRow

_WORST_FIRST = {"failed": 0, "flaky": 0, "passed": 1, "skipped": 2}


def about_test(
    draw: Callable[[TestRow, Selection, int, int], Drawing],
) -> Callable[[Spot, int, int], Drawing]:
    """A pane for any row that has a test."""

    def drawn(spot: Spot, width: int, height: int) -> Drawing:
        row = spot.selection.whole.by_id.get(spot.row.test.test_id)
        if row is None:
            return Drawing([details.quiet("This test has no result in this window.")])
        return draw(row, spot.selection.whole.only([row.key]), width, height)

    return drawn


def _history(row: TestRow, _: Selection, width: int, height: int) -> Drawing:
    strips, axis = timeline(row, width)
    lines = [*details.verdict_lines(row), *strips, *[axis] * bool(axis)]
    if len(lines) + 3 <= height and len(LEGEND) <= width:
        lines.append(details.quiet(LEGEND))
    return Drawing(lines, wording.short_name(row.test), details.identity_line(row).plain)


def open_results(spot: Spot) -> Page:
    return ResultsPage(spot.row.test)


HISTORY_PANE = Pane("History", about_test(_history), open_results, share=3)


def _attempts(spot: Spot, width: int, _: int) -> Drawing:
    row: ResultRow = spot.row
    attempts = row.result.attempts
    shown = next((each for each in attempts if each.status == "failed"), attempts[-1])
    statuses = ", ".join(each.status for each in attempts)
    return Drawing(details.attempt_lines(shown, row), statuses)


ATTEMPTS_PANE = Pane("Attempts", _attempts, lambda spot: AttemptsPage(spot.row), share=3)


class ListOfResults(Page):
    panes = (ATTEMPTS_PANE, HISTORY_PANE)

    def identity(self, row: Any) -> object:
        return row.execution.key, row.key

    def open(self, spot: Spot) -> Page:
        return AttemptsPage(spot.row)

    def result(self, spot: Spot) -> ResultRow:
        row: ResultRow = spot.row
        return row


class ResultsPage(ListOfResults):
    sorts = ("failures first", "newest", "slowest")

    def __init__(self, test: Test) -> None:
        self.name = wording.short_name(test)
        self._test_id = test.test_id

    def listing(self, selection: Selection, sort: str) -> Listing:
        row = selection.whole.by_id.get(self._test_id)
        rows = list(history(selection.whole.only([row.key])))[::-1] if row else []
        if sort == "failures first":
            rows.sort(key=lambda each: (_WORST_FIRST[each.result.outcome], each.outage))
        elif sort == "slowest":
            rows.sort(key=lambda each: -(each.result.duration_ms or 0))
        return Listing(
            count(len(rows), "result"), columns.HISTORY, rows, "No results in this window."
        )


class RunPage(ListOfResults):
    sorts = ("failures first", "name", "slowest")

    def __init__(self, key: int, label: str) -> None:
        self.name = label
        self._run = key

    def listing(self, selection: Selection, sort: str) -> Listing:
        executions = [
            execution
            for execution in selection.snapshot.listed_executions
            if execution.run.key == self._run
        ]
        rows = results_in(selection, executions)
        if sort == "failures first":
            rows.sort(key=lambda each: (_WORST_FIRST[each.result.outcome], each.result.outcome))
        elif sort == "slowest":
            rows.sort(key=lambda each: -(each.result.duration_ms or 0))
        return Listing(count(len(rows), "result"), columns.RUN_RESULTS, rows, "No test ran.")


class AttemptsPage(Page):
    short = True

    def __init__(self, row: ResultRow) -> None:
        self.name = wording.moment(row.execution.run.started_at)
        self._row = row
        self.panes = [
            Pane("Attempt", lambda spot, *_: Drawing(self._lines(spot.row[1])), self.open)
        ]

    def _lines(self, attempt: Attempt) -> list[Text]:
        return details.attempt_lines(attempt, self._row)

    def listing(self, selection: Selection, sort: str) -> Listing:
        attempts = list(enumerate(self._row.result.attempts, 1))
        title = f"{count(len(attempts), 'attempt')} · {wording.short_name(self._row.test)}"
        return Listing(title, columns.ATTEMPTS, attempts)

    def identity(self, row: Any) -> object:
        return row[0]

    def open(self, spot: Spot) -> Page:
        number, attempt = spot.row
        return TextPage(f"Attempt {number}", lambda: self._lines(attempt), self._row)

    def test(self, spot: Spot) -> Test:
        return self._row.test

    def execution(self, spot: Spot) -> SuiteExecution:
        return self._row.execution

    def result(self, spot: Spot) -> ResultRow:
        return self._row

    def copied(self, spot: Spot) -> str | None:
        return spot.row[1].message or super().copied(spot)
