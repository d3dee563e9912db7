"""The search for a line at which a pause makes threads or tasks run in a harmful order."""

from dataclasses import replace
from itertools import islice

from flaketui.hunt.counts import Count
from flaketui.hunt.finding import Finding
from flaketui.hunt.searches.context import SearchContext
from flaketui.runners.conditions import Pause, Setup

# Enough for another thread to get far, and enough to outlast a test that sleeps to wait for one.
_SHORT_MS, _LONG_MS, _RANDOM_MS = 20, 250, 1
_MOST_COMPARED, _COMPARING_RUNS, _MOST_LINES_NAMED = 4, 6, 3


def race(context: SearchContext) -> Finding | None:
    trials = context.trials
    with trials.step("Looking for threads and tasks"):
        traced = trials.run([Setup.of(Pause((), 0))] * 2, seconds=context.seconds)
    background = list(dict.fromkeys(line for each in traced for line in each.background_lines))
    foreground = list(dict.fromkeys(line for each in traced for line in each.foreground_lines))
    if not (background or foreground):
        return None
    rounds = [(background * 2, _SHORT_MS), (foreground, _SHORT_MS), (background, _LONG_MS)]
    for lines, milliseconds in rounds:
        setups = [Setup.of(Pause((line,), milliseconds)) for line in lines]
        if found := _at_best_line(context, setups):
            return found
    return _at_random(context, tuple(dict.fromkeys((*background, *foreground))))


def _at_best_line(context: SearchContext, setups: list[Setup]) -> Finding | None:
    """Several lines may do it, and the one that does so most often is nearest to the fault."""
    trials = context.trials
    counts: dict[Setup, Count] = {}
    for suspect in islice(context.suspects("With a pause at each line", setups), _MOST_COMPARED):
        with trials.step("With that pause again"):
            counts[suspect] = Count.of(trials.run([suspect] * _COMPARING_RUNS))
        if counts[suspect].always:
            break
    best = max(counts, key=lambda each: counts[each].rate, default=None)
    return _confirmed(context, best) if best and counts[best].failed else None


def _at_random(context: SearchContext, lines: tuple[str, ...]) -> Finding | None:
    """For a race that takes more than one pause, or a pause at just one of a line's many turns."""
    trials, anywhere = context.trials, Setup.of(Pause((), _RANDOM_MS))
    with trials.step("With pauses at random lines"):
        runs = [anywhere] * context.times(60, 5)
        seen = Count.of(trials.run(runs, seconds=context.seconds))
    if seen.rate <= trials.count().rate or not (hit := context.compare(anywhere)):
        return None
    with trials.step(f"Narrowing down {len(lines):,} lines"):
        few = context.fewest(lines, lambda e: Setup.of(Pause(e, _RANDOM_MS)), hit, trials.count())
    named = len(few) <= _MOST_LINES_NAMED and _confirmed(context, Setup.of(Pause(few, _RANDOM_MS)))
    return named or _confirmed(context, anywhere)


def _confirmed(context: SearchContext, setup: Setup) -> Finding | None:
    lines = pause.lines if (pause := setup.get(Pause)) else ()
    return context.confirm(replace(context.guess("race", setup), culprits=lines))
