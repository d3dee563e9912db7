"""Dropping runs."""

from collections.abc import Collection, Mapping

from flaketui.store import files, renames
from flaketui.store.database import Store
from flaketui.store.writer import ResultWriter


def drop_runs(store: Store, runs: Collection[int], renamed: Mapping[int, int]) -> None:
    """Tests stay: they are small, and an importer at work may hold their keys."""
    writer = ResultWriter(store)
    with writer.transaction(), store.writing() as sql:
        # The runs that showed a rename may be among those that go, and old ids must still resolve.
        renames.record(store, renamed.items())
        for run in runs:
            writer.clear(run)
        sql.execute(
            "DELETE FROM messages WHERE id NOT IN"
            " (SELECT message FROM attempts WHERE message NOT NULL"
            " UNION SELECT digest FROM attempts WHERE digest NOT NULL"
            " UNION SELECT files FROM attempts WHERE files NOT NULL"
            " UNION SELECT output FROM attempts WHERE output NOT NULL)"
        )
        files.drop_unused(store)
    store.compact()
