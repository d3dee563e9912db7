"""The slowest tests, by the duration of each result's last attempt."""

from typing import NamedTuple

from flaketui.analysis.durations import times_of
from flaketui.arrays import np
from flaketui.model import Test
from flaketui.store import queries
from flaketui.views.selection import Selection, TestRow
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
    timings = selection.snapshot.timings
    rows = (
        SlowRow(row, timing.results, round(timing.total_ms / timing.results), *timing[1:])
        for row in selection.tests
        if (timing := timings.get(row.key))
    )
    return sorted(rows, key=lambda each: (-each.mean_ms, each.test.file, each.test.title))


def duration_chart_data(selection: Selection, max_points: int, max_lines: int) -> ChartData:
    """The mean duration in milliseconds, of the same results that `slowest` counts."""
    snapshot = selection.snapshot
    executions = {execution.key: execution for execution in snapshot.grid.executions}
    selected = np.array(list(selection.by_key), np.int32)
    measurements = []
    for key, durations in queries.durations_in(snapshot.source.store, executions.values()):
        times = times_of(executions[key].marks, durations)
        own = times.milliseconds[np.isin(times.tests, selected)]
        if len(own):
            measurements.append(Measurement(executions[key], int(own.sum()), len(own)))
    changes = [change for test, change in snapshot.slowdowns.items() if test in selection.by_key]
    return chart_data(snapshot.grid.runs, measurements, changes, max_points, max_lines)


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
