"""The file that flaketui's own Playwright reporter writes: a line as each attempt ends."""

from collections import defaultdict
from dataclasses import replace
from typing import BinaryIO

from msgspec import field

from flaketui.errors import ReportError
from flaketui.model import TITLE_SEPARATOR, Report, RunMetadata, branch_name, commit_id, system_in
from flaketui.readers.json_text import Scalar, Shape, decode, json_lines
from flaketui.readers.playwright_run import PlaywrightRun
from flaketui.readers.playwright_shapes import Config, Error, Execution, Location
from flaketui.redaction import clean_name

VERSION = 1
_KIND = "the log of flaketui's reporter"


class _Version(Shape):
    flaketui_reporter: Scalar


class _Git(Shape):
    commit: str | None = None
    branch: str | None = None
    subject: str | None = None
    author: str | None = None
    dirty: bool = False


class _Header(Shape):
    start: int
    os: str
    host: str
    git: _Git
    variables: dict[str, str]
    config: Config
    run_id: str | None = None


class _Line(Execution, kw_only=True):
    """An attempt if it has an id, else an error of the runner or the end of the run."""

    at: int
    id: str | None = None
    file: str = ""
    titles: list[str] = field(default_factory=list)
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
    (_, first), *rest = json_lines(stream)
    if decode(first, _Version, _KIND, 1).flaketui_reporter != VERSION:
        raise ReportError("a newer reporter wrote it: upgrade flaketui")
    header = decode(first, _Header, _KIND, 1)
    lines = []
    for number, text in rest:
        try:
            lines.append(decode(text, _Line, _KIND, number))
        except ReportError:
            if text.endswith(b"\n"):  # A killed run may leave half of its last line.
                raise

    run = PlaywrightRun(header.config, system_in(header.os))
    attempts: dict[str, list[_Line]] = defaultdict(list)
    for line in lines:
        if line.id:
            attempts[line.id].append(line)
    for each in sorted(attempts.values(), key=lambda each: each[0].repeat):
        last, place = each[-1], each[-1].location or Location()
        run.engines[last.project] = last.browser
        title = TITLE_SEPARATOR.join(last.titles)
        test = run.test(last.file, title, place.file, place.line, last.tags)
        outputs = [line.output for line in each] if keep_output else ()
        run.add(test, last.project, last.expected_status, each, outputs)
    length = max((line.at for line in lines), default=header.start) - header.start
    errors = [line.runner_error for line in lines if line.runner_error]
    report = run.report("reporter", header.start, length, errors)

    git = header.git
    metadata = RunMetadata(
        run_id=clean_name(header.run_id or "") or None,
        commit=commit_id(git.commit),
        dirty=git.dirty,
        branch=branch_name(git.branch),
        subject=clean_name(git.subject or "") or None,
        author=clean_name(git.author or "") or None,
    )
    return replace(
        report,
        metadata=metadata.over(report.metadata),
        variables=header.variables,
        host=header.host,
    )
