"""From the evidence to a verdict for each test, with what it cost and whether it still runs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import get_args

from flaketui.analysis.evidence import Evidence, FlakeKind
from flaketui.analysis.grid import EnvironmentHistory, Grid, only, positions
from flaketui.analysis.recovery import MIN_CLEAN, Recovery, overall_recovery, recoveries
from flaketui.analysis.stats import ONE_SIDED_99_5, lower_bound
from flaketui.analysis.verdicts import Assessment, EnvironmentVerdict, Flake
from flaketui.analysis.where import MOSTLY, Where, where_of
from flaketui.arrays import np
from flaketui.identity.masks import keys_in, mask_of
from flaketui.model import (
    FAILED,
    FLAKY,
    LONG_BROKEN_DAYS,
    PASSED,
    Failure,
    Run,
    SuiteExecution,
    Test,
    Verdict,
    VerdictClass,
)
from flaketui.times import DAY

STILL_FAILING = 0.04
"""A breakage is over once the chance that the test still mostly fails is below this."""
REMEMBERED = 30 * DAY
"""However short the window, trouble this recent decides the verdict."""
GONE_AFTER_RUNS = 5
LONG_BROKEN_RUNS = 5
CHRONIC_RATE, CHRONIC_FLAKES = 0.10, 5
_FLAKE_KINDS: tuple[FlakeKind, ...] = get_args(FlakeKind)
_URGENCY = {"broken": 0, "flaky": 1, "recovered": 2, "stable": 3, "skipped": 4}
_RANK = {"flaky": 0, "broken": 1, "gone": 2, "recovered": 3, "stable": 4, "skipped": 5}


def assess(
    window: Grid,
    whole: Grid,
    evidence: Mapping[int, tuple[Evidence, ...]],
    tests: Mapping[int, Test],
    horizon: int,
    *,
    failures: Iterable[Failure] = (),
    experiments: Sequence[SuiteExecution] = (),
    set_aside: Sequence[SuiteExecution] = (),
) -> list[Assessment]:
    """The tests that the window lists, worst first.

    `whole` is the history up to the window's end, and `evidence` comes from it. Trouble that ended
    before the time `horizon` is no longer shown. `failures` must include the flakes' attempts. A
    test seen only in the executions `set_aside` is listed with no results.
    """
    in_set_aside = set(keys_in(mask_of(set_aside)))
    in_experiments = set(keys_in(mask_of(experiments)))
    full_runs_after = cache(partial(_full_runs_after, whole))
    by_results: dict[object, Assessment] = {}
    judged: dict[int, Assessment] = {}
    for key, test in tests.items():
        if key not in window.histories_of and key not in in_set_aside:
            continue
        # Tests with the same evidence get the same verdict, unless experiments tell them apart.
        own = evidence.get(key, ())
        results = own, key if key in in_experiments else None
        if results not in by_results:
            environments = _environments(key, own, window, horizon, experiments)
            gone = _is_gone(whole, environments, full_runs_after)
            by_results[results] = _combine(key, test, window, environments, gone)
        judged[key] = by_results[results]
    return sorted(_with_costs(judged, tests, window, failures, set_aside), key=_rank)


def _environments(
    key: int,
    evidence: Sequence[Evidence],
    window: Grid,
    horizon: int,
    experiments: Sequence[SuiteExecution],
) -> tuple[EnvironmentVerdict, ...]:
    counts = {each.environment: each.counts[key] for each in window.histories_of.get(key, ())}
    listed = [each for each in evidence if each.history.environment in counts]
    flaking = [each for each in listed if each.flakes]
    progress = dict(zip(flaking, recoveries(flaking, key, experiments), strict=True))
    only_on_branches = all(each.never_passed and each.trunk.isspace() for each in listed)
    environments = []
    for each in listed:
        history = each.history
        passed, flaky, failed = counts[history.environment]
        results = passed + flaky + failed
        verdict, recovery = _verdict(each, progress.get(each), horizon)
        # A test that exists only on a branch, and has never passed, is broken there.
        if only_on_branches and failed and FAILED in only(each.row, history.informative):
            verdict = "broken"
        flakes = [
            Flake(history.executions[column], kind)
            for column, kind in each.flakes.items()
            if history.runs[column].key in window.order
        ]
        environments.append(
            EnvironmentVerdict(
                environment=history.environment,
                verdict=verdict if results else "skipped",
                results=results,
                failures=failed,
                flakes=flakes,
                red_flakes=sum(flake.kind != "retry" for flake in flakes),
                breakage=each.breakages[-1] if each.breakages and each.trunk_fit else None,
                recovery=recovery,
                evidence=each,
            )
        )
    environments.sort(key=lambda each: (_URGENCY[each.verdict], -len(each.flakes)))
    return tuple(environments)


def _verdict(
    evidence: Evidence, recovery: Recovery | None, horizon: int
) -> tuple[Verdict, Recovery | None]:
    """The recovery is dropped where the verdict is about a fixed breakage instead."""
    verdict: Verdict = "stable"
    if recovery and recovery.missing and (recovery.at >= horizon or recovery.clean < MIN_CLEAN):
        verdict = "flaky"
    elif recovery and not recovery.missing and recovery.at >= horizon:
        verdict = "recovered"
    if not evidence.breakages or not evidence.trunk_fit:
        return verdict, recovery
    breakage = evidence.breakages[-1]
    recent = breakage.runs[-1].ordered_at >= horizon
    if not breakage.passes_after:
        # Passes in another workflow clear nothing, but many show that this one is retired.
        if recent or evidence.row.count(PASSED, breakage.columns[-1]) < MIN_CLEAN:
            return "broken", recovery
    elif evidence.trunk[breakage.columns[-1] + 1 :].strip(b". "):
        return verdict, recovery  # It has failed since, so the breakage no longer decides.
    elif verdict != "flaky" and evidence.trunk_fit.still_failing >= STILL_FAILING:
        return "broken", recovery
    elif verdict == "stable" and recent:
        return "recovered", None
    return verdict, recovery


def _combine(
    key: int, test: Test, window: Grid, environments: tuple[EnvironmentVerdict, ...], gone: bool
) -> Assessment:
    """The assessment without its costs."""
    verdict = environments[0].verdict if environments else "skipped"
    results, failures, last_trouble = 0, 0, -1
    flakes: list[Flake] = []
    flaky, broken, chances, recovering = [], [], [], []
    for each in environments:
        evidence = each.evidence
        results += each.results
        failures += each.failures
        flakes += each.flakes
        if each.failures or each.flakes:
            last = evidence.history.runs[len(evidence.history.row(key).rstrip(b". -")) - 1]
            last_trouble = max(last_trouble, last.ordered_at)
        if each.verdict == "flaky":
            flaky.append(each)
        elif each.verdict == "broken":
            broken.append(each)
        if evidence.fail_chance is not None:
            chances.append(evidence.fail_chance)
        if each.recovery and each.verdict != "stable":
            recovering.append(each.recovery)
    affected = _affected(environments) if flakes else ()
    fraction = 0, results
    if affected:
        fraction = sum(len(e.flakes) for e in affected), sum(e.results for e in affected)
    kinds = {flake.kind for flake in flakes} or {
        kind for each in flaky for kind in each.evidence.flakes.values()
    }
    return Assessment(
        key=key,
        test=test,
        wasted_ms=0,
        red_runs=(),
        outage_failures=0,
        grid=window,
        environments=environments,
        affected=affected,
        verdict=verdict,
        verdict_class=_verdict_class(broken, flaky, len(flakes), fraction),
        flaky_somewhere=bool(flaky),
        mostly_fails=any(each.mostly_fails for each in flaky),
        long_broken=bool(broken)
        and not flaky
        and all(is_red_for_long(each.evidence.history, each.evidence.row) for each in broken),
        gone=gone,
        results=results,
        failures=failures,
        flakes=flakes,
        fraction=fraction,
        rate_lower_bound=lower_bound(*fraction, ONE_SIDED_99_5),
        flake_kinds=[kind for kind in _FLAKE_KINDS if kind in kinds],
        last_trouble=last_trouble,
        fail_chance=max(chances, default=None),
        recovery=overall_recovery(recovering),
        where=None if verdict in ("stable", "skipped") else _where(environments),
    )


def _affected(environments: Sequence[EnvironmentVerdict]) -> tuple[EnvironmentVerdict, ...]:
    candidates = [e for e in environments if e.flakes or (e.results and e.verdict != "broken")]
    if len(candidates) < 2:
        return tuple(candidates)
    worst = max(lower_bound(len(each.flakes), each.results) for each in candidates)
    return tuple(
        each
        for each in candidates
        if 1 - lower_bound(each.results - len(each.flakes), each.results) >= worst
    )


def _verdict_class(
    broken: list[EnvironmentVerdict],
    flaky: list[EnvironmentVerdict],
    all_flakes: int,
    fraction: tuple[int, int],
) -> VerdictClass | None:
    if broken:
        return "always-failing" if all(e.evidence.never_passed for e in broken) else "regressed"
    if not flaky:
        return None
    flakes, results = fraction
    if all_flakes >= CHRONIC_FLAKES and results and flakes / results >= CHRONIC_RATE:
        return "chronic"
    occasions = {
        (evidence.history.order[column], evidence.history.executions[column].repeat)
        for evidence in (each.evidence for each in flaky)
        for column in list(evidence.flakes)[-2:]
    }
    return "isolated" if len(occasions) == 1 else "intermittent"


def _where(environments: Sequence[EnvironmentVerdict]) -> Where | None:
    """Every failure counts, flake or not, so that "only on" is true.

    The place must also hold the test's flakes and the trouble behind its verdict, since it is shown
    beside them. A test that is broken in one browser and flaky in another has no one place.
    """
    if len(environments) < 2:
        return None
    results = {each.environment: each.results for each in environments}
    bad = {e.environment: e.failures + len(e.flakes) - e.red_flakes for e in environments}
    if not (where := where_of(results, bad)):
        return None
    inside = [each for each in environments if each.environment in where.environments]
    flakes_inside, flakes = (sum(len(e.flakes) for e in some) for some in (inside, environments))
    has_verdict = any(each.verdict == environments[0].verdict for each in inside)
    broken_outside = any(each.verdict == "broken" and each not in inside for each in environments)
    fits = has_verdict and not broken_outside and flakes_inside >= MOSTLY * flakes
    return where if fits else None


def is_red_for_long(history: EnvironmentHistory, row: bytes, until: Run | None = None) -> bool:
    """The test's latest trunk results all failed, over enough runs and enough days."""
    times: dict[int, int] = {}
    for column in reversed(range(len(row))):
        run = history.runs[column]
        if not history.on_trunk[column] or (until and run.ordered_at > until.ordered_at):
            continue
        if row[column] in (PASSED, FLAKY):
            return False
        if row[column] == FAILED:
            times[run.key] = run.ordered_at
            newest = next(iter(times.values()))
            if len(times) >= LONG_BROKEN_RUNS and newest - run.ordered_at >= LONG_BROKEN_DAYS * DAY:
                return True
    return False


def _is_gone(
    whole: Grid,
    environments: Sequence[EnvironmentVerdict],
    full_runs_after: Callable[[EnvironmentHistory, int], int],
) -> bool:
    """It is missing from the trunk's latest full runs, for far longer than it ever was before."""
    evidence = [each.evidence for each in environments]
    ends = (each.history.order[len(each.row.rstrip()) - 1] for each in evidence)
    last = max(ends, default=len(whole.runs))
    return last + GONE_AFTER_RUNS < len(whole.runs) and any(
        full_runs_after(each.history, last)
        >= max(GONE_AFTER_RUNS, 2 * each.history.longest_absence(each.row))
        for each in evidence
    )


def _full_runs_after(grid: Grid, history: EnvironmentHistory, run: int) -> int:
    """How many of the trunk's later runs in this environment have at least half this run's size."""
    later = np.zeros(len(grid.runs), np.bool_)
    later[history.order_array[history.on_trunk]] = True
    sizes = grid.run_sizes
    return int(np.count_nonzero((later & (sizes * 2 >= sizes[run]))[run + 1 :]))


def _with_costs(
    judged: Mapping[int, Assessment],
    tests: Mapping[int, Test],
    window: Grid,
    failures: Iterable[Failure],
    set_aside: Sequence[SuiteExecution],
) -> Iterable[Assessment]:
    failed_ms: dict[tuple[int, int], int] = defaultdict(int)
    for execution_key, test, duration, _ in failures:
        if duration is not None:
            failed_ms[execution_key, test] += duration
    outages = [each.marks for each in set_aside if each.run.kind != "experiment"]
    in_outages = Counter(key for marks in outages for key in positions(marks, FAILED))
    failed_runs = {
        key: [flake.execution.run.key for flake in each.flakes if flake.kind != "retry"]
        for key, each in judged.items()
        if each.flakes
    }
    other_failures: Counter[int] = Counter()
    for execution in window.executions:
        other_failures[execution.run.key] += execution.marks.count(FAILED)
    other_failures.subtract(Counter(run for runs in failed_runs.values() for run in runs))
    for key, each in judged.items():
        wasted_ms: int | None = 0
        red_runs = []
        if each.flakes:
            times = [failed_ms.get((flake.execution.key, key)) for flake in each.flakes]
            wasted_ms = None if set(times) == {None} else sum(filter(None, times))
            red_runs = [run for run in dict.fromkeys(failed_runs[key]) if not other_failures[run]]
        yield each._replace(
            key=key,
            test=tests[key],
            wasted_ms=wasted_ms,
            red_runs=red_runs,
            outage_failures=in_outages.get(key, 0),
        )


def _rank(each: Assessment) -> tuple[object, ...]:
    """Worst first: flakes by the time that they waste, then what is broken."""
    group = _RANK["flaky" if each.flaky_somewhere else each.verdict]
    if each.gone:
        group = max(group, _RANK["gone"])
    cost = -(each.wasted_ms or 0), -len(each.red_runs), -each.rate_lower_bound, -each.failures
    return group, *cost, each.test.file, each.test.title
