"""Whether a flake has stopped where it used to happen."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from math import ceil
from operator import truediv
from typing import NamedTuple

from flaketui.analysis.evidence import Evidence
from flaketui.analysis.grid import only, positions, ran
from flaketui.analysis.runs import MUCH_SMALLER, code_ids
from flaketui.arrays import np
from flaketui.model import FAILED, FLAKY, PASSED, SuiteExecution

MIN_CLEAN = 30
"""Real flakes come in bursts, with quiet stretches of up to about this many results between."""
LONGEST_PAUSE = 200
"""A flake that has paused before must stay away twice as long, up to this many results."""
MIN_TO_ESTIMATE = 10
"""With fewer results, an estimate comes mostly from the model's prior, so people are shown none."""
OVERLAP = 2
"""Environments often flake together, so their joint evidence must be this many times enough."""


class Recovery(NamedTuple):
    clean: int
    """Passes since the last flake, where it used to flake."""
    needed: int
    flakes: int
    results_before: int
    at: int
    """The time of its last flake, or of its recovery once that is complete."""
    uncounted: int = 0
    """Later passes that could not have shown the flake, such as those of the test on its own."""

    @property
    def missing(self) -> int:
        return max(self.needed - self.clean, 0)


def recoveries(
    flaking: list[Evidence], test: int, experiments: Sequence[SuiteExecution]
) -> list[Recovery]:
    """For each environment in which a test has flaked. Clean results in one help the others."""
    counted = list(map(_counted, flaking))
    needs = list(map(_needed, flaking))
    if len(flaking) > OVERLAP:
        latest = max(each.history.order[max(each.flakes)] for each in flaking)
        starts = [bisect_right(each.history.order, latest) for each in flaking]
        since = [marks.count(PASSED, start) for marks, start in zip(counted, starts, strict=True)]
        if progress := sum(map(truediv, since, needs)) / OVERLAP:
            for at, each in enumerate(flaking):
                earlier = counted[at].count(PASSED, max(each.flakes), starts[at])
                share = max(ceil(since[at] / progress), MIN_CLEAN // 3)
                needs[at] = min(needs[at], earlier + share)
    return [
        _recovery(*each, test, experiments) for each in zip(flaking, counted, needs, strict=True)
    ]


def overall_recovery(each_environment: Sequence[Recovery]) -> Recovery | None:
    """A streak in one environment is no streak of the test while it flakes in another."""
    slowest = max(each_environment, key=lambda each: (each.missing, each.flakes), default=None)
    if slowest is None or not slowest.missing:
        return slowest
    unfinished = [each for each in each_environment if each.missing]
    shortest = min(unfinished, key=lambda each: (each.clean, each.uncounted))
    return shortest._replace(
        needed=shortest.clean + slowest.missing, at=max(each.at for each in unfinished)
    )


def _needed(evidence: Evidence) -> int:
    flakes, fit = list(evidence.flakes)[-MIN_CLEAN:], evidence.flake_fit
    last = ran(evidence.unexplained[: flakes[-1] + 1]) - 1
    start, end = max(pairwise(flakes), key=lambda pair: pair[1] - pair[0], default=(0, 0))
    pause = ran(evidence.row[start + 1 : end])
    return max(fit.clean_needed(last) if fit else 0, min(2 * pause, LONGEST_PAUSE), MIN_CLEAN)


def _counted(evidence: Evidence) -> bytes:
    """The results that would have shown the flake. A test may need its neighbours to fail."""
    history, row, flakes = evidence.history, evidence.row, list(evidence.flakes)
    if history.all_on_trunk and history.uniform and history.even:
        return row
    smallest = history.sizes[flakes].min()
    large_enough = (history.sizes * MUCH_SMALLER > smallest) & (history.sizes >= min(smallest, 2))
    return only(row, large_enough & history.informative & history.comparable(row, flakes[-1]))


def _recovery(
    evidence: Evidence,
    counted: bytes,
    needed: int,
    test: int,
    experiments: Sequence[SuiteExecution],
) -> Recovery:
    history, row, last = evidence.history, evidence.row, max(evidence.flakes)
    since = bisect_right(history.order, history.order[last])
    clean, at = counted.count(PASSED, since), history.runs[last].ordered_at
    uncounted = row.count(PASSED, since) - clean
    if clean >= needed:
        passes = np.flatnonzero(np.frombuffer(counted, np.uint8)[since:] == PASSED)
        at = history.runs[since + passes[needed - 1]].ordered_at
    elif experiments:
        more, others = _burn_in_passes(evidence, test, at, experiments)
        clean, uncounted = clean + more, uncounted + others
    return Recovery(clean, needed, len(evidence.flakes), ran(row[:since]), at, uncounted)


def _burn_in_passes(
    evidence: Evidence, test: int, since: int, experiments: Sequence[SuiteExecution]
) -> tuple[int, int]:
    """Those that count and those that do not.

    An experiment's pass counts if the same tests made it fail in an earlier one, on other code.
    """
    history = evidence.history
    own = [
        each
        for each in experiments
        if each.marks[test : test + 1].strip(b" -") and each.environment == history.environment
    ]
    failing_sets, failing_code = set(), set()
    counted = others = 0
    for each, code in zip(own, code_ids([each.run for each in own]), strict=True):
        tests = frozenset(at for mark in b".~x" for at in positions(each.marks, mark))
        if each.marks[test] in (FAILED, FLAKY):
            failing_sets.add(tests)
            failing_code.add(code)
            counted = others = 0
        elif each.run.ordered_at > since:
            fair = tests in failing_sets and code not in failing_code
            if fair and history.trunk.is_informative(each.run):
                counted += 1
            else:
                others += 1
    return counted, others
