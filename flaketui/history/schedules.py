"""Around a result: the tests before it and beside it, and how the runner was started."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

from flaketui.model import SKIPPED, Pairs, SuiteExecution
from flaketui.store import queries, timelines
from flaketui.store.database import Store
from flaketui.store.queries import Renames
from flaketui.store.timelines import Timeline

_IS_SKIP = bytes(mark == SKIPPED for mark in range(256))


class Circumstances(NamedTuple):
    schedule: "Schedule"
    at: int
    """The result's index in the schedule."""

    @property
    def started_at(self) -> int | None:
        return self.schedule.starts[self.at] if self.schedule.starts else None

    @property
    def duration_ms(self) -> int:
        return self.schedule.duration_ms(self.at)

    @property
    def parameters(self) -> dict[str, str]:
        return self.schedule.parameters

    @property
    def queue(self) -> tuple[int, ...]:
        return self.schedule.queue(self.at)

    @property
    def earlier(self) -> tuple[int, ...] | None:
        """The tests that ran before it on its worker, in order."""
        return self.schedule.before(self.at)

    def beside(self, length: int) -> list[int] | None:
        """The tests on other workers during its first `length` milliseconds."""
        return self.schedule.beside(self.at, length)


class Schedule:
    """One report's timeline, indexed for questions about single tests."""

    def __init__(
        self,
        store: Store,
        renames: Renames,
        execution: SuiteExecution,
        timeline: Timeline,
        parameters: Pairs,
    ) -> None:
        self._store, self._renames, self._execution = store, renames, execution
        self.tests = timeline.tests
        self._positions, self._workers, self.starts = timeline.columns
        self.parameters = dict(parameters)
        if self._workers and "workers" not in self.parameters:
            self.parameters["workers"] = str(len(set(self._workers) - {None}))

    @cached_property
    def _queues(self) -> Mapping[int | None, tuple[int, ...]]:
        skipped = self._execution.marks.translate(_IS_SKIP)
        positions, workers = tuple(self._positions or ()), tuple(self._workers or ())
        return _queues(tuple(self.tests), positions, workers, skipped)

    def queue(self, index: int) -> tuple[int, ...]:
        """The tests of that result's worker. Runs in one order share the very same tuple."""
        return self._queues.get(self._workers[index] if self._workers else None, ())

    def before(self, index: int) -> tuple[int, ...] | None:
        queue = self.queue(index)
        return queue[: queue.index(self.tests[index])] if self.tests[index] in queue else None

    @cached_property
    def _spans(self) -> list[tuple[int, int, int, int]]:
        """Start, end, worker and test, by start. Empty unless several workers ran."""
        if not self.starts or not self._workers or len(set(self._workers)) < 2:
            return []
        rows = zip(self.starts, self._workers, self.tests, strict=True)
        return sorted(
            (start, start + self._durations[test], worker or 0, test)
            for start, worker, test in rows
            if start
        )

    @cached_property
    def _durations(self) -> Sequence[int]:
        return dict(queries.durations_in(self._store, [self._execution], self._renames))[
            self._execution.key
        ]

    def duration_ms(self, index: int) -> int:
        """0 where nothing ran beside it, since then it does not matter."""
        return max(self._durations[self.tests[index]], 0) if self._spans else 0

    def beside(self, index: int, length: int) -> list[int] | None:
        if not self.starts or not self._workers or not (start := self.starts[index]):
            return None
        spans, own = self._spans, self._workers[index]
        near = spans[
            bisect_left(spans, (start - self._longest,)) : bisect_left(spans, (start + length + 1,))
        ]
        return [test for _, end, worker, test in near if end >= start and worker != own]

    @cached_property
    def _longest(self) -> int:
        return max((end - start for start, end, *_ in self._spans), default=0)


@lru_cache(maxsize=16)
def _queues(
    tests: tuple[int, ...],
    positions: tuple[int | None, ...],
    workers: tuple[int | None, ...],
    skipped: bytes,
) -> Mapping[int | None, tuple[int, ...]]:
    """Each worker's tests, in order. A test that was skipped changed nothing."""
    ran = [at for at, each in enumerate(positions) if each is not None and not skipped[tests[at]]]
    queues = defaultdict(list)
    for index in sorted(ran, key=lambda each: positions[each] or 0):
        queues[workers[index] if workers else None].append(tests[index])
    return {worker: tuple(queue) for worker, queue in queues.items()}


class Schedules:
    """Reads each execution's timelines once, however many tests ask about it."""

    def __init__(self, store: Store, renames: Renames) -> None:
        self._store, self._renames = store, renames
        self._read: dict[int, list[Schedule]] = {}

    def of(self, executions: Sequence[SuiteExecution], test: int) -> list[Circumstances | None]:
        self._load({each.key: each for each in executions if each.key not in self._read})
        found: list[Circumstances | None] = []
        at = 0
        for each in executions:
            found.append(around := self._holding(self._read[each.key], test, at))
            at = around.at if around else at
        return found

    @staticmethod
    def _holding(schedules: Iterable[Schedule], test: int, likely: int) -> Circumstances | None:
        """A test mostly stands where it stood in the run before, which saves a search."""
        for schedule in schedules:
            tests = schedule.tests
            if likely < len(tests) and tests[likely] == test:
                return Circumstances(schedule, likely)
            with suppress(ValueError):
                return Circumstances(schedule, tests.index(test))
        return None

    def _load(self, executions: dict[int, SuiteExecution]) -> None:
        if executions:
            found = timelines.timelines_of(self._store, executions.values(), self._renames)
            parameters = timelines.parameters_of(self._store, found)
            self._read.update((key, []) for key in executions)
            for each in found:
                self._read[each.execution].append(
                    Schedule(
                        self._store,
                        self._renames,
                        executions[each.execution],
                        each,
                        parameters[each.report],
                    )
                )
