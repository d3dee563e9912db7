"""The command palette. It matches as each key arrives, so `enter` runs what the text names."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.text import Text
from textual import events

from flaketui.tui.theme import TextRenderer
from flaketui.tui.widgets import TextPanel

if TYPE_CHECKING:
    from flaketui.tui.bindings import Key

_SHOWN = 8
_STEPS = {"down": 1, "tab": 1, "ctrl+n": 1, "up": -1, "shift+tab": -1, "ctrl+p": -1}


class Palette(TextPanel):
    DEFAULT_CSS = "Palette { display: none; }"

    def __init__(self, renderer: TextRenderer) -> None:
        super().__init__(renderer, "palette")
        self._commands: list[Key] = []
        self._typed, self._cursor = "", 0

    def open(self, commands: list[Key]) -> None:
        self._commands, self._typed, self._cursor = commands, "", 0
        self.styles.height = min(_SHOWN + 1, max(self.app.size.height // 2, 2))
        self.display = True
        self._draw()

    def press(self, event: events.Key) -> Key | None:
        """Returns the command that was chosen, if this key chose one."""
        matches = self._matches()
        if event.key in ("enter", "ctrl+j", "escape"):
            self.display = False
            return matches[self._cursor] if matches and event.key != "escape" else None
        if event.key in _STEPS:
            self._cursor = (self._cursor + _STEPS[event.key]) % max(len(matches), 1)
        elif event.key in ("backspace", "ctrl+u"):
            self._typed, self._cursor = self._typed[:-1] * (event.key == "backspace"), 0
        elif event.is_printable:
            self._typed, self._cursor = self._typed + (event.character or ""), 0
        self._draw()
        return None

    def _matches(self) -> list[Key]:
        """Those that hold every word typed. Whole words count most, then the shorter command."""
        typed = self._typed.casefold().split()

        def distance(command: Key) -> tuple[int, int, int]:
            words = f"{command.description} {command.footer}".casefold().replace(",", "").split()
            starts = sum(any(word.startswith(each) for word in words) for each in typed)
            return -starts, -sum(each in words for each in typed), len(command.description)

        found = [
            command
            for command in self._commands
            if all(each in f"{command.description} {command.footer}".casefold() for each in typed)
        ]
        return sorted(found, key=distance) if typed else found

    def _draw(self) -> None:
        matches, room = self._matches(), min(_SHOWN, max(self.app.size.height // 2 - 1, 1))
        lines = [Text.assemble((" : ", "key"), self._typed, (" ", "cursor"))]
        top = max(self._cursor + 1 - room, 0)
        for index, command in list(enumerate(matches))[top : top + room]:
            chosen = index == self._cursor
            line = Text.assemble(
                " >" if chosen else "  ", (f"{command.shown:<10}", "key"), command.description
            )
            line.stylize("cursor" if chosen else "")
            lines.append(line)
        self.show(lines if matches else [*lines, Text("  No command matches.", "quiet")])
