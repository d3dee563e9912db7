"""A test's verdict in each environment, and what follows from them together."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from flaketui.analysis.evidence import Breakage, Evidence, Flake, Kind
from flaketui.analysis.grid import EnvironmentHistory, Grid, only
from flaketui.analysis.rates import fail_chance_after
from flaketui.analysis.recovery import Recovery
from flaketui.analysis.stats import ONE_SIDED_99_5, lower_bound
from flaketui.analysis.where import Where, where_of
from flaketui.model import (
    PASSED,
    Environment,
    Test,
    Verdict,
    VerdictClass,
)

CHRONIC_RATE, CHRONIC_FLAKES = 0.10, 5
_KINDS: tuple[Kind, ...] = ("retry", "same-commit", "pattern")
_NEED = {"broken": 0, "flaky": 1, "recovered": 2, "stable": 3, "skipped": 4}
_RANK = {"flaky": 0, "broken": 1, "recovered": 3, "stable": 4, "skipped": 5}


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
        return not any(self.history.counts[self.key][:2])

    @property
    def fail_chance(self) -> float | None:
        """That its next result on the trunk ends failed. None if it has none there."""
        if not self.evidence:
            passes = self.history.counts[self.key][0]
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
        places = self.environments
        if len(places) > 1:
            places.sort(key=lambda place: (_NEED[place.verdict], -len(place.flakes)))
        self.verdict: Verdict = places[0].verdict if places else "skipped"
        self.results = 0
        self.failures = 0
        """Results that ended failed, flakes or not."""
        self.flakes: list[Flake] = []
        self.last_trouble = -1
        """When it last failed or flaked."""
        for each in places:
            self.results += each.results
            if each.failures or each.flakes:
                self.failures += each.failures
                self.flakes += each.flakes
                last = each.history.runs[len(each.row.rstrip(b". -")) - 1]
                self.last_trouble = max(self.last_trouble, last.ordered_at)
        self.bound = lower_bound(*self.fraction, ONE_SIDED_99_5) if self.flakes else 0
        """A rate that its flake rate is surely above."""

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
    def failed_fraction(self) -> tuple[int, int]:
        """Its failures and results where it failed."""
        return self.failures, sum(each.results for each in self.environments if each.failures)

    @property
    def rate(self) -> float | None:
        flakes, results = self.fraction
        return flakes / results if results else None

    @property
    def mostly_fails(self) -> bool:
        """Most of its results somewhere are flakes that end red. A past breakage is not counted."""
        return any(
            sum(flake.kind != "retry" for flake in each.flakes)
            > max(each.results - each.failures, 2)
            for each in self.having("flaky")
        )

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
        group = _RANK["flaky" if self.having("flaky") else self.verdict]
        if self.gone and group < 2:
            group = 2
        cost = -(self.wasted_ms or 0), -len(self.red_runs), -self.bound, -self.failures
        return group, *cost, self.test.file, self.test.title
