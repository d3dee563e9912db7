"""The page that each view opens with. A view that is not listed here gets a plain table."""

from collections.abc import Callable
from itertools import islice

from flaketui.history.selection import Selection
from flaketui.present.registry import ViewSpec
from flaketui.tui.page import ExplorerPage, Listing, Pane
from flaketui.tui.pages.digest import DigestPage
from flaketui.tui.pages.results import ResultListPage
from flaketui.tui.pages.runs import RunsPage
from flaketui.tui.pages.screenshots import ScreenshotsPage
from flaketui.tui.pages.tests import (
    ChangesPage,
    ErrorsPage,
    IncidentsPage,
    MatrixPage,
    PlanPage,
    SlowPage,
    TestsPage,
    rate_chart_content,
)
from flaketui.tui.pages.triage import TriagePage

_MAX_ROWS = 2000


class TablePage(ExplorerPage):
    def __init__(self, view: ViewSpec) -> None:
        self.name, self._view = view.label, view

    def listing(self, selection: Selection, sort: str) -> Listing:
        title, columns, every_row = self._view.table(selection)
        rows = list(islice(every_row, _MAX_ROWS + 1))
        if len(rows) > _MAX_ROWS:
            title += f" · the first {_MAX_ROWS:,}: a filter finds the rest"
        return Listing(title, columns, rows[:_MAX_ROWS], self._view.empty)


class _ResultsTable(TablePage, ResultListPage):
    pass


class _TrendTable(TablePage):
    panes = (Pane("Trend", lambda cursor, *size: rate_chart_content(cursor.selection, *size)),)


_PAGES: dict[str, Callable[[ViewSpec], ExplorerPage]] = {
    "tests": lambda _: TestsPage(),
    "errors": lambda _: ErrorsPage(),
    "heatmap": lambda _: MatrixPage(),
    "runs": lambda _: RunsPage(),
    "plan": lambda _: PlanPage(),
    "slow": lambda _: SlowPage(),
    "changes": lambda _: ChangesPage(),
    "screens": lambda _: ScreenshotsPage(),
    "digest": lambda _: DigestPage(),
    "incidents": lambda _: IncidentsPage(),
    "triage": lambda view: TriagePage(None, view.label),
    "history": _ResultsTable,
    "results": _ResultsTable,
    "trend": _TrendTable,
}


def page_for(view: ViewSpec) -> ExplorerPage:
    return _PAGES.get(view.name, TablePage)(view)
