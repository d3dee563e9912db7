"""The position, worker and start time of each result, packed a report at a time.

Each column is stored as compressed differences, so a suite that keeps its order costs almost
nothing a result.
"""

import sqlite3
from array import array
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, repeat
from operator import sub
from typing import NamedTuple

from flaketui.model import Pairs, Slot, SuiteExecution
from flaketui.store import codecs
from flaketui.store.codecs import EACH, listed
from flaketui.store.database import Store
from flaketui.store.reports import ReportTable

_UNKNOWN = -1
_NO_SLOT = Slot()
Column = Sequence[int | None]


class Timeline(NamedTuple):
    """What one report says of one execution. Positions and workers count within the report."""

    execution: int
    report: int
    tests: Sequence[int]
    columns: tuple[Column | None, ...]
    """In the order of a slot's fields. None where the report gives none."""

    def slots(self, only: Container[int] | None = None) -> dict[int, Slot]:
        """By test."""
        rows = zip(self.tests, *(each or repeat(None) for each in self.columns), strict=False)
        return {row[0]: Slot(*row[1:]) for row in rows if only is None or row[0] in only}


def write(
    sql: sqlite3.Connection,
    execution: int,
    report: int,
    tests: Sequence[int],
    slots: Sequence[Slot | None],
    positions: Sequence[int] | None,
) -> None:
    """`positions` stand in where no slot has one."""
    columns: list[tuple[int | None, ...]] = [(), (), ()]
    if any(slots):
        columns = list(zip(*[slot or _NO_SLOT for slot in slots], strict=True))
    if positions and not any(columns[0]):
        columns[0] = tuple(positions)
    packed = list(map(_pack, columns))
    if any(packed):
        sql.execute(
            "INSERT INTO timelines VALUES (?, ?, ?, ?, ?, ?)",
            [execution, report, _pack(tuple(tests)), *packed],
        )


def read(sql: sqlite3.Connection, executions: Iterable[int]) -> Iterator[Timeline]:
    """Under the keys that the tests were stored with, and a rerun after the report it follows."""
    for execution, report, tests, *columns in sql.execute(
        "SELECT timelines.* FROM timelines JOIN reports ON reports.id = report"
        f" WHERE execution IN {EACH} ORDER BY execution, begins",
        [listed(executions)],
    ).fetchall():
        yield Timeline(execution, report, _numbers(tests), tuple(map(_unpack, columns)))


def timelines_of(store: Store, executions: Iterable[SuiteExecution]) -> list[Timeline]:
    with store.reading() as sql:
        found = list(read(sql, (execution.key for execution in executions)))
    if renames := store.renames:
        return [
            each._replace(tests=list(map(renames.get, each.tests, each.tests))) for each in found
        ]
    return found


def parameters_of(store: Store, timelines: Collection[Timeline]) -> dict[int, Pairs]:
    """How the runner was started, by the key of each timeline's report."""
    with store.reading() as sql:
        reports = ReportTable(sql).with_keys({each.report for each in timelines})
    return {each.key: each.record.parameters for each in reports}


# A suite mostly keeps its order from run to run, so the same columns come again and again.
@lru_cache(maxsize=8)
def _pack(column: tuple[int | None, ...]) -> bytes | None:
    if column.count(None) == len(column):
        return None
    numbers = [_UNKNOWN if each is None else each for each in column]
    return codecs.pack(array("q", map(sub, numbers, chain([0], numbers))))


@lru_cache(maxsize=8)
def _numbers(blob: bytes) -> "array[int]":
    return array("q", accumulate(codecs.unpack(blob, "q")))


@lru_cache(maxsize=8)
def _unpack(blob: bytes | None) -> Column | None:
    if blob is None:
        return None
    numbers = _numbers(blob)
    return (
        [None if each == _UNKNOWN else each for each in numbers] if _UNKNOWN in numbers else numbers
    )
