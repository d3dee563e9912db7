"""How long each result's last attempt took, laid out like the grid's marks."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from flaketui.analysis.grid import EnvironmentHistory
from flaketui.arrays import NDArray, np
from flaketui.model import ABSENT, SKIPPED

Times = NDArray[np.int32]
"""In milliseconds, and negative if unknown."""


class Timing(NamedTuple):
    results: int
    p95_ms: int
    """By nearest rank, so always a value that occurred."""
    max_ms: int
    total_ms: int


def times_of(history: EnvironmentHistory, by_execution: Mapping[int, Sequence[int]]) -> Times:
    """By column, and then by test. A skip is no result, and so has no time."""
    cells = history.cells
    times = np.full(cells.shape, -1, np.int32)
    for column, execution in enumerate(history.executions):
        known = by_execution.get(execution.key, ())[: cells.shape[1]]
        times[column, : len(known)] = known
    times[(cells == ABSENT) | (cells == SKIPPED)] = -1
    return times


def timings(environments: Sequence[Times]) -> dict[int, Timing]:
    """By test, over all these environments. A test with no known time is left out."""
    if not environments:
        return {}
    columns, width = sum(map(len, environments)), max(each.shape[1] for each in environments)
    times = np.full((width, columns), -1, np.int32)
    start = 0
    for each in environments:
        times[: each.shape[1], start : start + len(each)] = each.T
        start += len(each)
    times.sort()
    counts = np.count_nonzero(times >= 0, axis=1)
    tests = np.flatnonzero(counts)
    counts = counts[tests]
    unknown = columns - counts
    p95 = times[tests, unknown + np.ceil(0.95 * counts).astype(np.intp) - 1]
    totals = times.sum(axis=1, dtype=np.int64)[tests] + unknown
    figures = (each.tolist() for each in (counts, p95, times[tests, columns - 1], totals))
    return dict(zip(tests.tolist(), map(Timing, *figures), strict=True))
