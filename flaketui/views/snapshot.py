"""A window of the database, read and analysed once. Each part is loaded when first needed."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import cached_property

from flaketui.analysis.grid import Grid, Track, trunk_of
from flaketui.analysis.outages import Outage, find_outages
from flaketui.analysis.signatures import Signature, signature_of
from flaketui.analysis.together import Together
from flaketui.analysis.verdicts import Assessment, assess
from flaketui.model import Failure, Run, SuiteExecution
from flaketui.store import queries
from flaketui.store.summaries import UNKNOWN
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
            runs = queries.all_runs(store)
            self.window = Window.over(runs, since, reach)
            self.tests = source.tests
            executions = source.executions_of(self.window.runs)
            admitted = {run.key for run in self.window.runs if scope.admits_run(run)}
            environments = set(
                filter(
                    scope.admits_environment, {execution.environment for execution in executions}
                )
            )
            self.executions = [
                execution
                for execution in executions
                if execution.run.key in admitted and execution.environment in environments
            ]
            """In scope, outages included."""

        # An outage is judged on the whole run, whatever the filter shows of it.
        whole = Grid(self.window.runs, executions, trunk_of(runs))
        self.unfiltered = whole
        self.outages: dict[int, Outage] = find_outages(whole, self._errors_in)
        left_out = {execution.run.key for execution in executions} - {
            execution.run.key for execution in self.executions
        }
        self.runs = [run for run in self.window.runs if run.key in admitted - left_out]
        sound = [
            execution for execution in self.executions if execution.run.key not in self.outages
        ]
        branches = {run.branch for run in self.runs}
        trunk = branches.pop() if scope.terms and len(branches) == 1 else whole.trunk
        same = (
            len(sound) == len(executions)
            and len(self.runs) == len(whole.runs)
            and trunk == whole.trunk
        )
        self.grid = whole if same else Grid(self.runs, sound, trunk)
        """In scope, without outages: what every rate is counted on."""

    def _errors_in(self, execution: SuiteExecution) -> dict[int, Signature]:
        failures = queries.failures_in(self.source.store, [execution])
        signatures = self.signatures(failures)
        return {each.test: signatures[each.message] for each in failures}

    @cached_property
    def failures(self) -> list[Failure]:
        return queries.failures_in(self.source.store, self.executions)

    @cached_property
    def assessments(self) -> list[Assessment]:
        set_aside = [
            execution for execution in self.executions if execution.run.key in self.outages
        ]
        return assess(self.grid, self.tests, self.failures, set_aside)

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
        bad_runs = {each.key: {flake.run for flake in each.flakes} for each in self.assessments}
        return Together(bad_runs, len({execution.run.key for execution in self.grid.executions}))

    def durations_of(self, test: int) -> dict[Track, Sequence[int]]:
        """For each column of each track that the test is in; negative if unknown."""
        width = max(self.tests) + 1
        return {track: self._durations[track][test::width] for track, _ in self.grid.rows(test)}

    @cached_property
    def _durations(self) -> dict[Track, "array[int]"]:
        width = max(self.tests) + 1
        unknown = array("i", [UNKNOWN]) * width
        grids = {}
        for track in self.grid.tracks:
            by_execution = queries.durations_in(self.source.store, track.executions)
            grids[track] = cells = array("i")
            for execution in track.executions:
                known = by_execution.pop(execution.key, unknown)[:width]
                cells += known + unknown[len(known) :]
        return grids
