"""The log that every adapter except Playwright's writes: a header, then a line of JSON as each test
starts or ends."""

from collections import Counter
from dataclasses import replace
from textwrap import dedent
from typing import BinaryIO

from msgspec import field

from flaketui.identity.names import steady
from flaketui.model import Attempt, Environment, Report, Result, Slot, Status, Test
from flaketui.platforms import system_in
from flaketui.readers.json_text import Shape
from flaketui.readers.log_header import Header, read_log
from flaketui.readers.namesakes import distinct
from flaketui.readers.values import (
    MOST_RETRIES,
    duration,
    line_number,
    moment,
    slashed,
    with_positions,
)
from flaketui.redaction import clean_message, clean_name


class _AdapterHeader(Header, kw_only=True):
    runner: str = "pytest"
    root: str | None = None
    """The folder that the lines' paths start from."""
    parameters: dict[str, str] = field(default_factory=dict)


class _AdapterLine(Shape):
    """A test if it has a name, else an error of the runner or the end of the run."""

    at: int | None = None
    key: str | None = None
    """A later line with the same key takes this one's place."""
    replaces: str | None = None
    """The key of an earlier line to discard."""
    classname: str = ""
    name: str | None = None
    source: str | None = None
    """The file that the runner found the test in."""
    path: str | None = None
    """The file that defines it. pytest gives this one, which may be a base class's."""
    line: int | None = None
    project: str | None = None
    status: Status | None = None
    """None while the test is running."""
    raw_status: str | None = None
    """After `rerun`, the test's next line is another attempt of the same result."""
    earlier: list[str] = field(default_factory=list)
    """The errors of failed attempts that have no line of their own."""
    duration: float | None = None
    start: float | None = None
    worker: int | None = None
    message: str | None = None
    output: str | None = None
    runner_error: str | None = None
    end: bool = False
    """The runner ended normally, so a test that is still marked as running did not crash it."""


def from_pytest(head: str) -> bool:
    return head.startswith("{") and '"flaketuiPytest"' in head.partition("\n")[0]


def from_another_runner(head: str) -> bool:
    return head.startswith("{") and '"flaketuiAdapter"' in head.partition("\n")[0]


def read(stream: BinaryIO, keep_output: bool) -> Report:
    header, lines = read_log(stream, _AdapterHeader, _AdapterLine, "the log of flaketui's adapter")
    runner, system = clean_name(header.runner), system_in(header.os)
    latest: dict[str | int, _AdapterLine] = {}
    for number, line in enumerate(lines):
        if line.name is not None:
            latest.pop(line.replaces or "", None)
            latest[line.key or number] = line

    def result_of(position: int, attempts: list[_AdapterLine]) -> Result:
        first = attempts[0]
        return Result.of(
            _test(first, runner),
            Environment(clean_name(first.project) if first.project else None, os=system),
            [attempt for line in attempts for attempt in _attempts(line, keep_output)],
            slot=Slot(position, line_number(first.worker) or 0, moment(first.start))
            if runner == "pytest"
            else Slot(None, None, moment(first.start)),
        )

    ended = _by_result([line for line in latest.values() if line.status])
    results = [result_of(position, attempts) for position, attempts in enumerate(ended)]
    running = [] if any(line.end for line in lines) else list(latest.values())
    unfinished = [result_of(len(results), [line]) for line in running if not line.status]
    errors = "\n\n".join(line.runner_error for line in lines if line.runner_error)
    return Report(
        "pytest-plugin" if runner == "pytest" else "adapter",
        runner or None,
        _with_repeats(results) if runner == "pytest" else distinct(with_positions(results)),
        replace(header.metadata, started_at=moment(header.start)),
        duration(max((line.at or 0 for line in lines), default=header.start) - header.start),
        clean_message(errors) or None,
        host=header.host,
        folder=header.root,
        variables=header.variables,
        parameters=tuple(
            sorted((clean_name(k), clean_name(v)) for k, v in header.parameters.items())
        ),
        unfinished=tuple(unfinished),
    )


def _by_result(lines: list[_AdapterLine]) -> list[list[_AdapterLine]]:
    """The lines of each result, in the order in which the results started."""
    results: list[list[_AdapterLine]] = []
    retrying: dict[object, list[_AdapterLine]] = {}
    for line in lines:
        name = line.classname, line.name, line.worker
        if (attempts := retrying.pop(name, None)) is None:
            results.append(attempts := [])
        attempts.append(line)
        if line.raw_status == "rerun":
            retrying[name] = attempts
    # One process's order is certain, even if a test sets the clock.
    if len({each[0].worker for each in results}) > 1:
        results.sort(key=lambda each: each[0].start or 0)
    return results


def _with_repeats(results: list[Result]) -> list[Result]:
    """pytest's names are unique, so one that comes again is the same test run again."""
    seen: Counter[str] = Counter()
    counted = []
    for result in results:
        repeat = seen[result.test.test_id]
        counted.append(result._replace(repeat=repeat) if repeat else result)
        seen[result.test.test_id] += 1
    return counted


def _test(line: _AdapterLine, runner: str) -> Test:
    path = slashed(line.path or line.source or "")
    if runner == "pytest" and not line.classname:
        # pytest's JUnit report files a module that did not load under the suite's name.
        return Test.named("pytest", line.name or "", runner, None, line_number(line.line))
    hint = path if path and path != line.classname else None
    return steady(
        Test.named(line.classname, line.name or "(unnamed)", runner, hint, line_number(line.line))
    )


def _attempts(line: _AdapterLine, keep_output: bool) -> list[Attempt]:
    earlier = [Attempt("failed", None, _text(each)) for each in line.earlier[:MOST_RETRIES]]
    last = Attempt(
        line.status or "failed",
        duration(line.duration),
        _text(line.message),
        clean_name(line.raw_status) if line.raw_status else None,
        output=line.output if keep_output else None,
    )
    return [*earlier, last]


def _text(message: str | None) -> str | None:
    return clean_message(dedent(message)) or None if message else None
