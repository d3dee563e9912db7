"""Why did this attempt fail? Each rule that applies offers a finding, and the surest one wins."""

from flaketui.triage.causes import assertions, exceptions, locators, network
from flaketui.triage.causes.case import LABELS, FailureCase, Label, LikelyCause
from flaketui.triage.causes.races import Diagnosis, diagnose

__all__ = ["LABELS", "Diagnosis", "FailureCase", "Label", "LikelyCause", "diagnose", "findings"]

DOUBTFUL = 0.55
PERSISTENT_RUNS = 2
"""With this many red runs before it, a failure is not a matter of chance."""


def findings(case: FailureCase) -> list[LikelyCause]:
    """Surest first."""
    # A cover that may never go away is as likely the page's fault as the test's.
    if (race := diagnose(case)) and (case.also_passes or race.kind != "overlay"):
        confidence = 0.65 if not case.also_passes else 0.9 if race.direct else 0.7
        return [LikelyCause(race.label, confidence, race.evidence)]
    # Whichever line was waiting when time ran out, it says nothing more about the cause.
    found = network.unanswered(case) or [
        finding
        for module in (network, exceptions, locators, assertions)
        for finding in module.findings(case)
    ]
    # A wrong value on code that also passes shows a race as well as a bug, so it takes more.
    if case.also_passes:
        by_value = [each for each in assertions.findings(case) if each.label == "actual_bug"]
        found = [
            _doubted(e, " But the same code passes too.") if e in by_value else e for e in found
        ]
    # A bug that is blamed on infrastructure gets shipped, so any sign of one asks for a review.
    doubted: dict[Label, str] = {}
    if any(each.label == "actual_bug" and each.confidence >= 0.7 for each in found):
        doubted["flaky_infrastructure"] = ""
    # Infrastructure that is flaky works at times, and a faulty test is faulty in every browser.
    if case.in_breakage and not case.retry_passed:
        doubted["flaky_infrastructure"] = " But nothing shows that the code is not at fault."
    if case.red_for >= PERSISTENT_RUNS and not case.retry_passed and not case.in_outage:
        doubted["flaky_infrastructure"] = f" But it has failed {case.red_for:,} runs in a row."
    if case.passes_on and not case.retry_passed:
        doubted["test_defect"] = f" But it always passes on {case.passes_on}."
    found = [_doubted(e, doubted[e.label]) if e.label in doubted else e for e in found]
    return sorted(found, key=lambda finding: -finding.confidence)


def _doubted(cause: LikelyCause, why: str) -> LikelyCause:
    if cause.confidence <= DOUBTFUL:
        return cause
    return LikelyCause(cause.label, DOUBTFUL, f"{cause.evidence.rstrip('.')}.{why}")
