"""The view, data and options of one export."""

from dataclasses import dataclass

from flaketui.history.selection import Selection
from flaketui.present.registry import VIEWS, ViewSpec
from flaketui.text import count

_ROWS_IN_TABLE, _ROWS_IN_SUMMARY = 50, 10


@dataclass(frozen=True)
class ExportRequest:
    view: str
    selection: Selection
    limit: int | None = None
    filter_text: str = ""
    test: str | None = None
    sort: str = "cost"

    @property
    def spec(self) -> ViewSpec:
        return VIEWS["tests" if self.view == "summary" else self.view]

    @property
    def filter_summary(self) -> str:
        """What the filter or --test has narrowed it to, if anything."""
        selection = self.selection
        some = f"{len(selection.tests):,} of {count(len(selection.whole.tests), 'test')}"
        return " · ".join(filter(None, (self.filter_text, some if selection.narrowed else "")))

    @property
    def table_limit(self) -> int:
        """The most rows in a text or Markdown table."""
        if self.limit is not None:
            return self.limit
        return _ROWS_IN_SUMMARY if self.view == "summary" else _ROWS_IN_TABLE
