"""Names the race behind a browser test's failure, from its timelines or else from its error."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from flaketui.trace_timeline import Role
from flaketui.triage.causes import exceptions
from flaketui.triage.causes.case import FailureCase
from flaketui.triage.causes.races import missing_waits, page_races
from flaketui.triage.causes.races.call_log import from_the_error
from flaketui.triage.causes.races.diagnosis import Diagnosis
from flaketui.triage.causes.races.shared_state import shared_state
from flaketui.triage.causes.races.suspects import Suspects

__all__ = ["Diagnosis", "diagnose"]

_Rule = Callable[[Suspects], Diagnosis | None]
# These see the damage itself, so a failed request beside it changes nothing.
_SEEN = (page_races.overlay, page_races.stale_response, page_races.rerender)
# These see something come late. A script that is missing also makes the page throw.
_LATE = (page_races.late_script, missing_waits.unanswered_read)
# These fit a flake that nothing else explains.
_INFERRED = (
    missing_waits.hasty_call,
    missing_waits.left_too_soon,
    shared_state,
    missing_waits.unsettled_read,
    page_races.ignored_input,
    page_races.late_render,
)
_FROM_THE_LOG = ("overlay", "rerender")


def diagnose(case: FailureCase) -> Diagnosis | None:
    """A race is lost only some of the time. So a failure that repeats, on code that has never
    passed, has no diagnosis, and a lone failure has one only if its mechanism was seen."""
    if not case.also_passes and (case.failed_again or case.red_for or case.in_breakage):
        return None
    comparison = case.comparison
    if comparison and comparison.calls:
        found = _from_timelines(Suspects(case, comparison))
        # The log of a call that never ended is not in every trace.
        if not found and (logged := from_the_error(case)) and logged.kind in _FROM_THE_LOG:
            found = logged
    else:
        found = from_the_error(case)
    if not found or not (found.direct or case.also_passes) or _has_outside_cause(case):
        return None
    return replace(found, evidence=f"{found.place}: {found.evidence}") if found.place else found


def _from_timelines(suspects: Suspects) -> Diagnosis | None:
    failed = suspects.comparison.failed
    if failed and failed.role == Role.NAVIGATION:
        return None
    if found := _first(_SEEN, suspects):
        return found
    if any(map(suspects.is_needed, suspects.faults)):
        return None
    if (found := _first(_LATE, suspects)) and (found.direct or not suspects.faults):
        return found
    explained = suspects.faults or suspects.threw or suspects.waited_in_vain
    return None if explained else _first(_INFERRED, suspects)


def _first(rules: Sequence[_Rule], suspects: Suspects) -> Diagnosis | None:
    return next(filter(None, (rule(suspects) for rule in rules)), None)


def _has_outside_cause(case: FailureCase) -> bool:
    return case.in_outage or any(
        each.label == "flaky_infrastructure" for each in exceptions.findings(case)
    )
