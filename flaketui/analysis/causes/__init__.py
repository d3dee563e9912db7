"""Why did this attempt fail? Each rule that applies offers a finding, and the surest one wins."""

from dataclasses import replace

from flaketui.analysis.causes import assertions, exceptions, locators, network
from flaketui.analysis.causes.case import LABELS, Case, Finding, Label

__all__ = ["LABELS", "Case", "Finding", "Label", "findings"]

DOUBTFUL = 0.55


def findings(case: Case) -> list[Finding]:
    """Surest first."""
    found = [
        finding
        for module in (network, exceptions, locators, assertions)
        for finding in module.findings(case)
    ]
    found.sort(key=lambda finding: -finding.confidence)
    # Calling a bug infrastructure ships it, so any real sign of one sends the case to a person.
    if any(each.label == "actual_bug" and each.confidence >= 0.7 for each in found):
        found = [
            replace(each, confidence=min(each.confidence, DOUBTFUL))
            if each.label == "flaky_infrastructure"
            else each
            for each in found
        ]
    return sorted(found, key=lambda finding: -finding.confidence)
