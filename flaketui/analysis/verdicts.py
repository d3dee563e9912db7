"""A verdict for each test, with what it cost and whether it has stopped."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil, log
from typing import NamedTuple

from flaketui.analysis.evidence import Flake, Kind, evidence_of
from flaketui.analysis.grid import TRUNK, Grid, ran
from flaketui.analysis.stats import ONE_SIDED_99_5, lower_bound
from flaketui.analysis.streaks import Rows, Streak
from flaketui.analysis.where import Where, where_of
from flaketui.model import (
    FAILED,
    FLAKY,
    PASSED,
    Environment,
    Failure,
    SuiteExecution,
    Test,
    Verdict,
    VerdictClass,
)

CHRONIC_RATE, CHRONIC_FLAKES = 0.10, 5
CONFIDENCE = 0.95
MIN_CLEAN = 20
GONE_AFTER_RUNS = 5
_KINDS: tuple[Kind, ...] = ("retry", "same-commit", "pattern")
_RANK = {"flaky": 0, "broken": 1, "recovered": 3, "stable": 4, "skipped": 5}


class Recovery(NamedTuple):
    clean: int
    """Passes since the last flake, where it used to flake."""
    needed: int
    flakes: int
    results_before: int

    @property
    def missing(self) -> int:
        return max(self.needed - self.clean, 0)


@dataclass(eq=False)
class Assessment:
    key: int
    test: Test
    grid: Grid
    results: int
    failures: int
    """Results that ended failed, flakes or not."""
    gone: bool
    verdict: Verdict = "stable"
    verdict_class: VerdictClass | None = None
    flakes: list[Flake] = field(default_factory=list)
    other_failures: list[Streak] = field(default_factory=list)
    breakages: list[Streak] = field(default_factory=list)
    """Real failures on the trunk, mended or not."""
    recovery: Recovery | None = None
    outage_failures: int = 0
    wasted_ms: int | None = 0
    red_runs: list[int] = field(default_factory=list)
    """The runs, by position, that flakes alone turned red and in which this was one."""
    bound: float = 0
    """A rate that its flake rate is surely above."""
    last_trouble: int = -1
    """The last run, by position, in which it failed or flaked."""

    @property
    def rate(self) -> float | None:
        return len(self.flakes) / self.results if self.results else None

    @property
    def evidence(self) -> list[Kind]:
        kinds = {flake.kind for flake in self.flakes}
        return [kind for kind in _KINDS if kind in kinds]

    @property
    def proven(self) -> bool:
        return any(flake.kind != "pattern" for flake in self.flakes)

    @property
    def still_failing(self) -> list[Streak]:
        return [streak for streak in self.breakages if streak.after is None]

    @cached_property
    def results_by_environment(self) -> Counter[Environment]:
        return Counter({track.environment: ran(row) for track, row in self.grid.rows(self.key)})

    @cached_property
    def where(self) -> Where | None:
        bad = Counter(flake.track.environment for flake in self.flakes)
        if self.verdict == "broken":
            rows = self.grid.rows(self.key)
            red = {streak.track for streak in self.still_failing}
            bad = Counter(
                {
                    track.environment: row.count(FAILED)
                    for track, row in rows
                    if track in red or track.lines[TRUNK].pick(row).rstrip(b" -").endswith(b"x")
                }
            )
        elif not bad:
            bad = Counter(each.track.environment for each in self.breakages for _ in each.columns)
        return where_of(+self.results_by_environment, bad)

    @property
    def rank(self) -> tuple[object, ...]:
        """Worst first: flakes by the time that they waste, then what is broken."""
        group = _RANK[self.verdict]
        if self.gone and group < 2:
            group = 2
        cost = -(self.wasted_ms or 0), -len(self.red_runs), -self.bound, -self.failures
        return group, *cost, self.test.file, self.test.title


def assess(
    grid: Grid,
    tests: Mapping[int, Test],
    failures: Iterable[Failure],
    set_aside: Sequence[SuiteExecution] = (),
) -> list[Assessment]:
    """Worst first. A test seen only in the executions `set_aside` is listed, with no results."""
    failed_ms: dict[tuple[int, int], int] = {}
    attempts: dict[tuple[int, int], int] = {}
    for execution, key, duration, _ in failures:
        attempts[execution, key] = attempts.get((execution, key), 0) + 1
        if duration is not None:
            failed_ms[execution, key] = failed_ms.get((execution, key), 0) + duration
    assessments = []
    for key, test in tests.items():
        if rows := list(grid.rows(key)):
            assessments.append(_assess(grid, key, test, rows, attempts))
        elif any(execution.marks[key : key + 1].strip() for execution in set_aside):
            assessments.append(Assessment(key, test, grid, 0, 0, gone=False, verdict="skipped"))
    for each in assessments:
        times = [
            failed_ms.get((flake.track.executions[flake.column].key, each.key))
            for flake in each.flakes
        ]
        known = [time for time in times if time is not None]
        each.outage_failures = sum(
            execution.marks[each.key : each.key + 1] == b"x" for execution in set_aside
        )
        each.wasted_ms = sum(known) if known or not times else None
    _blame_red_runs(grid, assessments)
    return sorted(assessments, key=lambda each: each.rank)


def _assess(
    grid: Grid, key: int, test: Test, rows: Rows, attempts: Mapping[tuple[int, int], int]
) -> Assessment:
    marks = b"".join(row for _, row in rows)
    found = Assessment(key, test, grid, ran(marks), marks.count(FAILED), _is_gone(grid, rows))
    if not found.results:
        found.verdict = "skipped"
    if not found.failures and FLAKY not in marks:
        return found

    evidence = evidence_of(rows, lambda execution: attempts.get((execution.key, key), 0) > 1)
    found.flakes, found.other_failures = evidence.flakes, evidence.others
    never_passed = found.failures == found.results
    found.breakages = [each for each in evidence.breakages if each.on_mainline or never_passed]
    found.last_trouble = max([streak.runs[-1] for streak in evidence.others], default=-1)
    if found.flakes:
        found.recovery = _recovery(found.flakes, rows)
        found.bound = lower_bound(len(found.flakes), found.results, ONE_SIDED_99_5)
        found.last_trouble = max(found.last_trouble, found.flakes[-1].run)
    if failing := found.still_failing:
        found.verdict = "broken"
        passed_once = any(streak.before is not None for streak in failing)
        found.verdict_class = "regressed" if passed_once else "always-failing"
    elif found.recovery and found.recovery.missing:
        found.verdict, found.verdict_class = "flaky", _flaky_class(found)
    elif found.flakes or any(len(streak.runs) > 1 for streak in found.breakages):
        found.verdict = "recovered"
    return found


def _flaky_class(found: Assessment) -> VerdictClass:
    if len({(flake.run, flake.execution.repeat) for flake in found.flakes}) == 1:
        return "isolated"
    rate = len(found.flakes) / found.results
    chronic = rate >= CHRONIC_RATE and len(found.flakes) >= CHRONIC_FLAKES
    return "chronic" if chronic else "intermittent"


def _recovery(flakes: list[Flake], rows: Rows) -> Recovery:
    affected = {flake.track for flake in flakes}
    before = clean = 0
    for track, row in rows:
        if track in affected:
            split = bisect_right(track.order, flakes[-1].run)
            before += ran(row[:split])
            clean += row.count(PASSED, split)
    # Flakes in several environments of one run may share a cause, so they count once.
    events = len({(flake.run, flake.track.executions[flake.column].repeat) for flake in flakes})
    # One or two flakes early in the window say little about a rate.
    rate = lower_bound(events, before) if events >= 3 else events / max(before, 40) / 2
    needed = max(ceil(log(1 - CONFIDENCE) / log(1 - rate)), MIN_CLEAN)
    return Recovery(clean, needed, len(flakes), before)


def _is_gone(grid: Grid, rows: Rows) -> bool:
    """Missing from the trunk's latest full runs, for far longer than it ever was before."""
    last = max(track.order[len(row.rstrip()) - 1] for track, row in rows)
    if last + GONE_AFTER_RUNS >= len(grid.runs):
        return False
    sizes = grid.run_sizes
    for track, row in rows:
        line = track.lines[TRUNK]
        later = {track.order[column] for column in line.columns if track.order[column] > last}
        missed = sum(sizes[run] * 2 >= sizes[last] for run in later)
        gaps = re.findall(rb" +", line.pick(row).strip())
        if missed >= max(GONE_AFTER_RUNS, 2 * max(map(len, gaps), default=0)):
            return True
    return False


def _blame_red_runs(grid: Grid, assessments: list[Assessment]) -> None:
    unexplained: Counter[int] = Counter()
    for execution in grid.executions:
        unexplained[grid.order[execution.run.key]] += execution.marks.count(FAILED)
    for each in assessments:
        each.red_runs = [flake.run for flake in each.flakes if flake.kind != "retry"]
        unexplained.subtract(each.red_runs)
    for each in assessments:
        each.red_runs = [run for run in dict.fromkeys(each.red_runs) if not unexplained[run]]
