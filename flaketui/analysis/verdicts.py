"""The records that hold a test's verdict. `assess` computes them."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from flaketui.analysis.evidence import Breakage, Evidence, FlakeKind
from flaketui.analysis.grid import Grid, ran
from flaketui.analysis.recovery import Recovery
from flaketui.analysis.where import Where
from flaketui.model import PASSED, Environment, Run, SuiteExecution, Test, Verdict, VerdictClass

_STREAK_BY_CHANCE = 0.01


class Flake(NamedTuple):
    execution: SuiteExecution
    kind: FlakeKind


@dataclass(frozen=True, slots=True, eq=False)
class EnvironmentVerdict:
    """A test in one environment. The counts are the window's; the rest uses the whole history."""

    environment: Environment
    verdict: Verdict
    results: int
    failures: int
    flakes: Sequence[Flake]
    red_flakes: int
    """How many of the flakes ended failed, because no retry passed."""
    breakage: Breakage | None
    """The latest, fixed or not."""
    recovery: Recovery | None
    evidence: Evidence

    @property
    def mostly_failed(self) -> bool:
        """Most of its results in the window are flakes that ended red."""
        return self.verdict == "flaky" and self.red_flakes > max(self.results - self.failures, 2)

    @property
    def streak(self) -> int:
        """Its passes in the window since its last flake."""
        return min(self.recovery.clean, self.results - self.failures) if self.recovery else 0

    @property
    def mostly_fails(self) -> bool:
        """It mostly failed, and its latest passes are few enough to be luck at that rate."""
        if not self.mostly_failed:
            return False
        earlier = self.results - self.streak
        pass_chance = (earlier - self.failures + 1) / (earlier + 2)
        return self.evidence.red_now or pass_chance**self.streak >= _STREAK_BY_CHANCE


class Assessment(NamedTuple):
    """A test in one window, over all its environments."""

    key: int
    test: Test
    wasted_ms: int | None
    """Spent in its flakes' failed attempts. None if the reports give no durations."""
    red_runs: Sequence[int]
    """The runs, by key, that flakes alone turned red and in which this test was one of them."""
    outage_failures: int
    grid: Grid
    """The window's."""
    environments: tuple[EnvironmentVerdict, ...]
    """Those that most need action come first. Tests with the same results share this tuple."""
    affected: tuple[EnvironmentVerdict, ...]
    """Where it flakes: the environments whose rate is not clearly below the worst one's."""
    verdict: Verdict
    verdict_class: VerdictClass | None
    flaky_somewhere: bool
    """Also true of a broken test that is flaky in another environment."""
    mostly_fails: bool
    """In some environment, most of its results are flakes that end red, and that goes on."""
    long_broken: bool
    """It is flaky nowhere, and wherever it is broken it has been so for a long time."""
    gone: bool
    results: int
    failures: int
    """Results that ended failed, flakes or not."""
    flakes: Sequence[Flake]
    fraction: tuple[int, int]
    """Its flakes and results in `affected`, so that other environments do not dilute its rate."""
    rate_lower_bound: float
    flake_kinds: Sequence[FlakeKind]
    """Of the window's flakes, or of earlier ones if the verdict rests on those."""
    last_trouble: int
    """When it last failed or flaked, or -1."""
    fail_chance: float | None
    """That its next result on the trunk ends failed, in the environment where that is likeliest."""
    recovery: Recovery | None
    """Its shortest clean streak where it is flaky, and the most passes that any of those needs."""
    where: Where | None

    @property
    def states(self) -> tuple[Verdict, ...]:
        """What every total and `verdict:` count it as. A broken test may be flaky elsewhere."""
        both = self.verdict == "broken" and self.flaky_somewhere
        return ("broken", "flaky") if both else (self.verdict,)

    @property
    def breakage(self) -> Breakage | None:
        """The shortest where it is broken, so that its length is true of all those environments."""
        found = (each.breakage for each in self.having("broken") if each.breakage)
        return min(found, key=lambda each: (each.passes_after, len(each.runs)), default=None)

    @property
    def broken_since(self) -> Run | None:
        breakage = self.breakage
        return breakage.runs[0] if breakage else None

    @property
    def red_now(self) -> bool:
        return any(each.evidence.red_now for each in self.environments)

    @property
    def may_be_fixed(self) -> bool:
        """It is flaky, has passed everywhere since its last flake, and no longer mostly fails."""
        passed = self.recovery is not None and self.recovery.clean + self.recovery.uncounted > 0
        return self.verdict == "flaky" and passed and not (self.mostly_fails or self.red_now)

    def having(self, verdict: Verdict) -> list[EnvironmentVerdict]:
        return [each for each in self.environments if each.verdict == verdict]

    @property
    def rate(self) -> float | None:
        flakes, results = self.fraction
        return flakes / results if results else None

    @property
    def failed_fraction(self) -> tuple[int, int]:
        """Its failures and results in the environments where it failed."""
        return self.failures, sum(each.results for each in self.environments if each.failures)

    @property
    def proven(self) -> bool:
        return "retry" in self.flake_kinds or "same-commit" in self.flake_kinds

    @property
    def never_passed(self) -> bool:
        return all(each.evidence.never_passed for each in self.environments)

    def trend(self, steps: int) -> list[float | None]:
        """The share of results that failed or flaked, in equal parts of the window's runs."""
        runs = len(self.grid.runs)
        steps = min(steps, runs)
        edges = [runs * step // steps for step in range(steps + 1)] if steps else []
        results, passes = [0] * steps, [0] * steps
        for history, row in self.grid.rows(self.key):
            columns = [bisect_left(history.order, edge) for edge in edges]
            for step, (start, end) in enumerate(pairwise(columns)):
                results[step] += ran(row[start:end])
                passes[step] += row.count(PASSED, start, end)
        return [
            round((total - passed) / total, 6) if total else None
            for total, passed in zip(results, passes, strict=True)
        ]
