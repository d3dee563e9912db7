"""A view as a titled table, for the formats that people read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from rich.text import Text

from flaketui.history.selection import Selection
from flaketui.present.registry import VIEWS
from flaketui.present.table import Column
from flaketui.present.wording import NOTHING
from flaketui.views.by_cause import Cause

_MOST_CAUSES = 10


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    columns: Sequence[Column[Any]]
    rows: list[Any]
    more: int
    """How many rows the limit left out."""
    empty: str
    causes: Sequence[Cause] = ()
    """The incidents that lead the table."""
    more_causes: int = 0

    def cells(self) -> tuple[list[Column[Any]], list[list[Text]]]:
        """The columns and each row's cells, leaving out columns that are empty in every row."""
        by_column = [(each, [each.export(row) for row in self.rows]) for each in self.columns]
        kept = [
            (column, cells)
            for column, cells in by_column
            if any(each.plain.strip(NOTHING) for each in cells)
        ]
        return [column for column, _ in kept], [
            list(row) for row in zip(*(c for _, c in kept), strict=True)
        ]


def section(name: str, selection: Selection, limit: int | None) -> Section:
    view = VIEWS[name]
    causes: list[Cause] = []
    every_row: Iterable[Any]
    if view.by_cause:
        title, columns = view.heading(selection), view.columns
        causes, every_row = view.by_cause(selection)
    else:
        title, columns, every_row = view.table(selection)
    rest = iter(every_row)
    rows = list(islice(rest, limit))
    more = sum(1 for _ in islice(rest, 1 if view.count_rows else None))
    if more and view.count_rows:
        more = view.count_rows(selection) - len(rows)
    empty, shown = why_empty(selection) or view.empty, causes[:_MOST_CAUSES][:limit]
    return Section(name, title, columns, rows, more, empty, shown, len(causes) - len(shown))


def why_empty(selection: Selection) -> str | None:
    """If no test is selected: the reason, and what to do about it."""
    window = selection.history.window
    if not selection.is_empty:
        return None
    if not window.runs and not window.left_out:
        return "No results yet. Run `flaketui import test-results/`, or try `flaketui demo`."
    if not window.runs and window.since.until:
        return f"No run in this window. Move --until {window.since.until.text}, or widen --since."
    if not window.runs:
        return f"No run in this window ({window.since.label}). Widen it with --since all."
    if selection.narrowed or selection.history.scope.terms:
        return " ".join(filter(None, ("No test matches the filter.", selection.picked_by.key_hint)))
    return "No test ran: the runner failed. See the runs."
