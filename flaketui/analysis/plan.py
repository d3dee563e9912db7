"""What to do about each troubled test. It advises; only the team's list quarantines."""

from typing import Literal, NamedTuple

from flaketui.analysis.reasons import progress, reason_for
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


def advise(found: Assessment, quarantined: bool) -> Advice | None:
    if found.verdict == "broken":
        if found.gone and not quarantined:
            return None
        return Advice("fix", f"Broken, so quarantine would only hide it. {reason_for(found)}")
    if quarantined:
        return _for_quarantined(found)
    if found.verdict != "flaky" or found.gone or not found.recovery:
        return None
    numbers, recovery = _numbers(found), found.recovery
    if len(found.flakes) < FIX_FLAKES:
        return Advice("watch", f"Too few flakes to act on: {numbers}.")
    if recovery.clean >= max(recovery.needed * NEARLY_RECOVERED, 10):
        return Advice("watch", f"It may be fixed: {progress(recovery)}. Before that, {numbers}.")
    red = sum(flake.kind != "retry" for flake in found.flakes)
    if red >= QUARANTINE_RED_RESULTS and red / found.results >= QUARANTINE_RED_RATE:
        return Advice("quarantine", f"It fails builds: {numbers}.")
    if lower_bound(len(found.flakes), found.results) >= QUARANTINE_FLAKE_RATE:
        return Advice("quarantine", f"It flakes too often to trust: {numbers}.")
    lead = "It seldom fails a build" if red else "Retries hide it"
    return Advice("fix", f"{lead}: {numbers}.")


def _for_quarantined(found: Assessment) -> Advice:
    if found.gone or found.verdict == "skipped":
        return Advice("watch", "Quarantined, and not running: run it in a job of its own.")
    if found.verdict == "flaky" and found.recovery:
        waiting = found.recovery.clean >= found.recovery.needed * NEARLY_RECOVERED
        reason = f"Quarantined: {progress(found.recovery)}. So far, {_numbers(found)}."
        return Advice("watch" if waiting else "fix", reason)
    if not found.recovery and found.results - found.failures < RELEASE_CLEAN:
        clean = found.results - found.failures
        return Advice(
            "watch", f"Quarantined: {clean} clean of the {RELEASE_CLEAN} needed to release it."
        )
    return Advice("release", reason_for(found))


def _numbers(found: Assessment) -> str:
    parts = [f"{count(len(found.flakes), 'flake')} in {count(found.results, 'result')}"]
    if found.red_runs:
        parts.append(f"{count(len(found.red_runs), 'run')} turned red")
    elif red := sum(flake.kind != "retry" for flake in found.flakes):
        parts.append(f"{red:,} ended red")
    if found.wasted_ms:
        parts.append(f"{span(found.wasted_ms)} lost")
    return ", ".join(parts)
