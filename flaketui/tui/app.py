"""The explorer's Textual app: the queue of keys, and the action behind each binding.

Modules that bring in the views are imported inside methods, so that the first paint does not wait
for them.
"""

from __future__ import annotations

import asyncio
import codecs
import os
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.binding import BindingType
from textual.widgets import Input

from flaketui.errors import UsageError
from flaketui.history.window import Since
from flaketui.text import one_line
from flaketui.tui import bindings
from flaketui.tui.command_palette import ExplorerPalette
from flaketui.tui.loader import DataLoader
from flaketui.tui.navigator import Navigator, UiUpdate
from flaketui.tui.page import Cursor, PageState
from flaketui.tui.prompt import Prompt
from flaketui.tui.theme import TEXTUAL_THEMES, THEME_NAMES, THEMES, TextRenderer
from flaketui.tui.widgets import TextPanel

if TYPE_CHECKING:
    from flaketui.model import Test
    from flaketui.tui.row_actions import RowActions

_WINDOWS = ("30d", "90d", "all", "7d")
_FILTER_HINT = "login browser:webkit verdict:flaky rate:>5% !smoke"
_ENTER = ("enter", "ctrl+j")
# While one of these is queued, `q` waits its turn: it may be text for the filter, a prompt or the
# palette, or quitting would lose a change to the quarantine list or a label.
_DELAYS_QUITTING = ("slash", "colon", "space", "L", "u", "c")


def read_keys_as(encoding: str) -> None:
    """Textual decodes keys as UTF-8 and has no setting for it, so an é in Latin-1 crashes it."""
    if os.name == "posix":
        from textual.drivers import linux_driver

        decoder = partial(codecs.getincrementaldecoder(encoding), errors="ignore")
        vars(linux_driver)["getincrementaldecoder"] = lambda _: decoder


class Explorer(Navigator, inherit_bindings=False):
    TITLE = "flaketui"
    BINDINGS: ClassVar[list[BindingType]] = [*bindings.BINDINGS]
    # This only turns off Textual's ctrl+p. `action_command_palette` opens the palette.
    ENABLE_COMMAND_PALETTE = False

    def __init__(
        self,
        loader: DataLoader,
        filter_text: str = "",
        theme: str = "dark",
        ascii_only: bool = False,
        clock: Callable[[], int] | None = None,
    ) -> None:
        renderer = TextRenderer("plain" if os.environ.get("NO_COLOR") else theme, ascii_only)
        super().__init__(loader, filter_text, renderer, clock)
        self._typed_ahead: deque[events.Key] = deque()
        for each in THEMES:
            self.register_theme(each)
        self.apply_theme(renderer)

    def apply_theme(self, renderer: TextRenderer) -> None:
        self.renderer = renderer
        self.theme = TEXTUAL_THEMES[renderer.name]
        self.page_view.set_class(renderer.name in ("terminal", "plain"), "native")
        widgets: list[TextPanel] = [
            self.header_lines, self.footer_line, self.question_line, self.page_view.banner,
            self.page_view.rows, self.page_view.caption, *self.page_view.panes,
        ]  # fmt: skip
        for widget in widgets:
            widget.renderer = renderer
            widget.refresh()

    async def on_event(self, event: events.Event) -> None:
        """Queues keys, so that each waits for the page that it was meant for. Quitting does not."""
        if not isinstance(event, events.Key) or event.is_forwarded:
            await super().on_event(event)
        elif event.key == "ctrl+c" or (event.key == "q" and self._may_quit_now):
            self.exit()
        else:
            self._typed_ahead.append(event)
            if len(self._typed_ahead) == 1:
                self.start_worker(self._handle_queued_keys, "keys", exclusive=False)

    @property
    def _may_quit_now(self) -> bool:
        typing = self.filter_input.display or self.palette is not None
        delayed = any(each.key in _DELAYS_QUITTING for each in self._typed_ahead)
        return not (typing or delayed or self.busy("action"))

    async def _handle_queued_keys(self) -> None:
        while self._typed_ahead:
            await self._handle_key(self._typed_ahead[0])
            self._typed_ahead.popleft()

    async def _handle_key(self, event: events.Key) -> None:
        await self.finished("action")
        if self.message:
            self.message = None
            self.draw_header_footer()
        if palette := self.palette:
            # Textual searches in the background, and enter must not run an earlier match.
            if not event.is_printable:
                await palette.search_finished()
            if event.key in (*_ENTER, "escape"):
                await palette.close(run_highlighted=event.key in _ENTER)
                self.draw_header_footer()
                return
        elif self._must_wait_for_page(event.key):
            await self.finished("load")
        await super().on_event(event)
        # Twice: the key bubbles up to the app, which may run an editing action such as backspace,
        # and then the input's `Changed` message bubbles up too.
        await self._drain_message_queues()
        await self._drain_message_queues()

    def _must_wait_for_page(self, key: str) -> bool:
        if self.filter_input.display or not bindings.needs_loaded_page(key):
            return False
        return not (self.previewing and self._works_on_cached_rows(bindings.action_of(key)))

    def _works_on_cached_rows(self, action: str) -> bool:
        rows = self.page_view.rows
        left = len(rows.listing.rows) - 1 - rows.row_index
        is_whole = rows.listing.length == len(rows.listing.rows)
        steps_down = {"move(1)": 1, "move_page(1)": rows.page_height, "move_to_last": sys.maxsize}
        if action in steps_down:
            return is_whole or steps_down[action] <= left
        if action == "copy":
            return hasattr(rows.row, "test")
        return action in ("move(-1)", "move_page(-1)", "move_to_first", "filter")

    async def _drain_message_queues(self) -> None:
        """Waits until the focused input and its ancestors have handled what was sent to them."""
        for node in self.focused.ancestors_with_self if self.focused else ():
            reached = asyncio.Event()
            posted = node.call_later(reached.set)
            # A node that is removed meanwhile never runs the callback, so check now and then.
            while posted and node.is_running and not reached.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(reached.wait(), 0.05)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Textual asks this before it runs a binding. The footer and the palette ask it too."""
        if self.palette:
            return False
        if self.filter_input.display:
            return action in ("open", "back")
        page, cursor, view = self.row_page, self.cursor, self.page_view
        match action:
            case "open":
                pane = view.focused_pane
                openable = cursor is not None and (pane is None or page.panes[pane].open)
                return bool(view.rows.fold or openable)
            case "back":
                in_pane = view.zoomed or view.focused_pane is not None
                narrowed = self.state.filter_text or self.state.selected
                return bool(len(self.stack) > 1 or narrowed or in_pane)
            case "filter" | "next_window":
                return page.has_list
            case "next_sort":
                return bool(self.state.page.sorts and view.rows.row)
            case "next_pane" | "zoom":
                return page.has_list and cursor is not None
            case "next_grouping":
                return bool(self.state.page.groupings and view.rows.row)
            case "copy":
                cached = self.previewing and hasattr(view.rows.row, "test")
                return bool(cursor or cached or self._targets)
            case "evidence" | "edit" | "label":
                return bool(cursor and page.test(cursor))
            case "quarantine" | "copy_verify_command":
                return bool(self._targets)
            case "select":
                has_identity = cursor and self.state.identify(cursor.row) is not None
                return bool(cursor and page.has_list and has_identity and page.tests(cursor))
            case "undo":
                return bool(self.quarantine_edits and self.selection)
            case "hunt":
                return bool(cursor and (page.test(cursor) or self.hunt))
            case "rerun":
                return bool(self._targets or (cursor and self.rerun))
            case "change_command":
                return bool(cursor and page.takes_command and page is not self.running_page)
            case "diff":
                return bool(cursor and page.has_suspects(cursor))
            case "copy_summary":
                return bool(self._targets or (cursor and page.has_summary))
            case "explain":
                return bool(cursor and page.can_explain(cursor))
            case "open_ci_link":
                return bool(cursor and page.url(cursor))
        return True

    @property
    def _targets(self) -> list[Test]:
        """The selected rows' tests, or else those under the cursor."""
        if self.loaded is not self.state or self.selection is None:
            return []
        cursor = self.cursor
        return self.state.selected_tests or (self.row_page.tests(cursor) if cursor else [])

    def _run_on_row(self, action: Callable[[RowActions], UiUpdate]) -> None:
        from flaketui.tui.row_actions import RowActions

        # With rows selected, the cursor may rest on one that has no keys of its own.
        if (selection := self.selection) is None or self.loaded is not self.state:
            return
        cursor = self.cursor or Cursor(selection, None, 0)
        row = RowActions(self, self.row_page, cursor, self._targets)
        self.run_row_action(partial(action, row))

    def action_open(self) -> None:
        if self.prompt:
            self._take_answer(self.prompt)
        elif self.filter_input.display:
            self._apply_filter(error_style="failed")
            self.close_input()
        elif self.page_view.rows.fold:
            state = self.state
            unfolded = PageState(
                state.page, sort=state.sort, unfolded=True, grouping=state.grouping
            )
            self.go([*self.stack, unfolded])
        else:
            pane = self.page_view.focused_pane
            self._run_on_row(lambda row: row.open(pane))

    def _take_answer(self, prompt: Prompt) -> None:
        answer = one_line(self.filter_input.value)
        try:
            prompt.question.check(answer)
        except ValueError as error:
            self.show_message(str(error), "failed")
            return
        is_last = prompt.is_at_last
        prompt.answers.append(answer)
        if is_last:
            self.close_input()
            prompt.done(prompt.answers)
        else:
            self.ask(prompt)

    async def action_back(self) -> None:
        view, state = self.page_view, self.state
        if self.prompt:
            self.close_input()
        elif self.filter_input.display:
            self.close_input()
            self._clear_filter()
        elif state.page.has_list and (view.zoomed or view.focused_pane is not None):
            view.zoomed, view.focused_pane = False, None
            view.rearrange()
            self.refresh_panes()
        elif state.filter_text:
            self._clear_filter()
        elif state.selected:
            state.selected.clear()
            self.show_selection()
            self.draw_header_footer()
        else:
            self.go(self.stack[:-1] or self.stack)

    def action_go_to_tab(self, key: str) -> None:
        from flaketui.present.registry import TABS

        for view in TABS:
            if view.key == key:
                self.show(view)

    def action_go_to_view(self, name: str) -> None:
        from flaketui.present.registry import VIEWS

        self.show(VIEWS[name])

    def action_move(self, lines: int) -> None:
        self.page_view.current.move(lines)

    def action_move_across(self, cells: int) -> None:
        self.page_view.rows.move_across(cells)

    def action_move_page(self, pages: int) -> None:
        self.page_view.current.move_page(pages)

    def action_move_to_first(self) -> None:
        self.page_view.current.move(-sys.maxsize)

    def action_move_to_last(self) -> None:
        self.page_view.current.move(sys.maxsize)

    def action_next_pane(self, direction: int) -> None:
        self.page_view.focus_next_pane(direction)
        self.refresh_panes()

    def action_zoom(self) -> None:
        self.page_view.zoomed = not self.page_view.zoomed
        self.page_view.rearrange()
        self.refresh_panes()

    def action_filter(self) -> None:
        self.open_input(self.state.filter_text, _FILTER_HINT)

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self.filter_input and event.input.display and not self.prompt:
            self._apply_filter(error_style="quiet")  # an error is most likely a half-typed term

    def _apply_filter(self, error_style: str) -> None:
        from flaketui.history.filters import Filter

        text = one_line(self.filter_input.value)
        try:
            Filter.parse(text)
        except UsageError as error:
            self.show_message(str(error), error_style)
            return
        if text != self.state.filter_text:
            self.state.filter_text = text
            self.load(from_the_top=True)

    def _clear_filter(self) -> None:
        self.state.filter_text = ""
        self.load()

    def action_next_sort(self) -> None:
        self.state.sort = (self.state.sort + 1) % len(self.state.page.sorts)
        self.load(from_the_top=True)

    def action_next_grouping(self) -> None:
        state = self.state
        state.grouping = (state.grouping + 1) % len(state.page.groupings)
        state.selected.clear()  # the selected rows may no longer be listed
        self.page_view.hide_caption()
        self.load(from_the_top=True)

    def action_select(self) -> None:
        if cursor := self.cursor:
            identity, selected = self.state.identify(cursor.row), self.state.selected
            if selected.pop(identity, None) is None:
                selected[identity] = self.row_page.tests(cursor)
            self.show_selection()
            self.page_view.rows.move(1)
            self.draw_header_footer()

    def action_next_window(self) -> None:
        now = self.loader.since
        following = _WINDOWS.index(now.text) + 1 if now.text in _WINDOWS else 0
        self.loader.since = Since.parse(_WINDOWS[following % len(_WINDOWS)]).ending(now.until)
        self.load()

    def action_reload(self) -> None:
        self.loader.invalidate()
        self.load()
        self.show_message("Reloaded.")

    def action_command_palette(self) -> None:
        palette = ExplorerPalette(self.screen, self.enabled(bindings.palette_bindings()))
        mounted = self.push_screen(palette)
        self.draw_header_footer()

        async def wait_until_ready() -> None:
            await mounted
            await palette.search_finished()
            palette.set_focus(palette.query_one(Input))

        # The next key waits for "action" workers, and so cannot arrive before the input exists.
        self.start_worker(wait_until_ready, "action", exclusive=False)

    def on_command_palette_closed(self) -> None:
        self.call_later(self.draw_header_footer)

    def action_toggle_help(self) -> None:
        from flaketui.tui.pages.help import HelpPage

        if isinstance(self.state.page, HelpPage):
            self.go(self.stack[:-1])
        else:
            self.push(HelpPage())

    def action_next_theme(self) -> None:
        if self.renderer.name not in THEME_NAMES:
            self.show_message("NO_COLOR is set, so there are no themes.")
            return
        name = THEME_NAMES[(THEME_NAMES.index(self.renderer.name) + 1) % len(THEME_NAMES)]
        self.apply_theme(TextRenderer(name, self.renderer.ascii_only))
        self.show_message(f"Theme: {name}. Keep it with FLAKETUI_THEME={name}.")

    def action_evidence(self) -> None:
        self._run_on_row(lambda row: row.evidence())

    def action_explain(self) -> None:
        self._run_on_row(lambda row: row.explain())

    def action_quarantine(self) -> None:
        self._run_on_row(lambda row: row.quarantine.toggle())

    def action_undo(self) -> None:
        self._run_on_row(lambda row: row.quarantine.undo())

    def action_diff(self) -> None:
        self._run_on_row(lambda row: row.diff())

    def action_rerun(self) -> None:
        self._run_on_row(lambda row: row.rerun())

    def action_change_command(self) -> None:
        self._run_on_row(lambda row: row.change_command())

    def action_edit(self) -> None:
        self._run_on_row(lambda row: row.edit())

    def action_open_ci_link(self) -> None:
        self._run_on_row(lambda row: row.open_ci_link())

    def action_copy(self) -> None:
        if self.previewing:
            self.copy_and_show(self.page_view.rows.row.test.test_id)
        else:
            self._run_on_row(lambda row: row.copy())

    def action_copy_summary(self) -> None:
        self._run_on_row(lambda row: row.copy_summary())

    def action_copy_verify_command(self) -> None:
        self._run_on_row(lambda row: row.copy_verify_command())

    def action_hunt(self) -> None:
        self._run_on_row(lambda row: row.hunt())

    def action_label(self) -> None:
        self._run_on_row(lambda row: row.label())
