"""The heatmap as a table: a row for each value of one key, and a column for each of another."""

from bisect import bisect_right
from functools import partial
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from flaketui.history.selection import Selection
from flaketui.platforms import OS_NAME
from flaketui.present.styles import SHADES
from flaketui.present.table import Column, fit, header_line, lay_out, row_line
from flaketui.present.wording import NOTHING, fraction, percent
from flaketui.text import count
from flaketui.views.heatmap import Cell, cells

NO_MATRIX = (
    "These reports name no environment. To compare some, import with --os or --env KEY=VALUE."
)
Steps = tuple[float, ...]
ONE_TEST: Steps = (0.02, 0.1, 0.3)
"""The rates at which the shade deepens. They are the same for every test, so that tests compare."""
_CEILINGS = (0.01, 0.02, 0.04, 0.08, 0.2, 0.4, 1)


class MatrixRow(NamedTuple):
    value: str | None
    cells: list[Cell | None]
    steps: Steps


class Matrix(NamedTuple):
    columns: list[Column[MatrixRow]]
    rows: list[MatrixRow]


def axis_name(key: str) -> str:
    return {"browser": "Browser", "os": "OS", OS_NAME: "OS", "project": "Project"}.get(key, key)


def _named_axes(cells: list[Cell]) -> list[str]:
    """The two axes' names. An axis that no report fills, such as pytest's browser, has none."""
    return [
        axis_name(cells[0].axes[part]) if any(cell.values[part] for cell in cells) else ""
        for part in (0, 1)
    ]


def title_of(cells: list[Cell]) -> str:
    return " × ".join(filter(None, _named_axes(cells))) or "Environments"


def table(selection: Selection) -> tuple[str, list[Column[MatrixRow]], list[MatrixRow]]:
    found = cells(selection)
    steps = steps_for(found) if len(selection.tests) > 1 else ONE_TEST
    return f"{title_of(found)}: results that failed or flaked", *matrix_of(found, steps)


def steps_for(cells: list[Cell]) -> Steps:
    """A whole suite's rates may all lie under 1%, so its scale follows its worst cell."""
    worst = max((each.counts.bad / (each.counts.results or 1) for each in cells), default=0)
    ceiling = next(each for each in _CEILINGS if each >= worst)
    return tuple(ceiling * quarter / 4 for quarter in (1, 2, 3))


def heat_legend(steps: Steps) -> str:
    below = (
        f"{shade} under {100 * step:g}%" for shade, step in zip(SHADES[1:], steps, strict=False)
    )
    return "  ".join([*below, f"{SHADES[-1]} more"])


def _heat(cell: Cell, steps: Steps) -> int:
    bad = cell.counts.bad
    return 1 + bisect_right(steps, bad / cell.counts.results) if bad else 0


def matrix_of(cells: list[Cell], steps: Steps = ONE_TEST, with_rates: bool = True) -> Matrix:
    row_axis, column_axis = _named_axes(cells)
    down = list(dict.fromkeys(cell.values[0] for cell in cells))
    across = sorted({cell.values[1] for cell in cells}, key=lambda name: (not name, name or ""))
    by_place = {cell.values: cell for cell in cells}
    rows = [
        MatrixRow(each, [by_place.get((each, other)) for other in across], steps) for each in down
    ]

    def label(row: MatrixRow) -> str:
        return row.value or ("other" if len(down) > 1 else "all")

    def text(index: int, row: MatrixRow) -> Text:
        cell = row.cells[index]
        if not cell or not cell.counts.results:
            return Text(NOTHING, "quiet")
        bad, results = cell.counts.bad, cell.counts.results
        share = f" {percent(bad, results):>4}" if with_rates else ""
        return Text(f"{fraction(bad, results)}{share}", f"heat.{_heat(cell, steps)}")

    def shaded(index: int, width: int, row: MatrixRow) -> Text:
        """The shade fills the cell, and its glyph says the same without colour."""
        cell, counts = row.cells[index], text(index, row)
        glyph = SHADES[_heat(cell, steps)] if cell else " "
        return Text(glyph + counts.plain.rjust(width - 1), counts.style)

    columns = [Column(row_axis, label, max(map(cell_len, [row_axis, *map(label, rows)])))]
    for index, value in enumerate(across):
        header = value or (f"{column_axis} unknown" if column_axis else "All")
        width = max(cell_len(header), *(text(index, row).cell_len + 2 for row in rows))
        on_screen, exported = partial(shaded, index, width), partial(text, index)
        columns.append(Column(header, on_screen, width, align="right", exported=exported))
    return Matrix(columns, rows)


def matrix_lines(selection: Selection, width: int) -> list[Text]:
    found = cells(selection)
    if not found:
        return [_quiet("No results outside outages.")]
    matrix = matrix_of(found)
    if sum(column.width + 2 for column in matrix.columns) > width:
        matrix = matrix_of(found, with_rates=False)
    layout = lay_out(matrix.columns, width)
    lines = [
        fit(line, width)
        for line in (header_line(layout), *(row_line(layout, row) for row in matrix.rows))
    ]
    if len(found) == 1 and found[0].values == (None, None):
        counts = found[0].counts
        return [
            Text(f"{counts.bad:,} of {count(counts.results, 'result')} failed or flaked."),
            _quiet(NO_MATRIX),
        ]
    if len(selection.tests) == 1 and (where := selection.tests[0].assessment.where):
        lines.append(Text(f"{str(where)[0].upper()}{str(where)[1:]}.", "heading"))
    return lines


def _quiet(text: str) -> Text:
    return Text(text, "quiet")
