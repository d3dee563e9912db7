"""A race for people: its diagnosis, and the two timelines side by side."""

import re
from itertools import groupby

from rich.text import Text

from flaketui.present.table import fit
from flaketui.text import count
from flaketui.trace_timeline import Call, PageChange, Request, Role
from flaketui.triage.alignment import AlignedRow, Entry, align
from flaketui.triage.causes import FailureCase, diagnose
from flaketui.triage.race_summary import other_differences
from flaketui.triage.traced_attempts import KEEP_BOTH

LEGEND = "> first difference  ! differs  ← answer  + appeared"
_CONTEXT_ROWS = 4
_MOST_DIFFERENCES = 5
_TIME_WIDTH = 6
_BY_ROLE = re.compile(r"getByRole\('(\w+)', \{ name: (.*?)(?:, exact: true)? \}\)")
_OTHER_LOCATOR = re.compile(r"\b(?:getBy\w+|locator)\(('[^']*')\)")


def diagnosis_lines(case: FailureCase) -> list[Text]:
    lines = []
    if race := diagnose(case):
        lines.append(Text.assemble((race.kind, "heading"), f"  {race.evidence}"))
        lines.append(Text.assemble(("Fix", "quiet"), f"  {race.fix}"))
    elif case.failed_again and not case.also_passes:
        lines.append(Text("No diagnosis: it failed each time, and a race does not.", "heading"))
    else:
        lines.append(Text("No diagnosis: the trace shows none of the known races.", "heading"))
    return lines


def difference_lines(case: FailureCase) -> list[Text]:
    if not case.comparison or not case.comparison.passing:
        advice = f"There is no passing trace to compare. To keep a retry's, set {KEEP_BOTH}."
        return [] if case.failed_again and not case.also_passes else [Text(advice, "quiet")]
    others = other_differences(case)
    if not others:
        return [] if diagnose(case) else [Text("Nothing happened in a different order.")]
    lines = [Text("Other differences" if diagnose(case) else "Differences", "heading")]
    lines += [Text(each.sentence) for each in others[:_MOST_DIFFERENCES]]
    if left := len(others[_MOST_DIFFERENCES:]):
        lines.append(Text(f"… and {left:,} more.", "quiet"))
    return lines


def timeline_lines(case: FailureCase, width: int, lead_in: int = _CONTEXT_ROWS) -> list[Text]:
    """Rows far from any difference are folded, and all but `lead_in` of those before the first."""
    if not (comparison := case.comparison):
        return []
    race = diagnose(case)
    rows = align(comparison, race.event if race else None)
    side = (width - 5) // 2 if comparison.passing else width - 2
    heads = [Text(f"{'ms':>{_TIME_WIDTH}} {name}", "heading") for name in ("Failing", "Passing")]
    lines = [_line(Text(" "), heads[: 2 if comparison.passing else 1], side)]
    for shown, group in groupby(zip(_shown(rows, lead_in), rows, strict=True), lambda e: e[0]):
        members = [row for _, row in group]
        if not shown and len(members) > 1:
            lines.append(Text(f"{'…':>{_TIME_WIDTH + 2}} {count(len(members), 'row')}", "quiet"))
            continue
        for row in members:
            mark = Text(">", "failed") if row.first else Text("!" if row.differs else " ", "flaky")
            entries = (row.failing, row.passing) if comparison.passing else (row.failing,)
            lines.append(_line(mark, [_cell(each, row.differs) for each in entries], side))
    return lines


def _shown(rows: list[AlignedRow], lead_in: int) -> list[bool]:
    first = next((index for index, row in enumerate(rows) if row.first), None)
    notable = [
        index
        for index, row in enumerate(rows)
        if row.differs or (row.failing and getattr(row.failing.event, "failed", False))
    ] or [len(rows) - 1]
    return [
        (first is None or index >= first - lead_in)
        and any(abs(index - each) <= _CONTEXT_ROWS for each in notable)
        for index in range(len(rows))
    ]


def _line(mark: Text, cells: list[Text], side: int) -> Text:
    left, *right = (fit(each, side) for each in cells)
    if not right:
        return Text.assemble(mark, " ", left)
    line = Text.assemble(mark, " ", left, " " * (side - left.cell_len), (" │ ", "quiet"), right[0])
    line.rstrip()
    return line


def _cell(entry: Entry | None, differs: bool) -> Text:
    if entry is None:
        return Text()
    event, time = entry.event, f"{entry.at:>{_TIME_WIDTH}}"
    style = "flaky" if differs else ""
    if isinstance(event, Call):
        text, style = _call(event), "failed" if event.failed else style
    elif isinstance(event, Request):
        text = _request(event)
        time = time if event.end is not None else f"{'never':>{_TIME_WIDTH}}"
    else:
        text, style = _change(event), style or "quiet"
    return Text.assemble((time, "quiet"), " ", (text, style))


def _call(call: Call) -> str:
    target = _OTHER_LOCATOR.sub(r"\1", _BY_ROLE.sub(r"\1 \2", call.target))
    name = "sleep" if call.role == Role.SLEEP else call.name
    covered = f" under {call.covered_by}" if call.covered_by else ""
    return f"{'x ' if call.failed else ''}{name} {target}".rstrip() + covered


def _request(request: Request) -> str:
    bad = request.failure or (request.status if (request.status or 0) >= 400 else "")
    return f"← {bad} {request}" if bad else f"← {request}"


def _change(change: PageChange) -> str:
    if change.undoes is None:
        return f"+ {' '.join(change.shown)}"
    return "undone: a field's value" if change.cleared else f"undone: {' '.join(change.gone)}"
