"""A view as a titled table, for the formats that people read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from rich.text import Text

from flaketui.present import columns, triage, wording
from flaketui.present.matrix import matrix_of, title_of
from flaketui.present.table import Column
from flaketui.present.wording import NOTHING
from flaketui.views.catalogue import VIEWS
from flaketui.views.errors import groups
from flaketui.views.heatmap import cells
from flaketui.views.selection import Selection

SUMMARY = ("tests", "changes", "heatmap", "errors", "trend", "runs", "slow", "plan")


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    columns: Sequence[Column[Any]]
    rows: list[Any]
    more: bool
    empty: str

    def cells(self) -> tuple[list[Column[Any]], list[list[Text]]]:
        """Without the columns that have nothing to say."""
        by_column = [(each, [each.export(row) for row in self.rows]) for each in self.columns]
        kept = [
            (column, cells)
            for column, cells in by_column
            if any(each.plain.strip(NOTHING) for each in cells)
        ]
        return [column for column, _ in kept], [
            list(row) for row in zip(*(c for _, c in kept), strict=True)
        ]


TITLES = {
    "tests": "Tests",
    "history": "History",
    "results": "Results",
    "heatmap": "results that failed or flaked",
    "errors": "Errors",
    "trend": "Trend",
    "slow": "Slowest tests",
    "runs": "Runs",
    "changes": "Changes",
    "plan": "Plan",
    "triage": "Failures of the newest run",
    "screens": "Screenshots",
    "accuracy": "Triage against engineers' conclusions",
}
EMPTY = {
    "errors": "No test failed in this window.",
    "triage": "No test failed in the newest run.",
    "accuracy": "No conclusions yet: record one with `flaketui label TEST LABEL`.",
    "screens": "No screenshot differs. They come from `flaketui visual` and from Playwright.",
    "slow": "The reports give no durations.",
    "changes": "No test's failure rate or speed has clearly changed in this window.",
    "plan": "Nothing to quarantine, fix or release.",
}
_COLUMNS: dict[str, Sequence[Column[Any]]] = {
    "tests": columns.TESTS,
    "history": columns.RESULTS,
    "results": columns.RESULTS,
    "errors": columns.ERRORS,
    "trend": columns.DAYS,
    "slow": columns.SLOW,
    "runs": columns.RUNS,
    "changes": columns.CHANGES,
    "plan": columns.PLAN,
    "screens": columns.SCREENS,
    "triage": triage.COLUMNS,
    "accuracy": triage.ACCURACY,
}
# Where people want other rows than programs do: families, and the newest first.
_ROWS: dict[str, Callable[[Selection], Iterable[Any]]] = {
    "errors": groups,
    "trend": lambda selection: reversed(list(VIEWS["trend"].rows(selection))),
    "history": lambda selection: (
        result
        for row in selection.tests
        for result in reversed(list(VIEWS["history"].rows(selection.only([row.key]))))
    ),
}


def section(name: str, selection: Selection, limit: int | None) -> Section:
    empty = why_empty(selection) or EMPTY.get(name, "Nothing to show.")
    if name == "heatmap":
        found = cells(selection)
        return Section(name, f"{title_of(found)}: {TITLES[name]}", *matrix_of(found), False, empty)
    rows = list(islice(_ROWS.get(name, VIEWS[name].rows)(selection), limit and limit + 1))
    more = limit is not None and len(rows) > limit
    title = TITLES[name] + (wording.older_breakages(selection) if name == "changes" else "")
    return Section(name, title, _COLUMNS[name], rows[:limit], more, empty)


def why_empty(selection: Selection) -> str | None:
    """Why there are no tests at all, if so, and what to do about it."""
    window = selection.snapshot.window
    if selection.tests:
        return None
    if not window.runs and not window.left_out:
        return "No results yet. Run `flaketui import test-results/`, or try `flaketui demo`."
    if not window.runs and window.since.until:
        return f"No run in this window, which ends {wording.date(window.end)}. Move --until."
    if not window.runs:
        return f"No run in this window ({window.since.label}). Widen it with --since all."
    if selection.narrowed or selection.snapshot.scope.terms:
        return "No test matches the filter."
    return "No test ran: the runner failed. See the runs."
