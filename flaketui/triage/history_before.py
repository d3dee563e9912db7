"""What was known of a run's failing tests before it: is this failure new?"""

from collections import Counter, defaultdict
from itertools import islice
from typing import Literal

from flaketui.analysis.assess import REMEMBERED, assess
from flaketui.analysis.builds import runs_of_build
from flaketui.analysis.evidence import weigh
from flaketui.analysis.grid import Grid, ran
from flaketui.analysis.signatures import signature_of
from flaketui.analysis.verdicts import EnvironmentVerdict
from flaketui.history.history import History
from flaketui.history.results import ResultRow
from flaketui.model import ABSENT, PASSED, Environment, Run, SuiteExecution
from flaketui.text import count

Status = Literal["new", "known-flaky", "already-broken", "outage"]

RECENT = 30
"""How many of a test's latest trunk results, and of its flakes, are read for their errors."""
REPEATED_ERROR = 3
"""An error that was seen this often among those results is not new."""
STEADY_PASSES = 3
"""It takes this many results to say that a test always passes in an environment."""


class HistoryBefore:
    """The history before a run's build, on every branch and in every environment.

    The filter and the window do not apply to it.
    """

    def __init__(self, history: History, run: Run, failures: list[ResultRow]) -> None:
        whole, tests = history.unfiltered, {row.key: row.test for row in failures}
        runs = whole.runs[: whole.order[run.key]]
        # Running a red build again does not make its failures old ones.
        own = {each.key for each in runs_of_build(runs, run)}
        runs = [each for each in runs if each.key not in own]
        counted = {each.key for each in runs} - history.outages.keys() if tests else set()
        grid = Grid(
            runs, [each for each in whole.executions if each.run.key in counted], whole.trunk
        )
        evidence = weigh(grid, history.failed_twice, tests)
        assessments = assess(grid, grid, evidence, tests, run.ordered_at - REMEMBERED)
        self._before = {each.key: each for each in assessments}
        self._history = history
        self._outage = history.outages.get(run.key)
        self._on_trunk = whole.trunk.includes(run)
        self._trunk = whole.trunk.name or "the default branch"
        self._errors = self._read_errors([row for row in failures if not self.red_for(row)])

    def status(self, row: ResultRow) -> tuple[Status, str]:
        if runs := self.red_for(row):
            return "already-broken", f"It failed the last {count(runs, 'run')} on {self._trunk}."
        places = self._here(row)
        flaky = [each for each in places if each.verdict == "flaky"]
        if self._outage and (row.key in self._outage.tests or not flaky):
            return "outage", "It failed in an outage."
        errors = {
            signature_of(each.message).text
            for each in row.result.attempts
            if each.status == "failed" and each.message
        }
        results, flakes = sum(e.results for e in places), sum(len(e.flakes) for e in places)
        earlier = count(results, "earlier result")
        flaked = f"It flaked in {flakes:,} of {earlier}"
        known = self._errors_of(row, [one for each in flaky for one in _latest_flakes(each)])
        # Where no earlier flake kept its message, nothing shows that this error is another.
        if flaky and (not known or known.keys() >= errors):
            return "known-flaky", f"{flaked}{', with this error' if known else ''}."
        lately = self._errors_of(row, [one for each in places for one in _latest_failures(each)])
        if (times := min((lately[error] for error in errors), default=0)) >= REPEATED_ERROR:
            repeated = f"It failed this way in {count(times, 'recent run')} on {self._trunk}"
            if self._on_trunk or any(each.verdict == "broken" for each in places):
                return "already-broken", f"{repeated}, and has passed only briefly since."
            return "new", f"{repeated}, where it now passes: this branch may lack the fix."
        if flaky:
            return "outage" if self._outage else "new", f"{flaked}, but never with this error."
        if flakes:
            return "new", f"{flaked}, but had stopped."
        if not results:
            return "new", f"It has no earlier result{' here' if self._elsewhere(row) else ''}."
        here = (
            f" on {label}"
            if self._elsewhere(row) and (label := places[0].environment.label)
            else ""
        )
        if passes := results - sum(each.failures for each in places):
            return "new", f"It passed {passes:,} of {earlier}{here}, with no flake."
        return "new", f"It has never passed{here}, in {earlier}."

    def red_for(self, row: ResultRow) -> int:
        """How many of the trunk's runs it has failed in a row, with no flake to explain them."""
        breakages = (each.breakage for each in self._here(row) if each.verdict == "broken")
        return max(
            (len(each.runs) for each in breakages if each and not each.passes_after), default=0
        )

    def passed_without_flakes(self, row: ResultRow) -> bool:
        before = self._before.get(row.key)
        return bool(before and before.results > before.failures and not before.flakes)

    def always_passes_on(self, row: ResultRow) -> str | None:
        """An environment in which it has lately passed every time."""
        for each in self._elsewhere(row):
            latest = each.evidence.row.translate(None, b" -")[-RECENT:]
            if ran(latest) == latest.count(PASSED) >= STEADY_PASSES:
                return each.environment.label or "another environment"
        return None

    def _here(self, row: ResultRow) -> list[EnvironmentVerdict]:
        """Its verdicts in the same environment, or else in those that may be the same."""
        before, wanted = self._before.get(row.key), row.execution.environment
        places = before.environments if before else []
        same = [each for each in places if each.environment == wanted]
        return same or [each for each in places if may_be_same(each.environment, wanted)]

    def _elsewhere(self, row: ResultRow) -> list[EnvironmentVerdict]:
        before, here = self._before.get(row.key), self._here(row)
        return [each for each in before.environments if each not in here] if before else []

    def _read_errors(self, rows: list[ResultRow]) -> dict[tuple[int, int], set[str]]:
        """By execution and test."""
        wanted = {
            (execution.key, row.key): execution
            for row in rows
            for place in self._here(row)
            for execution in (*_latest_flakes(place), *_latest_failures(place))
        }
        executions = {each.key: each for each in wanted.values()}.values()
        found = self._history.failures_in(executions, {row.key for row in rows})
        failures = [
            each
            for each in found
            if (each.execution, each.test) in wanted and each.message is not None
        ]
        signatures, errors = self._history.signatures(failures), defaultdict(set)
        for each in failures:
            errors[each.execution, each.test].add(signatures[each.message].text)
        return errors

    def _errors_of(self, row: ResultRow, executions: list[SuiteExecution]) -> Counter[str]:
        return Counter(
            error for each in executions for error in self._errors.get((each.key, row.key), ())
        )


def _latest_flakes(place: EnvironmentVerdict) -> list[SuiteExecution]:
    return [flake.execution for flake in place.flakes[-RECENT:]]


def _latest_failures(place: EnvironmentVerdict) -> list[SuiteExecution]:
    marks = place.evidence.trunk
    newest_first = (column for column in reversed(range(len(marks))) if marks[column] != ABSENT)
    columns = sorted(islice(newest_first, RECENT))
    return [
        place.evidence.history.executions[column] for column in columns if marks[column] != PASSED
    ]


def may_be_same(one: Environment, other: Environment) -> bool:
    return all(other.pairs.get(key, value) == value for key, value in one.pairs.items())
