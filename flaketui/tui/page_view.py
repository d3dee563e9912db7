"""Arranges the list and its panes for the terminal's size, and knows which has the keys."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.message import Message

from flaketui.tui.page import ExplorerPage, Listing, PaneContent
from flaketui.tui.theme import TextRenderer
from flaketui.tui.widgets import RowTable, TextPanel

_ROOMY = 100, 30
_THREE_ABREAST = 130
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
        self._named = ""
        self._shelves = [Horizontal(*self.panes[:2]), Horizontal(*self.panes[2:])]
        self.page = ExplorerPage()
        self.focused_pane: int | None = None
        """None while the list has the keys."""
        self.single_pane = 0
        """The one pane that a small terminal shows."""
        self.zoomed = False

    def compose(self) -> ComposeResult:
        yield self.rows
        yield self.caption
        yield from self._shelves

    @property
    def current(self) -> TextPanel:
        return self.rows if self.focused_pane is None else self.panes[self.focused_pane]

    @property
    def roomy(self) -> bool:
        size = self.app.size
        return size.width >= _ROOMY[0] and size.height >= _ROOMY[1]

    @property
    def shown(self) -> list[int]:
        if not self.rows.listing.rows or not self.page.panes:
            return []
        if self.zoomed:
            return [] if self.focused_pane is None else [self.focused_pane]
        if not self.roomy:
            return [self.single_pane]
        every = list(range(len(self.page.panes)))
        if len(every) == 5 and self.app.size.width < _THREE_ABREAST:
            every.remove(3 if self.focused_pane == 4 else 4)
        return every

    def clear(self, title: str, words: str = LOADING) -> None:
        """Nothing of the last page may stay under the next one's heading."""
        self.page, self.focused_pane = ExplorerPage(), None
        self.rows.show_listing(Listing(title, (), (), words), 0, 0, None)
        self.rows.label(title)
        for pane in self.panes:
            pane.show([Text(LOADING, "quiet")])
            pane.label("")
        self._caption_height = 0
        self.name_selected("", "")
        self.rearrange()

    def name_selected(self, short: str, full: str) -> None:
        """The caption never shrinks within a page, so that the list holds still."""
        lines = self.caption.renderer.wrapped([Text(full, "heading")], self.app.size.width - 2)
        if short and not self.rows.shows_whole(short):
            needed = min(len(lines), max(self.app.size.height // 3, 1))
            self._caption_height = max(min(self._caption_height, 3), needed)
        self._named = short if self._caption_height else ""
        self.caption.display = bool(self._caption_height)
        self.caption.styles.height = self._caption_height
        self.caption.show(lines)

    def step(self, direction: int) -> None:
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
        shelves = sum(any(min(index // 2, 1) == shelf for index in shown) for shelf in (0, 1))
        share = "5fr" if shelves == 2 else "4fr"
        few = len(self.rows.listing.rows) + 3
        self.rows.styles.height = (
            few if shown and page.has_few_rows and few < self.size.height // 2 else share
        )
        for index, pane in enumerate(self.panes):
            pane.display = index in shown
            pane.styles.width = f"{page.panes[index].share if index in shown else 1}fr"
        for index, shelf in enumerate(self._shelves):
            shelf.display = any(min(each // 2, 1) == index for each in shown)
            shelf.styles.height = "4fr" if index == 0 or shelves == 1 else "3.5fr"
        for widget in (self.rows, *self.panes):
            widget.set_class(widget is self.current, "current")

    def draw(self, index: int, content: PaneContent) -> None:
        pane = self.panes[index]
        about = "" if content.title == self._named else content.title
        title = " · ".join(filter(None, (self.page.panes[index].name, about)))
        if not self.roomy and len(self.page.panes) > 1:
            title = f"{index + 1}/{len(self.page.panes)} {title}"
        pane.show(content.lines)
        pane.label(title, content.footnote)
