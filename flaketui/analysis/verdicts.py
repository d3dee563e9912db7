"""A verdict for each test in each environment, with what it cost and whether it has stopped."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from flaketui.analysis.evidence import Breakage, Evidence, Flake, Kind, weigh
from flaketui.analysis.grid import EnvironmentHistory, Grid, only
from flaketui.analysis.rates import fail_chance_after
from flaketui.analysis.recovery import MIN_CLEAN, Recovery, recoveries
from flaketui.analysis.stats import ONE_SIDED_99_5, lower_bound
from flaketui.analysis.where import Where, where_of
from flaketui.model import (
    FAILED,
    PASSED,
    Environment,
    Failure,
    SuiteExecution,
    Test,
    Verdict,
    VerdictClass,
)
from flaketui.times import DAY

CHRONIC_RATE, CHRONIC_FLAKES = 0.10, 5
STILL_FAILING = 0.04
"""A breakage is over once the chance that the test still mostly fails is below this."""
REMEMBERED = 30 * DAY
"""However short the window, trouble this recent decides the verdict."""
GONE_AFTER_RUNS = 5
_KINDS: tuple[Kind, ...] = ("retry", "same-commit", "pattern")
_NEED = {"broken": 0, "flaky": 1, "recovered": 2, "stable": 3, "skipped": 4}
_RANK = {"flaky": 0, "broken": 1, "recovered": 3, "stable": 4, "skipped": 5}


class Knowledge(NamedTuple):
    """What verdicts rest on, whatever the window."""

    grid: Grid
    retried: Mapping[int, Collection[int]]
    """By test, the executions in which more than one attempt failed."""
    horizon: int
    """Trouble that ended before this time is no longer shown."""
    experiments: Sequence[SuiteExecution] = ()


@dataclass(eq=False)
class EnvironmentVerdict:
    """The counts are the window's. The rest comes from the whole history."""

    history: EnvironmentHistory
    key: int
    results: int
    failures: int
    verdict: Verdict = "stable"
    evidence: Evidence | None = None
    """None if the test has never failed anywhere."""
    flakes: list[Flake] = field(default_factory=list)
    breakage: Breakage | None = None
    """The latest, mended or not."""
    recovery: Recovery | None = None

    @property
    def environment(self) -> Environment:
        return self.history.environment

    @property
    def row(self) -> bytes:
        return self.evidence.row if self.evidence else self.history.row(self.key)

    @property
    def never_passed(self) -> bool:
        return not any(self.history.counts(self.key)[:2])

    @property
    def fail_chance(self) -> float | None:
        """That its next result on the trunk ends failed. None if it has none there."""
        if not self.evidence:
            passes = self.history.counts(self.key)[0]
            if not self.history.all_on_trunk:
                passes = only(self.row, self.history.on_trunk).count(PASSED)
            return fail_chance_after(passes) if passes else None
        # With retries, few flakes end red. With none on record, the next is taken to.
        red = sum(kind != "retry" for kind in self.evidence.flakes.values())
        fit = self.evidence.trunk_fit
        return fit.fail_chance((red + 0.5) / (len(self.evidence.flakes) + 0.5)) if fit else None


@dataclass(eq=False)
class Assessment:
    key: int
    test: Test
    grid: Grid
    """The window's."""
    environments: list[EnvironmentVerdict]
    """Those that most need action come first."""
    gone: bool = False
    outage_failures: int = 0
    wasted_ms: int | None = 0
    red_runs: list[int] = field(default_factory=list)
    """The runs, by key, that flakes alone turned red and in which this was one."""

    def __post_init__(self) -> None:
        each = self.environments
        each.sort(key=lambda place: (_NEED[place.verdict], -len(place.flakes)))
        self.verdict: Verdict = each[0].verdict if each else "skipped"
        self.results = sum(place.results for place in each)
        self.failures = sum(place.failures for place in each)
        """Results that ended failed, flakes or not."""
        self.flakes = [flake for place in each for flake in place.flakes]

    def having(self, verdict: Verdict) -> list[EnvironmentVerdict]:
        return [each for each in self.environments if each.verdict == verdict]

    @cached_property
    def affected(self) -> list[EnvironmentVerdict]:
        """Where it flakes: the environments whose rate is not clearly below the worst one's."""
        places = [e for e in self.environments if e.flakes or (e.results and e.verdict != "broken")]
        if len(places) < 2 or not self.flakes:
            return places if self.flakes else []
        worst = max(lower_bound(len(each.flakes), each.results) for each in places)
        return [
            each
            for each in places
            if 1 - lower_bound(each.results - len(each.flakes), each.results) >= worst
        ]

    @cached_property
    def fraction(self) -> tuple[int, int]:
        """Its flakes and results where it flakes, so that other environments do not dilute them."""
        places = self.affected or self.environments
        return sum(len(each.flakes) for each in places), sum(each.results for each in places)

    @property
    def rate(self) -> float | None:
        flakes, results = self.fraction
        return flakes / results if results else None

    @cached_property
    def bound(self) -> float:
        """A rate that its flake rate is surely above."""
        return lower_bound(*self.fraction, ONE_SIDED_99_5) if self.flakes else 0

    @property
    def mostly_fails(self) -> bool:
        return any(2 * each.failures > each.results >= 5 for each in self.having("flaky"))

    @property
    def fail_chance(self) -> float | None:
        chances = [each.fail_chance for each in self.environments]
        return max((each for each in chances if each is not None), default=None)

    @cached_property
    def verdict_class(self) -> VerdictClass | None:
        if self.verdict == "broken":
            never = all(each.never_passed for each in self.having("broken"))
            return "always-failing" if never else "regressed"
        if self.verdict != "flaky":
            return None
        if len(self.flakes) >= CHRONIC_FLAKES and (self.rate or 0) >= CHRONIC_RATE:
            return "chronic"
        occasions = {
            (each.history.order[column], each.history.executions[column].repeat)
            for each in self.having("flaky")
            for column in list(each.evidence.flakes if each.evidence else ())[-2:]
        }
        return "isolated" if len(occasions) == 1 else "intermittent"

    @property
    def never_passed(self) -> bool:
        return all(each.never_passed for each in self.environments)

    @property
    def evidence(self) -> list[Kind]:
        """Of the window's flakes, or of earlier ones if the verdict rests on those."""
        kinds = {flake.kind for flake in self.flakes} or {
            kind
            for each in self.having("flaky")
            for kind in (each.evidence.flakes.values() if each.evidence else ())
        }
        return [kind for kind in _KINDS if kind in kinds]

    @property
    def proven(self) -> bool:
        return self.evidence not in ([], ["pattern"])

    @property
    def recovery(self) -> Recovery | None:
        """In the environment that has furthest to go."""
        shown = (each for each in self.environments if each.verdict != "stable")
        found = (each.recovery for each in shown if each.recovery)
        return max(found, key=lambda each: (each.missing, each.flakes), default=None)

    @cached_property
    def last_trouble(self) -> int:
        """When it last failed or flaked."""
        return max(
            (
                each.history.runs[len(each.row.rstrip(b". -")) - 1].ordered_at
                for each in self.environments
                if each.failures or each.flakes
            ),
            default=-1,
        )

    @cached_property
    def where(self) -> Where | None:
        """Every failure counts, so that "only" is true of the places that it leaves out."""
        if self.verdict in ("stable", "skipped"):
            return None
        results = Counter({each.environment: each.results for each in self.environments})
        bad = Counter(
            {
                each.environment: each.failures + sum(one.kind == "retry" for one in each.flakes)
                for each in self.environments
            }
        )
        return where_of(+results, +bad)

    @property
    def rank(self) -> tuple[object, ...]:
        """Worst first: flakes by the time that they waste, then what is broken."""
        group = _RANK[self.verdict]
        if self.gone and group < 2:
            group = 2
        cost = -(self.wasted_ms or 0), -len(self.red_runs), -self.bound, -self.failures
        return group, *cost, self.test.file, self.test.title


def assess(
    shown: Grid,
    known: Knowledge,
    tests: Mapping[int, Test],
    failures: Iterable[Failure] = (),
    set_aside: Sequence[SuiteExecution] = (),
) -> list[Assessment]:
    """Worst first. A test seen only in the executions `set_aside` is listed, with no results."""
    places: dict[int, list[EnvironmentVerdict]] = {}
    troubled: list[list[Evidence]] = []
    visible = {history.environment: history for history in shown.histories}
    pairs = [(history, visible.get(history.environment)) for history in known.grid.histories]
    for key in tests:
        seen = [(history, window) for history, window in pairs if any(history.counts(key))]
        ever_failed = any(any(history.counts(key)[1:3]) for history, _ in seen)
        environments, evidence = [], []
        for history, window in seen:
            if ever_failed:
                evidence.append(Evidence(history, history.row(key), known.retried.get(key, ())))
            if window and any(counts := window.counts(key)):
                environments.append(EnvironmentVerdict(history, key, sum(counts[:3]), counts[2]))
                environments[-1].evidence = evidence[-1] if evidence else None
        if environments or any(each.marks[key : key + 1].strip() for each in set_aside):
            places[key] = environments
            troubled += [evidence] if evidence else []
    weigh(troubled)
    assessments = []
    for key, environments in places.items():
        if environments and environments[0].evidence:
            _judge_all(environments, key, shown, known)
        for each in environments:
            each.verdict = each.verdict if each.results else "skipped"
        gone = _is_gone(known.grid, environments)
        assessments.append(Assessment(key, tests[key], shown, environments, gone))
    _count_costs(shown, assessments, failures, set_aside)
    return sorted(assessments, key=lambda each: each.rank)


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


def _is_gone(grid: Grid, environments: list[EnvironmentVerdict]) -> bool:
    """Missing from the trunk's latest full runs, for far longer than it ever was before."""
    ends = (
        each.history.order[-1 if each.history.in_latest(each.key) else len(each.row.rstrip()) - 1]
        for each in environments
    )
    last = max(ends, default=len(grid.runs))
    if last + GONE_AFTER_RUNS >= len(grid.runs):
        return False
    sizes = grid.run_sizes
    for each in environments:
        history = each.history
        columns = history.on_trunk.nonzero()[0].tolist()
        later = {history.order[column] for column in columns if history.order[column] > last}
        missed = sum(sizes[run] * 2 >= sizes[last] for run in later)
        gaps = re.findall(rb" +", bytes(map(each.row.__getitem__, columns)).strip())
        if missed >= max(GONE_AFTER_RUNS, 2 * max(map(len, gaps), default=0)):
            return True
    return False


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
    for each in assessments:
        each.outage_failures = sum(marks[each.key : each.key + 1] == b"x" for marks in outages)
        if each.flakes:
            times = [failed_ms.get((flake.execution.key, each.key)) for flake in each.flakes]
            each.wasted_ms = None if set(times) == {None} else sum(filter(None, times))
            each.red_runs = [one.execution.run.key for one in each.flakes if one.kind != "retry"]
            for run in each.red_runs:
                unexplained[run] -= 1
    for each in assessments:
        each.red_runs = [run for run in dict.fromkeys(each.red_runs) if not unexplained[run]]
