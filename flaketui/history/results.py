"""Single results with their attempts, and whether their attached files are still on disk."""

from collections.abc import Callable, Collection, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from flaketui.history.history import History
from flaketui.history.selection import Selection
from flaketui.model import Attachment, Result, Run, Slot, SuiteExecution, Test
from flaketui.store import files
from flaketui.store.database import Store
from flaketui.store.queries import StoredResult


class RunFiles:
    """Runners reuse their folders, so a later run puts its own trace at the same path."""

    def __init__(self, store: Store, run: Run) -> None:
        self._store, self._run = store, run

    def is_overwritten(self, attachment: Attachment) -> bool:
        """False for a file that is not on this machine: its path may be valid in CI's artifacts."""
        if not (path := attachment.found or attachment.path):
            return False
        try:
            written_at = Path(path).stat().st_mtime_ns // 10**6
        except (OSError, ValueError):
            return False
        if written_at > self._imported_at:
            return True
        # The time alone misses a file that was replaced before the import, or copied with its time.
        return path in (self._found_later if attachment.found else self._named_later)

    @cached_property
    def _imported_at(self) -> int:
        return files.imported_at(self._store, self._run.key)

    @cached_property
    def _found_later(self) -> set[str | None]:
        return {each.found for each in files.attached_after(self._store, self._run)}

    @cached_property
    def _named_later(self) -> set[str | None]:
        return {each.path for each in files.attached_after(self._store, self._run)}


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
    return results_of(selection.history, executions, only)


def results_of(
    history: History, executions: list[SuiteExecution], only: Collection[int] | None
) -> list[ResultRow]:
    """Of `only` these tests, or of all."""
    found = history.results_in(executions, only)
    order = {execution.key: position for position, execution in enumerate(executions)}

    def by_name(each: StoredResult) -> tuple[str, str, str, int]:
        test = each.result.test
        return test.file, test.title, test.test_id, order[each.execution.key]

    found.sort(key=by_name)

    @cache
    def slots(key: int) -> dict[int, Slot]:
        # A rerun comes later, and the slot of a result is that of its first attempt.
        lines = history.timelines_of([executions[order[key]]])[::-1]
        return {test: slot for each in lines for test, slot in each.slots(only).items()}

    files = {each.run.key: RunFiles(history.store, each.run) for each in executions}
    return [
        ResultRow(*each, (run := each.execution.run.key) in history.outages, slots, files[run])
        for each in found
    ]
