"""Tests that fail in the same runs, far more often than their rates explain."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from flaketui.analysis.stats import chance_of_at_least

MIN_SHARED = 3
MIN_OVERLAP = 0.4
BY_CHANCE = 0.001


class Companion(NamedTuple):
    test: int
    shared_runs: int


class Together:
    def __init__(self, bad_runs: Mapping[int, set[int]], runs: int) -> None:
        self._bad_runs = bad_runs
        self._runs = runs
        self._tests: dict[int, list[int]] = defaultdict(list)
        for test, each in bad_runs.items():
            for run in each:
                self._tests[run].append(test)

    def companions(self, test: int) -> list[Companion]:
        mine = self._bad_runs.get(test, set())
        shared = Counter(other for run in mine for other in self._tests[run])
        found = []
        for other, both in shared.items():
            theirs = len(self._bad_runs[other])
            if (
                other == test
                or both < MIN_SHARED
                or both < MIN_OVERLAP * (len(mine) + theirs - both)
            ):
                continue
            if chance_of_at_least(both, len(mine), theirs / self._runs) < BY_CHANCE:
                found.append(Companion(other, both))
        return found
