"""What Playwright's JSON, blob and HTML reports and flaketui's reporter have in common."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from flaketui.errors import ReportError
from flaketui.model import (
    Attachment,
    Attempt,
    Environment,
    Report,
    Result,
    RunMetadata,
    Status,
    Test,
    as_result,
    branch_name,
    browser_in,
    commit_id,
)
from flaketui.readers.json_text import Json
from flaketui.readers.values import duration, line_number, report_time, slashed
from flaketui.redaction import clean_message, clean_name

UNEXPECTED_PASS = "Expected to fail, but passed."
_NO_EVIDENCE = {"skipped", "interrupted"}
_RAN = {"passed", "failed", "timedout"}


class PlaywrightRun:
    """Collects one `playwright test`'s results."""

    def __init__(self, config: Json, system: str | None = None) -> None:
        self._config = config
        self._system = system
        self._results: list[Result] = []
        self._repeats: dict[tuple[str, str | None], int] = {}
        self._environments: dict[str | None, Environment] = {}
        self._test_folder = _test_folder(config)
        self.engines: dict[str | None, str | None] = {
            project.get("name"): use.get("browserName") or use.get("defaultBrowserType")
            for project in (
                *(config.get("projects") or ()),
                *(config.get("filteredProjects") or ()),
            )
            if (use := project.get("use"))
        }

    def test(self, file: str, title: str, location: Json, tags: Sequence[str] | None) -> Test:
        return _test(
            file,
            title,
            self._test_folder,
            location.get("file"),
            location.get("line"),
            tuple(tags) if tags else (),
        )

    def add(
        self, test: Test, project: str | None, expected: str | None, results: Sequence[Json]
    ) -> None:
        environment = self._environments.get(project) or self._environment(project)
        name = test.test_id, project
        repeat = self._repeats[name] = self._repeats.get(name, -1) + 1
        if (
            len(results) == 1
            and expected in ("passed", None)
            and (only := results[0]).get("status") == "passed"
            and not only.get("attachments")
        ):
            self._results.append(
                as_result(
                    (test, environment, "passed", duration(only.get("duration")), (), repeat, None)
                )
            )
        else:
            attempts = [attempt_of(result, expected) for result in results]
            self._results.append(
                Result.of(test, environment, attempts or [Attempt("skipped")], repeat)
            )

    def _environment(self, project: str | None) -> Environment:
        browser = browser_in(self.engines.get(project)) or browser_in(project)
        self._environments[project] = Environment(
            clean_name(project or "") or None, browser, self._system
        )
        return self._environments[project]

    def report(
        self, name: str, start: object, length: object, errors: Sequence[Json | str]
    ) -> Report:
        started_at, warning = report_time(None if start is None else str(start))
        span = duration(length)
        return Report(
            format=name,
            runner="playwright",
            results=self._results,
            metadata=RunMetadata(started_at=started_at).over(
                _metadata_in(self._config.get("metadata") or {})
            ),
            duration_ms=sum(each.duration_ms or 0 for each in self._results)
            if span is None
            else span,
            error=errors_text(errors),
            folder=self._config.get("rootDir"),
            warnings=(warning,) if warning else (),
        )


@lru_cache(maxsize=2**16)
def _test(
    file: str, title: str, folder: str, defined_in: str | None, line: object, tags: tuple[str, ...]
) -> Test:
    # A test's own location is where test() was called, which may be a shared helper.
    path = posixpath.join(folder, slashed(defined_in or file))
    listed = " ".join(f"@{tag.removeprefix('@')}" for tag in tags) or None
    return Test.named(slashed(file), title, "playwright", path, line_number(line), listed)


def attempt_of(result: Json, expected: str | None) -> Attempt:
    raw = (result.get("status") or "interrupted").strip()
    word, expected = raw.lower(), (expected or "passed").strip().lower()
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
        message = errors_text(result.get("errors") or [result.get("error") or {}])
        if word == "passed":
            message = message or UNEXPECTED_PASS
    attachments = attachments_in(result.get("attachments"))
    return Attempt(
        status,
        duration(result.get("duration")),
        message,
        None if word == status else raw,
        attachments,
    )


def attachments_in(listed: Sequence[Json] | None) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(
            clean_name(each.get("name") or ""),
            clean_name(each.get("contentType") or "") or None,
            clean_name(slashed(each.get("path") or "")) or None,
        )
        for each in listed or ()
    )


def errors_text(errors: Sequence[Json | str]) -> str | None:
    """The message, the source around it and the stack, as Playwright prints them."""
    texts = []
    for error in errors:
        parts = {"message": error} if isinstance(error, str) else error
        message, stack = parts.get("message") or parts.get("value") or "", parts.get("stack") or ""
        snippet = parts.get("snippet") or ""
        if message and message in stack:
            lead, _, stack = stack.partition(message)
            if "\n" in lead:  # Allure puts the source first
                snippet = snippet or lead.strip("\n")
            else:
                message = lead + message
        texts.append(
            f"{message}\n\n{snippet}\n{stack.lstrip(chr(10))}"
            if snippet and snippet != stack
            else f"{message}\n{stack.lstrip(chr(10))}"
        )
    return clean_message("\n\n".join(text.rstrip() for text in texts)) or None


def github_build(url: str | None) -> str | None:
    match = re.search(r"/actions/runs/(\d+)", url or "")
    return match[1] if match else None


def _metadata_in(metadata: Json) -> RunMetadata:
    """The metadata is the user's to fill, so any part of it may be something else."""

    def text(*keys: str) -> str | None:
        value: object = metadata
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return clean_name(value) or None if isinstance(value, str) else None

    # The dotted keys are those of Playwright before 1.51.
    url = text("ci", "buildHref") or text("ci.link")
    pull_request = re.search(r"/(pull/\d+)$", text("ci", "prHref") or "")
    commit = commit_id(text("gitCommit", "hash") or text("ci", "commitHash") or text("revision.id"))
    branch = branch_name(text("ci", "branch")) or branch_name(text("gitCommit", "branch"))
    # A pull request is never the trunk, though a fork's branch may be named like it.
    if pull_request and branch in (None, "main", "master"):
        branch = pull_request[1]
    run = RunMetadata(
        build=github_build(url),
        branch=branch,
        url=clean_message(url) if url else None,
        kind="ci" if url or text("ci", "commitHash") else None,
    )
    if pull_request and commit == text("ci", "prBaseHash"):
        # pull_request_target checks out the base, whatever the tests are pointed at.
        return replace(run, branch=pull_request[1])
    return replace(
        run,
        commit=commit,
        subject=text("gitCommit", "subject") or text("revision.subject"),
        author=text("gitCommit", "author", "name") or text("revision.author"),
    )


def _test_folder(config: Json) -> str:
    """rootDir as seen from the config file, which is the same in every checkout."""
    root = slashed(config.get("rootDir") or "")
    project = posixpath.dirname(
        posixpath.normpath(posixpath.join(root, slashed(config.get("configFile") or "x")))
    )
    if re.match("[A-Za-z]:", config.get("configFile") or ""):
        project = posixpath.dirname(slashed(config["configFile"]))
    return root[len(project) + 1 :] if project and root.startswith(f"{project}/") else ""
