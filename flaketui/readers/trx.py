"""TRX, which `dotnet test` writes for MSTest, xUnit.net and NUnit alike. It shows no retries."""

import re
from collections.abc import Iterator
from typing import BinaryIO
from xml.etree.ElementTree import Element

from flaketui.errors import ReportError
from flaketui.model import Attempt, Environment, Report, Result, RunMetadata, Slot, Status, Test
from flaketui.readers import xml_tree
from flaketui.readers.dotnet import framework_of
from flaketui.readers.namesakes import distinct
from flaketui.readers.values import duration, moment, report_time, with_positions
from flaketui.readers.xml_stream import name_in, root_element
from flaketui.redaction import clean_message

_OUTPUT = frozenset(("StdOut", "StdErr", "DebugTrace"))
_OUTCOMES: dict[Status, str] = {
    "passed": "passed passedbutrunaborted warning completed",
    "failed": "failed error timeout aborted notrunnable disconnected",
    "skipped": "notexecuted inconclusive pending inprogress",
}
_STATUSES = {word: status for status, words in _OUTCOMES.items() for word in words.split()}


def recognises(head: str) -> bool:
    """CppUnit's reports have the same root."""
    return root_element(head) == "TestRun" and not re.search("<(Failed|Successful)Tests", head)


def first_test(head: str) -> str | None:
    test = re.search(r'testName="[^"]*"', head)
    return test[0] if test else None


def read(stream: BinaryIO, keep_output: bool) -> Report:
    root = xml_tree.parse(stream, frozenset() if keep_output else _OUTPUT)
    methods = {
        test.get("id"): method
        for test in root.iterfind("TestDefinitions/*")
        for method in test.iterfind("TestMethod")
    }
    entries = [
        (entry, methods.get(entry.get("testId"), methods.get(top.get("testId"))))
        for top in root.iterfind("Results/*")
        for entry in _rows(top)
    ]
    # Results are listed in no fixed order, and namesakes must keep their numbers.
    entries.sort(key=lambda each: moment(each[0].get("startTime")) or 0)
    results = [_result(entry, method) for entry, method in entries]
    times = next((each.attrib for each in root.iterfind("Times")), {})
    (start, warning), (finish, _) = (report_time(times.get(name)) for name in ("start", "finish"))
    return Report(
        "trx",
        "dotnet",
        distinct(with_positions(results)),
        RunMetadata(started_at=start),
        duration(finish - start) if start and finish else None,
        error=_error(root, results),
        host=entries[0][0].get("computerName") if entries else None,
        warnings=(warning,) if warning else (),
    )


def _rows(entry: Element) -> Iterator[Element]:
    """The rows of a data-driven test, in place of the test itself unless it failed and no row
    did."""
    rows = [row for inner in entry.iterfind("InnerResults/*") for row in _rows(inner)]
    yield from rows
    if not rows or (_status(entry) == "failed" and "failed" not in map(_status, rows)):
        yield entry


def _status(entry: Element) -> Status:
    # The schema's default is Error, and writers leave a default out.
    word = entry.get("outcome", "Error").strip().lower()
    if word not in _STATUSES:
        raise ReportError(f"a test has the unknown outcome {word!r}: write the report again")
    return _STATUSES[word]


def _result(entry: Element, method: Element | None) -> Result:
    about = {} if method is None else method.attrib
    # Old writers add the assembly: "Shop.CartTests, Shop.Tests, Version=1.0.0.0".
    owner = re.sub(r", [^,()]+(, \w+=[^,]*)*$", "", name_in(about.get("className", "")))
    title = name_in(entry.get("testName") or about.get("name") or "(unnamed)")
    status, word = _status(entry), entry.get("outcome", "Error").strip()
    error, output = (
        "\n".join(filter(None, (entry.findtext(f"Output/{path}") for path in paths)))
        for paths in (("ErrorInfo/Message", "ErrorInfo/StackTrace"), ("StdOut", "StdErr"))
    )
    failed, start = status == "failed", moment(entry.get("startTime"))
    attempt = Attempt(
        status,
        _duration(entry.get("duration", "")),
        clean_message(error) or None if status != "passed" else None,
        None if word.lower() in (status, "notexecuted") else word,
        output=output or None if failed else None,
    )
    return Result.of(
        Test.named(owner, title.removeprefix(f"{owner}."), "dotnet"),
        Environment(extra=framework_of(about.get("codeBase", ""))),
        [attempt],
        slot=Slot(started_at=start) if start else None,
    )


def _duration(span: str) -> int | None:
    """As in 00:01:02.5000000."""
    match = re.fullmatch(r"(\d{1,3}):(\d\d):([\d.,]+)", span.strip())
    rest = duration(match[3], 1000) if match else None
    if not match or rest is None:
        return None
    return duration((int(match[1]) * 60 + int(match[2])) * 60_000 + rest)


def _error(root: Element, results: list[Result]) -> str | None:
    """A crashed test host, say. xUnit.net also logs each failed test here, marked [FAIL]."""
    logged = (
        each.findtext("Text") or ""
        for each in root.iterfind("ResultSummary/RunInfos/RunInfo")
        if each.get("outcome", "Error") in ("Error", "Aborted", "Timeout")
    )
    explained = any(each.outcome == "failed" for each in results)
    own = (text for text in logged if not explained or "aborted" in text.lower())
    failed = any(
        each.get("outcome") not in ("Completed", "Passed")
        for each in root.iterfind("ResultSummary")
    )
    return clean_message("\n".join(own)) or None if failed else None
