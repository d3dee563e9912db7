"""Reading runs, tests and results. Each call is one short transaction."""

import json
import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from flaketui.model import (
    FAILED,
    FLAKY,
    OUTCOMES,
    Attempt,
    Failure,
    Result,
    Run,
    Slot,
    SuiteExecution,
    Test,
    as_result,
)
from flaketui.store import codecs, timelines
from flaketui.store.codecs import EACH, StoredReport, listed
from flaketui.store.database import Store
from flaketui.store.reports import ReportTable
from flaketui.store.summaries import Renamer, unpack_durations, unpack_marks

_MOST_LOOKUPS = 500
Renames = Mapping[int, int]
"""From a test's old key to its present one. A query that is given them answers in present keys."""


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
    # Runs that began at the same moment are ordered by name, with build 9 before build 10.
    runs = (Run(*row) for row in found)
    return sorted(runs, key=lambda run: (run.ordered_at, len(run.label), run.label))


def all_tests(store: Store) -> dict[int, Test]:
    with store.reading() as sql:
        found = sql.execute(f"SELECT id, {codecs.TEST_COLUMNS} FROM tests").fetchall()
    return {row[0]: Test._make(row[1:]) for row in found}


def report_names(store: Store) -> dict[int, frozenset[str]]:
    """The file names of each run's reports, by the run's key."""
    with store.reading() as sql:
        found = sql.execute("SELECT run, json_group_array(source) FROM reports GROUP BY run")
        return {run: frozenset(json.loads(names)) for run, names in found}


def stored_executions(store: Store, runs: list[Run]) -> list[SuiteExecution]:
    """In the order of the runs, and under the keys that their tests were stored with."""
    position = {run.key: index for index, run in enumerate(runs)}
    with store.reading() as sql:
        found = sql.execute(
            f"SELECT executions.id, run, copy, repeat, marks, {codecs.ENVIRONMENT_COLUMNS}"
            " FROM executions JOIN environments ON environments.id = environment"
            f" JOIN summaries ON execution = executions.id WHERE run IN {EACH}",
            [listed(position)],
        ).fetchall()
    executions = [
        SuiteExecution(key, runs[position[run]], codecs.environment_from(*environment), copy,
                       repeat, unpack_marks(marks))
        for key, run, copy, repeat, marks, *environment in found
    ]  # fmt: skip
    return sorted(
        executions,
        key=lambda each: (position[each.run.key], each.environment.order, each.copy, each.repeat),
    )


def failures_in(
    store: Store,
    executions: Iterable[SuiteExecution],
    renames: Renames,
    only: Collection[int] | None = None,
) -> list[Failure]:
    where, values = _within((execution.key for execution in executions), only, renames)
    with store.reading() as sql:
        found = sql.execute(
            # Surefire times only the attempt that passed, so its time is used for the others.
            "SELECT execution, test,"
            " coalesce(duration_ms, (SELECT outcomes.duration_ms FROM outcomes"
            " WHERE outcomes.execution = attempts.execution AND outcomes.test = attempts.test"
            f" AND mark = {FLAKY})), message FROM attempts"
            f" WHERE {where} AND status = 'failed' ORDER BY execution, test, number",
            values,
        ).fetchall()
    return [
        Failure(execution, renames.get(test, test), duration_ms, message)
        for execution, test, duration_ms, message in found
    ]


def failed_messages(
    store: Store, executions: Iterable[SuiteExecution], renames: Renames
) -> dict[int, dict[int, int]]:
    """By execution and test, the message of the last failed attempt that has one."""
    found: dict[int, dict[int, int]] = {}
    with store.reading() as sql:
        for execution in executions:
            if FAILED in execution.marks or FLAKY in execution.marks:
                found[execution.key] = messages = dict(
                    sql.execute(
                        "SELECT test, message FROM attempts WHERE execution = ?"
                        " AND status = 'failed' AND message NOT NULL ORDER BY test, number",
                        [execution.key],
                    )
                )
                for old in renames.keys() & messages.keys():
                    messages[renames[old]] = messages.pop(old)
    return found


def durations_in(
    store: Store, executions: Iterable[SuiteExecution], renames: Renames
) -> Iterator[tuple[int, "array[int]"]]:
    """Each execution's key and its durations by test, unpacked one at a time."""
    with store.reading() as sql:
        found = sql.execute(
            f"SELECT execution, durations FROM summaries WHERE execution IN {EACH}",
            [listed(execution.key for execution in executions)],
        ).fetchall()
    renamed = Renamer(renames)
    return ((execution, renamed.durations(unpack_durations(blob))) for execution, blob in found)


def texts(store: Store, keys: Iterable[int]) -> dict[int, str]:
    with store.reading() as sql:
        query = f"SELECT id, text FROM texts WHERE id IN {EACH}"
        return dict(sql.execute(query, [listed(keys)]).fetchall())


def results_in(
    store: Store,
    executions: Collection[SuiteExecution],
    tests: Mapping[int, Test],
    renames: Renames,
    only: Collection[int] | None,
) -> list[StoredResult]:
    """The results of `only` these tests, or of all."""
    by_key = {execution.key: execution for execution in executions}
    where, values = _within(by_key, only, renames)
    details: dict[tuple[int, int], list[Attempt]] = defaultdict(list)
    with store.reading() as sql:
        for key, test, *attempt in sql.execute(
            f"SELECT execution, test, {codecs.ATTEMPT_COLUMNS} FROM {codecs.ATTEMPTS_JOINED}"
            f" WHERE {where} ORDER BY execution, test, number",
            values,
        ):
            details[key, test].append(codecs.attempt_from(attempt))
        query = f"SELECT execution, test, mark, duration_ms FROM outcomes WHERE {where}"
        found = sql.execute(query, values).fetchall()
    results = []
    for key, stored, mark, duration in found:
        # A test may have been imported after the caller read the tests.
        if (test := renames.get(stored, stored)) in tests:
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
    executions: Iterable[int], tests: Collection[int] | None, renames: Renames
) -> tuple[str, list[str]]:
    if tests is None:
        return f"execution IN {EACH}", [listed(executions)]
    wanted = set(tests)
    wanted.update(old for old, new in renames.items() if new in tests)
    # A unary plus makes SQLite filter each execution's rows instead of looking up every pair.
    test = "+test" if len(wanted) > _MOST_LOOKUPS else "test"
    return f"execution IN {EACH} AND {test} IN {EACH}", [listed(executions), listed(wanted)]


def failed_twice(store: Store, renames: Renames) -> dict[int, set[int]]:
    """By test, the executions in which an attempt after the first failed."""
    executions = defaultdict(set)
    with store.reading() as sql:
        query = "SELECT test, execution FROM attempts WHERE number > 0 AND status = 'failed'"
        for test, execution in sql.execute(query):
            executions[renames.get(test, test)].add(execution)
    return dict(executions)


class JobResult(NamedTuple):
    execution: int
    test: int
    mark: int
    report: int
    job: str | None


def results_by_job(store: Store, run: int) -> list[JobResult]:
    """Which report, and so which job, each result of a run came from."""
    with store.reading() as sql:
        found = sql.execute(
            "SELECT execution, test, mark, report, job FROM outcomes"
            " JOIN reports ON reports.id = report"
            " WHERE execution IN (SELECT id FROM executions WHERE run = ?)",
            [run],
        )
        return list(map(JobResult._make, found))


class RunLoader:
    """Reads a run back as the reports that went into it.

    It reads the tests once, and again only when an importer has added some.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._tests: dict[int, Test] = {}

    def load(self, run: int) -> list[tuple[StoredReport, list[Result]]]:
        with self._store.reading() as sql:
            if len(self._tests) != sql.execute("SELECT count(*) FROM tests").fetchone()[0]:
                self._tests = all_tests(self._store)
            return reports_of(sql, run, self._tests)


def reports_of(
    sql: sqlite3.Connection, run: int, tests: Mapping[int, Test]
) -> list[tuple[StoredReport, list[Result]]]:
    """Each with its results, except those that a richer report of the same execution holds."""
    reports = ReportTable(sql).of_run(run)
    results: dict[int, list[Result]] = {each.key: [] for each in reports}
    executions = sql.execute(
        f"SELECT executions.id, repeat, {codecs.ENVIRONMENT_COLUMNS} FROM executions"
        " JOIN environments ON environments.id = environment WHERE run = ? ORDER BY repeat, copy",
        [run],
    ).fetchall()
    for execution, repeat, *parts in executions:
        environment = codecs.environment_from(*parts)
        slots: dict[int, dict[int, Slot]] = defaultdict(dict)
        slots.update((each.report, each.slots()) for each in timelines.read(sql, [execution]))
        details: dict[int, dict[int, list[Attempt]]] = defaultdict(lambda: defaultdict(list))
        for test, report, *attempt in sql.execute(
            f"SELECT test, report, {codecs.ATTEMPT_COLUMNS} FROM {codecs.ATTEMPTS_JOINED}"
            " WHERE execution = ? ORDER BY test, number",
            [execution],
        ):
            details[test][report].append(codecs.attempt_from(attempt))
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
