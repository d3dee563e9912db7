"""The page that each view opens with. A view that is not listed here gets a plain table."""

from collections.abc import Callable
from itertools import islice

from flaketui.present.registry import Entry
from flaketui.tui.digest_page import DigestPage
from flaketui.tui.page import Listing, Page, Pane
from flaketui.tui.pages import (
    ChangesPage,
    ErrorsPage,
    MatrixPage,
    PlanPage,
    SlowPage,
    TestsPage,
    trend_drawing,
)
from flaketui.tui.result_pages import ListOfResults
from flaketui.tui.runs_page import RunsPage
from flaketui.tui.screens_page import ScreensPage
from flaketui.tui.triage_pages import TriagePage
from flaketui.views.selection import Selection

_MOST_ROWS = 2000


class TablePage(Page):
    def __init__(self, view: Entry) -> None:
        self.name, self._view = view.label, view

    def listing(self, selection: Selection, sort: str) -> Listing:
        title, columns, every_row = self._view.table(selection)
        rows = list(islice(every_row, _MOST_ROWS + 1))
        if len(rows) > _MOST_ROWS:
            title += f" · the first {_MOST_ROWS:,}: a filter finds the rest"
        return Listing(title, columns, rows[:_MOST_ROWS], self._view.empty)


class _ResultsTable(TablePage, ListOfResults):
    pass


class _TrendTable(TablePage):
    panes = (Pane("Trend", lambda spot, *size: trend_drawing(spot.selection, *size)),)


_PAGES: dict[str, Callable[[Entry], Page]] = {
    "tests": lambda _: TestsPage(),
    "errors": lambda _: ErrorsPage(),
    "heatmap": lambda _: MatrixPage(),
    "runs": lambda _: RunsPage(),
    "plan": lambda _: PlanPage(),
    "slow": lambda _: SlowPage(),
    "changes": lambda _: ChangesPage(),
    "screens": lambda _: ScreensPage(),
    "digest": lambda _: DigestPage(),
    "triage": lambda view: TriagePage(None, view.label),
    "history": _ResultsTable,
    "results": _ResultsTable,
    "trend": _TrendTable,
}


def home_page(view: Entry) -> Page:
    return _PAGES.get(view.name, TablePage)(view)
