"""What counts of failures allow one to conclude."""

from collections.abc import Iterable, Iterator
from itertools import islice
from math import ceil, comb, log
from typing import Self

from msgspec import Struct

from flaketui.analysis.stats import lower_bound
from flaketui.runners.trials import Outcome

SIGNIFICANCE = 0.002
"""A hunt tries about ten causes, so each must be this unlikely to stand out by chance."""


class Count(Struct, frozen=True):
    failed: int = 0
    runs: int = 0

    @classmethod
    def of(cls, outcomes: Iterable[Outcome]) -> Self:
        ran = [each.failed for each in outcomes if each.failed is not None]
        return cls(sum(ran), len(ran))

    def __add__(self, other: "Count") -> "Count":
        return Count(self.failed + other.failed, self.runs + other.runs)

    @property
    def rate(self) -> float:
        return self.failed / self.runs if self.runs else 0

    @property
    def always(self) -> bool:
        return self.failed == self.runs > 0

    def __str__(self) -> str:
        return f"{self.failed:,} of {self.runs:,}"


NO_RUNS = Count()


def fisher_p_value(one: Count, other: Count) -> float:
    """The chance that `one` gets so many of the failures, at equal rates."""
    failed, runs = one.failed + other.failed, one.runs + other.runs
    ways = sum(
        comb(failed, share) * comb(runs - failed, one.runs - share)
        for share in range(one.failed, min(failed, one.runs) + 1)
    )
    return ways / comb(runs, one.runs)


def stands_out(one: Count, other: Count) -> bool:
    clearly_higher = one.rate >= min(2 * other.rate, other.rate + 0.3)
    return clearly_higher and fisher_p_value(one, other) <= SIGNIFICANCE


def repeats_to_fail(count: Count) -> int:
    """Enough for 19 chances in 20 of a failure, even if the true rate is on the low side."""
    return ceil(log(0.05) / log(1 - lower_bound(max(count.failed, 1), max(count.runs, 1))))


def chance_of_passing(before: Count, runs: int) -> float:
    """That an unfixed test passes so many times in a row."""
    return next(islice(_chances_of_passing(before), runs, None))


def passes_needed(before: Count, risk: float, most: int) -> int:
    chances = islice(_chances_of_passing(before), most)
    return next((runs for runs, chance in enumerate(chances) if chance <= risk), most)


def _chances_of_passing(before: Count) -> Iterator[float]:
    """For no run, one run, two and so on.

    The test's rate is known only from `before`, so it is averaged over: from a uniform prior, each
    pass has the chance (passes so far + 1) / (runs so far + 2).
    """
    chance, runs = 1.0, before.runs
    while True:
        yield chance
        chance *= (runs - before.failed + 1) / (runs + 2)
        runs += 1
