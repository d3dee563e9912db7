"""What the views read. Each call is one short transaction."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from flaketui.model import (
    FLAKY,
    OUTCOMES,
    Attempt,
    Failure,
    Result,
    Run,
    SuiteExecution,
    Test,
)
from flaketui.store import rows
from flaketui.store.database import Store
from flaketui.store.rows import EACH, listed
from flaketui.store.summaries import Renamer, unpack_durations, unpack_marks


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


def stored_executions(store: Store, runs: list[Run]) -> list[SuiteExecution]:
    """In the order of the runs, and under the keys that their tests were stored with."""
    position = {run.key: index for index, run in enumerate(runs)}
    with store.reading() as sql:
        found = sql.execute(
            f"SELECT executions.id, run, copy, repeat, marks, {rows.ENVIRONMENT_COLUMNS}"
            " FROM executions JOIN environments ON environments.id = environment"
            f" JOIN summaries ON execution = executions.id WHERE run IN {EACH}",
            [listed(position)],
        ).fetchall()
    executions = [
        SuiteExecution(key, runs[position[run]], rows.environment_from(*environment), copy, repeat,
                       unpack_marks(marks))
        for key, run, copy, repeat, marks, *environment in found
    ]  # fmt: skip
    return sorted(
        executions,
        key=lambda each: (position[each.run.key], each.environment.order, each.copy, each.repeat),
    )


def failures_in(
    store: Store, executions: Iterable[SuiteExecution], only: Collection[int] | None = None
) -> list[Failure]:
    where, values = _within(store, (execution.key for execution in executions), only)
    with store.reading() as sql:
        found = sql.execute(
            # Surefire times only the attempt that passed, which then stands for the others.
            "SELECT execution, test,"
            " coalesce(duration_ms, (SELECT outcomes.duration_ms FROM outcomes"
            " WHERE outcomes.execution = attempts.execution AND outcomes.test = attempts.test"
            f" AND mark = {FLAKY})), message FROM attempts"
            f" WHERE {where} AND status = 'failed' ORDER BY execution, test, number",
            values,
        ).fetchall()
    if renames := store.renames:
        found = [(row[0], renames[row[1]], *row[2:]) if row[1] in renames else row for row in found]
    return list(map(partial(tuple.__new__, Failure), found))


def durations_in(
    store: Store, executions: Iterable[SuiteExecution]
) -> Iterator[tuple[int, "array[int]"]]:
    """Each execution's key and its durations by test, unpacked one at a time."""
    with store.reading() as sql:
        found = sql.execute(
            f"SELECT execution, durations FROM summaries WHERE execution IN {EACH}",
            [listed(execution.key for execution in executions)],
        ).fetchall()
    renamed = Renamer(store.renames)
    return ((execution, renamed.durations(unpack_durations(blob))) for execution, blob in found)


def texts(store: Store, keys: Iterable[int]) -> dict[int, str]:
    with store.reading() as sql:
        query = f"SELECT id, text FROM texts WHERE id IN {EACH}"
        return dict(sql.execute(query, [listed(keys)]).fetchall())


def results_in(
    store: Store,
    executions: Collection[SuiteExecution],
    tests: Mapping[int, Test],
    only: Collection[int] | None,
) -> list[StoredResult]:
    """The results of `only` these tests, or of all."""
    by_key = {execution.key: execution for execution in executions}
    where, values = _within(store, by_key, only)
    details: dict[tuple[int, int], list[Attempt]] = defaultdict(list)
    with store.reading() as sql:
        for key, test, *attempt in sql.execute(
            f"SELECT execution, test, {rows.ATTEMPT_COLUMNS} FROM {rows.ATTEMPTS_JOINED}"
            f" WHERE {where} ORDER BY execution, test, number",
            values,
        ):
            details[key, test].append(rows.attempt_from(attempt))
        query = f"SELECT execution, test, mark, duration_ms FROM outcomes WHERE {where}"
        found = sql.execute(query, values).fetchall()
    results = []
    for key, stored, mark, duration in found:
        # A test may have been imported after the caller read the tests.
        if (test := store.renames.get(stored, stored)) in tests:
            execution, detail = by_key[key], tuple(details.get((key, stored), ()))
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


def _within(
    store: Store, executions: Iterable[int], tests: Collection[int] | None
) -> tuple[str, list[str]]:
    if tests is None:
        return f"execution IN {EACH}", [listed(executions)]
    wanted = set(tests)
    wanted.update(old for old, new in store.renames.items() if new in tests)
    return f"execution IN {EACH} AND test IN {EACH}", [listed(executions), listed(wanted)]
