"""Playwright's HTML report, whose index.html ends with the results as a zip in base64."""

import base64
import binascii
import io
import re
import zipfile
from typing import Any, BinaryIO, TypeVar

from flaketui import archives
from flaketui.errors import ReportError
from flaketui.model import Report
from flaketui.readers.json_text import Scalar, Shape, check_size, misshapen, read_json
from flaketui.readers.playwright_run import PlaywrightRun
from flaketui.readers.playwright_shapes import Config, Error, Execution, ListedAttachment, Location
from flaketui.text import TITLE_SEPARATOR

T = TypeVar("T")
_KIND = "a Playwright HTML report"
_DATA = re.compile(
    rb"playwrightReportBase64[^,]{0,80}data:application/zip;base64,([A-Za-z0-9+/=\s]{20,})"
)


class _Attachment(ListedAttachment):
    body: str | None = None


class _HtmlExecution(Execution):
    attachments: list[_Attachment] | None = None  # type: ignore[assignment]


class _Annotation(Shape):
    type: Scalar = None


class _HtmlTest(Shape):
    title: str
    path: list[str]
    location: Location
    results: list[_HtmlExecution]
    project_name: str | None = None
    tags: list[str] | None = None
    annotations: list[_Annotation] | None = None


class _Tests(Shape):
    tests: list[_HtmlTest]


class _HtmlFile(Shape):
    file_id: str
    file_name: str


class _Summary(Shape):
    files: list[_HtmlFile]
    metadata: Any = None
    start_time: Scalar = None
    duration: Scalar = None
    errors: list[Error | str] | None = None


def recognises(head: str) -> bool:
    return head.startswith("<") and (
        "<title>Playwright Test Report</title>" in head or "playwrightReportBase64" in head
    )


def read(stream: BinaryIO, keep_output: bool) -> Report:
    check_size(stream.seek(0, io.SEEK_END))
    stream.seek(0)
    data = _DATA.search(stream.read())
    try:
        packed = base64.b64decode(data[1] if data else b"=x")
    except binascii.Error:
        packed = b""
    if not packed:
        raise ReportError("the HTML report is cut off before its results: get a complete copy")
    with archives.opened(io.BytesIO(packed)) as archive:
        summary = _member(archive, "report.json", _Summary)
        run = PlaywrightRun(Config(metadata=summary.metadata))
        for file in summary.files:
            for entry in _member(archive, f"{file.file_id}.json", _Tests).tests:
                title = TITLE_SEPARATOR.join(filter(None, [*entry.path, entry.title]))
                location = entry.location
                test = run.test(file.file_name, title, location.file, location.line, entry.tags)
                marked = any(each.type == "fail" for each in entry.annotations or ())
                outputs = list(map(_output, entry.results)) if keep_output else ()
                expected = "failed" if marked else "passed"
                run.add(test, entry.project_name, expected, entry.results, outputs)
    return run.report("playwright-html", summary.start_time, summary.duration, summary.errors or [])


def _member(archive: zipfile.ZipFile, name: str, shape: type[T]) -> T:
    if name not in archive.NameToInfo:
        raise misshapen(_KIND, f"it lacks {name!r}")
    check_size(archive.getinfo(name).file_size)
    return read_json(io.BytesIO(archive.read(name)), shape, _KIND)


def _output(execution: _HtmlExecution) -> str:
    streams = (each for each in execution.attachments or () if each.name in ("stdout", "stderr"))
    return "".join(each.body or "" for each in streams)
