"""Arranges the list and its panes for the terminal's size, and tracks which has the focus."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.message import Message

from flaketui.present.table import fit
from flaketui.tui.page import ExplorerPage, Listing, PaneContent
from flaketui.tui.theme import TextRenderer
from flaketui.tui.widgets import RowTable, TextPanel

_MIN_SIZE_FOR_ALL_PANES = 100, 30
_MIN_WIDTH_FOR_FIVE_PANES = 130
_LIST_HEIGHT_ABOVE_PANE = 5
_BANNER_HINT = Text.assemble(("n", "key"), " Triage")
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
    PageView .entered { border: heavy $primary; }
    PageView Horizontal TextPanel { padding: 0 1; }
    PageView.native TextPanel { border: solid ansi_default; border-subtitle-color: ansi_default; }
    PageView.native .current { border: heavy ansi_default; }
    PageView.ascii TextPanel { border: ascii $secondary; }
    PageView #banner { height: 1; }
    PageView #caption, PageView #banner { display: none; border: none; padding: 0 1; }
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
        self.banner = TextPanel(renderer, "banner")
        self._caption_height = 0
        self._captioned = ""
        self._pane_rows = [Horizontal(*self.panes[:2]), Horizontal(*self.panes[2:])]
        self.page = self._arranged_for = ExplorerPage()
        self.focused_pane: int | None = None
        """None while the list has the focus."""
        self.single_pane = 0
        """The one pane that a small terminal shows."""
        self.zoomed = False

    def compose(self) -> ComposeResult:
        yield self.banner
        yield self.rows
        yield self.caption
        yield from self._pane_rows

    @property
    def row_page(self) -> ExplorerPage:
        """The page that supplies the panes and keys for the row under the cursor."""
        return self.page.page_for_row(self.rows.row)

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
        if not self.rows.listing.rows or not (panes := self.row_page.panes):
            return []
        if self.zoomed:
            return [] if self.focused_pane is None else [self.focused_pane]
        if not self.fits_several_panes:
            return [self.single_pane if self.single_pane < len(panes) else 0]
        every = list(range(len(panes)))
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
        self.hide_caption()
        self.rearrange()

    def hide_caption(self) -> None:
        self._caption_height = 0
        self.show_caption("", "")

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
        stops = [None, *range(len(self.row_page.panes))]
        self.focused_pane = stops[(stops.index(self.focused_pane) + direction) % len(stops)]
        self.single_pane = self.focused_pane or 0
        self.rearrange()

    def on_resize(self) -> None:
        self.rearrange()

    def follow_cursor(self) -> None:
        if self.row_page is not self._arranged_for:
            self.rearrange()

    def rearrange(self) -> None:
        self._arranged_for = self.row_page
        page, panes = self.page, self.row_page.panes
        if (self.focused_pane or 0) >= len(panes):
            self.focused_pane, self.zoomed = None, False
        shown = self.shown
        if not shown:
            self.focused_pane = None
        self.rows.display = not shown or (page.has_list and not self.zoomed)
        # The first two panes form the upper row, and the others the lower one.
        rows_in_use = {0 if index < 2 else 1 for index in shown}
        # By the page's own panes, so that the list keeps its height on an incident's row.
        two_rows = len(page.panes) > 2 and len(shown) > 1
        share = "5fr" if two_rows else "4fr"
        list_height = len(self.rows.listing.rows) + 3
        entered = page.has_list and self.focused_pane is not None
        if entered and not self.fits_several_panes:
            # A small terminal gives the room to the pane that the user is reading.
            self.rows.styles.height = min(list_height, _LIST_HEIGHT_ABOVE_PANE)
        elif shown and page.has_few_rows and list_height < self.size.height // 2:
            self.rows.styles.height = list_height
        else:
            self.rows.styles.height = share
        self._draw_banner()
        for index, pane in enumerate(self.panes):
            pane.display = index in shown
            pane.styles.width = f"{panes[index].share if index in shown else 1}fr"
        for index, pane_row in enumerate(self._pane_rows):
            pane_row.display = index in rows_in_use
            if len(rows_in_use) == 2:
                pane_row.styles.height = "3.5fr" if index else "4fr"
            else:
                pane_row.styles.height = "7.5fr" if two_rows else "4fr"
        for widget in (self.rows, *self.panes):
            widget.set_class(widget is self.current, "current")
            widget.set_class(entered and widget is self.current, "entered")

    def _draw_banner(self) -> None:
        banner = self.rows.listing.banner
        self.banner.display = banner is not None and self.rows.display
        line = Text()
        if banner:
            room = max(self.app.size.width - _BANNER_HINT.cell_len - 4, 1)
            line = Text.assemble(fit(banner, room), "  ", _BANNER_HINT)
        self.banner.show([line])

    def draw(self, index: int, content: PaneContent) -> None:
        pane, panes = self.panes[index], self.row_page.panes
        if index >= len(panes):
            return  # the cursor has moved on to a row with fewer panes
        about = "" if content.title == self._captioned else content.title
        title = " · ".join(filter(None, (panes[index].name, about)))
        if not self.fits_several_panes and len(panes) > 1:
            title = f"{index + 1}/{len(panes)} {title}"
        pane.show(content.lines)
        pane.label(title, content.footnote)
