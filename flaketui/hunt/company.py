"""Searches among the other tests: before it, beside it, and itself."""

import random
from collections.abc import Sequence
from dataclasses import replace

from flaketui.hunt import shrinking
from flaketui.hunt.finding import Finding
from flaketui.hunt.inquiry import Inquiry
from flaketui.hunt.shrinking import Tests
from flaketui.runners.trials import ALONE, Setup

_AFTER = "fails after {}"
_MOST_GROUPS = 40


def order(inquiry: Inquiry) -> Finding | None:
    lab = inquiry.lab
    for words, setups in _orders(inquiry):
        for suspect in inquiry.suspects(words, setups, "shared"):
            if not lab.count().failed:
                guess = inquiry.about("order", _AFTER, _one_of(inquiry, suspect, failing=True))
                if found := inquiry.confirm_at_once(guess):
                    return found
                if _holds(inquiry, guess.setup, True) and (found := inquiry.confirm(guess)):
                    return found
                inquiry.check_drift()
            if seen := inquiry.compare(suspect):
                fewest = inquiry.shrunk(suspect, seen, lab.count())
                if found := inquiry.confirm(inquiry.about("order", _AFTER, fewest)):
                    return found
    return None


def needs(inquiry: Inquiry) -> Finding | None:
    lab = inquiry.lab
    for words, setups in _orders(inquiry):
        for suspect in inquiry.suspects(words, setups, "shared", failing=False):
            fewest = _one_of(inquiry, suspect, failing=False)
            if not _holds(inquiry, fewest, False):
                if not _holds(inquiry, suspect, False):
                    continue
                fewest = inquiry.shrunk(suspect, lab.count(suspect), lab.count(), failing=False)
            guess = inquiry.about("needs", "fails alone, and passes after {}", fewest)
            if found := inquiry.confirm(replace(guess, setup=ALONE), control=fewest):
                return found
    return None


def repeat(inquiry: Inquiry) -> Finding | None:
    twice = Setup(before=(inquiry.own,))
    for suspect in inquiry.suspects("Twice in a row", [twice] * inquiry.times(4, 1)):
        guess = Finding("repeat", "passes once, and fails when it runs a second time", suspect)
        return inquiry.confirm_at_once(guess) or inquiry.confirm(guess)
    return None


def parallel(inquiry: Inquiry) -> Finding | None:
    runner = inquiry.runner
    target = runner.target
    able = [
        each
        for each in _nearest_first(inquiry)
        if target.parallel or runner.cases[each].file != target.file
    ]
    # Playwright gives each neighbour a worker and a browser. pytest has one run them in turn.
    size = max(len(able) // _MOST_GROUPS, 1) if runner.capabilities.cheap_trials else 2
    groups: list[Tests] = [(each,) for each in inquiry.hints.neighbours if each in able]
    groups += (tuple(able[at : at + size]) for at in range(0, len(able), size))
    repeats = 3 * size if runner.capabilities.cheap_trials else 1
    setups = [Setup(beside=each) for each in groups for _ in range(repeats)]
    setups *= min(inquiry.effort, 3)
    for suspect in inquiry.suspects("Beside other tests", setups, "shared"):
        if seen := inquiry.compare(suspect):
            fewest = inquiry.shrunk(suspect, seen, inquiry.lab.count())
            guess = inquiry.about("parallel", "fails while {} runs on another worker", fewest)
            if fewest == suspect:
                control = inquiry.lab.count()
                return inquiry.with_command(replace(guess, failing=seen, control=control))
            if found := inquiry.confirm(guess):
                return found
    return None


def _orders(inquiry: Inquiry) -> list[tuple[str, list[Setup]]]:
    """The likeliest and cheapest first."""
    runner, quick = inquiry.runner, inquiry.runner.capabilities.cheap_trials
    cases, target = runner.cases, runner.target
    earlier = inquiry.others[: list(cases).index(inquiry.own)]
    # Playwright never runs a file's tests out of order, unless they are parallel.
    later = tuple(
        each
        for each in inquiry.others[len(earlier) :]
        if target.parallel or cases[each].file != target.file
    )
    able = {*earlier, *later}
    orders = [tuple(each for each in known if each in able) for known in inquiry.hints.orders]
    if quick:
        orders.append(tuple(each for each in earlier if cases[each].file == target.file))
    orders += [earlier, earlier + later, *([(earlier + later)[::-1]] if quick else [])]
    whole = [Setup(before=each) for each in dict.fromkeys(orders) if each]
    if not quick and inquiry.effort == 1:
        return [("After other tests", whole)]

    # A test in between may undo the harm, and some harm is done only now and then.
    pairs = [Setup(before=(each,)) for each in _nearest_first(inquiry) if each in able]
    shuffler = random.Random(inquiry.effort)
    shuffled = [
        Setup(before=tuple(shuffler.sample(inquiry.others, len(inquiry.others))))
        for _ in range(inquiry.times(3, 0) if len(able) > 2 else 0)
    ]
    return [
        ("After other tests", whole),
        ("After each other test", pairs),
        ("In more orders", [*whole * (inquiry.times(2, 0) or 2), *shuffled]),
    ]


def _nearest_first(inquiry: Inquiry) -> list[str]:
    cases, target = inquiry.runner.cases, inquiry.runner.target
    places = {each: at for at, each in enumerate(cases)}
    return sorted(
        inquiry.others,
        key=lambda each: (cases[each].file != target.file, abs(places[each] - places[inquiry.own])),
    )


def _one_of(inquiry: Inquiry, suspect: Setup, failing: bool) -> Setup:
    def first_hit(parts: Sequence[Tests]) -> int | None:
        outcomes = inquiry.lab.run([Setup(before=each) for each in parts], "shared", failing)
        return len(outcomes) - 1 if outcomes[-1].failed is failing else None

    if len(suspect.before) == 1:
        return suspect
    with inquiry.lab.step(f"Narrowing down {len(suspect.before):,} tests"):
        ways = 8 if inquiry.runner.capabilities.cheap_trials and inquiry.runner.batches else 2
        return Setup(before=shrinking.single(suspect.before, first_hit, ways))


def _holds(inquiry: Inquiry, setup: Setup, failing: bool) -> bool:
    """A cheap check, before the many trials of a comparison."""
    with inquiry.lab.step("Checking that"):
        return inquiry.lab.run([setup] * 2, until=failing)[-1].failed is failing
