"""When a test's failure rate really changed, and between which runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from math import log
from operator import attrgetter
from typing import NamedTuple

from flaketui.analysis.evidence import LASTING_RUNS, Evidence, results_of
from flaketui.analysis.grid import ran
from flaketui.analysis.rates import Fit, Integers, cut_chances
from flaketui.analysis.verdicts import Assessment, EnvironmentVerdict
from flaketui.arrays import np
from flaketui.model import ABSENT, PASSED, ChangeKind, Environment, Run

SURE = 0.8
"""The least probability at which a change in a test that flakes is reported."""
BEYOND_DOUBT = 0.999
"""At this probability a change is reported even if it is too small to see."""
NEARBY, VISIBLE = 14, 0.4
"""A change shows in the results around it: this many on each side differ by this share."""


class BadCount(NamedTuple):
    bad: int
    """The results that failed or flaked."""
    results: int

    def plus(self, other: "BadCount") -> "BadCount":
        return BadCount(self.bad + other.bad, self.results + other.results)


@dataclass(frozen=True, slots=True)
class Change:
    kind: ChangeKind
    at: Run
    """The likeliest first run after the change."""
    last_before: Run
    first_after: Run
    """The change lies after the one and no later than the other."""
    before: BadCount
    after: BadCount
    probability: float
    environments: tuple[Environment, ...]
    durations_ms: tuple[int, int] | None = None


class _Jump(NamedTuple):
    """`at` is an index among the trunk's results."""

    at: int
    rise: bool
    chance: float


def rate_changes(assessment: Assessment) -> list[Change]:
    """Those in the window, oldest first. One change seen in several environments is one."""
    found = [each for place in assessment.environments for each in _sudden_changes(place)]
    flaking = [each.evidence for each in assessment.affected]
    if sum(len(each.flakes) for each in flaking) >= 3:
        if len(flaking) > 1:
            found = [each for each in found if each.kind in ("broke", "fixed")]
        order = flaking[0].history.positions
        found += _gradual_changes(flaking, [order[each.at.key] for each in found])
    merged: list[Change] = []
    for change in sorted(found, key=lambda each: (each.kind, each.at.ordered_at)):
        last = merged[-1] if merged else None
        if (
            last
            and last.kind == change.kind
            and change.environments[0] not in last.environments
            and change.last_before.ordered_at < last.first_after.ordered_at
            and last.last_before.ordered_at < change.first_after.ordered_at
        ):
            merged[-1] = _joined(last, change)
        else:
            merged.append(change)
    order = assessment.grid.order
    shown = (each for each in merged if each.at.key in order)
    return sorted(shown, key=lambda each: order[each.at.key])


def _joined(one: Change, other: Change) -> Change:
    """The change lies where both ranges meet."""
    time = attrgetter("ordered_at")
    last_before = max(one.last_before, other.last_before, key=time)
    first_after = min(one.first_after, other.first_after, key=time)
    inside = (at for at in (one.at, other.at) if time(last_before) < time(at) <= time(first_after))
    return Change(
        one.kind,
        next(inside, first_after),
        last_before,
        first_after,
        one.before.plus(other.before),
        one.after.plus(other.after),
        max(one.probability, other.probability),
        one.environments + other.environments,
    )


def _sudden_changes(place: EnvironmentVerdict) -> Iterator[Change]:
    evidence = place.evidence
    if not evidence.trunk_fit or not (evidence.breakages or evidence.flakes):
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
        if _is_visible(results, each, real(each), bool(evidence.flakes))
        and (each.rise or place.verdict != "broken" or results[each.at :].strip(b"."))
    ]
    edges = [0, *(jump.at for jump in jumps), len(results)]
    for start, jump, end in zip(edges, jumps, edges[2:], strict=False):
        before, after = count_bad(results[start : jump.at]), count_bad(results[jump.at : end])
        kind: ChangeKind = "broke" if real(jump) else "worse"
        if not jump.rise:
            kind = "fixed" if real(jump) and 4 * after.bad <= after.results else "better"
        back = on = 0
        if evidence.flakes:
            # Where results may fall either way, the change can lie a little way off.
            low, high = sorted((bad + 0.01) / (total + 0.02) for bad, total in (before, after))
            reach = 0 if real(jump) else _reach((1 - high) / (1 - low)), _reach(low / high)
            back, on = reach if jump.rise else reach[::-1]
        bounds = jump.at, max(jump.at - back - 1, start), min(jump.at + on, end - 1)
        at, last_before, first_after = (evidence.history.runs[columns[each]] for each in bounds)
        if last_before is not first_after:
            where = (place.environment,)
            yield Change(kind, at, last_before, first_after, before, after, jump.chance, where)


def _gradual_changes(flaking: list[Evidence], taken: list[int]) -> Iterator[Change]:
    """In these environments together, breakages aside. `taken` are the runs of sudden changes."""
    symbols = np.frombuffer(b"".join(map(_without_breakages, flaking)), np.uint8)
    order = np.concatenate([each.history.order_array for each in flaking])
    kept = np.flatnonzero(symbols != ABSENT)
    kept = kept[np.argsort(order[kept], kind="stable")]
    results, cuts = symbols[kept].tobytes(), np.flatnonzero(np.diff(order[kept])) + 1
    runs = list(chain.from_iterable(each.history.runs for each in flaking))
    fixed = cuts[np.isin(order[kept[cuts]], taken)].tolist() if taken else []
    for start, end in pairwise([0, *fixed, len(results)]):
        jumps = list(_gradual(results, cuts, start, end, NEARBY * len(flaking)))
        edges = [start, *(jump.at for jump, _ in jumps), end]
        for first, (jump, likely), last in zip(edges, jumps, edges[2:], strict=False):
            yield Change(
                "worse" if jump.rise else "better",
                runs[kept[jump.at]],
                runs[kept[likely[0] - 1]],
                runs[kept[likely[-1]]],
                count_bad(results[first : jump.at]),
                count_bad(results[jump.at : last]),
                jump.chance,
                tuple(each.history.environment for each in flaking),
            )


def _without_breakages(evidence: Evidence) -> bytes:
    symbols = bytearray(evidence.trunk)
    for column in (column for each in evidence.breakages for column in each.columns):
        symbols[column] = ABSENT
    return bytes(symbols)


def _sudden(results: bytes, fit: Fit) -> Iterator[_Jump]:
    """A rise is placed where failures begin, and a fall where passes do."""
    rises, falls = fit.jumps
    likely = np.maximum(rises[1:] + rises[:-1], falls[1:] + falls[:-1]) >= 0.1
    for step in (np.flatnonzero(likely) + 1).tolist():
        at = int(fit.starts[step])
        if (rise := results[at] != PASSED) == (results[at - 1] == PASSED):
            chances = rises if rise else falls
            yield _Jump(at, rise, min(float(chances[step] + chances[step - 1]), 1))


def _is_visible(results: bytes, jump: _Jump, real: bool, flakes: bool) -> bool:
    """The nearby results show the change. `real` means that it starts or ends a breakage."""
    before, after = results[max(jump.at - NEARBY, 0) : jump.at], results[jump.at : jump.at + NEARBY]
    needed = 2 if jump.rise else 1
    if flakes:
        needed = 3
    if len(after) < needed or (flakes and jump.chance < SURE):
        return False
    if not real:
        return flakes and _moved(results, jump) >= VISIBLE
    if (before[-2:] if jump.rise else after[:2]).strip(b"."):
        return False  # One pass between failures is not a fix, and the next failure is not new.
    # A breakage counts however short the history, unless other failures crowd it.
    around = results[max(jump.at - NEARBY - 4, 0) : jump.at + NEARBY + 4]
    sides = before[-LASTING_RUNS:], after[:LASTING_RUNS]
    clear_cut = all(side.count(PASSED) in (0, LASTING_RUNS) for side in sides)
    return clear_cut or PASSED not in around.strip(b".") or _moved(results, jump) >= VISIBLE


def _gradual(
    results: bytes, all_cuts: Integers, start: int, end: int, nearby: int
) -> Iterator[tuple[_Jump, Integers]]:
    """Each with the places that are at least a tenth as likely as the best."""
    cuts = all_cuts[(all_cuts > start) & (all_cuts < end)]
    # The best place is always beside a failure, so those few show whether to look further.
    bad = np.frombuffer(results, np.uint8)[start:end] != PASSED
    beside = np.flatnonzero(bad[1:] | bad[:-1]) + 1
    if not len(cuts) or not len(beside) or cut_chances(results[start:end], beside).sum() < 0.05:
        return
    chances = cut_chances(results[start:end], cuts - start)
    if (chance := min(float(chances.sum()), 1)) < SURE:
        return
    at = int(cuts[chances.argmax()])
    was, now = count_bad(results[start:at]), count_bad(results[at:end])
    jump = _Jump(at, now.bad * was.results > was.bad * now.results, chance)
    seen = _moved(results, jump, nearby) >= VISIBLE or chance >= BEYOND_DOUBT
    if seen and min(was.results, now.results) >= NEARBY // 2:
        yield from _gradual(results, all_cuts, start, at, nearby)
        yield jump, cuts[chances >= chances.max() / 10]
        yield from _gradual(results, all_cuts, at, end, nearby)


def _moved(results: bytes, jump: _Jump, nearby: int = NEARBY) -> float:
    was, before = count_bad(results[max(jump.at - nearby, 0) : jump.at])
    now, after = count_bad(results[jump.at : jump.at + nearby])
    return (now / after - was / before) * (1 if jump.rise else -1)


def _reach(ratio: float) -> int:
    """How many results it takes to make a place ten times less likely, at this ratio for each."""
    return int(log(0.1) / log(min(ratio, 0.99)))


def count_bad(results: bytes) -> BadCount:
    total = ran(results)
    return BadCount(total - results.count(PASSED), total)
