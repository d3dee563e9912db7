"""What the comparison of a failure's traces gives to an explanation, and to a hunt."""

from collections.abc import Iterator, Sequence
from functools import partial

from flaketui.history.history import History
from flaketui.history.results import results_of
from flaketui.model import SuiteExecution
from flaketui.trace_timeline import Request
from flaketui.triage.causes import FailureCase, diagnose
from flaketui.triage.comparison import NOTICEABLE_MS, Difference
from flaketui.triage.traced_attempts import TracedAttempts

_MOST_DIFFERENCES = 3
_MOST_REQUESTS = 3


def race_sentences(case: FailureCase) -> list[str]:
    """The diagnosis, its evidence and fix, and the first other differences between the traces.

    At most seven redacted sentences or short runs of them, and none if nothing is known.
    """
    sentences = []
    if diagnosis := diagnose(case):
        sentences += [f"The diagnosis is {diagnosis.kind}.", diagnosis.evidence, diagnosis.fix]
    sentences += [each.sentence for each in other_differences(case)[:_MOST_DIFFERENCES]]
    if case.comparison and case.comparison.passing and not sentences:
        return ["The failing and the passing trace show the same things in the same order."]
    return sentences


def other_differences(case: FailureCase) -> list[Difference]:
    """Those that the diagnosis does not already give."""
    diagnosis = diagnose(case)
    differences = case.comparison.differences if case.comparison else []
    return [each for each in differences if not diagnosis or each.event != diagnosis.event]


def requests_to_delay(
    history: History, test: int, failing: Sequence[SuiteExecution]
) -> tuple[str, ...]:
    """The requests that were late in the newest traced failure that has any, likeliest first."""
    traced = TracedAttempts(history)
    for row in reversed(results_of(history, list(failing), [test])):
        failed = (each for each in row.result.detail if each.status == "failed" and each.timeline)
        attempt = next(failed, None)
        if attempt is None:
            continue
        # A wrong guess costs one trial, so the failure is taken to be a flake.
        case = FailureCase(
            attempt.message or "", title=row.test.title, proven_flake=True,
            compare=partial(traced.comparison, row, attempt),
        )  # fmt: skip
        if patterns := tuple(dict.fromkeys(each.pattern for each in _late_requests(case))):
            return patterns[:_MOST_REQUESTS]
    return ()


def _late_requests(case: FailureCase) -> Iterator[Request]:
    if (diagnosis := diagnose(case)) and diagnosis.request:
        yield diagnosis.request
    if comparison := case.comparison:
        differing = {each.event for each in comparison.differences}
        for each in comparison.passing_request:
            if each in differing and comparison.delay(each) >= NOTICEABLE_MS:
                yield each
