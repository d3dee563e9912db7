"""Widgets that draw only the lines in view, so that a list's length costs nothing."""

from collections.abc import Callable
from typing import Any

from rich.text import Text
from textual import events
from textual.content import Content
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from flaketui.present.table import Layout, fit, header_line, lay_out, row_line
from flaketui.tui.page import FoldRow, Listing, MessageRow
from flaketui.tui.theme import TextRenderer


class TextPanel(Widget):
    """Lines of text, scrolled by whole lines."""

    ALLOW_SELECT = False

    def __init__(self, renderer: TextRenderer, id: str) -> None:
        super().__init__(id=id)
        self.renderer = renderer
        self.lines: list[Text] = []
        self.top = 0
        self._labels = "", ""

    def show(self, lines: list[Text]) -> None:
        self.lines, self.top = lines, 0
        self.refresh()

    def label(self, title: str, footnote: str = "") -> None:
        self._labels = title, footnote
        self._draw_labels()

    def move(self, lines: int) -> None:
        self.top = max(min(self.top + lines, len(self.lines) - self.size.height), 0)
        self._draw_labels()
        self.refresh()

    def move_page(self, pages: int) -> None:
        self.move(pages * self.page_height)

    @property
    def page_height(self) -> int:
        return max(self.size.height - 2, 1)

    def line(self, y: int) -> Text:
        return self.lines[self.top + y] if self.top + y < len(self.lines) else Text()

    def position(self) -> str:
        hidden = len(self.lines) - self.top - self.size.height
        return f"{hidden:,} more" if hidden > 0 else ""

    def render_line(self, y: int) -> Strip:
        return self.renderer.strip(self.line(y), self.size.width, self.rich_style)

    def on_mouse_scroll_down(self) -> None:
        self.move(3)

    def on_mouse_scroll_up(self) -> None:
        self.move(-3)

    def _draw_labels(self) -> None:
        title, footnote = self._labels
        room = max(self.size.width - 4, 8)
        footnote = " · ".join(filter(None, (footnote, self.position())))
        # As Content, because a plain string would be read as markup.
        self.border_title = Content(self.renderer.glyphs(fit(Text(title), room).plain))
        self.border_subtitle = Content(
            self.renderer.glyphs(fit(Text(footnote), room, keep_end=True).plain)
        )


class RowTable(TextPanel):
    """A table with a cursor."""

    class Moved(Message):
        pass

    def __init__(self, renderer: TextRenderer, id: str) -> None:
        super().__init__(renderer, id)
        self.listing = Listing("", (), (), "Loading…")
        self.row_index = 0
        self.cell: int | None = None
        self.is_selected: Callable[[Any], bool] | None = None
        """Set while any row is selected. The marks then get a column of their own."""
        self._layout = Layout([])

    @property
    def row(self) -> Any:
        return self.listing.rows[self.row_index] if self.listing.rows else None

    @property
    def fold(self) -> FoldRow | None:
        return self.row if isinstance(self.row, FoldRow) else None

    def shows_whole(self, name: str) -> bool:
        return self.display and name in self._row_line(self.row).plain

    def _row_line(self, row: Any) -> Text:
        if isinstance(row, MessageRow):
            width = max(self.app.size.width - 3, 1)
            return fit(row.line(width), width)
        return row_line(self._layout, row)

    def show_listing(self, listing: Listing, row_index: int, top: int, cell: int | None) -> None:
        self.listing, self.top = listing, top
        self.cell = None if cell is None else min(cell, max(len(listing.columns) - 2, 0))
        self._lay_out()
        self._place(row_index)

    def on_resize(self) -> None:
        self._lay_out()
        self._place(self.row_index)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and offset.y:
            self.move(self.top + offset.y - 1 - self.row_index)

    def move(self, lines: int) -> None:
        before = self.row_index
        self._place(self.row_index + lines)
        if self.row_index != before:
            self.post_message(self.Moved())

    def move_across(self, cells: int) -> None:
        if self.cell is not None:
            self.cell = max(min(self.cell + cells, len(self.listing.columns) - 2), 0)
            self.refresh()
            self.post_message(self.Moved())

    def position(self) -> str:
        length = self.listing.length or len(self.listing.rows)
        return f"{self.row_index + 1:,} of {length:,}" if length else ""

    def line(self, y: int) -> Text:
        rows = self.listing.rows
        if not rows:
            return super().line(y - 1) if y else Text()
        if y == 0:
            return Text.assemble("  " if self.is_selected else " ", header_line(self._layout))
        index = self.top + y - 1
        if index >= len(rows):
            return Text()
        mark = ("*" if self.is_selected(rows[index]) else " ") if self.is_selected else ""
        pointer = ">" if index == self.row_index else " "
        line = Text.assemble(pointer, (mark, "key"), self._row_line(rows[index]))
        if index == self.row_index:
            style = "cursor" if self.has_class("current") else "cursor.idle"
            if self.cell is None:
                line.pad_right(self.size.width - line.cell_len)
                line.stylize(style)
            else:
                widths = [width + self._layout.gap for _, width in self._layout.columns]
                # Brackets mark the cell, since a background would hide its shade.
                start = sum(widths[: self.cell + 1])
                end = start + self._layout.columns[self.cell + 1][1] + 1
                line.pad_right(1)
                line = Text.assemble(
                    line[:start], ("[", style), line[start + 1 : end], ("]", style), line[end + 1 :]
                )
        return line

    def _lay_out(self) -> None:
        rows = [row for row in self.listing.rows[:200] if not isinstance(row, MessageRow)]
        self._layout = lay_out(self.listing.columns, self.app.size.width - 4, rows)
        empty = self.renderer.wrapped([Text(self.listing.empty)], self.size.width - 2)
        self.lines = [Text.assemble(" ", line) for line in empty]

    def _place(self, row_index: int) -> None:
        room, last = max(self.size.height - 1, 1), len(self.listing.rows) - 1
        self.row_index = max(min(row_index, last), 0)
        self.top = max(min(self.top, self.row_index, last + 1 - room), self.row_index + 1 - room, 0)
        self._draw_labels()
        self.refresh()
