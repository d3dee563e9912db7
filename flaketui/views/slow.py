"""The slowest tests, by the duration of each result's last attempt."""

from bisect import bisect_left
from itertools import chain, compress
from typing import NamedTuple

from flaketui.analysis.grid import RAN
from flaketui.analysis.stats import quantile
from flaketui.model import Test
from flaketui.views.selection import Selection, TestRow
from flaketui.views.tests import IDENTITY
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
    rows = filter(None, map(_timed, selection.tests))
    return sorted(rows, key=lambda each: (-each.mean_ms, each.test.file, each.test.title))


def _timed(row: TestRow) -> SlowRow | None:
    durations = row.snapshot.durations_of(row.key).items()
    times = sorted(
        chain(*(compress(each, history.row(row.key).translate(RAN)) for history, each in durations))
    )
    del times[: bisect_left(times, 0)]
    if not times:
        return None
    total = sum(times)
    return SlowRow(
        row, len(times), round(total / len(times)), quantile(times, 0.95), times[-1], total
    )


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
