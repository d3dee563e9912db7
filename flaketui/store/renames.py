"""Renames that the runs no longer show: from an upgrade, or from runs since pruned."""

from collections.abc import Iterable

from flaketui.store.database import Store


def recorded(store: Store) -> list[tuple[int, int]]:
    """Each test's old key and its new one."""
    with store.reading() as sql:
        return sql.execute("SELECT old, new FROM renames").fetchall()


def record(store: Store, renames: Iterable[tuple[int, int]]) -> None:
    if rows := [{"old": old, "new": new} for old, new in renames]:
        with store.editing() as db:
            db.table("renames").insert_all(rows, replace=True)
