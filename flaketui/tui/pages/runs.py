"""The runs, each with its triage."""

from functools import partial
from typing import Any

from flaketui.present import details, failed_tests, wording
from flaketui.present.chart import chart, steps_that_fit
from flaketui.present.failed_tests import by_test, is_old_failure
from flaketui.present.registry import VIEWS
from flaketui.present.triage import headline
from flaketui.text import count
from flaketui.tui.page import Cursor, ExplorerPage, Listing, Pane, PaneContent
from flaketui.tui.pages.results import RunPage
from flaketui.tui.pages.triage import open_run, table_lines
from flaketui.views import runs
from flaketui.views.long_broken import fold, folded, is_long_broken
from flaketui.views.selection import Selection
from flaketui.views.trend import Series
from flaketui.views.triage import triage_build


class RunsPage(ExplorerPage):
    name = "Runs"
    sorts = ("newest", "pass rate")
    searches_rows = True

    def __init__(self) -> None:
        self.panes = (
            Pane("Triage", self._failures, self.open, share=4),
            Pane(
                "Run",
                lambda cursor, *_: PaneContent(details.run_lines(cursor.row)),
                lambda cursor: RunPage(cursor.row.run.key, cursor.row.run.label),
                share=2,
            ),
            Pane("Failed or flaked", self._trouble),
        )

    def listing(self, selection: Selection, sort: str) -> Listing:
        rows = runs.runs(selection)
        if sort == "pass rate":
            rows.sort(key=lambda row: row.pass_rate or 0)
        red = sum(row.counts.failed > 0 for row in rows)
        outages = count(sum(row.outage is not None for row in rows), "outage")
        return Listing(
            f"{count(len(rows), 'run')} · {red:,} red · {outages}", VIEWS["runs"].columns, rows
        )

    def _failures(self, cursor: Cursor, width: int, _: int) -> PaneContent:
        rows = triage_build(cursor.selection, cursor.row.run)
        tests, old = fold(by_test(rows), partial(is_old_failure, cursor.selection))
        lines = details.outage_lines(cursor.row)
        lines += table_lines(failed_tests.COLUMNS, tests[:300], width) if tests else []
        lines += [details.quiet(folded(len(old)))] * bool(old)
        return PaneContent(lines or [details.quiet("No test failed.")], headline(rows))

    def _trouble(self, cursor: Cursor, width: int, height: int) -> PaneContent:
        selection = cursor.selection
        tests, old = fold(selection.tests, is_long_broken)
        varying = selection.only(row.key for row in tests) if old and tests else selection
        rows = runs.trouble_rates(varying, cursor.row.run, steps_that_fit(width))
        outages = sum(run.key in selection.snapshot.outages for run, _ in rows)
        aside = [count(len(old), "long-broken test")] * (varying is not selection)
        aside += [count(outages, "outage")] * bool(outages)
        title = f"by run, without {' and '.join(aside)}" if aside else "by run"
        rates = [rate for _, rate in rows]
        if len(rows) < 2 or height < 5:
            return PaneContent([wording.sparkline(rates)], title)
        series = Series("run", [wording.date(run.started_at) for run, _ in rows], rates)
        return PaneContent(chart(series, width, height), title)

    def identity(self, row: Any) -> object:
        return row.run.key

    def open(self, cursor: Cursor) -> ExplorerPage:
        return open_run(cursor)

    def searchable_text(self, row: Any) -> str:
        run = row.run
        parts = run.label, run.branch, run.commit, run.subject, run.author, row.error
        return " ".join(filter(None, (*parts, row.outage and "outage")))

    def url(self, cursor: Cursor) -> str | None:
        url: str | None = cursor.row.run.url
        return url

    def copied(self, cursor: Cursor) -> str | None:
        return str(cursor.row.run.commit or cursor.row.run.label)
