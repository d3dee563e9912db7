"""From a cause to the state and the line behind it. Only what an experiment confirms is named."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from flaketui.hunt.counts import Count, repeats_to_fail, stands_out
from flaketui.hunt.finding import Finding, LeakedState
from flaketui.hunt.searches.context import DriftError, SearchContext
from flaketui.hunt.searches.order import nearest_first
from flaketui.hunt.trial_runner import OutOfTimeError
from flaketui.redaction import clean_name_and_values
from flaketui.runners.base import RunnerError
from flaketui.runners.conditions import After, Imports, Restore, Seed, Setup
from flaketui.runners.trials import Case, Defect, Leak
from flaketui.text import count, listed

_SCREENING_S = 15
_FIRST_SINGLES, _MOST_SINGLES, _MOST_LEFT_OUT, _MOST_REPEATS = 30, 300, 60, 12
_CONFIRMING_RUNS, _MOST_ROUNDS = 10, 4
# The control takes the same steps as the experiment, with a name that no leak has.
_NOTHING = ("",)
_MOST_OTHER_LEAKS, _MOST_DESCRIBED, _MOST_STATES = 2, 3, 20


class Located(NamedTuple):
    finding: Finding
    defect: Defect | None = None
    advice: str | None = None
    """What to do if no patch passes."""


def locate(context: SearchContext, found: Finding) -> Located:
    """Within what is left of the budget. The finding is whole without it."""
    with suppress(OutOfTimeError, DriftError, RunnerError):
        if found.setup.get(Seed):
            return _generators(context, found)
        if found.cause == "listing" and found.culprits:
            file, _, line = found.culprits[0].rpartition(":")
            defect = Defect("listing", {None: [Leak("", file, int(line))]})
            return Located(found, defect, f"Sort the entries that {found.culprits[0]} lists.")
        if found.cause in ("order", "needs", "repeat"):
            return _leaked_state(context, found)
    return Located(found)


def _generators(context: SearchContext, found: Finding) -> Located:
    with context.trials.step("Finding its generators"):
        outcome = context.trials.run([found.setup])[0]
    names, seed = [each.name for each in outcome.generators], found.setup.get(Seed)
    if "state" not in context.runner.capabilities.conditions or not seed:
        return Located(found)
    if names != ["random"]:
        source = listed([f"`{each}`" for each in names]) if names else "an unseeded generator"
        sentence = f"fails with some numbers from {source}, such as those of the seed {seed.value}"
        found = replace(found, sentence=sentence)
    advice = "Seed the generator in the test, or have the test accept every value."
    return Located(found, Defect("seed", {None: outcome.generators}), advice)


@dataclass
class _Experiment:
    """Puts back what the setup's earlier tests or imports changed, to see what matters."""

    context: SearchContext
    setup: Setup
    usual: Count
    """Under the setup, with nothing put back."""
    fails_when_restored: bool = False

    def restoring(self, names: Sequence[str] = (), locate: bool = False) -> Setup:
        return self.setup.plus(Restore(tuple(names), locate))

    @property
    def _repeats(self) -> int:
        """So many runs with the other outcome are no luck."""
        steady = self.usual.failed in (0, self.usual.runs)
        return 1 if steady else min(repeats_to_fail(self.usual), _MOST_REPEATS)

    def confirmed(self) -> list[Leak]:
        """The fewest leaks that turn the outcome, with the lines that wrote them."""
        differences = self._differences()
        if not (names := self._suspects(differences)):
            return []
        if self.fails_when_restored:
            names = self._all_needed(names, differences)
        trials = self.context.trials
        restored, kept = self.restoring(names), self.restoring(_NOTHING)
        worse, better = (restored, kept) if self.fails_when_restored else (kept, restored)
        runs = _CONFIRMING_RUNS if self.context.is_quick and not trials.resets_files else 6
        trials.seen(restored).clear()  # Trials that were picked for their result prove nothing.
        with trials.step("With and without that state", better):
            for _ in range(1 if self._repeats == 1 else _MOST_ROUNDS):
                trials.run([worse] * runs + [better] * runs)
                if differs := stands_out(trials.count(worse), trials.count(better)):
                    break
        # If it still fails at times, though never alone, that state is only a part of the cause.
        if not differs or (trials.count(better).failed and not trials.count().failed):
            return []
        with trials.step("Finding the line"):
            located = [self.restoring(names, locate=True)] * self._repeats
            outcomes = trials.run(located, seconds=_SCREENING_S)
        seen = (leak for each in (*trials.seen(restored), *outcomes) for leak in each.leaks)
        by_name = {leak.name: leak for leak in sorted(seen, key=lambda each: bool(each.file))}
        return [by_name[name] for name in names if name in by_name]

    def _differences(self) -> Sequence[Leak]:
        usual = not self.fails_when_restored
        with self.context.trials.step("Comparing the process before and after"):
            last = self.context.trials.run([self.restoring()] * self._repeats, until=usual)[-1]
        return last.leaks if last.failed is usual else ()

    def _suspects(self, leaks: Sequence[Leak]) -> Sequence[str]:
        names = [each.name for each in leaks]
        own = [each.name for each in leaks if not each.in_library]
        imported = [each.name for each in leaks if each.change == "imported"]
        with self.context.trials.step(f"Putting back {count(len(names), 'difference')}"):
            return (
                self._single(own[:_FIRST_SINGLES])
                or self._several(own)
                or self._several([*own, *imported] if imported else [])
                or self._single([e for e in names if e not in own[:_FIRST_SINGLES]][:_MOST_SINGLES])
                or self._several(names if len(names) > len(own) + len(imported) else [])
            )

    def _all_needed(self, names: Sequence[str], leaks: Sequence[Leak]) -> Sequence[str]:
        """Taking one thing away is enough to fail a test that needs several."""
        others = [e.name for e in leaks if e.undo and not e.in_library and e.name not in names]

        def keeping(kept: Sequence[str]) -> Setup:
            return self.restoring([each for each in others if each not in kept] or _NOTHING)

        trials = self.context.trials
        with trials.step("Keeping only that"), trials.aiming_at(()):
            if not others or trials.run([keeping(())])[0].failed is False:
                return names
            return [*names, *self._fewest(others, keeping, Count(10, 10), failing=False)]

    def _single(self, names: Sequence[str]) -> Sequence[str]:
        while names:
            setups = [self.restoring([name]) for name in names]
            ran = self.context.trials.run(setups, "exact", self.fails_when_restored, _SCREENING_S)
            if not ran or ran[-1].failed is not self.fails_when_restored:
                break
            suspect = names[len(ran) - 1 : len(ran)]
            if self._repeats == 1 or self._turns_it(suspect):
                return suspect
            names = names[len(ran) :]
        return ()

    def _several(self, names: Sequence[str]) -> Sequence[str]:
        if len(names) < 2 or not self._turns_it(names):
            return ()
        return self._fewest(names, self.restoring, self.usual, self.fails_when_restored)

    def _fewest(
        self,
        names: Sequence[str],
        setup_with: Callable[[Sequence[str]], Setup],
        base: Count,
        failing: bool,
    ) -> Sequence[str]:
        """Leaving out each name in turn takes one launch, where halving takes many. It fails if
        either of two names would do, and so is checked."""
        trials = self.context.trials
        if self._repeats == 1 and self.context.is_quick and len(names) <= _MOST_LEFT_OUT:
            ran = trials.run([setup_with([e for e in names if e != name]) for name in names])
            needed = [name for name, e in zip(names, ran, strict=True) if e.failed is not failing]
            if needed and trials.run([setup_with(needed)])[0].failed is failing:
                return needed
        return self.context.fewest(tuple(names), setup_with, Count(10 * failing, 10), base, failing)

    def _turns_it(self, names: Sequence[str]) -> bool:
        setups = [self.restoring(names)] * self._repeats
        outcomes = self.context.trials.run(setups, until=not self.fails_when_restored)
        return all(each.failed is self.fails_when_restored for each in outcomes)


def _leaked_state(context: SearchContext, found: Finding) -> Located:
    trials, cases, needs = context.trials, context.runner.cases, found.cause == "needs"
    setup = found.passing if needs else found.setup
    if "state" not in context.runner.capabilities.conditions or not (
        setup.before or setup.get(Imports)
    ):
        return Located(found)
    experiment = _Experiment(context, setup, found.control if needs else found.failing, needs)
    # Putting half of something back may break the test in a new way, which shows nothing.
    with trials.aiming_at(found.errors if needs else ()):
        leaks = experiment.confirmed()
    if not leaks:
        note = "No difference in the process or the project's files explains it by itself."
        return Located(replace(found, notes=(*found.notes, note)))
    names = [each.name for each in leaks]
    by_test: dict[Case | None, Sequence[Leak]] = {cases[each]: leaks for each in setup.before}
    others: dict[Case | None, Sequence[Leak]] = {}
    if found.cause == "order" and len(setup.before) == 1 and not trials.count().failed:
        with suppress(OutOfTimeError, DriftError, RunnerError):
            _add_other_polluters(context, found, names, others)
    same = {case: own for case, own in others.items() if case and {e.name for e in own} <= {*names}}
    places = (_state_of(leak) for each in (leaks, *same.values()) for leak in each)
    verb = "which leaves" if len(found.culprits) < 2 else "which leave"
    verb = "as it leaves" if found.cause == "repeat" else verb
    found = replace(
        found,
        sentence=f"{found.sentence}, {verb} {_described(leaks)}",
        state=tuple(dict.fromkeys(places))[:_MOST_STATES],
        restored=trials.count(experiment.restoring(names)),
        not_restored=trials.count(experiment.restoring(_NOTHING)),
        other_culprits=tuple(clean_name_and_values(case.name) for case in same),
        notes=(*found.notes, *_notes_on({e: others[e] for e in others if e not in same})),
    )
    what = listed([f"`{each}`" for each in names])
    if needs:
        return Located(found, Defect("needs", {None: leaks}), f"Set {what} up in the test itself.")
    if not by_test:
        advice = f"Change {what} in a fixture that puts it back, and not on import."
        return Located(found, Defect("import", {None: leaks}), advice)
    advice = f"Restore {what} at the end of each test that changes it."
    return Located(found, Defect("leak", by_test | others), advice)


def _add_other_polluters(
    context: SearchContext,
    found: Finding,
    names: Sequence[str],
    known: dict[Case | None, Sequence[Leak]],
) -> None:
    """Fixing one polluter would only lead to the next, so it finds them all, with their leaks."""
    trials, cases = context.trials, context.runner.cases
    # A leak is mostly copied from test to test within one file.
    (culprit,) = found.setup.before
    tests = [each for each in nearest_first(context) if each != culprit]
    tests.sort(key=lambda each: cases[each].file != cases[culprit].file)
    with trials.step("After each other test"):
        ran = trials.run([Setup.of(After((e,))) for e in tests], "shared", None, _SCREENING_S, True)
    trials.reset_files()
    left = [test for test, outcome in zip(tests, ran, strict=False) if outcome.failed]
    for spare in range(_MOST_OTHER_LEAKS, -1, -1):
        setups = [Setup.of(After((each,)), Restore(tuple(names), locate=True)) for each in left]
        with trials.step("With that state put back after those"):
            ran = trials.run(setups, "shared", seconds=_SCREENING_S)
        for test, outcome in zip(left, ran, strict=False):
            leaks = [each for each in outcome.leaks if each.name in names]
            if leaks and outcome.failed is False:
                known[cases[test]] = leaks
        left = [each for each in left[: len(ran)] if cases[each] not in known]
        if not (left and spare):
            return
        leaks = _Experiment(context, Setup.of(After((left[0],))), Count(1, 1)).confirmed()
        if not leaks:
            return
        names = list(dict.fromkeys((*names, *(each.name for each in leaks))))


def _notes_on(polluters: dict[Case | None, Sequence[Leak]]) -> list[str]:
    by_leaks = {_described(leaks): case for case, leaks in polluters.items()}
    return [
        clean_name_and_values(f"It also fails after `{case.test.title}`, which leaves {leaks}.")
        for leaks, case in list(by_leaks.items())[: _MOST_OTHER_LEAKS + 1]
        if case
    ]


def _described(leaks: Sequence[Leak]) -> str:
    phrases = [
        f"`{each.name}` {each.change}" + (f" ({each.file}:{each.line})" if each.file else "")
        for each in leaks[:_MOST_DESCRIBED]
    ]
    more = len(leaks) - len(phrases)
    return listed([*phrases, f"{more:,} more"] if more else phrases)


def _state_of(leak: Leak) -> LeakedState:
    file = leak.file and clean_name_and_values(leak.file)
    return LeakedState(clean_name_and_values(leak.name), file, leak.line)
