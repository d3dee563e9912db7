"""Writing results and dropping runs. What belongs where is decided in `flaketui.ingest.decide`."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import chain, compress
from operator import not_

from flaketui.model import (
    ABSENT,
    MARKS,
    PASSED,
    Attempt,
    Environment,
    ReportRecord,
    Result,
    Test,
)
from flaketui.redaction import REDACTED
from flaketui.store import codecs, files, renames, texts, timelines, transfers, verdicts
from flaketui.store.codecs import StoredReport
from flaketui.store.database import Store
from flaketui.store.queries import RunLoader
from flaketui.store.reports import ReportTable
from flaketui.store.summaries import Summary
from flaketui.store.texts import store_text

_ROWS_AT_ONCE = 250
_MOST_OPEN = 32
"""An open summary has room for every test that was ever seen, however few its execution has."""
ExecutionName = tuple[Environment, int, int]
"""Environment, copy and repeat."""


@dataclass
class _OpenExecution:
    key: int
    summary: Summary


@cache
def _outcomes_insert(names: tuple[str, ...], results: int) -> str:
    """Its parameters are the execution, the report, and then each result's values for `names`."""
    row = f"({', '.join('?' * len(names))})"
    return (
        f"INSERT INTO outcomes (execution, report, {', '.join(names)})"
        f" SELECT ?, ?, * FROM (VALUES {', '.join([row] * results)})"
    )


class ResultWriter:
    """Use it inside `transaction()`. It keeps the keys of tests from one to the next."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._test_keys: dict[Test, int] = {}
        self._last_tests: list[Test] = []
        self._last_keys: list[int] = []
        self.loader = RunLoader(store)
        self._open: dict[tuple[int, ExecutionName], _OpenExecution] = {}
        self._texts: dict[str, int] = {}
        self._changed_runs: set[int] = set()
        self._sql: sqlite3.Connection
        self.reports: ReportTable

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.store.writing() as self._sql:
            self.reports = ReportTable(self._sql)
            try:
                yield
                self._save_summaries()
                self.reports.derive_runs(sorted(self._changed_runs))
            except BaseException:
                self._test_keys.clear()
                self._last_tests, self._last_keys = [], []
                self.loader = RunLoader(self.store)
                raise
            finally:
                self._open.clear()
                self._texts.clear()
                self._changed_runs.clear()

    def add_report(self, run: int, record: ReportRecord, key: int | None = None) -> StoredReport:
        """A report that is written again keeps its `key`."""
        self._changed_runs.add(run)
        return StoredReport(self.reports.add(run, record, key), run, record)

    def add_results(
        self,
        report: StoredReport,
        name: ExecutionName,
        results: Sequence[Result],
        positions: Sequence[int] | None = None,
    ) -> None:
        """A test that the execution holds already gains the attempts: it was run again.

        `positions` are used if the results have no slots.
        """
        execution = self._execution(report.run, name)
        # Results come by the million, so they are handled a column at a time.
        keys = self._keys_of([each.test for each in results], report.record.begins)
        marks = bytes([MARKS[each.outcome] for each in results])
        durations = [each.duration_ms for each in results]
        details, slots = [each.detail for each in results], [each.slot for each in results]
        order = timelines.columns_of(slots, positions)
        timelines.write(self._sql, timelines.ReportTimeline(execution.key, report.key, keys, order))
        optional = {"position": order.positions, "worker": order.workers}
        known = {name: column for name, column in optional.items() if column}
        summary = execution.summary
        summary.reach(max(keys))
        if not summary.marks.isspace():
            is_new = [summary.marks[key] == ABSENT for key in keys]
            for key, result in compress(zip(keys, results, strict=True), map(not_, is_new)):
                self._extend(execution, key, report.key, result)
            keys, marks = list(compress(keys, is_new)), bytes(compress(marks, is_new))
            durations, details = list(compress(durations, is_new)), list(compress(details, is_new))
            known = {name: tuple(compress(column, is_new)) for name, column in known.items()}
        summary.fill(keys, marks, durations)
        for key, attempts in sorted(compress(zip(keys, details, strict=True), details)):
            self._insert_attempts(execution.key, key, report.key, attempts, 0)
            summary.set_duration(key, attempts[-1].duration_ms)
        columns = {"test": keys, "mark": marks, "duration_ms": durations, **known}
        self._insert_outcomes(execution.key, report.key, columns)

    def _insert_outcomes(
        self, execution: int, report: int, columns: Mapping[str, Sequence[int | None]]
    ) -> None:
        rows = sorted(zip(*columns.values(), strict=True))
        # Many rows to a statement take half the time of executemany.
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            insert = _outcomes_insert(tuple(columns), len(some))
            self._sql.execute(insert, [execution, report, *chain.from_iterable(some)])

    def _keys_of(self, tests: list[Test], seen_at: int) -> list[int]:
        # Consecutive reports mostly list the same tests, and comparing is faster than hashing.
        if tests == self._last_tests:
            return self._last_keys
        known = self._test_keys
        try:
            keys = list(map(known.__getitem__, tests))
        except KeyError:
            self._find_unchanged([test for test in tests if test not in known], seen_at)
            keys = [known.get(test) or self.key_of(test, seen_at) for test in tests]
        self._last_tests, self._last_keys = tests, keys
        return keys

    def _find_unchanged(self, tests: list[Test], seen_at: int) -> None:
        """What `key_of` would do for the tests that are stored just as they are, all at once."""
        query = f"SELECT id, {codecs.TEST_COLUMNS} FROM tests WHERE test_id IN {codecs.EACH}"
        found = self._sql.execute(query, [codecs.listed(test.test_id for test in tests)])
        stored = {row[1:]: row[0] for row in found}
        unchanged = {test: key for test in tests if (key := stored.get(test))}
        self._sql.execute(
            f"UPDATE tests SET seen_at = ? WHERE id IN {codecs.EACH} AND seen_at < ?",
            [seen_at, codecs.listed(key for test, key in unchanged.items() if test.line), seen_at],
        )
        self._test_keys |= unchanged

    def labelled_reports(self, run: int) -> dict[int, int]:
        """For each test that has a label in the run, the report that holds its failure."""
        return dict(
            self._sql.execute(
                "SELECT labels.test, report FROM labels JOIN executions USING (run)"
                " JOIN attempts ON execution = executions.id AND attempts.test = labels.test"
                " WHERE run = ? AND status = 'failed'",
                [run],
            )
        )

    def move_labels(self, run: int, runs_by_test: Mapping[int, int], otherwise: int) -> None:
        """Moves each of the run's labels to the run given for its test."""
        query = "SELECT test FROM labels WHERE run = ?"
        for (test,) in self._sql.execute(query, [run]).fetchall():
            self._sql.execute(
                "UPDATE OR IGNORE labels SET run = ? WHERE run = ? AND test = ?",
                [runs_by_test.get(test, otherwise), run, test],
            )

    def clear(self, run: int) -> None:
        """Empties a run. It is deleted unless the same transaction adds to it again."""
        for table in ("outcomes", "attempts", "summaries", "timelines"):
            self._sql.execute(
                f"DELETE FROM {table} WHERE execution IN (SELECT id FROM executions WHERE run = ?)",
                [run],
            )
        for table in ("executions", "reports"):
            self._sql.execute(f"DELETE FROM {table} WHERE run = ?", [run])
        self._changed_runs.add(run)

    def _extend(self, execution: _OpenExecution, test: int, report: int, rerun: Result) -> None:
        where, keys = "WHERE execution = ? AND test = ?", [execution.key, test]
        query = f"SELECT status, duration_ms FROM attempts {where}"
        earlier = [Attempt(*row) for row in self._sql.execute(query, keys)]
        if not earlier:  # one plain pass or skip, which its outcome alone described
            query = f"SELECT mark, duration_ms, report FROM outcomes {where}"
            mark, duration, first = self._sql.execute(query, keys).fetchone()
            earlier = [Attempt("passed" if mark == PASSED else "skipped", duration)]
            self._insert_attempts(execution.key, test, first, earlier, 0)
        self._insert_attempts(execution.key, test, report, rerun.attempts, len(earlier))
        whole = Result.of(rerun.test, rerun.environment, [*earlier, *rerun.attempts])
        self._sql.execute(
            f"UPDATE outcomes SET mark = ?, duration_ms = ? {where}",
            [MARKS[whole.outcome], whole.duration_ms, *keys],
        )
        execution.summary.marks[test] = MARKS[whole.outcome]
        execution.summary.set_duration(test, rerun.attempts[-1].duration_ms)

    def _insert_attempts(
        self, execution: int, test: int, report: int, attempts: Sequence[Attempt], first: int
    ) -> None:
        for number, each in enumerate(attempts, first):
            texts = (
                each.message,
                each.digest,
                each.output,
                codecs.attachments_json(each.attachments),
                each.timeline,
            )
            self._sql.execute(
                "INSERT INTO attempts (execution, test, number, report, status, duration_ms,"
                " raw_status, message, digest, output, files, timeline)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (execution, test, number, report, each.status, each.duration_ms, each.raw_status,
                 *[(text and self._text_key(text)) or None for text in texts]),
            )  # fmt: skip

    def _text_key(self, text: str) -> int:
        if text not in self._texts:
            self._texts[text] = store_text(self._sql, text)
        return self._texts[text]

    def key_of(self, test: Test, seen_at: int) -> int:
        row = self._sql.execute(
            f"SELECT id, seen_at, {codecs.TEST_COLUMNS} FROM tests WHERE test_id = ?",
            [test.test_id],
        ).fetchone()
        if row is None:
            key = self._sql.execute(
                f"INSERT INTO tests ({codecs.TEST_COLUMNS}, seen_at)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (*test, seen_at),
            ).lastrowid or 0  # fmt: skip
        else:
            key, stored_at, *fields = row
            stored = Test(*fields)
            if test.title.count(REDACTED) > stored.title.count(REDACTED):
                # Only a failure, or a job with the variable, may show that a name holds a secret.
                self._sql.execute("UPDATE tests SET title = ? WHERE id = ?", [test.title, key])
                self.loader = RunLoader(self.store)
            # Where a test lives comes from the newest report that says.
            newer, older = (test, stored) if seen_at >= stored_at else (stored, test)
            merged = stored._replace(
                runner=newer.runner or older.runner,
                path=newer.path or older.path,
                line=newer.line or older.line,
                tags=newer.tags or older.tags,
            )
            if merged != stored or (seen_at > stored_at and test.line):
                self._sql.execute(
                    "UPDATE tests SET runner = ?, path = ?, line = ?, tags = ?, seen_at = ?"
                    " WHERE id = ?",
                    (
                        merged.runner,
                        merged.path,
                        merged.line,
                        merged.tags,
                        max(seen_at, stored_at),
                        key,
                    ),
                )
        self._test_keys[test] = key
        return int(key)

    def _execution(self, run: int, name: ExecutionName) -> _OpenExecution:
        if (run, name) not in self._open:
            if len(self._open) >= _MOST_OPEN:
                self._save_summaries()
            environment, copy, repeat = name
            columns = [run, self._environment_key(environment), copy, repeat]
            row = self._sql.execute(
                "SELECT id, marks, durations FROM executions JOIN summaries ON execution = id"
                " WHERE (run, environment, copy, repeat) = (?, ?, ?, ?)",
                columns,
            ).fetchone()
            insert = "INSERT INTO executions VALUES (NULL, ?, ?, ?, ?)"
            self._open[run, name] = (
                _OpenExecution(row[0], Summary.unpack(*row[1:]))
                if row
                else _OpenExecution(self._sql.execute(insert, columns).lastrowid or 0, Summary())
            )
        return self._open[run, name]

    def _environment_key(self, environment: Environment) -> int:
        columns = codecs.environment_row(environment)
        query = f"SELECT id FROM environments WHERE ({codecs.ENVIRONMENT_COLUMNS}) IS (?, ?, ?, ?)"
        if row := self._sql.execute(query, columns).fetchone():
            return int(row[0])
        insert = "INSERT INTO environments VALUES (NULL, ?, ?, ?, ?)"
        return self._sql.execute(insert, columns).lastrowid or 0

    def _save_summaries(self) -> None:
        self._sql.executemany(
            "INSERT OR REPLACE INTO summaries VALUES (?, ?, ?)",
            ((each.key, *each.summary.pack()) for each in self._open.values()),
        )
        self._open.clear()


def drop_runs(store: Store, runs: Collection[int], before: int, renamed: Mapping[int, int]) -> None:
    """The runs all began `before` that time.

    Tests stay: they are small, and an importer at work may hold their keys.
    """
    writer = ResultWriter(store)
    with writer.transaction(), store.writing() as sql:
        # The runs that showed a rename may be among those that go, and old ids must still resolve.
        renames.record(store, renamed.items())
        if runs:
            transfers.record_prune(store, before)
        for run in runs:
            writer.clear(run)
        texts.drop_unused(sql)
        verdicts.clear(store)
        files.drop_unused(store)
    store.compact()
