"""A run read back as the reports that went into it."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping

from flaketui.model import OUTCOMES, Attempt, Entry, Environment, Result, Test
from flaketui.store import rows
from flaketui.store.receipts import Receipts


def entries_of(sql: sqlite3.Connection, run: int, tests: Mapping[int, Test]) -> dict[int, Entry]:
    """By the report's key. Each has its results, less those that a richer twin replaced."""
    entries = {each.key: Entry(each.record, []) for each in Receipts(sql).of_run(run)}
    executions = sql.execute(
        "SELECT executions.id, repeat, project, browser, os FROM executions"
        " JOIN environments ON environments.id = environment WHERE run = ? ORDER BY repeat, copy",
        [run],
    ).fetchall()
    for execution, repeat, *parts in executions:
        environment = Environment(*parts)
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
                    entries[each].results.append(
                        Result.of(tests[test], environment, attempts, repeat)
                    )
            else:
                entries[report].results.append(
                    Result(tests[test], environment, OUTCOMES[mark], duration, (), repeat)
                )
    return entries
