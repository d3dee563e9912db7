"""The stack of open pages, and the workers that load and draw the top one.

`Explorer` adds the keys. Modules that bring in the views are imported inside methods, so that the
first paint does not wait for them.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from rich.text import Text
from textual import actions
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.widgets import Input
from textual.worker import Worker

from flaketui.errors import FlaketuiError
from flaketui.text import count
from flaketui.tui import bindings
from flaketui.tui.command_palette import ExplorerPalette
from flaketui.tui.loader import DataLoader, preview_listing
from flaketui.tui.page import Cursor, ExplorerPage, Listing, PageState, Pane, PaneContent
from flaketui.tui.page_view import LOADING, PageView
from flaketui.tui.prompt import Prompt
from flaketui.tui.theme import TextRenderer
from flaketui.tui.widgets import TextPanel

if TYPE_CHECKING:
    from flaketui.history.selection import Selection
    from flaketui.present.registry import ViewSpec
    from flaketui.tui.pages.command import CommandPage
    from flaketui.tui.pages.explanation import ExperimentPage
    from flaketui.tui.pages.hunt import HuntPage
    from flaketui.tui.pages.rerun import RerunPage

Answer = TypeVar("Answer")
UiUpdate = Callable[[], object] | None
"""What an action in a worker returns: a function that updates the screen."""
# Panes wait this long after the cursor moves, so that a held key repaints only the list.
_PANE_DELAY_S = 0.03
# A pane that takes longer than this shows "Loading…" in place of the previous row's details.
_SHOW_LOADING_AFTER_S = 0.15
# Terminals drop an OSC 52 sequence that is much longer.
_MAX_COPIED_CHARACTERS = 50_000
_HUNT_STOP_TIMEOUT_S = 3
# Workers that may run for minutes, which `settled` does not wait for.
_BACKGROUND_GROUPS = ("model", "hunt")


class QuarantineEdit(NamedTuple):
    """The list's file before and after a change. None where there was no file."""

    before: bytes | None
    after: bytes | None
    summary: str


class Navigator(App[None]):
    AUTO_FOCUS = None
    CSS = """
    Screen { overflow: hidden; }
    #header { height: 2; }
    #footer { height: 1; }
    #question { display: none; height: 1; }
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
        self._start_pages: dict[str, PageState] = {}
        self._loading = False
        self._initial_filter = filter_text
        self._started = False
        self.previewing = False
        """The list shows cached verdicts, until the first page has loaded."""
        self.selection: Selection | None = None
        self._last_cached: Selection | None = None
        self.loaded: PageState | None = None
        """The page on screen. While a worker loads, it is not yet the top of the stack."""
        self.message: Text | None = None
        self.hunt: HuntPage | None = None
        """The latest hunt, which keeps running while other pages are shown."""
        self.rerun: RerunPage | None = None
        self.experiment: ExperimentPage | None = None
        self.edited_commands: dict[str, str] = {}
        """By runner, the test command that the user typed. It lasts until they quit."""
        self.quarantine_edits: list[QuarantineEdit] = []
        """Oldest first, for undoing."""
        self.prompt: Prompt | None = None
        """While it is set, the filter's line takes its answers."""
        self.question_line = TextPanel(renderer, "question")
        self.page_view = PageView(renderer)
        self.header_lines = TextPanel(renderer, "header")
        self.footer_line = TextPanel(renderer, "footer")
        self.filter_input = Input(id="filter", select_on_focus=False, disabled=True)
        self.filter_input.cursor_blink = False

    def compose(self) -> ComposeResult:
        yield from (self.header_lines, self.page_view, self.question_line)
        yield from (self.filter_input, self.footer_line)

    def on_mount(self) -> None:
        self.page_view.rearrange()
        self.header_lines.show([Text(" flaketui", "heading")])

    async def on_unmount(self) -> None:
        """Gives a cancelled hunt or rerun a moment to stop its test runner."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_HUNT_STOP_TIMEOUT_S):
                while self.running_page:
                    await asyncio.sleep(0.005)

    def on_ready(self) -> None:
        if not self._started:
            self.start_worker(self._start, "start")

    async def _start(self) -> None:
        """Paints the cached verdicts if there are any, and only then loads the analysis."""
        read = None if self._initial_filter else self.loader.read_preview
        preview = await self.loader.run_query(read) if read else None
        if preview and not self._started:
            listing = preview_listing(preview)
            self.previewing = True
            self.page_view.rows.show_listing(listing, 0, 0, None)
            self.page_view.rows.label(listing.title)
            self.page_view.rearrange()
            await self.screen.wait_for_refresh()
        if not self._started:
            self.load()

    def start_page(self, view: ViewSpec) -> PageState:
        """The page that the view opens with, as the user last left it."""
        from flaketui.tui.pages.registry import page_for

        if view.name not in self._start_pages:
            self._start_pages[view.name] = PageState(
                page_for(view), self._initial_filter, view=view.name
            )
        return self._start_pages[view.name]

    @cached_property
    def stack(self) -> list[PageState]:
        from flaketui.present.registry import TABS

        return [self.start_page(TABS[0])]

    def show(self, view: ViewSpec) -> None:
        start_page = self.start_page(view)
        start_page.filter_text = self.stack[0].filter_text
        self.go([start_page])

    @property
    def palette(self) -> ExplorerPalette | None:
        """The command palette, if it is open."""
        top = self.screen_stack[-1] if self.screen_stack else None
        return top if isinstance(top, ExplorerPalette) else None

    def enabled(self, candidates: Iterable[Binding]) -> list[Binding]:
        """The bindings that would do something right now."""
        enabled = []
        for binding in candidates:
            _, name, parameters = actions.parse(binding.action)
            if self.check_action(name, parameters):
                enabled.append(binding)
        return enabled

    @property
    def running_page(self) -> CommandPage | None:
        """The hunt, rerun or experiment in progress. Two at once would disturb each other."""
        pages = self.hunt, self.rerun, self.experiment
        return next((page for page in pages if page and page.running), None)

    def start_or_stop(self, page: CommandPage) -> None:
        from flaketui.tui.pages.explanation import ExperimentPage
        from flaketui.tui.pages.hunt import HuntPage
        from flaketui.tui.pages.rerun import RerunPage

        if page.running:
            page.stop()
        elif other := self.running_page:
            self.show_message(f"{other.status}. Stop that first.", "failed")
        else:
            page.reset()
            if isinstance(page, HuntPage):
                self.hunt = page
            elif isinstance(page, RerunPage):
                self.rerun = page
            elif isinstance(page, ExperimentPage):
                self.experiment = page
            self.start_worker(partial(self._run_page, page), "hunt")
        self.refresh_panes()

    async def _run_page(self, page: CommandPage) -> None:
        def show_progress() -> None:
            if self.state.page is page:
                self.refresh_panes()
            else:
                self.draw_header_footer()

        await page.run(show_progress)
        if self.state.page is not page:
            self.show_message(f"{page.conclusion} Press {page.key} on that test for more.")

    def open_input(self, text: str, hint: str) -> None:
        box = self.filter_input
        box.value, box.placeholder = text, hint
        box.cursor_position = len(text)
        box.display, box.disabled = True, False
        self.screen.set_focus(box)
        self.draw_header_footer()

    def close_input(self) -> None:
        self.screen.set_focus(None)
        self.filter_input.display, self.filter_input.disabled = False, True
        self.prompt, self.question_line.display = None, False
        self.draw_header_footer()

    def ask(self, prompt: Prompt) -> None:
        """Shows the prompt's next question."""
        self.prompt, self.question_line.display = prompt, True
        self.question_line.show([prompt.heading()])
        self.open_input(prompt.question.default, prompt.question.hint)

    def show_selection(self) -> None:
        """Marks the selected rows, and says on the list's lower edge what it holds."""
        state, rows = self.state, self.page_view.rows
        selected = state.selected
        rows.is_selected = (lambda row: state.identify(row) in selected) if selected else None
        notes = (
            f"{count(len(state.selected_tests), 'test')} selected" if selected else "",
            rows.listing.note,
            f"by {state.sort_name}" if state.sort_name and rows.listing.rows else "",
        )
        rows.label(rows.listing.title, " · ".join(filter(None, notes)))
        rows.refresh()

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

    @property
    def row_page(self) -> ExplorerPage:
        return self.page_view.row_page if self.loaded is self.state else self.state.page

    def go(self, stack: list[PageState]) -> None:
        """Replaces the stack, and loads its top page."""
        self._save_position()
        self.workers.cancel_group(self, "model")
        self.stack, self.previewing = stack, False
        self.page_view.zoomed = False
        self.load()

    def push(self, page: ExplorerPage) -> None:
        self.go([*self.stack, PageState(page, pane=None if page.has_list else 0)])

    def _save_position(self) -> None:
        state, page_view = self.loaded, self.page_view
        if state:
            rows = page_view.rows
            state.identity = state.identify(rows.row)
            state.row_index, state.top, state.cell = rows.row_index, rows.top, rows.cell or 0
            state.pane, state.single_pane = page_view.focused_pane, page_view.single_pane

    def load(self, from_the_top: bool = False) -> None:
        self._started = True
        self._save_position()
        if from_the_top:
            self.state.identity, self.state.row_index = None, 0
        self.workers.cancel_group(self, "panes")
        if self.loaded is not self.state and not self.previewing:
            self.loaded = None
            self.page_view.clear(self.state.page.name)
        if self.selection is None and self.state.page.fixed_text:
            self._show_without_data()
            return
        self._loading = True
        self.start_worker(self._load, "load")
        self.draw_header_footer()

    def _show_without_data(self) -> None:
        """For the help, which can be read while the first page is still loading."""
        self.workers.cancel_group(self, "load")
        view, page = self.page_view, self.state.page
        self.loaded, self._loading = self.state, False
        view.page, view.focused_pane = page, 0
        view.rows.show_listing(Listing(page.name, (), [page.name]), 0, 0, None)
        view.rearrange()
        self.refresh_panes()

    def start_worker(
        self, work: Callable[[], Awaitable[None]], group: str, exclusive: bool = True
    ) -> None:
        # Pass a function, not a coroutine: a worker that is cancelled before it starts would
        # leave the coroutine unawaited, and Python warns about that.
        start: Any = work
        self.run_worker(start, group=group, exclusive=exclusive)

    async def run_query(self, work: Callable[[], Answer]) -> Answer | None:
        """Runs `work` off the interface thread. Shows an expected error, and then returns None."""
        try:
            return await self.loader.run_query(work)
        except FlaketuiError as error:
            self.show_message(str(error), "failed")
            return None

    def run_row_action(self, action: Callable[[], UiUpdate]) -> None:
        """Runs the action in a worker, since it may query, and then shows its outcome."""

        async def run() -> None:
            if update := await self.run_query(action):
                update()

        self.start_worker(run, "action", exclusive=False)

    async def _load(self) -> None:
        from flaketui.history.filters import Filter
        from flaketui.present.sections import why_empty

        state, stack = self.state, list(self.stack)

        def query() -> tuple[Selection, Listing, int]:
            terms = (Filter.parse(f"{each.page.scope} {each.filter_text}") for each in stack)
            selection, listing = self.loader.listing(
                state.page, state.sort_name, sum(terms, Filter())
            )
            listing = state.page.arranged(selection, listing, state)
            if not listing.rows:
                listing = listing._replace(empty=why_empty(selection) or listing.empty)
            if state.identity is None:
                return selection, listing, state.row_index or listing.first_row
            return selection, listing, state.find(listing, state.identity, state.row_index)

        answer = await self.run_query(query)
        self._loading = False
        previewed, self.previewing = self.previewing, False
        if answer is None:
            if not self.loaded:
                self.page_view.clear(
                    state.page.name, "This could not be loaded. Press r to try again."
                )
            self.draw_header_footer()
            return
        self.selection, listing, row_index = answer
        page_view, self.loaded = self.page_view, state
        if previewed and page_view.rows.row_index:
            # The cursor was moved among the cached rows, so it stays on that test.
            chosen = state.identify(page_view.rows.row)
            row_index, state.top = (
                state.find(listing, chosen, listing.first_row),
                page_view.rows.top,
            )
        page_view.page = state.page
        page_view.focused_pane = state.pane
        page_view.single_pane = state.single_pane
        page_view.rows.show_listing(
            listing, row_index, state.top, state.cell if state.page.selects_cells else None
        )
        self.show_selection()
        page_view.rearrange()
        self.refresh_panes()
        if self.loader.read_preview and self.selection.whole is not self._last_cached:
            self._last_cached = self.selection.whole
            self.start_worker(partial(self._refresh_cache, self._last_cached), "cache", False)

    async def _refresh_cache(self, selection: Selection) -> None:
        await self.finished("panes")
        await self.loader.refresh_cache(selection)

    def on_row_table_moved(self) -> None:
        self.page_view.follow_cursor()
        self.refresh_panes()

    def on_page_view_resized(self) -> None:
        self.refresh_panes()

    def refresh_panes(self) -> None:
        if self.loaded:
            from flaketui.model import full_name
            from flaketui.present.wording import short_name

            test = self.row_page.test(cursor) if (cursor := self.cursor) else None
            if test:
                self.page_view.show_caption(short_name(test), full_name(test))
            else:
                self.page_view.show_caption("", "")
        self.draw_header_footer()
        self.start_worker(self._draw_panes, "panes")

    async def _draw_panes(self) -> None:
        await asyncio.sleep(_PANE_DELAY_S)
        page_view, stale = self.page_view, self.page_view.shown
        if (cursor := self.cursor) is None:
            text = page_view.page.fixed_text
            for index in stale:
                width = page_view.panes[index].size.width
                page_view.draw(
                    index, PaneContent(self.renderer.wrapped(text() if text else [], width))
                )
            return

        panes = self.row_page.panes

        def say_loading() -> None:
            for index in stale if self.cursor else ():
                page_view.draw(index, PaneContent([Text(LOADING, "quiet")]))

        timer = asyncio.get_running_loop().call_later(_SHOW_LOADING_AFTER_S, say_loading)
        try:
            while stale:
                pane, size = panes[stale[0]], page_view.panes[stale[0]].size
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
        """Waits until no worker of this group is running."""
        if not self._started:
            self.load()  # the key came before the first paint
        while self.busy(group):
            await asyncio.sleep(0.005)

    async def settled(self) -> None:
        """Returns once nothing is left to load or draw."""
        # A refresh can resize a pane, which starts another worker, so one idle round is not enough.
        idle_rounds = 0
        while idle_rounds < 3:
            await asyncio.gather(
                *(worker.wait() for worker in self._foreground_workers()), return_exceptions=True
            )
            await self.screen.wait_for_refresh()
            if (self.loaded or self.message) and not self._foreground_workers():
                idle_rounds += 1
            else:
                idle_rounds = 0

    def _foreground_workers(self) -> list[Worker[Any]]:
        return [
            worker
            for worker in self.workers
            if worker.group not in _BACKGROUND_GROUPS and not worker.is_finished
        ]

    def show_message(self, message: str, style: str = "heading") -> None:
        """Shows the message in the footer until the next key."""
        self.message = Text(message, style)
        self.draw_header_footer()

    def copy_and_show(self, text: str | None) -> None:
        """A terminal never confirms a copy, so the text is shown as well."""
        if text:
            self.copy_to_clipboard(text[:_MAX_COPIED_CHARACTERS])
        self.show_message(
            f"Copied: {' '.join(text[:400].replace('&#8203;', '').split())}"
            if text
            else "Nothing to copy here."
        )

    def back_and_report(self, pages: int, message: str) -> None:
        """Closes so many pages, and loads the top one again to show what an action changed."""
        self.go(self.stack[: len(self.stack) - pages] or self.stack)
        self.show_message(message)

    def draw_header_footer(self) -> None:
        if not self._started:
            return
        from flaketui.present import wording
        from flaketui.tui import header_footer

        width, history = self.size.width, self.selection and self.selection.history
        if running := self.running_page:
            status = short_status = running.status
        elif self._loading:
            status = short_status = LOADING
        elif history:
            now = self.clock() if self.clock else None
            status = wording.window(history, now)
            short_status = wording.window(history, now, short=True)
        else:
            status = short_status = ""
        crumbs = ["Long broken" if state.unfolded else state.page.name for state in self.stack]
        terms = " ".join(state.filter_text for state in self.stack if state.filter_text)
        name = history.store.name if history and self.clock else ""
        header = header_footer.header(
            self.stack[0].view, crumbs, terms, status, short_status, name, width
        )
        if self.message:
            footer = [
                Text.assemble(" ", line)
                for line in self.renderer.wrapped([self.message], width - 2)[:5]
            ]
        elif self.prompt:
            step = " Save  " if self.prompt.is_at_last else " Next  "
            footer = [Text.assemble((" enter", "key"), step, ("esc", "key"), " Cancel")]
        elif self.filter_input.display:
            footer = [Text.assemble((" enter", "key"), " Keep  ", ("esc", "key"), " Clear")]
        elif self.palette:
            footer = [Text.assemble((" enter", "key"), " Run  ", ("esc", "key"), " Close")]
        else:
            keys = bindings.for_selected_rows() if self.state.selected else bindings.BINDINGS
            footer = [header_footer.footer(self.enabled(keys), width)]
        self.footer_line.styles.height = len(footer)
        for widget, lines in ((self.header_lines, header), (self.footer_line, footer)):
            if lines != widget.lines:
                widget.show(lines)
