"""Screenshots that did not pass, drawn coarsely in text."""

from functools import partial
from typing import Any

from rich.style import Style
from rich.text import Text

from flaketui.errors import FlaketuiError
from flaketui.history.selection import Selection
from flaketui.model import Test
from flaketui.present import details
from flaketui.present.registry import VIEWS
from flaketui.store.screens import images_of
from flaketui.text import count
from flaketui.tui.page import Cursor, ExplorerPage, Listing, Pane, PaneContent
from flaketui.tui.pages.results import ResultsPage
from flaketui.views.screens import screens
from flaketui.visual import require_extra

_DARK_TO_LIGHT = "@%#*+=-:. "


def _cell(colour: tuple[int, ...], is_diff: bool) -> Text:
    if is_diff:
        return Text(".", "quiet") if all(colour) else Text("#", "failed")
    # The glyph has its background's colour, so it shows only where there are no colours.
    name = f"rgb({','.join(map(str, colour))})"
    glyph = _DARK_TO_LIGHT[sum(colour) * len(_DARK_TO_LIGHT) // 766]
    return Text(glyph, Style(color=name, bgcolor=name))


def _preview(side: str, cursor: Cursor, width: int, height: int) -> PaneContent:
    image = getattr(images_of(cursor.selection.history.store, cursor.row), side)
    if image is None:
        return PaneContent([details.quiet(cursor.row.note or f"There is no {side} image.")])
    return PaneContent(picture(image, width, height, side == "diff"))


def picture(image: bytes, width: int, height: int, is_diff: bool = False) -> list[Text]:
    try:
        require_extra()
        from flaketui.visual.images import coarse

        rows = coarse(image, width, max(height, 2), is_diff)
    except FlaketuiError as error:
        return [details.quiet(f"No preview: {error}.")]
    return [Text.assemble(*(_cell(each, is_diff) for each in row)) for row in rows]


class ScreenshotsPage(ExplorerPage):
    name = "Visual"
    has_few_rows = True
    panes = tuple(
        Pane(side.capitalize(), partial(_preview, side)) for side in ("diff", "actual", "expected")
    )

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
        return ResultsPage(test) if test else None

    def copied(self, cursor: Cursor) -> str | None:
        return str(cursor.row.name)
