"""Finds outages: runs in which the runner, or many normally passing tests at once, failed."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from itertools import takewhile
from math import sqrt
from typing import NamedTuple

from flaketui.analysis.grid import EnvironmentHistory, Grid, only, ran
from flaketui.analysis.runs import code_ids
from flaketui.analysis.signatures import Signature, blames_infrastructure, signature_of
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
SAME_TESTS = 0.8
"""Two runs that share this much of their failures failed in the same way."""
Errors = Callable[[SuiteExecution], dict[int, Signature]]

_BAD_STREAK = re.compile(rb"[x~](?:[ -]*[x~])*")
STOPPED_ON_PURPOSE = re.compile(r"maximum allowed failures|No tests found")


class Outage(NamedTuple):
    victims: dict[int, set[int]]
    """By execution, the normally passing tests that failed. Empty if only the runner did."""

    @property
    def tests(self) -> set[int]:
        return set().union(*self.victims.values())


def find_outages(grid: Grid, errors_in: Errors) -> dict[int, Outage]:
    """By the run's key."""
    errors_in = cache(errors_in)
    victims: dict[int, dict[int, set[int]]] = defaultdict(dict)
    for history in grid.histories:
        for column, tests in _collapses(history, errors_in).items():
            victims[history.runs[column].key][history.executions[column].key] = set(tests)
    for key in _runner_failures(grid):
        victims.setdefault(key, {})
    return {key: Outage(each) for key, each in victims.items()}


def _runner_failures(grid: Grid) -> list[int]:
    """An error after most tests ran, such as in a teardown, is not an outage."""
    failed = {
        run.key: 0
        for run in grid.runs
        if run.error
        and not (STOPPED_ON_PURPOSE.search(run.error) and grid.run_sizes[grid.order[run.key]])
    }
    for execution in grid.executions:
        if execution.run.key in failed:
            listed = len(execution.marks) - execution.marks.count(ABSENT)
            failed[execution.run.key] += 2 * ran(execution.marks) - listed
    spoilt = {key for key, majority in failed.items() if majority <= 0}
    if not spoilt:
        return []
    codes = dict(zip(grid.order, code_ids(grid.runs), strict=True))
    ran_well = {code for key, code in codes.items() if key not in spoilt}
    return [
        run.key
        for run in grid.runs
        if run.key in spoilt
        and (
            grid.trunk.owns(run)
            or codes[run.key] in ran_well
            or blames_infrastructure(signature_of(run.error))
        )
    ]


def _collapses(history: EnvironmentHistory, errors_in: Errors) -> dict[int, list[int]]:
    bad = [
        execution.marks.count(FAILED) + execution.marks.count(FLAKY)
        for execution in history.executions
    ]
    sizes = history.sizes.tolist()
    # Most histories have no execution bad enough to look at closely.
    if not any(
        count >= _SMALLEST and count >= size * MIN_EXCESS_OF_MANY / 2
        for count, size in zip(bad, sizes, strict=True)
    ):
        return {}

    victims: list[list[int]] = [[] for _ in history.executions]
    for test, (passed, flaky, failed) in history.counts.items():
        if 0 < flaky + failed <= passed:
            for column in _sudden_failures(history, test, errors_in):
                victims[column].append(test)
    healthy = [
        size - count + len(each) for size, count, each in zip(sizes, bad, victims, strict=True)
    ]
    weights = [
        sum(1 if execution.marks[test] == FAILED else RETRIED_WEIGHT for test in each)
        for execution, each in zip(history.executions, victims, strict=True)
    ]
    shares = [each / total if total else 0 for each, total in zip(weights, healthy, strict=True)]
    ordered = sorted(share for share, total in zip(shares, healthy, strict=True) if total)
    usual = ordered[len(ordered) // 3] if ordered else 0

    collapses, largest = {}, max(sizes)
    for column, share in enumerate(shares):
        if share - usual < MIN_EXCESS_OF_MANY:
            continue
        count = sum(_surprise(history, column, test) for test in victims[column])
        errors = (errors_in(history.executions[column])[test] for test in victims[column])
        if count < MIN_TESTS and not (
            len(victims[column]) >= _SMALLEST
            and share == 1
            and all(map(blames_infrastructure, errors))
        ):
            continue
        # A burn-in, or a re-run of what failed, holds the worst tests by design.
        if sizes[column] * 4 < largest and len(history.run_columns[history.order[column]]) > 1:
            continue
        noise = sqrt(usual * (1 - usual) / healthy[column])
        needed = MIN_EXCESS_OF_MANY if count >= MANY_TESTS else MIN_EXCESS
        if share - usual >= max(needed, MIN_SIGMAS * noise):
            collapses[column] = victims[column]
    return {
        column: found
        for column, found in collapses.items()
        if not _is_the_code_at_fault(history, column, collapses, errors_in)
    }


def _surprise(history: EnvironmentHistory, column: int, test: int) -> float:
    """A few flaky tests failing at once is expected, so each is weighted by its pass rate."""
    row = history.row(test)
    passing = row.count(PASSED) / (ran(row) - 1)
    return (1 if passing > 0.8 else passing) * (1 if row[column] == FAILED else RETRIED_WEIGHT)


def _sudden_failures(history: EnvironmentHistory, test: int, errors_in: Errors) -> list[int]:
    """The columns in which the test failed, but not for long."""
    row = history.row(test)
    columns = []
    # Passes on pull requests do not end a streak on the trunk.
    masks = () if history.all_on_trunk else (history.on_trunk, ~history.on_trunk)
    lines = [only(row, mask) for mask in masks] or [row]
    for streak in (each for line in lines for each in _BAD_STREAK.finditer(line)):
        first, last = streak.start(), streak.end() - 1
        members = [column for column in range(first, last + 1) if streak.string[column] in b"x~"]
        lasted = history.executions[last].run.ordered_at - history.executions[first].run.ordered_at
        if (
            len({history.order[column] for column in members}) <= LONGEST_RUNS
            or (lasted <= LONGEST_TIME and PASSED in row[last:])
            or (
                lasted <= LONGEST_TIME_CUT_OFF
                and blames_infrastructure(errors_in(history.executions[first])[test])
            )
        ):
            columns += members
    return columns


def _is_the_code_at_fault(
    history: EnvironmentHistory, column: int, collapses: dict[int, list[int]], errors_in: Errors
) -> bool:
    """The trunk's code was good when it was merged. A branch's must be shown to be."""
    tests, execution, runs = collapses[column], history.executions[column], history.runs
    run, errors = execution.run, errors_in(execution)

    def most(hits: Iterable[bool]) -> bool:
        return sum(hits) >= SAME_TESTS * len(tests)

    def passed_in(marks: bytes) -> bool:
        return most(marks[test : test + 1] in (b".", b"~") for test in tests)

    def again_in(other: int) -> bool:
        return most(map(set(collapses.get(other, ())).__contains__, tests))

    same_code = (
        history.same_code[history.group_of[column]] if column in history.group_of else [column]
    )
    if any(passed_in(history.executions[each].marks) for each in same_code):
        return False
    cut_off = 2 * sum(blames_infrastructure(errors[test]) for test in tests) >= len(tests)
    if history.trunk.owns(run):
        # The same tests fail in the next run too, and are still failing hours later or now.
        trunk = history.on_trunk.nonzero()[0].tolist()
        at = bisect_left(trunk, column)
        earlier = list(takewhile(again_in, reversed(trunk[:at])))
        spell = [*reversed(earlier), *takewhile(again_in, trunk[at:])]
        if cut_off:
            return False
        if len({history.order[each] for each in spell}) < 2:
            # Until the trunk passes again, one specific error is put down to its latest commit.
            causes = Counter(errors[test].cause for test in tests if errors[test].is_specific)
            return column == trunk[-1] and most([True] * max(causes.values(), default=0))
        lasted = runs[spell[-1]].ordered_at - runs[spell[0]].ordered_at
        return spell[-1] == trunk[-1] or lasted > LONGEST_TIME
    nearby = range(max(column - LONGEST_RUNS, 0), min(column + LONGEST_RUNS + 1, len(runs)))
    headline = Counter(errors[test].headline for test in tests).most_common(1)[0][0]
    for other in nearby:
        # Other code met the same error at about the same time.
        if (
            other in collapses
            and (runs[other].branch != run.branch or history.trunk.owns(runs[other]))
            and abs(runs[other].ordered_at - run.ordered_at) <= LONGEST_TIME
        ):
            theirs = errors_in(history.executions[other])
            alike = sum(theirs[test].headline == headline for test in collapses[other])
            if 2 * alike >= len(tests):
                return False
    # Refused connections are no evidence, since a change can stop its own server from starting.
    return True
