"""The colour themes, and rendering styled text into screen lines with one of them."""

import io
import re
from collections.abc import Iterable

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from rich.theme import Theme as RichTheme
from textual.strip import Strip
from textual.theme import Theme

from flaketui.present.styles import ASCII, PALETTES

THEME_NAMES = ("dark", "light", "terminal")
# All from the 256-colour palette, because SSH often hides that a terminal has true colour.
THEMES = (
    Theme("flaketui-dark", "#5fafff", secondary="#585858", foreground="#e4e4e4",
          background="#121212", surface="#121212", panel="#262626"),
    Theme("flaketui-light", "#005faf", secondary="#a8a8a8", foreground="#121212",
          background="#ffffff", surface="#ffffff", panel="#e4e4e4", dark=False),
)  # fmt: skip
TEXTUAL_THEMES = {
    "dark": "flaketui-dark",
    "light": "flaketui-light",
    "terminal": "ansi-dark",
    "plain": "ansi-dark",
}


class TextRenderer:
    def __init__(self, name: str, ascii_only: bool) -> None:
        self.name = name
        self.ascii_only = ascii_only
        self._console = Console(theme=RichTheme(PALETTES[name], inherit=False), file=io.StringIO())

    def glyphs(self, text: str) -> str:
        return text.translate(ASCII) if self.ascii_only else text

    def strip(self, text: Text, width: int, base: Style) -> Strip:
        styled = Text.assemble(text, " " * max(width - text.cell_len, 0), end="")
        segments = [
            Segment(self.glyphs(segment.text), base + segment.style)
            for segment in styled.render(self._console)
        ]
        return Strip(segments).adjust_cell_length(width, base)

    def wrapped(self, lines: Iterable[Text], width: int) -> list[Text]:
        return [
            part
            for line in lines
            for part in ([line] if line.cell_len <= width else self._wrap_line(line, max(width, 4)))
        ]

    def _wrap_line(self, line: Text, width: int) -> list[Text]:
        """Wraps a line. If it starts with a label, the later lines are indented past it."""
        label = re.match(r" *\S+(?: \S+)?  +", line.plain)
        if not label or not label[0].isascii() or (indent := label.end()) > width // 3:
            return list(line.wrap(self._console, width))
        first, *rest = line[indent:].wrap(self._console, width - indent)
        return [line[:indent] + first, *(Text.assemble(" " * indent, each) for each in rest)]
