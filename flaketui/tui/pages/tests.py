"""The pages that list tests, and the Errors and Matrix pages, which open such lists."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.text import Text

from flaketui.analysis.grid import ran
from flaketui.history.filters import UNKNOWN
from flaketui.history.selection import Selection, TestRow
from flaketui.model import FOLD_FROM, PASSED, Test
from flaketui.platforms import OS_NAME
from flaketui.present import chart, details, incidents, leaderboard, wording
from flaketui.present.grouping import GroupOfTests, by_file, by_function
from flaketui.present.matrix import NO_MATRIX, heat_legend, matrix_lines
from flaketui.present.registry import VIEWS
from flaketui.present.since_previous import change_line
from flaketui.present.table import fit
from flaketui.present.wording import folded
from flaketui.text import count
from flaketui.tui.page import (
    Cursor,
    ExplorerPage,
    IncidentLine,
    Listing,
    PageState,
    Pane,
    PaneContent,
    TextPage,
)
from flaketui.tui.pages.groups import GroupPage
from flaketui.tui.pages.incidents import AboutIncident, crumb, incident_line
from flaketui.tui.pages.results import HISTORY_PANE, for_selected_test, open_results
from flaketui.views import changes, errors, heatmap, plan, slow, tests
from flaketui.views.attribution import is_long_broken_apart_from_incidents
from flaketui.views.by_cause import ByCause, Cause, changes_by_cause, count_actions, plan_by_cause
from flaketui.views.incidents import IncidentRow, headlines
from flaketui.views.long_broken import fold, is_long_broken, long_broken_among
from flaketui.workspace.git import Commit

if TYPE_CHECKING:
    from flaketui.advice.fact import Facts

_NO_TESTS = "No test failed here."


def rate_chart_content(selection: Selection, width: int, height: int) -> PaneContent:
    drawn = chart.rate_chart(selection, width, height)
    return PaneContent(drawn.lines, drawn.title)


def _duration_chart_content(selection: Selection, width: int, height: int) -> PaneContent:
    drawn = chart.duration_chart(selection, width, height)
    return PaneContent(drawn.lines, drawn.title)


_MATRIX_PANE = Pane(
    "Environments",
    for_selected_test(lambda _, only, width, __: PaneContent(matrix_lines(only, width))),
    lambda cursor: MatrixPage(cursor.row.test),
    share=2,
)
_ERRORS_PANE = Pane(
    "Errors",
    for_selected_test(lambda _, only, *size: PaneContent(details.error_lines(only, *size))),
    lambda cursor: ErrorsPage(cursor.row.test),
)
_WHY_PANE = Pane(
    "Why", for_selected_test(lambda row, *_: PaneContent(details.why_lines(row))), open_results
)
_TREND_PANE = Pane(
    "Trend", for_selected_test(lambda _, only, *size: rate_chart_content(only, *size)), open_results
)
_DURATION_PANE = Pane(
    "Duration",
    for_selected_test(lambda _, only, *size: _duration_chart_content(only, *size)),
    open_results,
    share=3,
)


class _TestListPage(ExplorerPage):
    panes: tuple[Pane, ...] = (HISTORY_PANE, _MATRIX_PANE, _WHY_PANE, _ERRORS_PANE, _TREND_PANE)

    def identity(self, row: Any) -> object:
        return row.test.test_id

    def open(self, cursor: Cursor) -> ExplorerPage:
        return open_results(cursor)


class TestsPage(_TestListPage):
    sorts = tuple(tests.SORTS)

    def __init__(
        self,
        name: str = "Tests",
        pick: Callable[[Selection], Iterable[int]] | None = None,
        scope: str = "",
        groupings: Sequence[str] = ("function", "file", "none"),
    ) -> None:
        self.name, self._pick, self.scope, self.groupings = name, pick, scope, groupings
        self._group_page = GroupPage(_open_group)

    def listing(self, selection: Selection, sort: str) -> Listing:
        if self._pick:
            keys = set(self._pick(selection))
            selection = selection.only(row.key for row in selection.tests if row.key in keys)
        rows = tests.SORTS[sort](selection.tests)
        columns = leaderboard.explorer_columns(selection.history.project.has_owners)
        title = wording.headline(selection.totals, with_size=False)
        if self._pick or self.scope or not selection.history.runs:
            return Listing(title, columns, rows, _NO_TESTS)
        leading = headline_rows(selection)
        return Listing(
            title, columns, [*leading, *rows], _NO_TESTS,
            first_row=len(leading), banner=change_line(selection),
        )  # fmt: skip

    def arranged(self, selection: Selection, listing: Listing, state: PageState) -> Listing:
        if state.grouping_name == "file" and not state.unfolded:
            # A file's row counts all its tests, so the long-broken ones are not folded away.
            leading, rows = listing.rows[: listing.first_row], listing.rows[listing.first_row :]
            return _by_file(selection, listing._replace(rows=rows), state, leading)
        listing = super().arranged(selection, listing, state)
        if state.grouping_name == "file":
            return _by_file(selection, listing, state)
        if state.grouping_name == "function" and not (
            selection.narrowed and len(selection.tests) < FOLD_FROM
        ):
            return listing._replace(rows=by_function(listing.rows, state.sort_name))
        return listing

    def page_for_row(self, row: Any) -> ExplorerPage:
        return self._group_page if isinstance(row, GroupOfTests) else super().page_for_row(row)

    def identity(self, row: Any) -> object:
        return (row.file, row.title) if isinstance(row, GroupOfTests) else row.test.test_id

    def long_broken_check(self, selection: Selection) -> Callable[[Any], bool]:
        long_broken = long_broken_among(selection.whole)
        return lambda row: row in long_broken


def _by_file(
    selection: Selection, listing: Listing, state: PageState, leading: Sequence[Any] = ()
) -> Listing:
    files = by_file(listing.rows, state.sort_name)
    columns = leaderboard.explorer_columns(selection.history.project.has_owners, by_file=True)
    return listing._replace(
        columns=columns, rows=[*leading, *files], note=count(len(files), "file")
    )


def _open_group(group: GroupOfTests) -> ExplorerPage:
    keys = [row.key for row in group.members]
    groupings = () if group.title else ("function", "none")
    return TestsPage(group.title or group.file, lambda _: keys, groupings=groupings)


def open_tests(about: IncidentRow) -> ExplorerPage:
    return TestsPage(crumb(about), scope=incidents.filter_for(about))


def cause_row(cause: Cause, opens: Callable[[IncidentRow], ExplorerPage]) -> IncidentLine:
    """`opens` lists the rows that it stands for. With none, `enter` lists the incident's tests."""
    return incident_line(cause.about, incidents.word(cause), opens if cause.rows else open_tests)


def headline_rows(selection: Selection) -> list[IncidentLine]:
    return [cause_row(Cause(each, each.state), open_tests) for each in headlines(selection)]


class IncidentsPage(AboutIncident):
    name = "Incidents"
    has_few_rows = True
    searches_rows = True

    def __init__(self) -> None:
        super().__init__(open_tests)

    def listing(self, selection: Selection, sort: str) -> Listing:
        view = VIEWS["incidents"]
        rows = list(view.data.rows(selection))
        title = f"{count(len(rows), 'incident')} · {sum(row.incident.open for row in rows):,} open"
        return Listing(title, view.columns, rows, view.empty)

    def identity(self, row: Any) -> object:
        return row.incident.id

    def searchable_text(self, row: Any) -> str:
        return f"{row.incident.id} {row.sentence}"


class ByCausePage(ExplorerPage):
    """Leads with a row for each incident. Given one, it lists the rows which that stands for."""

    def __init__(self, about: IncidentRow | None = None) -> None:
        self.incident_id = about and about.incident.id
        if about:
            self.name, self.scope = crumb(about), incidents.filter_for(about)

    def rows_of(self, found: ByCause) -> list[Any]:
        if self.incident_id:
            opened = (each for each in found.causes if each.about.incident.id == self.incident_id)
            return [row for each in opened for row in each.rows]
        return [*(cause_row(each, type(self)) for each in found.causes), *found.rows]


class _OneTestOrAllPage(ExplorerPage):
    """About the given test, or with none about all the selected tests."""

    def __init__(self, name: str, test: Test | None) -> None:
        self.name = f"{name} of {wording.short_name(test)}" if test else name
        self._test = test

    def _narrow(self, selection: Selection) -> Selection:
        if self._test is None:
            return selection
        row = selection.whole.by_id.get(self._test.test_id)
        return selection.whole.only([row.key] if row else [])


class ErrorsPage(_OneTestOrAllPage):
    sorts = ("failures", "tests", "recent")
    searches_rows = True
    row_noun = "error"

    def __init__(self, test: Test | None = None) -> None:
        super().__init__("Errors", test)
        self.panes = (
            Pane(
                "Tests",
                lambda cursor, width, _: PaneContent(details.group_lines(cursor.row, width)),
                self.open,
            ),
            Pane(
                "Signatures",
                lambda cursor, width, _: PaneContent(details.signature_lines(cursor.row, width)),
                self.open,
            ),
            Pane(
                "Example",
                lambda cursor, *_: PaneContent(details.message_lines(cursor.row.example)),
                self._example,
            ),
        )

    def listing(self, selection: Selection, sort: str) -> Listing:
        rows = errors.groups(self._narrow(selection))
        if sort == "tests":
            rows.sort(key=lambda group: -len(group.tests))
        elif sort == "recent":
            rows.sort(key=lambda group: -group.runs[-1].ordered_at)
        title = (
            f"{count(len(rows), 'error')} · {count(sum(each.failures for each in rows), 'failure')}"
        )
        return Listing(title, VIEWS["errors"].columns, rows, VIEWS["errors"].empty)

    def long_broken_check(self, selection: Selection) -> Callable[[Any], bool]:
        long_broken = {row.key for row in long_broken_among(selection.whole)}
        return lambda group: all(test in long_broken for _, test in group.hits)

    def identity(self, row: Any) -> object:
        return row.name

    def open(self, cursor: Cursor) -> ExplorerPage:
        family, affected = cursor.row.family, list(cursor.row.tests)
        if not cursor.row.members:
            return TestsPage(cursor.row.name, lambda _: affected)
        return TestsPage(
            family, lambda selection: selection.history.tests_by_family.get(family, ())
        )

    def searchable_text(self, row: Any) -> str:
        return " ".join(each.name for each in (row, *row.members))

    def can_explain(self, cursor: Cursor) -> bool:
        return True

    def facts(self, cursor: Cursor) -> "Facts":
        from flaketui.advice.facts import about_group

        return about_group(cursor.selection, cursor.row)

    def _example(self, cursor: Cursor) -> ExplorerPage:
        lines = details.message_lines(cursor.row.example)
        return TextPage("Example", lambda: lines)

    def copied(self, cursor: Cursor) -> str | None:
        example: str | None = cursor.row.example
        return example


class _TestInCell(NamedTuple):
    row: TestRow
    bad: int
    """Results that failed or flaked."""
    results: int


class MatrixPage(_OneTestOrAllPage):
    has_few_rows = True
    selects_cells = True

    def __init__(self, test: Test | None = None) -> None:
        super().__init__("Matrix", test)
        self.panes = (Pane("Tests", self._tests_pane, self.open),)

    def listing(self, selection: Selection, sort: str) -> Listing:
        view = VIEWS["heatmap"]
        title, shown, rows = view.table(self._narrow(selection))
        return Listing(title, shown, list(rows), view.empty)

    def identity(self, row: Any) -> object:
        return row.value

    def _tests_pane(self, cursor: Cursor, width: int, _: int) -> PaneContent:
        cell = cursor.row.cells[cursor.cell]
        if cell is None:
            return PaneContent([details.quiet("No test ran in this environment.")])
        lines = []
        worst = sorted(self._failing_tests(cursor.selection, cell), key=lambda each: -each.bad)
        worst, long_broken = fold(worst, lambda each: is_long_broken(each.row))
        for row, bad, results in worst[:500]:
            where = f"  {row.assessment.where}" if row.assessment.where else ""
            name = fit(
                Text(wording.short_name(row.test)), max(width - 17 - len(where), 8), keep_end=True
            )
            share = f"{wording.fraction(bad, results):>9} {wording.percent(bad, results):>5}  "
            lines.append(Text.assemble((share, "flaky"), name, (where, "heading")))
        if long_broken:
            lines.insert(0, details.quiet(f"Not listed: {folded(len(long_broken))}."))
        if cell.values == (None, None):
            lines[:0] = [details.quiet(NO_MATRIX), Text()]
        return PaneContent(
            lines or [details.quiet("No test failed here.")],
            " ".join(filter(None, cell.values)),
            heat_legend(cursor.row.steps),
        )

    def _failing_tests(self, selection: Selection, cell: heatmap.Cell) -> Iterable[_TestInCell]:
        histories = [
            each
            for each in selection.history.grid.histories
            if heatmap.values_of(each.environment, cell.axes) == cell.values
        ]
        for row in self._narrow(selection).tests:
            marks = b"".join(history.row(row.key) for history in histories)
            if bad := ran(marks) - marks.count(PASSED):
                yield _TestInCell(row, bad, ran(marks))

    def open(self, cursor: Cursor) -> ExplorerPage | None:
        cell = cursor.row.cells[cursor.cell]
        if cell is None:
            return None
        keys = [*cell.axes, "os"] if OS_NAME in cell.axes else cell.axes
        return TestsPage(
            " ".join(filter(None, cell.values)) or "Failing",
            lambda selection: (each.row.key for each in self._failing_tests(selection, cell)),
            scope=" ".join(f'env.{key}:"{cell.shared.get(key, UNKNOWN)}"' for key in keys),
        )


def _advice(cursor: Cursor, *_: int) -> PaneContent:
    row: plan.PlanRow = cursor.row
    lines = [Text.assemble((row.action.capitalize(), "heading"), ". ", row.reason)]
    if row.entry:
        lines.append(
            details.labelled(
                "Listed", f"{row.entry.reason} (until {row.entry.expires or 'released'})"
            )
        )
    if row.action in ("quarantine", "release"):
        lines.append(details.quiet(f"Press space to {row.action} it."))
    if row.row and row.row.assessment.verdict == "flaky" and row.row.burn_in:
        lines.append(details.labelled("Verify", row.row.burn_in))
    owners = " ".join(row.row.owners) if row.row else ""
    return PaneContent(lines, wording.short_name(row.test), owners)


class PlanPage(_TestListPage, ByCausePage):
    name = "Plan"
    panes = (
        Pane("Advice", _advice, open_results, share=2),
        HISTORY_PANE,
        _WHY_PANE,
        _ERRORS_PANE,
        _TREND_PANE,
    )

    def listing(self, selection: Selection, sort: str) -> Listing:
        rows = self.rows_of(found := plan_by_cause(selection))
        if self.incident_id:
            title = f"{count(len(rows), 'test')} that this incident broke"
        else:
            title = " · ".join(f"{n:,} to {action}" for action, n in count_actions(found).items())
        return Listing(title or "Plan", VIEWS["plan"].columns, rows, VIEWS["plan"].empty)

    def long_broken_check(self, selection: Selection) -> Callable[[Any], bool]:
        return lambda row: not row.entry and is_long_broken_apart_from_incidents(row.row)


class SlowPage(_TestListPage):
    name = "Slow"
    panes = (_DURATION_PANE, HISTORY_PANE, _MATRIX_PANE, _WHY_PANE, _ERRORS_PANE)
    sorts = ("mean", "p95", "max", "total")

    def listing(self, selection: Selection, sort: str) -> Listing:
        rows = sorted(slow.slowest(selection), key=lambda row: -getattr(row, f"{sort}_ms"))
        return Listing(VIEWS["slow"].title, VIEWS["slow"].columns, rows, VIEWS["slow"].empty)


def _chart_of_change(cursor: Cursor, width: int, height: int) -> PaneContent:
    pane = _DURATION_PANE if cursor.row.change.kind == "slower" else _TREND_PANE
    return pane.draw(cursor, width, height)


class ChangesPage(_TestListPage, ByCausePage):
    name = "Changes"
    sorts = tuple(changes.SORT_KEYS)
    panes = (
        Pane(
            "Suspects",
            lambda cursor, *_: PaneContent(
                details.change_lines(cursor.row), wording.short_name(cursor.row.test)
            ),
            open_results,
            share=2,
        ),
        HISTORY_PANE,
        _WHY_PANE,
        _ERRORS_PANE,
        Pane("Trend", _chart_of_change, open_results),
    )

    def listing(self, selection: Selection, sort: str) -> Listing:
        rows = self.rows_of(changes_by_cause(selection))
        leading = sum(isinstance(row, IncidentLine) for row in rows)
        rows[leading:] = sorted(rows[leading:], key=changes.SORT_KEYS[sort])
        for row in rows[leading:]:
            _ = row.suspects  # run git now, in the worker, not while drawing a row
        if self.incident_id:
            return Listing(count(len(rows), "change"), VIEWS["changes"].columns, rows)
        title = count(len(rows), "change") + wording.older_breakages(selection)
        if selection.history.window.left_out:
            title += " · w looks further back"
        return Listing(title, VIEWS["changes"].columns, rows, VIEWS["changes"].empty)

    def identity(self, row: Any) -> object:
        return row.test.test_id, row.change.kind, row.run.key

    def suspects(self, cursor: Cursor) -> list[Commit]:
        row: changes.ChangeRow = cursor.row
        return row.suspects
