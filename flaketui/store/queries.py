"""What the views read. Each call is one short transaction."""

import json
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from flaketui.model import FLAKY, OUTCOMES, Attempt, Environment, Failure, Lane, Result, Run, Test
from flaketui.store import rows
from flaketui.store.database import Store
from flaketui.store.summaries import unpack_durations, unpack_marks

_EACH = "(SELECT value FROM json_each(?))"


class LaneResult(NamedTuple):
    lane: Lane
    test: int
    result: Result


def all_runs(store: Store) -> list[Run]:
    """Oldest first."""
    with store.reading() as sql:
        found = sql.execute(
            "SELECT id, label, started_at, ordered_at, future, commit_id, dirty, branch, url,"
            " subject, author, error, merged, ended_at FROM runs"
        ).fetchall()
    # Runs of one moment keep the order of their names, with build 9 before build 10.
    found.sort(key=lambda row: (row[3], len(row[1]), row[1]))
    return [Run(*row) for row in found]


def all_tests(store: Store) -> dict[int, Test]:
    with store.reading() as sql:
        found = sql.execute(f"SELECT id, {rows.TEST_COLUMNS} FROM tests").fetchall()
    return {row[0]: Test._make(row[1:]) for row in found}


def lanes_of(store: Store, runs: list[Run]) -> list[Lane]:
    """In the order of the runs."""
    position = {run.key: index for index, run in enumerate(runs)}
    with store.reading() as sql:
        found = sql.execute(
            "SELECT run, coalesce(project, ''), coalesce(browser, ''), coalesce(os, ''), copy,"
            " repeat, lanes.id, marks FROM lanes JOIN environments ON environments.id = environment"
            f" JOIN summaries ON lane = lanes.id WHERE run IN {_EACH}",
            [_listed(position)],
        ).fetchall()
    found.sort(key=lambda row: (position[row[0]], row[1:6]))
    return [
        Lane(key, runs[position[run]], Environment(*(part or None for part in environment)),
             copy, repeat, unpack_marks(marks))
        for run, *environment, copy, repeat, key, marks in found
    ]  # fmt: skip


def failures_in(
    store: Store, lanes: Iterable[Lane], only: Collection[int] | None = None
) -> list[Failure]:
    where, values = _within((lane.key for lane in lanes), only)
    with store.reading() as sql:
        found = sql.execute(
            # Surefire times only the attempt that passed, which then stands for the others.
            "SELECT lane, test, coalesce(duration_ms, (SELECT outcomes.duration_ms FROM outcomes"
            f" WHERE outcomes.lane = attempts.lane AND outcomes.test = attempts.test"
            f" AND mark = {FLAKY})), message FROM attempts"
            f" WHERE {where} AND status = 'failed' ORDER BY lane, test, number",
            values,
        ).fetchall()
    return list(map(Failure._make, found))


def durations_in(store: Store, lanes: Iterable[Lane]) -> dict[int, "array[int]"]:
    with store.reading() as sql:
        found = sql.execute(
            f"SELECT lane, durations FROM summaries WHERE lane IN {_EACH}",
            [_listed(lane.key for lane in lanes)],
        ).fetchall()
    return {lane: unpack_durations(blob) for lane, blob in found}


def texts(store: Store, keys: Iterable[int]) -> dict[int, str]:
    with store.reading() as sql:
        query = f"SELECT id, text FROM messages WHERE id IN {_EACH}"
        return dict(sql.execute(query, [_listed(keys)]).fetchall())


def results_in(
    store: Store, lanes: Collection[Lane], tests: dict[int, Test], only: Collection[int] | None
) -> list[LaneResult]:
    """The results of `only` these tests, or of all."""
    by_key = {lane.key: lane for lane in lanes}
    where, values = _within(by_key, only)
    details: dict[tuple[int, int], list[Attempt]] = defaultdict(list)
    with store.reading() as sql:
        for lane, test, *attempt in sql.execute(
            f"SELECT lane, test, {rows.ATTEMPT_COLUMNS} FROM {rows.ATTEMPTS_JOINED}"
            f" WHERE {where} ORDER BY lane, test, number",
            values,
        ):
            details[lane, test].append(rows.attempt_from(attempt))
        query = f"SELECT lane, test, mark, duration_ms FROM outcomes WHERE {where}"
        found = sql.execute(query, values).fetchall()
    results = []
    for key, test, mark, duration in found:
        if test in tests:  # else it was imported after the caller read the tests
            lane, detail = by_key[key], tuple(details.get((key, test), ()))
            result = Result(
                tests[test], lane.environment, OUTCOMES[mark], duration, detail, lane.repeat
            )
            results.append(LaneResult(lane, test, result))
    return results


def _within(lanes: Iterable[int], tests: Collection[int] | None) -> tuple[str, list[str]]:
    if tests is None:
        return f"lane IN {_EACH}", [_listed(lanes)]
    return f"lane IN {_EACH} AND test IN {_EACH}", [_listed(lanes), _listed(tests)]


def _listed(keys: Iterable[int]) -> str:
    return json.dumps(list(keys))
