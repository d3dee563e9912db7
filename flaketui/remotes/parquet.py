"""Reports as one Parquet file: a row a result, with the reports' records in the file's metadata.

The columns are public, and docs/sharing.md lists them.
"""

import io
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, repeat
from typing import Any

import msgspec
from arro3.core import Array, ChunkedArray, DataType, Table
from arro3.io import read_parquet, write_parquet

from flaketui.errors import ReportError
from flaketui.model import (
    MARKS,
    MAX_DURATION_MS,
    Attachment,
    Attempt,
    Environment,
    ReportRecord,
    Result,
    Run,
    Slot,
    Status,
    Test,
    as_result,
)

VERSION = 1
MAX_BYTES = 512 * 2**20
Reports = Sequence[tuple[ReportRecord, list[Result]]]

_TEXT, _NUMBER, _TIME = DataType.string(), DataType.int64(), DataType.timestamp("ms", tz="UTC")
_TEST = ("test_id", "file", "title", "runner", "path", "line", "tags")
_ENVIRONMENT = ("project", "browser", "os", "env")
_SLOT = ("position", "worker", "test_started_at")
COLUMNS = {
    **dict.fromkeys(_TEST, _TEXT), "line": _NUMBER,
    **dict.fromkeys(_ENVIRONMENT, _TEXT),
    **dict.fromkeys(("run", "kind", "commit", "branch", "url"), _TEXT),
    "dirty": DataType.bool(), "started_at": _TIME,
    "outcome": _TEXT, "duration_ms": _NUMBER, "attempts": _NUMBER, "failed_ms": _NUMBER,
    "message": _TEXT, "repeat": _NUMBER,
    **dict.fromkeys(_SLOT, _NUMBER), "test_started_at": _TIME,
    "report": _TEXT, "detail": _TEXT,
}  # fmt: skip


class _AttachmentJson(msgspec.Struct):
    name: str
    content_type: str | None = None
    path: str | None = None


class _AttemptJson(msgspec.Struct, omit_defaults=True):
    status: Status
    duration_ms: int | None = None
    message: str | None = None
    raw_status: str | None = None
    attachments: list[_AttachmentJson] = []
    digest: str | None = None
    output: str | None = None
    timeline: str | None = None


class _Report(msgspec.Struct):
    record: ReportRecord
    rows: int


class _FileMetadata(msgspec.Struct):
    version: int
    reports: msgspec.Raw


def shared_form(record: ReportRecord) -> ReportRecord:
    """The record without the fields that differ between machines, so that one report always gives
    the same file."""
    stated = record.metadata
    # SQLite gives these back as numbers.
    dirty, merged = (None if each is None else bool(each) for each in (stated.dirty, stated.merged))
    return replace(record, imported_at=0, metadata=replace(stated, dirty=dirty, merged=merged))


def encode(run: Run, reports: Reports) -> bytes:
    """The same reports give the same bytes."""
    results = [
        result
        for _, listed in reports
        for result in sorted(
            listed, key=lambda each: (each.environment.order, each.repeat, each.test.test_id)
        )
    ]
    tests, environments, outcomes, durations, details, repeats, slots = _transposed(results, 7)
    environment_rows = {
        each: (each.project, each.browser, each.os, json.dumps(dict(each.extra)))
        for each in set(environments)
    }
    failed = [[each for each in detail if each.status == "failed"] for detail in details]
    same = {
        "run": run.label, "kind": run.kind, "commit": run.commit, "branch": run.branch,
        "url": run.url, "dirty": bool(run.dirty), "started_at": run.started_at,
    }  # fmt: skip
    values: dict[str, Sequence[Any]] = {
        **dict(zip(_TEST, _transposed(tests, 7), strict=True)),
        **dict(
            zip(
                _ENVIRONMENT,
                _transposed([environment_rows[e] for e in environments], 4),
                strict=True,
            )
        ),
        **dict(zip(_SLOT, _transposed([each or Slot() for each in slots], 3), strict=True)),
        **{name: [value] * len(results) for name, value in same.items()},
        "outcome": outcomes,
        "duration_ms": durations,
        "attempts": [len(detail) or 1 for detail in details],
        "failed_ms": [sum(one.duration_ms or 0 for one in each) for each in failed],
        "message": [each[-1].message if each else None for each in failed],
        "repeat": repeats,
        "report": [*chain(*(repeat(record.content_hash, len(each)) for record, each in reports))],
        "detail": [_detail_json(detail) if detail else None for detail in details],
    }
    listed = msgspec.json.encode(
        [_Report(shared_form(record), len(each)) for record, each in reports]
    )
    header = msgspec.json.encode(_FileMetadata(VERSION, msgspec.Raw(listed)))
    table = Table.from_pydict({name: _array(values[name], kind) for name, kind in COLUMNS.items()})
    file = io.BytesIO()
    write_parquet(
        table, file, compression="zstd(3)", skip_arrow_metadata=True,
        key_value_metadata={"flaketui": header.decode()},
    )  # fmt: skip
    return file.getvalue()


def decode(content: bytes, known_tests: "KnownTests") -> Reports:
    table = _table(content)
    try:
        header = msgspec.json.decode(
            table.schema.metadata.get(b"flaketui", b""), type=_FileMetadata
        )
        if header.version > VERSION:
            raise ReportError("a newer flaketui wrote it: upgrade flaketui")
        reports = msgspec.json.decode(header.reports, type=list[_Report])
        results = _results(table, known_tests)
    except msgspec.MsgspecError as error:
        raise _not_our_format(str(error)) from None
    if sum(each.rows for each in reports) != len(results):
        raise _not_our_format("its number of rows does not match its reports")
    found, start = [], 0
    for each in reports:
        found.append((each.record, results[start : (start := start + each.rows)]))
    return found


def _table(content: bytes) -> Table:
    if not (content.startswith(b"PAR1") and content.endswith(b"PAR1")):
        raise _not_our_format("it is not Parquet")
    try:
        return read_parquet(content, batch_size=2**20).read_all()
    except BaseException as error:
        # The library reports some faults as a Rust panic, which is no Exception.
        if isinstance(error, KeyboardInterrupt | SystemExit):
            raise
        raise _not_our_format("it cannot be read as Parquet") from None


def _typed(table: Table, name: str) -> ChunkedArray:
    if name not in table.schema.names or table[name].type != COLUMNS[name]:
        raise _not_our_format(f"it has no column {name} of the right type")
    return table[name].cast(_NUMBER) if COLUMNS[name] == _TIME else table[name]


def _column(table: Table, name: str) -> list[Any]:
    values = _typed(table, name)
    return [None] * len(values) if values.null_count == len(values) else list(values.to_pylist())


class KnownTests:
    """Caches the last file's tests, since most runs list the same ones."""

    def __init__(self) -> None:
        self._columns: list[ChunkedArray] = []
        self._tests: list[Test] = []

    def of(self, table: Table) -> list[Test]:
        columns = [_typed(table, name) for name in _TEST]
        if columns != self._columns:
            names = [_column(table, name) for name in _TEST]
            if any(None in each for each in names[:3]):
                raise _not_our_format("a result lacks its test or its outcome")
            self._tests = list(map(partial(tuple.__new__, Test), zip(*names, strict=True)))
            self._columns = columns
        return self._tests


def _results(table: Table, known_tests: KnownTests) -> list[Result]:
    column = partial(_column, table)
    outcomes, durations, repeats = column("outcome"), column("duration_ms"), column("repeat")
    tests, known = known_tests.of(table), [0, *filter(None, durations)]
    if None in repeats or not set(outcomes) <= MARKS.keys():
        raise _not_our_format("a result lacks its test or its outcome")
    if min(known) < 0 or max(known) > MAX_DURATION_MS:
        raise _not_our_format("a duration is out of range")
    environments: list[Environment] = []
    for (project, browser, system, extra), rows in groupby(
        zip(*map(column, _ENVIRONMENT), strict=True)
    ):
        pairs = tuple(sorted(msgspec.json.decode(extra or "{}", type=dict[str, str]).items()))
        environments += [Environment(project, browser, system, pairs)] * len(list(rows))
    slots = map(partial(tuple.__new__, Slot), zip(*map(column, _SLOT), strict=True))
    details = [_detail(each) if each else () for each in column("detail")]
    fields = zip(tests, environments, outcomes, durations, details, repeats, slots, strict=True)
    return list(map(as_result, fields))


def _detail_json(attempts: Sequence[Attempt]) -> str:
    """The attempts as JSON, without local paths or references to kept files."""
    return msgspec.json.encode(
        [
            _AttemptJson(
                *each[:4],
                [_AttachmentJson(*file[:3]) for file in each.attachments],
                each.digest,
                each.output,
                each.timeline,
            )
            for each in attempts
        ]
    ).decode()


def _detail(text: str) -> tuple[Attempt, ...]:
    return tuple(
        Attempt(
            each.status, each.duration_ms, each.message, each.raw_status,
            tuple(Attachment(file.name, file.content_type, file.path) for file in each.attachments),
            each.digest, each.output, each.timeline,
        )
        for each in msgspec.json.decode(text, type=list[_AttemptJson])
    )  # fmt: skip


def _transposed(rows: Sequence[Sequence[Any]], width: int) -> list[tuple[Any, ...]]:
    return list(zip(*rows, strict=True)) or [()] * width


def _array(values: Sequence[Any], kind: DataType) -> Array:
    return Array(values, _NUMBER).cast(kind) if kind == _TIME else Array(values, kind)


def _not_our_format(fault: str) -> ReportError:
    return ReportError(f"flaketui did not write it ({fault}): delete it from the remote")
