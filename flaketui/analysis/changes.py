"""When a test's failure rate or duration really changed, and between which runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, pairwise
from math import log, sqrt
from statistics import median
from typing import Literal, NamedTuple

import numpy as np

from flaketui.analysis.evidence import LASTING_RUNS, results_of
from flaketui.analysis.grid import EnvironmentHistory, only, positions, ran
from flaketui.analysis.rates import Fit, cut_chances
from flaketui.analysis.stats import chance_of_at_least
from flaketui.analysis.verdicts import Assessment, EnvironmentVerdict
from flaketui.model import ABSENT, PASSED, Environment, Run

SURE = 0.8
"""The least probability at which a change in a test that flakes is reported."""
BEYOND_DOUBT = 0.999
"""At this probability a change is reported even if it is too small to see."""
NEARBY, VISIBLE = 14, 0.4
"""A change shows in the results around it: this many on each side differ by this share."""
SLOWER_FACTOR, SLOWER_BY_MS, SLOWER_SIDE = 2, 250, 5

ChangeKind = Literal["broke", "worse", "slower", "better", "fixed"]


@dataclass(frozen=True, slots=True)
class Change:
    kind: ChangeKind
    at: Run
    """The likeliest first run after the change."""
    last_before: Run
    first_after: Run
    """The change lies after the one and no later than the other."""
    before: tuple[int, int]
    after: tuple[int, int]
    """Bad results, of all results."""
    probability: float
    environments: tuple[Environment, ...]
    durations_ms: tuple[int, int] | None = None


class _Jump(NamedTuple):
    """Its places are indexes among the trunk's results."""

    at: int
    earliest: int
    latest: int
    rise: bool
    chance: float


def rate_changes(assessment: Assessment) -> list[Change]:
    """Those in the window, oldest first. One change seen in several environments is one."""
    found = [each for place in assessment.environments for each in _changes_in(place)]
    merged: list[Change] = []
    for change in sorted(found, key=lambda each: (each.kind, each.at.ordered_at)):
        last = merged[-1] if merged else None
        if (
            last
            and last.kind == change.kind
            and change.environments[0] not in last.environments
            and change.last_before.ordered_at < last.first_after.ordered_at
        ):
            merged[-1] = replace(
                max(last, change, key=lambda each: each.last_before.ordered_at),
                before=(last.before[0] + change.before[0], last.before[1] + change.before[1]),
                after=(last.after[0] + change.after[0], last.after[1] + change.after[1]),
                probability=max(last.probability, change.probability),
                environments=last.environments + change.environments,
            )
        else:
            merged.append(change)
    order = assessment.grid.order
    shown = (each for each in merged if each.at.key in order)
    return sorted(shown, key=lambda each: order[each.at.key])


def _changes_in(place: EnvironmentVerdict) -> Iterator[Change]:
    evidence = place.evidence
    if not evidence or not evidence.trunk_fit or not (evidence.breakages or evidence.flakes):
        return
    results = results_of(evidence.trunk)
    if PASSED not in results or not results.strip(b"."):
        return
    columns = np.flatnonzero(np.frombuffer(evidence.trunk, np.uint8) != ABSENT)
    broken = {column for each in evidence.breakages for column in each.columns}

    def real(jump: _Jump) -> bool:
        return columns[jump.at if jump.rise else jump.at - 1] in broken

    jumps = [
        each
        for each in _sudden(results, evidence.trunk_fit)
        if _is_plain(results, each, real(each), bool(evidence.flakes))
        and (each.rise or place.verdict != "broken" or results[each.at :].strip(b"."))
    ]
    if len(evidence.flakes) >= 3:
        edges = [0, *(jump.at for jump in jumps), len(results)]
        jumps = sorted([*jumps, *chain(*(_gradual(results, *each) for each in pairwise(edges)))])
    edges = [0, *(jump.at for jump in jumps), len(results)]
    for start, jump, end in zip(edges, jumps, edges[2:], strict=False):
        before, after = _tally(results[start : jump.at]), _tally(results[jump.at : end])
        kind: ChangeKind = "broke" if real(jump) else "worse"
        if not jump.rise:
            kind = "fixed" if real(jump) and 4 * after[0] <= after[1] else "better"
        # Where results may fall either way, the change can lie some way into a stretch of them.
        low, high = sorted((bad + 0.01) / (total + 0.02) for bad, total in (before, after))
        reach = 0 if real(jump) else _reach((1 - high) / (1 - low)), _reach(low / high)
        back, on = (reach if jump.rise else reach[::-1]) if evidence.flakes else (0, 0)
        bounds = jump.at, max(jump.earliest - back - 1, start), min(jump.latest + on, end - 1)
        at, last_before, first_after = (place.history.runs[columns[each]] for each in bounds)
        if last_before is not first_after:
            where = (place.environment,)
            yield Change(kind, at, last_before, first_after, before, after, jump.chance, where)


def _sudden(results: bytes, fit: Fit) -> Iterator[_Jump]:
    """A rise is placed where failures begin, and a fall where passes do."""
    rises, falls = fit.jumps
    likely = np.maximum(rises[1:] + rises[:-1], falls[1:] + falls[:-1]) >= 0.1
    for step in (np.flatnonzero(likely) + 1).tolist():
        at = int(fit.starts[step])
        if (rise := results[at] != PASSED) == (results[at - 1] == PASSED):
            chances = rises if rise else falls
            yield _Jump(at, at, at, rise, min(float(chances[step] + chances[step - 1]), 1))


def _is_plain(results: bytes, jump: _Jump, real: bool, flakes: bool) -> bool:
    """Someone who looks at the results around it would agree."""
    before, after = results[max(jump.at - NEARBY, 0) : jump.at], results[jump.at : jump.at + NEARBY]
    if len(after) < (3 if flakes else 1 + jump.rise) or (flakes and jump.chance < SURE):
        return False
    if not real:
        return flakes and _moved(results, jump) >= VISIBLE
    # A breakage counts however short the history, unless other failures crowd it.
    around = results[max(jump.at - NEARBY - 4, 0) : jump.at + NEARBY + 4]
    sides = before[-LASTING_RUNS:], after[:LASTING_RUNS]
    clear_cut = all(side.count(PASSED) in (0, LASTING_RUNS) for side in sides)
    return clear_cut or PASSED not in around.strip(b".") or _moved(results, jump) >= VISIBLE


def _gradual(results: bytes, start: int, end: int) -> Iterator[_Jump]:
    cuts, chances = cut_chances(results[start:end])
    if (chance := float(chances.sum())) < SURE:
        return
    at, likely = start + int(cuts[chances.argmax()]), cuts[chances >= chances.max() / 10] + start
    jump = _Jump(at, int(likely[0]), int(likely[-1]), results[at] != PASSED, min(chance, 1))
    seen = _moved(results, jump) >= VISIBLE or chance >= BEYOND_DOUBT
    if seen and min(at - start, end - at) >= NEARBY // 2:
        yield from (*_gradual(results, start, at), jump, *_gradual(results, at, end))


def _moved(results: bytes, jump: _Jump) -> float:
    was, before = _tally(results[max(jump.at - NEARBY, 0) : jump.at])
    now, after = _tally(results[jump.at : jump.at + NEARBY])
    return (now / after - was / before) * (1 if jump.rise else -1)


def _reach(ratio: float) -> int:
    """How many results it takes to make a place ten times less likely, at this ratio for each."""
    return int(log(0.1) / log(min(ratio, 0.99)))


def _tally(results: bytes) -> tuple[int, int]:
    total = ran(results)
    return total - results.count(PASSED), total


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
            tallies = _tally(row[: columns[cut]]), _tally(row[columns[cut] :])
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
