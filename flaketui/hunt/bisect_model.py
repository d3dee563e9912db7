"""Bayesian bisection: which commit raised a test's failure rate, if any did.

Commit 0 is the good one. Hypothesis `i` says that commits from `i` on fail at one rate and earlier
ones at a lower rate. Hypothesis 0 says that all fail alike, so that no commit is to blame. Neither
rate is known, so each hypothesis is summed over a grid of them.
"""

from collections.abc import Collection, Sequence
from itertools import accumulate
from math import lgamma, log

from flaketui.arrays import np
from flaketui.hunt.counts import Count

NO_CULPRIT = 0.2
_RATES = np.array([0.005, 0.015, 0.04, 0.1, 0.2, 0.35, 0.5, 0.7, 0.88, 0.99])
# The earlier rate as a share of the later, with its prior. Most flakes start from nothing.
_SHARES = ((0.002, 0.85), (0.1, 0.1), (0.3, 0.05))
_NEVER = 0.0005
# Under the condition, the hunt's rate stands for at most this many runs.
_TRUST = 10


class BisectionModel:
    def __init__(self, weights: Sequence[float], known: Count) -> None:
        """`weights` are the priors of the commits after the good one. `known` is from the hunt."""
        scale = min(_TRUST / known.runs, 1) if known.failed >= _TRUST else 1
        failed, passed = known.failed * scale, (known.runs - known.failed) * scale
        fit = failed * np.log(_RATES) + passed * np.log1p(-_RATES)
        fit = np.exp(fit - fit.max())
        fit = 0.95 * fit / fit.sum() + 0.05 / len(_RATES)
        # The last column is for a test that fails at no commit, as when the cause is uncommitted.
        self._late = np.append(np.tile(_RATES, len(_SHARES)), _NEVER)
        self._early = np.append(np.outer([s for s, _ in _SHARES], _RATES), _NEVER)
        columns = np.append(np.outer([prior for _, prior in _SHARES], fit), 0)
        commits = np.array(weights) / sum(weights) * (1 - NO_CULPRIT)
        self._belief = np.outer([NO_CULPRIT, *commits], columns)
        self._belief[0] *= 0.8
        self._belief[0, -1] = NO_CULPRIT * 0.2

    @property
    def chances(self) -> list[float]:
        """Of no culprit, and then of each commit."""
        return [float(each) for each in self._belief.sum(axis=1)]

    def observe(self, commit: int, failed: bool) -> None:
        late, early = (self._late, self._early) if failed else (1 - self._late, 1 - self._early)
        self._belief[: commit + 1] *= late
        self._belief[commit + 1 :] *= early
        self._belief /= self._belief.sum()

    def rule_out_up_to(self, commit: int) -> None:
        """The test did not exist yet, so a later commit brought the flake."""
        self._belief[1 : commit + 1] = 0
        self._belief[0, :-1] = 0
        self._belief /= self._belief.sum()

    def most_informative(self, untestable: Collection[int]) -> tuple[int, float] | None:
        """The commit whose next run says most about the culprit, and by how much, in nats."""
        belief = self._belief
        mass = belief.sum(axis=1)
        # By hypothesis, the joint chance of a failure at a commit after its culprit, and before.
        late, early = belief @ self._late, belief @ self._early

        def at_each_commit(after: "np.ndarray", before: "np.ndarray") -> "np.ndarray":
            return np.asarray(np.cumsum(after) + before.sum() - np.cumsum(before))

        def entropy(part: "np.ndarray", whole: "np.ndarray | float") -> "np.ndarray":
            share = np.clip(part / np.maximum(whole, 1e-300), 1e-12, 1 - 1e-12)
            return np.asarray(-whole * (share * np.log(share) + (1 - share) * np.log1p(-share)))

        gain = entropy(at_each_commit(late, early), 1.0)
        gain -= at_each_commit(entropy(late, mass), entropy(early, mass))
        gain[list(untestable)] = -1
        best = int(gain.argmax())
        return (best, float(gain[best])) if gain[best] > 1e-5 else None


def weights_from(history: Sequence[Count]) -> list[float]:
    """For each commit after the first, how well a change of rate there fits its stored results.

    A fifth of the prior is spread evenly, since CI's failures may have had other causes.
    """

    def fit(count: Count, failed_prior: float) -> float:
        one, other = count.failed + failed_prior, count.runs - count.failed + 1
        return lgamma(one) + lgamma(other) - lgamma(one + other) + log(failed_prior)

    totals = list(accumulate(history))
    whole = totals[-1]
    fits = [
        fit(each, 0.02) + fit(Count(whole.failed - each.failed, whole.runs - each.runs), 1)
        for each in totals[:-1]
    ]
    shares = np.exp(np.array(fits) - max(fits)) if whole.failed else np.ones(len(fits))
    return [float(each) for each in 0.8 * shares / shares.sum() + 0.2 / len(fits)]
