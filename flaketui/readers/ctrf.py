"""CTRF. Real files often break its schema, so nothing is required but a test's name."""

import re
from functools import lru_cache
from typing import Any, BinaryIO

from flaketui.errors import NotAReportError, ReportError
from flaketui.model import (
    Attempt,
    Environment,
    Report,
    Result,
    RunMetadata,
    Slot,
    Status,
    Test,
    as_result,
    branch_name,
    commit_id,
)
from flaketui.platforms import browser_in
from flaketui.readers.json_text import Scalar, Shape, read_json
from flaketui.readers.namesakes import distinct
from flaketui.readers.playwright_metadata import github_build
from flaketui.readers.playwright_run import UNEXPECTED_PASS, attachments_in, errors_text
from flaketui.readers.playwright_shapes import Error, ListedAttachment
from flaketui.readers.values import (
    ABSOLUTE,
    MOST_RETRIES,
    SOURCE_FILE,
    bounded,
    browser_named,
    duration,
    line_number,
    moment,
    report_time,
    slashed,
    system_of,
    with_positions,
)
from flaketui.redaction import clean_message, clean_name
from flaketui.text import TITLE_SEPARATOR

_PYTEST_NODE = re.compile(r"(.+?)\.py((?:::\w+)*)::(.+)", re.DOTALL)
_STATUSES: dict[str, Status] = {
    "passed": "passed", "pass": "passed", "failed": "failed", "fail": "failed", "error": "failed",
    "broken": "failed", "timedout": "failed", "skipped": "skipped", "pending": "skipped",
    "other": "skipped", "todo": "skipped", "interrupted": "skipped", "": "skipped",
}  # fmt: skip


class _CtrfAttempt(Shape):
    status: Scalar = None
    raw_status: Scalar = None
    duration: Scalar = None
    message: Any = None
    trace: Any = None
    snippet: Any = None
    attachments: list[ListedAttachment | str | None] | None = None
    stdout: Any = None
    stderr: Any = None


class _CtrfTest(_CtrfAttempt, kw_only=True):
    name: str | int | float
    suite: tuple[Scalar, ...] | str | int | None = None
    file_path: Scalar = None
    line: Scalar = None
    start: Scalar = None
    thread_id: Scalar = None
    browser: Scalar = None
    device: Scalar = None
    retries: Scalar = None
    flaky: Scalar = None
    retry_attempts: list[_CtrfAttempt] | None = None
    parameters: Any = None
    tags: Any = None
    extra: Any = None


class _Results(Shape):
    tests: list[_CtrfTest] | None = None
    tool: Any = None
    summary: Any = None
    environment: Any = None


class _CtrfReport(Shape):
    results: _Results | None = None
    run_id: Scalar = None
    timestamp: Scalar = None


def recognises(head: str) -> bool:
    if not head.startswith("{"):
        return False
    shaped = re.search(r'"results"\s*:\s*\{', head) and re.search(
        r'"(?:tool"\s*:\s*[{"]|tests"\s*:\s*\[)', head
    )
    return bool(shaped or re.search(r'"reportFormat"\s*:\s*"(?i:ctrf)"', head))


def read(stream: BinaryIO, keep_output: bool) -> Report:
    document = read_json(stream, _CtrfReport, "a CTRF report")
    body = document.results
    if body is None or body.tests is None:
        raise NotAReportError("not a CTRF report: it has no results.tests")
    summary, about = _object(body.summary), _object(body.environment)
    runner = (_text(_object(body.tool).get("name")) or "").lower() or None
    system = _text(about.get("osPlatform"))
    workers: dict[Scalar, int] = {}
    results = [
        _result(test, runner, system, _slot(test, workers), keep_output) for test in body.tests
    ]
    (start, warning), (stop, _) = (
        report_time(str(summary.get(name) or "")) for name in ("start", "stop")
    )
    url = _text(about.get("buildUrl"))
    metadata = RunMetadata(
        build=_text(document.run_id) or github_build(url) or _text(about.get("buildId")),
        commit=commit_id(_text(about.get("commit"))),
        dirty=bool(_object(about.get("extra")).get("dirty")) or None,
        branch=branch_name(_text(about.get("branchName"))),
        url=url and clean_message(url),
        started_at=start or report_time(_text(document.timestamp))[0],
        kind="ci" if url else None,
    )
    return Report(
        "ctrf",
        runner,
        distinct(with_positions(results)),
        metadata,
        duration(stop - start) if start and stop else None,
        warnings=(warning,) if warning and not metadata.started_at else (),
    )


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str | None:
    return clean_name(str(value)) or None if value else None


def _slot(entry: _CtrfTest, workers: dict[Scalar, int]) -> Slot | None:
    worker = None if entry.thread_id is None else workers.setdefault(entry.thread_id, len(workers))
    start = moment(entry.start)
    return None if worker is None and start is None else Slot(None, worker, start)


@lru_cache(maxsize=2**12)
def _location(
    suite: tuple[Scalar, ...] | str | int | None, given_path: Scalar, runner: str | None, ours: bool
) -> tuple[str, str, tuple[str, ...], str | None]:
    """The path, the file, the suites inside the file, and the project that stands before it."""
    names = map(str, suite) if isinstance(suite, tuple) else str(suite or "").split(" > ")
    suites = tuple(filter(None, map(str.strip, names)))
    path = slashed(str(given_path or "")).removeprefix("./")
    at = next((index for index, name in enumerate(suites) if SOURCE_FILE.search(name)), None)
    project = None
    if ours:
        return path, path, suites, None
    if at is not None:
        if runner == "playwright" and at:
            project = clean_name(" > ".join(suites[:at]))
        by_suite = runner == "playwright" or not path or ABSOLUTE.match(path)
        file, suites = slashed(suites[at]) if by_suite else path, suites[at + 1 :]
    elif path:
        file = path
    else:
        file, suites = " > ".join(suites), ()
    if ABSOLUTE.match(file):
        file = file.rpartition("/")[2]  # the folders above it differ from one checkout to the next
    return path, file, suites, project


@lru_cache(maxsize=2**10)
def _environment(
    project: str | None, browser: Scalar, device: Scalar, system: str | None, ours: bool
) -> Environment:
    named, engine = browser_named(_text(browser))
    project = project if ours else project or named
    named_system = (system, ()) if ours else system_of(system)
    return Environment(project or _text(device), engine or browser_in(project), *named_system)


_named = lru_cache(maxsize=2**16)(Test.named)


def _result(
    entry: _CtrfTest, runner: str | None, system: str | None, slot: Slot | None, keep_output: bool
) -> Result:
    own = _object(_object(entry.extra).get("flaketui")) if entry.extra else {}
    path, file, suites, project = _location(entry.suite, entry.file_path, runner, bool(own))
    if own:  # flaketui's own export says it all
        runner, project, system = (_text(own.get(name)) for name in ("runner", "project", "os"))

    name, parameters = str(entry.name), entry.parameters
    if runner == "pytest" and not own and (node := _PYTEST_NODE.fullmatch(name)):
        # As its JUnit and Allure reports name it.
        file, name = f"{node[1]}{node[2]}".replace("/", ".").replace("::", "."), node[3]
        suites, parameters = (), None
    # Some reporters put the whole path in the name too.
    whole = not own and runner != "playwright" and name.startswith(" ".join(suites) + " ")
    title = name if whole else TITLE_SEPARATOR.join((*suites, name))
    if parameters and isinstance(parameters, dict):
        title += f" [{', '.join(f'{key}={parameters[key]}' for key in sorted(parameters))}]"
    tags = None
    if entry.tags and isinstance(entry.tags, list):
        tags = " ".join(f"@{str(tag).removeprefix('@')}" for tag in entry.tags)
    line = line_number(entry.line) if entry.line else None
    test = _named(file, title, runner, path if path and path != file else None, line, tags)
    environment = _environment(project, entry.browser, entry.device, system, bool(own))
    if own and (keys := _object(own.get("env"))):
        extra = sorted((clean_name(key), clean_name(str(value))) for key, value in keys.items())
        environment = environment._replace(extra=tuple(extra))
    if (
        entry.status == "passed"
        and entry.raw_status in (None, "passed")
        and not (entry.retries or entry.flaky or entry.retry_attempts or entry.attachments or own)
        and not _is_meant_to_fail(entry)
    ):
        return as_result((test, environment, "passed", duration(entry.duration), (), 0, slot))
    attempts = _attempts(entry, bool(own.get("timed", True)), keep_output)
    return Result.of(test, environment, attempts, slot=slot)


def _is_meant_to_fail(entry: _CtrfTest) -> bool:
    notes = entry.extra and _object(entry.extra).get("annotations")
    return isinstance(notes, list) and any(_object(each).get("type") == "fail" for each in notes)


def _attempts(entry: _CtrfTest, timed: bool, keep_output: bool) -> list[Attempt]:
    meant_to_fail = _is_meant_to_fail(entry)
    *earlier, last = (
        _attempt(each, meant_to_fail, keep_output)
        for each in (*(entry.retry_attempts or ()), entry)
    )
    if not timed:
        last = last._replace(duration_ms=None)
    retries = min(line_number(entry.retries) or 0, MOST_RETRIES)
    if earlier:
        # Some files list the last attempt here as well.
        listed_too = len(earlier) > retries > 0 or (
            not retries and earlier[-1].status == last.status == "passed"
        )
        return earlier if listed_too and earlier[-1].status == last.status else [*earlier, last]
    flaky = str(entry.flaky).lower()
    if last.status == "skipped" or (last.status == "passed" and flaky == "false"):
        return [last]
    failures = retries or int(flaky == "true" and last.status == "passed")
    message = _message(entry) if failures and last.status == "passed" else None
    return [*[Attempt("failed", None, message)] * failures, last]


def _attempt(entry: _CtrfAttempt, meant_to_fail: bool, keep_output: bool) -> Attempt:
    word = str(entry.status or "").strip().lower()
    if word not in _STATUSES:
        raise ReportError(
            f"a test has the unknown status {word!r}: "
            "CTRF has passed, failed, skipped, pending and other"
        )
    status, raw = _STATUSES[word], _text(entry.raw_status) or word
    message = _message(entry) if status == "failed" else None
    # Playwright's reporter calls a test.fail() that passed a pass.
    if meant_to_fail and raw in ("passed", "failed"):
        status, message = ("failed", UNEXPECTED_PASS) if raw == "passed" else ("passed", None)
    listed = [each for each in entry.attachments or () if isinstance(each, ListedAttachment)]
    return Attempt(
        status,
        duration(entry.duration),
        message,
        None if raw in (status, "") else raw,
        attachments_in(listed),
        output=_output(entry) if keep_output and status == "failed" else None,
    )


def _message(entry: _CtrfAttempt) -> str | None:
    message, stack, snippet = (
        str(each or "") for each in (entry.message, entry.trace, entry.snippet)
    )
    return errors_text([Error(message=message, stack=stack, snippet=snippet)])


def _output(entry: _CtrfAttempt) -> str | None:
    streams = (each if isinstance(each, list) else [each] for each in (entry.stdout, entry.stderr))
    lines = (str(line).removesuffix("\n") for each in streams for line in each if line is not None)
    return bounded("\n".join(lines)) or None
