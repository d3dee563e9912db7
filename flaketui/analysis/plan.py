"""What to do about each troubled test. It advises; only the team's list quarantines."""

from typing import Literal, NamedTuple

from flaketui.analysis.reasons import named_environments, progress, reason_for
from flaketui.analysis.stats import lower_bound
from flaketui.analysis.verdicts import Assessment
from flaketui.text import count
from flaketui.times import span

Action = Literal["quarantine", "fix", "watch", "release"]
ACTIONS: tuple[Action, ...] = ("quarantine", "release", "fix", "watch")

QUARANTINE_RED_RESULTS = 3
QUARANTINE_RED_RATE = 0.02
QUARANTINE_FLAKE_RATE = 0.20
FIX_FLAKES = 3
RELEASE_CLEAN = 20
# A test this far towards proving its fix is left to finish.
NEARLY_RECOVERED = 0.5


class Advice(NamedTuple):
    action: Action
    reason: str


def advise(
    assessment: Assessment, quarantined: bool, verified: str | None = None, hunted: bool = False
) -> Advice | None:
    """`verified` is the evidence for a fix that no failure has followed. `hunted` says that a hunt
    has shown its failures to be flakes."""
    if verified and quarantined:
        return Advice("release", f"Its fix is verified: {verified}.")
    if verified and assessment.verdict in ("flaky", "broken"):
        return Advice("watch", f"Its fix is verified: {verified}.")
    if assessment.verdict == "broken" and assessment.gone and not quarantined:
        return None
    keeps_failing = assessment.verdict == "broken" or (
        assessment.mostly_fails and not assessment.gone
    )
    if hunted and keeps_failing:
        reason = f"{reason_for(assessment)} But the same code can pass, so it is a flake."
        return Advice("fix" if quarantined else "quarantine", reason)
    if assessment.verdict == "broken":
        return Advice("fix", f"Broken, so quarantine would only hide it. {reason_for(assessment)}")
    if assessment.mostly_fails and not assessment.gone:
        return Advice("fix", f"{reason_for(assessment)} Quarantine would only hide it.")
    if quarantined:
        return _for_quarantined(assessment)
    if assessment.verdict != "flaky" or assessment.gone or not assessment.recovery:
        return None
    numbers, recovery = _numbers(assessment), assessment.recovery
    if not assessment.flakes:
        return Advice("watch", reason_for(assessment))
    if len(assessment.flakes) < FIX_FLAKES:
        return Advice("watch", f"Too few flakes to act on: {numbers}.")
    stopped_failing = any(each.mostly_failed for each in assessment.environments)
    far_along = recovery.clean >= max(recovery.needed * NEARLY_RECOVERED, 10)
    if assessment.may_be_fixed and (far_along or stopped_failing):
        return Advice("watch", f"It may be fixed: {progress(recovery)}. Before that, {numbers}.")
    red = sum(each.red_flakes for each in assessment.affected)
    _, results = assessment.fraction
    if red >= QUARANTINE_RED_RESULTS and red / results >= QUARANTINE_RED_RATE:
        return Advice("quarantine", f"It fails builds: {numbers}.")
    if lower_bound(*assessment.fraction) >= QUARANTINE_FLAKE_RATE:
        return Advice("quarantine", f"It flakes too often to trust: {numbers}.")
    lead = "It seldom fails a build" if red else "Retries hide it"
    return Advice("fix", f"{lead}: {numbers}.")


def _for_quarantined(assessment: Assessment) -> Advice:
    if assessment.gone or assessment.verdict == "skipped":
        return Advice("watch", "Quarantined, and not running: run it in a job of its own.")
    if assessment.verdict == "flaky" and assessment.recovery:
        waiting = assessment.recovery.clean >= assessment.recovery.needed * NEARLY_RECOVERED
        reason = f"Quarantined: {progress(assessment.recovery)}. So far, {_numbers(assessment)}."
        return Advice("watch" if waiting else "fix", reason)
    if not assessment.recovery and assessment.results - assessment.failures < RELEASE_CLEAN:
        clean = assessment.results - assessment.failures
        return Advice(
            "watch", f"Quarantined: {clean} clean of the {RELEASE_CLEAN} needed to release it."
        )
    return Advice("release", reason_for(assessment))


def _numbers(assessment: Assessment) -> str:
    flakes, results = assessment.fraction
    where = named_environments(assessment, assessment.affected) if flakes else ""
    parts = [f"{count(flakes, 'flake')} in {count(results, 'result')}{where}"]
    if assessment.red_runs:
        parts.append(f"{count(len(assessment.red_runs), 'run')} turned red")
    elif red := sum(each.red_flakes for each in assessment.environments):
        parts.append(f"{red:,} ended red")
    if assessment.wasted_ms:
        parts.append(f"{span(assessment.wasted_ms)} lost")
    return ", ".join(parts)
