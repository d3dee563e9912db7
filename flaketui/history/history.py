"""`History`: a database as the project sees it, cut to a window and a filter's scope.

The window chooses what is shown. Verdicts and outages rest on everything up to its end. The trials
of hunts are listed among the runs and results, and are left out of everything else.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache, cached_property
from heapq import merge
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from flaketui.analysis.assess import REMEMBERED, assess
from flaketui.analysis.changes import Change, rate_changes
from flaketui.analysis.co_failures import CoFailures
from flaketui.analysis.durations import Times, Timing, slowdowns, times_of, timings
from flaketui.analysis.evidence import Evidence, Struck, weigh
from flaketui.analysis.grid import Grid
from flaketui.analysis.incidents import Incident, find_incidents, struck_by
from flaketui.analysis.outages import Outage, find_outages
from flaketui.analysis.runs import Trunk, burn_ins, trunk_name
from flaketui.analysis.signatures import (
    Signature,
    headline_of,
    signature_of,
    without_reporting_call,
)
from flaketui.analysis.verdicts import Assessment
from flaketui.history.error_search import ErrorSearch
from flaketui.history.filters import Filter
from flaketui.history.quarantine import entries_by_test, with_stated_renames
from flaketui.history.records import Records, load_records
from flaketui.history.schedules import Schedules
from flaketui.history.window import Since, Window
from flaketui.model import FAILED, Conclusion, Failure, Run, SuiteExecution, Test
from flaketui.store import hunts, labels, queries, timelines
from flaketui.store.database import Store
from flaketui.times import as_datetime
from flaketui.workspace.project import Project
from flaketui.workspace.quarantine import Quarantined, QuarantineList

if TYPE_CHECKING:
    from array import array

_ALL_TIME, _NO_FILTER = Since.parse("all"), Filter()


@dataclass(eq=False)
class _Unscoped:
    """Everything up to a window's end that no filter changes. Windows that end alike share it."""

    everything: Grid
    """Experiments included."""
    unfiltered: Grid
    outages: dict[int, Outage]
    incidents: list[Incident] | None = None
    struck: dict[int, Struck] | None = None


@dataclass(eq=False)
class _UpToEnd:
    """Everything up to a window's end. Windows that end alike and have one scope share it."""

    unscoped: _Unscoped
    executions: list[SuiteExecution]
    """In scope, outages and experiments included."""
    grid: Grid
    """In scope, without outages and experiments."""
    evidence: dict[int, tuple[Evidence, ...]] = field(default_factory=dict)
    """By test, filled in as verdicts need it."""


@dataclass
class _Shared:
    """What the windows of one database have loaded so far."""

    quarantine: QuarantineList
    records: Records | None = None
    unscoped: WeakValueDictionary[object, _Unscoped] = field(default_factory=WeakValueDictionary)
    up_to_end: WeakValueDictionary[object, _UpToEnd] = field(default_factory=WeakValueDictionary)
    signatures: dict[int | None, Signature] = field(default_factory=dict)
    matched_entries: tuple[list[Quarantined], dict[str, Quarantined]] | None = None


class History:
    """Each part is loaded when it is first needed, and does not change afterwards.

    A new one covers all time with no filter. `within` gives another window on the same database.
    """

    def __init__(
        self,
        store: Store,
        project: Project,
        since: Since = _ALL_TIME,
        scope: Filter = _NO_FILTER,
        reach: Run | None = None,
    ) -> None:
        """With `reach`, the window is widened to hold that run and the history before it."""
        self.store = store
        self.project = project
        self.since = since
        self.scope = scope
        self.reach = reach
        self._shared = _Shared(QuarantineList(project.root))
        self._changes: dict[object, list[Change]] = {}
        self._trends: dict[object, list[float | None]] = {}

    def within(self, since: Since, scope: Filter, reach: Run | None = None) -> "History":
        """It reuses what has been loaded, unless the database has changed since."""
        other = History(self.store, self.project, since, scope, reach)
        other._shared = self._shared
        other.records = other._current_records()
        return other

    # The whole database

    @cached_property
    def records(self) -> Records:
        return self._current_records()

    def _current_records(self) -> Records:
        shared = self._shared
        if shared.records is None or shared.records.revision != self.store.revision:
            shared.records = load_records(self.store, self.project)
        return shared.records

    @property
    def tests(self) -> dict[int, Test]:
        """By key, each under its present name."""
        return self.records.tests

    @cached_property
    def findings(self) -> dict[str, str]:
        """`hunt_results` reads them. They alter no verdict, so the cache need not know of them."""
        return hunts.findings(self.store)

    @cached_property
    def verified(self) -> dict[str, hunts.Verified]:
        return hunts.verified(self.store)

    @cached_property
    def failed_twice(self) -> dict[int, set[int]]:
        return queries.failed_twice(self.store, self.records.renames)

    # Reading details, with renames applied

    def failures_in(
        self, executions: Iterable[SuiteExecution], only: Collection[int] | None = None
    ) -> list[Failure]:
        return queries.failures_in(self.store, executions, self.records.renames, only)

    def durations_in(
        self, executions: Iterable[SuiteExecution]
    ) -> Iterator[tuple[int, "array[int]"]]:
        return queries.durations_in(self.store, executions, self.records.renames)

    def results_in(
        self, executions: Collection[SuiteExecution], only: Collection[int] | None
    ) -> list[queries.StoredResult]:
        return queries.results_in(self.store, executions, self.tests, self.records.renames, only)

    def timelines_of(self, executions: Iterable[SuiteExecution]) -> list[timelines.ReportTimeline]:
        return timelines.timelines_of(self.store, executions, self.records.renames)

    def conclusions(self) -> dict[tuple[int, int], Conclusion]:
        """By run and test."""
        renames, stored = self.records.renames, labels.conclusions(self.store)
        return {(run, renames.get(test, test)): each for (run, test), each in stored.items()}

    def text(self, key: int | None) -> str | None:
        return None if key is None else queries.texts(self.store, [key]).get(key)

    def signatures(self, failures: Sequence[Failure]) -> dict[int | None, Signature]:
        """By message, for these failures at least."""
        return self.signatures_of(each.message for each in failures)

    def signatures_of(self, messages: Iterable[int | None]) -> dict[int | None, Signature]:
        known = self._shared.signatures
        missing = {each for each in messages if each not in known}
        texts = queries.texts(self.store, filter(None, missing))
        known.update({key: signature_of(texts.get(key or 0)) for key in missing})
        return known

    @cached_property
    def schedules(self) -> Schedules:
        return Schedules(self.store, self.records.renames)

    # The quarantine list

    @property
    def quarantine(self) -> QuarantineList:
        return self._shared.quarantine

    @property
    def quarantined(self) -> dict[str, Quarantined]:
        """The entry that covers each test, by the test's present id."""
        entries, matched = self.quarantine.entries, self._shared.matched_entries
        # Saving the list replaces `entries` with a new object.
        if matched is None or matched[0] is not entries:
            matched = self._shared.matched_entries = entries, self._by_test(entries)
        return matched[1]

    def quarantined_at(self, time: int) -> dict[str, Quarantined] | None:
        """The list as it was committed at that time. None where git cannot say."""
        text = self.project.text_at(self.quarantine.path.name, time)
        entries = None if text is None else self.quarantine.entries_in(text)
        return None if entries is None else self._by_test(entries)

    def with_stated_renames(self, entries: list[Quarantined]) -> list[Quarantined]:
        return with_stated_renames(entries, queries.all_tests(self.store).values(), self.project)

    def _by_test(self, entries: list[Quarantined]) -> dict[str, Quarantined]:
        stored = self.records.stored_tests.values()
        return entries_by_test(entries, self.tests.values(), stored, self.project)

    # The window

    @cached_property
    def window(self) -> Window:
        return Window.over(self._counted_runs, self.since, self.reach)

    @property
    def _counted_runs(self) -> list[Run]:
        return [run for run in self.records.runs if not run.is_trials or run == self.reach]

    @property
    def last_day(self) -> date:
        return as_datetime(self.window.end or 0).date()

    @cached_property
    def trunk_name(self) -> str | None:
        project = self.project
        return project.settings.trunk or trunk_name(self.records.runs, project.default_branch)

    @cached_property
    def runs(self) -> list[Run]:
        """In scope and in the window, oldest first."""
        if not self.scope.terms:
            return self.window.runs
        shown = {run.key for run in self.window.runs}
        return [run for run in self._up_to_end.grid.runs if run.key in shown]

    @cached_property
    def executions(self) -> list[SuiteExecution]:
        """In scope and in the window, outages and experiments included."""
        shown = {run.key for run in self.window.runs}
        return [each for each in self._up_to_end.executions if each.run.key in shown]

    @cached_property
    def grid(self) -> Grid:
        """`executions` without outages and experiments: what every rate is counted on."""
        whole = self._up_to_end.grid
        if len(self.runs) == len(whole.runs):
            return whole
        shown = {run.key for run in self.runs}
        executions = [each for each in whole.executions if each.run.key in shown]
        return Grid(self.runs, executions, whole.trunk)

    @property
    def unfiltered(self) -> Grid:
        """Up to the window's end whatever the scope, with outages and without experiments."""
        return self._up_to_end.unscoped.unfiltered

    @property
    def outages(self) -> dict[int, Outage]:
        """By run. An outage is judged on the whole run, whatever the filter shows of it."""
        return self._up_to_end.unscoped.outages

    @property
    def all_incidents(self) -> list[Incident]:
        """Up to the window's end whatever the scope, oldest first."""
        known = self._up_to_end.unscoped
        if known.incidents is None:
            known.incidents = self._find_incidents(known)
        return known.incidents

    @cached_property
    def incidents(self) -> list[Incident]:
        """Those that struck in the window and in scope, oldest first."""
        executions, runs = {each.key for each in self.executions}, {run.key for run in self.runs}
        return [
            each
            for each in self.all_incidents
            if any(execution.key in executions for execution in each.failures)
            or (not each.failures and each.outages & runs)
        ]

    @property
    def in_incidents(self) -> dict[int, Struck]:
        """By test."""
        known = self._up_to_end.unscoped
        if known.struck is None:
            known.struck = struck_by(self.all_incidents)
        return known.struck

    def incident_of(self, execution: SuiteExecution, test: int) -> Incident | None:
        found = self._incidents_in.get(execution.key, ())
        return next((incident for incident, tests in found if test in tests), None)

    @cached_property
    def _incidents_in(self) -> dict[int, list[tuple[Incident, Collection[int]]]]:
        by_execution = defaultdict(list)
        for incident in self.all_incidents:
            for execution, tests in incident.failures.items():
                by_execution[execution.key].append((incident, tests))
        return by_execution

    def _find_incidents(self, known: _Unscoped) -> list[Incident]:
        grid = known.unfiltered
        messages = queries.failed_messages(self.store, grid.executions, self.records.renames)
        signatures = self.signatures_of(key for each in messages.values() for key in each.values())

        @cache
        def errors_in(execution: int) -> dict[int, Signature]:
            return {test: signatures[key] for test, key in messages.get(execution, {}).items()}

        def example_of(execution: SuiteExecution, test: int) -> str:
            return without_reporting_call(headline_of(self.text(messages[execution.key][test])))

        return find_incidents(
            grid, self.tests, known.outages, lambda each: errors_in(each.key), example_of
        )

    @cached_property
    def _up_to_end(self) -> _UpToEnd:
        shown, start = {run.key for run in self.window.runs}, self.window.start or 0
        runs = [r for r in self._counted_runs if r.key in shown or (r.started_at or 0) < start]
        shared, key = self._shared, (self.records, tuple(run.key for run in runs))
        if (unscoped := shared.unscoped.get(key)) is None:
            unscoped = shared.unscoped[key] = self._read_unscoped(runs)
        if (found := shared.up_to_end.get((key, self.scope))) is None:
            found = shared.up_to_end[key, self.scope] = self._apply_scope(unscoped)
        return found

    def _read_unscoped(self, runs: list[Run]) -> _Unscoped:
        everything = self.records.executions_of(runs)
        trunk = Trunk.among(runs, self.trunk_name, burn_ins(runs, everything))
        real = [each for each in everything if each.run.kind != "experiment"]
        unfiltered = Grid(runs, real, trunk)
        outages = find_outages(unfiltered, self._errors_in)
        return _Unscoped(Grid(runs, everything, trunk), unfiltered, outages)

    def _apply_scope(self, unscoped: _Unscoped) -> _UpToEnd:
        scoped, whole = _in_scope(unscoped.everything, self.scope), unscoped.unfiltered
        counted = [
            each
            for each in scoped.executions
            if each.run.kind != "experiment" and each.run.key not in unscoped.outages
        ]
        grid = Grid(scoped.runs, counted, scoped.trunk)
        same_size = (len(grid.runs), len(counted)) == (len(whole.runs), len(whole.executions))
        if same_size and grid.trunk == whole.trunk:
            grid = whole
        return _UpToEnd(unscoped, scoped.executions, grid)

    def _errors_in(self, execution: SuiteExecution) -> dict[int, Signature]:
        failures = self.failures_in([execution])
        signatures = self.signatures(failures)
        return {each.test: signatures[each.message] for each in failures}

    @cached_property
    def trials(self) -> list[SuiteExecution]:
        """The executions of the hunts in scope, including those after the newest real run."""
        window, counted = self.window, {run.key for run in self.window.runs}
        runs = [
            run
            for run in self.records.runs
            if run.is_trials
            and run.key not in counted
            and run.ordered_at >= (window.start or 0)
            and not (window.since.until and window.end and run.ordered_at > window.end)
            and self.scope.admits_run(run)
        ]
        executions = self.records.executions_of(runs) if runs else []
        return [each for each in executions if self.scope.admits_environment(each.environment)]

    @cached_property
    def listed_runs(self) -> list[Run]:
        """`runs` and the hunts, oldest first."""
        hunts = {each.run.key: each.run for each in self.trials}
        return list(merge(self.runs, hunts.values(), key=attrgetter("ordered_at")))

    @cached_property
    def listed_executions(self) -> list[SuiteExecution]:
        """`executions` and the trials, oldest first."""
        return list(merge(self.executions, self.trials, key=attrgetter("run.ordered_at")))

    @cached_property
    def run_of(self) -> dict[int, Run]:
        """By the key of each of `executions`."""
        return {each.key: each.run for each in self.executions}

    def executions_in(self, run: Run) -> list[SuiteExecution]:
        return self._executions_by_run.get(run.key, [])

    @cached_property
    def _executions_by_run(self) -> dict[int, list[SuiteExecution]]:
        return {key: list(each) for key, each in groupby(self.executions, attrgetter("run.key"))}

    @property
    def newest_run(self) -> Run | None:
        return self.newest_among([run for run in self.runs if not run.future] or self.runs)

    def newest_among(self, runs: list[Run]) -> Run | None:
        """Skips burn-ins, unless the newest is a single failed try right after a full run."""
        real = [run for run in runs if run.kind != "experiment"] or runs
        full = [run for run in real if run.key not in self.grid.trunk.burn_ins] or real
        if len(real) > 1 and real[-2] is full[-1]:
            newest = self.executions_in(real[-1])
            if not any(each.repeat for each in newest) and any(FAILED in e.marks for e in newest):
                return real[-1]
        return full[-1] if full else None

    # What the window's results show

    @cached_property
    def _evidence(self) -> dict[int, tuple[Evidence, ...]]:
        """By test, for the window's tests at least."""
        known = self._up_to_end
        if missing := [key for key in self.grid.histories_of if key not in known.evidence]:
            known.evidence.update(weigh(known.grid, self.failed_twice, self.in_incidents, missing))
        return known.evidence

    @cached_property
    def assessments(self) -> list[Assessment]:
        """Worst first."""
        known = self._up_to_end
        experiments = [
            each
            for each in known.executions
            if each.run.kind == "experiment" and not each.run.is_trials
        ]
        set_aside = [
            each
            for each in self.listed_executions
            if each.run.key in self.outages or each.run.kind == "experiment"
        ]
        horizon = min(self.window.start or 0, (self.window.end or 0) - REMEMBERED)
        return assess(
            self.grid,
            known.grid,
            self._evidence,
            self.tests,
            horizon,
            failures=self.failures_of_flaky_tests,
            experiments=experiments,
            set_aside=set_aside,
        )

    @cached_property
    def failures(self) -> list[Failure]:
        return self.failures_in(self.executions)

    @cached_property
    def error_search(self) -> ErrorSearch:
        failures = self.failures
        messages = queries.texts(self.store, {each.message for each in failures if each.message})
        return ErrorSearch(failures, messages, self.signatures(failures))

    @cached_property
    def failures_of_flaky_tests(self) -> list[Failure]:
        """Enough to work out what flakes cost. Broken tests often have far more failures."""
        flaky = {key for key, own in self._evidence.items() if any(each.flakes for each in own)}
        return self.failures_in(self.executions, flaky)

    def trend_of(self, assessment: Assessment, steps: int) -> list[float | None]:
        """Tests with the same results share their `environments`, and so their trend."""
        key = assessment.environments, steps
        if key not in self._trends:
            self._trends[key] = assessment.trend(steps)
        return self._trends[key]

    def changes_of(self, assessment: Assessment) -> list[Change]:
        """Shared in the same way."""
        key = assessment.environments
        if key not in self._changes:
            self._changes[key] = rate_changes(assessment)
        return self._changes[key]

    @cached_property
    def failures_by_test(self) -> dict[int, list[Failure]]:
        by_test = defaultdict(list)
        for failure in self.failures:
            by_test[failure.test].append(failure)
        return dict(by_test)

    @cached_property
    def tests_by_family(self) -> dict[str, set[int]]:
        signatures = self.signatures(self.failures)
        tests = defaultdict(set)
        for failure in self.failures:
            tests[signatures[failure.message].family].add(failure.test)
        return dict(tests)

    @cached_property
    def co_failures(self) -> CoFailures:
        bad_runs = {
            each.key: frozenset(flake.execution.run.key for flake in each.flakes)
            for each in sorted(self.assessments, key=lambda each: each.test.test_id)
        }
        return CoFailures(bad_runs, len({execution.run.key for execution in self.grid.executions}))

    @cached_property
    def times(self) -> dict[int, Times]:
        """By execution, how long each result of `grid` took."""
        marks = {each.key: each.marks for each in self.grid.executions}
        durations = self.durations_in(self.grid.executions)
        return {key: times_of(marks[key], own) for key, own in durations}

    @cached_property
    def timings(self) -> dict[int, Timing]:
        """By test."""
        return timings(self.times.values())

    @cached_property
    def slowdowns(self) -> dict[int, Change]:
        """By test, the first."""
        return slowdowns(self.grid.histories, self.times)


def _in_scope(everything: Grid, scope: Filter) -> Grid:
    """The runs and executions that the scope admits, with the trunk among them."""
    runs, trunk = list(filter(scope.admits_run, everything.runs)), everything.trunk
    if len(runs) < len(everything.runs):
        # A filter that picks one branch asks about that branch, so it becomes the trunk.
        branches = {run.branch for run in runs}
        name = branches.pop() if len(branches) == 1 else trunk.name
        trunk = Trunk.among(runs, name, trunk.burn_ins)
    keys = {run.key for run in runs}
    environments = {each.environment for each in everything.executions}
    admitted = set(filter(scope.admits_environment, environments))
    executions = [
        each
        for each in everything.executions
        if each.run.key in keys and each.environment in admitted
    ]
    # A run with no results at all stays, since it shows that the runner failed.
    emptied = {e.run.key for e in everything.executions} - {e.run.key for e in executions}
    return Grid([run for run in runs if run.key not in emptied], executions, trunk)
