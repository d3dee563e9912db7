"""Counts by UTC day, and the series behind sparklines and charts."""

from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

from flaketui.analysis.grid import ran
from flaketui.analysis.verdicts import Assessment
from flaketui.model import PASSED, SuiteExecution
from flaketui.times import DAY, as_datetime, day
from flaketui.views.counts import Counts, count_by
from flaketui.views.selection import Selection
from flaketui.views.view import View, share


class Day(NamedTuple):
    start: int | None
    counts: Counts


class Series(NamedTuple):
    unit: str
    labels: list[str]
    rates: list[float | None]
    """The share of results that failed or were flaky. None where there is no result."""


def days(selection: Selection) -> list[Day]:
    counted = count_by(selection, selection.snapshot.grid.executions, _day_of)
    return [Day(start, counted[start]) for start in sorted(counted, key=lambda start: start or 0)]


def _day_of(execution: SuiteExecution) -> int | None:
    return execution.run.started_at and execution.run.started_at // DAY * DAY


def series(selection: Selection, most: int) -> Series:
    """By day, or by run for a short history, in at most `most` steps."""
    grid = selection.snapshot.grid
    dated = {each.start: each.counts for each in days(selection) if each.start}
    if len(dated) >= 5:
        starts = range(min(dated), max(dated) + 1, DAY)
        unit, labels = "day", [day(start) for start in starts]
        counts = [dated.get(start, Counts()) for start in starts]
    else:
        by_run = count_by(selection, grid.executions, lambda execution: execution.run.key)
        unit, labels = "run", [f"run {number}" for number in range(1, len(grid.runs) + 1)]
        counts = [by_run.get(run.key, Counts()) for run in grid.runs]
    size = -(-len(counts) // most) or 1
    steps = [counts[start : start + size] for start in range(0, len(counts), size)]
    rates = [
        share(sum(each.bad for each in step), sum(each.results for each in step)) for step in steps
    ]
    return Series(unit if size == 1 else f"{size} {unit}s", labels[::size], rates)


def spark(assessment: Assessment, steps: int) -> list[float | None]:
    """The window's runs in equal parts, so that every test's line spans the same runs."""
    runs = len(assessment.grid.runs)
    steps = min(steps, runs)
    edges = [runs * step // steps for step in range(steps + 1)] if steps else []
    results, passes = [0] * steps, [0] * steps
    for history, row in assessment.grid.rows(assessment.key):
        for step, (start, end) in enumerate(
            pairwise(bisect_left(history.order, edge) for edge in edges)
        ):
            results[step] += ran(row[start:end])
            passes[step] += row.count(PASSED, start, end)
    return [share(total - good, total) for total, good in zip(results, passes, strict=True)]


VIEW: View[Day] = View(
    "trend",
    days,
    {
        "day": lambda row: row.start and as_datetime(row.start).date().isoformat(),
        "results": lambda row: row.counts.results,
        "flakes": lambda row: row.counts.flakes,
        "failures": lambda row: row.counts.failed,
        "rate": lambda row: share(row.counts.flakes, row.counts.results),
    },
)
