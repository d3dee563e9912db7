"""A module per report format: a file goes in, a `Report` comes out.

A reader has `recognises(head)`, `opening(head)` and `read(stream)`. To add a format, write one
and list it in `_READERS`.
"""

import json
import re
from typing import BinaryIO, NamedTuple, Protocol

from flaketui.errors import NotAReportError, ReportError
from flaketui.model import Report
from flaketui.readers import junit, playwright
from flaketui.readers.values import report_time
from flaketui.readers.xml_stream import root_element

HEAD_BYTES = 65_536
_SUPPORTED = "flaketui reads JUnit XML and Playwright's JSON report"
_OTHER_XML = {
    "test-run": "an NUnit report: write JUnit XML with `dotnet test --logger junit`",
    "TestRun": "a TRX report: write JUnit XML with `dotnet test --logger junit`",
    "assemblies": "an xUnit.net report: write JUnit XML with `dotnet test --logger junit`",
    "Site": "a CTest dashboard file: write JUnit XML with `ctest --output-junit FILE`",
    "robot": "Robot Framework's own output: write JUnit XML with `robot --xunit FILE`",
    "testng-results": "TestNG's own report: import its junitreports folder",
}
_FIRST_TIME = re.compile(r"""(?:timestamp=|"startTime":\s*)["']([^"']+)""")


class Reader(Protocol):
    def recognises(self, head: str) -> bool: ...

    def opening(self, head: str) -> str | None:
        """Names the report's first test. Files with one opening repeat a test."""

    def read(self, stream: BinaryIO) -> Report: ...


_READERS: tuple[Reader, ...] = (junit, playwright)


class Glance(NamedTuple):
    """What the first bytes of a report tell, enough to put files in order."""

    reader: Reader
    opening: str | None
    time: int | None


def glance(name: str, first_bytes: bytes) -> Glance:
    head = first_bytes.decode(json.detect_encoding(first_bytes), "replace").lstrip()
    for reader in _READERS:
        if reader.recognises(head):
            time = _FIRST_TIME.search(head)
            return Glance(reader, reader.opening(head), report_time(time[1])[0] if time else None)
    raise _refusal(name.lower(), head)


def _refusal(name: str, head: str) -> ReportError:
    if root := root_element(head):
        kind = _OTHER_XML.get(root, f"its root element is <{root}>; {_SUPPORTED}")
        return NotAReportError(f"not JUnit XML: {kind}")
    # With no content to go by, the name says whether this was meant to be a report.
    error = ReportError if name.endswith((".xml", ".json")) else NotAReportError
    if not head.strip("\0"):
        return error("the file is empty: check that the test runner finished writing it")
    if error is ReportError and re.search(r'<testsuites?\b|"rootDir":[\s\S]*"projects":', head):
        return ReportError(
            "other output comes before the report: have the runner write it to a file of its own"
        )
    if name.endswith(".xml") and head.startswith("<") and len(head) < HEAD_BYTES // 4:
        return ReportError("the XML ends before its first element: get a complete copy")
    return NotAReportError(f"not a test report: {_SUPPORTED}")
