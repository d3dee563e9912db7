"""The report.jsonl inside a Playwright blob report: the run as a log of events."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import BinaryIO, TypeVar

from msgspec import Raw

from flaketui.errors import ReportError
from flaketui.model import Report
from flaketui.platforms import system_in
from flaketui.readers.json_text import Scalar, Shape, decode, json_lines
from flaketui.readers.playwright_run import PlaywrightRun
from flaketui.readers.playwright_shapes import Config, Error, Execution, ListedAttachment, Location
from flaketui.readers.values import bounded
from flaketui.text import TITLE_SEPARATOR

_KIND = "a Playwright blob report"
_VERSIONS = (1, 2)
T = TypeVar("T")


class _Event(Shape):
    method: str
    params: Raw = Raw(b"{}")


class _Metadata(Shape):
    version: Scalar = None
    user_agent: str = ""


class _Configure(Shape):
    config: Config


class _SuiteOrTest(Shape):
    """A suite, or with a test id a test. Version 1 lists the two apart."""

    title: str
    test_id: str | None = None
    location: Location | None = None
    tags: list[str] | None = None
    entries: list["_SuiteOrTest"] | None = None
    tests: list["_SuiteOrTest"] | None = None
    suites: list["_SuiteOrTest"] | None = None


class _Project(Shape):
    name: str
    suites: list[_SuiteOrTest]


class _OnProject(Shape):
    project: _Project


class _BlobExecution(Execution):
    id: str = ""


class _Begin(Shape):
    result: _BlobExecution


class _Ended(Shape):
    test_id: str
    expected_status: str | None = None


class _TestEnd(Shape):
    test: _Ended
    result: _BlobExecution


class _Attach(Shape):
    result_id: str
    attachments: list[ListedAttachment]


class _OnOutput(Shape):
    result_id: str | None = None
    data: str = ""
    is_base64: bool = False


class _OnError(Shape):
    error: Error


def recognises(head: str) -> bool:
    return head.startswith("{") and '"onBlobReportMetadata"' in head[:500]


def read(stream: BinaryIO, keep_output: bool) -> Report:
    events: dict[str, list[tuple[int, Raw]]] = defaultdict(list)
    outputs: dict[str | None, str] = defaultdict(str)
    for number, line in json_lines(stream):
        event = decode(line, _Event, _KIND, number)
        if event.method == "onStdIO" and keep_output:
            chunk = decode(event.params, _OnOutput, _KIND, number)
            if not chunk.is_base64:
                outputs[chunk.result_id] = bounded(outputs[chunk.result_id] + chunk.data)
        elif not event.method.startswith(("onStep", "onStdIO")):
            events[event.method].append((number, event.params))

    def every(method: str, shape: type[T]) -> Iterator[T]:
        return (decode(params, shape, _KIND, number) for number, params in events[method])

    def first(method: str, shape: type[T]) -> T:
        if not events[method]:
            raise ReportError(f"the blob report is cut off, with no {method}: get a complete copy")
        return next(every(method, shape))

    metadata = first("onBlobReportMetadata", _Metadata)
    if metadata.version not in _VERSIONS:
        raise ReportError(
            f"its blob version, {metadata.version}, is unknown: upgrade flaketui, "
            "or run `playwright merge-reports --reporter=json`"
        )
    end = first("onEnd", _Begin).result
    run = PlaywrightRun(first("onConfigure", _Configure).config, _system(metadata.user_agent))

    attachments: dict[str, list[ListedAttachment]] = defaultdict(list)
    for attached in every("onAttach", _Attach):
        attachments[attached.result_id] += attached.attachments
    beginnings = {each.result.id: each.result for each in every("onTestBegin", _Begin)}
    executions: dict[str | None, list[_BlobExecution]] = defaultdict(list)
    expected: dict[str | None, str | None] = {}
    for ended in every("onTestEnd", _TestEnd):
        execution = ended.result
        execution.attachments = execution.attachments or attachments[execution.id]
        if begun := beginnings.get(execution.id):
            execution.start_time, execution.worker_index = begun.start_time, begun.worker_index
        executions[ended.test.test_id].append(execution)
        expected[ended.test.test_id] = ended.test.expected_status
    for index, project in enumerate(each.project for each in every("onProject", _OnProject)):
        name = run.project(project.name, str(index))
        for suite in project.suites:
            for titles, entry in _tests(suite, []):
                location, own = entry.location or Location(), executions[entry.test_id]
                title = TITLE_SEPARATOR.join(titles)
                test = run.test(suite.title, title, location.file, location.line, entry.tags)
                printed = [outputs.get(each.id, "") for each in own]
                run.add(test, name, expected.get(entry.test_id), own, printed)
    errors = [each.error for each in every("onError", _OnError)]
    return run.report("playwright-blob", end.start_time, end.duration, errors)


def _tests(suite: _SuiteOrTest, titles: list[str]) -> Iterator[tuple[list[str], _SuiteOrTest]]:
    for entry in suite.entries or [*(suite.tests or ()), *(suite.suites or ())]:
        inner = [*titles, entry.title] if entry.title else titles
        yield from [(inner, entry)] if entry.test_id else _tests(entry, inner)


def _system(user_agent: str) -> str | None:
    """As in "Playwright/1.66.1 (x64; debian 12)". Only Linux gives a distribution's name."""
    match = re.search(r"; ([^\s)]+)(?: (\d+(?:\.\d+)?))?", user_agent)
    if not match or match[1] == "unknown":
        return None
    system = system_in(match[1])
    return "-".join(filter(None, match.groups())) if system == "linux" else system or "linux"
