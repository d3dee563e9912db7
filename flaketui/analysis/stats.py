"""Statistics that several rules use."""

from math import exp, lgamma, log, sqrt

ONE_SIDED_95 = 1.645
ONE_SIDED_99_5 = 2.576


def lower_bound(hits: int, trials: int, z: float = ONE_SIDED_95) -> float:
    """The lower bound of the Wilson score interval for the rate."""
    if not hits:
        return 0.0
    spread = z * sqrt(hits * (trials - hits) / trials + z * z / 4)
    return (hits + z * z / 2 - spread) / (trials + z * z)


def chance_of_at_least(hits: int, trials: int, rate: float) -> float:
    if hits <= 0 or rate >= 1:
        return 1.0
    if rate <= 0:
        return 0.0
    return sum(
        exp(
            lgamma(trials + 1) - lgamma(k + 1) - lgamma(trials - k + 1)
            + k * log(rate) + (trials - k) * log(1 - rate)
        )
        for k in range(hits, trials + 1)
    )  # fmt: skip
