"""The hunt: how the test does alone, then each search in turn, first lightly and then hard."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from flaketui.analysis.error_matching import agree
from flaketui.hunt.counts import Count, repeats_to_fail
from flaketui.hunt.finding import Finding
from flaketui.hunt.hints import Hints
from flaketui.hunt.searches import clock, load, network, order, seeds
from flaketui.hunt.searches.context import DriftError, SearchContext
from flaketui.hunt.trial_runner import OutOfTimeError, TrialRunner
from flaketui.redaction import clean_name_and_values
from flaketui.runners.base import RunnerError
from flaketui.runners.conditions import ALONE

# A slow request or a busy neighbour also shows under load, so the narrower of each pair is first
# unless it would be mistaken for the other.
SEARCHES: dict[str, Callable[[SearchContext], Finding | None]] = {
    "network": network.network,
    "order": order.order,
    "repeat": order.repeat,
    "seed": seeds.random_seed,
    "clock": clock.clock,
    "hash": seeds.hash_seed,
    "load": load.load,
    "parallel": order.parallel,
}
_EFFORTS = (1, 4)
_NO_DIFFERENCE = "nothing that was varied made a difference"


def search(trials: TrialRunner, hints: Hints, efforts: Sequence[int] = _EFFORTS) -> Finding:
    """If the test fails with another error than in its history, it looks again for that one."""
    found = _search_through_drift(trials, hints, efforts)
    if found.cause == "always" or agree(found.errors, hints.errors) is not False:
        return found
    with trials.step("That is not the error in its history: looking for that one", shown=True):
        trials.resume(trials.journal)
    trials.wanted_errors = hints.errors
    try:
        aimed = _search_through_drift(trials, hints, efforts[:1])
    finally:
        trials.wanted_errors = ()
    return aimed if aimed.reproduced else found


def completed(trials: TrialRunner, found: Finding) -> Finding:
    """With its errors, and how its trials were run."""
    return replace(
        found,
        plain=found.plain and found.times == 1,
        errors=trials.errors(found.setup) if found.reproduced else (),
        project=trials.runner.project,
        reset_files=trials.resets_files,
        batches=trials.runner.batches,
    )


def _search_through_drift(trials: TrialRunner, hints: Hints, efforts: Sequence[int]) -> Finding:
    """When trials turn out to affect later ones, it isolates them better and starts again."""
    runner = trials.runner
    may_batch, usual_batches = True, runner.batches
    while True:
        try:
            return completed(trials, _search(SearchContext(trials, hints), efforts, may_batch))
        except OutOfTimeError:
            return completed(trials, _so_far(trials, "the budget ran out"))
        except DriftError:
            alone = trials.count()
        try:
            if trials.left_behind and not trials.resets_files:
                trials.resets_files = True
            elif may_batch and runner.batches and not _fails_in_new_process(trials):
                may_batch = runner.batches = False
            elif not trials.resets_files and _passes_with_files_reset(trials):
                trials.resets_files = True
            else:
                runner.batches = usual_batches
                return completed(trials, _lasting(alone, trials.other_tests_ran))
        except OutOfTimeError:
            return Finding(
                "unknown", "began to fail alone, and the budget ran out before it was clear why"
            )
        if trials.resets_files:
            trials.reset_files()
        trials.forget()


def _search(context: SearchContext, efforts: Sequence[int], may_batch: bool) -> Finding:
    trials, runner = context.trials, context.runner
    _baseline(context)
    context.seconds = trials.seconds_left / 8
    if trials.count().always and (found := _fails_alone(context)):
        return found
    possible = set(runner.capabilities.conditions)
    # CI may use several workers where this machine's settings never would.
    if "parallel" in context.hints.first and "order" in possible:
        possible.add("parallel")
    names = [name for name in SEARCHES if name in possible]
    if not runner.capabilities.cheap_trials:
        # Repeats can share a launch only once it is known that they do not affect each other.
        if "repeat" in names and (found := order.repeat(context)):
            return found
        names, runner.batches = [each for each in names if each != "repeat"], may_batch
        with trials.step("Alone"):
            trials.run([ALONE] * 6, seconds=context.seconds)
    first = list(context.hints.first)
    # With a seed set at import, any test that draws a number first would pass for a polluter.
    if any(each.preseeded and each.draws for each in trials.seen()):
        first.append("seed")
    names.sort(key=lambda name: first.index(name) if name in first else len(first))
    for effort in efforts:
        context.effort = effort
        for index, name in enumerate(names):
            context.seconds = trials.seconds_left / (len(names) - index + 3)
            context.never_failed_alone = not trials.count().failed
            if found := SEARCHES[name](context):
                return found
        _alone_many_times(context)
        if trials.count().rate >= 0.05:
            break
    failed_somewhere = any(each.count.failed for each in trials.steps)
    if runner.capabilities.cheap_trials and failed_somewhere and not trials.count().failed:
        with trials.step("Alone, each time in a new process"):
            fresh = Count.of(trials.run([ALONE] * 20, "fresh", seconds=context.seconds))
        if fresh.failed:
            runner.batches = False
            return _by_chance(fresh)
    found = _so_far(trials, _NO_DIFFERENCE)
    return context.with_command(found) if found.reproduced else found


def _baseline(context: SearchContext) -> None:
    trials, runner = context.trials, context.runner
    with trials.step("Alone"):
        runs = 8 if runner.capabilities.cheap_trials else 2
        trials.run([ALONE] * runs, seconds=trials.seconds_left / 10)
        if not trials.seen():
            trials.run([ALONE])
        if not trials.count().runs:
            raise RunnerError(
                f"{clean_name_and_values(runner.target.name)} is skipped, or marked as expected to "
                "fail, so it shows nothing: take the mark off and try again"
            )
        context.never_failed_alone = not trials.count().failed
        if trials.count().always:
            trials.run([ALONE] * 6, until=False, seconds=trials.seconds_left / 10)
        for runs in (8, 14):
            if _has_memory(trials):
                trials.run([ALONE] * max(runs - trials.count().runs, 0))
    if _has_memory(trials):
        raise DriftError


def _alone_many_times(context: SearchContext) -> None:
    trials = context.trials
    with trials.step("Alone, many times"):
        while trials.count().failed < 8 and trials.count().runs < context.times(150, 20):
            ran = trials.run([ALONE] * context.times(50, 6), seconds=context.seconds)
            if len(ran) < 6 or trials.current.cut_short:
                break


def _has_memory(trials: TrialRunner) -> bool:
    """It passed, and since then has always failed, or has failed every other time."""
    first, *later = [each.failed for each in trials.seen()]
    alternates = all(one != other for one, other in pairwise([first, *later]))
    return bool(later) and not first and (all(later) or (alternates and bool(trials.left_behind)))


def _fails_alone(context: SearchContext) -> Finding | None:
    trials, runner = context.trials, context.runner
    if context.is_quick:
        with trials.step("Alone, in a process of its own"):
            if trials.run([ALONE])[0].failed is False:
                runner.batches = False
                trials.forget()
                _baseline(context)
                return _fails_alone(context) if trials.count().always else None
    searches = {"order": order.needs, "clock": clock.clock, "hash": seeds.hash_seed}
    for name, one in searches.items():
        if (
            name in runner.capabilities.conditions
            and trials.count().always
            and (found := one(context))
        ):
            return found
    if not trials.count().always:
        return None
    found = context.with_command(_so_far(trials, ""))
    return found if found.failing.always else None


def _fails_in_new_process(trials: TrialRunner) -> bool:
    with trials.step("Alone, in a process of its own"):
        return Count.of(trials.run([ALONE] * 2, "fresh", until=False)).always


def _passes_with_files_reset(trials: TrialRunner) -> bool:
    trials.reset_files()
    with trials.step("Alone, with the project's files put back"):
        return trials.run([ALONE], "fresh")[0].failed is False


def _lasting(alone: Count, others_ran: bool) -> Finding:
    """Something outside the process and the project has changed, and cannot be put back."""
    left = "something behind outside the project's files, such as a database row"
    passes = Count(0, alone.runs - alone.failed)
    failing = Count(alone.failed, alone.failed)
    if others_ran:
        sentence = f"passed alone until other tests had run, and has failed since: one left {left}"
        return Finding("order", sentence, ALONE, failing, passes, plain=True)
    sentence = f"passed once, and has failed ever since: it leaves {left}"
    return Finding("repeat", sentence, ALONE, failing, passes, plain=True)


def _so_far(trials: TrialRunner, why: str) -> Finding:
    alone = trials.count()
    if alone.always and alone.runs >= 5:
        return Finding("always", "fails every time", ALONE, alone, plain=True)
    if alone.failed:
        return _by_chance(alone, why)
    if any(step.count.failed for step in trials.steps):
        return Finding("unknown", f"failed, but not on demand: {why}", control=alone)
    return Finding("unknown", f"never failed: {why}", control=alone)


def _by_chance(alone: Count, why: str = _NO_DIFFERENCE) -> Finding:
    return Finding(
        "chance", f"fails now and then: {why}", ALONE, alone, times=repeats_to_fail(alone)
    )
