"""Circumstances in which a flake fails more often than chance can explain.

Each candidate splits the test's results in two, and Fisher's exact test asks how often chance
alone would put so many of the failures on one side. Thousands of candidates may be tried, so the
allowed risk is divided among them. Following Tarone (1990), a candidate that is too rare or too
common to pass whatever happened takes no share of it.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from math import comb
from typing import Generic, NamedTuple, TypeVar

FALSE_ALARMS = 0.015
"""The chance that a purely random flake gets any condition."""
LEAST_RATIO = 2
"""A condition that does not double the failure rate is of no help in reproducing it."""

Candidate = TypeVar("Candidate", bound=Hashable)


class Association(NamedTuple, Generic[Candidate]):
    candidate: Candidate
    present: tuple[int, int]
    absent: tuple[int, int]
    """Failures, of all results."""
    chance: float


class CandidateCounts(Generic[Candidate]):
    """How often each candidate held, among the failures and among the passes."""

    def __init__(self) -> None:
        self._in_failures: Counter[Candidate] = Counter()
        self._in_passes: Counter[Candidate] = Counter()
        self._failures = self._passes = 0

    def add(self, failed: bool, candidates: Iterable[Candidate], times: int = 1) -> None:
        held = candidates if times == 1 else dict.fromkeys(candidates, times)
        if failed:
            self._failures += times
            self._in_failures.update(held)
        else:
            self._passes += times
            self._in_passes.update(held)

    @property
    def results(self) -> tuple[int, int]:
        """The numbers of passes and of failures."""
        return self._passes, self._failures

    def varying(self) -> dict[Candidate, tuple[int, int]]:
        """The failures and the passes of each that held in some results and not in others."""
        failed, passed, total = self._in_failures, self._in_passes, self._passes + self._failures
        counts = ((e, (failed.get(e, 0), passed.get(e, 0))) for e in failed.keys() | passed.keys())
        return {each: pair for each, pair in counts if sum(pair) < total}


def strongest(
    counts: Mapping[Candidate, tuple[int, int]], results: Sequence[int], risk: float
) -> list[Association[Candidate]]:
    """The candidates that tie for the strongest association, if it survives the correction.

    `results` are the numbers of passes and of failures.
    """
    passes, failures = results
    tables = Counter(counts.values())
    best_case = sorted(
        (_chance(most := min(a + b, failures), a + b - most, failures, passes), tried)
        for (a, b), tried in tables.items()
    )
    # The fewest shares that leave no more candidates able to pass than there are shares.
    shares = 0
    for least, tried in best_case:
        if least * (shares + 1) > risk:
            break
        shares = min(shares + tried, int(risk / max(least, 1e-300)))
    helpful = [
        (a, b)
        for a, b in tables
        if a * (failures + passes - a - b) >= LEAST_RATIO * (failures - a) * (a + b)
    ]
    best = min(helpful, key=lambda table: (_chance(*table, failures, passes), table), default=None)
    if best is None or (chance := _chance(*best, failures, passes)) * (shares + 1) > risk:
        return []
    failed, passed = best
    present = failed, failed + passed
    absent = failures - failed, failures + passes - failed - passed
    return [Association(each, present, absent, chance) for each in counts if counts[each] == best]


@lru_cache(maxsize=2**14)
def _chance(failed: int, passed: int, failures: int, passes: int) -> float:
    """Of at least so many failures among the results in which a candidate held."""
    held = failed + passed
    ways = sum(
        comb(failures, each) * comb(passes, held - each)
        for each in range(failed, min(held, failures) + 1)
    )
    return ways / comb(failures + passes, held)
