"""Playwright's HTML report, whose index.html ends with the results as a zip in base64."""

import base64
import binascii
import io
import json
import re
from typing import BinaryIO

from flaketui import archives
from flaketui.errors import ReportError
from flaketui.model import TITLE_SEPARATOR, Report
from flaketui.readers.json_text import Json, shaped_like
from flaketui.readers.playwright_run import PlaywrightRun

_DATA = re.compile(
    rb"playwrightReportBase64[^,]{0,80}data:application/zip;base64,([A-Za-z0-9+/=\s]{20,})"
)


def recognises(head: str) -> bool:
    return head.startswith("<") and (
        "<title>Playwright Test Report</title>" in head or "playwrightReportBase64" in head
    )


def read(stream: BinaryIO) -> Report:
    data = _DATA.search(stream.read())
    try:
        packed = base64.b64decode(data[1] if data else b"=x")
    except binascii.Error:
        packed = b""
    if not packed:
        raise ReportError("the HTML report is cut off before its results: get a complete copy")
    with archives.opened(io.BytesIO(packed)) as archive, shaped_like("a Playwright HTML report"):
        summary = json.loads(archive.read("report.json"))
        run = PlaywrightRun({"metadata": summary.get("metadata")})
        for file in summary["files"]:
            for entry in json.loads(archive.read(f"{file['fileId']}.json"))["tests"]:
                title = TITLE_SEPARATOR.join(filter(None, [*entry["path"], entry["title"]]))
                test = run.test(file["fileName"], title, entry["location"], entry.get("tags"))
                run.add(test, entry.get("projectName"), _expected(entry), entry["results"])
        errors = summary.get("errors") or []
        return run.report(
            "playwright-html", summary.get("startTime"), summary.get("duration"), errors
        )


def _expected(entry: Json) -> str:
    marked = any(each.get("type") == "fail" for each in entry.get("annotations") or ())
    return "failed" if marked else "passed"
