"""Records to table rows and back."""

import hashlib
import json
import sqlite3
from dataclasses import astuple, fields
from typing import Any, NamedTuple

from flaketui.model import Attachment, Attempt, ReportRecord, RunMetadata

_RECEIPT_FIELDS = [field.name for field in fields(ReportRecord) if field.name != "metadata"]
_FACT_FIELDS = [field.name for field in fields(RunMetadata)]
RECEIPT_COLUMNS = ", ".join(_RECEIPT_FIELDS + _FACT_FIELDS).replace("commit", "commit_id")
TEST_COLUMNS = "test_id, file, title, runner, path, line, tags"
ATTEMPT_COLUMNS = "status, duration_ms, messages.text, raw_status, attachments, digests.text"
ATTEMPTS_JOINED = (
    "attempts LEFT JOIN messages ON messages.id = attempts.message"
    " LEFT JOIN messages AS digests ON digests.id = attempts.digest"
)


class Filed(NamedTuple):
    """A record, with its own key and its run's."""

    key: int
    run: int
    record: ReportRecord


def receipt_row(record: ReportRecord) -> tuple[Any, ...]:
    return (*(getattr(record, name) for name in _RECEIPT_FIELDS), *astuple(record.metadata))


def filed_from(row: tuple[Any, ...]) -> Filed:
    key, run, *values = row
    metadata = RunMetadata(*values[len(_RECEIPT_FIELDS) :])
    return Filed(
        key,
        run,
        ReportRecord(**dict(zip(_RECEIPT_FIELDS, values, strict=False)), metadata=metadata),
    )


def text_key(text: str) -> int:
    """A text is stored once, under a key that its content decides."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)


def stored_text(sql: sqlite3.Connection, text: str | None) -> int | None:
    if text is None:
        return None
    sql.execute("INSERT OR IGNORE INTO messages VALUES (?, ?)", [key := text_key(text), text])
    return key


def attachments_json(attempt: Attempt) -> str | None:
    listed = [attachment._asdict() for attachment in attempt.attachments]
    return json.dumps(listed, ensure_ascii=False, separators=(",", ":")) if listed else None


def attempt_from(row: tuple[Any, ...] | list[Any]) -> Attempt:
    status, duration, message, raw_status, attachments, digest = row
    listed = tuple(Attachment(**each) for each in json.loads(attachments)) if attachments else ()
    return Attempt(status, duration, message, raw_status, listed, digest)


def marks_for(columns: str) -> str:
    return ", ".join("?" * (columns.count(",") + 1))
