"""Playwright's JSON report."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, BinaryIO

from flaketui.errors import NotAReportError, ReportError
from flaketui.model import (
    TITLE_SEPARATOR,
    Attachment,
    Attempt,
    Environment,
    Facts,
    Report,
    Result,
    Status,
    Test,
    branch_name,
    browser_in,
    commit_id,
)
from flaketui.readers.values import duration, line_number, report_time
from flaketui.text import clean_message, clean_name

Json = dict[str, Any]

_SIGNS = re.compile(r'"(?:config"\s*:\s*\{|suites"\s*:\s*\[)')
_SURE_SIGNS = re.compile(r'"(?:rootDir|configFile|forbidOnly|argv|specs)"\s*:')
_NO_EVIDENCE = {"skipped", "interrupted"}
_RAN = {"passed", "failed", "timedout"}
_test_named = lru_cache(maxsize=2**16)(Test.named)


def recognises(head: str) -> bool:
    if not head.startswith("{") or not _SIGNS.search(head):
        return False
    return bool(_SURE_SIGNS.search(head) or ('"config"' in head and '"suites"' in head))


def opening(head: str) -> str | None:
    spec = re.search(r'"specs"\s*:\s*\[\s*\{\s*"title"\s*:\s*(".*?"),', head)
    project = re.search(r'"projectName"\s*:\s*(".*?")', head)
    return f"{spec[1]} {project[1]}" if spec and project else None


def read(stream: BinaryIO) -> Report:
    try:
        document = json.loads(stream.read())
        if "suites" not in document:
            raise NotAReportError("not a Playwright report: it has no suites")
        return _report(document)
    except json.JSONDecodeError as error:
        raise ReportError(
            f"the JSON is cut off or damaged at line {error.lineno}, column {error.colno} "
            f"({error.msg.removesuffix(' at')}): get a complete copy, or run the tests again"
        ) from None
    except UnicodeError:
        raise ReportError("the text is not valid UTF-8: save it as UTF-8") from None
    except RecursionError:
        raise ReportError("its JSON nests far deeper than any test suite") from None
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        fault = (
            f"{error} is missing" if isinstance(error, KeyError) else "a field has the wrong type"
        )
        raise ReportError(
            f"not shaped like a Playwright report ({fault}): write it again with --reporter=json"
        ) from None


def _report(document: Json) -> Report:
    config = document.get("config") or {}
    stats = document.get("stats") or {}
    walker = _Walker(config)
    results = [
        result
        for suite in document["suites"]
        for result in walker.results(suite, _slashed(suite.get("file") or suite["title"]), "")
    ]
    started_at, warning = report_time(stats.get("startTime") or walker.first_start)
    span = duration(stats.get("duration"))
    return Report(
        format="playwright-json",
        runner="playwright",
        richness=5,
        results=results,
        facts=Facts(started_at=started_at).over(facts_in(config.get("metadata") or {})),
        duration_ms=sum(result.duration_ms or 0 for result in results) if span is None else span,
        error=_errors_text(document.get("errors") or []),
        folder=config.get("rootDir"),
        warnings=(warning,) if warning else (),
    )


def facts_in(metadata: Json) -> Facts:
    """The metadata is the user's to fill, so any part of it may be something else."""

    def text(*keys: str) -> str | None:
        value: object = metadata
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return clean_name(value) or None if isinstance(value, str) else None

    # The dotted keys are those of Playwright before 1.51.
    url = text("ci", "buildHref") or text("ci.link")
    build = re.search(r"/actions/runs/(\d+)", url or "")
    pull_request = re.search(r"/(pull/\d+)$", text("ci", "prHref") or "")
    return Facts(
        build=build[1] if build else None,
        commit=commit_id(
            text("gitCommit", "hash") or text("ci", "commitHash") or text("revision.id")
        ),
        branch=branch_name(text("ci", "branch"))
        or branch_name(text("gitCommit", "branch"))
        or (pull_request[1] if pull_request else None),
        url=clean_message(url) if url else None,
        subject=text("gitCommit", "subject") or text("revision.subject"),
        author=text("gitCommit", "author", "name") or text("revision.author"),
    )


class _Walker:
    def __init__(self, config: Json) -> None:
        self.first_start: str | None = None
        self._test_folder = _test_folder(config)
        self._seen: Counter[tuple[str, Environment]] = Counter()
        self._environments: dict[str | None, Environment] = {}
        self._engines = {
            project.get("name"): use.get("browserName") or use.get("defaultBrowserType")
            for project in (
                *(config.get("projects") or ()),
                *(config.get("filteredProjects") or ()),
            )
            if (use := project.get("use"))
        }

    def results(self, suite: Json, file: str, describes: str) -> Iterator[Result]:
        for spec in suite.get("specs") or ():
            # A spec's own file is where test() was called, which may be a shared helper.
            path = posixpath.join(self._test_folder, spec.get("file") or file)
            tags = " ".join(f"@{tag.removeprefix('@')}" for tag in spec.get("tags") or ()) or None
            line = line_number(spec.get("line"))
            test = _test_named(file, describes + spec["title"], "playwright", path, line, tags)
            for entry in spec["tests"]:
                environment = self._environment(entry.get("projectName"))
                repeat = self._seen[test.test_id, environment]
                self._seen[test.test_id, environment] = repeat + 1
                yield Result.of(test, environment, self._attempts(entry), repeat)
        for child in suite.get("suites") or ():
            title = child.get("title")
            yield from self.results(
                child, file, f"{describes}{title}{TITLE_SEPARATOR}" if title else describes
            )

    def _environment(self, name: str | None) -> Environment:
        if name not in self._environments:
            browser = browser_in(self._engines.get(name)) or browser_in(name)
            self._environments[name] = Environment(clean_name(name or "") or None, browser)
        return self._environments[name]

    def _attempts(self, entry: Json) -> list[Attempt]:
        expected = (entry.get("expectedStatus") or "passed").strip().lower()
        attempts = []
        for result in entry["results"]:
            start = result.get("startTime")
            if start and (self.first_start is None or start < self.first_start):
                self.first_start = start
            attempts.append(_attempt(result, expected))
        return attempts or [Attempt("skipped")]


def _attempt(result: Json, expected: str) -> Attempt:
    raw = (result.get("status") or "interrupted").strip()
    word = raw.lower()
    status: Status
    message = None
    if word in _NO_EVIDENCE:
        status = "skipped"
    elif word not in _RAN:
        raise ReportError(f"a result has the unknown status {raw!r}: write the report again")
    elif word == expected or (word == "passed" and expected == "skipped"):
        status = "passed"
    else:
        status = "failed"
        message = _errors_text(result.get("errors") or [result.get("error") or {}])
        if word == "passed":
            message = message or "Expected to fail, but passed."
    attachments = tuple(
        Attachment(
            clean_name(each.get("name") or ""),
            clean_name(each.get("contentType") or "") or None,
            clean_name(_slashed(each.get("path") or "")) or None,
        )
        for each in result.get("attachments") or ()
    )
    return Attempt(
        status,
        duration(result.get("duration")),
        message,
        None if word == status else raw,
        attachments,
    )


def _errors_text(errors: list[Json]) -> str | None:
    texts = []
    for error in errors:
        message, stack = error.get("message") or error.get("value") or "", error.get("stack") or ""
        texts.append(stack if message in stack else f"{message}\n{stack}".rstrip())
    return clean_message("\n\n".join(texts)) or None


def _test_folder(config: Json) -> str:
    """rootDir as seen from the config file, which is the same in every checkout."""
    root = _slashed(config.get("rootDir") or "")
    project = posixpath.dirname(_slashed(config.get("configFile") or ""))
    return root[len(project) + 1 :] if project and root.startswith(f"{project}/") else ""


def _slashed(path: str) -> str:
    return path.replace("\\", "/")
