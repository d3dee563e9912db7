"""A test's history lines. Every environment shares one time axis, so a column is one run."""

from collections import defaultdict
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from flaketui.model import ABSENT, Environment
from flaketui.present import wording
from flaketui.present.table import fit
from flaketui.views.selection import TestRow

Place = tuple[int, int]
"""A run's position, and which of its results this is. A change comes before them, at -1."""


class HistoryLines(NamedTuple):
    lines: list[Text]
    """The worst environment first."""
    axis: Text
    """The dates of the first and last columns."""


def history_lines(row: TestRow, width: int) -> HistoryLines:
    symbols = symbols_of(row)
    verdicts = {each.environment: each.verdict for each in row.assessment.environments}
    # Where all environments agree, the test's own verdict has said it.
    differ = len(set(verdicts.values())) > 1 and width >= 50
    named = min(max((cell_len(each.label) for each in symbols), default=0), width // 3)
    judged = max(map(len, verdicts.values())) + 1 if differ else 0
    margin = named + bool(named) + judged
    places = sorted({place for marks in symbols.values() for place in marks})
    cut = len(places) > width - margin
    places = places[-max(width - margin - 1, 1) :] if cut else places
    lines = []
    for environment, marks in sorted(
        symbols.items(),
        key=lambda each: (-sum(mark in "x~" for mark in each[1].values()), each[0].label),
    ):
        label = fit(Text(environment.label, "quiet"), named, keep_end=True)
        verdict = verdicts.get(environment, "") if differ else ""
        older = ("‹" if min(marks) < places[0] else " ") * cut
        lines.append(
            Text.assemble(
                label,
                " " * (named - label.cell_len + bool(named)),
                (verdict.ljust(judged), wording.VERDICT_STYLES.get(verdict, "quiet")),
                wording.marks(older + "".join(marks.get(place, " ") for place in places).rstrip()),
            )
        )
    return HistoryLines(lines, _axis(row, places, margin + cut))


def symbols_of(row: TestRow) -> dict[Environment, dict[Place, str]]:
    snapshot = row.snapshot
    order = snapshot.grid.order
    symbols: dict[Environment, dict[Place, str]] = defaultdict(dict)
    key, outages = row.key, snapshot.outages
    for execution in snapshot.executions:
        run, marks = execution.run, execution.marks
        if run.kind != "experiment" and key < len(marks) and marks[key] != ABSENT:
            own, place = symbols[execution.environment], (order[run.key], 0)
            if place in own:  # a repeat or a namesake, which follows the last one
                place = place[0], next(reversed(own))[1] + 1
            own[place] = "!" if run.key in outages else chr(marks[key])
    for change in row.changes:
        for environment in symbols.keys() & change.environments:
            symbols[environment][order[change.at.key], -1] = "|"
    return symbols


def _axis(row: TestRow, places: list[Place], margin: int) -> Text:
    times = [row.snapshot.grid.runs[run].started_at for run, _ in places[:1] + places[-1:]]
    if not times or None in times:
        return Text()
    first, last = map(wording.date, times)
    if first == last:
        first, last = (wording.moment(time)[-5:] for time in times)
    gap = len(places) - len(first) - len(last)
    return Text(
        f"{' ' * margin}{first}{' ' * gap}{last}" if gap > 0 and first != last else "", "quiet"
    )
