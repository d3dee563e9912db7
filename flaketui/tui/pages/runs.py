"""The runs, each with its triage."""

from functools import partial
from typing import Any

from flaketui.history.selection import Selection
from flaketui.present import details, failed_tests, wording
from flaketui.present.chart import bars_that_fit, rate_bars
from flaketui.present.failed_tests import by_test, is_old_failure
from flaketui.present.failed_together import by_incident
from flaketui.present.registry import VIEWS
from flaketui.present.table import fit, table_lines
from flaketui.present.triage import headline
from flaketui.present.wording import folded
from flaketui.text import count
from flaketui.tui.page import Cursor, ExplorerPage, Listing, Pane, PaneContent
from flaketui.tui.pages.results import RunPage
from flaketui.tui.pages.tests import headline_rows
from flaketui.tui.pages.triage import failed_together_row, failures_of, open_run
from flaketui.views import runs
from flaketui.views.long_broken import fold, is_long_broken
from flaketui.views.suspects import commit_of
from flaketui.workspace.git import Commit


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
            Pane("Failed or flaked", self._chart),
        )

    def listing(self, selection: Selection, sort: str) -> Listing:
        rows = runs.runs(selection)
        if sort == "pass rate":
            rows.sort(key=lambda row: row.pass_rate or 0)
        counted = [row for row in rows if not row.run.is_trials]
        red = sum(row.counts.failed > 0 for row in counted)
        outages = count(sum(row.outage is not None for row in rows), "outage")
        title = f"{count(len(counted), 'run')} · {red:,} red · {outages}"
        leading = headline_rows(selection)
        return Listing(title, VIEWS["runs"].columns, [*leading, *rows], first_row=len(leading))

    def _failures(self, cursor: Cursor, width: int, _: int) -> PaneContent:
        if cursor.row.run.is_trials:
            note = "These are trials of a hunt, which count in no figure."
            return PaneContent([details.quiet(note)])
        rows = failures_of(cursor.selection, cursor.row.run)
        groups, others = by_incident(cursor.selection.history, rows)
        tests, long_broken = fold(by_test(others), partial(is_old_failure, cursor.selection))
        lines = details.outage_lines(cursor.row)
        for group in groups:
            lines.append(fit(failed_together_row(cursor.row.run.key, group).line(width), width))
        if tests:
            lines += table_lines(failed_tests.columns_for(tests), tests[:300], width)
        if long_broken:
            lines.append(details.quiet(folded(len(long_broken))))
        return PaneContent(
            lines or [details.quiet("No test failed.")], headline(rows, cursor.row.run.error)
        )

    def _chart(self, cursor: Cursor, width: int, height: int) -> PaneContent:
        selection = cursor.selection
        tests, long_broken = fold(selection.tests, is_long_broken)
        varying = selection.only(row.key for row in tests) if long_broken and tests else selection
        rows = runs.trouble_rates(varying, cursor.row.run, bars_that_fit(width))
        outages = sum(run.key in selection.history.outages for run, _ in rows)
        left_out = []
        if varying is not selection:
            left_out.append(count(len(long_broken), "long-broken test"))
        if outages:
            left_out.append(count(outages, "outage"))
        title = f"by run, without {' and '.join(left_out)}" if left_out else "by run"
        labels = [wording.date(run.started_at) for run, _ in rows]
        return PaneContent(rate_bars(labels, [rate for _, rate in rows], width, height), title)

    def identity(self, row: Any) -> object:
        return row.run.key

    def open(self, cursor: Cursor) -> ExplorerPage:
        return open_run(cursor)

    def has_suspects(self, cursor: Cursor) -> bool:
        return cursor.row.run.commit is not None

    def suspects(self, cursor: Cursor) -> list[Commit]:
        return commit_of(cursor.row.run)

    def searchable_text(self, row: Any) -> str:
        run = row.run
        parts = run.label, run.branch, run.commit, run.subject, run.author, row.error
        return " ".join(filter(None, (*parts, row.outage and "outage")))

    def url(self, cursor: Cursor) -> str | None:
        url: str | None = cursor.row.run.url
        return url

    def copied(self, cursor: Cursor) -> str | None:
        return str(cursor.row.run.commit or cursor.row.run.label)
