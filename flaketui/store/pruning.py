"""Dropping runs."""

from collections.abc import Collection

from flaketui.store.database import Store
from flaketui.store.ledger import Ledger


def drop_runs(store: Store, runs: Collection[int]) -> None:
    """Tests stay: they are small, and an importer at work may hold their keys."""
    ledger = Ledger(store)
    with ledger.transaction(), store.writing() as sql:
        for run in runs:
            ledger.clear(run)
        sql.execute(
            "DELETE FROM messages WHERE id NOT IN"
            " (SELECT message FROM attempts WHERE message NOT NULL"
            " UNION SELECT digest FROM attempts WHERE digest NOT NULL)"
        )
    store.compact()
