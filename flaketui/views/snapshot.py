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
from flaketui.model import Failure, Lane, Run
from flaketui.store import queries
from flaketui.store.database import Store
from flaketui.store.summaries import UNKNOWN
from flaketui.times import as_datetime
from flaketui.views.filters import Filter
from flaketui.views.window import Since, Window
from flaketui.workspace.project import Project
from flaketui.workspace.quarantine import Quarantined, QuarantineList


class Source:
    """A database, and the project around it."""

    def __init__(self, store: Store, project: Project) -> None:
        self.store = store
        self.project = project
        self.quarantine = QuarantineList(project.root)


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
            self.tests = queries.all_tests(store)
            lanes = queries.lanes_of(store, self.window.runs)
            admitted = {run.key for run in self.window.runs if scope.admits_run(run)}
            environments = set(
                filter(scope.admits_environment, {lane.environment for lane in lanes})
            )
            self.lanes = [
                lane
                for lane in lanes
                if lane.run.key in admitted and lane.environment in environments
            ]
            """In scope, outages included."""

        # An outage is judged on the whole run, whatever the filter shows of it.
        whole = Grid(self.window.runs, lanes, trunk_of(runs))
        self.unfiltered = whole
        self.outages: dict[int, Outage] = find_outages(whole, self._errors_in)
        left_out = {lane.run.key for lane in lanes} - {lane.run.key for lane in self.lanes}
        self.runs = [run for run in self.window.runs if run.key in admitted - left_out]
        sound = [lane for lane in self.lanes if lane.run.key not in self.outages]
        branches = {run.branch for run in self.runs}
        trunk = branches.pop() if scope.terms and len(branches) == 1 else whole.trunk
        same = (
            len(sound) == len(lanes) and len(self.runs) == len(whole.runs) and trunk == whole.trunk
        )
        self.grid = whole if same else Grid(self.runs, sound, trunk)
        """In scope, without outages: what every rate is counted on."""

    def _errors_in(self, lane: Lane) -> dict[int, Signature]:
        failures = queries.failures_in(self.source.store, [lane])
        signatures = self.signatures(failures)
        return {each.test: signatures[each.message] for each in failures}

    @cached_property
    def failures(self) -> list[Failure]:
        return queries.failures_in(self.source.store, self.lanes)

    @cached_property
    def assessments(self) -> list[Assessment]:
        set_aside = [lane for lane in self.lanes if lane.run.key in self.outages]
        return assess(self.grid, self.tests, self.failures, set_aside)

    @property
    def quarantined(self) -> dict[str, Quarantined]:
        return self.source.quarantine.entries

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
        return Together(bad_runs, len({lane.run.key for lane in self.grid.lanes}))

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
            by_lane = queries.durations_in(self.source.store, track.lanes)
            grids[track] = cells = array("i")
            for lane in track.lanes:
                known = by_lane.pop(lane.key, unknown)[:width]
                cells += known + unknown[len(known) :]
        return grids
