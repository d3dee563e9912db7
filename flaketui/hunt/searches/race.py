"""The search for a line at which a pause makes threads or tasks run in a harmful order."""

from dataclasses import replace

from flaketui.hunt.counts import Count
from flaketui.hunt.finding import Finding
from flaketui.hunt.searches.context import SearchContext
from flaketui.runners.conditions import Pause, Setup

# Enough for another thread to get far, and enough to outlast a test that sleeps to wait for one.
_SHORT_MS, _LONG_MS = 20, 250
_JITTER = Setup.of(Pause(at_random=True))
# How many lines go on to each further round, and how often each is then tried.
_ROUNDS = ((12, 3), (3, 6))


def race(context: SearchContext) -> Finding | None:
    trials = context.trials
    with trials.step("Looking for threads and tasks"):
        traced = trials.run([Setup.of(Pause())] * 2, seconds=context.seconds)
    background = list(dict.fromkeys(line for each in traced for line in each.background_lines))
    foreground = list(dict.fromkeys(line for each in traced for line in each.foreground_lines))
    if not (background or foreground):
        return None
    # Without jitter, the test may be over before the paused thread has even started.
    for pauses in (
        [Pause(line, _SHORT_MS) for line in (*foreground, *background)],
        [Pause(line, _SHORT_MS, at_random=True) for line in background * 2],
        [Pause(line, _LONG_MS) for line in background],
    ):
        if (best := _most_harmful(context, pauses)) and (found := _confirmed(context, best)):
            return found
    with trials.step("With pauses at random lines"):
        seen = Count.of(trials.run([_JITTER] * context.times(40, 5), seconds=context.seconds))
    if seen.rate <= trials.count().rate:
        return None
    return context.confirm(context.guess("race", _JITTER))


def _most_harmful(context: SearchContext, pauses: list[Pause]) -> Pause | None:
    """Of lines that do it equally often, the one that runs last is nearest to the fault."""
    trials, pauses = context.trials, pauses[::-1]

    def rate(pause: Pause) -> float:
        return trials.count(Setup.of(pause)).rate

    with trials.step("With a pause at each line"):
        trials.run(list(map(Setup.of, pauses)), seconds=context.seconds)
        for kept, runs in _ROUNDS:
            pauses = sorted(filter(rate, dict.fromkeys(pauses)), key=rate, reverse=True)[:kept]
            trials.run(list(map(Setup.of, pauses)) * runs, seconds=context.seconds)
    return max(pauses, key=rate, default=None)


def _confirmed(context: SearchContext, pause: Pause) -> Finding | None:
    setup = Setup.of(pause)
    # The line is named only if it does more than jitter alone.
    if pause.at_random and not context.compare(setup, _JITTER):
        return None
    guess = replace(context.guess("race", setup), culprits=(pause.line or "",))
    return context.confirm(guess)
