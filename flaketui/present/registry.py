"""The list of views. The explorer, `export`, the report and the MCP server all read this table.

An entry here gives a view its tab, its line of help and every export format.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from flaketui.history.results import ResultRow
from flaketui.history.selection import Selection
from flaketui.present import columns, digest, leaderboard, matrix, triage, wording
from flaketui.present.table import Column
from flaketui.views import (
    accuracy,
    changes,
    errors,
    heatmap,
    incidents,
    plan,
    results,
    runs,
    screens,
    slow,
    tests,
    trend,
)
from flaketui.views.by_cause import ByCause, changes_by_cause, plan_by_cause, runs_by_cause
from flaketui.views.digest import VIEW as DIGEST
from flaketui.views.digest import compare
from flaketui.views.triage import VIEW as TRIAGE
from flaketui.views.view import Json, View

Table = tuple[str, Sequence[Column[Any]], Iterable[Any]]
"""A title, columns and rows."""


@dataclass(frozen=True)
class ViewSpec:
    data: View[Any]
    """Its name, and its rows and fields in the machine formats."""
    label: str
    help: str
    columns: Sequence[Column[Any]] = ()
    key: str = ""
    """Its tab in the explorer. A view with none is reached from the palette."""
    title: str = ""
    """Its heading, where the label is too short."""
    subtitle: Callable[[Selection], str] = lambda _: ""
    empty: str = "Nothing to show."
    rows: Callable[[Selection], Iterable[Any]] | None = None
    """The table's rows, if they differ from those of the machine formats."""
    count_rows: Callable[[Selection], int] | None = None
    """How many rows the table has, where they are made one at a time and are too many to count."""
    build_table: Callable[[Selection], Table] | None = None
    """Builds the whole table, if its title or columns depend on the data."""
    by_cause: Callable[[Selection], ByCause] | None = None
    """For people: the incidents that lead the view, and the rows that are left."""
    figures: Callable[[Selection], Json] | None = None
    """Extra top-level fields of its JSON."""
    text: Callable[[Selection, int | None], Iterator[str]] | None = None
    markdown: Callable[[Selection, int | None], Iterator[str]] | None = None
    """`text` and `markdown` replace the table with a whole document. They are given --limit."""

    @property
    def name(self) -> str:
        return self.data.name

    def table(self, selection: Selection) -> Table:
        if self.build_table:
            return self.build_table(selection)
        return self.heading(selection), self.columns, (self.rows or self.data.rows)(selection)

    def heading(self, selection: Selection) -> str:
        return (self.title or self.label) + self.subtitle(selection)


def _newest_first(selection: Selection) -> Iterator[ResultRow]:
    for row in selection.tests:
        yield from reversed(list(results.by_test(selection.only([row.key]))))


_ENTRIES = (
    ViewSpec(
        tests.VIEW, "Tests", "Every test, flakes first by the time that they waste",
        leaderboard.COLUMNS, key="1", rows=Selection.leaderboard,
        count_rows=lambda selection: selection.totals.tests,
    ),
    ViewSpec(
        errors.VIEW, "Errors", "Failures grouped by their error", columns.ERRORS, key="2",
        rows=errors.groups, empty="No test failed in this window.",
    ),
    ViewSpec(
        heatmap.VIEW, "Matrix", "Results that failed or flaked, by two environment keys", key="3",
        build_table=matrix.table, empty="No results outside outages.",
    ),
    ViewSpec(
        runs.VIEW, "Runs", "Runs with their failures, and outages", columns.RUNS, key="4",
        by_cause=runs_by_cause,
    ),
    ViewSpec(
        plan.VIEW, "Plan", "What to quarantine, release, fix or watch", columns.PLAN, key="5",
        by_cause=plan_by_cause, empty="Nothing to quarantine, fix or release.",
    ),
    ViewSpec(
        slow.VIEW, "Slow", "Mean, p95 and maximum duration", columns.SLOW, key="6",
        title="Slowest tests", empty="The reports give no durations.",
    ),
    ViewSpec(
        changes.VIEW, "Changes", "What broke, or got worse, better or slower, and the suspects",
        columns.CHANGES, key="7", by_cause=changes_by_cause,
        subtitle=wording.older_breakages,
        empty="No test's failure rate or speed has clearly changed in this window.",
    ),
    ViewSpec(
        screens.VIEW, "Visual", "Screenshots that differ", columns.SCREENS, key="8",
        title="Screenshots",
        empty="No screenshot differs. They come from `flaketui visual` and from Playwright.",
    ),
    ViewSpec(
        DIGEST, "Digest", "This week, or this window, against the one before", digest.EVENTS,
        key="9", empty=digest.NO_EVENTS, figures=lambda selection: compare(selection).public(),
        text=digest.text, markdown=digest.markdown,
    ),
    ViewSpec(
        incidents.VIEW, "Incidents", "Causes that made many tests fail, and outages",
        columns.INCIDENTS, empty="No cause made many tests fail in this window.",
    ),
    ViewSpec(
        TRIAGE, "Triage", "The newest run's failures: new or known, and the likely cause",
        triage.COLUMNS, title="Failures of the newest run",
        empty="No test failed in the newest run.",
    ),
    ViewSpec(
        results.HISTORY, "History", "Each result, test by test", columns.RESULTS,
        rows=_newest_first, count_rows=results.count_results,
    ),
    ViewSpec(
        results.VIEW, "Results", "Each result, run by run", columns.RESULTS,
        count_rows=results.count_results,
    ),
    ViewSpec(
        trend.VIEW, "Trend", "Flakes and failures by day", columns.DAYS,
        rows=lambda selection: reversed(trend.days(selection)),
    ),
    ViewSpec(
        accuracy.VIEW, "Accuracy", "How often triage agreed with your conclusions",
        triage.ACCURACY, title="Triage against engineers' conclusions",
        empty="No conclusions yet: record one with `flaketui label TEST LABEL`.",
    ),
)  # fmt: skip
VIEWS = {entry.name: entry for entry in _ENTRIES}
TABS = [entry for entry in _ENTRIES if entry.key]
SUMMARY = ("tests", "changes", "heatmap", "errors", "trend", "runs", "slow", "plan")
"""The views that `export` prints when none is named."""
