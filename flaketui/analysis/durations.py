"""How long each result's last attempt took, and when a test became much slower."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from math import sqrt
from operator import attrgetter
from statistics import median
from typing import NamedTuple

from flaketui.analysis.changes import NEARBY, Change, count_bad
from flaketui.analysis.grid import EnvironmentHistory, only, positions
from flaketui.analysis.rates import Integers
from flaketui.analysis.stats import chance_of_at_least
from flaketui.arrays import NDArray, np
from flaketui.model import ABSENT, PASSED, SKIPPED

SLOWER_FACTOR, SLOWER_BY_MS, SLOWER_SIDE = 2, 250, 5
_FIRST_PASSES, _LEEWAY = 2 * SLOWER_SIDE - 1, 0.8


class Times(NamedTuple):
    """Of one execution's results that have a known time. Skips are left out."""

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


def slowdowns(
    histories: Iterable[EnvironmentHistory], times: Mapping[int, Times]
) -> dict[int, Change]:
    """By test, the first in any environment. `times` are by execution."""
    found: dict[int, Change] = {}
    for history in histories:
        passes = _passes(history, times)
        suspects = _slower_at_the_end(passes.values(), len(history.tests))
        rows = np.full(len(history.tests), -1)
        rows[suspects] = np.arange(len(suspects))
        own = np.full((len(suspects), len(history.executions)), -1, np.int32)
        for column, (places, milliseconds) in passes.items() if len(suspects) else ():
            wanted = rows[places] >= 0
            own[rows[places[wanted]], column] = milliseconds[wanted]
        for test, row in zip(history.tests[suspects].tolist(), own, strict=True):
            if change := _slowdown(history, test, row.tolist()):
                found[test] = min(found.get(test, change), change, key=attrgetter("at.ordered_at"))
    return found


def _passes(history: EnvironmentHistory, times: Mapping[int, Times]) -> dict[int, Times]:
    """By each of the trunk's columns, and with each test as its place among the history's."""
    places = np.zeros(history.tests.max(initial=0) + 1, np.int32)
    places[history.tests] = np.arange(len(history.tests))
    found = {}
    for column in np.flatnonzero(history.on_trunk).tolist():
        execution = history.executions[column]
        if own := times.get(execution.key):
            passed = np.frombuffer(execution.marks, np.uint8)[own.tests] == PASSED
            found[column] = Times(places[own.tests[passed]], own.milliseconds[passed])
    return found


def _slower_at_the_end(passes: Iterable[Times], tests: int) -> Integers:
    """Those whose last passes took far longer than their first."""
    counts = np.zeros(tests, np.intp)
    first, last = (np.zeros((tests, size), np.int64) for size in (_FIRST_PASSES, SLOWER_SIDE))
    for places, milliseconds in passes:
        before = counts[places]
        early = before < _FIRST_PASSES
        first[places[early], before[early]] = milliseconds[early]
        last[places, before % SLOWER_SIDE] = milliseconds
        counts[places] = before + 1
    old, new = (np.sort(each)[:, each.shape[1] // 2] for each in (first, last))
    slower = (new >= old * SLOWER_FACTOR * _LEEWAY) & (new - old >= SLOWER_BY_MS * _LEEWAY)
    return np.flatnonzero(slower & (counts >= 2 * SLOWER_SIDE))


def _slowdown(history: EnvironmentHistory, test: int, times: list[int]) -> Change | None:
    row = only(history.row(test), history.on_trunk)
    columns = [column for column in positions(row, PASSED) if times[column] >= 0]
    passes = [times[column] for column in columns]
    if not (cut := _slower_from(passes)):
        return None
    last_fast, run = history.runs[columns[cut - 1]], history.runs[columns[cut]]
    if last_fast is run:
        return None
    tallies = count_bad(row[: columns[cut]]), count_bad(row[columns[cut] :])
    medians = round(median(passes[:cut])), round(median(passes[cut:]))
    # A sign test: without a change, each later pass beats the old median half the time.
    later = passes[cut:][: 2 * NEARBY]
    chance = chance_of_at_least(sum(time > medians[0] for time in later), len(later), 0.5)
    where = (history.environment,)
    return Change("slower", run, last_fast, run, *tallies, 1 - chance, where, medians)


def _slower_from(times: list[int]) -> int | None:
    old, new = median(times[:_FIRST_PASSES]), median(times[-SLOWER_SIDE:])
    boundary = sqrt(max(old, 1) * new)
    slow = [0, *accumulate(time > boundary for time in times)]

    def misplaced(cut: int) -> int:
        return slow[cut] + len(times) - cut - (slow[-1] - slow[cut])

    cut = min(range(SLOWER_SIDE, len(times) - SLOWER_SIDE + 1), key=misplaced)
    clean_cut = slow[cut] <= 0.1 * cut and slow[-1] - slow[cut] >= 0.9 * (len(times) - cut)
    return cut if clean_cut and _much_slower(median(times[:cut]), median(times[cut:])) else None


def _much_slower(old: float, new: float) -> bool:
    return new >= old * SLOWER_FACTOR and new - old >= SLOWER_BY_MS
