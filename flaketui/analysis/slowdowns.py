"""When a test became much slower."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from math import sqrt
from statistics import median

from flaketui.analysis.changes import NEARBY, Change, tally
from flaketui.analysis.grid import EnvironmentHistory, only, positions
from flaketui.analysis.stats import chance_of_at_least
from flaketui.analysis.verdicts import Assessment
from flaketui.model import PASSED

SLOWER_FACTOR, SLOWER_BY_MS, SLOWER_SIDE = 2, 250, 5


def slowdown(
    assessment: Assessment, durations: Mapping[EnvironmentHistory, Sequence[int]]
) -> Change | None:
    """`durations` has one for each of a history's columns, negative if unknown."""
    changes = []
    for history, times in durations.items():
        if max(times) < SLOWER_BY_MS:
            continue
        row = only(history.row(assessment.key), history.on_trunk)
        columns = [column for column in positions(row, PASSED) if times[column] >= 0]
        passes = [times[column] for column in columns]
        if cut := _slower_from(passes):
            last_fast, run = history.runs[columns[cut - 1]], history.runs[columns[cut]]
            tallies = tally(row[: columns[cut]]), tally(row[columns[cut] :])
            medians = round(median(passes[:cut])), round(median(passes[cut:]))
            # A sign test: without a change, each later pass beats the old median half the time.
            later = passes[cut:][: 2 * NEARBY]
            chance = chance_of_at_least(sum(time > medians[0] for time in later), len(later), 0.5)
            if last_fast is not run:
                where = (history.environment,)
                changes.append(
                    Change("slower", run, last_fast, run, *tallies, 1 - chance, where, medians)
                )
    return min(changes, key=lambda change: change.at.ordered_at, default=None)


def _slower_from(times: list[int]) -> int | None:
    if len(times) < 2 * SLOWER_SIDE:
        return None
    if not _much_slower(
        old := median(times[: 2 * SLOWER_SIDE - 1]), new := median(times[-SLOWER_SIDE:]), 0.8
    ):
        return None
    boundary = sqrt(max(old, 1) * new)
    slow = [0, *accumulate(time > boundary for time in times)]

    def misplaced(cut: int) -> int:
        return slow[cut] + len(times) - cut - (slow[-1] - slow[cut])

    cut = min(range(SLOWER_SIDE, len(times) - SLOWER_SIDE + 1), key=misplaced)
    clean_cut = slow[cut] <= 0.1 * cut and slow[-1] - slow[cut] >= 0.9 * (len(times) - cut)
    return cut if clean_cut and _much_slower(median(times[:cut]), median(times[cut:])) else None


def _much_slower(old: float, new: float, leeway: float = 1) -> bool:
    return new >= old * SLOWER_FACTOR * leeway and new - old >= SLOWER_BY_MS * leeway
