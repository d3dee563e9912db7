"""A test file can do harm, or good, just by being imported. Then none of its tests is to blame."""

from flaketui.hunt.finding import Finding
from flaketui.hunt.searches import shrinking
from flaketui.hunt.searches.context import SearchContext
from flaketui.runners.conditions import ALONE, Imports, Setup


def among(context: SearchContext, suspect: Setup, failing: bool = True) -> Finding | None:
    """Finds which of the suspect's files make the test fail or, with `failing` False, pass."""
    own, imports = context.runner.target.file, suspect.get(Imports)
    files = imports.files if imports else ()

    def setup_with(some: shrinking.Tests) -> Setup:
        ordered = [each for each in files if each == own or each in some]
        return Setup.of(Imports(tuple(ordered[:-1] if ordered[-1] == own else ordered)))

    def does_it(some: shrinking.Tests) -> bool:
        outcomes = context.trials.run([setup_with(some)] * 3, until=not failing)
        return all(each.failed is failing for each in outcomes)

    others = tuple(each for each in files if each != own)
    with context.trials.step("With test files imported, and none of their tests run"):
        if not does_it(others):
            return None
        culprits = shrinking.minimal(others, does_it)
    setup, named = setup_with(culprits), Imports(culprits).sentence(str)
    if failing:
        return context.confirm(Finding("order", f"fails {named}", setup, culprits=culprits))
    guess = Finding("needs", f"fails alone, and passes {named}", ALONE, culprits=culprits)
    return context.confirm(guess, control=setup)


def instead_of(context: SearchContext, found: Finding) -> Finding:
    """The finding with the culprit's file in place of the culprit, if importing that is enough."""
    failing = found.cause == "order"
    runner, setup = context.runner, found.setup if failing else found.passing
    files = dict.fromkeys(runner.cases[each].file for each in setup.before)
    others = tuple(each for each in files if each != runner.target.file)
    if not others or "imports" not in runner.capabilities.conditions:
        return found
    return among(context, Setup.of(Imports(others)), failing) or found
