"""Browser by OS."""

from typing import NamedTuple

from flaketui.views.counts import Counts, count_by
from flaketui.views.selection import Selection
from flaketui.views.view import View, share


class Cell(NamedTuple):
    browser: str | None
    os: str | None
    counts: Counts


def cells(selection: Selection) -> list[Cell]:
    counted = count_by(
        selection, selection.snapshot.grid.executions, lambda execution: execution.environment[1:3]
    )
    found = [Cell(browser, system, counts) for (browser, system), counts in counted.items()]
    return sorted(
        found, key=lambda cell: (not cell.browser, cell.browser or "", not cell.os, cell.os or "")
    )


VIEW: View[Cell] = View(
    "heatmap",
    cells,
    {
        "browser": lambda cell: cell.browser,
        "os": lambda cell: cell.os,
        "results": lambda cell: cell.counts.results,
        "flakes": lambda cell: cell.counts.flakes,
        "failures": lambda cell: cell.counts.failed,
        "rate": lambda cell: share(cell.counts.flakes, cell.counts.results),
    },
)
