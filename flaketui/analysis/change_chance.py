"""The chance that a build's change caused each of its failures.

A change breaks each test file with some probability q. Most changes are harmless and have a small
q, and a few have a large one. A file that the change did not break fails anyway with the chance r,
which comes from its results on other code. So, for one failure,

    P(the change did it) = q / (q + (1 - q) r).

Neither q nor how hard the machine makes tests flake today is known, so both are weighed by how
well they explain all of the build's failures. That is why 112 failures of flaky tests, in a build
that usually has 5, are blamed on the change.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import product
from math import exp, log, log1p
from typing import NamedTuple

NEW_FROM = 0.5
"""A failure is new from this chance on."""
# Each value, with its prior.
_BROKEN_SHARES = ((0.005, 0.95), (0.02, 0.05 / 3), (0.1, 0.05 / 3), (0.4, 0.05 / 3))
_FLAKE_FACTORS = ((1, 0.85), (3, 0.15))
_UNSEEN = 0.0002
"""At most this is left for chance where nothing shows that the test fails so by itself."""


class Unexplained(NamedTuple):
    """One failure."""

    file: Hashable
    anyway: float
    """The chance of it, and of the branch's failures just before it, without the change."""
    seen_before: bool
    """The test has failed like this by itself."""
    least_share: float = 0
    """Raises q for this failure, if the change edited the test or the code that threw."""


def change_chances(failures: Sequence[Unexplained], files: int, usual: float) -> list[float]:
    """`files` ran in the build, and `usual` of them have a failure in other builds."""
    # A file's tests fail together through their set-up, so it counts once, for its likeliest.
    by_file: dict[Hashable, float] = defaultdict(float)
    for each in failures:
        by_file[each.file] = max(by_file[each.file], each.anyway)
    logs = {}
    for (share, share_prior), (factor, factor_prior) in product(_BROKEN_SHARES, _FLAKE_FACTORS):
        failed = sum(log(share + (1 - share) * min(factor * r, 1)) for r in by_file.values())
        # On a bad day more would fail. Half, since some usual failures are broken tests.
        passed = max(files - len(by_file), 0) * log1p(-share) - (factor - 1) * usual / 2
        logs[share, factor] = log(share_prior * factor_prior) + failed + passed
    best = max(logs.values())
    weights = {guess: exp(value - best) for guess, value in logs.items()}

    def chance(failure: Unexplained) -> float:
        anyway = failure.anyway if failure.seen_before else min(failure.anyway, _UNSEEN)
        total = 0.0
        for (share, factor), weight in weights.items():
            q = max(share, failure.least_share)
            total += weight * q / (q + (1 - q) * min(factor * anyway, 1))
        return total / sum(weights.values())

    return list(map(chance, failures))
