"""Records to table rows and back, and arrays of integers to blobs and back."""

import json
import sys
import zlib
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import lru_cache
from typing import Any, NamedTuple

from flaketui.model import Attachment, Attempt, Environment, Pairs, ReportRecord, RunMetadata

_RECORD = [
    each.name for each in fields(ReportRecord) if each.name not in ("metadata", "parameters")
]
_METADATA = [each.name for each in fields(RunMetadata) if each.name != "extra"]
RECORD_COLUMNS = ", ".join([*_RECORD, *_METADATA, "parameters", "env"]).replace(
    "commit", "commit_id"
)
TEST_COLUMNS = "test_id, file, title, runner, path, line, tags"
ENVIRONMENT_COLUMNS = "project, browser, os, env"
ATTEMPT_COLUMNS = (
    "status, duration_ms, errors.text, raw_status, lists.text, digests.text, outputs.text,"
    " traced.text"
)
ATTEMPTS_JOINED = (
    "attempts LEFT JOIN texts AS errors ON errors.id = attempts.message"
    " LEFT JOIN texts AS digests ON digests.id = attempts.digest"
    " LEFT JOIN texts AS outputs ON outputs.id = attempts.output"
    " LEFT JOIN texts AS traced ON traced.id = attempts.timeline"
    " LEFT JOIN texts AS lists ON lists.id = attempts.files"
)
EACH = "(SELECT value FROM json_each(?))"
"""An SQL list of any length. Its parameter comes from `listed`."""


class StoredReport(NamedTuple):
    key: int
    run: int
    record: ReportRecord


def record_row(record: ReportRecord) -> tuple[Any, ...]:
    return (
        *(getattr(record, name) for name in _RECORD),
        *(getattr(record.metadata, name) for name in _METADATA),
        _pairs_json(record.parameters),
        _pairs_json(record.metadata.extra),
    )


def stored_report(row: Sequence[Any]) -> StoredReport:
    key, run, *values, parameters, extra = row
    stated = dict(zip(_METADATA, values[len(_RECORD) :], strict=True))
    record = ReportRecord(
        **dict(zip(_RECORD, values, strict=False)),
        metadata=RunMetadata(**stated, extra=_pairs(extra)),
        parameters=_pairs(parameters),
    )
    return StoredReport(key, run, record)


def environment_row(environment: Environment) -> tuple[str | None, ...]:
    return environment.project, environment.browser, environment.os, _pairs_json(environment.extra)


@lru_cache(maxsize=1024)
def environment_from(
    project: str | None, browser: str | None, system: str | None, extra: str | None
) -> Environment:
    return Environment(project, browser, system, _pairs(extra))


def _pairs_json(pairs: Pairs) -> str | None:
    return _compact(dict(pairs)) if pairs else None


def _pairs(text: str | None) -> Pairs:
    return tuple(sorted(json.loads(text).items())) if text else ()


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


@lru_cache(maxsize=2**12)
def attachments_json(attachments: tuple[Attachment, ...]) -> str | None:
    known = (
        {name: value for name, value in each._asdict().items() if value is not None}
        for each in attachments
    )
    return _compact(list(known)) if attachments else None


@lru_cache(maxsize=2**12)
def attachments_from(text: str) -> tuple[Attachment, ...]:
    return tuple(Attachment._make(map(each.get, Attachment._fields)) for each in json.loads(text))


def attempt_from(row: Sequence[Any]) -> Attempt:
    status, duration, message, raw_status, attachments, digest, output, timeline = row
    files = attachments_from(attachments) if attachments else ()
    return Attempt(status, duration, message, raw_status, files, digest, output, timeline)


def marks_for(columns: str) -> str:
    return ", ".join("?" * (columns.count(",") + 1))


def pack(numbers: "array[int]") -> bytes:
    """Compressed, and little-endian on every machine."""
    return zlib.compress(_swapped_if_big_endian(numbers), 1)


def unpack(blob: bytes, typecode: str) -> "array[int]":
    return _swapped_if_big_endian(array(typecode, zlib.decompress(blob)))


def _swapped_if_big_endian(numbers: "array[int]") -> "array[int]":
    if sys.byteorder == "big":
        numbers = numbers[:]
        numbers.byteswap()
    return numbers
