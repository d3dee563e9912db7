"""For each failure, the best explanation other than the build's change, and its chance."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from flaketui.analysis.evidence import OVERNIGHT
from flaketui.analysis.incidents import Incident
from flaketui.analysis.signatures import Signature, signature_of
from flaketui.analysis.verdicts import EnvironmentVerdict
from flaketui.history.results import ResultRow
from flaketui.model import ABSENT, FAILED, FLAKY, PASSED, Run, SuiteExecution
from flaketui.text import count
from flaketui.times import day
from flaketui.triage.history_before import RECENT, HistoryBefore

Status = Literal["new", "known-flaky", "already-broken", "outage"]

REPEATED_ERROR = 3
"""An error seen this often among the trunk's recent results is an old one."""
HALF_LIFE = 50
"""A result counts half as much once this many have followed it."""
_RESULTS_READ = 8 * HALF_LIFE
_OTHER_ERRORS = 0.3
"""How much a failure with another error counts, since one flake may show in several ways."""
_SAVED_BY_RETRY = 1 / 3
"""How much a flake that a retry saved counts for a failure on every retry."""
_MANY_BRANCHES = 3
_DOES_ITS_JOB = 0.02
"""The prior odds that a test which fails only on branches is right to."""


class Excuse(NamedTuple):
    status: Status
    """What it gets if this is believed. `new` if there is nothing to believe."""
    reason: str
    chance: float
    """That the test fails so, with no change."""
    any_error: float = 1
    """The same, whatever the error."""
    proven: bool = False

    @property
    def is_certain(self) -> bool:
        return self.chance == 1


class _Result(NamedTuple):
    """An earlier result of a test."""

    execution: SuiteExecution
    mark: int
    flake: str | None
    """How it is known to be one."""
    in_breakage: bool

    @property
    def is_proven(self) -> bool:
        return self.flake in ("retry", "same-commit")


class Excuses:
    def __init__(self, before: HistoryBefore) -> None:
        self._before = before
        self._errors: dict[tuple[int, int], set[str]] = defaultdict(set)
        """By execution and test."""
        self._branches: dict[str, set[str | None]] = defaultdict(set)
        """By error, the other branches on which it has struck any of this run's failing tests."""

    def for_all(self, rows: Sequence[ResultRow], incidents: list[Incident | None]) -> list[Excuse]:
        certain = list(map(self._certain, rows, incidents))
        self._read_errors([row for row, excuse in zip(rows, certain, strict=True) if not excuse])
        return [excuse or self._from_record(row) for row, excuse in zip(rows, certain, strict=True)]

    def _certain(self, row: ResultRow, incident: Incident | None) -> Excuse | None:
        if runs := self._before.red_for(row):
            reason = f"It failed the last {count(runs, 'run')} on {self._before.trunk_name}."
            return Excuse("already-broken", reason, 1)
        if incident and self._before.run.key in incident.outages:
            return Excuse("outage", "It failed in an outage.", 1)
        if incident and self._began_without_this_change(incident):
            tests, since = count(len(incident.tests), "test"), day(incident.runs[0].ordered_at)
            reason = f"This error has struck {tests} on {self._before.trunk_name} since {since}."
            return Excuse("already-broken", reason, 1)
        if row.result.outcome == "failed" and (passed := self._pass_on_same_code(row)):
            return Excuse("known-flaky", f"The same code passed in run {passed.label}.", 1, 1, True)
        return None

    def _began_without_this_change(self, incident: Incident) -> bool:
        before = self._before
        order, now = before.whole.order, before.whole.order[before.run.key]
        earlier = [e for e in incident.runs if order[e.key] < now and e not in before.attempts]
        # Until the trunk runs again, it is not known whether the incident is over.
        since = before.whole.runs[order[incident.runs[-1].key] + 1 : now]
        lasts = incident.open or not any(map(before.whole.trunk.includes, since))
        return incident.on_trunk and lasts and not all(map(before.is_own, earlier))

    def _pass_on_same_code(self, row: ResultRow) -> Run | None:
        before = self._before
        if before.run.kind == "experiment":  # Its failures were brought about on purpose.
            return None
        [history] = (
            e for e in before.whole.histories if e.environment == row.execution.environment
        )
        columns = history.run_columns[before.whole.order[before.run.key]]
        [column] = (each for each in columns if history.executions[each].key == row.execution.key)
        if column not in history.group_of:
            return None
        marks = history.row(row.key)
        alike = None if history.uniform else history.comparable(marks, column)
        for other in history.same_code[history.group_of[column]]:
            run = history.runs[other]
            # Overnight a browser or a service may have changed, and broken the trunk for good.
            stale = before.on_trunk and before.run.ordered_at - run.ordered_at > OVERNIGHT
            alone = run.key in history.trunk.burn_ins and run.key != before.run.key
            passed = marks[other] in (PASSED, FLAKY) and other != column
            if passed and not (stale or alone) and (alike is None or alike[other]):
                return run
        return None

    def _from_record(self, row: ResultRow) -> Excuse:
        places, results = self._before.here(row), self._independent_results(row)
        errors = _errors_in(row)
        failed = [each for each in results if each.mark != PASSED]
        known = {each: self._errors.get((each.execution.key, row.key), set()) for each in failed}
        # Where no earlier failure kept its message, nothing shows that this error is another.
        unknown = not any(known.values())
        same = {each for each in failed if unknown or not errors or known[each] & errors}
        every_retry = sum(each.status == "failed" for each in row.result.attempts) > 1
        discount = _SAVED_BY_RETRY if every_retry and row.result.outcome == "failed" else 1
        total, with_error, with_any = 1.0, 0.0, 0.5
        for each, weight in _weighted(results):
            total += weight
            if each.mark != PASSED:
                weight *= discount if each.mark == FLAKY else 1
                with_any += weight
                with_error += weight if each in same else 0
        any_error = with_any / total
        chance = (1 - _OTHER_ERRORS) * with_error / total + _OTHER_ERRORS * any_error

        flakes = [each for each in failed if each.flake]
        earlier = count(sum(each.results for each in places), "earlier result")
        if len(results) >= _RESULTS_READ:
            earlier = f"its last {len(results):,} results"
        # A branch may lack the fix that ended a flake. The trunk has it.
        stopped = self._before.on_trunk and not any(each.verdict == "flaky" for each in places)
        common = any(len(self._branches[each]) >= _MANY_BRANCHES for each in errors)
        if stopped or not self._by_itself(results, same, common):
            all_flakes = sum(len(each.flakes) for each in places) if flakes else 0
            reason = self._why_new(row, all_flakes, stopped)
            return self._recent_breakage(row) or Excuse("new", reason, chance, any_error)
        proven = any(each.is_proven for each in same)
        if alike := sum(each in same for each in flakes):
            which = "with" if alike == len(flakes) else f"{alike:,} of them with"
            error = "" if unknown or not errors else f", {which} this error"
            reason = f"It flaked in {len(flakes):,} of {earlier}{error}."
        else:
            reason = f"It failed this way in {len(same):,} of {earlier}, on other code."
        if row.result.outcome == "flaky":
            return Excuse("known-flaky", reason, 1, 1, True)
        belief = self._chance_of_flaking(results, any_error)
        return Excuse("known-flaky", reason, chance * belief, any_error, proven)

    def _independent_results(self, row: ResultRow) -> list[_Result]:
        """Oldest first, without the failures that this change or the trunk's incidents explain."""
        before, found = self._before, []
        for place in before.here(row):
            evidence, history = place.evidence, place.evidence.history
            broken = {column for each in evidence.breakages for column in each.columns}
            marks, own = history.row(row.key), []
            for column in reversed(range(len(marks))):
                execution, flake = history.executions[column], evidence.flakes.get(column)
                result = _Result(execution, marks[column], flake, column in broken)
                informative = result.mark == PASSED or history.informative[column]
                if result.is_proven or (informative and self._is_independent(result, row.key)):
                    own.append(result)
                if len(own) == _RESULTS_READ:
                    break
            found += own
        return sorted(found, key=lambda each: self._before.whole.order[each.execution.run.key])

    def _is_independent(self, result: _Result, test: int) -> bool:
        if result.mark not in (PASSED, FLAKY, FAILED) or self._before.is_own(result.execution.run):
            return False
        # An error that keeps striking one branch or another is how some suites flake.
        incident = self._before.history.incident_of(result.execution, test)
        return not (incident and incident.on_trunk)

    def _by_itself(self, results: list[_Result], same: set[_Result], common: bool) -> list[_Result]:
        """The failures which suggest that the test fails so without being broken. `common` says
        that the error strikes many branches."""
        if self._before.on_trunk:
            # A branch may have failed because of the very change that has now been merged.
            return [each for each in same if each.flake]
        trunk = self._before.whole.trunk
        by_branch = defaultdict(list)
        for each in results:
            by_branch[each.execution.run.branch].append(each)
        # Repeated failure on one branch is evidence against that branch, and not against the test.
        streaks = (
            list(streak)
            for own in by_branch.values()
            for failed, streak in groupby(own, lambda each: each.mark != PASSED)
            if failed
        )
        firsts = (each[0] for each in streaks if len(each) == 1 or common)
        lone = [each for each in firsts if each in same and not each.in_breakage]
        sure = [
            each
            for each in results
            if each.is_proven
            or (each.mark != PASSED and trunk.owns(each.execution.run) and not each.in_breakage)
        ]
        return lone or (sure if any(not each.in_breakage for each in same) else [])

    def _chance_of_flaking(self, results: list[_Result], rate: float) -> float:
        """A test that fails on many branches may be doing its job. A flake would have struck the
        trunk too, and would mostly pass when the same commit runs again."""
        on_trunk = {each for each in results if self._before.whole.trunk.owns(each.execution.run)}
        failed = [each for each in results if each.mark != PASSED]
        if any(each.mark != PASSED for each in on_trunk) or any(each.is_proven for each in failed):
            return 1
        again = len(failed) - len({self._before.code[each.execution.run.key] for each in failed})
        since = failed[0].execution.run.ordered_at
        spared = sum(
            weight
            for each, weight in _weighted(results)
            if each in on_trunk and each.execution.run.ordered_at >= since
        )
        if_flaky = float((1 - rate) ** spared * rate**again)
        return if_flaky / (if_flaky + _DOES_ITS_JOB)

    def _recent_breakage(self, row: ResultRow) -> Excuse | None:
        """The trunk has lately failed with this error again and again."""
        before, errors = self._before, _errors_in(row)
        places = before.here(row)
        recent = (each for place in places for each in _latest_on_trunk(place))
        times = sum(not errors.isdisjoint(self._errors[each.key, row.key]) for each in recent)
        if times < REPEATED_ERROR:
            return None
        lately = f"It failed this way in {count(times, 'recent run')} on {before.trunk_name}"
        if before.on_trunk or any(e.verdict == "broken" or e.evidence.red_now for e in places):
            return Excuse("already-broken", f"{lately}, and has not been fixed for good.", 1)
        return Excuse("new", f"{lately}, where it now passes: this branch may lack the fix.", 0)

    def _why_new(self, row: ResultRow, flakes: int, stopped: bool) -> str:
        places = self._before.here(row)
        results = sum(each.results for each in places)
        earlier = count(results, "earlier result")
        if flakes:
            but = "had stopped" if stopped else "never with this error"
            return f"It flaked in {flakes:,} of {earlier}, but {but}."
        if not results:
            return f"It has no earlier result{' here' if self._before.elsewhere(row) else ''}."
        label = places[0].environment.label if self._before.elsewhere(row) else ""
        here = f" on {label}" if label else ""
        if not (passes := results - sum(each.failures for each in places)):
            return f"It has never passed{here}, in {earlier}."
        if not self._before.on_trunk and (streak := self._before.streak(row)):
            return f"It has failed {streak + 1:,} runs in a row on this branch."
        return f"It passed {passes:,} of {earlier}{here}, with no flake."

    def _read_errors(self, rows: list[ResultRow]) -> None:
        """Loads the earlier errors of these failures' tests, all at once."""
        found = self._before.history.failures_in(
            self._before.grid.executions, {row.key for row in rows}
        )
        failures = [each for each in found if each.message is not None]
        signatures = self._before.history.signatures(failures)
        runs = {each.key: each.run for each in self._before.grid.executions}
        for each in failures:
            error = signatures[each.message]
            self._errors[each.execution, each.test].add(_name_of(error))
            if error.is_specific and not self._before.is_own(run := runs[each.execution]):
                self._branches[_name_of(error)].add(run.branch)


def _weighted(results: list[_Result]) -> Iterator[tuple[_Result, float]]:
    return ((each, 0.5 ** (age / HALF_LIFE)) for age, each in enumerate(reversed(results)))


def _name_of(error: Signature) -> str:
    """An error whose words name its cause is the same wherever it was raised."""
    return error.cause if error.cause and error.is_specific else error.text


def _errors_in(row: ResultRow) -> set[str]:
    failed = (each for each in row.result.attempts if each.status == "failed")
    return {_name_of(signature_of(each.message)) for each in failed if each.message}


def _latest_on_trunk(place: EnvironmentVerdict) -> list[SuiteExecution]:
    history = place.evidence.history
    listed = zip(history.executions, history.on_trunk, place.evidence.row, strict=True)
    return [each for each, on_trunk, mark in listed if on_trunk and mark != ABSENT][-RECENT:]
