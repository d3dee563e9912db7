"""The runs, each with its triage."""

from functools import partial
from typing import Any

from flaketui.present import details, failed_tests, wording
from flaketui.present.chart import chart, steps_that_fit
from flaketui.present.failed_tests import by_test, is_old_failure
from flaketui.present.registry import VIEWS
from flaketui.present.triage import headline
from flaketui.text import count
from flaketui.tui.page import Drawing, Listing, Page, Pane, Spot
from flaketui.tui.result_pages import RunPage
from flaketui.tui.triage_pages import open_run, table_lines
from flaketui.views import runs
from flaketui.views.long_broken import fold, folded, is_long_broken
from flaketui.views.selection import Selection
from flaketui.views.trend import Series
from flaketui.views.triage import triage_build


class RunsPage(Page):
    name = "Runs"
    sorts = ("newest", "pass rate")
    has_words = True

    def __init__(self) -> None:
        self.panes = (
            Pane("Triage", self._failures, self.open, share=4),
            Pane(
                "Run",
                lambda spot, *_: Drawing(details.run_lines(spot.row)),
                lambda spot: RunPage(spot.row.run.key, spot.row.run.label),
                share=2,
            ),
            Pane("Failed or flaked", self._trouble),
        )

    def listing(self, selection: Selection, sort: str) -> Listing:
        rows = runs.runs(selection)
        if sort == "pass rate":
            rows.sort(key=lambda row: row.pass_rate or 0)
        counted = [row for row in rows if not row.run.is_trials]
        red = sum(row.counts.failed > 0 for row in counted)
        outages = count(sum(row.outage is not None for row in rows), "outage")
        return Listing(
            f"{count(len(counted), 'run')} · {red:,} red · {outages}", VIEWS["runs"].columns, rows
        )

    def _failures(self, spot: Spot, width: int, _: int) -> Drawing:
        if spot.row.run.is_trials:
            return Drawing([details.quiet("These are trials of a hunt, which count in no figure.")])
        rows = triage_build(spot.selection, spot.row.run)
        tests, old = fold(by_test(rows), partial(is_old_failure, spot.selection))
        lines = details.outage_lines(spot.row)
        lines += table_lines(failed_tests.COLUMNS, tests[:300], width) if tests else []
        lines += [details.quiet(folded(len(old)))] * bool(old)
        return Drawing(
            lines or [details.quiet("No test failed.")], headline(rows, spot.row.run.error)
        )

    def _trouble(self, spot: Spot, width: int, height: int) -> Drawing:
        selection = spot.selection
        tests, old = fold(selection.tests, is_long_broken)
        varying = selection.only(row.key for row in tests) if old and tests else selection
        rows = runs.trouble_rates(varying, spot.row.run, steps_that_fit(width))
        outages = sum(run.key in selection.snapshot.outages for run, _ in rows)
        aside = [count(len(old), "long-broken test")] * (varying is not selection)
        aside += [count(outages, "outage")] * bool(outages)
        title = f"by run, without {' and '.join(aside)}" if aside else "by run"
        rates = [rate for _, rate in rows]
        if len(rows) < 2 or height < 5:
            return Drawing([wording.sparkline(rates)], title)
        series = Series("run", [wording.date(run.started_at) for run, _ in rows], rates)
        return Drawing(chart(series, width, height), title)

    def identity(self, row: Any) -> object:
        return row.run.key

    def open(self, spot: Spot) -> Page:
        return open_run(spot)

    def words(self, row: Any) -> str:
        run = row.run
        parts = run.label, run.branch, run.commit, run.subject, run.author, row.error
        return " ".join(filter(None, (*parts, row.outage and "outage")))

    def url(self, spot: Spot) -> str | None:
        url: str | None = spot.row.run.url
        return url

    def copied(self, spot: Spot) -> str | None:
        return str(spot.row.run.commit or spot.row.run.label)
