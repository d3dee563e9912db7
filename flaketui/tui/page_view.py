"""Arranges the list and its panes for the terminal's size, and tracks which has the focus."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.message import Message

from flaketui.tui.page import ExplorerPage, Listing, PaneContent
from flaketui.tui.theme import TextRenderer
from flaketui.tui.widgets import RowTable, TextPanel

_MIN_SIZE_FOR_ALL_PANES = 100, 30
_MIN_WIDTH_FOR_FIVE_PANES = 130
LOADING = "Loading…"


class _PanePanel(TextPanel):
    def on_resize(self) -> None:
        self.post_message(PageView.Resized())


class PageView(Vertical):
    DEFAULT_CSS = """
    PageView { height: 1fr; }
    PageView TextPanel {
        height: 1fr; border: solid $secondary;
        border-title-color: $foreground; border-subtitle-color: $foreground 70%;
    }
    PageView .current { border: solid $primary; border-title-style: bold; }
    PageView Horizontal TextPanel { padding: 0 1; }
    PageView.native TextPanel { border: solid ansi_default; border-subtitle-color: ansi_default; }
    PageView.native .current { border: heavy ansi_default; }
    PageView.ascii TextPanel { border: ascii $secondary; }
    PageView #caption { display: none; border: none; padding: 0 1; }
    PageView.ascii .current { border: ascii $primary; border-title-style: bold reverse; }
    """

    class Resized(Message):
        pass

    def __init__(self, renderer: TextRenderer) -> None:
        super().__init__(classes="ascii" if renderer.ascii_only else "")
        self.rows = RowTable(renderer, "rows")
        self.panes = [_PanePanel(renderer, f"pane-{index}") for index in range(5)]
        self.caption = TextPanel(renderer, "caption")
        """The selected test's whole name, where the list has had to cut it."""
        self._caption_height = 0
        self._captioned = ""
        self._pane_rows = [Horizontal(*self.panes[:2]), Horizontal(*self.panes[2:])]
        self.page = ExplorerPage()
        self.focused_pane: int | None = None
        """None while the list has the focus."""
        self.single_pane = 0
        """The one pane that a small terminal shows."""
        self.zoomed = False

    def compose(self) -> ComposeResult:
        yield self.rows
        yield self.caption
        yield from self._pane_rows

    @property
    def current(self) -> TextPanel:
        return self.rows if self.focused_pane is None else self.panes[self.focused_pane]

    @property
    def fits_several_panes(self) -> bool:
        size = self.app.size
        min_width, min_height = _MIN_SIZE_FOR_ALL_PANES
        return size.width >= min_width and size.height >= min_height

    @property
    def shown(self) -> list[int]:
        """The indexes of the visible panes."""
        if not self.rows.listing.rows or not self.page.panes:
            return []
        if self.zoomed:
            return [] if self.focused_pane is None else [self.focused_pane]
        if not self.fits_several_panes:
            return [self.single_pane]
        every = list(range(len(self.page.panes)))
        if len(every) == 5 and self.app.size.width < _MIN_WIDTH_FOR_FIVE_PANES:
            # The last two panes share one place.
            every.remove(3 if self.focused_pane == 4 else 4)
        return every

    def clear(self, title: str, words: str = LOADING) -> None:
        """Removes the previous page, so that it never shows under the next page's heading."""
        self.page, self.focused_pane = ExplorerPage(), None
        self.rows.show_listing(Listing(title, (), (), words), 0, 0, None)
        self.rows.label(title)
        for pane in self.panes:
            pane.show([Text(LOADING, "quiet")])
            pane.label("")
        self._caption_height = 0
        self.show_caption("", "")
        self.rearrange()

    def show_caption(self, short: str, full: str) -> None:
        """Shows the full name if the list has cut it.

        Once shown, the caption stays for the rest of the page, so that the list does not jump.
        """
        lines = self.caption.renderer.wrapped([Text(full, "heading")], self.app.size.width - 2)
        if short and not self.rows.shows_whole(short):
            needed = min(len(lines), max(self.app.size.height // 3, 1))
            self._caption_height = max(min(self._caption_height, 3), needed)
        self._captioned = short if self._caption_height else ""
        self.caption.display = bool(self._caption_height)
        self.caption.styles.height = self._caption_height
        self.caption.show(lines)

    def focus_next_pane(self, direction: int) -> None:
        stops = [None, *range(len(self.page.panes))]
        self.focused_pane = stops[(stops.index(self.focused_pane) + direction) % len(stops)]
        self.single_pane = self.focused_pane or 0
        self.rearrange()

    def on_resize(self) -> None:
        self.rearrange()

    def rearrange(self) -> None:
        page, shown = self.page, self.shown
        if not shown:
            self.focused_pane = None
        self.rows.display = not shown or (page.has_list and not self.zoomed)
        # The first two panes form the upper row, and the others the lower one.
        rows_in_use = {0 if index < 2 else 1 for index in shown}
        share = "5fr" if len(rows_in_use) == 2 else "4fr"
        list_height = len(self.rows.listing.rows) + 3
        self.rows.styles.height = (
            list_height
            if shown and page.has_few_rows and list_height < self.size.height // 2
            else share
        )
        for index, pane in enumerate(self.panes):
            pane.display = index in shown
            pane.styles.width = f"{page.panes[index].share if index in shown else 1}fr"
        for index, pane_row in enumerate(self._pane_rows):
            pane_row.display = index in rows_in_use
            pane_row.styles.height = "4fr" if index == 0 or len(rows_in_use) == 1 else "3.5fr"
        for widget in (self.rows, *self.panes):
            widget.set_class(widget is self.current, "current")

    def draw(self, index: int, content: PaneContent) -> None:
        pane = self.panes[index]
        about = "" if content.title == self._captioned else content.title
        title = " · ".join(filter(None, (self.page.panes[index].name, about)))
        if not self.fits_several_panes and len(self.page.panes) > 1:
            title = f"{index + 1}/{len(self.page.panes)} {title}"
        pane.show(content.lines)
        pane.label(title, content.footnote)
