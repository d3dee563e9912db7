"""The search on a busy CPU."""

from flaketui.hunt.counts import Count
from flaketui.hunt.finding import Finding
from flaketui.hunt.searches.context import SearchContext
from flaketui.runners.conditions import Load, Setup


def load(context: SearchContext) -> Finding | None:
    trials, setup = context.trials, Setup.of(Load(context.runner.capabilities.load))
    with trials.step("Under CPU load"):
        until = None if trials.count().failed else True
        runs = context.times(10, 3) if until else context.times(10, 5)
        seen = Count.of(trials.run([setup] * runs, until=until, seconds=context.seconds))
    if seen.rate <= trials.count().rate:
        return None
    return context.confirm(context.guess("load", setup))
