"""What the explorer can show: a page is a list, and panes that follow its cursor.

A page holds keys, never rows, so it survives a reload or another window.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rich.text import Text

from flaketui.model import Test
from flaketui.present.table import Column
from flaketui.views.selection import Selection, TestRow


class Listing(NamedTuple):
    title: str
    columns: Sequence[Column[Any]]
    rows: Sequence[Any]
    empty: str = ""


class Spot(NamedTuple):
    """Where the cursor is."""

    selection: Selection
    row: Any
    cell: int


class Drawing(NamedTuple):
    lines: list[Text]
    title: str = ""
    footnote: str = ""


@dataclass(frozen=True)
class Pane:
    name: str
    draw: Callable[[Spot, int, int], Drawing]
    """Given the width and the height."""
    open: "Callable[[Spot], Page | None] | None" = None
    share: int = 1


class Page:
    name = ""
    sorts: Sequence[str] = ()
    panes: Sequence[Pane] = ()
    scope = ""
    """Filter terms that apply here and on the pages opened from here."""
    short = False
    """A list of a few rows, which leaves its room to the panes."""
    cells = False
    """The cursor is on a cell, not on a row."""
    has_list = True

    def listing(self, selection: Selection, sort: str) -> Listing:
        raise NotImplementedError

    def identity(self, row: Any) -> object:
        """Lets the cursor find its row again."""
        return None

    def open(self, spot: Spot) -> "Page | None":
        return None

    def test(self, spot: Spot) -> Test | None:
        return getattr(spot.row, "test", None)

    def test_row(self, spot: Spot) -> TestRow | None:
        test = self.test(spot)
        return spot.selection.whole.by_id.get(test.test_id) if test else None

    def url(self, spot: Spot) -> str | None:
        return None

    def copied(self, spot: Spot) -> str | None:
        """Called in a worker."""
        test = self.test(spot)
        return test.test_id if test else None


class TextPage(Page):
    """One pane that fills the screen."""

    has_list = False

    def __init__(
        self,
        name: str,
        lines: Callable[[], list[Text]],
        about: Test | None = None,
        url: str | None = None,
    ) -> None:
        self.name = name
        self.panes = [Pane(name, lambda *_: Drawing(lines()))]
        self._lines, self._about, self._url = lines, about, url

    def listing(self, selection: Selection, sort: str) -> Listing:
        return Listing(self.name, (), [self])

    def test(self, spot: Spot) -> Test | None:
        return self._about

    def url(self, spot: Spot) -> str | None:
        return self._url

    def copied(self, spot: Spot) -> str | None:
        return "\n".join(line.plain for line in self._lines())
