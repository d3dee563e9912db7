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
from flaketui.tui.look import Look
from flaketui.tui.page import Drawing, Frame, Listing, Page, Pane, Spot
from flaketui.tui.palette import Palette
from flaketui.tui.session import Session
from flaketui.tui.stage import LOADING, Stage
from flaketui.tui.widgets import Lines

if TYPE_CHECKING:
    from flaketui.present.registry import Entry
    from flaketui.tui.hunt_page import HuntPage
    from flaketui.tui.keys import Key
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
        self, session: Session, filter_text: str, look: Look, clock: Callable[[], int] | None
    ) -> None:
        super().__init__(ansi_color=True if look.name == "plain" else None)
        self.animation_level = "none"
        self.session = session
        self.look = look
        self.clock = clock
        self._homes: dict[str, Frame] = {}
        self._loading = False
        self._first_filter = filter_text
        self._started = False
        self.selection: Selection | None = None
        self.loaded: Frame | None = None
        """The frame on screen, which lags the stack while a worker loads."""
        self.message: Text | None = None
        self.hunt: HuntPage | None = None
        """The latest that was started. It goes on while other pages are shown."""
        self.stage = Stage(look)
        self.header_lines = Lines(look, "header")
        self.footer_line = Lines(look, "footer")
        self.palette = Palette(look)
        self.filter_input = Input(
            id="filter",
            placeholder="login browser:webkit verdict:flaky rate:>5% !smoke",
            select_on_focus=False,
            disabled=True,
        )
        self.filter_input.cursor_blink = False

    def compose(self) -> ComposeResult:
        yield from (self.header_lines, self.stage, self.palette)
        yield from (self.filter_input, self.footer_line)

    def on_mount(self) -> None:
        self.stage.rearrange()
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

    def home(self, view: Entry) -> Frame:
        from flaketui.tui.homes import home_page

        if view.name not in self._homes:
            self._homes[view.name] = Frame(home_page(view), self._first_filter, view=view.name)
        return self._homes[view.name]

    @cached_property
    def stack(self) -> list[Frame]:
        from flaketui.present.registry import TABS

        return [self.home(TABS[0])]

    def show(self, view: Entry) -> None:
        home = self.home(view)
        home.filter_text = self.stack[0].filter_text
        self.go([home])

    def working_keys(self) -> list[Key]:
        raise NotImplementedError

    def on_resize(self) -> None:
        self.call_after_refresh(self.draw_chrome)

    @property
    def frame(self) -> Frame:
        return self.stack[-1]

    @property
    def spot(self) -> Spot | None:
        rows = self.stage.rows
        if self.selection is None or rows.row is None or rows.fold or self.loaded is not self.frame:
            return None
        return Spot(self.selection, rows.row, rows.cell or 0)

    def go(self, stack: list[Frame]) -> None:
        self.remember()
        self.workers.cancel_group(self, "model")
        self.stack = stack
        self.stage.zoomed = False
        self.load()

    def push(self, page: Page) -> None:
        self.go([*self.stack, Frame(page, pane=None if page.has_list else 0)])

    def remember(self) -> None:
        frame, stage = self.loaded, self.stage
        if frame:
            rows = stage.rows
            frame.identity = frame.identify(rows.row)
            frame.cursor, frame.top, frame.cell = rows.cursor, rows.top, rows.cell or 0
            frame.pane, frame.preview = stage.focused_pane, stage.preview

    def load(self, from_the_top: bool = False) -> None:
        self._started = True
        self.remember()
        if from_the_top:
            self.frame.identity, self.frame.cursor = None, 0
        self.workers.cancel_group(self, "preview")
        if self.loaded is not self.frame:
            self.loaded = None
            self.stage.clear(self.frame.page.name)
        self._loading = True
        self.begin(self._load, "load")
        self.draw_chrome()

    def begin(
        self, work: Callable[[], Awaitable[None]], group: str, exclusive: bool = True
    ) -> None:
        # Given as a function, so that one replaced before it starts leaves no coroutine behind.
        start: Any = work
        self.run_worker(start, group=group, exclusive=exclusive)

    async def ask(self, work: Callable[[], Answer]) -> Answer | None:
        """From a worker: query off the interface thread. An expected error goes to the footer."""
        try:
            return await self.session.alone(work)
        except FlaketuiError as error:
            self.tell(str(error), "failed")
            return None

    async def _load(self) -> None:
        from flaketui.present.sections import why_empty
        from flaketui.views.filters import Filter

        frame, stack = self.frame, list(self.stack)

        def query() -> tuple[Selection, Listing, int]:
            terms = (Filter.parse(f"{each.page.scope} {each.filter_text}") for each in stack)
            selection, listing = self.session.listing(
                frame.page, frame.sort_name, sum(terms, Filter())
            )
            listing = self.session.folding(frame.page, selection, listing, frame.unfolded)
            if not listing.rows:
                listing = listing._replace(empty=why_empty(selection) or listing.empty)
            places = (
                i for i, row in enumerate(listing.rows) if frame.identify(row) == frame.identity
            )
            return (
                selection,
                listing,
                frame.cursor if frame.identity is None else next(places, frame.cursor),
            )

        answer = await self.ask(query)
        self._loading = False
        if answer is None:
            if not self.loaded:
                self.stage.clear(frame.page.name, "This could not be loaded. Press r to try again.")
            self.draw_chrome()
            return
        self.selection, listing, cursor = answer
        stage, self.loaded = self.stage, frame
        stage.page, stage.focused_pane, stage.preview = frame.page, frame.pane, frame.preview
        stage.rows.show_listing(
            listing, cursor, frame.top, frame.cell if frame.page.cells else None
        )
        order = f"by {frame.sort_name}" if frame.sort_name and listing.rows else ""
        stage.rows.label(listing.title, " · ".join(filter(None, (listing.note, order))))
        stage.rearrange()
        self.preview()

    def on_rows_moved(self) -> None:
        self.preview()

    def on_stage_resized(self) -> None:
        self.preview()

    def preview(self) -> None:
        if self.loaded:
            from flaketui.present.wording import short_name
            from flaketui.views.selection import full_name

            test = self.frame.page.test(spot) if (spot := self.spot) else None
            self.stage.name_selected(*(short_name(test), full_name(test)) if test else ("", ""))
        self.draw_chrome()
        self.begin(self._preview, "preview")

    async def _preview(self) -> None:
        await asyncio.sleep(_PREVIEW_DELAY_S)
        stage, stale = self.stage, self.stage.shown
        if (spot := self.spot) is None:
            for index in stale:
                stage.draw(index, Drawing([]))
            return

        def say_loading() -> None:
            for index in stale if self.spot else ():
                stage.draw(index, Drawing([Text(LOADING, "quiet")]))

        timer = asyncio.get_running_loop().call_later(_PATIENCE_S, say_loading)
        try:
            while stale:
                pane, size = self.frame.page.panes[stale[0]], stage.panes[stale[0]].size
                drawing = await self.ask(partial(self._draw, pane, spot, *size))
                stage.draw(stale.pop(0), drawing or Drawing([]))
        finally:
            timer.cancel()

    def _draw(self, pane: Pane, spot: Spot, width: int, height: int) -> Drawing:
        drawing = pane.draw(spot, max(width, 10), height)
        return drawing._replace(lines=self.look.wrapped(drawing.lines, width))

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

    def tell(self, message: str, style: str = "heading") -> None:
        """In the footer, until the next key."""
        self.message = Text(message, style)
        self.draw_chrome()

    def draw_chrome(self) -> None:
        if not self._started:
            return
        from flaketui.present import wording
        from flaketui.tui import chrome

        width, snapshot = self.size.width, self.selection and self.selection.snapshot
        window = wording.window(snapshot, self.clock() if self.clock else None) if snapshot else ""
        window = LOADING if self._loading else window
        window = "Hunting: H shows it" if self.hunt and self.hunt.running else window
        crumbs = ["Long broken" if frame.unfolded else frame.page.name for frame in self.stack]
        terms = " ".join(frame.filter_text for frame in self.stack if frame.filter_text)
        name = snapshot.source.store.name if snapshot and self.clock else ""
        header = chrome.header(self.stack[0].view, crumbs, terms, window, name, width)
        if self.message:
            footer = [
                Text.assemble(" ", line)
                for line in self.look.wrapped([self.message], width - 2)[:5]
            ]
        elif self.filter_input.display:
            footer = [Text.assemble((" enter", "key"), " Keep  ", ("esc", "key"), " Clear")]
        elif self.palette.display:
            footer = [Text.assemble((" enter", "key"), " Run  ", ("esc", "key"), " Close")]
        else:
            footer = [chrome.footer(self.working_keys(), width)]
        self.footer_line.styles.height = len(footer)
        for widget, lines in ((self.header_lines, header), (self.footer_line, footer)):
            if lines != widget.lines:
                widget.show(lines)
