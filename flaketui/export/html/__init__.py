"""One self-contained HTML file."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterator
from functools import cache
from html import escape
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup
from rich.text import Text

from flaketui.analysis.reasons import where_label
from flaketui.export.html.details import TestDetails
from flaketui.export.html.filtering import FilterData
from flaketui.export.html.report_data import FEWEST_SHEETS, ReportData, ReportLimits
from flaketui.export.request import ExportRequest
from flaketui.history.selection import TestRow
from flaketui.present import digest, incidents, wording
from flaketui.text import count

MOST_BYTES = 4_800_000
"""The size limit of the report, not counting images."""
_IMAGE = re.compile(r'src="data:[^"]*')
_SCRIPTS = ("page.js", "filter.js", "screens.js", "navigation.js")


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def write(request: ExportRequest) -> Iterator[str]:
    environment = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        wording=wording,
        digest=digest,
        incident_words=incidents,
        count=count,
        where_label=where_label,
        styled=_styled,
        style=_asset("report.css"),
        script="".join(map(_asset, _SCRIPTS)),
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters["script_hash"] = _script_hash
    template, page, limits = (
        environment.get_template("report.html"),
        ReportData(request),
        ReportLimits.of(request),
    )

    sheet_template = environment.get_template("sheet.html")

    # Cached because a report that is too big is rendered again, and these are most of the work.
    @cache
    def sheet(row: TestRow, most_rows: int) -> Markup:
        facts = {"page": page, "it": TestDetails(page.sheets, row), "most_rows": most_rows}
        return Markup(sheet_template.render(facts))

    cells = _cell_renderer(environment, page)
    filter_data = FilterData(request.selection, cells)

    # Rendering is slow, so the first try has only as many sheets as are likely to fit.
    room = MOST_BYTES - page.estimated_size(limits)
    for fitting, row in enumerate(page.with_sheets(limits)):
        room -= len(sheet(row, limits.rows))
        if room < 0 and fitting >= FEWEST_SHEETS:
            limits = limits._replace(sheets=fitting)
            break

    while True:
        listing = page.listing(limits, filter_data)
        text = template.render(page=page, limits=limits, sheet=sheet, cells=cells, listing=listing)
        size = len(_IMAGE.sub("", text).encode())
        if size <= MOST_BYTES or limits == (smaller := limits.smaller(MOST_BYTES / size)):
            return iter([text])
        limits = smaller


def _cell_renderer(environment: Environment, page: ReportData) -> Callable[..., Markup]:
    """Renders a test's row without its name. Most tests share theirs with many others."""
    template = environment.get_template("cells.html")
    rendered: dict[object, Markup] = {}

    def cells(row: TestRow, counted: str = "Flakes") -> Markup:
        found = row.assessment
        key = found.environments, found.wasted_ms, row.quarantined, row.owners, counted
        if key not in rendered:
            rendered[key] = Markup(template.render(page=page, row=row, counted=counted).strip())
        return rendered[key]

    return cells


def _styled(text: Text) -> Markup:
    """Converts styled text to HTML. Each style's name is a class in the style sheet."""
    stretches, position = [], 0
    for start, end, style in sorted(text.spans, key=lambda span: span.start):
        if start >= position and style not in ("passed", "skipped"):
            stretches += [(text.plain[position:start], text.style), (text.plain[start:end], style)]
            position = end
    stretches.append((text.plain[position:], text.style))
    return Markup(
        "".join(
            f'<b class="{str(style).replace(".", "")}">{escape(piece)}</b>'
            if style
            else escape(piece)
            for piece, style in stretches
            if piece
        )
    )


def _script_hash(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
