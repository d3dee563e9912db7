"""The explorer: which key goes where, and what those that move about do.

The table of keys is imported late, since it brings in every view, and the first paint needs none.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from textual import events
from textual.widgets import Input

from flaketui.errors import UsageError
from flaketui.text import one_line
from flaketui.tui.loader import DataLoader
from flaketui.tui.navigator import Navigator
from flaketui.tui.page import PageState, TextPage
from flaketui.tui.theme import TEXTUAL_THEMES, THEME_NAMES, THEMES, TextRenderer
from flaketui.tui.widgets import TextPanel
from flaketui.views.window import Since

if TYPE_CHECKING:
    from flaketui.tui.bindings import Key
    from flaketui.tui.row_actions import RowActions, UiUpdate

_WINDOWS = ("30d", "90d", "all", "7d")
_CLOSES_FILTER = ("enter", "ctrl+j", "escape")
# After these, a `q` that is typed ahead may be text, or would drop a change to a file.
_BEFORE_QUITTING = ("slash", "colon", "space", "L")


class Explorer(Navigator, inherit_bindings=False):
    TITLE = "flaketui"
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
            self.header_lines, self.footer_line, self.palette,
            self.page_view.rows, self.page_view.caption, *self.page_view.panes,
        ]  # fmt: skip
        for widget in widgets:
            widget.renderer = renderer
            widget.refresh()

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key) or event.is_forwarded:
            await super().on_event(event)
        elif event.key == "ctrl+c" or (event.key == "q" and self._may_quit_now):
            self.exit()
        else:
            # Keys queue here, and not in Textual, so that a `q` behind them is seen at once.
            self._typed_ahead.append(event)
            if len(self._typed_ahead) == 1:
                self.start_worker(self._take_keys, "keys", exclusive=False)

    @property
    def _may_quit_now(self) -> bool:
        typing = self.filter_input.display or self.palette.display
        waiting = any(each.key in _BEFORE_QUITTING for each in self._typed_ahead)
        return not (typing or waiting or self.busy("action"))

    async def _take_keys(self) -> None:
        while self._typed_ahead:
            await self._take(self._typed_ahead[0])
            self._typed_ahead.popleft()

    async def _take(self, event: events.Key) -> None:
        from flaketui.tui.bindings import BY_NAME

        key = BY_NAME.get(event.key)
        await self.finished("action")
        if self.message:
            self.message = None
            self.draw_header_footer()
        if self.palette.display:
            key = self.palette.press(event)
            self.draw_header_footer()
        elif self.filter_input.display:
            if event.key not in _CLOSES_FILTER:
                await super().on_event(event)
                return
            await self.filter_input.wait_for_refresh()
        elif key and key.waits:
            await self.finished("load")
        if key and key.works(self):
            key.run(self)

    def working_keys(self) -> list[Key]:
        from flaketui.tui.bindings import KEYS

        return [key for key in KEYS if key.works(self)]

    @property
    def can_leave(self) -> bool:
        page_view = self.page_view
        narrowed = self.filter_input.display or self.state.filter_text or page_view.zoomed
        return bool(len(self.stack) > 1 or narrowed or page_view.focused_pane is not None)

    @property
    def can_open(self) -> bool:
        if self.filter_input.display or self.page_view.rows.fold:
            return True
        pane = self.page_view.focused_pane
        return bool(self.cursor and (pane is None or self.state.page.panes[pane].open))

    def act(self, action: Callable[[RowActions], UiUpdate]) -> None:
        from flaketui.tui.row_actions import RowActions

        if (cursor := self.cursor) is None:
            return
        page = self.state.page

        async def run() -> None:
            if then := await self.run_query(lambda: action(RowActions(self, page, cursor))):
                then()

        self.start_worker(run, "action", exclusive=False)

    def open(self) -> None:
        if self.filter_input.display:
            self.keep_filter()
        elif self.page_view.rows.fold:
            self.go([*self.stack, PageState(self.state.page, sort=self.state.sort, unfolded=True)])
        else:
            pane = self.page_view.focused_pane
            self.act(lambda actions: actions.open(pane))

    def leave(self) -> None:
        page_view, state = self.page_view, self.state
        if self.filter_input.display:
            self.close_filter()
        elif state.page.has_list and (page_view.zoomed or page_view.focused_pane is not None):
            page_view.zoomed, page_view.focused_pane = False, None
            page_view.rearrange()
            self.refresh_panes()
            return
        elif not state.filter_text:
            self.go(self.stack[:-1] or self.stack)
            return
        state.filter_text = ""
        self.load()

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self.filter_input and event.input.display:
            self._apply_filter("quiet")  # a fault is most likely a word half typed

    def _apply_filter(self, fault_style: str) -> None:
        from flaketui.views.filters import Filter

        text = one_line(self.filter_input.value)
        try:
            Filter.parse(text)
        except UsageError as error:
            self.show_message(str(error), fault_style)
            return
        if text != self.state.filter_text:
            self.state.filter_text = text
            self.load(from_the_top=True)

    def keep_filter(self) -> None:
        self._apply_filter("failed")
        self.close_filter()

    def open_filter(self) -> None:
        box = self.filter_input
        box.value = self.state.filter_text
        box.cursor_position = len(box.value)
        box.display, box.disabled = True, False
        self.screen.set_focus(box)
        self.draw_header_footer()

    def close_filter(self) -> None:
        self.screen.set_focus(None)
        self.filter_input.display, self.filter_input.disabled = False, True
        self.draw_header_footer()

    def next_pane(self, direction: int) -> None:
        self.page_view.step(direction)
        self.refresh_panes()

    def zoom(self) -> None:
        self.page_view.zoomed = not self.page_view.zoomed
        self.page_view.rearrange()
        self.refresh_panes()

    def next_sort(self) -> None:
        self.state.sort = (self.state.sort + 1) % len(self.state.page.sorts)
        self.load(from_the_top=True)

    def next_window(self) -> None:
        now = self.loader.since
        following = _WINDOWS.index(now.text) + 1 if now.text in _WINDOWS else 0
        self.loader.since = Since.parse(_WINDOWS[following % len(_WINDOWS)]).ending(now.until)
        self.load()

    def reload(self) -> None:
        self.loader.invalidate()
        self.load()
        self.show_message("Reloaded.")

    def open_palette(self) -> None:
        from flaketui.tui.bindings import COMMANDS

        self.palette.open([each for each in COMMANDS if each.works(self)])
        self.draw_header_footer()

    def toggle_help(self) -> None:
        from flaketui.tui.header_footer import help_lines

        if self.state.page.name == "Help" and not self.state.page.has_list:
            self.leave()
        else:
            self.push(TextPage("Help", help_lines))

    def next_theme(self) -> None:
        if self.renderer.name not in THEME_NAMES:
            self.show_message("NO_COLOR is set, so there are no themes.")
            return
        name = THEME_NAMES[(THEME_NAMES.index(self.renderer.name) + 1) % len(THEME_NAMES)]
        self.apply_theme(TextRenderer(name, self.renderer.ascii_only))
        self.show_message(f"Theme: {name}. Keep it with FLAKETUI_THEME={name}.")
