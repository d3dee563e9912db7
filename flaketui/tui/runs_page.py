"""The runs, each with its triage."""

from typing import Any

from flaketui.present import columns, details, wording
from flaketui.present.chart import chart, steps_that_fit
from flaketui.present.triage import COLUMNS as TRIAGE_COLUMNS
from flaketui.present.triage import headline
from flaketui.text import count
from flaketui.tui.page import Drawing, Listing, Page, Pane, Spot
from flaketui.tui.result_pages import RunPage
from flaketui.tui.triage_pages import open_run, table_lines
from flaketui.views import runs, triage
from flaketui.views.selection import Selection
from flaketui.views.trend import Series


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
            Pane("Pass rate", self._pass_rates),
        )

    def listing(self, selection: Selection, sort: str) -> Listing:
        rows = runs.runs(selection)
        if sort == "pass rate":
            rows.sort(key=lambda row: row.pass_rate or 0)
        red = sum(row.counts.failed > 0 for row in rows)
        outages = count(sum(row.outage is not None for row in rows), "outage")
        return Listing(f"{count(len(rows), 'run')} · {red:,} red · {outages}", columns.RUNS, rows)

    def _failures(self, spot: Spot, width: int, _: int) -> Drawing:
        rows = triage.triage(spot.selection, spot.row.run)
        lines = details.outage_lines(spot.row)
        lines += table_lines(TRIAGE_COLUMNS, rows[:300], width) if rows else []
        return Drawing(lines or [details.quiet("No test failed.")], headline(rows))

    def _pass_rates(self, spot: Spot, width: int, height: int) -> Drawing:
        rows = runs.pass_rates(spot.selection, spot.row.run, steps_that_fit(width))
        if len(rows) < 2 or height < 5:
            return Drawing([wording.sparkline(rate for _, rate in rows)])
        series = Series(
            "run", [wording.date(run.started_at) for run, _ in rows], [rate for _, rate in rows]
        )
        return Drawing(chart(series, width, height, "good"), "by run")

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
