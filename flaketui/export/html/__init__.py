"""One self-contained HTML file."""

import base64
import hashlib
import re
from collections.abc import Iterator
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined

from flaketui.export.html.page import Page, Room
from flaketui.export.request import Request
from flaketui.present import wording
from flaketui.present.palette import LEGEND
from flaketui.text import count

MOST_BYTES = 4_800_000
"""Images aside."""
_IMAGE = re.compile(r'src="data:[^"]*')


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def write(request: Request) -> Iterator[str]:
    environment = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        wording=wording,
        count=count,
        legend=LEGEND,
        style=_asset("report.css"),
        script=_asset("report.js"),
    )
    environment.filters["script_hash"] = _script_hash
    template, page, room = environment.get_template("report.html"), Page(request), Room.of(request)
    while True:
        text = template.render(page=page, room=room)
        if len(_IMAGE.sub("", text).encode()) <= MOST_BYTES or room == room.smaller():
            return iter([text])
        room = room.smaller()


def _script_hash(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
