"""A module per report format: files go in, and `Report`s come out.

To add a format, write its module and list it in `_FORMATS`.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from flaketui.errors import NativeReportError, NotAReportError, ReportError
from flaketui.model import Report
from flaketui.readers import (
    adapter_log,
    allure,
    ctrf,
    jest,
    junit,
    mocha,
    native,
    nunit,
    playwright,
    playwright_blob,
    playwright_html,
    reporter_log,
    trx,
)
from flaketui.readers.values import report_time
from flaketui.readers.xml_stream import root_element

HEAD_BYTES = 65_536
_SUPPORTED = (
    "flaketui reads JUnit XML, TRX, NUnit, CTRF, Allure results, and the reports of Playwright, "
    "Jest, Vitest and Mocha"
)
_PACKED = re.compile(r"(?i)\.(?:tar|tgz|7z|rar|(?:tar|xml|jsonl?|trx)\.(?:gz|bz2|xz|zst))$")
_FIRST_TIME = re.compile(
    r"""(?:timestamp=|\sstart(?:-time)?=|"start(?:Time)?":\s*)["']?([^"',}\s][^"'}]*?(?=["'}]|,\s*"))"""
)

Read = Callable[[Sequence[Path], bool], Iterable[Report]]
"""Takes the files, and whether to keep the output of failed attempts."""


class Format(NamedTuple):
    name: str
    """Stored with each report, so it never changes."""
    richness: int
    """How much detail the format has. Of two reports of one execution, the richer is kept."""
    recognises: Callable[[str], bool] = lambda _: False
    read: Read = lambda _, keep_output: ()
    first_test: Callable[[str], str | None] = lambda _: None
    """Names the first test, given the file's start. Two files with the same one are different
    runs."""
    multi_file: bool = False
    """One report is many files, so all such files in a folder are read together."""
    dated: bool = True
    grows: bool = False
    """It may be imported while its run goes on, and again with more results."""
    own_clock: bool = False
    """It times tests by itself, so its durations match no other format's."""

    def __reduce__(self) -> tuple[Callable[[str], "Format"], tuple[str]]:
        """Pickles it by name, since its functions cannot be pickled."""
        return _format_named, (self.name,)


def _format_named(name: str) -> Format:
    return FORMATS[name]


def _one_file(read: Callable[[BinaryIO, bool], Report]) -> Read:
    def read_file(files: Sequence[Path], keep_output: bool) -> Iterable[Report]:
        with files[0].open("rb") as stream:
            return [read(stream, keep_output)]

    return read_file


_ALLURE = Format(
    "allure", 4, allure.recognises, allure.read,
    multi_file=True, grows=True, own_clock=True,
)  # fmt: skip
_FORMATS = (
    Format("junit", 1, junit.recognises, _one_file(junit.read), junit.first_test, dated=False),
    Format("playwright-html", 5, playwright_html.recognises, _one_file(playwright_html.read)),
    Format("playwright-blob", 6, playwright_blob.recognises, _one_file(playwright_blob.read)),
    Format("pytest-plugin", 8, adapter_log.from_pytest, _one_file(adapter_log.read), grows=True),
    Format("adapter", 8, adapter_log.from_another_runner, _one_file(adapter_log.read), grows=True),
    Format("reporter", 8, reporter_log.recognises, _one_file(reporter_log.read), grows=True),
    Format(
        "playwright-json",
        7,
        playwright.recognises,
        _one_file(playwright.read),
        playwright.first_test,
    ),
    Format("ctrf", 3, ctrf.recognises, _one_file(ctrf.read)),
    Format("jest-json", 5, jest.recognises, _one_file(jest.read), jest.first_test),
    Format("mocha-json", 5, mocha.recognises, _one_file(mocha.read), mocha.first_test),
    Format("trx", 2, trx.recognises, _one_file(trx.read), trx.first_test),
    Format("nunit", 3, nunit.recognises, _one_file(nunit.read), nunit.first_test),
    _ALLURE,
    # The Jest reader tells this one apart.
    Format("vitest-json", 5),
    # The JUnit reader tells these two apart, and the importer opens the database of the third.
    Format("playwright-junit", 1),
    Format("playwright-junit-retries", 2),
    Format("knowledge-graph", 1, grows=True),
    # A hunt stores its trials with no file.
    Format("hunt", 8),
)
FORMATS = {each.name: each for each in _FORMATS}
ADAPTER_LOGS = ("pytest-plugin", "reporter", "adapter")


class DetectedFormat(NamedTuple):
    """What the first bytes of a report tell, enough to put files in order."""

    format: Format
    first_test: str | None = None
    time: int | None = None


def detect_format(name: str, first_bytes: bytes) -> DetectedFormat:
    head = first_bytes.decode(json.detect_encoding(first_bytes), "replace").lstrip()
    for each in _FORMATS:
        if each.recognises(head):
            time = _FIRST_TIME.search(head)
            return DetectedFormat(
                each, each.first_test(head), report_time(time[1])[0] if time else None
            )
    if allure.RESULT_NAME.search(name):
        return DetectedFormat(_ALLURE)  # damaged, and its run must not go in without it
    if _PACKED.search(name):
        raise NativeReportError("flaketui opens only zip archives: unpack it if it holds reports")
    raise _refusal(name.lower(), head)


def _refusal(name: str, head: str) -> ReportError:
    if known := native.refusal(head):
        return known
    if root := root_element(head):
        return NotAReportError(f"not JUnit XML: its root element is <{root}>; {_SUPPORTED}")
    # With no content to go by, the name says whether this was meant to be a report.
    error = ReportError if name.endswith((".xml", ".json")) else NotAReportError
    if not head.strip("\0"):
        return error("the file is empty: check that the test runner finished writing it")
    if error is ReportError and re.search(
        r'<testsuites?\b|"rootDir":[\s\S]*"projects":|"numTotalTests":|"currentRetry":', head
    ):
        return ReportError(
            "other output comes before the report: have the runner write it to a file of its own"
        )
    if name.endswith(".xml") and head.startswith("<") and len(head) < HEAD_BYTES // 4:
        return ReportError("the XML ends before its first element: get a complete copy")
    return NotAReportError(f"not a test report: {_SUPPORTED}")
