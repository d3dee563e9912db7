"""Single results with their attempts: run by run, or test by test. Both stream."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from itertools import groupby
from typing import NamedTuple

from flaketui.digest import Digest
from flaketui.model import ABSENT, Attempt, Result, Slot, SuiteExecution, Test
from flaketui.store import queries, timelines
from flaketui.times import iso
from flaketui.views.attachments import RunFiles
from flaketui.views.selection import Selection
from flaketui.views.snapshot import Snapshot
from flaketui.views.tests import IDENTITY
from flaketui.views.view import Json, View


class ResultRow(NamedTuple):
    execution: SuiteExecution
    key: int
    result: Result
    outage: bool
    slots: Callable[[int], Mapping[int, Slot]]
    """Reads an execution's slots, by test, when a row is first asked for one."""
    files: RunFiles

    @property
    def test(self) -> Test:
        return self.result.test

    @property
    def slot(self) -> Slot:
        return self.slots(self.execution.key).get(self.key) or Slot()

    @property
    def message(self) -> str | None:
        """Of the last failed attempt that has one."""
        failed = (each for each in reversed(self.result.detail) if each.status == "failed")
        return next((each.message for each in failed if each.message), None)


def results_in(selection: Selection, executions: list[SuiteExecution]) -> list[ResultRow]:
    only = selection.by_key if selection.narrowed else None
    return results_of(selection.snapshot, executions, only)


def results_of(
    snapshot: Snapshot, executions: list[SuiteExecution], only: Collection[int] | None
) -> list[ResultRow]:
    """Of `only` these tests, or of all."""
    found = queries.results_in(snapshot.source.store, executions, snapshot.tests, only)
    order = {execution.key: position for position, execution in enumerate(executions)}
    found.sort(
        key=lambda each: (*each.result.test[1:3], each.result.test[0], order[each.execution.key])
    )

    @cache
    def slots(key: int) -> dict[int, Slot]:
        # A rerun comes later, and the slot of a result is that of its first attempt.
        lines = timelines.timelines_of(snapshot.source.store, [executions[order[key]]])[::-1]
        return {test: slot for each in lines for test, slot in each.slots(only).items()}

    files = {each.run.key: RunFiles(snapshot.source.store, each.run) for each in executions}
    return [
        ResultRow(*each, (run := each.execution.run.key) in snapshot.outages, slots, files[run])
        for each in found
    ]


def _by_run(selection: Selection) -> Iterator[ResultRow]:
    for _, executions in groupby(
        selection.snapshot.listed_executions, key=lambda execution: execution.run.key
    ):
        yield from results_in(selection, list(executions))


def history(selection: Selection) -> Iterator[ResultRow]:
    for row in selection.tests:
        key = row.key
        executions = [
            execution
            for execution in selection.snapshot.listed_executions
            if key < len(execution.marks) and execution.marks[key] != ABSENT
        ]
        yield from results_in(selection.only([key]), executions)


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
HISTORY = View("history", history, _FIELDS)
