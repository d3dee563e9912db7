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
    """Laid out like the history's cells. A skip is no result, and so has no time."""
    cells, tests = history.cells, history.tests
    times = np.full(cells.shape, -1, np.int32)
    for column, execution in zip(times, history.executions, strict=True):
        known = np.asarray(by_execution.get(execution.key, ()), np.int32)
        within = tests[: tests.searchsorted(len(known))]
        column[: len(within)] = known[within]
    times[(cells == ABSENT) | (cells == SKIPPED)] = -1
    return times


def timings(times: Mapping[EnvironmentHistory, Times]) -> dict[int, Timing]:
    """By test, over all environments. A test with no known time is left out."""
    # With the test in a number's upper half, one sort puts every test's times in order.
    pairs = [
        (history.tests.astype(np.int64) << 32 | own)[own >= 0] for history, own in times.items()
    ]
    ordered = np.concatenate([np.empty(0, np.int64), *pairs])
    del pairs
    ordered.sort()
    tests = ordered >> 32
    starts = np.flatnonzero(np.diff(tests, prepend=-1))
    counts = np.diff(starts, append=len(ordered))
    ordered &= 2**32 - 1
    p95 = ordered[starts + np.ceil(0.95 * counts).astype(np.intp) - 1]
    figures = counts, p95, ordered[starts + counts - 1], np.add.reduceat(ordered, starts)
    found = map(Timing, *(each.tolist() for each in figures))
    return dict(zip(tests[starts].tolist(), found, strict=True))
