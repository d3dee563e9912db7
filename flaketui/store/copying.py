"""A database copied row by row into a fresh one, with its text rewritten on the way."""

import sqlite3
from collections.abc import Callable, Generator, Mapping
from dataclasses import replace
from typing import Any, Protocol

from flaketui.model import Environment, ReportRecord, Test
from flaketui.store import codecs
from flaketui.store.database import Store
from flaketui.store.reports import ReportTable
from flaketui.store.texts import store_text

SHARED = "shared"
"""The place of every report in such a copy. The real one is a hash of a folder's path."""


class Rewriting(Protocol):
    def text(self, text: str | None) -> str | None: ...
    def json(self, text: str | None) -> str | None: ...
    def environment(self, environment: Environment) -> Environment: ...
    def test(self, test: Test) -> Test: ...
    def record(self, record: ReportRecord) -> ReportRecord: ...


def records(store: Store) -> list[ReportRecord]:
    with store.reading() as sql:
        found = sql.execute(f"SELECT id, run, {codecs.RECORD_COLUMNS} FROM reports")
        return [codecs.stored_report(row).record for row in found]


def copy(source: Store, target: Store, rewrite: Rewriting, renames: Mapping[int, int]) -> None:
    """Keys stay, so every figure does. Tables that are not named here are left behind."""
    with source.reading() as old, target.writing() as new:

        def move(table: str, change: Callable[..., Any] | None = None, columns: str = "*") -> None:
            found = old.execute(f"SELECT {columns} FROM {table}")
            names = ", ".join(column[0] for column in found.description)
            insert = f"INSERT INTO {table} ({names}) VALUES ({codecs.marks_for(names)})"
            new.executemany(insert, (change(*row) for row in found) if change else found)

        def report(*row: Any) -> tuple[Any, ...]:
            key, run, record = codecs.stored_report(row)
            record = replace(rewrite.record(record), place=SHARED, origin=None)
            return (
                key,
                run,
                *codecs.record_row(replace(record, metadata=replace(record.metadata, job=None))),
            )

        texts = _Texts(old, new)
        for table in ("executions", "outcomes", "summaries", "timelines", "labels"):
            move(table)
        move("runs", None, "id")
        move("reports", report, f"id, run, {codecs.RECORD_COLUMNS}")
        new.executemany("INSERT INTO renames VALUES (?, ?)", renames.items())
        move(
            "environments",
            lambda key, *parts: (
                key,
                *codecs.environment_row(rewrite.environment(codecs.environment_from(*parts))),
            ),
        )
        move(
            "tests",
            lambda key, seen, *test: (key, seen, *rewrite.test(Test(*test))),
            f"id, seen_at, {codecs.TEST_COLUMNS}",
        )
        move(
            "attempts",
            lambda message, output, digest, timeline, word, files, *rest: (
                texts.key(message, rewrite.text), texts.key(output, rewrite.text),
                texts.key(digest, rewrite.json), texts.key(timeline, rewrite.json),
                rewrite.text(word), texts.key(files, rewrite.json), *rest,
            ),
            "message, output, digest, timeline, raw_status, files, execution, test, number,"
            " report, status, duration_ms",
        )  # fmt: skip
        ReportTable(new).derive_runs([run for (run,) in new.execute("SELECT id FROM runs")])


class _Texts:
    def __init__(self, old: sqlite3.Connection, new: sqlite3.Connection) -> None:
        self._old, self._new = old, new
        self._keys: dict[int | None, int | None] = {None: None}

    def key(self, old_key: int | None, rewrite: Callable[[str], str | None]) -> int | None:
        if old_key not in self._keys:
            (text,) = self._old.execute("SELECT text FROM texts WHERE id = ?", [old_key]).fetchone()
            new = rewrite(text)
            self._keys[old_key] = None if new is None else store_text(self._new, new)
        return self._keys[old_key]


def is_shared_copy(store: Store) -> bool:
    with store.reading() as sql:
        return sql.execute("SELECT DISTINCT place FROM reports LIMIT 2").fetchall() == [(SHARED,)]


def text_values(store: Store) -> Generator[tuple[str, str]]:
    """Each distinct text of every table, with its table and column."""
    with store.reading() as sql:
        for table, column in sql.execute(
            "SELECT tables.name, columns.name FROM sqlite_master AS tables,"
            " pragma_table_info(tables.name) AS columns"
            " WHERE tables.type = 'table' AND columns.type != 'INTEGER'"
        ).fetchall():
            query = f'SELECT DISTINCT "{column}" FROM "{table}" WHERE typeof("{column}") = \'text\''
            yield from ((f"{table}.{column}", value) for (value,) in sql.execute(query))
