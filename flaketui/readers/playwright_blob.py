"""The report.jsonl inside a Playwright blob report: the run as a log of events."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import BinaryIO

from flaketui.errors import ReportError
from flaketui.model import TITLE_SEPARATOR, Report, system_in
from flaketui.readers.json_text import Json, json_lines, shaped_like
from flaketui.readers.playwright_run import PlaywrightRun

_VERSIONS = (1, 2)


def recognises(head: str) -> bool:
    return head.startswith("{") and '"onBlobReportMetadata"' in head[:500]


def read(stream: BinaryIO) -> Report:
    with shaped_like("a Playwright blob report"):
        events: dict[str, list[Json]] = defaultdict(list)
        for event in json_lines(stream):
            if not event["method"].startswith(("onStep", "onStdIO")):
                events[event["method"]].append(event.get("params") or {})
        metadata = events["onBlobReportMetadata"][0]
        if metadata.get("version") not in _VERSIONS:
            raise ReportError(
                f"its blob version, {metadata.get('version')}, is unknown: upgrade flaketui, "
                "or run `playwright merge-reports --reporter=json`"
            )
        if not events["onEnd"]:
            raise ReportError("the blob report is cut off: get a complete copy")
        run = PlaywrightRun(
            events["onConfigure"][0]["config"], _system(metadata.get("userAgent", ""))
        )

        attachments: dict[str, list[Json]] = defaultdict(list)
        for event in events["onAttach"]:
            attachments[event["resultId"]] += event["attachments"]
        results: dict[str, list[Json]] = defaultdict(list)
        expected = {}
        for event in events["onTestEnd"]:
            test, result = event["test"], event["result"]
            results[test["testId"]].append({"attachments": attachments[result["id"]], **result})
            expected[test["testId"]] = test.get("expectedStatus")
        for project in (event["project"] for event in events["onProject"]):
            for suite in project["suites"]:
                for titles, entry in _tests(suite, []):
                    test = run.test(
                        suite["title"],
                        TITLE_SEPARATOR.join(titles),
                        entry["location"],
                        entry.get("tags"),
                    )
                    run.add(
                        test,
                        project["name"],
                        expected.get(entry["testId"]),
                        results[entry["testId"]],
                    )
        end = events["onEnd"][0]["result"]
        errors = [event["error"] for event in events["onError"]]
        return run.report("playwright-blob", end.get("startTime"), end.get("duration"), errors)


def _tests(suite: Json, titles: list[str]) -> Iterator[tuple[list[str], Json]]:
    for entry in suite.get("entries") or [*suite.get("tests", ()), *suite.get("suites", ())]:
        inner = [*titles, entry["title"]] if entry["title"] else titles
        yield from [(inner, entry)] if "testId" in entry else _tests(entry, inner)


def _system(user_agent: str) -> str | None:
    """As in "Playwright/1.66.1 (x64; debian 12)". Only Linux gives a distribution's name."""
    match = re.search(r"; (\S+)", user_agent)
    return None if not match or match[1] == "unknown" else system_in(match[1]) or "linux"
