"""The explorer's core: a stack of pages, loaded and drawn in workers.

The screen is painted before the pages and the analysis are even imported.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.widgets import Input

from flaketui.errors import FlaketuiError
from flaketui.tui.command_palette import Palette
from flaketui.tui.loader import DataLoader
from flaketui.tui.page import Cursor, ExplorerPage, Listing, PageState, Pane, PaneContent
from flaketui.tui.page_view import LOADING, PageView
from flaketui.tui.theme import TextRenderer
from flaketui.tui.widgets import TextPanel

if TYPE_CHECKING:
    from flaketui.present.registry import ViewSpec
    from flaketui.tui.bindings import Key
    from flaketui.tui.pages.hunt import HuntPage
    from flaketui.views.selection import Selection

Answer = TypeVar("Answer")
# While a key is held down, only the list is repainted.
_PREVIEW_DELAY_S = 0.03
# A pane that takes longer than this says so, and stops showing the last row's details.
_PATIENCE_S = 0.15
_HUNT_STOPS_IN_S = 3
_UNAWAITED = ("model", "hunt")


class Navigator(App[None]):
    AUTO_FOCUS = None
    CSS = """
    Screen { overflow: hidden; }
    #header { height: 2; }
    #footer { height: 1; }
    #filter { display: none; height: 1; border: none; padding: 0 1; background: $panel; }
    """

    def __init__(
        self,
        loader: DataLoader,
        filter_text: str,
        renderer: TextRenderer,
        clock: Callable[[], int] | None,
    ) -> None:
        super().__init__(ansi_color=True if renderer.name == "plain" else None)
        self.animation_level = "none"
        self.loader = loader
        self.renderer = renderer
        self.clock = clock
        self._homes: dict[str, PageState] = {}
        self._loading = False
        self._first_filter = filter_text
        self._started = False
        self.selection: Selection | None = None
        self.loaded: PageState | None = None
        """The state on screen, which lags the stack while a worker loads."""
        self.message: Text | None = None
        self.hunt: HuntPage | None = None
        """The latest that was started. It goes on while other pages are shown."""
        self.page_view = PageView(renderer)
        self.header_lines = TextPanel(renderer, "header")
        self.footer_line = TextPanel(renderer, "footer")
        self.palette = Palette(renderer)
        self.filter_input = Input(
            id="filter",
            placeholder="login browser:webkit verdict:flaky rate:>5% !smoke",
            select_on_focus=False,
            disabled=True,
        )
        self.filter_input.cursor_blink = False

    def compose(self) -> ComposeResult:
        yield from (self.header_lines, self.page_view, self.palette)
        yield from (self.filter_input, self.footer_line)

    def on_mount(self) -> None:
        self.page_view.rearrange()
        self.header_lines.show([Text(" flaketui", "heading")])

    async def on_unmount(self) -> None:
        """A hunt has been told to stop by now, and needs a moment to end its runner."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_HUNT_STOPS_IN_S):
                while self.hunt and self.hunt.running:
                    await asyncio.sleep(0.005)

    def on_ready(self) -> None:
        if not self._started:
            self.load()

    def home(self, view: ViewSpec) -> PageState:
        from flaketui.tui.pages.registry import page_for

        if view.name not in self._homes:
            self._homes[view.name] = PageState(page_for(view), self._first_filter, view=view.name)
        return self._homes[view.name]

    @cached_property
    def stack(self) -> list[PageState]:
        from flaketui.present.registry import TABS

        return [self.home(TABS[0])]

    def show(self, view: ViewSpec) -> None:
        home = self.home(view)
        home.filter_text = self.stack[0].filter_text
        self.go([home])

    def working_keys(self) -> list[Key]:
        raise NotImplementedError

    def on_resize(self) -> None:
        self.call_after_refresh(self.draw_header_footer)

    @property
    def state(self) -> PageState:
        return self.stack[-1]

    @property
    def cursor(self) -> Cursor | None:
        rows = self.page_view.rows
        if self.selection is None or rows.row is None or rows.fold or self.loaded is not self.state:
            return None
        return Cursor(self.selection, rows.row, rows.cell or 0)

    def go(self, stack: list[PageState]) -> None:
        self.remember()
        self.workers.cancel_group(self, "model")
        self.stack = stack
        self.page_view.zoomed = False
        self.load()

    def push(self, page: ExplorerPage) -> None:
        self.go([*self.stack, PageState(page, pane=None if page.has_list else 0)])

    def remember(self) -> None:
        state, page_view = self.loaded, self.page_view
        if state:
            rows = page_view.rows
            state.identity = state.identify(rows.row)
            state.row_index, state.top, state.cell = rows.row_index, rows.top, rows.cell or 0
            state.pane, state.single_pane = page_view.focused_pane, page_view.single_pane

    def load(self, from_the_top: bool = False) -> None:
        self._started = True
        self.remember()
        if from_the_top:
            self.state.identity, self.state.row_index = None, 0
        self.workers.cancel_group(self, "preview")
        if self.loaded is not self.state:
            self.loaded = None
            self.page_view.clear(self.state.page.name)
        self._loading = True
        self.start_worker(self._load, "load")
        self.draw_header_footer()

    def start_worker(
        self, work: Callable[[], Awaitable[None]], group: str, exclusive: bool = True
    ) -> None:
        # Given as a function, so that one replaced before it starts leaves no coroutine behind.
        start: Any = work
        self.run_worker(start, group=group, exclusive=exclusive)

    async def run_query(self, work: Callable[[], Answer]) -> Answer | None:
        """From a worker: query off the interface thread. An expected error goes to the footer."""
        try:
            return await self.loader.run_query(work)
        except FlaketuiError as error:
            self.show_message(str(error), "failed")
            return None

    async def _load(self) -> None:
        from flaketui.present.sections import why_empty
        from flaketui.views.filters import Filter

        state, stack = self.state, list(self.stack)

        def query() -> tuple[Selection, Listing, int]:
            terms = (Filter.parse(f"{each.page.scope} {each.filter_text}") for each in stack)
            selection, listing = self.loader.listing(
                state.page, state.sort_name, sum(terms, Filter())
            )
            listing = self.loader.folding(state.page, selection, listing, state.unfolded)
            if not listing.rows:
                listing = listing._replace(empty=why_empty(selection) or listing.empty)
            places = (
                i for i, row in enumerate(listing.rows) if state.identify(row) == state.identity
            )
            return (
                selection,
                listing,
                state.row_index if state.identity is None else next(places, state.row_index),
            )

        answer = await self.run_query(query)
        self._loading = False
        if answer is None:
            if not self.loaded:
                self.page_view.clear(
                    state.page.name, "This could not be loaded. Press r to try again."
                )
            self.draw_header_footer()
            return
        self.selection, listing, row_index = answer
        page_view, self.loaded = self.page_view, state
        page_view.page, page_view.focused_pane, page_view.single_pane = (
            state.page,
            state.pane,
            state.single_pane,
        )
        page_view.rows.show_listing(
            listing, row_index, state.top, state.cell if state.page.selects_cells else None
        )
        order = f"by {state.sort_name}" if state.sort_name and listing.rows else ""
        page_view.rows.label(listing.title, " · ".join(filter(None, (listing.note, order))))
        page_view.rearrange()
        self.refresh_panes()

    def on_row_table_moved(self) -> None:
        self.refresh_panes()

    def on_page_view_resized(self) -> None:
        self.refresh_panes()

    def refresh_panes(self) -> None:
        if self.loaded:
            from flaketui.present.wording import short_name
            from flaketui.views.selection import full_name

            test = self.state.page.test(cursor) if (cursor := self.cursor) else None
            self.page_view.name_selected(*(short_name(test), full_name(test)) if test else ("", ""))
        self.draw_header_footer()
        self.start_worker(self._preview, "preview")

    async def _preview(self) -> None:
        await asyncio.sleep(_PREVIEW_DELAY_S)
        page_view, stale = self.page_view, self.page_view.shown
        if (cursor := self.cursor) is None:
            for index in stale:
                page_view.draw(index, PaneContent([]))
            return

        def say_loading() -> None:
            for index in stale if self.cursor else ():
                page_view.draw(index, PaneContent([Text(LOADING, "quiet")]))

        timer = asyncio.get_running_loop().call_later(_PATIENCE_S, say_loading)
        try:
            while stale:
                pane, size = self.state.page.panes[stale[0]], page_view.panes[stale[0]].size
                content = await self.run_query(partial(self._draw, pane, cursor, *size))
                page_view.draw(stale.pop(0), content or PaneContent([]))
        finally:
            timer.cancel()

    def _draw(self, pane: Pane, cursor: Cursor, width: int, height: int) -> PaneContent:
        content = pane.draw(cursor, max(width, 10), height)
        return content._replace(lines=self.renderer.wrapped(content.lines, width))

    def busy(self, group: str) -> bool:
        return any(each.group == group and not each.is_finished for each in self.workers)

    async def finished(self, group: str) -> None:
        if not self._started:
            self.load()  # the key came before the first paint
        while self.busy(group):
            await asyncio.sleep(0.005)

    async def settled(self) -> None:
        """Returns once nothing is left to load or draw."""
        quiet = 0
        while quiet < 3:
            await asyncio.gather(
                *(worker.wait() for worker in self.workers if worker.group not in _UNAWAITED),
                return_exceptions=True,
            )
            await self.screen.wait_for_refresh()
            idle = self.loaded or self.message
            quiet = (
                quiet + 1
                if idle
                and all(
                    worker.is_finished for worker in self.workers if worker.group not in _UNAWAITED
                )
                else 0
            )

    def show_message(self, message: str, style: str = "heading") -> None:
        """In the footer, until the next key."""
        self.message = Text(message, style)
        self.draw_header_footer()

    def draw_header_footer(self) -> None:
        if not self._started:
            return
        from flaketui.present import wording
        from flaketui.tui import header_footer

        width, snapshot = self.size.width, self.selection and self.selection.snapshot
        window = wording.window(snapshot, self.clock() if self.clock else None) if snapshot else ""
        window = LOADING if self._loading else window
        window = "Hunting: H shows it" if self.hunt and self.hunt.running else window
        crumbs = ["Long broken" if state.unfolded else state.page.name for state in self.stack]
        terms = " ".join(state.filter_text for state in self.stack if state.filter_text)
        name = snapshot.source.store.name if snapshot and self.clock else ""
        header = header_footer.header(self.stack[0].view, crumbs, terms, window, name, width)
        if self.message:
            footer = [
                Text.assemble(" ", line)
                for line in self.renderer.wrapped([self.message], width - 2)[:5]
            ]
        elif self.filter_input.display:
            footer = [Text.assemble((" enter", "key"), " Keep  ", ("esc", "key"), " Clear")]
        elif self.palette.display:
            footer = [Text.assemble((" enter", "key"), " Run  ", ("esc", "key"), " Close")]
        else:
            footer = [header_footer.footer(self.working_keys(), width)]
        self.footer_line.styles.height = len(footer)
        for widget, lines in ((self.header_lines, header), (self.footer_line, footer)):
            if lines != widget.lines:
                widget.show(lines)
