"""A window of the database, read and analysed once. Each part is loaded when first needed.

The window chooses what is shown. Verdicts and outages rest on everything up to its end.
The trials of hunts are listed among the runs and results, and are left out of everything else.
"""

from collections import defaultdict
from datetime import date
from functools import cached_property
from heapq import merge
from itertools import groupby
from operator import attrgetter

from flaketui.analysis.assess import REMEMBERED, Knowledge, assess
from flaketui.analysis.changes import Change
from flaketui.analysis.durations import Times, Timing, times_of, timings
from flaketui.analysis.slowdowns import slowdowns
from flaketui.analysis.together import Together
from flaketui.analysis.verdicts import Assessment
from flaketui.model import FAILED, Failure, Run, SuiteExecution
from flaketui.store import queries
from flaketui.times import as_datetime
from flaketui.views.filters import Filter
from flaketui.views.known import Known
from flaketui.views.source import Source
from flaketui.views.window import Since, Window
from flaketui.workspace.quarantine import Quarantined


class Snapshot:
    def __init__(
        self, source: Source, since: Since, scope: Filter, reach: Run | None = None
    ) -> None:
        self.source = source
        self.scope = scope
        with source.store.reading():
            counted = [run for run in source.runs if not run.is_trials or run == reach]
            self.window = Window.over(counted, since, reach)
            shown = {run.key for run in self.window.runs}
            runs = [
                run
                for run in counted
                if run.key in shown or (run.started_at or 0) < (self.window.start or 0)
            ]
            self.known = known = Known.of(source, runs, scope)
        self.tests, self.outages, self.unfiltered = known.tests, known.outages, known.unfiltered
        self.signatures = known.signatures
        self.runs = [run for run in known.runs if run.key in shown]
        self.executions = [each for each in known.in_scope if each.run.key in shown]
        """In scope and in the window, outages and experiments included."""
        self.grid = known.grid if len(self.runs) == len(known.runs) else known.grid_of(self.runs)
        """The same without outages and experiments: what every rate is counted on."""

    @cached_property
    def trials(self) -> list[SuiteExecution]:
        """Of the hunts in scope. The window ends at a real run, and later hunts still belong."""
        window, counted = self.window, {run.key for run in self.window.runs}
        runs = [
            run
            for run in self.source.runs
            if run.is_trials
            and run.key not in counted
            and run.ordered_at >= (window.start or 0)
            and not (window.since.until and window.end and run.ordered_at > window.end)
            and self.scope.admits_run(run)
        ]
        executions = self.source.executions_of(runs) if runs else []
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

    def executions_in(self, run: Run) -> list[SuiteExecution]:
        return self._executions_by_run.get(run.key, [])

    @cached_property
    def _executions_by_run(self) -> dict[int, list[SuiteExecution]]:
        return {key: list(each) for key, each in groupby(self.executions, attrgetter("run.key"))}

    @property
    def newest_run(self) -> Run | None:
        return self.newest_among([run for run in self.runs if not run.future] or self.runs)

    def newest_among(self, runs: list[Run]) -> Run | None:
        """A burn-in is no run of the suite. One test that was run once and failed is shown."""
        real = [run for run in runs if run.kind != "experiment"] or runs
        full = [run for run in real if run.key not in self.grid.trunk.burn_ins] or real
        if len(real) > 1 and real[-2] is full[-1]:
            newest = self.executions_in(real[-1])
            if not any(each.repeat for each in newest) and any(FAILED in e.marks for e in newest):
                return real[-1]
        return full[-1] if full else None

    @cached_property
    def failures(self) -> list[Failure]:
        return queries.failures_in(self.source.store, self.executions)

    @cached_property
    def assessments(self) -> list[Assessment]:
        experiments = [
            each
            for each in self.known.in_scope
            if each.run.kind == "experiment" and not each.run.is_trials
        ]
        set_aside = [
            each
            for each in self.listed_executions
            if each.run.key in self.outages or each.run.kind == "experiment"
        ]
        horizon = min(self.window.start or 0, (self.window.end or 0) - REMEMBERED)
        known = Knowledge(self.known.grid, self.known.failed_twice, horizon, experiments)
        return assess(self.grid, known, self.tests, self.failures, set_aside, self.known.weighed)

    @property
    def quarantined(self) -> dict[str, Quarantined]:
        return self.source.quarantined

    @property
    def last_day(self) -> date:
        return as_datetime(self.window.end or 0).date()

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

    def text(self, key: int | None) -> str | None:
        return None if key is None else queries.texts(self.source.store, [key]).get(key)

    @cached_property
    def together(self) -> Together:
        bad_runs = {
            each.key: frozenset(flake.execution.run.key for flake in each.flakes)
            for each in sorted(self.assessments, key=lambda each: each.test.test_id)
        }
        return Together(bad_runs, len({execution.run.key for execution in self.grid.executions}))

    @cached_property
    def _times(self) -> dict[int, Times]:
        marks = {each.key: each.marks for each in self.grid.executions}
        durations = queries.durations_in(self.source.store, self.grid.executions)
        return {key: times_of(marks[key], own) for key, own in durations}

    @cached_property
    def timings(self) -> dict[int, Timing]:
        return timings(self._times.values())

    @cached_property
    def slowdowns(self) -> dict[int, Change]:
        """By test, the first."""
        return slowdowns(self.grid.histories, self._times)
