"""A reader with no write access meets what a killed importer left."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from flaketui.errors import StoreError
from flaketui.store.database import Store
from tests.reports import history


@contextmanager
def without_root():
    """Root may write to anything."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.parametrize(
    ("file_mode", "journal_mode"), [(0o444, 0o444), (0o666, 0o444), (0o666, 0o666)]
)
def test_the_reader_is_told_what_happened_and_the_remedy_works(cli, file_mode, journal_mode):
    history({"pays": ".~"})
    with tempfile.TemporaryDirectory() as name, closing(sqlite3.connect("flaketui.db")) as sql:
        # With so small a cache, SQLite writes to the file before the commit.
        sql.execute("PRAGMA cache_size = 1")
        sql.execute("DELETE FROM outcomes")
        sql.execute("INSERT INTO messages (id, text) VALUES (1, ?)", ["x" * 500_000])
        for file, mode in (("flaketui.db", file_mode), ("flaketui.db-journal", journal_mode)):
            Path(shutil.copy(file, name)).chmod(mode)
        Path(name).chmod(0o555)
        with without_root(), pytest.raises(StoreError, match="an import was stopped half-way"):
            Store.open(Path(name, "flaketui.db"))
        shutil.copytree(name, "mine", copy_function=shutil.copyfile)
    Path("mine").chmod(0o755)
    assert len(cli.rows("results", "--db", "mine/flaketui.db")) == 2
