"""A verdict's evidence in one plain sentence."""

from collections import Counter

from flaketui.analysis.streaks import Streak
from flaketui.analysis.verdicts import CONFIDENCE, Assessment, Recovery
from flaketui.model import Run
from flaketui.text import count
from flaketui.times import day

_EVENTS = {
    "retry": ("pass on retry", "passes on retry"),
    "same-commit": ("failure on code that also passed", "failures on code that also passed"),
    "pattern": ("brief failure", "brief failures"),
}


def reason_for(found: Assessment) -> str:
    if found.verdict == "broken":
        sentence = _broken(found)
    elif found.verdict == "flaky":
        sentence = _flaky(found)
    elif found.verdict == "recovered":
        sentence = _recovered(found)
    elif found.verdict == "skipped":
        sentence = (
            "Skipped in every run" if found.results_by_environment else "Seen only in outages"
        )
    else:
        sentence = _stable(found)
    return f"{sentence}{'; it no longer runs' if found.gone else ''}."


def progress(recovery: Recovery) -> str:
    more = f"{recovery.missing:,} more for" if recovery.missing else "enough for"
    return f"{recovery.clean:,} clean in a row; {more} {CONFIDENCE:.0%} confidence"


def _flaky(found: Assessment) -> str:
    kinds = Counter(flake.kind for flake in found.flakes)
    clauses = [count(kinds[kind], *_EVENTS[kind]) for kind in found.evidence]
    listed = " and ".join(filter(None, (", ".join(clauses[:-1]), clauses[-1])))
    lead = "Proven" if found.proven else "Suspected"
    red = any(each.on_trunk and each.after is None for each in found.other_failures)
    now = "; it failed its latest run" if red else ""
    return f"{lead}: {listed} in {count(found.results, 'result')}{_place(found)}{now}"


def _broken(found: Assessment) -> str:
    failing = found.still_failing
    runs = len({run for streak in failing for run in streak.runs})
    place = _place(found) or _named_places(found, failing)
    if all(streak.line for streak in failing):
        place += f" on {failing[0].line}" if len({each.line for each in failing}) == 1 else ""
    if found.verdict_class == "always-failing":
        if runs == 1:
            return f"Failed in its only run{place}"
        return f"Failed in all {runs:,} runs{place}"
    first = min(failing, key=lambda streak: streak.runs[0]).first.run
    if runs == 1:
        return f"Failed in the latest run{_since(first, ' of ')}{place}; the next will confirm it"
    return f"Has failed {runs:,} runs in a row{_since(first, ' since ')}{place}"


def _recovered(found: Assessment) -> str:
    if recovery := found.recovery:
        earlier = f"{recovery.flakes:,} of {count(recovery.results_before, 'result')}"
        return f"Flaked in {earlier}, then {progress(recovery)}"
    streak = max(found.breakages, key=lambda each: (len(each.runs) > 1, each.runs[-1]))
    mended = streak.track.executions[streak.after or 0].run
    return f"Failed {len(streak.runs):,} runs in a row, and was fixed{_since(mended, ' on ')}"


def _stable(found: Assessment) -> str:
    if not found.failures and found.outage_failures:
        return f"Failed only in outages, and passed {count(found.results, 'other result')}"
    if not found.failures:
        return (
            "Passed its only run" if found.results == 1 else f"Passed all {found.results:,} results"
        )
    branches = sorted({name or "" for streak in found.other_failures for name in streak.branches})
    if not any(streak.on_mainline for streak in found.other_failures):
        named = f"branch {branches[0]}" if len(branches) == 1 else f"{len(branches)} branches"
        return f"Failed {_times(found.failures)}, on {named} alone, which is no sign of a flake"
    return (
        f"Failed {_times(found.failures)} in {count(found.results, 'result')}, "
        "which a bad commit explains as well as a flake"
    )


def _place(found: Assessment) -> str:
    return f", {found.where}" if found.where else ""


def _named_places(found: Assessment, streaks: list[Streak]) -> str:
    """Where it fails, without the claim that it fails nowhere else."""
    places = dict.fromkeys(streak.track.environment.label for streak in streaks)
    if len(places) == len(+found.results_by_environment) or not all(places):
        return ""
    return f" on {', '.join(places)}" if len(places) <= 2 else f" in {len(places)} environments"


def _since(run: Run, lead: str) -> str:
    commit = f" ({run.commit[:7]})" if run.commit else ""
    return f"{lead}{day(run.started_at)}{commit}" if run.started_at else commit


def _times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")
