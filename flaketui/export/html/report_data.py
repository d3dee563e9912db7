"""The data behind the HTML report's templates: the explorer's views, cut to the size limits."""

import base64
from collections import defaultdict
from functools import cache, cached_property, lru_cache, partial
from math import sqrt
from typing import NamedTuple

from flaketui.export.html.details import DetailsIndex
from flaketui.export.html.filtering import FilterData, example_for
from flaketui.export.request import ExportRequest
from flaketui.history.selection import Selection, TestRow
from flaketui.model import FAILED, Test
from flaketui.present import triage
from flaketui.present.failed_together import FailedTogether, by_incident
from flaketui.present.sections import Section, section, why_empty
from flaketui.screens import Screen, media_type
from flaketui.store.screens import images_of
from flaketui.triage.failures import TriageRow, build_error
from flaketui.triage.failures import triage as triage_of
from flaketui.views import errors
from flaketui.views.attribution import sole_incident
from flaketui.views.by_cause import lists_each_test
from flaketui.views.digest import PeriodComparison, compare
from flaketui.views.incidents import IncidentRow, headlines, incident_row, incidents, struck_tests
from flaketui.views.long_broken import fold, is_long_broken, was_long_broken
from flaketui.views.runs import RunRow, runs
from flaketui.views.screens import screens
from flaketui.views.view import Json

_PARTS = {
    "triage": "Newest run", "incidents": "Incidents", "tests": "Tests", "changes": "Changes",
    "runs": "Runs", "heatmap": "Environments", "errors": "Errors", "screens": "Screenshots",
    "slow": "Slow", "plan": "Plan",
}  # fmt: skip
_SPARK_STEPS, _COSTLIEST = 16, 3
MOST_RUNS = 300
_TESTS_NAMED, _SHEETS_OF_INCIDENT = 10, 100
"""How many of an incident's tests are named beside its sentence, and how many get a sheet."""
FEWEST_SHEETS = 100
"""A report that is too big gives up sheets down to this number, and only then rows."""
_BYTES_OF_OTHER_PARTS, _BYTES_A_TEST = 600_000, 300
MOST_IMAGE_BYTES = 20 * 2**20


class ReportLimits(NamedTuple):
    """How many tests are listed, how many get a sheet of details, and the rows of other parts."""

    tests: int = 5000
    sheets: int = 1500
    rows: int = 100

    @classmethod
    def of(cls, request: ExportRequest) -> "ReportLimits":
        limit = request.limit
        return cls(tests=limit, sheets=limit, rows=limit) if limit else cls()

    def smaller(self, share: float) -> "ReportLimits":
        """Lower limits, for a report that must shrink to this share of its size."""
        share = min(share * share, 0.8)
        if self.sheets > FEWEST_SHEETS:
            return self._replace(sheets=max(int(self.sheets * share), FEWEST_SHEETS))
        return ReportLimits(*(max(int(each * share), 1) for each in self))


class ListedTests(NamedTuple):
    groups: dict[str, list[TestRow]]
    with_sheets: dict[str, TestRow]
    """By id."""
    ids: set[str]
    """The ids of the tests that can be linked to."""
    facts: Json
    example: str


class GroupedFailure(NamedTuple):
    """A test's failures that are the same in several environments."""

    row: TriageRow
    environments: str


class Picture(NamedTuple):
    """A screenshot that differs, with its images as data URLs."""

    screen: Screen
    images: dict[str, str] | None
    """By side: diff, actual or expected. None once the report's images are over the size limit."""


class ReportData:
    def __init__(self, request: ExportRequest) -> None:
        self.request = request
        self.selection = request.selection
        self.history = request.selection.history
        self.view = request.view
        self.totals = self.selection.totals
        self.empty = why_empty(self.selection)
        self.section = cache(self._section)
        self.examples = cache(self._examples)
        self.sparks: dict[str, int] = {}
        """The SVG path of each trend drawn so far, with its number. Thousands of rows share one."""

    @property
    def filtered(self) -> str:
        """What was asked for, in the options' own words."""
        test = self.request.test
        return f"{self.request.filter_text} {f'--test {test}' if test else ''}".strip()

    @cached_property
    def parts(self) -> dict[str, str]:
        if not self.history.runs:
            return {"screens": _PARTS["screens"]} if self.pictures else {}
        if self.view != "summary":
            return {self.view: _PARTS.get(self.view, self.view.capitalize())}
        optional = {"screens": self.pictures, "incidents": self.incidents}
        return {name: title for name, title in _PARTS.items() if optional.get(name, True)}

    @cached_property
    def incidents(self) -> list[IncidentRow]:
        return incidents(self.selection)

    @cached_property
    def headlines(self) -> list[IncidentRow]:
        return headlines(self.selection)

    def _examples(self, about: IncidentRow) -> list[Test]:
        return [row.test for row in struck_tests(self.selection, about.incident)[:_TESTS_NAMED]]

    def _section(self, name: str, limit: int) -> Section:
        return section(name, self.selection, limit)

    @cached_property
    def _main(self) -> list[TestRow]:
        """Every test but the later ones of a large incident, which have nothing more to tell."""
        incident_ids = {about.incident.id for about in self.in_incidents}
        return [
            row
            for name, rows in self.groups.items()
            for row in (rows[:_SHEETS_OF_INCIDENT] if name in incident_ids else rows)
        ]

    @cached_property
    def _ranked(self) -> list[TestRow]:
        """In the order in which they get the report's room."""
        every = (row for rows in self.groups.values() for row in rows)
        return list(dict.fromkeys([*self._main, *every]))

    def _listed(self, limits: ReportLimits) -> list[TestRow]:
        return self._ranked[: limits.tests] if "tests" in self.parts else []

    def estimated_size(self, limits: ReportLimits) -> int:
        """In bytes, without the sheets. A test's name is in its row and in the filter's data."""
        rows = (_BYTES_A_TEST + 2 * len(row.searchable) for row in self._listed(limits))
        return _BYTES_OF_OTHER_PARTS + sum(rows)

    def with_sheets(self, limits: ReportLimits) -> list[TestRow]:
        """Tests that other parts name get their sheets first, so that each mention opens one."""
        named = [row.test.test_id for row in self.costliest]
        if "triage" in self.parts:
            named += [each.row.test.test_id for each in self.failures[: limits.rows]]
        if "incidents" in self.parts:
            shown = self.incidents[: limits.rows]
            named += [test.test_id for each in shown for test in self.examples(each)]
        without_tests = {"triage", "incidents", "tests", "runs", "errors", "screens"}
        for name in self.parts.keys() - without_tests:
            named += sorted(
                row.test.test_id
                for row in self.section(name, limits.rows).rows
                if hasattr(row, "test")
            )
        named += [each.screen.test_id for each in self.pictures if each.screen.test_id]
        wanted = set(named)
        first = [row for row in self._ranked if row.test.test_id in wanted]
        others = self._main[: limits.tests] if "tests" in self.parts else self.selection.troubled
        return list(dict.fromkeys(first + others))[: limits.sheets]

    def listing(self, limits: ReportLimits, filter_data: FilterData) -> ListedTests:
        kept, with_sheets = set(self._listed(limits)), self.with_sheets(limits)
        groups = {name: [row for row in rows if row in kept] for name, rows in self.groups.items()}
        listed = [row for rows in groups.values() for row in rows]
        return ListedTests(
            groups,
            {row.test.test_id: row for row in with_sheets},
            {row.test.test_id for row in with_sheets + listed},
            filter_data.facts(listed),
            example_for(listed),
        )

    @cached_property
    def in_incidents(self) -> dict[IncidentRow, list[TestRow]]:
        """The tests that have no trouble but an incident, largest incident first."""
        members = defaultdict(list)
        for row in () if lists_each_test(self.selection) else self.selection.troubled:
            if incident := sole_incident(row):
                members[incident_row(self.history, incident)].append(row)
        return dict(sorted(members.items(), key=lambda each: -len(each[1])))

    @cached_property
    def long_broken(self) -> list[TestRow]:
        return fold(self.selection.troubled, is_long_broken)[1]

    @cached_property
    def groups(self) -> dict[str, list[TestRow]]:
        """In the order of the page, which the filter relies on. An incident's key is its id."""
        groups: dict[str, list[TestRow]] = {"flaky": [], "broken": []}
        for about, rows in self.in_incidents.items():
            groups[about.incident.id] = list(rows)
        groups |= {"long": [], "clean": []}
        grouped = {row for rows in self.in_incidents.values() for row in rows}
        for row in self.selection.tests:
            if row in grouped:
                continue
            found = row.assessment
            if found.verdict == "broken" and not found.having("flaky"):
                groups["broken"].append(row)
            else:
                groups["flaky" if row.troubled else "clean"].append(row)
        groups["broken"], groups["long"] = fold(groups["broken"], is_long_broken)
        if self.request.sort == "cost":
            for name, rows in groups.items():
                rows.sort(key=_costliest_first if name == "flaky" else _newest_breakage_first)
        return groups

    @cached_property
    def costliest(self) -> list[TestRow]:
        """Leaves out tests that no longer flake, since fixing them would gain nothing."""
        flaking = [
            row
            for row in self.selection.troubled
            if row.assessment.flakes and row.assessment.having("flaky") and not row.assessment.gone
        ]
        return sorted(flaking, key=_costliest_first)[:_COSTLIEST]

    @property
    def flaky_and_broken(self) -> int:
        """These count in both totals."""
        return sum(len(row.assessment.states) > 1 for row in self.selection.troubled)

    @cached_property
    def comparison(self) -> PeriodComparison:
        return compare(self.selection)

    @cached_property
    def sheets(self) -> DetailsIndex:
        return DetailsIndex(self.selection, self.families)

    @cached_property
    def all_runs(self) -> list[RunRow]:
        """Newest first."""
        return _counted_runs(self.selection)

    @cached_property
    def runs(self) -> list[RunRow]:
        return self.all_runs[:MOST_RUNS]

    @cached_property
    def bars(self) -> list[RunRow]:
        """Oldest first. Long-broken tests are left out, since they would dominate every bar."""
        long_broken = set(self.long_broken)
        rest = self.selection.only(
            row.key for row in self.selection.tests if row not in long_broken
        )
        return (_counted_runs(rest)[:MOST_RUNS] if long_broken else self.runs)[::-1]

    @cached_property
    def tallest(self) -> int:
        """The height of the tallest bar, ignoring outages, which may exceed it."""
        return max((row.counts.bad for row in self.bars if not row.outage), default=0) or 1

    @cached_property
    def _failures(self) -> list[TriageRow]:
        run = self.history.newest_run
        return triage_of(self.selection, run) if run else []

    @cached_property
    def _folded(self) -> tuple[list[TriageRow], list[TriageRow]]:
        rows = self._failures if lists_each_test(self.selection) else self._by_incident[1]
        return fold(rows, partial(was_long_broken, self.history))

    @cached_property
    def _by_incident(self) -> tuple[list[FailedTogether], list[TriageRow]]:
        return by_incident(self.history, self._failures)

    @property
    def failed_together(self) -> list[FailedTogether]:
        return self._by_incident[0]

    @cached_property
    def failures(self) -> list[GroupedFailure]:
        alike: dict[object, list[TriageRow]] = {}
        recent, _ = self._folded
        for row in recent:
            alike.setdefault((row.test, row.status, row.label, row.signature), []).append(row)
        return [
            GroupedFailure(
                rows[0], ", ".join(dict.fromkeys(r.execution.environment.label for r in rows))
            )
            for rows in alike.values()
        ]

    @property
    def long_broken_failures(self) -> list[Test]:
        _, long_broken = self._folded
        return list(dict.fromkeys(row.test for row in long_broken))

    @property
    def failures_headline(self) -> str:
        return triage.headline(self._failures, build_error(self.selection))

    @cached_property
    def hidden_failures(self) -> int:
        """The newest run's failures that the filter leaves out."""
        run = self.history.newest_run
        executions = self.history.records.executions_of([run]) if run else []
        shown = sum(row.row.result.outcome == "failed" for row in self._failures)
        return sum(each.marks.count(FAILED) for each in executions) - shown

    @cached_property
    def families(self) -> list[errors.ErrorGroup]:
        return errors.families(self.selection)

    @cached_property
    def pictures(self) -> list[Picture]:
        return _pictures_of(self.selection) if self.view in ("summary", "screens") else []

    def spark(self, row: TestRow) -> int:
        """The number of its trend among `sparks`."""
        shape = _bars(tuple(row.history.trend_of(row.assessment, _SPARK_STEPS)))
        return self.sparks.setdefault(shape, len(self.sparks))


@lru_cache(maxsize=1024)
def _bars(rates: tuple[float | None, ...]) -> str:
    """An SVG path of bars, on the explorer's square-root scale."""
    bars = ((4 * step + 2, rate) for step, rate in enumerate(rates) if rate)
    return "".join(f"M{x} 16v-{max(round(15 * sqrt(rate)), 2)}" for x, rate in bars)


def _costliest_first(row: TestRow) -> tuple[int, int]:
    """Sorts the test that cost most first."""
    return -(row.assessment.wasted_ms or 0), -len(row.assessment.red_runs)


def _newest_breakage_first(row: TestRow) -> int:
    run = row.assessment.broken_since
    return -run.ordered_at if run else 0


def _counted_runs(selection: Selection) -> list[RunRow]:
    """The page draws and filters its runs as figures, so it leaves out the trials of hunts."""
    return [row for row in runs(selection) if not row.run.is_trials]


def _pictures_of(selection: Selection) -> list[Picture]:
    pictures, size = [], 0
    for screen in screens(selection):
        urls = None
        if size < MOST_IMAGE_BYTES:
            images = images_of(selection.history.store, screen)
            size += sum(len(each or b"") for each in images)
            urls = {
                side: f"data:{media_type(image)};base64,{base64.b64encode(image).decode()}"
                for side, image in images._asdict().items()
                if image and media_type(image)
            }
        pictures.append(Picture(screen, urls))
    return pictures
