"""The search among the orders in which a folder's entries may be listed."""

from dataclasses import replace

from flaketui.hunt.counts import Count
from flaketui.hunt.finding import Finding
from flaketui.hunt.searches.context import SearchContext
from flaketui.runners.conditions import ALONE, Listing, Setup

_SHUFFLES = 3


def listing(context: SearchContext) -> Finding | None:
    trials = context.trials
    lines = list(dict.fromkeys(line for each in trials.seen() for line in each.listed_at))
    if not lines:
        return None
    # A test that fails with this file system's order needs one with which it passes.
    failing = not trials.count().always
    orders = ("reversed", "sorted", *map(str, range(1, 1 + _SHUFFLES * context.effort)))
    by_setup = {Setup.of(each): each for each in map(Listing, orders)}
    for suspect in context.suspects(
        "With folders listed in other orders", [*by_setup], failing=failing
    ):
        changed = _at_one_line(context, by_setup[suspect], lines, failing)
        setup, culprits = Setup.of(changed), (changed.line,) if changed.line else ()
        if failing:
            found = context.confirm(replace(context.guess("listing", setup), culprits=culprits))
        else:
            sentence = f"fails with this file system's order, and passes {setup.sentence()}"
            found = context.confirm(Finding("listing", sentence, ALONE, culprits=culprits), setup)
        if found:
            return found
    return None


def _at_one_line(
    context: SearchContext, everywhere: Listing, lines: list[str], failing: bool
) -> Listing:
    with context.trials.step("At each line that lists a folder"):
        for changed in (Listing(everywhere.order, line) for line in lines):
            seen = Count.of(context.trials.run([Setup.of(changed)] * 3, until=not failing))
            if seen == Count(3 * failing, 3):
                return changed
    return everywhere
