"""The newest run in view, as CTRF."""

import json
from collections import Counter
from collections.abc import Iterator

from flaketui.errors import FlaketuiError
from flaketui.export.request import ExportRequest
from flaketui.history.results import ResultRow, results_in
from flaketui.model import Attempt
from flaketui.text import TITLE_SEPARATOR
from flaketui.views.view import Json


def write(request: ExportRequest) -> Iterator[str]:
    history = request.selection.history
    if not (run := history.newest_run):
        raise FlaketuiError("CTRF holds one run, and none is in view: widen --since or --filter")
    rows = results_in(request.selection, history.executions_in(run))[: request.limit]
    tests = list(map(_test, rows))
    statuses = Counter(test["status"] for test in tests)
    systems = {row.execution.environment.os for row in rows}
    summary = {
        "tests": len(tests),
        **{name: statuses[name] for name in ("passed", "failed", "skipped", "pending", "other")},
        "flaky": sum(test["flaky"] for test in tests),
        # The schema demands times and durations, so 0 stands for unknown.
        "start": run.started_at or 0,
        "stop": (run.ended_at or run.started_at) if run.started_at else 0,
    }
    environment = _without_nulls(
        commit=run.commit, branchName=run.branch, buildUrl=run.url,
        osPlatform=systems.pop() if len(systems) == 1 else None,
        extra={"dirty": True} if run.dirty else None,
    )  # fmt: skip
    results = {
        "tool": {"name": "flaketui"},
        "summary": summary,
        "environment": environment,
        "tests": tests,
    }
    document = {
        "reportFormat": "CTRF",
        "specVersion": "1.0.0",
        "runId": run.label,
        "generatedBy": "flaketui",
        "results": results,
    }
    yield json.dumps(document, ensure_ascii=False, indent=1) + "\n"


def _test(row: ResultRow) -> Json:
    test, environment = row.test, row.execution.environment
    *suite, name = test.title.split(TITLE_SEPARATOR)
    attempts = list(row.result.attempts)
    # In serial mode an attempt that was skipped can follow the one that counts.
    while len(attempts) > 1 and attempts[-1].status == "skipped":
        attempts.pop()
    *earlier, last = attempts
    own = {
        "project": environment.project,
        "os": environment.os,
        "env": dict(environment.extra),
        "runner": test.runner,
        "timed": last.duration_ms is not None,
    }
    return _without_nulls(
        name=name or "(unnamed)",
        **{"duration": 0, **_attempt(last)},
        testId=test.test_id,
        suite=suite or None,
        filePath=test.file or None,
        line=test.line,
        tags=test.tags.split() if test.tags else None,
        browser=environment.browser,
        rawStatus=last.raw_status,
        flaky=row.result.outcome == "flaky" and last.status == "passed",
        retries=len(earlier),
        retryAttempts=[
            {"attempt": number, **_attempt(each)} for number, each in enumerate(earlier, 1)
        ]
        or None,
        extra={"flaketui": own},
    )


def _attempt(attempt: Attempt) -> Json:
    return _without_nulls(
        status=attempt.status, duration=attempt.duration_ms, message=attempt.message
    )


def _without_nulls(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
