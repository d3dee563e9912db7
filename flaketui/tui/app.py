"""The explorer: what each key does."""

import os
import subprocess
from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import partial
from typing import Any, ClassVar

from textual import events
from textual.app import SuspendNotSupported, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from flaketui.advice.facts import Facts
from flaketui.advice.model_client import Model
from flaketui.errors import FlaketuiError, ModelError
from flaketui.present import wording
from flaketui.present.markdown import test_summary
from flaketui.times import as_datetime
from flaketui.tui import chrome, outside
from flaketui.tui.explanation import ExplanationPage
from flaketui.tui.keys import KEYS
from flaketui.tui.look import TEXTUAL_THEMES, THEME_NAMES, THEMES, Look
from flaketui.tui.navigator import Navigator
from flaketui.tui.page import Page, Spot, TextPage
from flaketui.tui.session import Session
from flaketui.tui.triage_pages import ConclusionPage
from flaketui.tui.widgets import Lines
from flaketui.views import plan
from flaketui.views.triage import TriageRow, conclude
from flaketui.views.window import Since
from flaketui.workspace.quarantine import DEFAULT_DAYS

_WINDOWS = ("30d", "90d", "all", "7d")
# Terminals drop an OSC 52 sequence that is much longer.
_MOST_COPIED = 50_000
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
        await super().on_event(event)

    async def _catch_up(self, event: events.Key) -> None:
        """A key typed ahead acts on the page that it was meant for."""
        if self.filter_input.display and event.key in ("enter", "escape"):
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
        return self._works(action)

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
            return bool(spot and self._opener())
        return spot is not None or action != "copy_id"

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for key in KEYS:
            name = key.action.partition("(")[0]
            if name not in ("move", "across", "page", "end", "command_palette") and self._works(
                name
            ):
                yield SystemCommand(
                    key.description, key.shown, partial(self.run_action, key.action)
                )

    def _with_spot(self, work: Callable[[Spot], Callable[[], object] | None]) -> None:
        """`work` runs in a worker, and may return something to do afterwards on screen."""
        if (spot := self.spot) is None:
            return

        async def run() -> None:
            if then := await self.ask(partial(work, spot)):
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

    def _opener(self) -> Callable[[Spot], Page | None] | None:
        page, pane = self.frame.page, self.stage.focused_pane
        return page.open if pane is None else page.panes[pane].open

    def action_open(self) -> None:
        if self.filter_input.display:
            self.keep_filter()
        elif isinstance(page := self.frame.page, ConclusionPage):
            self._with_spot(partial(self._conclude, page.failed))
        elif opener := self._opener():
            self._with_spot(
                lambda spot: partial(self.push, opened) if (opened := opener(spot)) else None
            )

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
        self.session.since = Since.parse(_WINDOWS[following % len(_WINDOWS)])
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

    def _copy(self, text: str | None) -> Callable[[], None]:
        def copy() -> None:
            if text:
                self.copy_to_clipboard(text[:_MOST_COPIED])
            # A terminal never confirms a copy, so the text is shown as well.
            self.tell(
                f"Copied: {' '.join(text[:400].split())}" if text else "Nothing to copy here."
            )

        return copy

    def action_copy_id(self) -> None:
        page = self.frame.page
        self._with_spot(lambda spot: self._copy(page.copied(spot)))

    def action_copy_summary(self) -> None:
        page = self.frame.page
        self._with_spot(
            lambda spot: self._copy(test_summary(row) if (row := page.test_row(spot)) else None)
        )

    def action_copy_burn_in(self) -> None:
        page = self.frame.page

        def command(spot: Spot) -> Callable[[], None]:
            row = page.test_row(spot)
            if not row or not row.burn_in:
                raise FlaketuiError(
                    "This test's runner is unknown: run it in a loop, and import each report."
                )
            return self._copy(row.burn_in)

        self._with_spot(command)

    def action_link(self) -> None:
        if self.spot and (url := self.frame.page.url(self.spot)):
            if outside.can_browse(os.environ, url):
                self.open_url(url)
                self.tell(f"Opened {url}")
            else:
                self._copy(url)()

    def action_edit(self) -> None:
        page = self.frame.page

        def command(spot: Spot) -> Callable[[], None] | None:
            test, project = page.test(spot), spot.selection.snapshot.source.project
            if test is None:
                return None
            if (file := project.source_of(test)) is None:
                raise FlaketuiError(
                    f"{test.file} is not in this project: start flaketui in its checkout."
                )
            return partial(self._run_editor, outside.editor_command(os.environ, file, test.line))

        self._with_spot(command)

    def _run_editor(self, command: list[str]) -> None:
        try:
            with self.suspend():
                try:
                    subprocess.run(command, check=False)
                except OSError as error:  # raised through suspend(), it would never resume
                    self.tell(
                        f"{command[0]}: {error.strerror}: check $VISUAL and $EDITOR.", "failed"
                    )
        except SuspendNotSupported:
            self.tell("This terminal cannot be handed to an editor.", "failed")

    def action_explain(self) -> None:
        page = self.frame.page
        self._with_spot(
            lambda spot: partial(self._explain, facts) if (facts := page.facts(spot)) else None
        )

    def _explain(self, facts: Facts) -> None:
        try:
            page = ExplanationPage(facts, Model.configured(os.environ))
        except ModelError as error:
            page = ExplanationPage(facts, None, str(error))
        self.push(page)

        async def ask() -> None:
            await page.ask()
            self.preview()

        self.begin(ask, "model")

    def action_label(self) -> None:
        page = self.frame.page

        def choose(spot: Spot) -> Callable[[], None]:
            if (failure := page.failure(spot)) is None:
                raise FlaketuiError("There is no failure here to label.")
            return partial(self.push, ConclusionPage(failure))

        self._with_spot(choose)

    def _conclude(self, failure: TriageRow, spot: Spot) -> Callable[[], None]:
        conclude(spot.selection.snapshot, failure, spot.row, self.clock() if self.clock else 0)

        def done() -> None:
            self.go(self.stack[:-1])
            self.tell(f"Recorded {spot.row}. Triage said {failure.label}.")

        return done

    def action_quarantine(self) -> None:
        page = self.frame.page
        today = as_datetime(self.clock() if self.clock else 0).date()

        def toggle(spot: Spot) -> Callable[[], None] | None:
            test, row, snapshot = page.test(spot), page.test_row(spot), spot.selection.snapshot
            if test and test.test_id in snapshot.quarantined:
                snapshot.source.quarantine.remove([test.test_id])
                done = f"Released {wording.short_name(test)}."
            elif row:
                plan.quarantine(row, None, until := today + timedelta(DEFAULT_DAYS))
                done = f"Quarantined {wording.short_name(row.test)} until {until}."
            else:
                return None
            return partial(
                self._after_quarantine, f"{done} Commit {snapshot.source.quarantine.path.name}."
            )

        self._with_spot(toggle)

    def _after_quarantine(self, message: str) -> None:
        self.load()
        self.tell(message)
