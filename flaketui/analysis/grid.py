"""Results as a grid: for each environment, a column per execution and a row per test."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import count
from operator import itemgetter

from flaketui.analysis.runs import Trunk, code_ids, suite_numbers
from flaketui.arrays import NDArray, np
from flaketui.identity.masks import keys_in, mask_of
from flaketui.model import ABSENT, FAILED, FLAKY, PASSED, SKIPPED, Environment, Run, SuiteExecution

Mask = NDArray[np.bool_]


def ran(marks: bytes) -> int:
    """How many of the marks are results: a skip is not one."""
    return len(marks.translate(None, b" -") if ABSENT in marks or SKIPPED in marks else marks)


def positions(marks: bytes, mark: int) -> list[int]:
    found = []
    position = marks.find(mark)
    while position >= 0:
        found.append(position)
        position = marks.find(mark, position + 1)
    return found


def picker(indexes: Sequence[int]) -> Callable[[bytes], bytes]:
    if not indexes or indexes[-1] - indexes[0] == len(indexes) - 1:
        return itemgetter(slice(indexes[0], indexes[-1] + 1) if indexes else slice(0))
    pick = itemgetter(*indexes)
    return lambda marks: bytes(pick(marks))


def only(marks: bytes, kept: Mask) -> bytes:
    """The marks, blank wherever they are not kept."""
    return np.where(kept, np.frombuffer(marks, np.uint8), np.uint8(ABSENT)).tobytes()


class EnvironmentHistory:
    """One environment's executions, oldest first."""

    def __init__(
        self, environment: Environment, executions: list[SuiteExecution], grid: "Grid"
    ) -> None:
        self.environment = environment
        self.executions = executions
        self.runs = [execution.run for execution in executions]
        self.order = [grid.order[run.key] for run in self.runs]
        """Each column's run, as its position among the grid's runs."""
        self.order_array = np.array(self.order)
        self.positions = grid.order
        self.trunk = grid.trunk
        # A package of a large repository has few of its tests, and only those take up room.
        self.tests = np.array(keys_in(mask_of(executions)), np.intp)
        self.cells = np.empty((len(executions), len(self.tests)), np.uint8)
        """The marks by column, and then in the order of `tests`."""
        width = max(len(each.marks) for each in executions)
        for column, each in zip(self.cells, executions, strict=True):
            np.frombuffer(each.marks.ljust(width), np.uint8).take(self.tests, 0, column, "clip")
        self._indexes = dict(zip(self.tests.tolist(), count(), strict=False))

    def row(self, test: int) -> bytes:
        if (index := self._indexes.get(test)) is None:
            return bytes([ABSENT]) * len(self.executions)
        return self.cells[:, index].tobytes()

    @cached_property
    def counts(self) -> dict[int, tuple[int, int, int]]:
        """By test, how often it passed, flaked and failed."""
        cells, totals = self.cells, np.zeros((3, len(self.tests)), np.int64)
        # Sums of at most 255 rows fit in a byte, and bytes add several times faster.
        for start in range(0, len(cells), 255):
            for total, mark in zip(totals, (PASSED, FLAKY, FAILED), strict=True):
                total += (cells[start : start + 255] == mark).view(np.uint8).sum(0, np.uint8)
        return dict(zip(self._indexes, zip(*totals.tolist(), strict=True), strict=True))

    def longest_absence(self, row: bytes) -> int:
        """The most trunk columns in a row that lack the test, between two that list it."""
        marks = row if self.all_on_trunk else np.frombuffer(row, np.uint8)[self.on_trunk].tobytes()
        return max(map(len, re.findall(rb" +", marks.strip())), default=0)

    @cached_property
    def on_trunk(self) -> Mask:
        """Where tests share a name, only the first copy counts: it has the worst outcome."""
        return np.array(
            [self.trunk.includes(each.run) and not each.copy for each in self.executions]
        )

    @cached_property
    def all_on_trunk(self) -> bool:
        return bool(self.on_trunk.all())

    @cached_property
    def informative(self) -> Mask:
        """The columns whose failures can be a sign of flakiness."""
        return np.array(
            [self.trunk.is_informative(each.run) and not each.copy for each in self.executions]
        )

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        return np.array([ran(execution.marks) for execution in self.executions])

    @cached_property
    def even(self) -> bool:
        """No execution is much smaller than another."""
        return bool(self.sizes.min() * 2 > self.sizes.max())

    @cached_property
    def run_columns(self) -> dict[int, list[int]]:
        columns: dict[int, list[int]] = defaultdict(list)
        for column, run in enumerate(self.order):
            columns[run].append(column)
        return dict(columns)

    @cached_property
    def same_code(self) -> list[list[int]]:
        """The groups of two or more columns that are known to have tested the very same code."""
        groups: dict[object, list[int]] = defaultdict(list)
        for column, name in enumerate(code_ids(self.runs)):
            if not self.executions[column].copy:
                groups[name].append(column)
        return [group for group in groups.values() if len(group) > 1]

    @cached_property
    def group_of(self) -> dict[int, int]:
        """By column, its place in `same_code`."""
        return {column: at for at, group in enumerate(self.same_code) for column in group}

    def comparable(self, row: bytes, failed: NDArray[np.intp] | int) -> Mask:
        """Whether a pass in each column may clear the failure in `failed`, or in its own of them.

        One test id may stand for several tests: in two suites, two workflows or two packages.
        """
        suites, workflows, namesakes = self._settings
        alike: Mask = suites == suites[failed]
        alike &= (workflows == workflows[failed]) | (workflows == 0) | (workflows[failed] == 0)
        if len(namesakes):
            order = self.order_array
            present = namesakes[np.frombuffer(row, np.uint8)[namesakes] != ABSENT]
            copies = np.bincount(order[present], minlength=order[-1] + 1)[order]
            alike &= copies >= copies[failed]
        return alike

    @cached_property
    def uniform(self) -> bool:
        """Every column is comparable with every other."""
        suites, workflows, namesakes = self._settings
        return not (suites.any() or workflows.max() > 1 or len(namesakes))

    @cached_property
    def _settings(self) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
        numbers: dict[str | None, int] = {None: 0}
        return (
            np.array(suite_numbers(self.executions)),
            np.array([numbers.setdefault(run.workflow, len(numbers)) for run in self.runs]),
            np.flatnonzero([each.copy > 0 and not each.repeat for each in self.executions]),
        )


class Grid:
    def __init__(self, runs: list[Run], executions: list[SuiteExecution], trunk: Trunk) -> None:
        self.runs = runs
        self.executions = executions
        self.trunk = trunk
        self.order = {run.key: position for position, run in enumerate(runs)}

    @cached_property
    def histories(self) -> list[EnvironmentHistory]:
        by_environment: dict[Environment, list[SuiteExecution]] = defaultdict(list)
        for execution in self.executions:
            by_environment[execution.environment].append(execution)
        names = sorted(by_environment, key=lambda each: each.order)
        return [EnvironmentHistory(name, by_environment[name], self) for name in names]

    @cached_property
    def histories_of(self) -> dict[int, list[EnvironmentHistory]]:
        """By test, the environments that list it."""
        by_test = defaultdict(list)
        for history in self.histories:
            for test in history.tests.tolist():
                by_test[test].append(history)
        return dict(by_test)

    def rows(self, test: int) -> Iterator[tuple[EnvironmentHistory, bytes]]:
        """The test's marks in each environment that has any."""
        return ((history, history.row(test)) for history in self.histories_of.get(test, ()))

    @cached_property
    def run_sizes(self) -> NDArray[np.intp]:
        sizes = [0] * len(self.runs)
        for execution in self.executions:
            size = len(execution.marks) - execution.marks.count(ABSENT)
            position = self.order[execution.run.key]
            sizes[position] = max(sizes[position], size)
        return np.array(sizes)
