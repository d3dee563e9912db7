"""Searches among the other tests: before it, beside it, and itself."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from flaketui.hunt.finding import Finding
from flaketui.hunt.searches import imports, shrinking
from flaketui.hunt.searches.context import SearchContext
from flaketui.hunt.searches.shrinking import Tests
from flaketui.runners.conditions import ALONE, After, Beside, Imports, Setup

_MOST_GROUPS = 40


def order(context: SearchContext) -> Finding | None:
    for suspect in _suspects(context, failing=True):
        narrow = imports.among if suspect.get(Imports) else _polluters_in
        if found := narrow(context, suspect):
            return found
    return None


def _polluters_in(context: SearchContext, suspect: Setup) -> Finding | None:
    trials = context.trials
    if not trials.count().failed:
        guess = context.guess("order", _one_of(context, suspect, failing=True))
        # Its control has the culprit's file imported, and so rules the import out.
        if found := context.confirm_at_once(guess):
            return found
        if _holds(context, guess.setup, True) and (found := context.confirm(guess)):
            return imports.instead_of(context, found)
        context.check_drift()
    if not (seen := context.compare(suspect)):
        return None
    found = context.confirm(context.guess("order", context.shrunk(suspect, seen, trials.count())))
    return found and imports.instead_of(context, found)


def needs(context: SearchContext) -> Finding | None:
    for suspect in _suspects(context, failing=False):
        narrow = partial(imports.among, failing=False) if suspect.get(Imports) else _needed_in
        if found := narrow(context, suspect):
            return found
    return None


def _needed_in(context: SearchContext, suspect: Setup) -> Finding | None:
    trials, fewest = context.trials, _one_of(context, suspect, failing=False)
    if not _holds(context, fewest, False):
        if not _holds(context, suspect, False):
            return None
        fewest = context.shrunk(suspect, trials.count(suspect), trials.count(), failing=False)
    guess = context.guess("needs", fewest, lead="fails alone, and passes")
    found = context.confirm(replace(guess, setup=ALONE), control=fewest)
    return found and imports.instead_of(context, found)


def _suspects(context: SearchContext, failing: bool) -> Iterator[Setup]:
    for title, setups in _orders(context):
        first_step = len(context.trials.steps)
        yield from context.suspects(title, setups, "shared", failing)
        if context.strict and any(step.cut_short for step in context.trials.steps[first_step:]):
            return


def repeat(context: SearchContext) -> Finding | None:
    twice = Setup.of(After((context.own,)))
    for suspect in context.suspects("Twice in a row", [twice] * context.times(4, 1)):
        guess = Finding("repeat", "passes once, and fails when it runs a second time", suspect)
        return context.confirm_at_once(guess) or context.confirm(guess)
    return None


def parallel(context: SearchContext) -> Finding | None:
    runner = context.runner
    target = runner.target
    able = [
        each
        for each in nearest_first(context)
        if target.parallel or runner.cases[each].file != target.file
    ]
    # Playwright gives each neighbour a worker and a browser. pytest has one run them in turn.
    size = max(len(able) // _MOST_GROUPS, 1) if runner.capabilities.cheap_trials else 2
    groups: list[Tests] = [(each,) for each in context.hints.neighbours if each in able]
    groups += (tuple(able[at : at + size]) for at in range(0, len(able), size))
    repeats = 3 * size if runner.capabilities.cheap_trials else 1
    setups = [Setup.of(Beside(each)) for each in groups for _ in range(repeats)]
    setups *= min(context.effort, 3)
    for suspect in context.suspects("Beside other tests", setups, "shared"):
        if seen := context.compare(suspect):
            fewest = context.shrunk(suspect, seen, context.trials.count())
            guess = context.guess("parallel", fewest)
            if fewest == suspect:
                control = context.trials.count()
                return context.with_command(replace(guess, failing=seen, control=control))
            if found := context.confirm(guess):
                return found
    return None


def _orders(context: SearchContext) -> list[tuple[str, list[Setup]]]:
    """The likeliest and cheapest first."""
    runner, quick = context.runner, context.runner.capabilities.cheap_trials
    cases, target = runner.cases, runner.target
    earlier = context.others[: list(cases).index(context.own)]
    # Playwright never runs a file's tests out of order, unless they are parallel.
    later = tuple(
        each
        for each in context.others[len(earlier) :]
        if target.parallel or cases[each].file != target.file
    )
    able = {*earlier, *later}
    orders = [tuple(each for each in known if each in able) for known in context.hints.orders]
    orders += [earlier, earlier + later]
    if quick:
        orders.append((earlier + later)[::-1])
    whole = [Setup.of(After(each)) for each in dict.fromkeys(orders) if each]
    if not quick and context.effort == 1:
        return [("After other tests", whole)]

    # A test in between may undo the harm, and some harm is done only now and then.
    pairs = [Setup.of(After((each,))) for each in nearest_first(context) if each in able]
    shuffler = random.Random(context.effort)
    shuffled = [
        Setup.of(After(tuple(shuffler.sample(context.others, len(context.others)))))
        for _ in range(context.times(3, 0) if len(able) > 2 else 0)
    ]
    # With no order from history, the test's own file is the likeliest and the quickest to import.
    in_file = (
        tuple(each for each in order if cases[each].file == target.file)
        for order in (earlier, earlier + later)
    )
    files = tuple(runner.test_files)
    several = len(files) > 1 or any(each.file != target.file for each in cases.values())
    apart = quick and several and not any(orders[: len(context.hints.orders)])
    nearby = [Setup.of(After(each)) for each in dict.fromkeys(in_file) if each and apart]
    imported = [Setup.of(Imports(files))] if len(files) > 1 else []
    return [
        ("After the tests in its file", nearby),
        ("After other tests", [*imported, *(each for each in whole if each not in nearby)]),
        ("After each other test", pairs),
        ("In more orders", [*whole * (context.times(2, 0) or 2), *shuffled]),
    ]


def nearest_first(context: SearchContext) -> list[str]:
    cases, target = context.runner.cases, context.runner.target
    positions = {each: at for at, each in enumerate(cases)}
    return sorted(
        context.others,
        key=lambda each: (
            cases[each].file != target.file,
            abs(positions[each] - positions[context.own]),
        ),
    )


def _one_of(context: SearchContext, suspect: Setup, failing: bool) -> Setup:
    def first_hit(parts: Sequence[Tests]) -> int | None:
        outcomes = context.trials.run([Setup.of(After(each)) for each in parts], "shared", failing)
        return len(outcomes) - 1 if outcomes[-1].failed is failing else None

    if len(suspect.before) == 1:
        return suspect
    with context.trials.step(f"Narrowing down {len(suspect.before):,} tests"):
        ways = 8 if context.is_quick else 2
        return Setup.of(After(shrinking.single(suspect.before, first_hit, ways)))


def _holds(context: SearchContext, setup: Setup, failing: bool) -> bool:
    """A cheap check, before the many trials of a comparison."""
    with context.trials.step("Checking that"):
        return context.trials.run([setup] * 2, until=failing)[-1].failed is failing
