"""Counts by UTC day, and the series behind sparklines and charts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from flaketui.analysis.changes import Change
from flaketui.history.selection import Selection
from flaketui.model import Environment, Run, SuiteExecution
from flaketui.text import count
from flaketui.times import DAY, as_datetime, day
from flaketui.views.counts import Counts, count_by
from flaketui.views.view import View, share

# With fewer days of results than this, a chart's x axis counts runs.
_MIN_DAYS = 5
# A rate from one or two results only jumps between 0% and 100%, so days are pooled until a point
# has this many results, but not into fewer points than `_MIN_POINTS`.
_RESULTS_PER_POINT, _MIN_POINTS = 5, 10
_MIN_POINTS_WHEN_CROWDED = 6


class Day(NamedTuple):
    start: int | None
    counts: Counts


class Measurement(NamedTuple):
    """A sum over an execution's results: how many failed or flaked, or how long they took."""

    execution: SuiteExecution
    total: int
    results: int


class Series(NamedTuple):
    """One line of a chart."""

    name: str
    values: list[float | None]
    """A mean per result for each step, or None where the step has no result."""


class ChangeMark(NamedTuple):
    position: int
    name: str
    """The kind of change, or a count where several kinds share the position."""


class ChartData(NamedTuple):
    """A position on the x axis is a day or a run. A step is the positions behind one point."""

    labels: list[str]
    """For each position."""
    steps: list[range]
    step_name: str
    """Such as "day" or "about 3 runs"."""
    series: list[Series]
    """One for each environment, the highest first."""
    overall: list[float | None]
    changes: list[ChangeMark]


def days(selection: Selection) -> list[Day]:
    counted = count_by(selection, selection.history.grid.executions, _day_of)
    return [Day(start, counted[start]) for start in sorted(counted, key=lambda start: start or 0)]


def _day_of(execution: SuiteExecution) -> int | None:
    return execution.run.started_at and execution.run.started_at // DAY * DAY


def rate_chart_data(selection: Selection, max_points: int, max_lines: int) -> ChartData:
    """The share of results that failed or flaked."""
    executions = selection.history.grid.executions
    counted = count_by(selection, executions, lambda execution: execution.key)
    measurements = [
        Measurement(execution, counts.bad, counts.results)
        for execution in executions
        if (counts := counted.get(execution.key)) and counts.results
    ]
    changes = [change for row in selection.troubled for change in row.changes]
    return chart_data(selection.history.grid.runs, measurements, changes, max_points, max_lines)


def chart_data(
    runs: Sequence[Run],
    measurements: Sequence[Measurement],
    changes: Iterable[Change],
    max_points: int,
    max_lines: int,
) -> ChartData:
    """Environments that do not fit in `max_lines` are pooled into the last line."""
    unit, labels, positions = _x_axis(runs, measurements)
    measurements = [each for each in measurements if each.execution.run.key in positions]
    if len({positions[each.execution.run.key] for each in measurements}) < 2:
        return ChartData(labels, [], unit, [], [], [])
    groups = _by_environment(measurements, max_lines)
    marks = _change_marks(changes, positions)

    results_per_position = sum(each.results for each in measurements) / len(groups) / len(labels)
    pooled = min(ceil(_RESULTS_PER_POINT / results_per_position), len(labels) // _MIN_POINTS)
    # The more lines there are, the fewer points each gets, or they would be one tangle.
    points = min(max(max_points // len(groups), _MIN_POINTS_WHEN_CROWDED), max_points)
    size = max(pooled, ceil(len(labels) / points))
    # A step that spanned a change would blur it. With many changes, the steps stay even.
    cuts = [mark.position for mark in marks] if len(marks) <= len(labels) // size // 2 else []
    steps = _steps(len(labels), size, cuts)
    step_at = [index for index, step in enumerate(steps) for _ in step]

    def means(group: Iterable[Measurement]) -> list[float | None]:
        totals, results = [0] * len(steps), [0] * len(steps)
        for each in group:
            step = step_at[positions[each.execution.run.key]]
            totals[step] += each.total
            results[step] += each.results
        return list(map(share, totals, results))

    if size == 1:
        step_name = unit
    elif all(len(step) == size for step in steps):
        step_name = count(size, unit)
    else:
        step_name = f"about {count(size, unit)}"
    series = [Series(name, means(group)) for name, group in groups]
    return ChartData(labels, steps, step_name, series, means(measurements), marks)


def _x_axis(
    runs: Sequence[Run], measurements: Sequence[Measurement]
) -> tuple[str, list[str], dict[int, int]]:
    """The unit, each position's label, and each run's position by the run's key."""
    dated = {start for each in measurements if (start := _day_of(each.execution))}
    if len(dated) < _MIN_DAYS:
        labels = [f"run {number}" for number in range(1, len(runs) + 1)]
        return "run", labels, {run.key: position for position, run in enumerate(runs)}
    first, end = min(dated), max(dated) + DAY
    positions = {
        run.key: (run.started_at - first) // DAY
        for run in runs
        if run.started_at and first <= run.started_at < end
    }
    return "day", [day(start) for start in range(first, end, DAY)], positions


def _by_environment(
    measurements: Sequence[Measurement], max_lines: int
) -> list[tuple[str, list[Measurement]]]:
    """Each line's name and measurements, the highest mean first."""
    groups: dict[Environment, list[Measurement]] = defaultdict(list)
    for each in measurements:
        groups[each.execution.environment].append(each)

    def rank(environment: Environment) -> tuple[float, str]:
        own = groups[environment]
        mean = sum(each.total for each in own) / sum(each.results for each in own)
        return -mean, environment.label

    ranked = sorted(groups, key=rank)
    unnamed = "unknown" if len(ranked) > 1 else ""
    lines = [(each.label or unnamed, groups[each]) for each in ranked]
    if len(lines) <= max_lines:
        return lines
    kept, others = lines[: max_lines - 1], lines[max_lines - 1 :]
    name = f"{len(others):,} others" if kept else f"all {len(others):,} environments"
    return [*kept, (name, [each for _, group in others for each in group])]


def _change_marks(changes: Iterable[Change], positions: dict[int, int]) -> list[ChangeMark]:
    kinds: dict[int, Counter[str]] = defaultdict(Counter)
    for change in changes:
        if change.at.key in positions:
            kinds[positions[change.at.key]][change.kind] += 1
    return [
        ChangeMark(position, next(iter(own)) if len(own) == 1 else count(own.total(), "change"))
        for position, own in sorted(kinds.items())
    ]


def _steps(positions: int, size: int, cuts: Iterable[int]) -> list[range]:
    """Divides the positions into steps of at most `size`, starting a new one at each cut."""
    steps = []
    for start, end in pairwise(sorted({0, *cuts, positions})):
        parts = ceil((end - start) / size)
        edges = [start + (end - start) * part // parts for part in range(parts + 1)]
        steps += [range(low, high) for low, high in pairwise(edges)]
    return steps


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
