"""The reports table, and the runs that are derived from it."""

import sqlite3
from collections import defaultdict
from functools import reduce

from flaketui.model import ReportRecord, RunMetadata
from flaketui.store.rows import RECEIPT_COLUMNS, Filed, filed_from, marks_for, receipt_row, text_key
from flaketui.times import DAY, SECOND, as_datetime

# A report's clock and its twin's differ by rounding.
_SAME_MOMENT = 2 * SECOND
_NEIGHBOURS = 12
_GROWING = {"reporter", "allure", "knowledge-graph"}


class Receipts:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection

    def with_digest(self, digest: str) -> list[Filed]:
        return self._where("digest = ?", digest)

    def saying_the_same(self, record: ReportRecord) -> list[Filed]:
        return self._where("digest = ? OR fingerprint = ?", record.digest, record.fingerprint)

    def of_run(self, run: int) -> list[Filed]:
        return self._where("run = ?", run)

    def of_build(self, build: str) -> list[Filed]:
        return self._where("build = ?", build)

    def named(self, run_id: str | None) -> list[Filed]:
        """The first report of each run that has this id."""
        return self._where(
            "id IN (SELECT min(id) FROM reports WHERE run_id = ? GROUP BY run)", run_id
        )

    def in_other_formats_during(self, record: ReportRecord) -> list[Filed]:
        """And, for a format that grows while its run goes on, its own earlier states."""
        levels = range(1, 10)
        others = ", ".join(
            str(n) for n in levels if n != record.richness or record.format in _GROWING
        )
        return self._where(
            f"richness IN ({others}) AND ends BETWEEN ? AND ? AND begins <= ?",
            record.begins - _SAME_MOMENT,
            record.ends + DAY,
            record.ends + _SAME_MOMENT,
        )

    def runs_beside(self, record: ReportRecord, gap: int) -> dict[int, RunMetadata]:
        """Runs with a report from the same place and within `gap` in time, nearest first."""
        near = [
            row
            for side in ("ends <= ? ORDER BY ends DESC", "ends > ? ORDER BY ends")
            for row in self._sql.execute(
                f"SELECT run, id, begins, ends FROM reports WHERE place = ? AND {side} LIMIT ?",
                [record.place, record.ends, _NEIGHBOURS],
            )
            if row[3] >= record.begins - gap and row[2] <= record.ends + gap
        ]
        near.sort(key=lambda row: (abs(row[2] - record.begins), -row[0]))
        nearest: dict[int, int] = {}
        for run, key, _, _ in near:
            nearest.setdefault(run, key)
        return {run: self._where("id = ?", key)[0].record.metadata for run, key in nearest.items()}

    def new_run(self) -> int:
        return self._sql.execute("INSERT INTO runs DEFAULT VALUES").lastrowid or 0

    def add(self, run: int, record: ReportRecord) -> int:
        cursor = self._sql.execute(
            f"INSERT INTO reports (run, {RECEIPT_COLUMNS})"
            f" VALUES (?, {marks_for(RECEIPT_COLUMNS)})",
            (run, *receipt_row(record)),
        )
        return cursor.lastrowid or 0

    def derive_run(self, run: int) -> None:
        """Set a run's row from its reports, so that the order of import leaves no trace."""
        records = [filed.record for filed in self.of_run(run)]
        if not records:
            self._sql.execute("DELETE FROM labels WHERE run = ?", [run])
            self._sql.execute("DELETE FROM runs WHERE id = ?", [run])
            return
        records.sort(key=lambda record: (-record.richness, record.begins, record.digest))
        metadata = reduce(RunMetadata.over, (record.metadata for record in records))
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
                metadata.kind or "local",
                metadata.workflow,
                metadata.default_branch,
                run,
            ),
        )
        if metadata.build:
            self._label_build(metadata.build)

    def _label_build(self, build: str) -> None:
        """A build's runs are 123, 123.2 and so on, around those whose names are known."""
        runs: dict[int, list[ReportRecord]] = defaultdict(list)
        for filed in sorted(self.of_build(build), key=lambda filed: filed.record.begins):
            runs[filed.run].append(filed.record)
        taken = {record.metadata.run_id for records in runs.values() for record in records}
        names = (f"{build}.{n}" if n > 1 else build for n in range(1, 2 * len(runs) + 1))
        free = (name for name in names if name not in taken)
        for run, records in runs.items():
            if not any(record.metadata.run_id for record in records):
                self._sql.execute("UPDATE runs SET label = ? WHERE id = ?", [next(free), run])

    def _where(self, condition: str, *values: object) -> list[Filed]:
        query = f"SELECT id, run, {RECEIPT_COLUMNS} FROM reports WHERE {condition}"
        return sorted(map(filed_from, self._sql.execute(query, values)), key=lambda each: each.key)


def _short_hash(record: ReportRecord, metadata: RunMetadata) -> str:
    said = (record.fingerprint or record.digest, metadata.commit, metadata.os, metadata.browser)
    return f"{text_key(repr((*said, metadata.project))) % 2**24:06x}"
