"""Playwright's JSON report."""

import json
import re
from collections.abc import Iterator
from typing import BinaryIO

from flaketui.errors import NotAReportError
from flaketui.model import TITLE_SEPARATOR, Report
from flaketui.readers.json_text import Json, shaped_like
from flaketui.readers.playwright_run import PlaywrightRun

_SIGNS = re.compile(r'"(?:config"\s*:\s*\{|suites"\s*:\s*\[)')
_SURE_SIGNS = re.compile(r'"(?:rootDir|configFile|forbidOnly|argv|specs)"\s*:')


def recognises(head: str) -> bool:
    if not head.startswith("{") or not _SIGNS.search(head):
        return False
    return bool(_SURE_SIGNS.search(head) or ('"config"' in head and '"suites"' in head))


def opening(head: str) -> str | None:
    spec = re.search(r'"specs"\s*:\s*\[\s*\{\s*"title"\s*:\s*(".*?"),', head)
    project = re.search(r'"projectName"\s*:\s*(".*?")', head)
    return f"{spec[1]} {project[1]}" if spec and project else None


def read(stream: BinaryIO) -> Report:
    with shaped_like("a Playwright report"):
        document = json.loads(stream.read())
        if "suites" not in document:
            raise NotAReportError("not a Playwright report: it has no suites")
        run = PlaywrightRun(document.get("config") or {})
        specs = [
            (suite.get("file") or suite["title"], *each)
            for suite in document["suites"]
            for each in _specs(suite, "")
        ]
        for file, describes, spec in specs:
            test = run.test(file, describes + spec["title"], spec, spec.get("tags"))
            for entry in spec["tests"]:
                run.add(
                    test, entry.get("projectName"), entry.get("expectedStatus"), entry["results"]
                )
        stats = document.get("stats") or {}
        starts = (
            result.get("startTime")
            for *_, spec in specs
            for entry in spec["tests"]
            for result in entry["results"]
        )
        start = stats.get("startTime") or min(filter(None, starts), default=None)
        return run.report(
            "playwright-json", start, stats.get("duration"), document.get("errors") or []
        )


def _specs(suite: Json, describes: str) -> Iterator[tuple[str, Json]]:
    for spec in suite.get("specs") or ():
        yield describes, spec
    for child in suite.get("suites") or ():
        title = child.get("title")
        yield from _specs(child, f"{describes}{title}{TITLE_SEPARATOR}" if title else describes)
