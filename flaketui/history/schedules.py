"""The tests that ran before a result or beside it, and how the runner was started."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from flaketui.arrays import NDArray, np
from flaketui.model import SKIPPED, Pairs, SuiteExecution
from flaketui.store import queries, timelines
from flaketui.store.database import Store
from flaketui.store.queries import Renames
from flaketui.store.timelines import Column, ReportTimeline

_UNKNOWN = -1
Numbers = NDArray[np.int64]


class TestPosition(NamedTuple):
    """One result's place in its report's schedule."""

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
        source: "Schedules",
        execution: SuiteExecution,
        timeline: ReportTimeline,
        parameters: Pairs,
    ) -> None:
        self._source, self._execution = source, execution
        self.tests = timeline.tests
        self._columns = timeline.columns
        self.starts = timeline.columns.starts
        self._worker_count = len(set(timeline.columns.workers or ()) - {None})
        self._queues: dict[int, tuple[int, ...]] = {}
        self.parameters = dict(parameters)
        if timeline.columns.workers and "workers" not in self.parameters:
            self.parameters["workers"] = str(self._worker_count)

    def _numbers(self, column: Column | None) -> Numbers:
        if column is None:
            return np.full(len(self.tests), _UNKNOWN, np.int64)
        if isinstance(column, list):  # only a list can hold None
            column = [_UNKNOWN if each is None else each for each in column]
        return np.asarray(column, np.int64)

    @cached_property
    def _tests(self) -> Numbers:
        return np.asarray(self.tests, np.int64)

    @cached_property
    def _workers(self) -> Numbers:
        return self._numbers(self._columns.workers)

    @cached_property
    def _starts(self) -> Numbers:
        return self._numbers(self.starts)

    @cached_property
    def _in_order(self) -> NDArray[np.intp]:
        """The indexes of the results that ran, by position. A skipped test affects no other."""
        positions = self._numbers(self._columns.positions)
        marks = np.frombuffer(self._execution.marks, np.uint8)[self._tests]
        ran = np.flatnonzero((positions != _UNKNOWN) & (marks != SKIPPED))
        return ran[np.argsort(positions[ran], kind="stable")]

    def queue(self, index: int) -> tuple[int, ...]:
        """The tests of that result's worker, in order. Equal queues are one object."""
        worker = int(self._workers[index])
        if worker not in self._queues:
            own = self._in_order[self._workers[self._in_order] == worker]
            self._queues[worker] = self._source.interned(self._tests[own])
        return self._queues[worker]

    def before(self, index: int) -> tuple[int, ...] | None:
        queue = self.queue(index)
        return queue[: queue.index(self.tests[index])] if self.tests[index] in queue else None

    @cached_property
    def _is_parallel(self) -> bool:
        return any(self.starts or ()) and len(set(self._columns.workers or ())) > 1

    @cached_property
    def _durations(self) -> Numbers:
        return np.asarray(self._source.durations(self._execution), np.int64)[self._tests]

    def duration_ms(self, index: int) -> int:
        """0 where nothing ran beside it, since then it does not matter."""
        return max(int(self._durations[index]), 0) if self._is_parallel else 0

    def beside(self, index: int, length: int) -> list[int] | None:
        if not self.starts or not self._columns.workers or not (start := self.starts[index]):
            return None
        if not self._is_parallel:
            return []
        starts = self._starts
        overlaps = (starts > 0) & (starts <= start + length) & (starts + self._durations >= start)
        return list(self._tests[overlaps & (self._workers != self._workers[index])].tolist())


class Schedules:
    """Reads each execution's timelines once, however many tests ask about it."""

    def __init__(self, store: Store, renames: Renames) -> None:
        self._store, self._renames = store, renames
        self._by_execution: dict[int, list[Schedule]] = {}
        self._queues: dict[bytes, tuple[int, ...]] = {}

    def of(self, executions: Sequence[SuiteExecution], test: int) -> list[TestPosition | None]:
        self._load({each.key: each for each in executions if each.key not in self._by_execution})
        found: list[TestPosition | None] = []
        at = 0
        for each in executions:
            found.append(placement := _find(self._by_execution[each.key], test, at))
            at = placement.at if placement else at
        return found

    def durations(self, execution: SuiteExecution) -> Sequence[int]:
        return dict(queries.durations_in(self._store, [execution], self._renames))[execution.key]

    def interned(self, queue: Numbers) -> tuple[int, ...]:
        """Most suites keep their order, so thousands of runs can share one tuple."""
        key = queue.tobytes()
        if key not in self._queues:
            self._queues[key] = tuple(queue.tolist())
        return self._queues[key]

    def _load(self, executions: dict[int, SuiteExecution]) -> None:
        if executions:
            found = timelines.timelines_of(self._store, executions.values(), self._renames)
            parameters = timelines.parameters_of(self._store, found)
            self._by_execution.update((key, []) for key in executions)
            for each in found:
                schedule = Schedule(self, executions[each.execution], each, parameters[each.report])
                self._by_execution[each.execution].append(schedule)


def _find(schedules: Iterable[Schedule], test: int, likely: int) -> TestPosition | None:
    """A test usually has the same index as in the run before, which saves a search."""
    for schedule in schedules:
        tests = schedule.tests
        if likely < len(tests) and tests[likely] == test:
            return TestPosition(schedule, likely)
        with suppress(ValueError):
            return TestPosition(schedule, tests.index(test))
    return None
