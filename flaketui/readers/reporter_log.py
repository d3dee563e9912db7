"""The file that flaketui's own Playwright reporter writes: a line as each attempt ends."""

from collections import defaultdict
from dataclasses import replace
from typing import BinaryIO

import msgspec

from flaketui.model import Report
from flaketui.platforms import system_in
from flaketui.readers.log_header import Header, read_log
from flaketui.readers.playwright_run import PlaywrightRun
from flaketui.readers.playwright_shapes import Config, Error, Execution, Location
from flaketui.text import TITLE_SEPARATOR


class _ReporterHeader(Header, kw_only=True):
    config: Config


class _ReporterLine(Execution, kw_only=True):
    """An attempt if it has an id, else a test's start, the runner's error or the run's end."""

    at: int
    id: str | None = None
    started: str | None = None
    end: bool = False
    file: str = ""
    titles: list[str] = msgspec.field(default_factory=list)
    location: Location | None = None
    tags: list[str] | None = None
    project: str | None = None
    browser: str | None = None
    repeat: int = 0
    expected_status: str | None = None
    output: str = ""
    runner_error: Error | None = None


def recognises(head: str) -> bool:
    return head.startswith("{") and '"flaketuiReporter"' in head.partition("\n")[0]


def read(stream: BinaryIO, keep_output: bool) -> Report:
    header, lines = read_log(
        stream, _ReporterHeader, _ReporterLine, "the log of flaketui's reporter"
    )
    run = PlaywrightRun(header.config, system_in(header.os))
    attempts: dict[str, list[_ReporterLine]] = defaultdict(list)
    for line in lines:
        if line.id:
            attempts[line.id].append(line)
    for each in sorted(attempts.values(), key=lambda each: each[0].repeat):
        _add(run, each, keep_output)
    running = PlaywrightRun(header.config, system_in(header.os))
    for line in () if any(line.end for line in lines) else lines:
        if line.started and line.started not in attempts:
            _add(running, [msgspec.structs.replace(line, status="failed")], keep_output)
    length = max((line.at for line in lines), default=header.start) - header.start
    errors = [line.runner_error for line in lines if line.runner_error]
    report = run.report("reporter", header.start, length, errors)

    return replace(
        report,
        metadata=header.metadata.over(report.metadata),
        variables=header.variables,
        host=header.host,
        unfinished=tuple(running.report("reporter", header.start, length, []).results),
    )


def _add(run: PlaywrightRun, attempts: list[_ReporterLine], keep_output: bool) -> None:
    last, location = attempts[-1], attempts[-1].location or Location()
    run.engines[last.project] = last.browser
    title = TITLE_SEPARATOR.join(last.titles)
    test = run.test(last.file, title, location.file, location.line, last.tags)
    outputs = [line.output for line in attempts] if keep_output else ()
    run.add(test, last.project, last.expected_status, attempts, outputs)
