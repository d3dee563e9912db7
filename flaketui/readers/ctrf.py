"""CTRF. Real files often break its schema, so nothing is required but a test's name."""

import json
import re
from typing import BinaryIO

from flaketui.errors import NotAReportError, ReportError
from flaketui.model import (
    TITLE_SEPARATOR,
    Attempt,
    Environment,
    Report,
    Result,
    RunMetadata,
    Status,
    Test,
    branch_name,
    browser_in,
    commit_id,
    system_in,
)
from flaketui.readers.json_text import Json, shaped_like
from flaketui.readers.namesakes import distinct
from flaketui.readers.playwright_run import (
    UNEXPECTED_PASS,
    attachments_in,
    errors_text,
    github_build,
)
from flaketui.readers.values import (
    ABSOLUTE,
    SOURCE_FILE,
    browser_named,
    duration,
    line_number,
    report_time,
    slashed,
)
from flaketui.redaction import clean_message, clean_name

_MOST_RETRIES = 100
_PYTEST_NODE = re.compile(r"(.+?)\.py((?:::\w+)*)::(.+)", re.DOTALL)
_STATUSES: dict[str, Status] = {
    "passed": "passed", "pass": "passed", "failed": "failed", "fail": "failed", "error": "failed",
    "broken": "failed", "timedout": "failed", "skipped": "skipped", "pending": "skipped",
    "other": "skipped", "todo": "skipped", "interrupted": "skipped", "": "skipped",
}  # fmt: skip


def recognises(head: str) -> bool:
    if not head.startswith("{"):
        return False
    shaped = re.search(r'"results"\s*:\s*\{', head) and re.search(
        r'"(?:tool"\s*:\s*[{"]|tests"\s*:\s*\[)', head
    )
    return bool(shaped or re.search(r'"reportFormat"\s*:\s*"(?i:ctrf)"', head))


def read(stream: BinaryIO) -> Report:
    with shaped_like("a CTRF report"):
        document = json.loads(stream.read())
        body = document.get("results")
        if not isinstance(body, dict) or "tests" not in body:
            raise NotAReportError("not a CTRF report: it has no results.tests")
        tool, summary, about = (
            _object(body.get(name)) for name in ("tool", "summary", "environment")
        )
        runner = clean_name(str(tool.get("name") or "")).lower() or None
        system = system_in(_text(about, "osPlatform"))
        results = distinct([_result(test, runner, system) for test in body["tests"] or ()])
        (start, warning), (stop, _) = (
            report_time(str(summary.get(name) or "")) for name in ("start", "stop")
        )
        url = _text(about, "buildUrl")
        metadata = RunMetadata(
            build=_text(document, "runId") or github_build(url),
            commit=commit_id(_text(about, "commit")),
            dirty=_object(about.get("extra")).get("dirty") or None,
            branch=branch_name(_text(about, "branchName")),
            url=url and clean_message(url),
            started_at=start or report_time(_text(document, "timestamp"))[0],
        )
        span = duration(stop - start) if start and stop else None
        return Report(
            "ctrf",
            runner,
            results,
            metadata,
            span,
            warnings=(warning,) if warning and not metadata.started_at else (),
        )


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _text(holder: Json, name: str) -> str | None:
    return clean_name(str(holder.get(name) or "")) or None


def _result(entry: Json, runner: str | None, system: str | None) -> Result:
    suite = entry.get("suite") or []
    suites = [str(each) for each in suite] if isinstance(suite, list) else str(suite).split(" > ")
    suites = [each.strip() for each in suites if each.strip()]
    path, own = (
        slashed(str(entry.get("filePath") or "")).removeprefix("./"),
        _object(_object(entry.get("extra")).get("flaketui")),
    )
    at = next((index for index, name in enumerate(suites) if SOURCE_FILE.search(name)), None)
    project, browser = browser_named(_text(entry, "browser"))
    if own:  # flaketui's own export says it all
        file, runner, project, system = (
            path,
            _text(own, "runner"),
            _text(own, "project"),
            _text(own, "os"),
        )
    elif at is not None:
        if runner == "playwright" and at:
            project = clean_name(" > ".join(suites[:at]))
        file = (
            slashed(suites[at])
            if runner == "playwright" or not path or ABSOLUTE.match(path)
            else path
        )
        suites = suites[at + 1 :]
    elif path:
        file = path
    else:
        file, suites = " > ".join(suites), []
    if ABSOLUTE.match(file) and not own:
        file = file.rpartition("/")[2]  # the folders above it differ from one checkout to the next

    if entry["name"] is None:
        raise ReportError("a test has no name: have the runner write the report again")
    name = str(entry["name"])
    if runner == "pytest" and not own and (node := _PYTEST_NODE.fullmatch(name)):
        # As its JUnit and Allure reports name it.
        file, name = f"{node[1]}{node[2]}".replace("/", ".").replace("::", "."), node[3]
        suites, entry = [], {**entry, "parameters": None}
    # Some reporters put the whole path in the name too.
    title = (
        name
        if name.startswith(" ".join(suites) + " ") and not own and runner != "playwright"
        else TITLE_SEPARATOR.join([*suites, name])
    )
    if parameters := _object(entry.get("parameters")):
        title += f" [{', '.join(f'{key}={parameters[key]}' for key in sorted(parameters))}]"
    tags = entry.get("tags") if isinstance(entry.get("tags"), list) else []
    listed = " ".join(f"@{str(tag).removeprefix('@')}" for tag in tags or ()) or None
    test = Test.named(
        file,
        title,
        runner,
        path if path and path != file else None,
        line_number(entry.get("line")),
        listed,
    )
    environment = Environment(
        project or _text(entry, "device"), browser or browser_in(project), system
    )
    return Result.of(test, environment, _attempts(entry, timed=own.get("timed", True)))


def _attempts(entry: Json, timed: bool) -> list[Attempt]:
    notes = _object(entry.get("extra")).get("annotations")
    meant_to_fail = isinstance(notes, list) and any(
        _object(each).get("type") == "fail" for each in notes
    )
    last = _attempt(entry, meant_to_fail)
    if not timed:
        last = last._replace(duration_ms=None)
    earlier = [_attempt(each, meant_to_fail) for each in entry.get("retryAttempts") or ()]
    retries = min(line_number(entry.get("retries")) or 0, _MOST_RETRIES)
    if earlier:
        # Some files list the last attempt here as well.
        listed_too = len(earlier) > retries > 0 or (
            not retries and earlier[-1].status == last.status == "passed"
        )
        return earlier if listed_too and earlier[-1].status == last.status else [*earlier, last]
    flaky = str(entry.get("flaky")).lower()
    if last.status == "skipped" or (last.status == "passed" and flaky == "false"):
        return [last]
    failures = retries or int(flaky == "true" and last.status == "passed")
    message = _message(entry) if last.status == "passed" else None
    return [*[Attempt("failed", None, message)] * failures, last]


def _attempt(entry: Json, meant_to_fail: bool) -> Attempt:
    word = str(entry.get("status") or "").strip().lower()
    if word not in _STATUSES:
        raise ReportError(
            f"a test has the unknown status {word!r}: "
            "CTRF has passed, failed, skipped, pending and other"
        )
    status, raw = _STATUSES[word], _text(entry, "rawStatus") or word
    message = _message(entry) if status == "failed" else None
    # Playwright's reporter calls a test.fail() that passed a pass.
    if meant_to_fail and raw in ("passed", "failed"):
        status, message = ("failed", UNEXPECTED_PASS) if raw == "passed" else ("passed", None)
    attachments = attachments_in(
        [each for each in entry.get("attachments") or () if isinstance(each, dict)]
    )
    return Attempt(
        status,
        duration(entry.get("duration")),
        message,
        None if raw in (status, "") else raw,
        attachments,
    )


def _message(entry: Json) -> str | None:
    parts = {"message": "message", "stack": "trace", "snippet": "snippet"}
    return errors_text([{ours: str(entry.get(theirs) or "") for ours, theirs in parts.items()}])
