"""The drill-down: a test's or a run's results, a result's attempts, an attempt's error."""

from collections.abc import Callable
from typing import Any

from rich.text import Text

from flaketui.history.results import ResultRow, results_in
from flaketui.history.selection import Selection, TestRow
from flaketui.model import Attempt, SuiteExecution, Test
from flaketui.present import columns, details, wording
from flaketui.present.history_lines import history_lines
from flaketui.present.styles import LEGEND
from flaketui.text import count
from flaketui.tui.page import Cursor, ExplorerPage, Listing, Pane, PaneContent, TextPage
from flaketui.views.results import by_test

_WORST_FIRST = {"failed": 0, "flaky": 0, "passed": 1, "skipped": 2}


def for_selected_test(
    draw: Callable[[TestRow, Selection, int, int], PaneContent],
) -> Callable[[Cursor, int, int], PaneContent]:
    """Adapts a function that draws one test, so that it serves any row that has a test."""

    def drawn(cursor: Cursor, width: int, height: int) -> PaneContent:
        row = cursor.selection.whole.by_id.get(cursor.row.test.test_id)
        if row is None:
            return PaneContent([details.quiet("This test has no result in this window.")])
        return draw(row, cursor.selection.whole.only([row.key]), width, height)

    return drawn


def _history(row: TestRow, _: Selection, width: int, height: int) -> PaneContent:
    strips, axis = history_lines(row, width)
    lines = [*details.verdict_lines(row), *strips]
    if axis:
        lines.append(axis)
    if len(lines) + 3 <= height and len(LEGEND) <= width:
        lines.append(details.quiet(LEGEND))
    return PaneContent(lines, wording.short_name(row.test), details.identity_line(row).plain)


def open_results(cursor: Cursor) -> ExplorerPage:
    return ResultsPage(cursor.row.test)


HISTORY_PANE = Pane("History", for_selected_test(_history), open_results, share=3)


def _attempts(cursor: Cursor, width: int, _: int) -> PaneContent:
    row: ResultRow = cursor.row
    attempts = row.result.attempts
    shown = next((each for each in attempts if each.status == "failed"), attempts[-1])
    statuses = ", ".join(each.status for each in attempts)
    return PaneContent(details.attempt_lines(shown, row), statuses)


ATTEMPTS_PANE = Pane("Attempts", _attempts, lambda cursor: AttemptsPage(cursor.row), share=3)


class ResultListPage(ExplorerPage):
    panes = (ATTEMPTS_PANE, HISTORY_PANE)

    def identity(self, row: Any) -> object:
        return row.execution.key, row.key

    def open(self, cursor: Cursor) -> ExplorerPage:
        return AttemptsPage(cursor.row)

    def result(self, cursor: Cursor) -> ResultRow:
        row: ResultRow = cursor.row
        return row


class ResultsPage(ResultListPage):
    sorts = ("failures first", "newest", "slowest")

    def __init__(self, test: Test) -> None:
        self.name = wording.short_name(test)
        self._test_id = test.test_id

    def listing(self, selection: Selection, sort: str) -> Listing:
        row = selection.whole.by_id.get(self._test_id)
        rows = list(by_test(selection.whole.only([row.key])))[::-1] if row else []
        if sort == "failures first":
            rows.sort(key=lambda each: (_WORST_FIRST[each.result.outcome], each.outage))
        elif sort == "slowest":
            rows.sort(key=lambda each: -(each.result.duration_ms or 0))
        return Listing(
            count(len(rows), "result"), columns.HISTORY, rows, "No results in this window."
        )


class RunPage(ResultListPage):
    sorts = ("failures first", "name", "slowest")

    def __init__(self, key: int, label: str) -> None:
        self.name = label
        self._run = key

    def listing(self, selection: Selection, sort: str) -> Listing:
        executions = [
            execution
            for execution in selection.history.listed_executions
            if execution.run.key == self._run
        ]
        rows = results_in(selection, executions)
        if sort == "failures first":
            rows.sort(key=lambda each: (_WORST_FIRST[each.result.outcome], each.result.outcome))
        elif sort == "slowest":
            rows.sort(key=lambda each: -(each.result.duration_ms or 0))
        return Listing(count(len(rows), "result"), columns.RUN_RESULTS, rows, "No test ran.")


class AttemptsPage(ExplorerPage):
    has_few_rows = True

    def __init__(self, row: ResultRow) -> None:
        self.name = wording.moment(row.execution.run.started_at)
        self._row = row
        self.panes = [
            Pane(
                "Attempt",
                lambda cursor, *_: PaneContent(self._lines(cursor.row.attempt)),
                self.open,
            )
        ]

    def _lines(self, attempt: Attempt) -> list[Text]:
        return details.attempt_lines(attempt, self._row)

    def listing(self, selection: Selection, sort: str) -> Listing:
        attempts = [
            columns.NumberedAttempt(number, attempt)
            for number, attempt in enumerate(self._row.result.attempts, 1)
        ]
        title = f"{count(len(attempts), 'attempt')} · {wording.short_name(self._row.test)}"
        return Listing(title, columns.ATTEMPTS, attempts)

    def identity(self, row: Any) -> object:
        return row.number

    def open(self, cursor: Cursor) -> ExplorerPage:
        number, attempt = cursor.row
        return TextPage(f"Attempt {number}", lambda: self._lines(attempt), self._row)

    def test(self, cursor: Cursor) -> Test:
        return self._row.test

    def execution(self, cursor: Cursor) -> SuiteExecution:
        return self._row.execution

    def result(self, cursor: Cursor) -> ResultRow:
        return self._row

    def copied(self, cursor: Cursor) -> str | None:
        return cursor.row.attempt.message or super().copied(cursor)
