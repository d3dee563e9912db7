"""The explorer: what each key does."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, ClassVar

from textual import events
from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from flaketui.tui import chrome
from flaketui.tui.keys import KEYS
from flaketui.tui.look import TEXTUAL_THEMES, THEME_NAMES, THEMES, Look
from flaketui.tui.navigator import Navigator
from flaketui.tui.page import TextPage
from flaketui.tui.session import Session
from flaketui.tui.widgets import Lines
from flaketui.views.window import Since

_WINDOWS = ("30d", "90d", "all", "7d")
_NEEDS_A_TEST = {"quarantine", "edit", "copy_summary", "copy_burn_in", "label"}
_NEEDS_A_LIST = {"filter", "pane", "zoom", "window"}


class Explorer(Navigator, inherit_bindings=False):
    TITLE = "flaketui"
    COMMAND_PALETTE_BINDING = "colon"
    # Priority, so that a key which opens the filter takes effect before the next is routed.
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key.keys, key.action, key.description, priority=True) for key in KEYS),
        Binding("ctrl+c", "interrupt", priority=True),
    ]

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
        for each in THEMES:
            self.register_theme(each)
        self._wear(look)

    def _wear(self, look: Look) -> None:
        self.look = look
        self.theme = TEXTUAL_THEMES[look.name]
        self.stage.set_class(look.name in ("terminal", "plain"), "native")
        widgets: list[Lines] = [
            self.header_lines,
            self.footer_line,
            self.stage.rows,
            *self.stage.panes,
        ]
        for widget in widgets:
            widget.look = look
            widget.refresh()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded:
            if self.message:
                self.message = None
                self.draw_chrome()
            await self._catch_up(event)
            if not self.screen_stack:  # it has quit meanwhile
                return
        await super().on_event(event)

    async def _catch_up(self, event: events.Key) -> None:
        """A key typed ahead acts on the page that it was meant for."""
        if self.filter_input.display and event.key in ("enter", "ctrl+j", "escape"):
            await self.filter_input.wait_for_refresh()
        elif not self.filter_input.display and event.key not in ("q", "ctrl+c"):
            await self.loading()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "interrupt":
            return True
        if len(self.screen_stack) > 1:
            return False
        if self.filter_input.display:
            return action in ("leave", "open")
        return self._works(str(parameters[0]) if action == "errand" else action)

    def _works(self, action: str) -> bool:
        page, spot = self.frame.page, self.spot
        if action == "leave":
            return bool(
                len(self.stack) > 1
                or self.frame.filter_text
                or self.stage.zoomed
                or self.stage.focused_pane is not None
            )
        if action == "sort":
            return bool(page.sorts and spot)
        if action in _NEEDS_A_LIST:
            return page.has_list and (spot is not None or action in ("filter", "window"))
        if action in _NEEDS_A_TEST:
            return bool(spot and page.test(spot))
        if action == "explain":
            return bool(spot and page.explains(spot))
        if action == "link":
            return bool(spot and page.url(spot))
        if action == "open":
            pane = self.stage.focused_pane
            return bool(spot and (pane is None or page.panes[pane].open))
        return spot is not None or action != "copy_id"

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for key in KEYS:
            name = key.name
            if name not in ("move", "across", "page", "end", "command_palette") and self._works(
                name
            ):
                yield SystemCommand(
                    key.description, key.shown, partial(self.run_action, key.action)
                )

    def action_errand(self, name: str, *arguments: object) -> None:
        if (spot := self.spot) is None:
            return
        page = self.frame.page

        def work() -> Callable[[], object] | None:
            from flaketui.tui.errands import Errands

            then: Callable[[], object] | None = getattr(Errands(self, page, spot), name)(*arguments)
            return then

        async def run() -> None:
            if then := await self.ask(work):
                then()

        self.begin(run, "action", exclusive=False)

    def action_interrupt(self) -> None:
        self.exit()

    def action_view(self, index: int) -> None:
        home = self.homes[index]
        home.filter_text, self.view = self.stack[0].filter_text, index
        self.go([home])

    def action_move(self, lines: int) -> None:
        self.stage.current.move(lines)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(self.stage.current.size.height - 2, 1))

    def action_end(self, direction: int) -> None:
        self.action_move(direction * 10**9)

    def action_across(self, cells: int) -> None:
        self.stage.rows.move_across(cells)

    def action_pane(self, direction: int) -> None:
        self.stage.step(direction)
        self.preview()

    def action_zoom(self) -> None:
        self.stage.zoomed = not self.stage.zoomed
        self.stage.rearrange()
        self.preview()

    def action_open(self) -> None:
        if self.filter_input.display:
            self.keep_filter()
        else:
            self.action_errand("open", self.stage.focused_pane)

    def action_leave(self) -> None:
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

    def action_filter(self) -> None:
        self.open_filter()

    def action_sort(self) -> None:
        self.frame.sort = (self.frame.sort + 1) % len(self.frame.page.sorts)
        self.load(from_the_top=True)

    def action_window(self) -> None:
        now = self.session.since.text
        following = _WINDOWS.index(now) + 1 if now in _WINDOWS else 0
        self.session.since = Since.parse(_WINDOWS[following % len(_WINDOWS)]).ending(
            self.session.since.until
        )
        self.load()

    def action_reload(self) -> None:
        self.session.invalidate()
        self.load()
        self.tell("Reloaded.")

    def action_help(self) -> None:
        if self.frame.page.name == "Help" and not self.frame.page.has_list:
            self.action_leave()
        else:
            self.push(TextPage("Help", chrome.help_lines))

    def action_theme(self) -> None:
        if self.look.name not in THEME_NAMES:
            self.tell("NO_COLOR is set, so there are no themes.")
            return
        name = THEME_NAMES[(THEME_NAMES.index(self.look.name) + 1) % len(THEME_NAMES)]
        self._wear(Look(name, self.look.ascii_only))
        self.tell(f"Theme: {name}. Keep it with FLAKETUI_THEME={name}.")
