"""Screenshots that did not pass, with a map of where each differs."""

from typing import Any, NamedTuple

from rich.text import Text

from flaketui.errors import FlaketuiError
from flaketui.history.selection import Selection
from flaketui.model import Test
from flaketui.present import details
from flaketui.present.registry import VIEWS
from flaketui.present.table import Column
from flaketui.screens import Screen
from flaketui.store.screens import images_of
from flaketui.text import count
from flaketui.tui.page import Cursor, ExplorerPage, Listing, Pane, PaneContent
from flaketui.tui.pages.results import ResultsPage
from flaketui.views.screens import screens
from flaketui.visual import require_extra


class _Image(NamedTuple):
    side: str
    content: bytes


def _images(selection: Selection, screen: Screen) -> list[_Image]:
    stored = images_of(selection.history.store, screen)._asdict()
    return [_Image(side, stored[side]) for side in ("diff", "actual", "expected") if stored[side]]


def _changed_places(cursor: Cursor, width: int, height: int) -> PaneContent:
    """A map of where the pixels differ. The screenshots themselves are unreadable at this size."""
    diff = images_of(cursor.selection.history.store, cursor.row).diff
    hint = "enter here lists the images"
    if diff is None:
        return PaneContent([details.quiet(cursor.row.note or "There is no diff image.")], "", hint)
    try:
        require_extra()
        from flaketui.visual.images import changed_cells

        rows = changed_cells(diff, width, max(height, 2))
    except FlaketuiError as error:
        return PaneContent([details.quiet(f"No map: {error}.")], "", hint)
    marks = {True: ("#", "failed"), False: (".", "quiet")}
    lines = [Text.assemble(*(marks[changed] for changed in row)) for row in rows]
    return PaneContent(lines, "# marks what differs", hint)


class ImagesPage(ExplorerPage):
    """A comparison's images. `enter` hands one to the user's viewer."""

    def __init__(self, screen: Screen) -> None:
        self.name, self._screen = screen.name, screen

    def listing(self, selection: Selection, sort: str) -> Listing:
        columns: list[Column[_Image]] = [Column("Image", lambda row: row.side, 10, grow=1)]
        rows = _images(selection, self._screen)
        return Listing("enter opens one in your viewer", columns, rows, "No image was kept.")


class ScreenshotsPage(ExplorerPage):
    name = "Visual"
    has_few_rows = True
    panes = (Pane("Diff", _changed_places, lambda cursor: ImagesPage(cursor.row)),)

    def listing(self, selection: Selection, sort: str) -> Listing:
        rows = screens(selection)
        return Listing(
            count(len(rows), "screenshot"), VIEWS["screens"].columns, rows, VIEWS["screens"].empty
        )

    def identity(self, row: Any) -> object:
        return row.source, row.name

    def test(self, cursor: Cursor) -> Test | None:
        row = cursor.selection.by_id.get(cursor.row.test_id)
        return row.test if row else None

    def open(self, cursor: Cursor) -> ExplorerPage | None:
        test = self.test(cursor)
        return ResultsPage(test) if test else ImagesPage(cursor.row)

    def copied(self, cursor: Cursor) -> str | None:
        return str(cursor.row.name)
