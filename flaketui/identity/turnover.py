"""Finds turnovers: points in a history where some tests vanished for good and others first
appeared."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from flaketui.identity.masks import keys_in, mask_of
from flaketui.model import Run, SuiteExecution

_RUNS_SEARCHED = 30
"""How far back to look for the last run of the same suite, past other suites and partial runs."""


class Turnover(NamedTuple):
    before: Run
    after: Run
    vanished: list[int]
    appeared: list[int]
    stayed: int
    """The tests in both runs, as a bit mask. If there are none, the runs may be of different
    suites."""


class Presence:
    """Which tests each run listed."""

    def __init__(self, executions: list[SuiteExecution]) -> None:
        """`executions` are the whole history, oldest first."""
        grouped = groupby(executions, attrgetter("run"))
        self._runs = [(run, mask_of(each)) for run, each in grouped if run.kind != "experiment"]
        branches = Counter(run.branch for run, _ in self._runs)
        self._trunk = branches.most_common(1)[0][0] if branches else None

    def _branch(self, run: Run) -> str | None:
        return run.branch or self._trunk

    def ran_together(self, one: int, other: int) -> bool:
        both = 1 << one | 1 << other
        return any(mask & both == both for mask in self._distinct)

    @cached_property
    def _distinct(self) -> set[int]:
        return {mask for _, mask in self._runs}

    def is_present_name(self, old: int, new: int) -> bool:
        """Whether `new` has reached the trunk, or else is the name that ran last."""
        on_trunk, last = self._last_seen
        return new in on_trunk or last.get(new, -1) >= last.get(old, -1)

    @cached_property
    def _last_seen(self) -> tuple[set[int], dict[int, int]]:
        on_trunk = seen = 0
        last: dict[int, int] = {}
        for position, (run, mask) in reversed(list(enumerate(self._runs))):
            last.update(dict.fromkeys(keys_in(mask & ~seen), position))
            seen |= mask
            on_trunk |= mask if self._branch(run) == self._trunk else 0
        return set(keys_in(on_trunk)), last

    def turnovers(self) -> Iterator[Turnover]:
        """The turnovers, oldest first. A branch's first run is compared with the trunk."""
        if len(self._distinct) < 2:
            return
        to_come = self._to_come()
        earlier: dict[str | None, list[tuple[Run, int]]] = defaultdict(list)
        seen: dict[str | None, int] = defaultdict(int)
        for position, (run, mask) in enumerate(self._runs):
            branch = self._branch(run)
            own, trunk = earlier[branch], earlier[self._trunk]
            recent = (own[-_RUNS_SEARCHED:] or trunk[-_RUNS_SEARCHED:])[::-1]
            own.append((run, mask))
            appeared = mask & ~seen[branch] & ~seen[self._trunk]
            if not recent or not appeared:
                seen[branch] |= mask
                continue
            # Compare with the recent run that shares the most tests. The latest run may be of
            # another suite, or of a single test.
            before, listed = max(recent, key=lambda each: (each[1] & mask).bit_count())
            if not listed & mask:
                before, listed = max(
                    recent, key=lambda each: each[1].bit_count() == mask.bit_count()
                )
            else:
                seen[branch] |= mask
            appeared &= ~listed
            if appeared and (vanished := listed & ~to_come[position]):
                yield Turnover(before, run, keys_in(vanished), keys_in(appeared), listed & mask)

    def _to_come(self) -> list[int]:
        """For each run, the tests that it or a later run of its branch lists."""
        later: dict[str | None, int] = defaultdict(int)
        found = []
        for run, mask in reversed(self._runs):
            if mask & ~later[self._branch(run)]:
                later[self._branch(run)] |= mask
            found.append(later[self._branch(run)])
        return found[::-1]
