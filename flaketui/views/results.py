"""Single results with their attempts: run by run, or test by test. Both stream."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from flaketui.digest import Digest
from flaketui.history.results import ResultRow, results_in
from flaketui.history.selection import Selection
from flaketui.model import ABSENT, Attempt
from flaketui.times import iso
from flaketui.views.tests import IDENTITY
from flaketui.views.view import Json, View


def _by_run(selection: Selection) -> Iterator[ResultRow]:
    for _, executions in groupby(
        selection.history.listed_executions, key=lambda execution: execution.run.key
    ):
        yield from _wanted(selection, results_in(selection, list(executions)))


def by_test(selection: Selection) -> Iterator[ResultRow]:
    for row in selection.tests:
        key = row.key
        executions = [
            execution
            for execution in selection.history.listed_executions
            if key < len(execution.marks) and execution.marks[key] != ABSENT
        ]
        yield from _wanted(selection, results_in(selection.only([key]), executions))


def _wanted(selection: Selection, rows: Iterable[ResultRow]) -> Iterable[ResultRow]:
    if not selection.picked_by.asked_for("error"):
        return rows
    return (row for row in rows if selection.has_wanted_error(row.execution, row.key))


def count_results(selection: Selection) -> int:
    """How many rows these views have, without reading them."""
    executions = selection.history.listed_executions
    if selection.picked_by.asked_for("error"):
        keys = selection.by_key
        return sum(selection.has_wanted_error(each, key) for each in executions for key in keys)
    marks = sum(len(selection.marks_in(each).replace(b" ", b"")) for each in executions)
    return marks - sum(key in selection.by_key for each in executions for key in each.implied)


def _attempt(attempt: Attempt) -> Json:
    return {
        "status": attempt.status,
        "duration_ms": attempt.duration_ms,
        "message": attempt.message,
        "raw_status": attempt.raw_status or attempt.status,
        "attachments": [each._asdict() | {"kept": bool(each.kept)} for each in attempt.attachments],
        "output": attempt.output,
        "digest": Digest.loads(attempt.digest).public() if attempt.digest else None,
    }


_FIELDS: dict[str, Callable[[ResultRow], object]] = {
    **IDENTITY,
    "project": lambda row: row.execution.environment.project,
    "browser": lambda row: row.execution.environment.browser,
    "os": lambda row: row.execution.environment.os,
    "run": lambda row: row.execution.run.label,
    "commit": lambda row: row.execution.run.commit,
    "branch": lambda row: row.execution.run.branch,
    "started_at": lambda row: iso(row.execution.run.started_at),
    "outcome": lambda row: row.result.outcome,
    "duration_ms": lambda row: row.result.duration_ms,
    "attempts": lambda row: [_attempt(attempt) for attempt in row.result.attempts],
    "repeat": lambda row: row.execution.repeat,
    "outage": lambda row: row.outage,
    "env": lambda row: dict(row.execution.environment.extra),
    "url": lambda row: row.execution.run.url,
    "worker": lambda row: row.slot.worker,
    "position": lambda row: row.slot.position,
    "test_started_at": lambda row: iso(row.slot.started_at),
}
VIEW = View("results", _by_run, _FIELDS)
HISTORY = View("history", by_test, _FIELDS)
