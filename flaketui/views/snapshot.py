"""A window of the database, read and analysed once. Each part is loaded when first needed.

The window chooses what is shown. Verdicts and outages rest on everything up to its end.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import cached_property

from flaketui.analysis.assess import REMEMBERED, Knowledge, assess
from flaketui.analysis.changes import Change
from flaketui.analysis.durations import Times, Timing, times_of, timings
from flaketui.analysis.grid import EnvironmentHistory, Grid
from flaketui.analysis.outages import Outage, find_outages
from flaketui.analysis.runs import Trunk, burn_ins, trunk_name
from flaketui.analysis.signatures import Signature, signature_of
from flaketui.analysis.slowdowns import slowdowns
from flaketui.analysis.together import Together
from flaketui.analysis.verdicts import Assessment
from flaketui.model import FAILED, HUNT_WORKFLOW, Failure, Run, SuiteExecution
from flaketui.store import queries, retries
from flaketui.times import as_datetime
from flaketui.views.filters import Filter
from flaketui.views.source import Source
from flaketui.views.window import Since, Window
from flaketui.workspace.quarantine import Quarantined


class Snapshot:
    def __init__(
        self, source: Source, since: Since, scope: Filter, reach: Run | None = None
    ) -> None:
        self.source = source
        self.scope = scope
        self._signatures: dict[int | None, Signature] = {None: signature_of(None)}
        store = source.store
        with store.reading():
            stored = source.runs
            self.window = Window.over(stored, since, reach)
            shown = {run.key for run in self.window.runs}
            runs = [
                run
                for run in stored
                if run.key in shown or (run.started_at or 0) < (self.window.start or 0)
            ]
            self.tests = source.tests
            everything = source.executions_of(runs)
        project = source.project
        name = project.settings.trunk or trunk_name(stored, project.default_branch)
        trunk = Trunk.among(runs, name, burn_ins(runs, everything))

        # An outage is judged on the whole run, whatever the filter shows of it.
        real = [each for each in everything if each.run.kind != "experiment"]
        self.unfiltered = Grid(runs, real, trunk)
        """All that is known, outages included and experiments left out."""
        self.outages: dict[int, Outage] = find_outages(self.unfiltered, self._errors_in)

        admitted = {run.key for run in runs if scope.admits_run(run)}
        environments = set(filter(scope.admits_environment, {e.environment for e in everything}))
        self._in_scope = [
            each
            for each in everything
            if each.run.key in admitted and each.environment in environments
        ]
        branches = {run.branch for run in runs if run.key in admitted}
        if len(admitted) < len(runs):
            # A filter that picks one branch asks about that branch.
            name = branches.pop() if len(branches) == 1 else name
            trunk = Trunk.among([run for run in runs if run.key in admitted], name, trunk.burn_ins)
        admitted -= {each.run.key for each in everything} - {e.run.key for e in self._in_scope}
        self._known = self._sound([run for run in runs if run.key in admitted], trunk)
        self.runs = [run for run in self._known.runs if run.key in shown]
        self.executions = [each for each in self._in_scope if each.run.key in shown]
        """In scope and in the window, outages and experiments included."""
        whole = len(self.runs) == len(self._known.runs)
        self.grid = self._known if whole else self._sound(self.runs, trunk)
        """The same without outages and experiments: what every rate is counted on."""

    def _sound(self, runs: list[Run], trunk: Trunk) -> Grid:
        keys = {run.key for run in runs if run.kind != "experiment"} - self.outages.keys()
        executions = [each for each in self._in_scope if each.run.key in keys]
        whole = self.unfiltered
        same = len(runs) == len(whole.runs) and len(executions) == len(whole.executions)
        return whole if same and trunk == whole.trunk else Grid(runs, executions, trunk)

    @property
    def newest_run(self) -> Run | None:
        return self.newest_among([run for run in self.runs if not run.future] or self.runs)

    def newest_among(self, runs: list[Run]) -> Run | None:
        """A burn-in is no run of the suite. One test that was run once and failed is shown."""
        real = [run for run in runs if run.kind != "experiment"] or runs
        full = [run for run in real if run.key not in self.grid.trunk.burn_ins] or real
        if len(real) > 1 and real[-2] is full[-1]:
            newest = [each for each in self.executions if each.run.key == real[-1].key]
            if not any(each.repeat for each in newest) and any(FAILED in e.marks for e in newest):
                return real[-1]
        return full[-1] if full else None

    @cached_property
    def failed_twice(self) -> dict[int, set[int]]:
        return retries.failed_twice(self.source.store)

    def _errors_in(self, execution: SuiteExecution) -> dict[int, Signature]:
        failures = queries.failures_in(self.source.store, [execution])
        signatures = self.signatures(failures)
        return {each.test: signatures[each.message] for each in failures}

    @cached_property
    def failures(self) -> list[Failure]:
        return queries.failures_in(self.source.store, self.executions)

    @cached_property
    def assessments(self) -> list[Assessment]:
        # A hunt also runs a test where it never fails, so its passes are no burn-in.
        experiments = [
            each
            for each in self._in_scope
            if each.run.kind == "experiment" and each.run.workflow != HUNT_WORKFLOW
        ]
        set_aside = [
            each
            for each in self.executions
            if each.run.key in self.outages or each.run.kind == "experiment"
        ]
        horizon = min(self.window.start or 0, (self.window.end or 0) - REMEMBERED)
        known = Knowledge(self._known, self.failed_twice, horizon, experiments)
        return assess(self.grid, known, self.tests, self.failures, set_aside)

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

    def signatures(self, failures: Sequence[Failure]) -> dict[int | None, Signature]:
        """By message, for these failures at least."""
        missing = {each.message for each in failures if each.message not in self._signatures}
        texts = queries.texts(self.source.store, filter(None, missing))
        self._signatures.update({key: signature_of(texts.get(key or 0)) for key in missing})
        return self._signatures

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
    def _times(self) -> dict[EnvironmentHistory, Times]:
        return {
            history: times_of(history, queries.durations_in(self.source.store, history.executions))
            for history in self.grid.histories
        }

    @cached_property
    def timings(self) -> dict[int, Timing]:
        return timings(list(self._times.values()))

    @cached_property
    def slowdowns(self) -> dict[int, Change]:
        """By test, the first."""
        return slowdowns(self._times)
