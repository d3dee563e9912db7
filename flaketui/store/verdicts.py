"""The tables that cache the default leaderboard. `history.cache` decides when they are valid."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from flaketui.model import Test, Totals, VerdictRow
from flaketui.store.database import Store

_COLUMNS = [name for name in VerdictRow._fields if name not in ("key", "test")]
_JSON_COLUMNS = ("evidence", "owners", "trend")
_FLAGS = ("proven", "quarantined", "gone", "flaky_somewhere", "long_broken")
_PATIENCE_MS = 200


class CacheKey(NamedTuple):
    revision: int
    algorithm: int
    settings: str


class CacheState(NamedTuple):
    key: CacheKey
    context: str
    """A hash of what git, CODEOWNERS and the quarantine list added to the rows."""
    totals: Totals
    has_owners: bool


def read_state(store: Store) -> CacheState | None:
    """None if nothing is cached, or someone has deleted a part of it."""
    with store.reading() as sql:
        found = sql.execute(
            "SELECT revision, algorithm, settings, context, totals, has_owners FROM cache_state"
        ).fetchone()
        (rows,) = sql.execute("SELECT count(*) FROM cached_verdicts").fetchone()
    if found is None:
        return None
    *key, context, totals, has_owners = found
    state = CacheState(CacheKey(*key), context, Totals(**json.loads(totals)), bool(has_owners))
    return state if state.totals.tests == rows else None


def read_rows(
    store: Store, start: int, limit: int, with_long_broken: bool = True
) -> list[VerdictRow]:
    """Worst first, from the rank `start`. Ranks count from 0."""
    with store.reading() as sql:
        found = sql.execute(
            f"SELECT test, {', '.join(_COLUMNS + list(Test._fields))}"
            " FROM cached_verdicts JOIN tests ON tests.id = test"
            " WHERE rank >= ? AND (? OR NOT long_broken) ORDER BY rank LIMIT ?",
            [start, with_long_broken, limit],
        ).fetchall()
    return [_decoded(key, values) for key, *values in found]


def long_broken_ranks(store: Store) -> list[int]:
    with store.reading() as sql:
        found = sql.execute("SELECT rank FROM cached_verdicts WHERE long_broken ORDER BY rank")
        return [rank for (rank,) in found]


def _decoded(key: int, values: Sequence[Any]) -> VerdictRow:
    fields = dict(zip(_COLUMNS, values, strict=False))
    fields.update({name: json.loads(fields[name]) for name in _JSON_COLUMNS})
    fields.update({name: bool(fields[name]) for name in _FLAGS})
    return VerdictRow(key, Test(*values[len(_COLUMNS) :]), **fields)


def _encoded(rank: int, row: VerdictRow) -> list[object]:
    fields = row._asdict()
    fields.update({name: json.dumps(fields[name], separators=(",", ":")) for name in _JSON_COLUMNS})
    return [rank, row.key, *(fields[name] for name in _COLUMNS)]


def messages_without_family(store: Store) -> list[int]:
    with store.reading() as sql:
        found = sql.execute(
            "SELECT DISTINCT message FROM attempts WHERE status = 'failed' AND message NOT NULL"
            " EXCEPT SELECT message FROM cached_families"
        )
        return [message for (message,) in found]


def write(
    store: Store, state: CacheState, rows: Iterable[VerdictRow], families: Mapping[int, str]
) -> None:
    """Replaces the rows, and adds the families. Does nothing if the data has changed meanwhile."""
    encoded = [_encoded(rank, row) for rank, row in enumerate(rows)]
    with store.waiting_at_most(_PATIENCE_MS), store.writing() as sql:
        if store.revision != state.key.revision:
            return
        sql.execute("DELETE FROM cache_state")
        sql.execute("DELETE FROM cached_verdicts")
        sql.execute(
            "INSERT INTO cache_state VALUES (?, ?, ?, ?, ?, ?)",
            [*state.key, state.context, json.dumps(state.totals._asdict()), state.has_owners],
        )
        sql.executemany(
            f"INSERT INTO cached_verdicts (rank, test, {', '.join(_COLUMNS)})"
            f" VALUES (?, ?{', ?' * len(_COLUMNS)})",
            encoded,
        )
        sql.executemany("INSERT OR REPLACE INTO cached_families VALUES (?, ?)", families.items())


def clear(store: Store) -> None:
    with store.waiting_at_most(_PATIENCE_MS), store.writing() as sql:
        for table in ("cache_state", "cached_verdicts", "cached_families"):
            sql.execute(f"DELETE FROM {table}")
