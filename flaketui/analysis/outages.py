"""Runs that say more about the CI than about any test."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from math import sqrt

from flaketui.analysis.grid import TRUNK, Grid, Track, positions, ran
from flaketui.model import ABSENT, FAILED, FLAKY, PASSED
from flaketui.times import HOUR

MIN_TESTS = 5
MIN_EXCESS = 0.15
# In a large suite a smaller share is enough.
MANY_TESTS, MIN_EXCESS_OF_MANY = 20, 0.10
RETRIED_WEIGHT = 0.5
MIN_SIGMAS = 4
# A test that goes on failing for longer than both of these is broken, whatever broke with it.
LONGEST_RUNS = 5
LONGEST_TIME = 6 * HOUR

_BAD_STREAK = re.compile(rb"[x~](?:[ -]*[x~])*")
_STOPPED_ON_PURPOSE = re.compile(r"maximum allowed failures|No tests found")


@dataclass
class Outage:
    tests: set[int] = field(default_factory=set)
    """The normally passing tests that failed. Empty if only the runner did."""


def find_outages(grid: Grid) -> dict[int, Outage]:
    """By the run's key."""
    outages: dict[int, Outage] = defaultdict(Outage)
    for track in grid.tracks:
        for column, tests in _collapses(track).items():
            outages[track.lanes[column].run.key].tests.update(tests)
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
    for lane in grid.lanes:
        if lane.run.key in failed:
            listed = len(lane.marks) - lane.marks.count(ABSENT)
            failed[lane.run.key] += 2 * ran(lane.marks) - listed
    return [key for key, majority in failed.items() if majority <= 0]


def _collapses(track: Track) -> dict[int, list[int]]:
    bad = [lane.marks.count(FAILED) + lane.marks.count(FLAKY) for lane in track.lanes]
    sizes = [ran(lane.marks) for lane in track.lanes]
    # Most histories have no lane bad enough to look at closely.
    if not any(
        count >= MIN_TESTS and count >= size * MIN_EXCESS_OF_MANY / 2
        for count, size in zip(bad, sizes, strict=True)
    ):
        return {}

    victims: list[list[int]] = [[] for _ in track.lanes]
    tests = {
        test
        for lane in track.lanes
        for mark in (FAILED, FLAKY)
        for test in positions(lane.marks, mark)
    }
    for test in tests:
        for column in _sudden_failures(track, track.row(test)):
            victims[column].append(test)
    healthy = [
        size - count + len(each) for size, count, each in zip(sizes, bad, victims, strict=True)
    ]
    weights = [
        sum(1 if lane.marks[test] == FAILED else RETRIED_WEIGHT for test in each)
        for lane, each in zip(track.lanes, victims, strict=True)
    ]
    shares = [each / total if total else 0 for each, total in zip(weights, healthy, strict=True)]
    ordered = sorted(share for share, total in zip(shares, healthy, strict=True) if total)
    usual = ordered[len(ordered) // 3] if ordered else 0

    collapses = {}
    for column, share in enumerate(shares):
        count = weights[column]
        if count < MIN_TESTS:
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
    }


def _sudden_failures(track: Track, row: bytes) -> list[int]:
    """Where a test that mostly passes failed, and not for long."""
    if row.count(PASSED) * 2 < ran(row):
        return []
    columns = []
    for streak in _BAD_STREAK.finditer(row):
        first, last = streak.start(), streak.end() - 1
        members = [column for column in range(first, last + 1) if row[column] in b"x~"]
        lasted = track.lanes[last].run.ordered_at - track.lanes[first].run.ordered_at
        if len({track.order[column] for column in members}) <= LONGEST_RUNS or (
            lasted <= LONGEST_TIME and PASSED in row[last:]
        ):
            columns += members
    return columns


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
