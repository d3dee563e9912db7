"""The search among the page's requests, each held back in turn."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from flaketui.hunt.counts import Count
from flaketui.hunt.finding import Finding
from flaketui.hunt.searches.context import SearchContext
from flaketui.hunt.trial_runner import OutOfTimeError
from flaketui.runners.conditions import EVERY_REQUEST, Delay, Setup

_DELAYS_MS = (50, 100, 200, 300, 400, 500, 750, 1000, 1500)


def named_by_traces(context: SearchContext) -> Finding | None:
    return _each_slow(context, "With the request that its trace names", context.hints.requests)


def network(context: SearchContext) -> Finding | None:
    trials, longest = context.trials, context.runner.capabilities.longest_delay_ms
    requests = list(dict.fromkeys(each for outcome in trials.seen() for each in outcome.requests))
    if len(requests) > 6:
        # Delaying them all at once shows whether the search is worth it, though not a race
        # between two of them.
        everything = [Setup.of(Delay(EVERY_REQUEST, longest))]
        if context.effort == 1 and not next(context.suspects("With slow requests", everything), 0):
            requests = requests[:6]
    return _each_slow(context, "With each request slow", requests)


def _each_slow(context: SearchContext, title: str, requests: Sequence[str]) -> Finding | None:
    longest = context.runner.capabilities.longest_delay_ms
    slowed = {Setup.of(Delay(each, longest)): each for each in requests}
    for setup in context.suspects(title, list(slowed)) if slowed else ():
        request = slowed[setup]
        if found := context.confirm(replace(context.guess("network", setup), culprits=(request,))):
            least = Setup.of(Delay(request, _least_delay(context, request, longest)))
            return replace(found, sentence=f"fails {least.sentence()}")
    return None


def _least_delay(context: SearchContext, request: str, longest: int) -> int:
    """If time runs out, the least that is known to be enough."""
    trials = context.trials
    delays = [*(each for each in _DELAYS_MS if each < longest), longest]
    repeats = 3 if trials.count().failed else 1
    with suppress(OutOfTimeError), trials.step("With shorter delays"):
        while len(delays) > 1:
            middle = (len(delays) - 1) // 2
            shorter = [Setup.of(Delay(request, delays[middle]))] * repeats
            fails = Count.of(trials.run(shorter, until=False)).always
            delays = delays[: middle + 1] if fails else delays[middle + 1 :]
    return delays[-1]
