"""The slowest tests, by the duration of each result's last attempt."""

from typing import NamedTuple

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
    timings = selection.snapshot.timings
    rows = (
        SlowRow(row, timing.results, round(timing.total_ms / timing.results), *timing[1:])
        for row in selection.tests
        if (timing := timings.get(row.key))
    )
    return sorted(rows, key=lambda each: (-each.mean_ms, each.test.file, each.test.title))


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
