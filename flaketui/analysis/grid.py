"""Results as a grid: for each environment, a column an execution and a row of marks a test."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from operator import itemgetter

from flaketui.model import (
    ABSENT,
    FAILED,
    FLAKY,
    PASSED,
    Environment,
    Run,
    SuiteExecution,
    same_commit,
)

USUAL_TRUNKS = ("main", "master", "trunk", "develop")
TRUNK = ""
"""The name of the default branch's line. Runs with no branch are on it too."""
RAN = bytes(mark in (PASSED, FLAKY, FAILED) for mark in range(256))
"""Translates marks into whether each is a result."""


def trunk_of(runs: Sequence[Run]) -> str | None:
    branches = Counter(run.branch for run in runs)
    usual = [name for name in USUAL_TRUNKS if name in branches]
    if usual:
        return usual[0]
    # With pull requests alone, none of them is the default branch.
    commonest = branches.most_common(2)
    if len(commonest) == 1 or (commonest and commonest[0][1] >= 2 * commonest[1][1]):
        return commonest[0][0]
    return None


def ran(marks: bytes) -> int:
    """How many of the marks are results: a skip is none."""
    return marks.count(PASSED) + marks.count(FAILED) + marks.count(FLAKY)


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


class Line:
    """The columns of one branch."""

    def __init__(self, name: str, columns: list[int]) -> None:
        self.name = name
        self.columns = columns
        self.pick = picker(columns)


class Track:
    """One environment's executions, oldest first."""

    def __init__(
        self, environment: Environment, executions: list[SuiteExecution], grid: "Grid"
    ) -> None:
        self.environment = environment
        self.executions = executions
        self.order = [grid.order[execution.run.key] for execution in executions]
        """Each column's run, as its position among the grid's runs."""
        self._trunk = grid.trunk
        on_trunk = sum(execution.run.branch in (None, grid.trunk) for execution in executions)
        self.pooled = on_trunk * 10 < len(executions)
        """CI runs on pull requests alone, so all of them together stand for the trunk."""
        self._width = max(len(execution.marks) for execution in executions)
        self._cells = b"".join(execution.marks.ljust(self._width) for execution in executions)

    def row(self, test: int) -> bytes:
        if test >= self._width:
            return bytes([ABSENT]) * len(self.executions)
        return self._cells[test :: self._width]

    @cached_property
    def lines(self) -> dict[str, Line]:
        columns: dict[str, list[int]] = defaultdict(list, {TRUNK: []})
        for column, name in enumerate(self.line_names):
            columns[name].append(column)
        return {name: Line(name, each) for name, each in columns.items()}

    @cached_property
    def line_names(self) -> list[str]:
        return [
            TRUNK
            if self.pooled or execution.run.branch == self._trunk
            else execution.run.branch or TRUNK
            for execution in self.executions
        ]

    @cached_property
    def trunk_trials(self) -> list[tuple[int, int]]:
        """The run and the repeat of each of the trunk's columns."""
        return [
            (self.order[each], self.executions[each].repeat) for each in self.lines[TRUNK].columns
        ]

    @cached_property
    def run_columns(self) -> dict[int, list[int]]:
        columns: dict[int, list[int]] = defaultdict(list)
        for column, run in enumerate(self.order):
            columns[run].append(column)
        return dict(columns)

    @cached_property
    def same_code(self) -> list[list[int]]:
        """For each column, the columns known to have tested the very same code."""
        groups: dict[object, list[int]] = defaultdict(list)
        full_ids = _full_ids(
            {execution.run.commit for execution in self.executions if execution.run.commit}
        )
        names = [_code_of(execution.run, full_ids) for execution in self.executions]
        for column, name in enumerate(names):
            groups[name].append(column)
        return [groups[name] for name in names]

    @cached_property
    def repeats_code(self) -> bool:
        return any(len(group) > 1 for group in self.same_code)

    @cached_property
    def has_copies(self) -> bool:
        return any(execution.copy for execution in self.executions)


def _code_of(run: Run, full_ids: dict[str, str]) -> object:
    if not run.commit or run.dirty:
        return run.key
    # Running a pull request's job again keeps its merge commit. Another build may merge anew.
    return (run.label.partition(".")[0], run.commit) if run.merged else full_ids[run.commit]


def _full_ids(commits: set[str]) -> dict[str, str]:
    """One commit may be written both in full and abbreviated."""
    full_ids, longest = {}, ""
    for commit in sorted(commits, reverse=True):
        if not longest or not same_commit(commit, longest):
            longest = commit
        full_ids[commit] = longest
    return full_ids


class Grid:
    def __init__(
        self, runs: list[Run], executions: list[SuiteExecution], trunk: str | None
    ) -> None:
        self.runs = runs
        self.executions = executions
        self.trunk = trunk
        self.order = {run.key: position for position, run in enumerate(runs)}
        by_environment: dict[Environment, list[SuiteExecution]] = defaultdict(list)
        for execution in executions:
            by_environment[execution.environment].append(execution)
        names = sorted(by_environment, key=lambda each: each.order)
        self.tracks = [Track(name, by_environment[name], self) for name in names]

    def rows(self, test: int) -> Iterator[tuple[Track, bytes]]:
        """The test's marks in each environment that has any."""
        for track in self.tracks:
            row = track.row(test)
            if not row.isspace():
                yield track, row

    @cached_property
    def run_sizes(self) -> list[int]:
        sizes = [0] * len(self.runs)
        for execution in self.executions:
            size = len(execution.marks) - execution.marks.count(ABSENT)
            position = self.order[execution.run.key]
            sizes[position] = max(sizes[position], size)
        return sizes
