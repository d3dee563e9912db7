"""From the evidence to a verdict for each test, with what it cost and whether it still runs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from flaketui.analysis.evidence import Evidence, Flake, weigh
from flaketui.analysis.grid import EnvironmentHistory, Grid, only, positions
from flaketui.analysis.recovery import MIN_CLEAN, recoveries
from flaketui.analysis.verdicts import Assessment, EnvironmentVerdict
from flaketui.arrays import np
from flaketui.identity.masks import keys_in, mask_of
from flaketui.model import (
    FAILED,
    PASSED,
    Failure,
    SuiteExecution,
    Test,
)
from flaketui.times import DAY

STILL_FAILING = 0.04
"""A breakage is over once the chance that the test still mostly fails is below this."""
REMEMBERED = 30 * DAY
"""However short the window, trouble this recent decides the verdict."""
GONE_AFTER_RUNS = 5


class Knowledge(NamedTuple):
    """What verdicts rest on, whatever the window."""

    grid: Grid
    retried: Mapping[int, Collection[int]]
    """By test, the executions in which more than one attempt failed."""
    horizon: int
    """Trouble that ended before this time is no longer shown."""
    experiments: Sequence[SuiteExecution] = ()


def assess(
    shown: Grid,
    known: Knowledge,
    tests: Mapping[int, Test],
    failures: Iterable[Failure] = (),
    set_aside: Sequence[SuiteExecution] = (),
    weighed: dict[int, list[Evidence]] | None = None,
) -> list[Assessment]:
    """Worst first. A test seen only in the executions `set_aside` is listed, with no results.

    `weighed` keeps each test's evidence for another window on the same knowledge.
    """
    places = _places(shown, known.grid, tests, set_aside)
    weighed = {} if weighed is None else weighed
    _add_evidence(places, known, weighed)
    assessments, full_runs_after = [], cache(partial(_full_runs_after, known.grid))
    for key, environments in places.items():
        if environments and environments[0].evidence:
            _judge_all(environments, key, shown, known)
        for each in environments:
            each.verdict = each.verdict if each.results else "skipped"
        gone = _is_gone(known.grid, environments, full_runs_after)
        assessments.append(Assessment(key, tests[key], shown, environments, gone))
    _count_costs(shown, assessments, failures, set_aside)
    return sorted(assessments, key=lambda each: each.rank)


def _places(
    shown: Grid, known: Grid, tests: Iterable[int], set_aside: Sequence[SuiteExecution]
) -> dict[int, list[EnvironmentVerdict]]:
    """For each test that is listed, its environments with their counts in the window."""
    whole = {history.environment: history for history in known.histories}
    of_window = {window: whole[window.environment] for window in shown.histories}
    in_aside = set(keys_in(mask_of(set_aside)))
    places: dict[int, list[EnvironmentVerdict]] = {}
    for key in tests:
        if (windows := shown.homes.get(key, ())) or key in in_aside:
            places[key] = environments = []
            for window in windows:
                passed, flaky, failed, _ = window.counts[key]
                results = passed + flaky + failed
                environments.append(EnvironmentVerdict(of_window[window], key, results, failed))
    return places


def _add_evidence(
    places: dict[int, list[EnvironmentVerdict]],
    known: Knowledge,
    weighed: dict[int, list[Evidence]],
) -> None:
    """To the tests that have ever failed, in any environment."""
    failing = places.keys() & {
        key
        for history in known.grid.histories
        for key, (_, flaky, failed, _) in history.counts.items()
        if flaky or failed
    }
    new = {
        key: [
            Evidence(history, row, known.retried.get(key, ()))
            for history, row in known.grid.rows(key)
        ]
        for key in sorted(failing - weighed.keys())
    }
    weigh(new.values())
    weighed |= new
    for key in failing:
        by_history = {each.history: each for each in weighed[key]}
        for place in places[key]:
            place.evidence = by_history[place.history]


def _judge(place: EnvironmentVerdict, shown: Grid, horizon: int) -> None:
    evidence, executions = place.evidence, place.history.executions
    if evidence and (recovery := place.recovery):
        place.flakes = [
            Flake(executions[column], kind)
            for column, kind in evidence.flakes.items()
            if executions[column].run.key in shown.order
        ]
        if recovery.missing and (recovery.at >= horizon or recovery.clean < MIN_CLEAN):
            place.verdict = "flaky"
        elif not recovery.missing and recovery.at >= horizon:
            place.verdict = "recovered"
    if evidence and evidence.breakages and evidence.trunk_fit:
        place.breakage = breakage = evidence.breakages[-1]
        recent = breakage.runs[-1].ordered_at >= horizon
        if not breakage.passes_after:
            # Passes in another workflow clear nothing, but they do show that this one is retired.
            if recent or place.row.count(PASSED, breakage.columns[-1]) < MIN_CLEAN:
                place.verdict = "broken"
        elif evidence.trunk[breakage.columns[-1] + 1 :].strip(b". "):
            return  # It has failed since, so the breakage no longer decides.
        elif place.verdict != "flaky" and evidence.trunk_fit.still_failing >= STILL_FAILING:
            place.verdict = "broken"
        elif place.verdict == "stable" and recent:
            place.verdict, place.recovery = "recovered", None


def _judge_all(
    environments: list[EnvironmentVerdict], key: int, shown: Grid, known: Knowledge
) -> None:
    flaking = {
        each: each.evidence for each in environments if each.evidence and each.evidence.flakes
    }
    found = recoveries(list(flaking.values()), key, known.experiments)
    for each, recovery in zip(flaking, found, strict=True):
        each.recovery = recovery
    for each in environments:
        _judge(each, shown, known.horizon)
    # A test that exists only on a branch, and has never passed, is broken there.
    if all(
        each.evidence and each.never_passed and each.evidence.trunk.isspace()
        for each in environments
    ):
        for each in environments:
            if each.failures and FAILED in only(each.row, each.history.informative):
                each.verdict = "broken"


def _is_gone(
    grid: Grid,
    environments: list[EnvironmentVerdict],
    full_runs_after: Callable[[EnvironmentHistory, int], int],
) -> bool:
    """Missing from the trunk's latest full runs, for far longer than it ever was before."""
    ends = (each.history.order[each.history.last_column(each.key)] for each in environments)
    last = max(ends, default=len(grid.runs))
    return last + GONE_AFTER_RUNS < len(grid.runs) and any(
        full_runs_after(each.history, last)
        >= max(GONE_AFTER_RUNS, 2 * each.history.longest_absence(each.key))
        for each in environments
    )


def _full_runs_after(grid: Grid, history: EnvironmentHistory, run: int) -> int:
    """The trunk's later runs in this environment that have at least half its size."""
    later = np.zeros(len(grid.runs), np.bool_)
    later[history.order_array[history.on_trunk]] = True
    sizes = grid.run_sizes
    return int(np.count_nonzero((later & (sizes * 2 >= sizes[run]))[run + 1 :]))


def _count_costs(
    grid: Grid,
    assessments: list[Assessment],
    failures: Iterable[Failure],
    set_aside: Sequence[SuiteExecution],
) -> None:
    failed_ms: dict[tuple[int, int], int] = defaultdict(int)
    for execution_key, test, duration, _ in failures:
        if duration is not None:
            failed_ms[execution_key, test] += duration
    unexplained: Counter[int] = Counter()
    for execution in grid.executions:
        unexplained[execution.run.key] += execution.marks.count(FAILED)
    outages = [each.marks for each in set_aside if each.run.kind != "experiment"]
    in_outages = Counter(key for marks in outages for key in positions(marks, FAILED))
    for each in assessments:
        each.outage_failures = in_outages.get(each.key, 0)
        if each.flakes:
            times = [failed_ms.get((flake.execution.key, each.key)) for flake in each.flakes]
            each.wasted_ms = None if set(times) == {None} else sum(filter(None, times))
            each.red_runs = [one.execution.run.key for one in each.flakes if one.kind != "retry"]
            for run in each.red_runs:
                unexplained[run] -= 1
    for each in assessments:
        each.red_runs = [run for run in dict.fromkeys(each.red_runs) if not unexplained[run]]
