"""The reports table, and the runs that are derived from it."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import reduce

from flaketui.model import ReportRecord, RunKind, RunMetadata
from flaketui.store.codecs import (
    EACH,
    RECORD_COLUMNS,
    StoredReport,
    listed,
    marks_for,
    record_row,
    stored_report,
)
from flaketui.store.texts import text_key
from flaketui.times import DAY, as_datetime


class ReportTable:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection

    def with_hash(self, content_hash: str) -> list[StoredReport]:
        return self._where("content_hash = ?", content_hash)

    def with_keys(self, keys: Iterable[int]) -> list[StoredReport]:
        return self._where(f"id IN {EACH}", listed(keys))

    def of_run(self, run: int) -> list[StoredReport]:
        return self._where("run = ?", run)

    def during(self, begins: int, ends: int) -> list[StoredReport]:
        # The upper bound on `ends` lets the index serve, and no run lasts a day.
        return self._where("ends BETWEEN ? AND ? AND begins <= ?", begins, ends + DAY, ends)

    def runs_sharing_a_name(self, records: Collection[ReportRecord]) -> set[int]:
        """Runs with a report of the same content, run id or build as one of these."""
        names: dict[str, set[str | None]] = {
            "content_hash": {each.content_hash for each in records},
            "fingerprint": {each.fingerprint for each in records},
            "run_id": {each.metadata.run_id for each in records},
            "build": {each.metadata.build for each in records},
        }
        return {
            run
            for column, values in names.items()
            for (run,) in self._sql.execute(
                f"SELECT DISTINCT run FROM reports WHERE {column} IN {EACH} AND {column} NOT NULL",
                [listed(values)],
            )
        }

    def labels(self, runs: Iterable[int]) -> dict[int, str]:
        query = f"SELECT id, label FROM runs WHERE id IN {EACH}"
        return dict(self._sql.execute(query, [listed(runs)]))

    def has_failures(self, report: StoredReport, with_undigested_trace: bool) -> bool:
        query = (
            "SELECT 1 FROM attempts WHERE execution IN (SELECT id FROM executions WHERE run = ?)"
            " AND report = ? AND status = 'failed'"
        )
        if with_undigested_trace:
            query += (
                " AND timeline IS NULL"
                """ AND (SELECT text FROM messages WHERE id = files) LIKE '%"name":"trace"%'"""
            )
        return bool(self._sql.execute(query, [report.run, report.key]).fetchone())

    def new_run(self) -> int:
        return self._sql.execute("INSERT INTO runs DEFAULT VALUES").lastrowid or 0

    def add(self, run: int, record: ReportRecord, key: int | None = None) -> int:
        cursor = self._sql.execute(
            f"INSERT INTO reports (id, run, {RECORD_COLUMNS})"
            f" VALUES (?, ?, {marks_for(RECORD_COLUMNS)})",
            (key, run, *record_row(record)),
        )
        return cursor.lastrowid or 0

    def derive_runs(self, runs: Iterable[int]) -> None:
        """Set each run's row from its reports, so that the order of import does not matter."""
        for build in dict.fromkeys(filter(None, map(self._derive_run, runs))):
            self._label_build(build)

    def _derive_run(self, run: int) -> str | None:
        """Returns its build."""
        records = [stored.record for stored in self.of_run(run)]
        if not records:
            self._sql.execute("DELETE FROM labels WHERE run = ?", [run])
            self._sql.execute("DELETE FROM runs WHERE id = ?", [run])
            return None
        records.sort(key=lambda record: (-record.richness, record.begins, record.content_hash))
        stated = dict.fromkeys(record.metadata for record in records)
        # Prefer the merge commit, if a report knows it, to the pull request's head.
        metadata = reduce(RunMetadata.over, sorted(stated, key=lambda each: bool(each.merged)))
        dated = [each for each in records if each.metadata.started_at is not None]
        started_at = min((each.begins for each in dated), default=None)
        name = "undated" if started_at is None else f"{as_datetime(started_at):%Y%m%d-%H%M}"
        self._sql.execute(
            "UPDATE runs SET label = ?, started_at = ?, ordered_at = ?, future = ?, commit_id = ?,"
            " dirty = ?, branch = ?, url = ?, subject = ?, author = ?, error = ?,"
            " merged = ?, ended_at = ?, kind = ?, workflow = ?, default_branch = ? WHERE id = ?",
            (
                metadata.run_id or f"{name}-{_short_hash(records[0], metadata)}",
                started_at,
                min(each.begins for each in dated or records),
                bool(dated) and all(each.begins > each.imported_at + DAY for each in dated),
                metadata.commit,
                any(each.metadata.dirty for each in records),
                metadata.branch,
                metadata.url,
                metadata.subject,
                metadata.author,
                next((each.error for each in records if each.error), None),
                bool(metadata.merged),
                max((each.ends for each in dated), default=None),
                _kind(records),
                metadata.workflow,
                metadata.default_branch,
                run,
            ),
        )
        return metadata.build

    def _label_build(self, build: str) -> None:
        """A build's runs are 123, 123.2 and so on, around those whose names are known."""
        runs: dict[int, list[ReportRecord]] = defaultdict(list)
        for stored in sorted(self._where("build = ?", build), key=lambda each: each.record.begins):
            runs[stored.run].append(stored.record)
        taken = {record.metadata.run_id for records in runs.values() for record in records}
        names = (f"{build}.{n}" if n > 1 else build for n in range(1, 2 * len(runs) + 1))
        free = (name for name in names if name not in taken)
        for run, records in runs.items():
            if not any(record.metadata.run_id for record in records):
                self._sql.execute("UPDATE runs SET label = ? WHERE id = ?", [next(free), run])

    def _where(self, condition: str, *values: object) -> list[StoredReport]:
        query = f"SELECT id, run, {RECORD_COLUMNS} FROM reports WHERE {condition}"
        return sorted(
            map(stored_report, self._sql.execute(query, values)), key=lambda each: each.key
        )


def _kind(records: list[ReportRecord]) -> RunKind:
    """If no report states the kind, a run id or a link means that it ran in CI."""
    stated = [record.metadata for record in records]
    kinds = {
        each.kind or ("ci" if each.run_id or each.build or each.url else "local") for each in stated
    }
    return "experiment" if "experiment" in kinds else "ci" if "ci" in kinds else "local"


def _short_hash(record: ReportRecord, metadata: RunMetadata) -> str:
    said = (
        record.fingerprint or record.content_hash,
        metadata.commit,
        metadata.os,
        metadata.browser,
    )
    return f"{text_key(repr((*said, metadata.project, *metadata.extra))) % 2**24:06x}"
