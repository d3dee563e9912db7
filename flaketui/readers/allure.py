"""An Allure results folder: a file an attempt, often from several runs."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from flaketui.errors import ReportError
from flaketui.model import (
    TITLE_SEPARATOR,
    Attachment,
    Attempt,
    Environment,
    Report,
    Result,
    RunMetadata,
    Status,
    Test,
    browser_in,
    system_in,
)
from flaketui.readers.json_text import Json, shaped_like
from flaketui.readers.namesakes import distinct
from flaketui.readers.playwright_run import errors_text
from flaketui.readers.values import SOURCE_FILE, browser_named, duration, report_time, slashed
from flaketui.redaction import clean_name
from flaketui.times import MINUTE

RESULT_NAME = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}-result\.json$", re.IGNORECASE)
# Nothing empties the folder between runs, so a pause has to tell them apart.
ALWAYS_APART, APART_IF_REPEATED = 20 * MINUTE, MINUTE
_STATUSES: dict[str, Status] = {
    "passed": "passed",
    "failed": "failed",
    "broken": "failed",
    "skipped": "skipped",
    "unknown": "skipped",
}


class _Entry(NamedTuple):
    start: int
    uuid: str
    history: str
    test: Test
    environment: Environment
    attempt: Attempt
    host: str | None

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


def read(files: Sequence[Path]) -> Iterator[Report]:
    entries = {}
    for file in files:
        try:
            with shaped_like("an Allure result"):
                entry = _entry(json.loads(file.read_bytes()), file.name)
                entries[entry.uuid] = entry
        except ReportError as error:
            raise ReportError(f"{file.name}: {error}") from None
    for run in _runs(sorted(entries.values(), key=lambda entry: entry[:2])):
        attempts: dict[tuple[str, str, Environment], list[_Entry]] = defaultdict(list)
        for entry in run:
            attempts[entry.name].append(entry)
        ordered = sorted(attempts.values(), key=lambda each: each[0].history)
        results = [
            Result.of(each[0].test, each[0].environment, [one.attempt for one in each])
            for each in ordered
        ]
        start = next((entry.start for entry in run if entry.start), None)
        yield Report(
            "allure",
            run[0].test.runner,
            distinct(results),
            RunMetadata(started_at=start),
            start and max(entry.stop for entry in run) - start,
            host=run[0].host,
            content_hash=hashlib.sha256(
                repr([(each.uuid, each.name, each.attempt[:2]) for each in run]).encode()
            ).hexdigest()[:32],
        )


def _runs(entries: list[_Entry]) -> list[list[_Entry]]:
    stretches: list[tuple[int, list[_Entry]]] = []
    busy_until = 0
    for entry in entries:
        if not stretches or (busy_until and entry.start - busy_until > APART_IF_REPEATED):
            stretches.append((entry.start - busy_until, []))
        stretches[-1][1].append(entry)
        busy_until = max(busy_until, entry.stop if entry.start else 0)
    runs: list[list[_Entry]] = []
    for pause, stretch in stretches:
        passed = (
            {entry.name for entry in runs[-1] if entry.attempt.status == "passed"}
            if runs
            else set()
        )
        if runs and pause <= ALWAYS_APART and passed.isdisjoint(entry.name for entry in stretch):
            runs[-1] += stretch
        else:
            runs.append(stretch)
    return runs


def _entry(result: Json, file_name: str) -> _Entry:
    labels = {each.get("name"): str(each.get("value") or "") for each in result.get("labels") or ()}
    parameters = {
        str(each.get("name")): "***"
        if each.get("mode") in ("masked", "hidden")
        else str(each.get("value"))
        for each in result.get("parameters") or ()
        if not each.get("excluded")
    }
    places = {
        name.lower(): parameters.pop(name).strip("'\"")
        for name in list(parameters)
        if name.lower() in ("project", "browser", "browsername", "os")
    }
    runner = labels.get("framework", "").lower() or None
    repeat = parameters.pop("Repetition", "")
    if "project" in places and runner != "playwright":
        parameters["project"] = places.pop("project")
    named = clean_name(places.get("browser") or places.get("browsername") or "") or None
    project = clean_name(places.get("project") or "") or named
    environment = Environment(
        project, browser_named(named)[1] or browser_in(project), system_in(places.get("os"))
    )

    file, title = _identity(result, labels)
    # pytest has the parameters in the name already.
    if (
        parameters
        and not title.endswith("]")
        and not all(value in title for value in parameters.values())
    ):
        title += f" [{', '.join(parameters[name] for name in sorted(parameters))}]"
    tags = (
        " ".join(
            f"@{each['value']}" for each in result.get("labels") or () if each.get("name") == "tag"
        )
        or None
    )
    test = Test.named(file, title, runner, tags=tags)

    word = (result.get("status") or "unknown").strip().lower()
    if word not in _STATUSES:
        raise ReportError(f"it has the unknown status {word!r}: have the runner write it again")
    (start, _), (stop, _) = (report_time(str(result.get(name) or "")) for name in ("start", "stop"))
    details = result.get("statusDetails") or {}
    failed = _STATUSES[word] == "failed"
    attempt = Attempt(
        _STATUSES[word],
        duration(stop - start) if start and stop else None,
        errors_text([{"message": details.get("message"), "stack": details.get("trace")}])
        if failed
        else None,
        None if word == _STATUSES[word] else word,
        tuple(_attachments(result)) if failed else (),
    )
    history = f"{result.get('fullName')} {result.get('historyId')} {repeat}"
    return _Entry(
        start or 0,
        str(result.get("uuid") or file_name),
        history,
        test,
        environment,
        attempt,
        labels.get("host"),
    )


def _identity(result: Json, labels: dict[str, str]) -> tuple[str, str]:
    """As the same runner's other formats would give it."""
    name, full_name = (
        str(result.get("name") or result["fullName"]),
        str(result.get("fullName") or ""),
    )
    if labels.get("framework") == "playwright":
        path = [each.strip() for each in labels.get("titlePath", "").split(" > ") if each.strip()]
        at = next((index for index, each in enumerate(path) if SOURCE_FILE.search(each)), None)
        if at is not None:
            return slashed(path[at]), TITLE_SEPARATOR.join([*path[at + 1 :], name])
    if mocha := re.fullmatch(r"(?:[^:]+:)?(\S+\.[cm]?[jt]sx?): (.+)", full_name):
        return mocha[1], mocha[2].replace(" > ", TITLE_SEPARATOR)
    if "#" in full_name:
        home = re.sub(r"^[^:]{2,}:(?!:)(?=.*\.[cm]?[jt]sx?$)", "", full_name.partition("#")[0])
        describes = (
            [labels.get(level, "") for level in ("parentSuite", "suite", "subSuite")]
            if SOURCE_FILE.search(home)
            else []
        )
        return home, TITLE_SEPARATOR.join(
            [*(each for each in describes if each and each != home), name]
        )
    return labels.get("testClass") or labels.get("suite") or labels.get("package") or "", name


def _attachments(step: Json) -> Iterator[Attachment]:
    for each in step.get("attachments") or ():
        yield Attachment(
            *(clean_name(str(each.get(name) or "")) for name in ("name", "type", "source"))
        )
    for inner in step.get("steps") or ():
        yield from _attachments(inner)
