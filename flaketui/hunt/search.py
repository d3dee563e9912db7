"""The hunt: how the test does alone, then each search in turn, first lightly and then hard."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from flaketui.hunt import clock, company, seeds, slowness
from flaketui.hunt.counts import Count, repeats_to_fail
from flaketui.hunt.finding import Finding, Hints
from flaketui.hunt.inquiry import DriftError, Inquiry
from flaketui.hunt.lab import Lab, OutOfTimeError
from flaketui.runners.base import RunnerError
from flaketui.runners.trials import ALONE

# A slow request or a busy neighbour also shows under load, so the narrower of each pair is first
# unless it would be mistaken for the other.
SEARCHES: dict[str, Callable[[Inquiry], Finding | None]] = {
    "network": slowness.network,
    "order": company.order,
    "repeat": company.repeat,
    "seed": seeds.random_seed,
    "clock": clock.clock,
    "hash": seeds.hash_seed,
    "load": slowness.load,
    "parallel": company.parallel,
}
_EFFORTS = (1, 4)


def search(lab: Lab, hints: Hints, efforts: Sequence[int] = _EFFORTS) -> Finding:
    may_batch, batches = True, lab.runner.batches
    while True:
        try:
            found = _search(Inquiry(lab, hints), efforts, may_batch)
        except OutOfTimeError:
            found = _so_far(lab, "the budget ran out")
        except DriftError:
            alone, others_ran = lab.count(), any(e.words.startswith("After") for e in lab.steps)
            if lab.left_behind and not lab.tidy:
                lab.tidy = True
                lab.tidy_up()
            elif may_batch and lab.runner.batches:
                may_batch = lab.runner.batches = False
            else:
                lab.runner.batches = batches
                return _stamped(lab, _lasting(alone, others_ran))
            if lab.tidy or not _still_fails(lab):
                lab.forget()
                continue
            return _stamped(lab, _lasting(alone, others_ran))
        return _stamped(lab, found)


def _search(inquiry: Inquiry, efforts: Sequence[int], may_batch: bool) -> Finding:
    lab, runner = inquiry.lab, inquiry.runner
    _baseline(inquiry)
    inquiry.seconds = lab.seconds_left / 8
    if lab.count().always and (found := _fails_alone(inquiry)):
        return found
    # CI may use several workers where this machine's settings never would.
    in_parallel = "parallel" in inquiry.hints.first and "order" in runner.capabilities.conditions
    names = [
        name
        for name in SEARCHES
        if name in {*runner.capabilities.conditions, "parallel" * in_parallel}
    ]
    if not runner.capabilities.cheap_trials:
        # Repeats can share a launch only once it is known that they do not affect each other.
        if "repeat" in names and (found := company.repeat(inquiry)):
            return found
        names, runner.batches = [each for each in names if each != "repeat"], may_batch
        with lab.step("Alone"):
            lab.run([ALONE] * 6, seconds=inquiry.seconds)
    # With a seed set at import, any test that draws a number first would pass for a polluter.
    preseeded = any(each.preseeded and each.draws for each in lab.seen())
    first = (*inquiry.hints.first, *["seed"] * preseeded)
    names.sort(key=lambda name: first.index(name) if name in first else len(first))
    for inquiry.effort in efforts:
        for index, name in enumerate(names):
            inquiry.seconds = lab.seconds_left / (len(names) - index + 3)
            inquiry.clean = not lab.count().failed
            if found := SEARCHES[name](inquiry):
                return found
        with lab.step("Alone, many times"):
            while lab.count().failed < 8 and lab.count().runs < inquiry.times(150, 20):
                if len(lab.run([ALONE] * inquiry.times(50, 6), seconds=inquiry.seconds)) < 6:
                    break
                if lab.current.cut_short:
                    break
        if lab.count().rate >= 0.05:
            break
    if (
        runner.capabilities.cheap_trials
        and not lab.count().failed
        and any(each.count.failed for each in lab.steps)
    ):
        with lab.step("Alone, each time in a new process"):
            if (fresh := Count.of(lab.run([ALONE] * 20, "fresh", seconds=inquiry.seconds))).failed:
                runner.batches = False
                return _by_chance(fresh)
    found = _so_far(lab, "nothing that was varied made a difference")
    return inquiry.with_command(found) if found.reproduced else found


def _baseline(inquiry: Inquiry) -> None:
    lab, runner = inquiry.lab, inquiry.runner
    with lab.step("Alone"):
        lab.run(
            [ALONE] * (8 if runner.capabilities.cheap_trials else 2), seconds=lab.seconds_left / 10
        )
        if not lab.seen():
            lab.run([ALONE])
        if not lab.count().runs:
            raise RunnerError(
                f"{runner.target.name} is skipped, or marked as expected to fail, so it shows "
                "nothing: take the mark off and try again"
            )
        inquiry.clean = not lab.count().failed
        if lab.count().always:
            lab.run([ALONE] * 6, until=False, seconds=lab.seconds_left / 10)
        for runs in (8, 14):
            if _has_memory(lab):
                lab.run([ALONE] * max(runs - lab.count().runs, 0))
    if _has_memory(lab):
        raise DriftError


def _has_memory(lab: Lab) -> bool:
    """It passed, and since then has always failed, or has failed every other time."""
    first, *later = [each.failed for each in lab.seen()]
    alternates = all(one != other for one, other in pairwise([first, *later]))
    return bool(later) and not first and (all(later) or (alternates and bool(lab.left_behind)))


def _fails_alone(inquiry: Inquiry) -> Finding | None:
    lab, runner = inquiry.lab, inquiry.runner
    if runner.capabilities.cheap_trials and runner.batches:
        with lab.step("Alone, in a process of its own"):
            if lab.run([ALONE])[0].failed is False:
                runner.batches = False
                lab.forget()
                _baseline(inquiry)
                return _fails_alone(inquiry) if lab.count().always else None
    searches = {"order": company.needs, "clock": clock.clock, "hash": seeds.hash_seed}
    for name, one in searches.items():
        if (
            name in runner.capabilities.conditions
            and lab.count().always
            and (found := one(inquiry))
        ):
            return found
    if not lab.count().always:
        return None
    found = inquiry.with_command(_so_far(lab, ""))
    return found if found.failing.always else None


def _still_fails(lab: Lab) -> bool:
    try:
        with lab.step("Alone, in a process of its own"):
            return Count.of(lab.run([ALONE] * 2, "fresh", until=False)).always
    except OutOfTimeError:
        return True


def _lasting(alone: Count, others_ran: bool) -> Finding:
    """Something outside the process changed, and flaketui cannot put it back."""
    left = "something behind outside the process, such as a database row or a changed file"
    passes = Count(0, alone.runs - alone.failed)
    failing = Count(alone.failed, alone.failed)
    if others_ran:
        words = f"passed alone until other tests had run, and has failed since: one left {left}"
        return Finding("order", words, ALONE, failing, passes, plain=True)
    words = f"passed once, and has failed ever since: it leaves {left}"
    return Finding("repeat", words, ALONE, failing, passes, plain=True)


def _so_far(lab: Lab, why: str) -> Finding:
    alone = lab.count()
    if alone.always and alone.runs >= 5:
        return Finding("always", "fails every time", ALONE, alone, plain=True)
    if alone.failed:
        return _by_chance(alone, why)
    if any(step.count.failed for step in lab.steps):
        return Finding("unknown", f"failed, but not on demand: {why}", control=alone)
    return Finding("unknown", f"never failed: {why}", control=alone)


def _by_chance(alone: Count, why: str = "nothing that was varied made a difference") -> Finding:
    return Finding(
        "chance", f"fails now and then: {why}", ALONE, alone, times=repeats_to_fail(alone)
    )


def _stamped(lab: Lab, found: Finding) -> Finding:
    runner = lab.runner
    return replace(
        found,
        plain=found.plain and found.times == 1,
        project=runner.project,
        version=lab.files.version,
        tidy=lab.tidy,
        batches=runner.batches,
    )
