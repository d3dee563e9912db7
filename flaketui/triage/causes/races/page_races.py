"""Races between the test's input and the page: a cover, a late script, answer or render."""

from flaketui.trace_timeline import Call, Request, Resource, Role
from flaketui.triage.causes.races import fixes
from flaketui.triage.causes.races.diagnosis import Diagnosis
from flaketui.triage.causes.races.suspects import Suspects
from flaketui.triage.comparison import Late, Swap, ms

# A page renders a moment after its answer has come.
_RENDER_MS = 300


def overlay(suspects: Suspects) -> Diagnosis | None:
    comparison = suspects.comparison
    for call in reversed(comparison.calls):
        same = comparison.passing_call.get(call)
        if not call.covered_by or (same and same.covered_by == call.covered_by):
            continue
        if call.failed or (not suspects.sent_after(call) and not suspects.faults):
            if not call.failed and not same and suspects.shown_after(call):
                continue
            did = "covered" if call.failed else "was over the page at the forced click on"
            said = f"{call.covered_by} {did} {call.target or 'the target'}."
            said += " When it passed, nothing was in the way." if same else ""
            fix = fixes.overlay(call.covered_by)
            return Diagnosis("overlay", said, fix, call.place, call, call.failed)
    return None


def stale_response(suspects: Suspects) -> Diagnosis | None:
    comparison = suspects.comparison
    rivals = [each for each in comparison.swaps if _compete(suspects, each)]
    if not rivals:
        return None
    older, newer = max(
        rivals,
        key=lambda e: (suspects.is_slow(e.older), e.older.route == e.newer.route, e.older.end or 0),
    )
    first, second = (f"{older}", f"{newer}")
    if first == second:
        first, second = f"The earlier {older}", "one"
    said = (
        f"{first} was answered at {ms(older.end or 0)}, after the newer {second} at "
        f"{ms(newer.end or 0)}, so the older answer came last."
    )
    said += " When it passed, they came in order." if comparison.passing else ""
    prompt = comparison.prompt_of(newer)
    return Diagnosis(
        "stale_response", said, fixes.stale_response(older), prompt.place if prompt else "", older,
        direct=older.route == newer.route,
    )  # fmt: skip


def _compete(suspects: Suspects, swap: Swap) -> bool:
    """Whether the two answers fill the same place in the page."""
    older, newer = swap
    comparison = suspects.comparison
    first, second = comparison.prompt_of(older), comparison.prompt_of(newer)
    if older.broke or newer.broke or not first or not second or second.role != Role.INPUT:
        return False
    # The order of two equal answers matters only if the server applied two saves in that order.
    saved_late = older.writes and suspects.is_slow(older) and suspects.is_named(older)
    if (
        older.answer == newer.answer
        and (older.answer is not None or older.writes)
        and not saved_late
    ):
        return False
    if older.route == newer.route:
        # One input may fetch many things by one route, but typing asks again at each key.
        return first != second or older.path == newer.path
    # Where a field was wiped, the late answer did more than replace a newer one.
    if older.writes or newer.writes or any(each.cleared for _, each in comparison.undoings):
        return False
    siblings = older.path.rpartition("/")[0] == newer.path.rpartition("/")[0]
    if first == second:
        return siblings and first.name in ("type", "keyboardType")
    if first.role == Role.NAVIGATION:  # the whole list, and then a part of it
        return newer.path.startswith(f"{older.path}/")
    return siblings or first.name == second.name  # two tabs, or two filters


def rerender(suspects: Suspects) -> Diagnosis | None:
    comparison = suspects.comparison
    for call, change in comparison.undoings:
        landed = [
            each
            for each in comparison.failing.requests
            if each.end is not None
            and max(change.since - _RENDER_MS, call.at) <= each.end <= change.at
            and (not comparison.is_poll(each) or suspects.is_named(each))
        ]
        late = [
            each
            for each in landed
            if comparison.is_late(each, call) or (comparison.is_poll(each) and each.start < call.at)
        ]
        # A form that clears once it is sent, or a message that goes away, is no loss.
        acted = [
            e for e in suspects.inputs if call.at <= e.at < change.at and suspects.sent_after(e)
        ]
        if not late and (acted and not (comparison.passing and change.cleared)):
            continue
        if not late and not change.cleared and not comparison.passing:
            continue
        cause = next(iter(suspects.ranked(late or landed)), None)
        lost = "the field had lost its value" if change.cleared else f"{change.gone[0]} was gone"
        said = f"After {call} at {ms(call.at)}, "
        said += f"{cause} came at {ms(cause.end or 0)}, and " if cause else "the page was redrawn: "
        said += f"by {ms(change.at)} {lost}."
        if cause and comparison.passing and comparison.is_late(cause, call):
            said += " When it passed, the answer came first."
        fix = fixes.rerender(call, cause)
        return Diagnosis("rerender", said, fix, call.place, cause or change, bool(late))
    return None


def late_script(suspects: Suspects) -> Diagnosis | None:
    comparison = suspects.comparison
    unanswered = [
        each
        for each in suspects.inputs
        if not suspects.sent_after(each)
        or (_only_reported(suspects, each) and not suspects.waited_in_vain)
    ]
    # The last input that lacks its effect, since typing before a click needs no script.
    for call in sorted(unanswered, key=lambda each: (not suspects.missing_after(each), -each.at)):
        scripts = [each for each in _late(suspects, call) if each.resource == Resource.SCRIPT]
        if not comparison.passing:
            scripts = [each for each in scripts if each.own or suspects.is_named(each)]
        if scripts and (suspects.missing_after(call) or not suspects.reads_once):
            seen = comparison.is_late(scripts[0], call) and not suspects.shown_after(call)
            return _not_ready(suspects, call, scripts[0], seen)
    return None


def _only_reported(suspects: Suspects, call: Call) -> bool:
    """Whether what the input sent was beside the point, such as a count of clicks."""
    if suspects.comparison.passing:
        return bool(suspects.unsent_after(call))
    sent = suspects.sent_after(call)
    unrelated = all(each.writes and not suspects.is_named(each) for each in sent)
    return suspects.case.also_passes and unrelated and not suspects.shown_after(call)


def _late(suspects: Suspects, call: Call) -> list[Request]:
    late = suspects.late_for(call)
    if suspects.comparison.passing:
        return late
    # With nothing to compare, a script that the page fetched only after the input counts too.
    return late + [
        each
        for each in suspects.comparison.requests
        if each.resource == Resource.SCRIPT
        and suspects.comparison.prompt_of(each) == call
        and not each.is_pending(suspects.comparison.ended)
        and not suspects.shown_after(call)
    ]


def ignored_input(suspects: Suspects) -> Diagnosis | None:
    """An input that did nothing, where the handler waits for data or for a timer."""
    comparison = suspects.comparison
    for call in suspects.inputs if comparison.passing else suspects.inputs[-1:]:
        if suspects.sent_after(call) or suspects.shown_after(call):
            continue
        late = [each for each in suspects.late_for(call) if each.resource != Resource.DOCUMENT]
        if suspects.missing_after(call) or (not comparison.passing and call.name != "hover"):
            return _not_ready(suspects, call, late[0] if late else None, direct=False)
    return None


def _not_ready(suspects: Suspects, call: Call, cause: Request | None, direct: bool) -> Diagnosis:
    said = f"{call} had no effect"
    if missing := suspects.missing_after(call):
        said += f", where in the passing attempt it led to {missing[0]}"
    sleep = suspects.sleep_before(call)
    if sleep and not (cause and cause.resource == Resource.SCRIPT):
        why = f" {suspects.comparison.lateness(Late(cause, call))}" if cause else ""
        said, fix = f"A fixed {sleep} was too short: {said}.{why}", fixes.not_ready(call, cause)
        fix = f"Drop the sleep. {fix}"
        return Diagnosis("fixed_sleep", said, fix, sleep.place, cause or sleep, direct)
    said += (
        f". {suspects.comparison.lateness(Late(cause, call))}"
        if cause
        else ". No request was late, so a timer may attach its handler."
    )
    fix = fixes.not_ready(call, cause)
    return Diagnosis("not_ready", said, fix, call.place, cause or call, direct)


def late_render(suspects: Suspects) -> Diagnosis | None:
    """The page loaded its data after an input, and changed. No snapshot shows what was lost."""
    comparison = suspects.comparison
    for call in suspects.inputs:
        for request in suspects.late_for(call):
            end = request.end
            redrawn = end is not None and any(
                each.since - _RENDER_MS <= end <= each.at for each in comparison.failing.changes
            )
            if (
                redrawn
                and not request.is_pending(comparison.ended)
                and not suspects.is_prompted(request)
                and suspects.is_slow(request)
                and (comparison.passing or suspects.is_named(request))
            ):
                said = f"The page was redrawn after {call}. "
                said += comparison.lateness(Late(request, call))
                fix = fixes.rerender(call, request)
                return Diagnosis("rerender", said, fix, call.place, request, direct=False)
    return None
