"""Writes results. What belongs where is decided in `flaketui.ingest`."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count, groupby
from operator import attrgetter

from flaketui.model import (
    ABSENT,
    FAILED,
    MARKS,
    Attempt,
    Entry,
    Environment,
    ReportRecord,
    Result,
    Test,
)
from flaketui.store import queries, rows
from flaketui.store.database import Store
from flaketui.store.entries import entries_of
from flaketui.store.receipts import Receipts
from flaketui.store.summaries import UNKNOWN, Summary


@dataclass
class _OpenLane:
    key: int
    packed: tuple[bytes, bytes] | None = None
    changed: bool = False

    @cached_property
    def summary(self) -> Summary:
        return Summary.unpack(*self.packed) if self.packed else Summary()


_LaneName = tuple[Environment, int, int]
"""Environment, copy and repeat."""


_ROWS_AT_ONCE = 250


@cache
def _outcomes_insert(results: int) -> str:
    return (
        "INSERT INTO outcomes SELECT ?, column1, column2, column3, ?"
        f" FROM (VALUES {', '.join(['(?, ?, ?)'] * results)})"
    )


class Ledger:
    """Use it inside `transaction()`. It keeps the keys of tests from one to the next."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._test_keys: dict[Test, int] = {}
        self._tests: dict[int, Test] = {}
        self._executions: dict[int, dict[_LaneName, _OpenLane]] = {}
        self._changed_runs: set[int] = set()
        self._sql: sqlite3.Connection
        self.records: Receipts

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.store.writing() as self._sql:
            self.records = Receipts(self._sql)
            try:
                yield
                self._finish()
            except BaseException:
                self._test_keys.clear()
                self._tests.clear()
                raise
            finally:
                self._executions.clear()
                self._changed_runs.clear()

    def complete_receipts(self, digest: str) -> list[ReportRecord]:
        """Not those whose traces were never found: the same report may bring them this time."""
        with self.store.reading() as sql:
            return [
                filed.record
                for filed in Receipts(sql).with_digest(digest)
                if not sql.execute(
                    "SELECT 1 FROM attempts"
                    " WHERE execution IN (SELECT id FROM executions WHERE run = ?)"
                    " AND report = ? AND status = 'failed' AND digest IS NULL"
                    ' AND attachments LIKE \'%"name":"trace"%\'',
                    [filed.run, filed.key],
                ).fetchone()
            ]

    def marks_in(self, run: int, record: ReportRecord, results: list[Result]) -> Iterator[int]:
        """What the run already holds for each of these results, ABSENT if nothing."""
        executions = self._executions_of(run)
        summaries: dict[Environment, Summary] = {}
        for result in results:
            if result.environment not in summaries:
                execution = executions.get((record.metadata.applied_to(result.environment), 0, 0))
                summaries[result.environment] = execution.summary if execution else Summary()
            key = self._test_keys.get(result.test) or self.key_of(result.test, record.begins)
            yield summaries[result.environment].mark(key)

    def add(
        self, run: int, record: ReportRecord, results: list[Result], retrying: bool = False
    ) -> None:
        """With `retrying`, a result that stands failed in the run gains the new attempts."""
        report = self.records.add(run, record)
        self._changed_runs.add(run)
        groups: dict[tuple[Environment, int], dict[int, Result]] = defaultdict(dict)
        known = self._test_keys.get
        for name, stretch in groupby(results, attrgetter("environment", "repeat")):
            group = groups[name]
            for result in stretch:
                group[known(result[0]) or self.key_of(result.test, record.begins)] = result
        for (reported, repeat), group in groups.items():
            environment = record.metadata.applied_to(reported)
            for copy in count():
                execution = self._execution(run, (environment, copy, repeat))
                marks = execution.summary.marks
                held = (
                    [key for key in group if execution.summary.mark(key) != ABSENT] if marks else []
                )
                left = {key: group.pop(key) for key in held}
                for key in held:
                    if retrying and marks[key] == FAILED:
                        self._extend(execution, key, report, left.pop(key))
                self._insert(execution, report, group)
                group = left
                if not group:
                    break

    def entries(self, run: int) -> dict[int, Entry]:
        if len(self._tests) < self._sql.execute("SELECT count(*) FROM tests").fetchone()[0]:
            self._tests = queries.all_tests(self.store)
        return entries_of(self._sql, run, self._tests)

    def fold(self, run: int, into: int) -> None:
        """Empty a run whose reports are about to join another."""
        self._sql.execute("UPDATE OR IGNORE labels SET run = ? WHERE run = ?", [into, run])
        self.clear(run)

    def clear(self, run: int) -> None:
        """Empty a run. Unless something is added to it again, it goes."""
        for table in ("outcomes", "attempts", "summaries"):
            self._sql.execute(
                f"DELETE FROM {table} WHERE execution IN (SELECT id FROM executions WHERE run = ?)",
                [run],
            )
        for table in ("executions", "reports"):
            self._sql.execute(f"DELETE FROM {table} WHERE run = ?", [run])
        self._executions[run] = {}
        self._changed_runs.add(run)

    def _insert(self, execution: _OpenLane, report: int, results: dict[int, Result]) -> None:
        if not results:
            return
        execution.changed = True
        execution.summary.reach(max(results))
        marks, durations = execution.summary.marks, execution.summary.durations
        values: list[int | None] = []
        for key in sorted(results):
            _, _, outcome, duration, detail, *_ = results[key]
            marks[key] = mark = MARKS[outcome]
            values += key, mark, duration
            if detail:
                self._insert_attempts(execution, key, report, detail, 0)
                duration = detail[-1].duration_ms
            durations[key] = UNKNOWN if duration is None else duration
        # Many rows to a statement take half the time of executemany.
        for start in range(0, len(values), 3 * _ROWS_AT_ONCE):
            some = values[start : start + 3 * _ROWS_AT_ONCE]
            self._sql.execute(_outcomes_insert(len(some) // 3), [execution.key, report, *some])

    def _extend(self, execution: _OpenLane, test: int, report: int, rerun: Result) -> None:
        where = "WHERE execution = ? AND test = ?"
        earlier = self._sql.execute(
            f"SELECT status, duration_ms FROM attempts {where}", [execution.key, test]
        ).fetchall()
        self._insert_attempts(execution, test, report, rerun.attempts, len(earlier))
        whole = Result.of(*rerun[:2], [*(Attempt(*each) for each in earlier), *rerun.attempts])
        self._sql.execute(
            f"UPDATE outcomes SET mark = ?, duration_ms = ? {where}",
            [MARKS[whole.outcome], whole.duration_ms, execution.key, test],
        )
        last = rerun.attempts[-1].duration_ms
        execution.changed = True
        execution.summary.marks[test] = MARKS[whole.outcome]
        execution.summary.durations[test] = UNKNOWN if last is None else last

    def _insert_attempts(
        self,
        execution: _OpenLane,
        test: int,
        report: int,
        attempts: tuple[Attempt, ...],
        first: int,
    ) -> None:
        for number, attempt in enumerate(attempts, first):
            self._sql.execute(
                "INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (execution.key, test, number, report, attempt.status, attempt.duration_ms,
                 rows.stored_text(self._sql, attempt.message), attempt.raw_status,
                 rows.attachments_json(attempt), rows.stored_text(self._sql, attempt.digest)),
            )  # fmt: skip

    def key_of(self, test: Test, seen_at: int) -> int:
        row = self._sql.execute(
            f"SELECT id, seen_at, {rows.TEST_COLUMNS} FROM tests WHERE test_id = ?", [test.test_id]
        ).fetchone()
        if row is None:
            key = self._sql.execute(
                f"INSERT INTO tests ({rows.TEST_COLUMNS}, seen_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (*test, seen_at),
            ).lastrowid or 0  # fmt: skip
        else:
            key, stored_at, stored = row[0], row[1], row[2:]
            # Where a test lives comes from the newest report that says.
            newer, older = (test, stored) if seen_at >= stored_at else (stored, test)
            merged = [new or old for new, old in zip(newer[3:], older[3:], strict=True)]
            if merged != list(stored[3:]) or (seen_at > stored_at and test.line):
                self._sql.execute(
                    "UPDATE tests SET runner = ?, path = ?, line = ?, tags = ?, seen_at = ?"
                    " WHERE id = ?",
                    (*merged, max(seen_at, stored_at), key),
                )
        self._test_keys[test] = key
        return int(key)

    def _executions_of(self, run: int) -> dict[_LaneName, _OpenLane]:
        if run not in self._executions:
            self._executions[run] = {
                (Environment(*row[:3]), row[3], row[4]): _OpenLane(row[5], row[6:])
                for row in self._sql.execute(
                    "SELECT project, browser, os, copy, repeat, executions.id, marks, durations"
                    " FROM executions JOIN environments ON environments.id = environment"
                    " JOIN summaries ON execution = executions.id WHERE run = ?",
                    [run],
                )
            }
        return self._executions[run]

    def _execution(self, run: int, name: _LaneName) -> _OpenLane:
        executions = self._executions_of(run)
        if name not in executions:
            environment, copy, repeat = name
            row = self._sql.execute(
                "SELECT id FROM environments WHERE project IS ? AND browser IS ? AND os IS ?",
                environment[:3],
            ).fetchone()
            insert = "INSERT INTO environments VALUES (NULL, ?, ?, ?)"
            key = row[0] if row else self._sql.execute(insert, environment[:3]).lastrowid
            cursor = self._sql.execute(
                "INSERT INTO executions VALUES (NULL, ?, ?, ?, ?)", [run, key, copy, repeat]
            )
            executions[name] = _OpenLane(cursor.lastrowid or 0)
        return executions[name]

    def _finish(self) -> None:
        self._sql.executemany(
            "INSERT OR REPLACE INTO summaries VALUES (?, ?, ?)",
            (
                (execution.key, *execution.summary.pack())
                for executions in self._executions.values()
                for execution in executions.values()
                if execution.changed
            ),
        )
        for run in sorted(self._changed_runs):
            self.records.derive_run(run)
