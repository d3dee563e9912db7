"""Runs that say more about the CI than about any test."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from math import sqrt

from flaketui.analysis.grid import TRUNK, Grid, Track, positions, ran
from flaketui.analysis.signatures import Signature, blames_surroundings
from flaketui.model import ABSENT, FAILED, FLAKY, PASSED, SuiteExecution
from flaketui.times import DAY, HOUR

MIN_TESTS = 5
MIN_EXCESS = 0.15
# In a large suite a smaller share is enough.
MANY_TESTS, MIN_EXCESS_OF_MANY = 20, 0.10
RETRIED_WEIGHT = 0.5
_SMALLEST = 2
MIN_SIGMAS = 4
# A test that goes on failing for longer than both of these is broken, whatever broke with it.
LONGEST_RUNS = 5
LONGEST_TIME = 6 * HOUR
# Unless its error is a refused connection or the like.
LONGEST_TIME_CUT_OFF = 3 * DAY
Errors = Callable[[SuiteExecution], dict[int, Signature]]

_BAD_STREAK = re.compile(rb"[x~](?:[ -]*[x~])*")
_STOPPED_ON_PURPOSE = re.compile(r"maximum allowed failures|No tests found")


@dataclass
class Outage:
    tests: set[int] = field(default_factory=set)
    """The normally passing tests that failed. Empty if only the runner did."""


def find_outages(grid: Grid, errors_in: Errors) -> dict[int, Outage]:
    """By the run's key."""
    errors_in = cache(errors_in)
    outages: dict[int, Outage] = defaultdict(Outage)
    for track in grid.tracks:
        for column, tests in _collapses(track, errors_in).items():
            outages[track.executions[column].run.key].tests.update(tests)
    for key in _runner_failures(grid):
        outages.setdefault(key, Outage())
    return dict(outages)


def _runner_failures(grid: Grid) -> list[int]:
    """An error after most tests ran, such as in a teardown, spoils nothing."""
    failed = {
        run.key: 0
        for run in grid.runs
        if run.error
        and not (_STOPPED_ON_PURPOSE.search(run.error) and grid.run_sizes[grid.order[run.key]])
    }
    for execution in grid.executions:
        if execution.run.key in failed:
            listed = len(execution.marks) - execution.marks.count(ABSENT)
            failed[execution.run.key] += 2 * ran(execution.marks) - listed
    return [key for key, majority in failed.items() if majority <= 0]


def _collapses(track: Track, errors_in: Errors) -> dict[int, list[int]]:
    bad = [
        execution.marks.count(FAILED) + execution.marks.count(FLAKY)
        for execution in track.executions
    ]
    sizes = [ran(execution.marks) for execution in track.executions]
    # Most histories have no execution bad enough to look at closely.
    if not any(
        count >= _SMALLEST and count >= size * MIN_EXCESS_OF_MANY / 2
        for count, size in zip(bad, sizes, strict=True)
    ):
        return {}

    victims: list[list[int]] = [[] for _ in track.executions]
    tests = {
        test
        for execution in track.executions
        for mark in (FAILED, FLAKY)
        for test in positions(execution.marks, mark)
    }
    for test in tests:
        for column in _sudden_failures(track, test, errors_in):
            victims[column].append(test)
    healthy = [
        size - count + len(each) for size, count, each in zip(sizes, bad, victims, strict=True)
    ]
    weights = [
        sum(1 if execution.marks[test] == FAILED else RETRIED_WEIGHT for test in each)
        for execution, each in zip(track.executions, victims, strict=True)
    ]
    shares = [each / total if total else 0 for each, total in zip(weights, healthy, strict=True)]
    ordered = sorted(share for share, total in zip(shares, healthy, strict=True) if total)
    usual = ordered[len(ordered) // 3] if ordered else 0

    collapses = {}
    for column, share in enumerate(shares):
        if share - usual < MIN_EXCESS_OF_MANY:
            continue
        count = sum(_surprise(track, column, test) for test in victims[column])
        errors = (errors_in(track.executions[column])[test] for test in victims[column])
        if count < MIN_TESTS and not (
            len(victims[column]) >= _SMALLEST
            and share == 1
            and all(map(blames_surroundings, errors))
        ):
            continue
        # A burn-in, or a re-run of what failed, holds the worst tests by design.
        if sizes[column] * 4 < max(sizes) and len(track.run_columns[track.order[column]]) > 1:
            continue
        noise = sqrt(usual * (1 - usual) / healthy[column])
        needed = MIN_EXCESS_OF_MANY if count >= MANY_TESTS else MIN_EXCESS
        if share - usual >= max(needed, MIN_SIGMAS * noise):
            collapses[column] = victims[column]
    return {
        column: found
        for column, found in collapses.items()
        if not _is_the_branch_at_fault(track, column, collapses)
        and not _is_the_code_at_fault(track, column, collapses, sizes[column], errors_in)
    }


def _surprise(track: Track, column: int, test: int) -> float:
    """A few flaky tests failing at once is no news, so each counts for as often as it passes."""
    row = track.row(test)
    passing = row.count(PASSED) / (ran(row) - 1)
    return (1 if passing > 0.8 else passing) * (1 if row[column] == FAILED else RETRIED_WEIGHT)


def _sudden_failures(track: Track, test: int, errors_in: Errors) -> list[int]:
    """Where a test that mostly passes failed, and not for long."""
    row = track.row(test)
    if row.count(PASSED) * 2 < ran(row):
        return []
    columns = []
    for streak in _BAD_STREAK.finditer(row):
        first, last = streak.start(), streak.end() - 1
        members = [column for column in range(first, last + 1) if row[column] in b"x~"]
        lasted = track.executions[last].run.ordered_at - track.executions[first].run.ordered_at
        if (
            len({track.order[column] for column in members}) <= LONGEST_RUNS
            or (lasted <= LONGEST_TIME and PASSED in row[last:])
            or (
                lasted <= LONGEST_TIME_CUT_OFF
                and blames_surroundings(errors_in(track.executions[first])[test])
            )
        ):
            columns += members
    return columns


def _is_the_code_at_fault(
    track: Track, column: int, collapses: dict[int, list[int]], size: int, errors_in: Errors
) -> bool:
    """Errors with nothing in common, on a pull request or in run after run up to the newest."""
    tests, errors = collapses[column], errors_in(track.executions[column])
    commonest = Counter(errors[test].family for test in tests).most_common(1)[0][1]
    if commonest * 2 >= len(tests) or any(blames_surroundings(errors[test]) for test in tests):
        return False
    if track.line_names[column] != TRUNK:
        return len(tests) * 2 < size
    trunk = track.lines[TRUNK].columns
    since = [each for each in trunk if each >= column] if column != trunk[-1] else trunk[-2:]
    return len(since) > 1 and all(
        len(set(tests).intersection(collapses.get(each, ()))) >= 0.8 * len(tests) for each in since
    )


def _is_the_branch_at_fault(track: Track, column: int, collapses: dict[int, list[int]]) -> bool:
    """The same tests fail twice on one branch, and are fine elsewhere in between."""
    name = track.line_names[column]
    if name == TRUNK:
        return False
    tests = set(collapses[column])
    for other in track.lines[name].columns:
        if other != column and other in collapses:
            between = range(min(column, other) + 1, max(column, other))
            again = len(tests.intersection(collapses[other])) >= 0.8 * len(tests)
            if again and any(each not in collapses for each in between):
                return True
    return False
