"""When a test became much slower."""

from collections.abc import Mapping
from itertools import accumulate
from math import sqrt
from operator import attrgetter
from statistics import median

from flaketui.analysis.changes import NEARBY, Change, tally
from flaketui.analysis.durations import Times
from flaketui.analysis.grid import EnvironmentHistory, only, positions
from flaketui.analysis.rates import Integers
from flaketui.analysis.stats import chance_of_at_least
from flaketui.arrays import NDArray, np
from flaketui.model import PASSED

SLOWER_FACTOR, SLOWER_BY_MS, SLOWER_SIDE = 2, 250, 5
_FIRST_PASSES, _LEEWAY = 2 * SLOWER_SIDE - 1, 0.8


def slowdowns(times: Mapping[EnvironmentHistory, Times]) -> dict[int, Change]:
    """By test, the first in any environment."""
    found: dict[int, Change] = {}
    for history, own in times.items():
        for place in _slower_at_the_end(history, own):
            test = int(history.tests[place])
            if change := _slowdown(history, test, own[:, place].tolist()):
                found[test] = min(found.get(test, change), change, key=attrgetter("at.ordered_at"))
    return found


def _slower_at_the_end(history: EnvironmentHistory, times: Times) -> list[int]:
    """Where the tests stand whose last passes took far longer than their first."""
    passed = ((history.cells == PASSED) & (times >= 0) & history.on_trunk[:, None]).T
    counts = np.count_nonzero(passed, axis=1)
    passes, ends = times.T[passed], np.cumsum(counts)
    tests = np.flatnonzero(counts >= 2 * SLOWER_SIDE)

    def medians(starts: Integers, size: int) -> NDArray[np.int64]:
        return np.sort(passes[starts[tests, None] + np.arange(size)])[:, size // 2].astype(np.int64)

    old, new = medians(ends - counts, _FIRST_PASSES), medians(ends - SLOWER_SIDE, SLOWER_SIDE)
    slower = (new >= old * SLOWER_FACTOR * _LEEWAY) & (new - old >= SLOWER_BY_MS * _LEEWAY)
    return list(tests[slower].tolist())


def _slowdown(history: EnvironmentHistory, test: int, times: list[int]) -> Change | None:
    row = only(history.row(test), history.on_trunk)
    columns = [column for column in positions(row, PASSED) if times[column] >= 0]
    passes = [times[column] for column in columns]
    if not (cut := _slower_from(passes)):
        return None
    last_fast, run = history.runs[columns[cut - 1]], history.runs[columns[cut]]
    if last_fast is run:
        return None
    tallies = tally(row[: columns[cut]]), tally(row[columns[cut] :])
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
