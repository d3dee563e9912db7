"""Races in the test's own waiting: a fixed sleep, or none at all."""

from flaketui.trace_timeline import Call, Request, Resource, Role
from flaketui.triage.causes.races import fixes
from flaketui.triage.causes.races.diagnosis import Diagnosis
from flaketui.triage.causes.races.suspects import Suspects
from flaketui.triage.comparison import Comparison, Late

_BRIEF_MS = 1100
"""An assertion that gives up this soon is hardly a wait."""


def unanswered_read(suspects: Suspects) -> Diagnosis | None:
    """The test looked once, while an answer was still on its way."""
    comparison = suspects.comparison
    if not (looks := _last_looks(comparison)):
        return None
    sleep = _sleep_before(comparison, looks[0])
    late = [Late(each, look) for look in reversed(looks) for each in suspects.late_for(look)]
    if not late or (looks[-1].role == Role.WAIT and not sleep):
        return None
    request = suspects.ranked(each.request for each in late)[0]
    look = next(each.call for each in late if each.request == request)
    related = suspects.is_named(request) or suspects.is_prompted(request)
    if not related and suspects.case.shows_a_value and _has_other_data(comparison):
        return None
    return _diagnosis(sleep, look, comparison.lateness(Late(request, look)), request, related)


def unsettled_read(suspects: Suspects) -> Diagnosis | None:
    """The same with no request to show it: the page was waiting for a timer or an animation."""
    comparison, case = suspects.comparison, suspects.case
    looks = _last_looks(comparison)
    sleep = _sleep_before(comparison, looks[0]) if looks else None
    reads = [each for each in looks if each.role == Role.READ and each.name != "request"]
    # page.url() and arrays that listeners fill are read with no call to show it.
    if not (reads or (looks and (sleep or case.reads_once))):
        return None
    if case.shows_a_value and _has_other_data(comparison):
        return None
    look = (reads or looks)[-1]
    said = "No request was late, so the page was waiting for a timer, an animation or a socket."
    if sent := suspects.inputs and suspects.sent_after(suspects.inputs[-1]):
        said = f"The page had not finished with {sent[-1]}."
    return _diagnosis(sleep, look, said, None, direct=False)


def hasty_input(suspects: Suspects) -> Diagnosis | None:
    """The test acted, or left the page, before the answer to its last input."""
    comparison = suspects.comparison
    for call in comparison.calls:
        if call.role not in (Role.INPUT, Role.NAVIGATION) or call.failed:
            continue
        sleep = _sleep_before(comparison, call)
        for request in suspects.late_for(call):
            prompted = suspects.is_prompted(request)
            matters = request.writes if call.role == Role.NAVIGATION else prompted or sleep
            # If the answer never came, then waiting for it would not have helped.
            came = call.role == Role.NAVIGATION or sleep or not request.is_pending(comparison.ended)
            if matters and came and (comparison.passing or prompted):
                said = f"did not wait before {call}. {comparison.lateness(Late(request, call))}"
                fix = fixes.wait_before(call, request)
                if sleep:
                    said = f"A fixed {sleep} was too short, and the test {said}"
                    fix = f"Drop the sleep. {fix}"
                    return Diagnosis("fixed_sleep", said, fix, sleep.place, request, False)
                return Diagnosis("no_wait", f"The test {said}", fix, call.place, request, False)
    return None


def _diagnosis(
    sleep: Call | None, look: Call, why: str, request: Request | None, direct: bool
) -> Diagnosis:
    waiting = fixes.retrying(look.name, look.target)
    looked = f"read {look} once"
    if look.role == Role.WAIT:
        waiting, looked = f"{look.name} with its default timeout", f"gave {look} only a moment"
    elif look.role == Role.CHECK:
        looked = f"checked {look} once"
    if sleep:
        said = f"A fixed {sleep} was too short, and the test then {looked}. {why}"
        fix = f"Drop the sleep, and use {waiting}."
        return Diagnosis("fixed_sleep", said, fix, sleep.place, request or sleep, direct)
    said = f"The test {looked}, without waiting. {why}"
    fix = f"Use {waiting}, which retries."
    return Diagnosis("no_wait", said, fix, look.place, request or look, direct)


def _last_looks(comparison: Comparison) -> list[Call]:
    """The calls that looked at the page once, and on which the failure rests."""
    if comparison.skipped and comparison.skipped[0].role == Role.READ:
        return [comparison.skipped[0]]  # as in `if (await banner.isVisible())`
    failed = comparison.failed
    if failed and failed.role == Role.WAIT:
        sleep = _sleep_before(comparison, failed)
        brief = sleep and failed.end - failed.start <= max(_BRIEF_MS, sleep.end - sleep.start)
        return [failed] if brief else []
    if failed and failed.role != Role.CHECK:
        return []
    looks: list[Call] = []
    for call in reversed(comparison.calls):
        if call.role not in (Role.READ, Role.CHECK):
            break
        looks.insert(0, call)
    return [each for each in looks if each.role == Role.READ] or looks[-1:]


def _sleep_before(comparison: Comparison, call: Call) -> Call | None:
    earlier = [
        each
        for each in comparison.calls
        if each.start < call.start and each.role not in (Role.READ, Role.CHECK)
    ]
    return earlier[-1] if earlier and earlier[-1].role == Role.SLEEP else None


def _has_other_data(comparison: Comparison) -> bool:
    """A wrong value may be what the server said, however long the test had waited."""
    return any(each.resource == Resource.DATA for each in comparison.other_answers)
