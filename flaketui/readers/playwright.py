"""Playwright's JSON report."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from msgspec import Raw

from flaketui.errors import NotAReportError
from flaketui.model import Report
from flaketui.readers.json_text import Scalar, Shape, decode, read_json
from flaketui.readers.playwright_run import PlaywrightRun
from flaketui.readers.playwright_shapes import Config, Error, Execution
from flaketui.text import TITLE_SEPARATOR

_KIND = "a Playwright report"
_SIGNS = re.compile(r'"(?:config"\s*:\s*\{|suites"\s*:\s*\[)')
_SURE_SIGNS = re.compile(r'"(?:rootDir|configFile|forbidOnly|argv)"\s*:|"specs"\s*:\s*\[\s*[{\]]')


class _OutputChunk(Shape):
    text: str | None = None


class _JsonExecution(Execution):
    # These are large and seldom needed, so they stay undecoded.
    error: Raw = Raw(b"null")
    stdout: Raw = Raw(b"null")
    stderr: Raw = Raw(b"null")


class _JsonTest(Shape):
    results: list[_JsonExecution]
    project_name: str | None = None
    project_id: str | None = None
    expected_status: str | None = None


class _Spec(Shape):
    title: str
    tests: list[_JsonTest]
    file: str | None = None
    line: int | None = None
    tags: list[str] | None = None


class _Suite(Shape):
    title: str | None = None
    file: str | None = None
    specs: list[Raw] | None = None
    """Decoded one at a time, so that only one test's errors are in memory beside the file."""
    suites: list["_Suite"] | None = None


class _JsonStats(Shape):
    start_time: Scalar = None
    duration: Scalar = None


class _JsonReport(Shape):
    suites: list[_Suite] | None = None
    config: Config | None = None
    stats: _JsonStats | None = None
    errors: list[Error | str] | None = None


def recognises(head: str) -> bool:
    if not head.startswith("{") or not _SIGNS.search(head):
        return False
    return bool(_SURE_SIGNS.search(head) or ('"config"' in head and '"suites"' in head))


def first_test(head: str) -> str | None:
    spec = re.search(r'"specs"\s*:\s*\[\s*\{\s*"title"\s*:\s*(".*?"),', head)
    project = re.search(r'"projectName"\s*:\s*(".*?")', head)
    return f"{spec[1]} {project[1]}" if spec and project else None


def read(stream: BinaryIO, keep_output: bool) -> Report:
    document = read_json(stream, _JsonReport, _KIND)
    if document.suites is None:
        raise NotAReportError("not a Playwright report: it has no suites")
    run = PlaywrightRun(document.config or Config())
    for suite in document.suites:
        file = suite.file or suite.title or ""
        for describes, spec in _specs(suite, ""):
            test = run.test(file, describes + spec.title, spec.file, spec.line, spec.tags)
            for entry in spec.tests:
                for each in entry.results:
                    if each.status != "passed" and not each.errors:
                        each.errors = [_fallback_error(each)]
                outputs = list(map(_output, entry.results)) if keep_output else ()
                project = run.project(entry.project_name, entry.project_id)
                run.add(test, project, entry.expected_status, entry.results, outputs)
    stats = document.stats or _JsonStats()
    return run.report("playwright-json", stats.start_time, stats.duration, document.errors or [])


def _specs(suite: _Suite, describes: str) -> Iterator[tuple[str, _Spec]]:
    for spec in suite.specs or ():
        yield describes, decode(spec, _Spec, "a test of a Playwright report")
    for child in suite.suites or ():
        title = child.title
        yield from _specs(child, f"{describes}{title}{TITLE_SEPARATOR}" if title else describes)


def _fallback_error(execution: _JsonExecution) -> Error:
    """Old versions give only `error`."""
    return Error() if bytes(execution.error) == b"null" else decode(execution.error, Error, _KIND)


def _output(execution: _JsonExecution) -> str:
    if execution.status == "passed":
        return ""
    streams = (each for each in (execution.stdout, execution.stderr) if bytes(each) != b"null")
    return "".join(
        chunk.text or "" for each in streams for chunk in decode(each, list[_OutputChunk], _KIND)
    )
