"""Races in the test's own waiting: a fixed sleep, or none at all."""

from itertools import pairwise

from flaketui.trace_timeline import Call, Request, Resource, Role
from flaketui.triage.causes.races import fixes
from flaketui.triage.causes.races.diagnosis import Diagnosis
from flaketui.triage.causes.races.suspects import Suspects
from flaketui.triage.comparison import Event, Late

_BRIEF_MS = 1100
"""An assertion that gives up this soon is hardly a wait."""


def unanswered_read(suspects: Suspects) -> Diagnosis | None:
    """The test looked once, while an answer was still on its way."""
    comparison = suspects.comparison
    if not (looks := _last_looks(suspects)):
        return None
    sleep = suspects.sleep_before(looks[0])
    late = [Late(each, look) for look in reversed(looks) for each in suspects.late_for(look)]
    if not late:
        return None
    request = suspects.ranked(each.request for each in late)[0]
    look = next(each.call for each in late if each.request == request)
    related = suspects.is_named(request) or suspects.is_prompted(request)
    if not related and (_has_other_data(suspects) or suspects.is_timed(request)):
        return None
    return _diagnosis(
        suspects, sleep, look, comparison.lateness(Late(request, look)), request, related
    )


def unsettled_read(suspects: Suspects) -> Diagnosis | None:
    """The same with no request to show it: the page was waiting for a timer or an animation."""
    looks = _last_looks(suspects)
    sleep = suspects.sleep_before(looks[0]) if looks else None
    reads = [each for each in looks if each.role == Role.READ and each.name != "request"]
    # page.url() and arrays that listeners fill are read with no call to show it.
    if not (reads or (looks and (sleep or suspects.reads_once))):
        return None
    if not sleep and _has_other_data(suspects):
        return None
    look = (reads or looks)[-1]
    said = "No request was late: look for a timer, an animation or a socket."
    if sent := suspects.inputs and suspects.sent_after(suspects.inputs[-1]):
        said = f"The page had not finished what {suspects.ranked(sent)[0]} began."
    elif streams := suspects.comparison.failing.streams:
        said = f"No request was late: look for a timer, or a message on {' or '.join(streams)}."
    return _diagnosis(suspects, sleep, look, said, None, direct=False)


def hasty_call(suspects: Suspects) -> Diagnosis | None:
    """Earlier in the test, it acted, read or left the page before an answer that it needed."""
    for call in suspects.comparison.calls:
        if call.role not in (Role.INPUT, Role.NAVIGATION, Role.READ) or call.failed:
            continue
        for request in suspects.late_for(call):
            if _needs(suspects, call, request):
                why = suspects.comparison.lateness(Late(request, call))
                return _too_soon(suspects, call, request, why, request)
    return None


def _needs(suspects: Suspects, call: Call, request: Request) -> bool:
    comparison, prompted = suspects.comparison, suspects.is_prompted(request)
    if call.role == Role.NAVIGATION:
        return request.writes and prompted
    if not (suspects.is_slow(request) or suspects.is_named(request)):
        return False
    if call.role == Role.READ:
        return bool(comparison.passing) and (prompted or suspects.is_named(request))
    if suspects.sleep_before(call):
        return bool(comparison.passing) or prompted
    # If the answer never came, then waiting for it would not have helped.
    return prompted and not request.is_pending(comparison.ended)


def left_too_soon(suspects: Suspects) -> Diagnosis | None:
    """The test left the page before a delayed save had even been sent."""
    acts = [
        each for each in suspects.comparison.calls if each.role in (Role.INPUT, Role.NAVIGATION)
    ]
    for call, then in pairwise(acts):
        saves = [each for each in suspects.unsent_after(call) if each.writes]
        if saves and call.role == Role.INPUT and then.role == Role.NAVIGATION:
            why = f"Only the passing attempt had sent {saves[0]} by then."
            return _too_soon(suspects, then, saves[0], why, then)
    return None


def _too_soon(
    suspects: Suspects, call: Call, request: Request, why: str, event: Event
) -> Diagnosis:
    fix = fixes.wait_before(call, request)
    if sleep := suspects.sleep_before(call):
        said = f"A fixed {sleep} before {call} was too short. {why}"
        return Diagnosis("fixed_sleep", said, f"Drop the sleep. {fix}", sleep.place, event, False)
    said = f"The test did not wait before {call}. {why}"
    return Diagnosis("no_wait", said, fix, call.place, event, False)


def _diagnosis(
    suspects: Suspects,
    sleep: Call | None,
    look: Call,
    why: str,
    request: Request | None,
    direct: bool,
) -> Diagnosis:
    waiting = fixes.retrying(look.name, look.target)
    looked = f"called {look} once"
    if "page.url()" in suspects.case.source_line:
        waiting, looked = fixes.retrying("url"), "called page.url() once"
    if look.role in (Role.WAIT, Role.INPUT):
        waiting, looked = f"{look.name}() with its default timeout", f"gave {look} only a moment"
    if sleep:
        said = f"A fixed {sleep} was too short, and the test then {looked}. {why}"
        fix = f"Drop the sleep, and use {waiting}."
        return Diagnosis("fixed_sleep", said, fix, sleep.place, request or sleep, direct)
    said = f"The test {looked}, without waiting. {why}"
    fix = f"Use {waiting}, which retries."
    return Diagnosis("no_wait", said, fix, look.place, request or look, direct)


def _last_looks(suspects: Suspects) -> list[Call]:
    """The calls that looked at the page once, and on which the failure rests."""
    comparison = suspects.comparison
    if comparison.skipped and comparison.skipped[0].role == Role.READ:
        return [comparison.skipped[0]]  # as in `if (await banner.isVisible())`
    failed = comparison.failed
    if failed and failed.role in (Role.WAIT, Role.INPUT):
        sleep = suspects.sleep_before(failed)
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


def _has_other_data(suspects: Suspects) -> bool:
    """A wrong value may be what the server said, however long the test had waited."""
    return any(
        each.resource == Resource.DATA and not each.writes and suspects.is_needed(each)
        for each in suspects.comparison.other_answers
    )
