"""Searches among the seeds of random generators, and of Python's hashing."""

from flaketui.hunt.counts import Count
from flaketui.hunt.finding import Finding
from flaketui.hunt.searches.context import SearchContext
from flaketui.runners.conditions import ALONE, HashSeed, Seed, Setup
from flaketui.runners.trials import USUAL_HASH_SEED, Mode

_SAMPLE, _SEEDS, _HASH_SEEDS = 20, 1000, 6


def random_seed(context: SearchContext) -> Finding | None:
    trials = context.trials
    if not any(each.draws for each in trials.seen()):
        return None
    start = _SEEDS if context.effort > 1 else 0
    seeds = dict.fromkeys((*context.hints.seeds, *range(start, start + _SEEDS)))
    setups, tried, suspects = [Setup.of(Seed(each)) for each in seeds], 0, 0
    with trials.step("With other random seeds"):
        outcomes = trials.run(setups[:_SAMPLE], seconds=context.seconds)
    # A test that sets a seed when it is imported, and relies on it, fails with most others.
    if any(each.preseeded for each in outcomes) and Count.of(outcomes).rate > 0.5:
        return None
    passing = (s for s, each in zip(setups, outcomes, strict=False) if each.failed is False)
    control = next(passing, ALONE)
    while outcomes:
        for setup, outcome in zip(setups[tried:], outcomes, strict=False):
            if not outcome.failed:
                continue
            if found := _confirmed(context, setup, control, "exact"):
                return found
            suspects += 1
            if suspects == 3:
                return None
        tried += len(outcomes)
        if not outcomes[-1].failed and tried > _SAMPLE:
            break
        with trials.step("With more random seeds"):
            outcomes = trials.run(setups[tried:], until=True, seconds=context.seconds)
    return None


def hash_seed(context: SearchContext) -> Finding | None:
    base = context.trials.count()
    if 0 < base.failed < base.runs:  # It passed and failed with the same hash seed.
        return None
    start = USUAL_HASH_SEED + 1 + (_HASH_SEEDS if context.effort > 1 else 0)
    seeds = (*context.hints.hash_seeds, *range(start, start + _HASH_SEEDS * context.effort))
    setups = [Setup.of(HashSeed(each)) for each in dict.fromkeys(seeds)]
    for other in context.suspects("With other hash seeds", setups, failing=not base.always):
        usual = Setup.of(HashSeed(USUAL_HASH_SEED))
        setup, control = (usual, other) if base.always else (other, usual)
        # Forks share whatever else was decided at start-up, so new processes have to agree.
        if found := _confirmed(context, setup, control, "fresh"):
            return found
    return None


def _confirmed(context: SearchContext, setup: Setup, control: Setup, mode: Mode) -> Finding | None:
    with context.trials.step("With that seed again"):
        again = Count.of(context.trials.run([setup] * 4, mode, until=False))
    return context.confirm(context.guess("seed", setup), control) if again.always else None
