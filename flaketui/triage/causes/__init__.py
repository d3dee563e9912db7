"""Why did this attempt fail? Each rule that applies offers a finding, and the surest one wins."""

from flaketui.triage.causes import assertions, exceptions, locators, network
from flaketui.triage.causes.case import LABELS, Case, Finding, Label

__all__ = ["LABELS", "Case", "Finding", "Label", "findings"]

DOUBTFUL = 0.55
EVERY_TIME = 2
"""With this many red runs before it, a failure is no accident."""


def findings(case: Case) -> list[Finding]:
    """Surest first."""
    # Whichever line was waiting when time ran out, it says nothing more about the cause.
    found = network.unanswered(case) or [
        finding
        for module in (network, exceptions, locators, assertions)
        for finding in module.findings(case)
    ]
    # Calling a bug infrastructure ships it, so any real sign of one sends the case to a person.
    doubted: dict[Label, str] = {}
    if any(each.label == "actual_bug" and each.confidence >= 0.7 for each in found):
        doubted["flaky_infrastructure"] = ""
    # Infrastructure that is flaky works at times, and a faulty test is faulty in every browser.
    if case.red_for >= EVERY_TIME and not case.retry_passed and not case.in_outage:
        doubted["flaky_infrastructure"] = f" But it has failed {case.red_for:,} runs in a row."
    if case.passes_on and not case.retry_passed:
        doubted["test_defect"] = f" But it always passes on {case.passes_on}."
    found = [
        Finding(each.label, DOUBTFUL, f"{each.evidence.rstrip('.')}.{doubted[each.label]}")
        if each.label in doubted and each.confidence > DOUBTFUL
        else each
        for each in found
    ]
    return sorted(found, key=lambda finding: -finding.confidence)
