"""Tests that fail in the same runs, far more often than their rates explain."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from flaketui.analysis.stats import chance_of_at_least
from flaketui.arrays import np

MIN_SHARED = 3
MIN_OVERLAP = 0.4
BY_CHANCE = 0.001
MOST_LISTED = 20
"""A group of a thousand tests would otherwise list a million pairs."""


class Companion(NamedTuple):
    test: int
    shared_runs: int


class Companions(NamedTuple):
    total: int
    closest: list[Companion]


class CoFailures:
    def __init__(self, bad_runs: Mapping[int, frozenset[int]], runs: int) -> None:
        """Where companions tie, they keep the order of `bad_runs`."""
        self._bad_runs = {test: each for test, each in bad_runs.items() if len(each) >= MIN_SHARED}
        self._runs = runs
        self._tests = list(self._bad_runs)
        self._sizes = np.array([len(each) for each in self._bad_runs.values()])
        struck = defaultdict(list)
        for index, each in enumerate(self._bad_runs.values()):
            for run in each:
                struck[run].append(index)
        self._struck = {run: np.array(each) for run, each in struck.items()}
        self._sharing: dict[frozenset[int], Companions] = {}

    def companions(self, test: int) -> Companions:
        if (mine := self._bad_runs.get(test)) is None:
            return Companions(0, [])
        if mine not in self._sharing:
            self._sharing[mine] = self._share(mine)
        total, closest = self._sharing[mine]
        others = [each for each in closest if each.test != test][:MOST_LISTED]
        return Companions(total - _unlikely(len(mine), len(mine), len(mine), self._runs), others)

    def _share(self, mine: frozenset[int]) -> Companions:
        """The tests that fail with one that fails in these runs, itself included."""
        struck = np.concatenate([self._struck[run] for run in mine])
        shared = np.bincount(struck, minlength=len(self._tests))
        union = len(mine) + self._sizes - shared
        near = np.flatnonzero((shared >= MIN_SHARED) & (shared >= MIN_OVERLAP * union))
        # The chance depends on two counts alone, so it is worked out once for each pair of them.
        pairs = shared[near] * (self._runs + 1) + self._sizes[near]
        sure = [
            pair
            for pair in np.unique(pairs).tolist()
            if _unlikely(pair // (self._runs + 1), len(mine), pair % (self._runs + 1), self._runs)
        ]
        found = near[np.isin(pairs, sure)]
        closest = found[np.argsort(-shared[found], kind="stable")[: MOST_LISTED + 1]]
        return Companions(
            len(found), [Companion(self._tests[each], int(shared[each])) for each in closest]
        )


@lru_cache(maxsize=2**16)
def _unlikely(both: int, mine: int, theirs: int, runs: int) -> bool:
    return chance_of_at_least(both, mine, theirs / runs) < BY_CHANCE
