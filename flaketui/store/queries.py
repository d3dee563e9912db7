"""What the views read. Each call is one short transaction."""

import json
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from flaketui.model import (
    FLAKY,
    OUTCOMES,
    Attempt,
    Environment,
    Failure,
    Result,
    Run,
    SuiteExecution,
    Test,
)
from flaketui.store import rows
from flaketui.store.database import Store
from flaketui.store.summaries import unpack_durations, unpack_marks

_EACH = "(SELECT value FROM json_each(?))"


class StoredResult(NamedTuple):
    execution: SuiteExecution
    test: int
    result: Result


def all_runs(store: Store) -> list[Run]:
    """Oldest first."""
    with store.reading() as sql:
        found = sql.execute(
            "SELECT id, label, started_at, ordered_at, future, commit_id, dirty, branch, url,"
            " subject, author, error, merged, ended_at, kind, workflow, default_branch FROM runs"
        ).fetchall()
    # Runs of one moment keep the order of their names, with build 9 before build 10.
    found.sort(key=lambda row: (row[3], len(row[1]), row[1]))
    return [Run(*row) for row in found]


def all_tests(store: Store) -> dict[int, Test]:
    with store.reading() as sql:
        found = sql.execute(f"SELECT id, {rows.TEST_COLUMNS} FROM tests").fetchall()
    return {row[0]: Test._make(row[1:]) for row in found}


def executions_of(store: Store, runs: list[Run]) -> list[SuiteExecution]:
    """In the order of the runs."""
    position = {run.key: index for index, run in enumerate(runs)}
    with store.reading() as sql:
        found = sql.execute(
            "SELECT run, coalesce(project, ''), coalesce(browser, ''), coalesce(os, ''), copy,"
            " repeat, executions.id, marks FROM executions JOIN environments"
            " ON environments.id = environment"
            f" JOIN summaries ON execution = executions.id WHERE run IN {_EACH}",
            [_listed(position)],
        ).fetchall()
    found.sort(key=lambda row: (position[row[0]], row[1:6]))
    return [
        SuiteExecution(key, runs[position[run]],
             Environment._make((*(part or None for part in environment), ())), copy, repeat, unpack_marks(marks))
        for run, *environment, copy, repeat, key, marks in found
    ]  # fmt: skip


def failures_in(
    store: Store, executions: Iterable[SuiteExecution], only: Collection[int] | None = None
) -> list[Failure]:
    where, values = _within((execution.key for execution in executions), only)
    with store.reading() as sql:
        found = sql.execute(
            # Surefire times only the attempt that passed, which then stands for the others.
            "SELECT execution, test,"
            " coalesce(duration_ms, (SELECT outcomes.duration_ms FROM outcomes"
            f" WHERE outcomes.execution = attempts.execution"
            " AND outcomes.test = attempts.test"
            f" AND mark = {FLAKY})), message FROM attempts"
            f" WHERE {where} AND status = 'failed' ORDER BY execution, test, number",
            values,
        ).fetchall()
    return list(map(Failure._make, found))


def durations_in(store: Store, executions: Iterable[SuiteExecution]) -> dict[int, "array[int]"]:
    with store.reading() as sql:
        found = sql.execute(
            f"SELECT execution, durations FROM summaries WHERE execution IN {_EACH}",
            [_listed(execution.key for execution in executions)],
        ).fetchall()
    return {execution: unpack_durations(blob) for execution, blob in found}


def texts(store: Store, keys: Iterable[int]) -> dict[int, str]:
    with store.reading() as sql:
        query = f"SELECT id, text FROM messages WHERE id IN {_EACH}"
        return dict(sql.execute(query, [_listed(keys)]).fetchall())


def results_in(
    store: Store,
    executions: Collection[SuiteExecution],
    tests: dict[int, Test],
    only: Collection[int] | None,
) -> list[StoredResult]:
    """The results of `only` these tests, or of all."""
    by_key = {execution.key: execution for execution in executions}
    where, values = _within(by_key, only)
    details: dict[tuple[int, int], list[Attempt]] = defaultdict(list)
    with store.reading() as sql:
        for execution, test, *attempt in sql.execute(
            f"SELECT execution, test, {rows.ATTEMPT_COLUMNS} FROM {rows.ATTEMPTS_JOINED}"
            f" WHERE {where} ORDER BY execution, test, number",
            values,
        ):
            details[execution, test].append(rows.attempt_from(attempt))
        query = f"SELECT execution, test, mark, duration_ms FROM outcomes WHERE {where}"
        found = sql.execute(query, values).fetchall()
    results = []
    for key, test, mark, duration in found:
        if test in tests:  # else it was imported after the caller read the tests
            execution, detail = by_key[key], tuple(details.get((key, test), ()))
            result = Result(
                tests[test],
                execution.environment,
                OUTCOMES[mark],
                duration,
                detail,
                execution.repeat,
            )
            results.append(StoredResult(execution, test, result))
    return results


def _within(executions: Iterable[int], tests: Collection[int] | None) -> tuple[str, list[str]]:
    if tests is None:
        return f"execution IN {_EACH}", [_listed(executions)]
    return f"execution IN {_EACH} AND test IN {_EACH}", [_listed(executions), _listed(tests)]


def _listed(keys: Iterable[int]) -> str:
    return json.dumps(list(keys))
