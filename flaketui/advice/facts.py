"""Numbered facts about a test, an error group or a failure, and the causes that each supports."""

import re
from collections import Counter
from operator import attrgetter

from flaketui.advice.evidence import add_evidence
from flaketui.advice.fact import Facts
from flaketui.advice.source import add_source
from flaketui.analysis.reasons import progress
from flaketui.analysis.signatures import blames_infrastructure, headline_of, signature_of
from flaketui.digest import Digest
from flaketui.history.conditions import conditions_of
from flaketui.history.hunt_results import HuntResult
from flaketui.history.selection import Selection, TestRow
from flaketui.model import Environment, Test, full_name
from flaketui.text import count
from flaketui.times import as_datetime, span
from flaketui.triage.causes.case import FailureCase, quoted
from flaketui.triage.failures import NEEDS_REVIEW, TriageRow, latest_failure, triage
from flaketui.views.attribution import incident_that_broke
from flaketui.views.changes import ChangeRow, changes_of
from flaketui.views.counts import count_by
from flaketui.views.errors import ErrorGroup, families
from flaketui.views.incidents import IncidentRow, incident_row, incidents, incidents_of_test
from flaketui.workspace.git import Commit

_HUNTED_CAUSES = {
    **dict.fromkeys(("order", "needs", "repeat", "seed", "clock", "listing"), "test_defect"),
    **dict.fromkeys(("load", "parallel", "network", "race"), "timing"),
}
_MAX_ERRORS, _MAX_INCIDENTS = 3, 2


def _percent(part: int, whole: int) -> str:
    return f"{round(100 * part / whole, 1):g}%"


def _share(part: int, whole: int) -> str:
    return f"{part} of {count(whole, 'result')} ({_percent(part, whole)})"


def _date(time: int | None) -> str:
    return f"{as_datetime(time):%Y-%m-%d}" if time else "an unknown day"


def _browser_and_os(environment: Environment) -> list[str]:
    return sorted(filter(None, (environment.browser, environment.os)))


def _about(selection: Selection, test: Test) -> Facts:
    tests = selection.history.tests.values()
    others = [each for each in tests if each.runner == test.runner and each != test]
    return Facts(full_name(test), test=test, other_tests=others)


def _add_finding(facts: Facts, text: str, label: str | None, confidence: float) -> None:
    facts.add(text, label, confidence=confidence, kind="evidence")


def _add_hunt(facts: Facts, hunt: HuntResult) -> None:
    supported = _HUNTED_CAUSES.get(hunt.cause) if hunt.shows_a_flake else None
    state = "".join(
        f" The state left behind is {each.name}"
        f"{f', written at {each.file}:{each.line}' if each.file and each.line else ''}."
        for each in hunt.state[:3]
    )
    facts.add(f"{hunt.summary} {hunt.evidence}{state}", supported, kind="hunt")


def _add_incident(facts: Facts, lead: str, row: IncidentRow) -> None:
    incident = row.incident
    facts.add(
        f"{lead} an incident, which is one cause that made many tests fail. {row.sentence}",
        "shared_cause",
        "code_change" if row.suspects else None,
        "flaky_infrastructure" if incident.kind == "outage" else None,
        kind="evidence",
    )


def about_test(selection: Selection, row: TestRow) -> Facts:
    found, only = row.assessment, selection.whole.only([row.key])
    facts = _about(selection, row.test)
    name = f'The test "{row.test.title}"{f" in {row.test.file}" if row.test.file else ""}'
    if flakes := len(found.flakes):
        rate = _share(flakes, found.results)
        facts.add(
            f"{name} flaked in {rate}. Its verdict is {found.verdict}.", "timing", NEEDS_REVIEW
        )
    else:
        rate = f"{found.failures} of {count(found.results, 'result')}"
        facts.add(
            f"{name} failed in {rate}, with no flake. Its verdict is {found.verdict}.", NEEDS_REVIEW
        )
    broken_by = incident_that_broke(row)
    struck = [e for e in incidents_of_test(row) if e.incident.open or e.incident is broken_by]
    for incident in struck[:_MAX_INCIDENTS]:
        _add_incident(facts, "It failed in", incident)
    kinds = Counter(flake.kind for flake in found.flakes)
    if kinds["retry"]:
        facts.add(f"It failed and then passed on retry {count(kinds['retry'], 'time')}.", "timing")
    if kinds["same-commit"]:
        facts.add(
            f"It failed {count(kinds['same-commit'], 'time')} on code that also passed.", "timing"
        )
    breakages = [each.breakage for each in found.having("broken") if each.breakage]
    if runs := max((len(each.runs) for each in breakages if not each.passes_after), default=0):
        # A streak that an incident accounts for says nothing about the test's own code.
        causes = ("shared_cause",) if broken_by else ("actual_bug", "test_defect")
        facts.add(f"It has failed its last {count(runs, 'run')} in a row.", *causes)
    hunt = row.hunt if row.hunt and not row.hunt.verified and row.hunt_fits else None
    if hunt:
        _add_hunt(facts, hunt)
    _add_environments(facts, only, row)
    for condition in conditions_of(row):
        cause = {"env": "environment", "after": "test_defect", "without": "test_defect"}
        facts.add(str(condition), cause.get(condition.kind, "timing"))
    changes = changes_of(row)[-2:]
    for change in changes:
        facts.add(_change(change), "code_change")
    for family in families(only)[:_MAX_ERRORS]:
        if family.in_outages < family.failures:
            others = len(row.history.tests_by_family[family.name]) - 1
            shared = (
                f" An error with this first line struck {count(others, 'other test')}."
                if others
                else ""
            )
            _add_error(facts, family, shared, "shared_cause" if others else None)
    if companions := row.history.co_failures.companions(row.key).total:
        facts.add(
            f"It flakes in the same runs as {count(companions, 'other test')}.", "shared_cause"
        )
    failures = triage(only, run) if (run := latest_failure(only)) else []
    latest = max(failures, key=lambda each: bool(each.attempt.timeline), default=None)
    # What a test did during an outage says nothing about the test.
    telling = latest if run and run.key not in row.history.outages else None
    if telling:
        for finding in telling.findings[:2]:
            _add_finding(
                facts,
                f"About its latest failure: {finding.evidence}",
                finding.label if finding.confidence >= 0.5 else None,
                finding.confidence,
            )
    if found.wasted_ms:
        red = f", and turned {count(len(found.red_runs), 'run')} red" if found.red_runs else ""
        facts.add(f"Its flakes wasted {span(found.wasted_ms)} of CI time{red}.")
    if found.recovery and found.recovery.clean:
        facts.add(f"Since its last flake: {progress(found.recovery)}.")
    if latest and latest.incident and all(e.incident is not latest.incident for e in struck):
        struck.append(incident_row(row.history, latest.incident))
        _add_incident(facts, "Its latest failure was part of", struck[-1])
    if telling:
        add_evidence(facts, row.history, telling)
    worse = [each for each in reversed(changes) if each.change.kind in ("broke", "worse")]
    suspects = [*(each.suspects for each in worse), *(each.suspects for each in struck)]
    message = (telling and telling.attempt.message) or ""
    add_source(
        facts, row.history.project, row.test, message, next(filter(None, suspects), []), hunt
    )
    return facts


def _add_environments(facts: Facts, only: Selection, row: TestRow) -> None:
    where = row.assessment.where
    for part in ("browser", "os"):
        counted = count_by(only, only.history.grid.executions, attrgetter(f"environment.{part}"))
        for name, counts in sorted(
            (name, each) for name, each in counted.items() if name and each.results
        ):
            share = _share(counts.bad, counts.results)
            blamed = where and name in where.name.split()
            facts.add(
                f"On {name} it failed or flaked in {share}.", "environment" if blamed else None
            )


def _change(row: ChangeRow) -> str:
    rates = f"from {_percent(*row.change.before)} to {_percent(*row.change.after)}"
    named = "; ".join(
        f"{each.id[:7]}{f' ({quoted(each.subject, 80)})' if each.subject else ''}"
        for each in row.suspects[:5]
    )
    suspects = f" {count(len(row.suspects), 'commit')} under suspicion: {named}." if named else ""
    return f"Its failure rate went {rates} on {_date(row.run.started_at)}.{suspects}"


def _add_error(facts: Facts, family: ErrorGroup, more: str, *supports: str | None) -> None:
    example = family.example
    signature = signature_of(example)
    detail = signature.text.partition(" · ")[2]
    if "expected " in detail and (received := FailureCase(example or "").received):
        detail = re.sub(
            r"expected .*?(?= · |$)",
            lambda match: f"{quoted(match[0], 60)}, got {quoted(received, 40)}",
            detail,
            count=1,
        )
    waited = re.search(r"(?i)time(?:d)? ?out|deadline|stale|detached", example or "")
    headline, detail = quoted(headline_of(example), 200), quoted(detail, 200)
    facts.add(
        f'{count(family.failures, "failure")} had the error "{headline}"'
        f"{f' ({detail})' if detail else ''}.{more}",
        "flaky_infrastructure"
        if blames_infrastructure(signature)
        else "timing"
        if waited
        else None,
        *supports,
        kind="evidence",
    )


def about_group(selection: Selection, group: ErrorGroup) -> Facts:
    tests = group.tests
    facts = Facts(group.name)
    spread = f" It struck {count(len(tests), 'test')} in {count(len(group.runs), 'run')}."
    _add_error(facts, group, spread, "shared_cause" if len(tests) > 1 else None, NEEDS_REVIEW)
    first, last = (_date(group.seen(last=each)) for each in (False, True))
    facts.add(f"It was first seen on {first}, and last on {last}.")
    if group.shared_runs:
        facts.add(
            f"In {count(group.shared_runs, 'run')} it struck several tests together.",
            "shared_cause",
        )
    for incident in _incidents_behind(selection, group)[:_MAX_INCIDENTS]:
        _add_incident(facts, "Most of its tests failed with it in", incident)
    if group.in_outages:
        facts.add(f"{count(group.in_outages, 'failure')} came in outages.", "flaky_infrastructure")
    places: Counter[str] = Counter()
    for each in group.history.executions:
        if failures := group.by_execution[each.key]:
            places.update(dict.fromkeys(_browser_and_os(each.environment), failures))
    for name, failures in sorted(places.items()):
        facts.add(f"On {name} it had {count(failures, 'failure')}.")
    for key, failures in list(tests.items())[:5]:
        found = selection.whole.by_key[key].assessment
        cause = {"flaky": "timing", "broken": "actual_bug"}.get(found.verdict)
        facts.add(
            f'The test "{found.test.title}" in {found.test.file} had it '
            f"{count(failures, 'time')}, and is {found.verdict}.",
            cause,
        )
    return facts


def _incidents_behind(selection: Selection, group: ErrorGroup) -> list[IncidentRow]:
    def struck(row: IncidentRow) -> set[int]:
        failures = {each.key: tests for each, tests in row.incident.failures.items()}
        return {test for execution, test in group.hits if test in failures.get(execution, ())}

    return [each for each in incidents(selection) if 2 * len(struck(each)) > len(group.tests)]


def about_failure(selection: Selection, row: TriageRow) -> Facts:
    facts, places = _about(selection, row.test), _browser_and_os(row.execution.environment)
    where = f" on {' and '.join(places)}" if places else ""
    retry = " A retry passed." if row.row.result.outcome == "flaky" else ""
    facts.add(f'The test "{row.test.title}" in {row.test.file} failed{where}.{retry}', NEEDS_REVIEW)
    headline = quoted(headline_of(row.attempt.message), 200)
    facts.add(f'Its error is "{headline}".', kind="evidence")
    facts.add(row.history)
    incident = incident_row(selection.history, row.incident) if row.incident else None
    if incident:
        _add_incident(facts, "It is part of", incident)
    for finding in row.findings[:4]:
        _add_finding(facts, finding.evidence, finding.label, finding.confidence)
    if row.attempt.digest:
        digest = Digest.loads(row.attempt.digest)
        if action := digest.failing_action:
            facts.add(f"The failing action was {action}.", kind="evidence")
        for request in map(str, digest.bad_requests[:3]):
            facts.add(f"A request failed: {request}.", kind="evidence")
        for error in (quoted(each.text) for each in digest.console_errors[:3]):
            facts.add(f'The page logged "{error}".', kind="evidence")
    if row.hunt:
        _add_hunt(facts, row.hunt)
    add_evidence(facts, selection.history, row)
    run = row.execution.run
    own = [Commit(run.commit)] if run.commit and row.status == "new" else []
    suspects, message = incident.suspects if incident else own, row.attempt.message or ""
    add_source(facts, selection.history.project, row.test, message, suspects, row.hunt)
    return facts
