"""How long each result's last attempt took."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from flaketui.arrays import NDArray, np
from flaketui.model import ABSENT, SKIPPED


class Times(NamedTuple):
    """Of one execution's results that have a known time. A skip is no result."""

    tests: NDArray[np.int32]
    milliseconds: NDArray[np.int32]


class Timing(NamedTuple):
    results: int
    p95_ms: int
    """By nearest rank, so always a value that occurred."""
    max_ms: int
    total_ms: int


def times_of(marks: bytes, durations: Sequence[int]) -> Times:
    """`durations` are by test, and negative if unknown."""
    cells = np.frombuffer(marks, np.uint8)[: len(durations)]
    known = np.asarray(durations, np.int32)[: len(cells)]
    tests = np.flatnonzero((cells != ABSENT) & (cells != SKIPPED) & (known >= 0))
    return Times(tests.astype(np.int32), known[tests])


def timings(executions: Iterable[Times]) -> dict[int, Timing]:
    """By test. One with no known time is left out."""
    # With the test in a number's upper half, one sort puts every test's times in order.
    pairs = [tests.astype(np.int64) << 32 | milliseconds for tests, milliseconds in executions]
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
