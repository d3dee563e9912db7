"""The file that flaketui's pytest plugin writes: a line as each attempt ends."""

from collections import Counter
from dataclasses import replace
from typing import BinaryIO

from flaketui.identity.names import steady
from flaketui.model import Attempt, Environment, Report, Result, Slot, Status, Test
from flaketui.platforms import system_in
from flaketui.readers.json_text import Shape
from flaketui.readers.log_header import Header, read_log
from flaketui.readers.values import duration, line_number, report_time, slashed
from flaketui.redaction import clean_message, clean_name


class _Header(Header, kw_only=True):
    parameters: dict[str, str]


class _Line(Shape):
    """An attempt if it has a name, else an error of pytest itself."""

    at: int
    classname: str = ""
    name: str | None = None
    path: str | None = None
    line: int | None = None
    status: Status = "skipped"
    raw_status: str | None = None
    duration: float | None = None
    start: int | None = None
    worker: int | None = None
    message: str | None = None
    output: str | None = None
    runner_error: str | None = None


def recognises(head: str) -> bool:
    return head.startswith("{") and '"flaketuiPytest"' in head.partition("\n")[0]


def read(stream: BinaryIO, keep_output: bool) -> Report:
    header, lines = read_log(stream, _Header, _Line, "the log of flaketui's pytest plugin")
    tries: list[list[_Line]] = []
    retrying: dict[object, list[_Line]] = {}
    for line in (each for each in lines if each.name):
        name = line.classname, line.name, line.worker
        if (earlier := retrying.pop(name, None)) is None:
            tries.append(earlier := [])
        earlier.append(line)
        if line.raw_status == "rerun":
            retrying[name] = earlier
    # One process's order is certain, even if a test sets the clock.
    if len({each[0].worker for each in tries}) > 1:
        tries.sort(key=lambda each: each[0].start or 0)

    environment = Environment(os=system_in(header.os))
    repeats: Counter[str] = Counter()
    results = []
    for position, (first, *later) in enumerate(tries):
        # JUnit files a module that did not load under the suite's name.
        path = slashed(first.path) if first.path and first.classname else None
        test = Test.named(
            first.classname or "pytest", first.name or "", "pytest", path, line_number(first.line)
        )
        test = steady(test)
        attempts = [_attempt(each, keep_output) for each in (first, *later)]
        slot = Slot(position, line_number(first.worker) or 0, _time(first.start))
        results.append(Result.of(test, environment, attempts, repeats[test.test_id], slot))
        repeats[test.test_id] += 1
    errors = "\n\n".join(each.runner_error for each in lines if each.runner_error)
    return Report(
        "pytest-plugin",
        "pytest",
        results,
        replace(header.metadata, started_at=_time(header.start)),
        duration(max((line.at for line in lines), default=header.start) - header.start),
        clean_message(errors) or None,
        host=header.host,
        variables=header.variables,
        parameters=tuple(
            sorted((clean_name(k), clean_name(v)) for k, v in header.parameters.items())
        ),
    )


def _time(milliseconds: int | None) -> int | None:
    return report_time(str(milliseconds or ""))[0]


def _attempt(line: _Line, keep_output: bool) -> Attempt:
    return Attempt(
        line.status,
        duration(line.duration),
        clean_message(line.message or "") or None,
        clean_name(line.raw_status or "") or None,
        output=line.output if keep_output else None,
    )
