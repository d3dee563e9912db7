"""The reports table, and the runs that are derived from it."""

import sqlite3
from collections import defaultdict
from functools import reduce

from flaketui.model import Facts, Receipt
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

    def saying_the_same(self, receipt: Receipt) -> list[Filed]:
        return self._where("digest = ? OR fingerprint = ?", receipt.digest, receipt.fingerprint)

    def of_run(self, run: int) -> list[Filed]:
        return self._where("run = ?", run)

    def of_build(self, build: str) -> list[Filed]:
        return self._where("build = ?", build)

    def named(self, run_id: str | None) -> list[Filed]:
        """The first report of each run that has this id."""
        return self._where(
            "id IN (SELECT min(id) FROM reports WHERE run_id = ? GROUP BY run)", run_id
        )

    def in_other_formats_during(self, receipt: Receipt) -> list[Filed]:
        """And, for a format that grows while its run goes on, its own earlier states."""
        levels = range(1, 10)
        others = ", ".join(
            str(n) for n in levels if n != receipt.richness or receipt.format in _GROWING
        )
        return self._where(
            f"richness IN ({others}) AND ends BETWEEN ? AND ? AND begins <= ?",
            receipt.begins - _SAME_MOMENT,
            receipt.ends + DAY,
            receipt.ends + _SAME_MOMENT,
        )

    def runs_beside(self, receipt: Receipt, gap: int) -> dict[int, Facts]:
        """Runs with a report from the same place and within `gap` in time, nearest first."""
        near = [
            row
            for side in ("ends <= ? ORDER BY ends DESC", "ends > ? ORDER BY ends")
            for row in self._sql.execute(
                f"SELECT run, id, begins, ends FROM reports WHERE place = ? AND {side} LIMIT ?",
                [receipt.place, receipt.ends, _NEIGHBOURS],
            )
            if row[3] >= receipt.begins - gap and row[2] <= receipt.ends + gap
        ]
        near.sort(key=lambda row: (abs(row[2] - receipt.begins), -row[0]))
        nearest: dict[int, int] = {}
        for run, key, _, _ in near:
            nearest.setdefault(run, key)
        return {run: self._where("id = ?", key)[0].receipt.facts for run, key in nearest.items()}

    def new_run(self) -> int:
        return self._sql.execute("INSERT INTO runs DEFAULT VALUES").lastrowid or 0

    def add(self, run: int, receipt: Receipt) -> int:
        cursor = self._sql.execute(
            f"INSERT INTO reports (run, {RECEIPT_COLUMNS})"
            f" VALUES (?, {marks_for(RECEIPT_COLUMNS)})",
            (run, *receipt_row(receipt)),
        )
        return cursor.lastrowid or 0

    def derive_run(self, run: int) -> None:
        """Set a run's row from its reports, so that the order of import leaves no trace."""
        receipts = [filed.receipt for filed in self.of_run(run)]
        if not receipts:
            self._sql.execute("DELETE FROM labels WHERE run = ?", [run])
            self._sql.execute("DELETE FROM runs WHERE id = ?", [run])
            return
        receipts.sort(key=lambda receipt: (-receipt.richness, receipt.begins, receipt.digest))
        facts = reduce(Facts.over, (receipt.facts for receipt in receipts))
        dated = [each for each in receipts if each.facts.started_at is not None]
        started_at = min((each.begins for each in dated), default=None)
        name = "undated" if started_at is None else f"{as_datetime(started_at):%Y%m%d-%H%M}"
        self._sql.execute(
            "UPDATE runs SET label = ?, started_at = ?, ordered_at = ?, future = ?, commit_id = ?,"
            " dirty = ?, branch = ?, url = ?, subject = ?, author = ?, error = ?,"
            " merged = ?, ended_at = ? WHERE id = ?",
            (
                facts.run_id or f"{name}-{_short_hash(receipts[0], facts)}",
                started_at,
                min(each.begins for each in dated or receipts),
                bool(dated) and all(each.begins > each.imported_at + DAY for each in dated),
                facts.commit,
                any(each.facts.dirty for each in receipts),
                facts.branch,
                facts.url,
                facts.subject,
                facts.author,
                next((each.error for each in receipts if each.error), None),
                bool(facts.merged),
                max((each.ends for each in dated), default=None),
                run,
            ),
        )
        if facts.build:
            self._label_build(facts.build)

    def _label_build(self, build: str) -> None:
        """A build's runs are 123, 123.2 and so on, around those whose names are known."""
        runs: dict[int, list[Receipt]] = defaultdict(list)
        for filed in sorted(self.of_build(build), key=lambda filed: filed.receipt.begins):
            runs[filed.run].append(filed.receipt)
        taken = {receipt.facts.run_id for receipts in runs.values() for receipt in receipts}
        names = (f"{build}.{n}" if n > 1 else build for n in range(1, 2 * len(runs) + 1))
        free = (name for name in names if name not in taken)
        for run, receipts in runs.items():
            if not any(receipt.facts.run_id for receipt in receipts):
                self._sql.execute("UPDATE runs SET label = ? WHERE id = ?", [next(free), run])

    def _where(self, condition: str, *values: object) -> list[Filed]:
        query = f"SELECT id, run, {RECEIPT_COLUMNS} FROM reports WHERE {condition}"
        return sorted(map(filed_from, self._sql.execute(query, values)), key=lambda each: each.key)


def _short_hash(receipt: Receipt, facts: Facts) -> str:
    said = (receipt.fingerprint or receipt.digest, facts.commit, facts.os, facts.browser)
    return f"{text_key(repr((*said, facts.project))) % 2**24:06x}"
