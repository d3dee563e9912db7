"""Facts from one failed attempt: its call log, its traces, and the tests that ran before it."""

import re

from flaketui.advice.fact import Facts
from flaketui.history.history import History
from flaketui.trace_timeline import Resource, TraceTimeline
from flaketui.triage.causes.case import quoted
from flaketui.triage.failures import TriageRow
from flaketui.triage.race_summary import race_sentences

_CALL_LOG = re.compile(r"(?m)^Call log:\n((?:[ \t]*(?:-|\d+ ×) .*\n?)+)")
_PYTEST_DETAIL = re.compile(r"(?m)^E +(\S.*)")
_FIRST_LINES, _LAST_LINES, _LONGEST_LINE = 3, 5, 160
_MOST_REQUESTS, _MOST_EARLIER_TESTS = 8, 4


def add_evidence(facts: Facts, history: History, failure: TriageRow) -> None:
    message = failure.attempt.message or ""
    if log := _CALL_LOG.search(message):
        facts.add(f"The failure's call log:\n{_abridged(log[1].splitlines())}", kind="evidence")
    elif len(details := _PYTEST_DETAIL.findall(message)) > 1:
        facts.add(f"The failure's details:\n{_abridged(details)}", kind="evidence")
    # The failures of an incident share one case, which may be another test's.
    if failure.case.title == failure.test.title:
        _add_race(facts, failure)
    if failure.attempt.timeline and (requests := _requests(failure.attempt.timeline)):
        facts.add(f"In the failing trace the page requested: {requests}", kind="evidence")
    if earlier := _earlier_tests(history, failure):
        facts.add(f"Before that failure its worker ran, the latest last: {earlier}.")


def _abridged(lines: list[str]) -> str:
    """Playwright repeats its lines for each try, and why it gave up comes near the end."""
    bare = (re.sub(r"^\s*(?:-|\d+ ×) ", "", line) for line in lines)
    pauses = re.compile(r"waiting \d+ms|retrying \w+ action")
    kept = list(dict.fromkeys(quoted(e, 10**4) for e in bare if not pauses.match(e)))
    if len(kept) > _FIRST_LINES + _LAST_LINES:
        kept = [*kept[:_FIRST_LINES], "…", *kept[-_LAST_LINES:]]
    # A long line starts with an element, and ends with what the element did.
    half = _LONGEST_LINE // 2
    return "\n".join(e if len(e) <= _LONGEST_LINE else f"{e[:half]}…{e[-half:]}" for e in kept)


def _add_race(facts: Facts, failure: TriageRow) -> None:
    said = " ".join(each.text for each in facts.listed)
    if sentences := [each for each in race_sentences(failure.case) if each not in said]:
        diagnosis = failure.diagnosis
        causes = ("timing", diagnosis.label) if diagnosis else ()
        facts.add(" ".join(sentences), *causes, kind="evidence")


def _requests(stored: str) -> str:
    """Named as a hunt names them, so that an experiment can delay one."""
    timeline = TraceTimeline.loads(stored) or TraceTimeline()
    requests = (
        each for each in timeline.requests if each.resource != Resource.DOCUMENT and not each.poll
    )
    # The last ones are the nearest to the failure.
    patterns = list(dict.fromkeys(each.pattern for each in requests))[-_MOST_REQUESTS:]
    return ", ".join(each for each in patterns if len(each) <= _LONGEST_LINE)


def _earlier_tests(history: History, failure: TriageRow) -> str:
    own = failure.row.slot
    if own.position is None:
        return ""
    earlier = sorted(
        (slot.position, key)
        for key, slot in failure.row.slots(failure.execution.key).items()
        if slot.worker == own.worker and slot.position is not None and slot.position < own.position
    )
    tests = [history.tests[key] for _, key in earlier if key in history.tests]
    return ", ".join(f"`{quoted(each.title)}`" for each in tests[-_MOST_EARLIER_TESTS:])
