"""A test's history lines. Every environment shares one time axis, so a column is one run."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from flaketui.history.selection import TestRow
from flaketui.model import ABSENT, Environment
from flaketui.present import wording
from flaketui.present.table import fit


class HistoryColumn(NamedTuple):
    run: int
    """The run's position in the window."""
    result: int
    """Counts the test's results in that run from 0. A change mark comes before them, at -1."""


class HistoryLines(NamedTuple):
    lines: list[Text]
    """The worst environment first."""
    axis: Text
    """The dates of the first and last columns."""


def history_lines(row: TestRow, width: int) -> HistoryLines:
    symbols = symbols_of(row)
    verdicts = {each.environment: each.verdict for each in row.assessment.environments}
    # If all environments have the same verdict, the test's verdict above already gives it.
    differ = len(set(verdicts.values())) > 1 and width >= 50
    label_width = min(max((cell_len(each.label) for each in symbols), default=0), width // 3)
    verdict_width = max(map(len, verdicts.values())) + 1 if differ else 0
    gap = 1 if label_width else 0
    margin = label_width + gap + verdict_width
    columns = sorted({column for marks in symbols.values() for column in marks})
    cut = len(columns) > width - margin
    columns = columns[-max(width - margin - 1, 1) :] if cut else columns
    lines = []

    def worst_first(environment: Environment) -> tuple[int, str]:
        return -sum(mark in "x~" for mark in symbols[environment].values()), environment.label

    for environment in sorted(symbols, key=worst_first):
        marks = symbols[environment]
        label = fit(Text(environment.label, "quiet"), label_width, keep_end=True)
        verdict = verdicts.get(environment, "") if differ else ""
        older = ""
        if cut:
            older = "‹" if min(marks) < columns[0] else " "
        lines.append(
            Text.assemble(
                label,
                " " * (label_width - label.cell_len + gap),
                (verdict.ljust(verdict_width), wording.VERDICT_STYLES.get(verdict, "quiet")),
                wording.marks(
                    older + "".join(marks.get(column, " ") for column in columns).rstrip()
                ),
            )
        )
    return HistoryLines(lines, _axis(row, columns, margin + 1 if cut else margin))


@cache
def _first_column(run: int) -> HistoryColumn:
    return HistoryColumn(run, 0)


def symbols_of(row: TestRow) -> dict[Environment, dict[HistoryColumn, str]]:
    history = row.history
    order = history.grid.order
    symbols: dict[Environment, dict[HistoryColumn, str]] = defaultdict(dict)
    key, outages = row.key, history.outages
    for execution in history.executions:
        run, marks = execution.run, execution.marks
        if run.kind != "experiment" and key < len(marks) and marks[key] != ABSENT:
            own, column = symbols[execution.environment], _first_column(order[run.key])
            if column in own:  # a repeat or a namesake, which follows the last one
                column = HistoryColumn(column.run, next(reversed(own)).result + 1)
            own[column] = "!" if run.key in outages else chr(marks[key])
    for change in row.changes:
        for environment in symbols.keys() & change.environments:
            symbols[environment][HistoryColumn(order[change.at.key], -1)] = "|"
    return symbols


def _axis(row: TestRow, columns: list[HistoryColumn], margin: int) -> Text:
    times = [row.history.grid.runs[run].started_at for run, _ in columns[:1] + columns[-1:]]
    if not times or None in times:
        return Text()
    first, last = map(wording.date, times)
    if first == last:
        first, last = (wording.moment(time)[-5:] for time in times)
    gap = len(columns) - len(first) - len(last)
    return Text(
        f"{' ' * margin}{first}{' ' * gap}{last}" if gap > 0 and first != last else "", "quiet"
    )
