"""The simple rules that the model has to beat."""

import re
from itertools import pairwise


def baselines(results: list[bytes], on_trunk: list[bytes]) -> dict[str, bool]:
    """Whether each rule calls a test flaky, from its marks in each environment."""
    total = max(sum(map(len, results)), 1)
    bad = sum(len(each) - each.count(b".") for each in results)
    outcomes = [each.replace(b"~", b"x") for each in results]
    flips = sum(one != other for each in outcomes for one, other in pairwise(each))
    return {
        "retry or two streaks": any(b"~" in each for each in results)
        or any(len(re.findall(b"x+", each)) >= 2 for each in on_trunk),
        "failure rate": 0.02 <= bad / total <= 0.98,
        "flip rate": flips / total >= 0.02,
    }


def recent_share(marks: str) -> float:
    """A forecast: the share of failures, in which each result weighs 0.7 times the next."""
    estimate = float(marks[0] == "x")
    for mark in marks:
        estimate += 0.3 * ((mark == "x") - estimate)
    return estimate
