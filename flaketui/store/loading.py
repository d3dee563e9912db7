"""A run read back as the reports that went into it."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping

from flaketui.model import OUTCOMES, Attempt, Result, Slot, Test, as_result
from flaketui.store import queries, rows, timelines
from flaketui.store.database import Store
from flaketui.store.reports import ReportTable
from flaketui.store.rows import StoredReport


class RunLoader:
    """It reads the tests once, and again only when an importer has added some."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._tests: dict[int, Test] = {}

    def load(self, run: int) -> list[tuple[StoredReport, list[Result]]]:
        with self._store.reading() as sql:
            if len(self._tests) != sql.execute("SELECT count(*) FROM tests").fetchone()[0]:
                self._tests = queries.all_tests(self._store)
            return reports_of(sql, run, self._tests)


def reports_of(
    sql: sqlite3.Connection, run: int, tests: Mapping[int, Test]
) -> list[tuple[StoredReport, list[Result]]]:
    """Each with its results, less those that a richer twin holds."""
    reports = ReportTable(sql).of_run(run)
    results: dict[int, list[Result]] = {each.key: [] for each in reports}
    executions = sql.execute(
        f"SELECT executions.id, repeat, {rows.ENVIRONMENT_COLUMNS} FROM executions"
        " JOIN environments ON environments.id = environment WHERE run = ? ORDER BY repeat, copy",
        [run],
    ).fetchall()
    for execution, repeat, *parts in executions:
        environment = rows.environment_from(*parts)
        slots: dict[int, dict[int, Slot]] = defaultdict(dict)
        slots.update((each.report, each.slots()) for each in timelines.read(sql, [execution]))
        details: dict[int, dict[int, list[Attempt]]] = defaultdict(lambda: defaultdict(list))
        for test, report, *attempt in sql.execute(
            f"SELECT test, report, {rows.ATTEMPT_COLUMNS} FROM {rows.ATTEMPTS_JOINED}"
            " WHERE execution = ? ORDER BY test, number",
            [execution],
        ):
            details[test][report].append(rows.attempt_from(attempt))
        query = "SELECT test, mark, duration_ms, report FROM outcomes WHERE execution = ?"
        for test, mark, duration, report in sql.execute(query, [execution]).fetchall():
            if test in details:
                for each, attempts in details[test].items():
                    results[each].append(
                        Result.of(tests[test], environment, attempts, repeat, slots[each].get(test))
                    )
            else:
                fields = OUTCOMES[mark], duration, (), repeat, slots[report].get(test)
                results[report].append(as_result((tests[test], environment, *fields)))
    return [(each, results[each.key]) for each in reports]
