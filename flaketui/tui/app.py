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
from flaketui.tui.look import TEXTUAL_THEMES, THEME_NAMES, THEMES, Look
from flaketui.tui.navigator import Navigator
from flaketui.tui.page import Frame, TextPage
from flaketui.tui.session import Session
from flaketui.tui.widgets import Lines
from flaketui.views.window import Since

if TYPE_CHECKING:
    from flaketui.tui.actions import Actions, Then
    from flaketui.tui.keys import Key

_WINDOWS = ("30d", "90d", "all", "7d")
_CLOSES_FILTER = ("enter", "ctrl+j", "escape")
# After these, a `q` that is typed ahead may be text, or would drop a change to a file.
_BEFORE_QUITTING = ("slash", "colon", "space", "L")


class Explorer(Navigator, inherit_bindings=False):
    TITLE = "flaketui"
    ENABLE_COMMAND_PALETTE = False

    def __init__(
        self,
        session: Session,
        filter_text: str = "",
        theme: str = "dark",
        ascii_only: bool = False,
        clock: Callable[[], int] | None = None,
    ) -> None:
        look = Look("plain" if os.environ.get("NO_COLOR") else theme, ascii_only)
        super().__init__(session, filter_text, look, clock)
        self._typed_ahead: deque[events.Key] = deque()
        for each in THEMES:
            self.register_theme(each)
        self.apply_theme(look)

    def apply_theme(self, look: Look) -> None:
        self.look = look
        self.theme = TEXTUAL_THEMES[look.name]
        self.stage.set_class(look.name in ("terminal", "plain"), "native")
        widgets: list[Lines] = [
            self.header_lines, self.footer_line, self.palette,
            self.stage.rows, self.stage.caption, *self.stage.panes,
        ]  # fmt: skip
        for widget in widgets:
            widget.look = look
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
                self.begin(self._take_keys, "keys", exclusive=False)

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
        from flaketui.tui.keys import BY_NAME

        key = BY_NAME.get(event.key)
        await self.finished("action")
        if self.message:
            self.message = None
            self.draw_chrome()
        if self.palette.display:
            key = self.palette.press(event)
            self.draw_chrome()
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
        from flaketui.tui.keys import KEYS

        return [key for key in KEYS if key.works(self)]

    @property
    def can_leave(self) -> bool:
        stage = self.stage
        narrowed = self.filter_input.display or self.frame.filter_text or stage.zoomed
        return bool(len(self.stack) > 1 or narrowed or stage.focused_pane is not None)

    @property
    def can_open(self) -> bool:
        if self.filter_input.display or self.stage.rows.fold:
            return True
        pane = self.stage.focused_pane
        return bool(self.spot and (pane is None or self.frame.page.panes[pane].open))

    def act(self, action: Callable[[Actions], Then]) -> None:
        from flaketui.tui.actions import Actions

        if (spot := self.spot) is None:
            return
        page = self.frame.page

        async def run() -> None:
            if then := await self.ask(lambda: action(Actions(self, page, spot))):
                then()

        self.begin(run, "action", exclusive=False)

    def open(self) -> None:
        if self.filter_input.display:
            self.keep_filter()
        elif self.stage.rows.fold:
            self.go([*self.stack, Frame(self.frame.page, sort=self.frame.sort, unfolded=True)])
        else:
            pane = self.stage.focused_pane
            self.act(lambda actions: actions.open(pane))

    def leave(self) -> None:
        stage, frame = self.stage, self.frame
        if self.filter_input.display:
            self.close_filter()
        elif frame.page.has_list and (stage.zoomed or stage.focused_pane is not None):
            stage.zoomed, stage.focused_pane = False, None
            stage.rearrange()
            self.preview()
            return
        elif not frame.filter_text:
            self.go(self.stack[:-1] or self.stack)
            return
        frame.filter_text = ""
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
            self.tell(str(error), fault_style)
            return
        if text != self.frame.filter_text:
            self.frame.filter_text = text
            self.load(from_the_top=True)

    def keep_filter(self) -> None:
        self._apply_filter("failed")
        self.close_filter()

    def open_filter(self) -> None:
        box = self.filter_input
        box.value = self.frame.filter_text
        box.cursor_position = len(box.value)
        box.display, box.disabled = True, False
        self.screen.set_focus(box)
        self.draw_chrome()

    def close_filter(self) -> None:
        self.screen.set_focus(None)
        self.filter_input.display, self.filter_input.disabled = False, True
        self.draw_chrome()

    def next_pane(self, direction: int) -> None:
        self.stage.step(direction)
        self.preview()

    def zoom(self) -> None:
        self.stage.zoomed = not self.stage.zoomed
        self.stage.rearrange()
        self.preview()

    def next_sort(self) -> None:
        self.frame.sort = (self.frame.sort + 1) % len(self.frame.page.sorts)
        self.load(from_the_top=True)

    def next_window(self) -> None:
        now = self.session.since
        following = _WINDOWS.index(now.text) + 1 if now.text in _WINDOWS else 0
        self.session.since = Since.parse(_WINDOWS[following % len(_WINDOWS)]).ending(now.until)
        self.load()

    def reload(self) -> None:
        self.session.invalidate()
        self.load()
        self.tell("Reloaded.")

    def open_palette(self) -> None:
        from flaketui.tui.keys import COMMANDS

        self.palette.open([each for each in COMMANDS if each.works(self)])
        self.draw_chrome()

    def toggle_help(self) -> None:
        from flaketui.tui.chrome import help_lines

        if self.frame.page.name == "Help" and not self.frame.page.has_list:
            self.leave()
        else:
            self.push(TextPage("Help", help_lines))

    def next_theme(self) -> None:
        if self.look.name not in THEME_NAMES:
            self.tell("NO_COLOR is set, so there are no themes.")
            return
        name = THEME_NAMES[(THEME_NAMES.index(self.look.name) + 1) % len(THEME_NAMES)]
        self.apply_theme(Look(name, self.look.ascii_only))
        self.tell(f"Theme: {name}. Keep it with FLAKETUI_THEME={name}.")
