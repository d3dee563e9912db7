"""Numbered facts about a test, an error group or a failure, and the causes that each supports."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal

from flaketui.analysis.causes.case import Case, quoted
from flaketui.analysis.reasons import progress
from flaketui.analysis.signatures import blames_surroundings, headline_of, signature_of
from flaketui.digest import Digest
from flaketui.model import Environment, Test
from flaketui.text import count
from flaketui.times import as_datetime, span
from flaketui.views.changes import ChangeRow, changes_of
from flaketui.views.counts import count_by
from flaketui.views.errors import Group, families
from flaketui.views.selection import Selection, TestRow, full_name
from flaketui.views.triage import NEEDS_REVIEW, TriageRow, latest_failure, triage

CAUSES = {
    "timing": "a race, or a wait that is too short",
    "environment": "something about one browser or system",
    "code_change": "a change made at a known time",
    "shared_cause": "something that several tests depend on",
    "flaky_infrastructure": "the network, a third party, the browser or the machine",
    "actual_bug": "the product is wrong",
    "ui_drift": "the page changed, and the test's locator or wording is stale",
    "test_defect": "the test's own code or data is wrong",
    NEEDS_REVIEW: "the facts do not say",
}
_MOST_ERRORS = 3


@dataclass(frozen=True, slots=True)
class Fact:
    id: str
    text: str
    supports: tuple[str, ...]


@dataclass
class Facts:
    subject: str
    listed: list[Fact] = field(default_factory=list)
    failed_on: set[str] = field(default_factory=set)
    ran_on: set[str] = field(default_factory=set)
    """Browsers and systems."""
    other_tests: list[Test] = field(default_factory=list)
    rates_confidence: bool = False
    flakes: Literal["none", "some", "all"] = "all"
    """How many of the failures were flakes."""

    def add(self, text: str, *supports: str | None) -> None:
        self.listed.append(
            Fact(f"F{len(self.listed) + 1}", text, tuple(dict.fromkeys(filter(None, supports))))
        )

    @property
    def causes(self) -> dict[str, list[str]]:
        ids = {
            cause: [fact.id for fact in self.listed if cause in fact.supports] for cause in CAUSES
        }
        return {cause: each for cause, each in ids.items() if each}

    def public(self) -> dict[str, object]:
        return {
            "facts": [{"id": fact.id, "text": fact.text} for fact in self.listed],
            "causes": self.causes,
        }


def _percent(part: int, whole: int) -> str:
    return f"{round(100 * part / whole, 1):g}%"


def _share(part: int, whole: int) -> str:
    return f"{part} of {count(whole, 'result')} ({_percent(part, whole)})"


def _date(time: int | None) -> str:
    return f"{as_datetime(time):%Y-%m-%d}" if time else "an unknown day"


def _places(environments: Iterable[Environment]) -> set[str]:
    return {name for each in environments for name in (each.browser, each.os) if name}


def about_test(selection: Selection, row: TestRow) -> Facts:
    found, only = row.found, selection.whole.only([row.key])
    facts = Facts(
        full_name(row.test),
        other_tests=[each.test for each in selection.whole.tests if each is not row],
    )
    name = f'The test "{row.test.title}"{f" in {row.test.file}" if row.test.file else ""}'
    if flakes := len(found.flakes):
        facts.flakes = "some" if found.other_failures else "all"
        rate = _share(flakes, found.results)
        facts.add(
            f"{name} flaked in {rate}. Its verdict is {found.verdict}.", "timing", NEEDS_REVIEW
        )
    else:
        facts.flakes = "none"
        rate = f"{found.failures} of {count(found.results, 'result')}"
        facts.add(
            f"{name} failed in {rate}, with no flake. Its verdict is {found.verdict}.", NEEDS_REVIEW
        )
    kinds = Counter(flake.kind for flake in found.flakes)
    if kinds["retry"]:
        facts.add(f"It failed and then passed on retry {count(kinds['retry'], 'time')}.", "timing")
    if kinds["same-commit"]:
        facts.add(
            f"It failed {count(kinds['same-commit'], 'time')} on code that also passed.", "timing"
        )
    if failing := found.still_failing:
        runs = len({run for streak in failing for run in streak.runs})
        facts.add(
            f"It has failed its last {count(runs, 'run')} in a row.", "actual_bug", "test_defect"
        )
    _add_places(facts, only, row)
    for change in changes_of(row)[-2:]:
        facts.add(_change(change), "code_change")
    for family in families(only)[:_MOST_ERRORS]:
        if family.in_outages < family.failures:
            others = len(row.snapshot.tests_by_family[family.name]) - 1
            shared = f" The same error struck {count(others, 'other test')}." if others else ""
            _add_error(facts, family, shared, "shared_cause" if others else None)
    if companions := row.snapshot.together.companions(row.key):
        facts.add(
            f"It flakes in the same runs as {count(len(companions), 'other test')}.", "shared_cause"
        )
    if (run := latest_failure(only)) and run.key not in row.snapshot.outages:
        for finding in triage(only, run)[0].findings[:2]:
            facts.add(
                f"About its latest failure: {finding.evidence}",
                finding.label if finding.confidence >= 0.5 else None,
            )
    if found.wasted_ms:
        red = f", and turned {count(len(found.red_runs), 'run')} red" if found.red_runs else ""
        facts.add(f"Its flakes wasted {span(found.wasted_ms)} of CI time{red}.")
    if found.recovery and found.recovery.clean:
        facts.add(f"Since its last flake: {progress(found.recovery)}.")
    return facts


def _add_places(facts: Facts, only: Selection, row: TestRow) -> None:
    where = row.found.where
    for part in ("browser", "os"):
        counted = count_by(only, only.snapshot.grid.executions, attrgetter(f"environment.{part}"))
        for name, counts in sorted(
            (name, each) for name, each in counted.items() if name and each.results
        ):
            facts.ran_on.add(name)
            if counts.bad:
                facts.failed_on.add(name)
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


def _add_error(facts: Facts, family: Group, more: str, *supports: str | None) -> None:
    example = family.example
    signature = signature_of(example)
    detail = signature.text.partition(" · ")[2]
    if "expected " in detail and (received := Case(example or "").received):
        detail = re.sub(
            r"expected .*?(?= · |$)",
            lambda match: f"{quoted(match[0], 60)}, got {quoted(received, 40)}",
            detail,
            count=1,
        )
    waited = re.search(r"(?i)time(?:d)? ?out|deadline|stale|detached", example or "")
    facts.add(
        f'{count(family.failures, "failure")} had the error "{quoted(headline_of(example), 200)}"'
        f"{f' ({quoted(detail, 200)})' if detail else ''}.{more}",
        "flaky_infrastructure" if blames_surroundings(signature) else "timing" if waited else None,
        *supports,
    )


def about_group(selection: Selection, group: Group) -> Facts:
    tests = group.tests
    facts = Facts(
        group.name, other_tests=[row.test for row in selection.whole.tests if row.key not in tests]
    )
    spread = f" It struck {count(len(tests), 'test')} in {count(len(group.runs), 'run')}."
    _add_error(facts, group, spread, "shared_cause" if len(tests) > 1 else None, NEEDS_REVIEW)
    first, last = (_date(group.seen(last=each)) for each in (False, True))
    facts.add(f"It was first seen on {first}, and last on {last}.")
    if group.shared_runs:
        facts.add(
            f"In {count(group.shared_runs, 'run')} it struck several tests together.",
            "shared_cause",
        )
    if group.in_outages:
        facts.add(f"{count(group.in_outages, 'failure')} came in outages.", "flaky_infrastructure")
    environments = [execution.environment for execution, _ in group.hits.values()]
    facts.ran_on = _places(execution.environment for execution in selection.snapshot.executions)
    facts.failed_on = _places(environments)
    for name in sorted(facts.failed_on):
        facts.add(
            f"On {name} there were {count(sum(name in each for each in environments), 'failure')}."
        )
    for key, failures in list(tests.items())[:5]:
        found = selection.whole.by_key[key].found
        cause = {"flaky": "timing", "broken": "actual_bug"}.get(found.verdict)
        facts.add(
            f'The test "{found.test.title}" in {found.test.file} had it '
            f"{count(failures, 'time')}, and is {found.verdict}.",
            cause,
        )
    return facts


def about_failure(selection: Selection, row: TriageRow) -> Facts:
    places = _places([row.execution.environment])
    others = [each.test for each in selection.whole.tests if each.key != row.row.key]
    facts = Facts(
        full_name(row.test),
        failed_on=places,
        ran_on=places,
        other_tests=others,
        rates_confidence=True,
    )
    where = f" on {' and '.join(sorted(places))}" if places else ""
    retry = " A retry passed." if row.row.result.outcome == "flaky" else ""
    facts.add(f'The test "{row.test.title}" in {row.test.file} failed{where}.{retry}', NEEDS_REVIEW)
    facts.add(f'Its error is "{quoted(headline_of(row.attempt.message), 200)}".')
    facts.add(row.history)
    for finding in row.findings[:4]:
        facts.add(finding.evidence, finding.label)
    if row.attempt.digest:
        digest = Digest.loads(row.attempt.digest)
        if digest.failing_action:
            facts.add(f"The failing action was {digest.failing_action}.")
        for request in digest.bad_requests[:3]:
            facts.add(f"A request failed: {request}.")
        for error in digest.console_errors[:3]:
            facts.add(f'The page logged "{quoted(error.text)}".')
    return facts
