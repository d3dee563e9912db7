"""The browser × OS heatmap as a table: a row a browser, a column a system."""

from functools import partial
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from flaketui.present.table import Column
from flaketui.present.wording import NOTHING, fraction, percent
from flaketui.views.heatmap import Cell


class MatrixRow(NamedTuple):
    browser: str | None
    cells: list[Cell | None]


class Matrix(NamedTuple):
    columns: list[Column[MatrixRow]]
    rows: list[MatrixRow]


def matrix_of(cells: list[Cell], with_rates: bool = True) -> Matrix:
    browsers = list(dict.fromkeys(cell.browser for cell in cells))
    systems = sorted({cell.os for cell in cells}, key=lambda name: (not name, name or ""))
    by_place = {cell[:2]: cell for cell in cells}
    rows = [
        MatrixRow(each, [by_place.get((each, system)) for system in systems]) for each in browsers
    ]

    def label(row: MatrixRow) -> str:
        return row.browser or ("other" if len(browsers) > 1 else "all tests")

    def text(index: int, row: MatrixRow) -> Text:
        cell = row.cells[index]
        if not cell or not cell.counts.results:
            return Text(NOTHING, "quiet")
        bad, results = cell.counts.bad, cell.counts.results
        rate = bad / results
        heat = 0 if not bad else 1 if rate < 0.1 else 2 if rate < 0.5 else 3
        share = f" {percent(rate):>4}" if with_rates else ""
        return Text(f"{fraction(bad, results)}{share}", f"heat.{heat}")

    columns = [Column("Browser", label, max(map(cell_len, ["Browser", *map(label, rows)])))]
    for index, system in enumerate(systems):
        header = system or "OS unknown"
        width = max(cell_len(header), *(text(index, row).cell_len for row in rows))
        columns.append(Column(header, partial(text, index), width, align="right"))
    return Matrix(columns, rows)
