"""The position, worker and start time of each result, packed a report at a time.

Each column is stored as compressed differences, so a suite that keeps its order costs almost
nothing a result.
"""

import sqlite3
from array import array
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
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


class Columns(NamedTuple):
    """A slot's fields, each with a value for every test. None where the report gives none."""

    positions: Column | None
    workers: Column | None
    starts: Column | None


class ReportTimeline(NamedTuple):
    """What one report says of one execution. Positions and workers count within the report."""

    execution: int
    report: int
    tests: Sequence[int]
    columns: Columns

    def slots(self, only: Container[int] | None = None) -> dict[int, Slot]:
        """By test."""
        rows = zip(self.tests, *(each or repeat(None) for each in self.columns), strict=False)
        return {test: Slot(*slot) for test, *slot in rows if only is None or test in only}


def columns_of(slots: Sequence[Slot | None], positions: Sequence[int] | None) -> Columns:
    """`positions` are used if no slot has one."""
    columns = Columns(None, None, None)
    if any(slots):
        fields = zip(*[slot or _NO_SLOT for slot in slots], strict=True)
        columns = Columns(*(None if each.count(None) == len(each) else each for each in fields))
    if positions and not any(columns.positions or ()):
        return columns._replace(positions=positions)
    return columns


def write(sql: sqlite3.Connection, timeline: ReportTimeline) -> None:
    if any(timeline.columns):
        columns = (timeline.tests, *timeline.columns)
        packed = [_pack(tuple(each)) if each else None for each in columns]
        sql.execute(
            "INSERT INTO timelines VALUES (?, ?, ?, ?, ?, ?)",
            [timeline.execution, timeline.report, *packed],
        )


def read(sql: sqlite3.Connection, executions: Iterable[int]) -> Iterator[ReportTimeline]:
    """Under the keys that the tests were stored with, and a rerun after the report it follows."""
    for execution, report, tests, *columns in sql.execute(
        "SELECT timelines.* FROM timelines JOIN reports ON reports.id = report"
        f" WHERE execution IN {EACH} ORDER BY execution, begins",
        [listed(executions)],
    ).fetchall():
        yield ReportTimeline(execution, report, _numbers(tests), Columns(*map(_unpack, columns)))


def timelines_of(
    store: Store, executions: Iterable[SuiteExecution], renames: Mapping[int, int]
) -> list[ReportTimeline]:
    with store.reading() as sql:
        found = list(read(sql, (execution.key for execution in executions)))
    if renames:
        return [
            each._replace(tests=list(map(renames.get, each.tests, each.tests))) for each in found
        ]
    return found


def parameters_of(store: Store, timelines: Collection[ReportTimeline]) -> dict[int, Pairs]:
    """How the runner was started, by the key of each timeline's report."""
    with store.reading() as sql:
        reports = ReportTable(sql).with_keys({each.report for each in timelines})
    return {each.key: each.record.parameters for each in reports}


# A suite mostly keeps its order from run to run, so the same columns come again and again.
@lru_cache(maxsize=8)
def _pack(column: tuple[int | None, ...]) -> bytes:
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
