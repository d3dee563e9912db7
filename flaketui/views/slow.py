"""The slowest tests, by the duration of each result's last attempt."""

from typing import NamedTuple

from flaketui.arrays import np
from flaketui.history.selection import Selection, TestRow
from flaketui.model import Test
from flaketui.views.tests import IDENTITY
from flaketui.views.trend import ChartData, Measurement, chart_data
from flaketui.views.view import View


class SlowRow(NamedTuple):
    row: TestRow
    results: int
    mean_ms: int
    p95_ms: int
    max_ms: int
    total_ms: int

    @property
    def test(self) -> Test:
        return self.row.test


def slowest(selection: Selection) -> list[SlowRow]:
    timings = selection.history.timings
    rows = (
        SlowRow(
            row,
            timing.results,
            round(timing.total_ms / timing.results),
            timing.p95_ms,
            timing.max_ms,
            timing.total_ms,
        )
        for row in selection.tests
        if (timing := timings.get(row.key))
    )
    return sorted(rows, key=lambda each: (-each.mean_ms, each.test.file, each.test.title))


def duration_chart_data(selection: Selection, max_points: int, max_lines: int) -> ChartData:
    """The mean duration in milliseconds, of the same results that `slowest` counts."""
    history = selection.history
    selected = np.zeros(max(history.tests, default=0) + 1, np.bool_)
    selected[list(selection.by_key)] = True
    measurements = []
    for execution in history.grid.executions:
        times = history.times[execution.key]
        own = times.milliseconds[selected[times.tests]]
        if len(own):
            measurements.append(Measurement(execution, int(own.sum()), len(own)))
    changes = [change for test, change in history.slowdowns.items() if test in selection.by_key]
    return chart_data(history.grid.runs, measurements, changes, max_points, max_lines)


VIEW: View[SlowRow] = View(
    "slow",
    slowest,
    {
        **IDENTITY,
        "results": lambda row: row.results,
        "mean_ms": lambda row: row.mean_ms,
        "p95_ms": lambda row: row.p95_ms,
        "max_ms": lambda row: row.max_ms,
        "total_ms": lambda row: row.total_ms,
    },
)
