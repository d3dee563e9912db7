"""Reads flakiness-knowledge-graph-mcp's database, which has a row for each attempt and no runs."""

import hashlib
import json
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta, Struct

from flaketui.model import (
    Attempt,
    Environment,
    Report,
    Result,
    RunMetadata,
    Status,
    Test,
    branch_name,
    commit_id,
)
from flaketui.platforms import browser_in, system_in
from flaketui.readers.json_text import Scalar, convert
from flaketui.readers.namesakes import distinct
from flaketui.readers.values import SOURCE_FILE, duration, report_time, slashed
from flaketui.redaction import clean_message, clean_name
from flaketui.text import TITLE_SEPARATOR
from flaketui.times import MINUTE

RUNS_APART = 20 * MINUTE
_Name = tuple[str, str | None]


_Milliseconds = Annotated[float, Meta(ge=-1, le=1e15)]


class _Row(Struct):
    test_id: str
    title: str
    file: str
    status: str
    timestamp: _Milliseconds
    duration_ms: _Milliseconds | None
    retry: Scalar
    suite: str | None
    browser: str | None
    os: str | None
    error: str | None
    git_commit_sha: str | None = None
    git_branch: str | None = None
    git_author: str | None = None


def reports(stored: list[dict[str, object]]) -> Iterator[Report]:
    """The rows are in time order."""
    rows = convert(stored, list[_Row], "a flakiness-knowledge-graph-mcp database")
    tests = _tests(rows)
    environments = _environments(rows, tests)
    for run in _runs(rows):
        attempts: dict[_Name, list[Attempt]] = defaultdict(list)
        results = {}
        for row in run:
            name = row.test_id, row.browser
            attempts[name] += _attempts(row, retried=bool(attempts[name]))
            environment = environments[name]._replace(os=system_in(row.os))
            results[name] = Result.of(tests[row.test_id], environment, attempts[name])
        first = run[0]
        start = report_time(str(int(first.timestamp - (first.duration_ms or 0))))[0]
        metadata = RunMetadata(
            commit=commit_id(first.git_commit_sha),
            branch=branch_name(first.git_branch),
            author=clean_name(first.git_author or "") or None,
            started_at=start,
        )
        digest = hashlib.sha256(
            json.dumps([(row.test_id, row.timestamp, row.status) for row in run]).encode()
        )
        length = start and int(run[-1].timestamp) - start
        yield Report(
            "knowledge-graph",
            "playwright",
            distinct(list(results.values())),
            metadata,
            length,
            content_hash=digest.hexdigest()[:32],
        )


def _attempts(row: _Row, retried: bool) -> list[Attempt]:
    """ "flaky" is the row of the retry that passed."""
    word, error = row.status.lower(), clean_message(row.error or "") or None
    passed = word == "passed" or (word == "flaky" and not (error and retried))
    status: Status = (
        "passed" if passed else "skipped" if word in ("skipped", "interrupted") else "failed"
    )
    attempt = Attempt(
        status,
        duration(row.duration_ms),
        error if status == "failed" else None,
        None if word == status else clean_name(word),
    )
    return (
        [Attempt("failed", None, error), attempt] if word == "flaky" and not retried else [attempt]
    )


def _runs(rows: list[_Row]) -> list[list[_Row]]:
    """A run ends at a pause, at another commit, or where a test starts over."""
    runs: list[list[_Row]] = []
    going: dict[object, tuple[list[_Row], set[_Name]]] = {}
    for row in rows:
        origin, name = (
            (row.os, row.git_commit_sha, row.git_branch),
            (row.test_id, row.browser),
        )
        run, seen = going.get(origin, ([], set()))
        idle = row.timestamp - (row.duration_ms or 0) - run[-1].timestamp if run else 0
        if not run or idle > RUNS_APART or (name in seen and not row.retry):
            run, seen = going[origin] = [], set()
            runs.append(run)
        run.append(row)
        seen.add(name)
    return runs


def _tests(rows: list[_Row]) -> dict[str, Test]:
    """Paths are absolute. A test outside any describe has its file, from the root, as its suite."""
    latest = {row.test_id: (slashed(row.file), row.suite or "", row.title) for row in rows}
    roots = {
        file.removesuffix(slashed(suite))
        for file, suite, _ in latest.values()
        if SOURCE_FILE.search(suite) and file.endswith(slashed(suite))
    }
    shared = (
        posixpath.commonprefix([file for file, _, _ in latest.values()]).rpartition("/")[0] + "/"
    )
    tests = {}
    for test_id, (file, suite, title) in latest.items():
        root = max((each for each in roots if file.startswith(each)), key=len, default=shared)
        describes = [] if not suite or file.endswith(slashed(suite)) else [suite]
        relative = file.removeprefix(root) if file.startswith("/") or ":" in file else file
        tests[test_id] = Test.named(
            relative, TITLE_SEPARATOR.join([*describes, title]), "playwright"
        )
    return tests


def _environments(rows: list[_Row], tests: dict[str, Test]) -> dict[_Name, Environment]:
    """Playwright's test id includes the project, though rows may give all projects one browser."""
    ids: dict[_Name, set[str]] = defaultdict(set)
    for row in rows:
        ids[tests[row.test_id].test_id, row.browser].add(row.test_id)
    environments = {}
    for (_, browser), own in ids.items():
        for number, test_id in enumerate(sorted(own), 1):
            known = Environment(clean_name(browser or "") or None, browser_in(browser))
            environments[test_id, browser] = (
                known if len(own) == 1 else Environment(f"project {number}")
            )
    return environments
