"""A trace's files as actions, snapshots, messages and requests, whichever version wrote them."""

import hashlib
import json
import math
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

from flaketui import archives
from flaketui.errors import ReportError
from flaketui.text import printable

# Playwright 1.45 writes 7, and 1.66 writes 10.
VERSIONS = range(6, 11)
MAX_EVENT_BYTES = 256 * 2**20
_BODY_BYTES = 2000
_SOURCE_BYTES = 2**20
Json = dict[str, Any]
INTERACTIONS = {
    "click", "dblclick", "tap", "fill", "type", "press", "check", "uncheck", "selectOption",
    "setInputFiles", "dragAndDrop", "hover", "dispatchEvent", "keyboardPress", "mouseClick",
}  # fmt: skip
NAVIGATIONS = {"goto", "reload", "goBack", "goForward"}


class SourceLine(NamedTuple):
    file: str
    number: int


@dataclass(slots=True)
class Action:
    id: str
    name: str
    method: str
    params: Json
    start: float
    parent: str | None
    step: str | None
    end: float = math.inf
    error: str | None = None
    title: str = ""
    """It may hold typed text."""
    stack: tuple[SourceLine, ...] = ()
    tried: float = 0
    """When it last tried to act on its target."""
    blocker: str = ""
    """The element that was in the way of its last try."""

    @property
    def unfinished(self) -> bool:
        return self.end == math.inf

    @property
    def selector(self) -> str | None:
        return self.params.get("selector") or None

    @property
    def typed(self) -> str:
        if self.method not in ("fill", "type", "keyboardType", "keyboardInsertText"):
            return ""
        return str(self.params.get("value") or self.params.get("text") or "")


@dataclass
class Trace:
    steps: list[Action] = field(default_factory=list)
    """The test runner's steps."""
    actions: list[Action] = field(default_factory=list)
    """The browser's actions."""
    errors: list[str] = field(default_factory=list)
    snapshots: dict[str, list[Json]] = field(default_factory=lambda: defaultdict(list))
    """By frame, in order."""
    messages: list[Json] = field(default_factory=list)
    requests: list[Json] = field(default_factory=list)
    options: list[Json] = field(default_factory=list)
    popups: dict[str, float] = field(default_factory=dict)
    """The time at which each popup opened."""
    asked: bool = False
    """The page opened a confirm or prompt dialog."""
    body_end: float = math.inf
    """When the test's own code ended, and its hooks began to clean up."""
    wall_offset: float | None = None
    """Turns the trace's times into milliseconds since 1970."""
    sources: dict[str, list[str]] = field(default_factory=dict)
    """The lines of the test's files, by path."""


def read_trace(file: Path | IO[bytes]) -> Trace:
    trace = Trace()
    with archives.opened(file) as archive:
        entries = [
            each for each in archive.infolist() if each.filename.endswith((".trace", ".network"))
        ]
        if not any(each.filename.endswith(".trace") for each in entries):
            raise ReportError(
                "not a Playwright trace: record one with `npx playwright test --trace on`"
            )
        if sum(each.file_size for each in entries) > MAX_EVENT_BYTES:
            raise ReportError(
                f"the trace has over {MAX_EVENT_BYTES // 2**20} MB of events: open it in Playwright"
            )
        for entry in sorted(entries, key=lambda each: each.filename):
            calls: dict[str, Action] = {}
            for event in _events(archive, entry):
                _add_event(trace, event, calls, from_runner=entry.filename == "test.trace")
        for request in trace.requests:
            if request["response"]["status"] >= 400:
                request["body"] = _resource(archive, request["response"].get("content"))
            if sent := request["request"].get("postData"):
                request["sent"] = sent.get("text") or _resource(archive, sent)
        trace.sources = _sources(archive, trace)
    if not trace.options:
        raise ReportError(
            "the trace names no version, so it is damaged or very old: record it again"
        )
    trace.actions.sort(key=lambda action: action.start)
    trace.requests.sort(key=lambda request: request.get("_monotonicTime") or 0)
    return trace


def _events(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[Json]:
    with archive.open(entry) as lines:
        for line in lines:
            try:
                event = json.loads(line) if line.strip() else None
            except ValueError:
                if line.endswith(b"\n"):
                    raise
                return  # the browser died while the last line was being written
            if event:
                yield event


def _add_event(trace: Trace, event: Json, calls: dict[str, Action], from_runner: bool) -> None:
    match event.get("type"):
        case "context-options":
            if event.get("version") not in VERSIONS:
                raise ReportError(
                    f"its trace version, {event.get('version')}, is unknown: flaketui reads "
                    f"{VERSIONS[0]} to {VERSIONS[-1]} (Playwright 1.45 to 1.66), "
                    "so upgrade it or Playwright"
                )
            trace.options.append(event.get("options") or {})
            if event.get("wallTime") and "monotonicTime" in event:
                trace.wall_offset = event["wallTime"] - event["monotonicTime"]
        case "before":
            method = event.get("method") or ""
            title = event.get("apiName") or event.get("title") or ""
            name = (
                title.partition("(")[0]
                if event.get("apiName")
                else title.partition(" ")[0]
                if from_runner
                else method
            )
            calls[event["callId"]] = action = Action(
                event["callId"], name, method, event.get("params") or {}, event["startTime"],
                event.get("parentId"), event.get("stepId"), title=title,
                stack=tuple(SourceLine(e["file"], e["line"]) for e in event.get("stack") or ()),
            )  # fmt: skip
            (trace.steps if from_runner else trace.actions).append(action)
            if from_runner and title == "After Hooks":
                trace.body_end = action.start
        case "after" if event["callId"] in calls:
            action = calls[event["callId"]]
            action.end = event["endTime"]
            if error := event.get("error"):
                action.error = printable(
                    error.get("message") or error.get("error", {}).get("message", "")
                ).strip()
        case "log" if event.get("callId") in calls:
            _add_log(calls[event["callId"]], event.get("message", "").strip(), event.get("time", 0))
        case "error" if from_runner:
            trace.errors.append(printable(event.get("message") or "").strip())
        case "frame-snapshot":
            trace.snapshots[event["snapshot"]["frameId"]].append(event["snapshot"])
        case "console" if event.get("messageType") == "error":
            trace.messages.append(event)
        case "event" if event.get("method") == "pageError":
            trace.messages.append(event)
        case "event" if event.get("method") == "dialog":
            trace.asked |= event.get("params", {}).get("type") in ("confirm", "prompt")
        case "event" if event.get("method") == "page" and event["params"].get("openerPageId"):
            trace.popups[event["params"]["pageId"]] = event["time"]
        case "resource-snapshot":
            trace.requests.append(event["snapshot"])


def _add_log(action: Action, message: str, time: float) -> None:
    if re.match(r"(?:attempting|retrying|performing) .*action", message):
        action.tried = time
    elif message.endswith(" intercepts pointer events"):
        action.blocker = printable(message.removesuffix(" intercepts pointer events"))
    elif message.startswith("element is not") or message.endswith("action done"):
        action.blocker = ""


def _sources(archive: zipfile.ZipFile, trace: Trace) -> dict[str, list[str]]:
    """A source file is stored under the hash of its path."""
    paths = {each.stack[-1].file for each in trace.steps if each.stack}
    hashed = {
        hashlib.sha1(each.encode(errors="replace"), usedforsecurity=False).hexdigest(): each
        for each in paths
    }
    sources = {}
    for name in archive.namelist():
        match = re.match(r"(?:src/|resources/src@)(\w+)", name)
        if match and match[1] in hashed:
            with archive.open(name) as file:
                text = file.read(_SOURCE_BYTES).decode(errors="replace")
            sources[hashed[match[1]]] = text.split("\n")
    return sources


def _resource(archive: zipfile.ZipFile, content: Json | None) -> str:
    content = content or {}
    try:
        with archive.open(content.get("_file") or f"resources/{content.get('_sha1')}") as file:
            return file.read(_BODY_BYTES).decode(errors="replace")
    except KeyError:
        return ""
