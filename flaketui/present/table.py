"""Table layout. Rows are rendered one at a time, so a long list costs only what is shown."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from flaketui.text import TITLE_SEPARATOR

Row = TypeVar("Row")
_NARROW = 90
_NAMES_MEASURED, _NAME_SHARE = 200, 0.65
_TAGS = re.compile(r" @[\w:-]+$")


@dataclass(frozen=True)
class Column(Generic[Row]):
    header: str
    cell: Callable[[Row], Text | str]
    width: int
    """The width on screen, or the minimum if the column grows."""
    grow: int = 0
    """Its share of the spare width."""
    align: Literal["left", "right"] = "left"
    drop: int = 0
    """A narrow table drops the column with the highest number first, and never one with 0."""
    keep_end: bool = False
    exported: Callable[[Row], Text | str] | None = None
    """A longer form of the cell, for exports."""
    on_screen: bool = True
    is_name: bool = False

    def export(self, row: Row) -> Text:
        return as_text((self.exported or self.cell)(row))


class Layout(NamedTuple):
    columns: list[tuple[Column[Any], int]]
    """With their widths."""
    gap: int = 2


def as_text(value: Text | str) -> Text:
    return Text(value) if isinstance(value, str) else value


def lay_out(columns: Sequence[Column[Any]], width: int, rows: Sequence[Any] = ()) -> Layout:
    """Chooses the columns and their widths. Long names in `rows` displace minor columns."""
    shown = [column for column in columns if column.on_screen]
    for index, column in enumerate(shown):
        if column.is_name and rows:
            lengths = sorted(as_text(column.cell(row)).cell_len for row in rows[:_NAMES_MEASURED])
            wanted = min(lengths[len(lengths) * 19 // 20], int(width * _NAME_SHARE))
            shown[index] = replace(column, width=max(column.width, wanted))
    gap = 1 if width < _NARROW and len(shown) > 5 else 2

    def spare() -> int:
        return width - sum(column.width + gap for column in shown) + gap

    while spare() < 0 and any(column.drop for column in shown):
        shown.remove(max(shown, key=lambda column: column.drop))
    room, weights = spare(), sum(column.grow for column in shown) or 1
    widths = [max(column.width + room * column.grow // weights, 1) for column in shown]
    return Layout(list(zip(shown, widths, strict=True)), gap)


def header_line(layout: Layout) -> Text:
    return join(layout, [Text(column.header, "heading") for column, _ in layout.columns])


def row_line(layout: Layout, row: Any) -> Text:
    return join(layout, [as_text(column.cell(row)) for column, _ in layout.columns])


def table_lines(columns: Sequence[Column[Any]], rows: Sequence[Any], width: int) -> list[Text]:
    layout = lay_out(columns, width, rows)
    return [header_line(layout), *(row_line(layout, row) for row in rows)]


def join(layout: Layout, cells: Sequence[Text]) -> Text:
    fitted = []
    for (column, width), cell in zip(layout.columns, cells, strict=True):
        cell = fit(cell, width, column.keep_end)
        padding = Text(" " * (width - cell.cell_len))
        fitted.append(
            Text.assemble(*((padding, cell) if column.align == "right" else (cell, padding)))
        )
    return Text(" " * layout.gap).join(fitted)


def fit(text: Text, width: int, keep_end: bool = False) -> Text:
    """With `keep_end`, cut from the middle, since the end tells tests apart."""
    if text.cell_len <= width:
        return text
    if not keep_end or width < 8:
        text = text.copy()
        text.truncate(width, overflow="ellipsis")
        return text
    text, head = _shorten_name(text, width)
    if text.cell_len <= width:
        return text
    start = max(len(text) - width, head)
    while cell_len(text.plain[start:]) > width - cell_len(text.plain[:head]) - 1:
        start += 1
    return Text.assemble(text[:head], "…", text[start:], style=text.style)


def _shorten_name(name: Text, width: int) -> tuple[Text, int]:
    """Drops a test name's folders and then its tags. Also returns the length of prefix to keep."""
    file, separator, _ = name.plain.partition(TITLE_SEPARATOR)
    if separator and (folders := re.search(r"(?<!\S)\S*/(?=[^/]+$)", file)):
        name = Text.assemble(name[: folders.start()], name[folders.end() :], style=name.style)
    while separator and name.cell_len > width and (tag := _TAGS.search(name.plain)):
        name = name[: tag.start()]
    end = name.plain.find(TITLE_SEPARATOR) + len(TITLE_SEPARATOR)
    if separator and cell_len(name.plain[:end]) <= width * 2 // 5:
        return name, end
    return name, len(set_cell_size(name.plain, width // 3).rstrip())
