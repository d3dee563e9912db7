"""Plain text."""

from collections.abc import Iterator

from rich.text import Text

from flaketui.export.request import ExportRequest
from flaketui.present import chart, details, incidents, wording
from flaketui.present.registry import SUMMARY
from flaketui.present.sections import Section, section, why_empty
from flaketui.present.styles import LEGEND
from flaketui.present.table import Layout, header_line, join

_WIDTH = 100
_CHART_HEIGHT = 20
_WIDEST_CELL = 140


def write(request: ExportRequest) -> Iterator[str]:
    if (own := request.spec.text) and not request.selection.is_empty:
        lines = [*own(request.selection, request.limit)]
        if request.filter_summary:
            lines += ["", f"Only: {request.filter_summary}"]
        return (f"{line.rstrip()}\n" for line in lines)
    return (f"{line.plain.rstrip()}\n" for line in _lines(request))


def _lines(request: ExportRequest) -> Iterator[Text]:
    selection, limit = request.selection, request.table_limit
    context = filter(None, (wording.window(selection.history), request.filter_text))
    yield Text(f"flaketui · {' · '.join(context)}")
    yield Text(wording.headline(selection.totals))
    if request.view == "summary" and not selection.history.runs:
        yield from (Text(), Text(why_empty(selection) or ""))
        return
    if request.view == "history" or (
        request.view in ("summary", "tests") and selection.totals.tests == 1
    ):
        for row in selection.tests[:limit]:
            yield from (Text(), *details.about_test(row, _WIDTH))
        yield from (Text(), Text(LEGEND))
        if len(selection.tests) > 1:
            if len(selection.tests) > limit:
                yield _more(request.view)
            return
    for name in SUMMARY if request.view == "summary" else [request.view]:
        found = section(name, selection, limit)
        yield from (Text(), Text(found.title))
        if name == "trend" and found.rows:
            yield from _chart_lines(chart.rate_chart(selection, _WIDTH, _CHART_HEIGHT))
            if request.view == "summary":
                continue  # the chart stands in for the table
            yield Text()
        if request.view == "slow" and found.rows:
            yield from _chart_lines(chart.duration_chart(selection, _WIDTH, _CHART_HEIGHT))
            yield Text()
        yield from table_lines(found)
        if found.more:
            yield _more(name)


def _chart_lines(drawn: chart.Chart) -> list[Text]:
    return [Text(drawn.title.capitalize()), *drawn.lines]


def _cause_lines(found: Section) -> Iterator[Text]:
    width = max(len(each.word) for each in found.causes)
    for each in found.causes:
        yield Text(f"{each.word:<{width}}  {each.about.incident.id}  {each.about.sentence}")
    if found.more_causes:
        yield Text(f"… and {found.more_causes:,} more: flaketui export incidents")
    yield Text(f"An incident's tests: {incidents.opening_hint(found.name, found.causes)}")
    if found.rows:
        yield Text()


def table_lines(found: Section) -> Iterator[Text]:
    if found.causes:
        yield from _cause_lines(found)
    elif not found.rows:
        yield Text(found.empty)
    if not found.rows:
        return
    columns, rows = found.cells()
    layout = [
        (column, min(max(len(column.header), *(row[index].cell_len for row in rows)), _WIDEST_CELL))
        for index, column in enumerate(columns)
    ]
    # Nothing follows the last column, so it is never cut.
    if columns[-1].align == "left":
        layout[-1] = columns[-1], max(len(columns[-1].header), *(row[-1].cell_len for row in rows))
    yield header_line(Layout(layout))
    yield from (join(Layout(layout), row) for row in rows)


def _more(view: str) -> Text:
    return Text(f"… and more: flaketui export {view} --limit N")
