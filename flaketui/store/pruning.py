"""Dropping runs."""

from collections.abc import Collection, Mapping

from flaketui.store import files, renames, texts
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
        texts.drop_unused(sql)
        files.drop_unused(store)
    store.compact()
