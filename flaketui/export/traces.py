"""One trace's digest, or the comparison of two, in each format."""

import json
from collections.abc import Iterator

from flaketui.present import timelines
from flaketui.present.markdown import escape
from flaketui.present.triage import digest_lines
from flaketui.traces import Digested
from flaketui.triage.causes import FailureCase, diagnose
from flaketui.triage.comparison import Comparison
from flaketui.triage.traced_attempts import KEEP_BOTH

_NOTHING_FAILED = "Nothing failed in this trace."
_ON_FIRST_RETRY = (
    "If the test is flaky, this is its passing retry, and with 'on-first-retry' the attempt that "
    f"failed has no trace. To keep both, set {KEEP_BOTH}."
)


def write(format_name: str, first: Digested, second: Digested | None, width: int) -> Iterator[str]:
    case, note = _case(first, second)
    if format_name == "json":
        yield json.dumps(_record(case, note), ensure_ascii=False, indent=2) + "\n"
        return
    error = case.message or _NOTHING_FAILED
    digest = [each.plain for each in digest_lines(case.digest)] if case.digest else []
    before = [case.headline] if second and case.message else [*error.split("\n"), "", *digest]
    before += ["", note] if note else []
    table, after = [], []
    if case.message:
        before += ["", *(each.plain for each in timelines.diagnosis_lines(case))]
        after = [each.plain for each in timelines.difference_lines(case)]
        if case.comparison and (case.comparison.passing or diagnose(case)):
            rows = timelines.timeline_lines(case, width)
            table = [*(each.plain for each in rows), timelines.LEGEND]
    if format_name == "md":
        before, after = ([f"{escape(e.strip())}  " for e in lines] for lines in (before, after))
        table = [f"    {line}" for line in table]
    for lines in (before, ["", *table] if table else [], ["", *after] if after else []):
        yield from (f"{line}\n" for line in lines)


def _case(first: Digested, second: Digested | None) -> tuple[FailureCase, str]:
    """The failure, and a note if the traces are not a failing and a passing one of one test."""
    note = ""
    if second and second.digest.error and not first.digest.error:
        first, second = second, first
        note = "The second trace is the one that failed, so they were swapped."
    passing = second.timeline if second and not second.digest.error else None
    comparison = Comparison(first.timeline, passing)
    if not first.digest.error:
        note = "Nothing failed in the other one either." if second else _ON_FIRST_RETRY
    elif passing and not comparison.passing_call:
        comparison = Comparison(first.timeline)
        note = "The traces share no call, so they are not of one test, and were not compared."
    case = FailureCase(
        first.digest.error or "",
        first.digest,
        retry_passed=comparison.passing is not None,
        failed_again=bool(second and second.digest.error),
        compare=lambda: comparison if first.digest.error else None,
    )
    return case, note


def _record(case: FailureCase, note: str) -> dict[str, object]:
    race = diagnose(case)
    differences = case.comparison.differences if case.comparison else []
    return {
        **(case.digest.public() if case.digest else {}),
        "diagnosis": race and race.kind,
        "evidence": race and race.evidence,
        "fix": race and race.fix,
        "differences": [each.sentence for each in differences],
        "note": note or None,
    }
