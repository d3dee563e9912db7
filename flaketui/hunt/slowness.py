"""Searches that slow something down: the CPU, or the page's requests."""

from contextlib import suppress
from dataclasses import replace

from flaketui.hunt.counts import Count
from flaketui.hunt.finding import Finding
from flaketui.hunt.inquiry import Inquiry
from flaketui.hunt.lab import OutOfTimeError
from flaketui.runners.trials import EVERY_REQUEST, Setup

_DELAYS_MS = (50, 100, 200, 300, 400, 500, 750, 1000, 1500)


def load(inquiry: Inquiry) -> Finding | None:
    lab, setup = inquiry.lab, Setup(load=inquiry.runner.capabilities.load)
    with lab.step("Under CPU load"):
        until = None if lab.count().failed else True
        runs = inquiry.times(10, 3) if until else inquiry.times(10, 5)
        seen = Count.of(lab.run([setup] * runs, until=until, seconds=inquiry.seconds))
    if seen.rate <= lab.count().rate:
        return None
    return inquiry.confirm(Finding("load", "fails when the CPU is busy", setup))


def network(inquiry: Inquiry) -> Finding | None:
    lab, longest = inquiry.lab, inquiry.runner.capabilities.longest_delay_ms
    requests = list(dict.fromkeys(each for outcome in lab.seen() for each in outcome.requests))
    if len(requests) > 6:
        # Delaying them all at once shows whether the search is worth it, though not a race
        # between two of them.
        everything = [Setup(request=EVERY_REQUEST, delay_ms=longest)]
        if inquiry.effort == 1 and not next(inquiry.suspects("With slow requests", everything), 0):
            requests = requests[:6]
    setups = [Setup(request=each, delay_ms=longest) for each in requests]
    for setup in inquiry.suspects("With each request slow", setups):
        guess = Finding("network", "", setup, culprits=(setup.request or "",))
        if found := inquiry.confirm(guess):
            words = f"fails when `{setup.request}` takes over {_least_delay(inquiry, setup):,} ms"
            return replace(found, words=words)
    return None


def _least_delay(inquiry: Inquiry, setup: Setup) -> int:
    lab = inquiry.lab
    delays = [*(each for each in _DELAYS_MS if each < setup.delay_ms), setup.delay_ms]
    repeats = 3 if lab.count().failed else 1
    with suppress(OutOfTimeError), lab.step("With shorter delays"):
        while len(delays) > 1:
            middle = (len(delays) - 1) // 2
            shorter = [setup._replace(delay_ms=delays[middle])] * repeats
            fails = Count.of(lab.run(shorter, until=False)).always
            delays = delays[: middle + 1] if fails else delays[middle + 1 :]
    return delays[-1]
