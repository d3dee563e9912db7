"""An Allure results folder: one file for each attempt, often from several runs."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from flaketui.errors import ReportError
from flaketui.model import (
    Attachment,
    Attempt,
    Environment,
    Report,
    Result,
    RunMetadata,
    Slot,
    Status,
    Test,
)
from flaketui.platforms import browser_in
from flaketui.readers.json_text import Scalar, Shape, misshapen, read_json
from flaketui.readers.namesakes import distinct
from flaketui.readers.playwright_run import errors_text
from flaketui.readers.playwright_shapes import Error
from flaketui.readers.values import (
    BROWSER_VERSION,
    SOURCE_FILE,
    bounded,
    browser_named,
    duration,
    moment,
    slashed,
    system_of,
    with_positions,
)
from flaketui.redaction import clean_name
from flaketui.text import TITLE_SEPARATOR
from flaketui.times import MINUTE

RESULT_NAME = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}-result\.json$", re.IGNORECASE)
# Nothing empties the folder between runs, so runs are told apart by the pauses between them.
NEW_RUN_PAUSE, NEW_RUN_PAUSE_IF_REPEATED = 20 * MINUTE, MINUTE
_KIND = "an Allure result"
_STATUSES: dict[str, Status] = {
    "passed": "passed",
    "failed": "failed",
    "broken": "failed",
    "skipped": "skipped",
    "unknown": "skipped",
}


class _Pair(Shape):
    """A label or a parameter."""

    name: Scalar = None
    value: Any = None
    mode: Scalar = None
    excluded: Scalar = None


class _Attached(Shape):
    name: Scalar = None
    type: Scalar = None
    source: Scalar = None


class _Step(Shape):
    attachments: list[_Attached] | None = None
    steps: list["_Step"] | None = None


class _Details(Shape):
    message: str | None = None
    trace: str | None = None


class _Result(_Step):
    uuid: Scalar = None
    history_id: Scalar = None
    name: Scalar = None
    full_name: Scalar = None
    status: str | None = None
    status_details: _Details | None = None
    start: Scalar = None
    stop: Scalar = None
    labels: list[_Pair] | None = None
    parameters: list[_Pair] | None = None


class _ParsedAttempt(NamedTuple):
    start: int
    uuid: str
    history: str
    test: Test
    environment: Environment
    attempt: Attempt
    host: str | None
    thread: str | None

    @property
    def name(self) -> tuple[str, str, Environment]:
        return self.test.test_id, self.history, self.environment

    @property
    def stop(self) -> int:
        return self.start + (self.attempt.duration_ms or 0)


def recognises(head: str) -> bool:
    """Not the files of a generated Allure report, which have a uid instead."""
    keys = set(
        re.findall(r'"(uuid|uid|historyId|testCaseId|fullName|stage|status|children)"\s*:', head)
    )
    named = keys & {"historyId", "testCaseId", "fullName"}
    return (
        head.startswith("{")
        and bool(named)
        and bool(keys & {"uuid", "stage"})
        and "status" in keys
        and not keys & {"uid", "children"}
    )


def read(files: Sequence[Path], keep_output: bool) -> Iterator[Report]:
    entries = {}
    for file in files:
        try:
            with file.open("rb") as stream:
                entry = _entry(read_json(stream, _Result, _KIND), file, keep_output)
        except ReportError as error:
            raise ReportError(f"{file.name}: {error}") from None
        # Two entries agree on all of this only if one file is a copy of the other.
        entries[entry.uuid, entry.name, entry.start, entry.attempt.status] = entry
    for run in _runs(sorted(entries.values(), key=lambda entry: entry[:2])):
        start = next((entry.start for entry in run if entry.start), None)
        said = [
            [each.uuid, each.history, each.start, each.attempt.status, each.attempt.duration_ms]
            for each in run
        ]
        yield Report(
            "allure",
            run[0].test.runner,
            distinct(with_positions(_results(run))),
            RunMetadata(started_at=start),
            start and max(entry.stop for entry in run) - start,
            host=run[0].host,
            content_hash=hashlib.sha256(json.dumps(said).encode()).hexdigest()[:32],
        )


def _results(run: list[_ParsedAttempt]) -> list[Result]:
    by_name: dict[tuple[str, str, Environment], list[list[_ParsedAttempt]]] = defaultdict(list)
    for entry in run:
        executions = by_name[entry.name]
        if not executions or not _may_retry(executions[-1][-1], entry):
            executions.append([])
        executions[-1].append(entry)
    workers: dict[tuple[str | None, str], int] = {}
    results = []
    for executions in sorted(by_name.values(), key=lambda each: each[0][0].history):
        for attempts in executions:
            first = attempts[0]
            worker = (
                workers.setdefault((first.host, first.thread), len(workers))
                if first.thread
                else None
            )
            slot = Slot(None, worker, first.start or None)
            results.append(
                Result.of(
                    first.test,
                    first.environment,
                    [each.attempt for each in attempts],
                    0,
                    slot if slot != Slot() else None,
                )
            )
    return results


def _may_retry(earlier: _ParsedAttempt, later: _ParsedAttempt) -> bool:
    """Whether `later` may be a retry: it starts on the same machine after an attempt that did not
    pass has ended.

    Allure treats any file with the same history id as a retry. So do we if both have the same
    status, since the outcome is then the same either way.
    """
    if earlier.attempt.status == later.attempt.status:
        return True
    # A millisecond of slack, because adapters round the two times apart.
    after = not earlier.start or later.start >= earlier.stop - 1
    return earlier.attempt.status != "passed" and earlier.host == later.host and after


def _runs(entries: list[_ParsedAttempt]) -> list[list[_ParsedAttempt]]:
    stretches: list[tuple[int, list[_ParsedAttempt]]] = []
    busy_until = 0
    for entry in entries:
        if not stretches or (busy_until and entry.start - busy_until > NEW_RUN_PAUSE_IF_REPEATED):
            stretches.append((entry.start - busy_until, []))
        stretches[-1][1].append(entry)
        busy_until = max(busy_until, entry.stop if entry.start else 0)
    runs: list[list[_ParsedAttempt]] = []
    for pause, stretch in stretches:
        passed = (
            {entry.name for entry in runs[-1] if entry.attempt.status == "passed"}
            if runs
            else set()
        )
        if runs and pause <= NEW_RUN_PAUSE and passed.isdisjoint(entry.name for entry in stretch):
            runs[-1] += stretch
        else:
            runs.append(stretch)
    return runs


def _entry(result: _Result, path: Path, keep_output: bool) -> _ParsedAttempt:
    if not (result.name or result.full_name):
        raise misshapen(_KIND, "it has no name")
    labels = {str(each.name): str(each.value or "") for each in result.labels or ()}
    parameters = {
        str(each.name): "***" if each.mode in ("masked", "hidden") else str(each.value)
        for each in result.parameters or ()
        if not each.excluded
    }
    settings = {
        name.lower(): parameters.pop(name).strip("'\"")
        for name in list(parameters)
        if name.lower() in ("project", "browser", "browsername", "os")
    }
    runner = labels.get("framework", "").lower() or None
    repeat = parameters.pop("Repetition", "")
    if "project" in settings and runner != "playwright":
        parameters["project"] = settings.pop("project")
    named = clean_name(settings.get("browser") or settings.get("browsername") or "") or None
    # A browser's version changes with each upgrade, and the project must not.
    project = clean_name(settings.get("project") or "") or (
        named and BROWSER_VERSION.sub("", named)
    )
    engine = browser_named(named)[1] or browser_in(project)
    environment = Environment(project, engine, *system_of(settings.get("os")))

    file, title = _identity(result, labels)
    # pytest has the parameters in the name already.
    if (
        parameters
        and not title.endswith("]")
        and not all(value in title for value in parameters.values())
    ):
        title += f" [{', '.join(parameters[name] for name in sorted(parameters))}]"
    tags = " ".join(f"@{each.value}" for each in result.labels or () if each.name == "tag") or None
    test = Test.named(file, title, runner, tags=tags)

    word = (result.status or "unknown").strip().lower()
    if word not in _STATUSES:
        raise ReportError(f"it has the unknown status {word!r}: have the runner write it again")
    start, stop = moment(result.start), moment(result.stop)
    details = result.status_details or _Details()
    failed = _STATUSES[word] == "failed"
    attempt = Attempt(
        _STATUSES[word],
        duration(stop - start) if start and stop else None,
        errors_text([Error(message=details.message, stack=details.trace)]) if failed else None,
        None if word == _STATUSES[word] else word,
        tuple(_attachments(result)) if failed else (),
        output=_output(result, path.parent) if failed and keep_output else None,
    )
    history = f"{result.full_name} {result.history_id} {repeat}"
    return _ParsedAttempt(
        start or 0,
        str(result.uuid or path.name),
        history,
        test,
        environment,
        attempt,
        labels.get("host"),
        labels.get("thread"),
    )


def _identity(result: _Result, labels: dict[str, str]) -> tuple[str, str]:
    """The test's file and title, as the same runner's other formats give them."""
    name, full_name = str(result.name or result.full_name), str(result.full_name or "")
    if labels.get("framework") == "playwright":
        path = [each.strip() for each in labels.get("titlePath", "").split(" > ") if each.strip()]
        at = next((index for index, each in enumerate(path) if SOURCE_FILE.search(each)), None)
        if at is not None:
            return slashed(path[at]), TITLE_SEPARATOR.join([*path[at + 1 :], name])
    if mocha := re.fullmatch(r"(?:[^:]+:)?(\S+\.[cm]?[jt]sx?): (.+)", full_name):
        return mocha[1], mocha[2].replace(" > ", TITLE_SEPARATOR)
    if "#" in full_name:
        test_file = re.sub(r"^[^:]{2,}:(?!:)(?=.*\.[cm]?[jt]sx?$)", "", full_name.partition("#")[0])
        describes = (
            [labels.get(level, "") for level in ("parentSuite", "suite", "subSuite")]
            if SOURCE_FILE.search(test_file)
            else []
        )
        return test_file, TITLE_SEPARATOR.join(
            [*(each for each in describes if each and each != test_file), name]
        )
    return labels.get("testClass") or labels.get("suite") or labels.get("package") or "", name


def _attachments(step: _Step) -> Iterator[Attachment]:
    for each in step.attachments or ():
        name, kind, source = (clean_name(str(x or "")) for x in (each.name, each.type, each.source))
        yield Attachment(name, kind, source)
    for inner in step.steps or ():
        yield from _attachments(inner)


def _output(result: _Result, folder: Path) -> str | None:
    """The test's output, which Allure's adapters attach as files beside the result."""
    output = ""
    for each in _attachments(result):
        path = folder / Path(each.path or "").name[:100]
        if each.name in ("stdout", "stderr") and path.is_file() and not path.is_symlink():
            with path.open(encoding="utf-8", errors="replace") as file:
                while more := file.read(2**20):
                    output = bounded(output + more)
    return output or None
