"""The hunt: how the test does alone, then each search in turn, first lightly and then hard."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from flaketui.analysis.error_matching import agree
from flaketui.hunt.counts import Count, repeats_to_fail
from flaketui.hunt.finding import Finding
from flaketui.hunt.hints import Hints, suggested_by
from flaketui.hunt.moved_lines import landmark_of
from flaketui.hunt.searches import clock, listing, load, network, order, race, seeds
from flaketui.hunt.searches.context import DriftError, SearchContext, SharedLuckError
from flaketui.hunt.trial_runner import Journal, OutOfTimeError, TrialRunner
from flaketui.redaction import clean_name_and_values
from flaketui.runners.base import RunnerError
from flaketui.runners.conditions import ALONE

# A slow request, a race or a busy neighbour also shows under load, so the narrower of each pair is
# first unless it would be mistaken for the other. Otherwise the cheaper and likelier is first.
SEARCHES: dict[str, Callable[[SearchContext], Finding | None]] = {
    "network": network.network,
    "order": order.order,
    "repeat": order.repeat,
    "seed": seeds.random_seed,
    "listing": listing.listing,
    "clock": clock.clock,
    "race": race.race,
    "hash": seeds.hash_seed,
    "load": load.load,
    "parallel": order.parallel,
}
# In the first round, no screening keeps the others waiting for much longer than this.
_FIRST_TURN_S = 10
_EFFORTS = (1, 4)
_NO_DIFFERENCE = "nothing that was varied made a difference"


def search(trials: TrialRunner, hints: Hints, efforts: Sequence[int] = _EFFORTS) -> Finding:
    """If the test fails with another error than in its history, it looks again for that one."""
    found = _search_through_drift(trials, hints, efforts)
    if found.cause == "always" or agree(found.errors, hints.errors) is not False:
        return found
    with trials.step("That is not the error in its history: looking for that one", shown=True):
        trials.resume(trials.journal)
    with trials.aiming_at(hints.errors):
        aimed = _search_through_drift(trials, hints, efforts[:1])
    return aimed if aimed.reproduced else found


def completed(trials: TrialRunner, found: Finding) -> Finding:
    """With its errors, and how its trials were run."""
    hangs = trials.hangs(found.setup)
    return replace(
        found,
        # The runner's own command would hang for ever.
        plain=found.plain and found.times == 1 and not hangs,
        usual_seconds=trials.assumed_seconds if hangs else None,
        errors=trials.errors(found.setup) if found.reproduced else (),
        landmark=landmark_of(found.setup, trials.source_of),
        project=trials.runner.project,
        reset_files=trials.resets_files,
        batches=trials.runner.batches,
    )


def _search_through_drift(trials: TrialRunner, hints: Hints, efforts: Sequence[int]) -> Finding:
    """When trials turn out to affect later ones, it isolates them better and starts again."""
    runner = trials.runner
    trials.expect_seconds(hints.mean_seconds)
    may_batch, usual_batches = True, runner.batches
    while True:
        try:
            return completed(trials, _search(SearchContext(trials, hints), efforts, may_batch))
        except OutOfTimeError:
            return completed(trials, _so_far(trials, "the budget ran out"))
        except SharedLuckError:
            may_batch = runner.batches = False
            trials.forget()
            continue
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
    if "parallel" in (*context.hints.asked, *context.hints.first) and "order" in possible:
        possible.add("parallel")
    names = [name for name in SEARCHES if name in possible]
    if "network" in possible and (found := _as_traces_suggest(context, may_batch)):
        return found
    if not runner.capabilities.cheap_trials:
        # Repeats can share a launch only once it is known that they do not affect each other.
        if "repeat" in names and (found := order.repeat(context)):
            return found
        names, runner.batches = [each for each in names if each != "repeat"], may_batch
        with trials.step("Alone"):
            trials.run([ALONE] * 6, seconds=context.seconds)
    names = _in_order(context, names)
    for effort in efforts:
        context.effort = effort
        if found := _round(context, names):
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


def _as_traces_suggest(context: SearchContext, may_batch: bool) -> Finding | None:
    """The first experiment. Its control shares launches just as it does, so the comparison holds
    even if the test's repeats affect each other."""
    trials, runner = context.trials, context.runner
    usual, alone = runner.batches, list(trials.seen())
    runner.batches = may_batch
    with suppress(DriftError):
        if found := network.named_by_traces(context):
            return found
    runner.batches, trials.seen()[:] = usual, alone
    return None


def _in_order(context: SearchContext, names: Sequence[str]) -> list[str]:
    """Those that the user or the evidence suggests come first."""
    hints, outcomes = context.hints, context.trials.seen()
    first = [*hints.asked, *hints.first]
    # With a seed set at import, any test that draws a number first would pass for a polluter.
    if any(each.preseeded and each.draws for each in outcomes):
        first.append("seed")
    first += suggested_by([*hints.errors, *context.trials.errors(ALONE)])
    if context.runner.capabilities.uses_workers:
        # Workers also change the order, which is the commoner cause and the cheaper search.
        first += ("order", "repeat", "parallel")
    return _preferring(first, names)


def _preferring(first: Sequence[str], names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: first.index(name) if name in first else len(first))


def _round(context: SearchContext, names: Sequence[str]) -> Finding | None:
    """Where trials are cheap, each search first gets a short turn. One that needs longer goes on
    after the others have had theirs, but before the load, which could pass for its cause."""
    trials = context.trials
    short_turns = context.effort == 1 and context.runner.capabilities.cheap_trials
    queue: list[tuple[str, Journal | None]] = [(name, None) for name in names]
    while queue:
        share = trials.seconds_left / (len(queue) + 3)
        turn = max(_FIRST_TURN_S, 20 * (trials.usual_seconds or 0))
        name, first_turn = queue.pop(0)
        may_be_short = short_turns and first_turn is None and name not in context.hints.asked
        context.strict = may_be_short and turn < share
        context.seconds = turn if context.strict else share
        context.never_failed_alone = not trials.count().failed
        first_step, first_trial = len(trials.steps), len(trials.journal)
        with trials.retracing(first_turn or []):
            if found := SEARCHES[name](context):
                return found
        cut_short = [step for step in trials.steps[first_step:] if step.cut_short]
        if context.strict and cut_short:
            later = (
                at for at, each in enumerate(queue) if each[0] == "load" or each[1] is not None
            )
            queue.insert(next(later, len(queue)), (name, trials.journal[first_trial:]))
            for step in cut_short:
                step.cut_short = False
    context.strict, context.seconds = False, trials.seconds_left / 4
    return None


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
    searches = {
        "listing": listing.listing, "order": order.needs, "clock": clock.clock,
        "hash": seeds.hash_seed,
    }  # fmt: skip
    for name in _preferring(context.hints.asked, searches):
        if (
            name in runner.capabilities.conditions
            and trials.count().always
            and (found := searches[name](context))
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
    if alone.always and (alone.runs >= 5 or trials.hangs(ALONE)):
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
