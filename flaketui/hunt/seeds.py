"""Searches among the seeds of `random`, and of Python's hashing."""

from flaketui.hunt.counts import Count
from flaketui.hunt.finding import Finding
from flaketui.hunt.inquiry import Inquiry
from flaketui.runners.trials import ALONE, USUAL_HASH_SEED, Mode, Setup

_SAMPLE, _SEEDS, _HASH_SEEDS = 20, 1000, 6


def random_seed(inquiry: Inquiry) -> Finding | None:
    lab = inquiry.lab
    if not any(each.draws for each in lab.seen()):
        return None
    start = _SEEDS if inquiry.effort > 1 else 0
    seeds = dict.fromkeys((*inquiry.hints.seeds, *range(start, start + _SEEDS)))
    setups, tried, suspects = [Setup(seed=each) for each in seeds], 0, 0
    with lab.step("With other seeds of `random`"):
        outcomes = lab.run(setups[:_SAMPLE], seconds=inquiry.seconds)
    # A test that sets a seed when it is imported, and relies on it, fails with most others.
    if any(each.preseeded for each in outcomes) and Count.of(outcomes).rate > 0.5:
        return None
    passing = (s for s, each in zip(setups, outcomes, strict=False) if each.failed is False)
    control = next(passing, ALONE)
    while outcomes:
        for setup, outcome in zip(setups[tried:], outcomes, strict=False):
            if outcome.failed and _repeats(inquiry, setup, "exact"):
                words = f"fails when `random` has the seed {setup.seed}"
                if found := inquiry.confirm(Finding("seed", words, setup), control):
                    return found
            if (suspects := suspects + bool(outcome.failed)) == 3:
                return None
        tried += len(outcomes)
        if not outcomes[-1].failed and tried > _SAMPLE:
            break
        with lab.step("With more seeds of `random`"):
            outcomes = lab.run(setups[tried:], until=True, seconds=inquiry.seconds)
    return None


def hash_seed(inquiry: Inquiry) -> Finding | None:
    base = inquiry.lab.count()
    if 0 < base.failed < base.runs:  # It passed and failed with one and the same.
        return None
    start = USUAL_HASH_SEED + 1 + _HASH_SEEDS * (inquiry.effort > 1)
    seeds = (*inquiry.hints.hash_seeds, *range(start, start + _HASH_SEEDS * inquiry.effort))
    setups = [Setup(hash_seed=each) for each in dict.fromkeys(seeds)]
    for other in inquiry.suspects("With other hash seeds", setups, failing=not base.always):
        usual = Setup(hash_seed=USUAL_HASH_SEED)
        setup, control = (usual, other) if base.always else (other, usual)
        # Forks share whatever else was decided at start-up, so new processes have to agree.
        if _repeats(inquiry, setup, "fresh"):
            words = f"fails when Python starts with the seed {setup.hash_seed}"
            if found := inquiry.confirm(Finding("seed", words, setup), control):
                return found
    return None


def _repeats(inquiry: Inquiry, setup: Setup, mode: Mode) -> bool:
    with inquiry.lab.step("With that seed again"):
        return Count.of(inquiry.lab.run([setup] * 4, mode, until=False)).always
