"""Copies of failed attempts' screenshots and traces, within a size."""

from collections.abc import Iterable
from typing import NamedTuple

from flaketui.model import Attachment, Run
from flaketui.store.codecs import attachments_from
from flaketui.store.database import Store

MOST_BYTES = 500 * 2**20


class KeptFile(NamedTuple):
    content_hash: str
    at: int
    """The start of the newest report that has it."""
    content: bytes


def read(store: Store, content_hash: str) -> KeptFile | None:
    with store.reading() as sql:
        row = sql.execute("SELECT * FROM files WHERE content_hash = ?", [content_hash]).fetchone()
    return KeptFile(*row) if row else None


def hashes(store: Store) -> list[str]:
    with store.reading() as sql:
        return [each for (each,) in sql.execute("SELECT content_hash FROM files ORDER BY at")]


def imported_at(store: Store, run: int) -> int:
    """When the last of a run's reports was imported, with the files beside it."""
    with store.reading() as sql:
        query = "SELECT coalesce(max(imported_at), 0) FROM reports WHERE run = ?"
        return int(sql.execute(query, [run]).fetchone()[0])


def attached_after(store: Store, run: Run) -> list[Attachment]:
    """The files that the runs after this one list."""
    with store.reading() as sql:
        lists = sql.execute(
            "SELECT text FROM texts WHERE id IN (SELECT files FROM attempts WHERE execution IN"
            " (SELECT executions.id FROM executions JOIN runs ON runs.id = run"
            " WHERE ordered_at > ?))",
            [run.ordered_at],
        ).fetchall()
    return [each for (text,) in lists for each in attachments_from(text)]


def record(store: Store, files: Iterable[KeptFile]) -> None:
    """The oldest files make room for the newest."""
    with store.writing() as sql:
        added = sql.executemany(
            "INSERT INTO files VALUES (?, ?, ?)"
            " ON CONFLICT (content_hash) DO UPDATE SET at = max(at, excluded.at)",
            files,
        )
        if added.rowcount > 0:
            sql.execute(
                "DELETE FROM files WHERE content_hash IN (SELECT content_hash FROM (SELECT"
                " content_hash, sum(length(content)) OVER (ORDER BY at DESC, content_hash) AS total"
                " FROM files) WHERE total > ?)",
                [MOST_BYTES],
            )


def drop_unused(store: Store) -> None:
    with store.writing() as sql:
        sql.execute(
            "DELETE FROM files WHERE content_hash NOT IN (SELECT json_extract(value, '$.kept')"
            " FROM (SELECT text FROM messages WHERE id IN (SELECT files FROM attempts)),"
            " json_each(text)"
            " WHERE json_extract(value, '$.kept') NOT NULL)"
        )
