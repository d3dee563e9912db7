"""A verdict's evidence in one plain sentence."""

from collections import Counter
from collections.abc import Sequence

from flaketui.analysis.evidence import FlakeKind
from flaketui.analysis.rates import CONFIDENCE
from flaketui.analysis.recovery import MIN_TO_ESTIMATE, Recovery
from flaketui.analysis.verdicts import Assessment, EnvironmentVerdict
from flaketui.model import Run
from flaketui.text import count, listed
from flaketui.times import day

_EVENTS: dict[FlakeKind, tuple[str, str]] = {
    "retry": ("pass on retry", "passes on retry"),
    "same-commit": ("failure on code that also passed", "failures on code that also passed"),
    "pattern": ("brief failure", "brief failures"),
}


def reason_for(assessment: Assessment) -> str:
    sentence = {
        "broken": _broken,
        "flaky": _flaky,
        "recovered": _recovered,
        "stable": _stable,
        "skipped": _skipped,
    }[assessment.verdict](assessment)
    if assessment.verdict == "broken" and (flaky := assessment.having("flaky")):
        flakes, results = sum(len(each.flakes) for each in flaky), sum(e.results for e in flaky)
        where = named_environments(assessment, flaky)
        sentence += f"; flaky{where}, in {flakes:,} of {count(results, 'result')}"
    return f"{sentence}{'; it no longer runs' if assessment.gone else ''}."


def progress(recovery: Recovery) -> str:
    more = f"{recovery.missing:,} more for" if recovery.missing else "enough for"
    outlook = f"{more} {CONFIDENCE:.0%} confidence"
    if recovery.missing and recovery.results_before + recovery.clean < MIN_TO_ESTIMATE:
        outlook = "too few results to tell"
    aside = (
        f" ({count(recovery.uncounted, 'pass', 'passes')} away from where it flaked did not count)"
        if recovery.uncounted and recovery.missing
        else ""
    )
    return f"{recovery.clean:,} clean in a row; {outlook}{aside}"


def _flaky(assessment: Assessment) -> str:
    lead, places = "Proven" if assessment.proven else "Suspected", assessment.affected
    if not places and (recovery := assessment.recovery):
        return f"{lead} before this window, last on {day(recovery.at)}: {progress(recovery)}"
    kinds = Counter(flake.kind for each in places for flake in each.flakes)
    flakes, results = assessment.fraction
    where = f", {assessment.where}" if assessment.where and assessment.where.only else ""
    where = where or named_environments(assessment, places)
    if any(each.mostly_failed for each in assessment.environments):
        return _mostly_failing(assessment)
    clauses = [count(kinds[kind], *words) for kind, words in _EVENTS.items() if kinds[kind]]
    events = listed(clauses)
    # "Also passed in 5 results" would read as five passes.
    if kinds["same-commit"] and not kinds["pattern"]:
        events += ","
    others = len(assessment.flakes) - flakes
    elsewhere = f", and {others:,} elsewhere" if others else ""
    now = "; it failed its latest run" if assessment.red_now else ""
    return f"{lead}: {events} in {count(results, 'result')}{where}{elsewhere}{now}"


def _mostly_failing(assessment: Assessment) -> str:
    places = (each for each in assessment.environments if each.mostly_failed)
    worst = max(places, key=lambda each: (each.mostly_fails, each.failures / each.results))
    results = worst.results if worst.mostly_fails else worst.results - worst.streak
    percent = min(round(100 * worst.failures / results), 100 if worst.failures == results else 99)
    where = named_environments(assessment, [worst])
    share = f"{worst.failures:,} of {count(results, 'result')} ({percent}%){where}"
    if worst.mostly_fails:
        return f"Mostly fails: {share}, but passes at times"
    return f"Failed {share}, and then passed {worst.streak:,} in a row"


def _broken(assessment: Assessment) -> str:
    places = assessment.having("broken")
    only = assessment.where and assessment.where.only
    where = f", {assessment.where}" if only else named_environments(assessment, places)
    if not (breakage := assessment.breakage):
        return f"Has never passed, and has run only {_off_the_trunk(assessment)}"
    runs, first = len(breakage.runs), breakage.runs[0]
    if breakage.passes_after:
        passed = f"passed {_times(breakage.passes_after)}, which does not yet show a fix"
        return f"Failed {runs:,} runs in a row{_since(first, ' from ')}{where}, and then {passed}"
    alike = all(len(each.breakage.runs) == runs for each in places if each.breakage)
    if assessment.verdict_class == "always-failing":
        every = "its only run" if runs == 1 else f"all {runs:,} runs"
        return f"Failed in {every if alike else 'every run'}{where}"
    if runs == 1:
        return f"Failed in the latest run{_since(first, ' of ')}{where}; the next will confirm it"
    least = "" if alike else "at least "
    return f"Has failed {least}{runs:,} runs in a row{_since(first, ' since ')}{where}"


def _recovered(assessment: Assessment) -> str:
    place = assessment.environments[0]
    where = named_environments(assessment, [place])
    if recovery := place.recovery:
        earlier = f"{recovery.flakes:,} of {count(recovery.results_before, 'result')}"
        return f"Flaked in {earlier}{where}, then {progress(recovery)}"
    assert place.breakage
    mended = place.evidence.history.runs[place.evidence.pass_after(place.breakage)]
    failed = f"Failed {len(place.breakage.runs):,} runs in a row{where}"
    return f"{failed}, and was fixed{_since(mended, ' on ')}"


def _stable(assessment: Assessment) -> str:
    failures, results = assessment.failures, assessment.results
    if not failures and assessment.outage_failures:
        return f"Failed only in outages, and passed {count(results, 'other result')}"
    if not failures:
        return "Passed its only run" if results == 1 else f"Passed all {results:,} results"
    if not _own_failures(assessment):
        return f"Failed {_times(failures)} in {count(results, 'result')}, only in incidents"
    if where := _off_the_trunk(assessment):
        return f"Failed {_times(failures)}, only {where}, which is no sign of a flake"
    return (
        f"Failed {_times(failures)} in {count(results, 'result')}, "
        "which a bad commit explains as well as a flake"
    )


def _skipped(assessment: Assessment) -> str:
    if assessment.environments:
        return "Skipped in every run"
    return "Seen only in outages" if assessment.outage_failures else "Seen only in runs set aside"


def _own_failures(assessment: Assessment) -> list[Run]:
    """The window's runs in which it failed, apart from incidents."""
    return [
        run
        for each in assessment.environments
        for column in each.evidence.failed
        if (run := each.evidence.history.runs[column]).key in assessment.grid.order
        and column not in each.evidence.in_incident
    ]


def _off_the_trunk(assessment: Assessment) -> str:
    """Where the window's failures were, if none of them was on the trunk."""
    grid = assessment.grid
    runs = _own_failures(assessment)
    if any(grid.trunk.owns(run) and grid.trunk.includes(run) for run in runs):
        return ""
    branches = {run.branch for run in runs if not run.dirty and not grid.trunk.owns(run)}
    named = (
        f"branch {min(map(str, branches))}" if len(branches) == 1 else f"{len(branches)} branches"
    )
    places = {
        f"on {named}": branches,
        "with uncommitted changes": any(run.dirty for run in runs),
        "in burn-ins": any(map(grid.trunk.owns, runs)),
    }
    return " and ".join(name for name, happened in places.items() if happened)


def named_environments(assessment: Assessment, places: Sequence[EnvironmentVerdict]) -> str:
    """Names some environments, without the claim that nothing happens elsewhere."""
    if not (names := _names(assessment, places)):
        return ""
    return f" on {names}" if _can_name(places) else f" in {names}"


def _names(assessment: Assessment, places: Sequence[EnvironmentVerdict]) -> str:
    """Empty if these are all the environments in which the test has results."""
    if len(places) == sum(each.results > 0 for each in assessment.environments):
        return ""
    if _can_name(places):
        return " and ".join(sorted(each.environment.label for each in places))
    return count(len(places), "environment")


def _can_name(places: Sequence[EnvironmentVerdict]) -> bool:
    return len(places) <= 2 and all(each.environment.label for each in places)


def where_label(assessment: Assessment) -> str:
    """A few words for a table's Where column."""
    if assessment.where:
        return assessment.where.name if assessment.where.only else f"mostly {assessment.where.name}"
    if not assessment.flakes:
        return ""
    # The rate in the same row is that of these environments.
    names = _names(assessment, assessment.affected)
    return names and (_sole_browser(assessment, assessment.affected) or names)


def _sole_browser(assessment: Assessment, places: Sequence[EnvironmentVerdict]) -> str | None:
    """The browser, if these are exactly the test's environments with it."""
    browser = places[0].environment.browser
    with_it = {e for e in assessment.environments if e.results and e.environment.browser == browser}
    return browser if with_it == set(places) else None


def _since(run: Run, lead: str) -> str:
    commit = f" ({run.commit[:7]})" if run.commit and not run.dirty else ""
    return f"{lead}{day(run.started_at)}{commit}" if run.started_at else commit


def _times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")
