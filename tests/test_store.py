import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from flaketui.store.database import SCHEMA_VERSION, Store
from flaketui.store.migrations import MIGRATIONS
from tests.reports import ONE_RUN, SAMPLE, case, junit


def sql(statement, path="flaketui.db"):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def _refused_untouched(cli, words):
    before = Path("flaketui.db").read_bytes()
    for command in (["import", junit("b.xml", case("b"))], ["export"]):
        assert words in cli(*command, code=1).stderr
    assert Path("flaketui.db").read_bytes() == before
    assert [path.name for path in Path().glob("flaketui.db*")] == ["flaketui.db"]


@pytest.mark.parametrize(
    "change",
    [
        "PRAGMA user_version = 99",
        "INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('flaketui', 'later')",
    ],
)
def test_a_newer_database_is_refused_untouched(cli, change):
    cli.add(junit("a.xml", case("a")))
    sql(change)
    _refused_untouched(cli, "newer flaketui")


def test_another_programs_database_is_refused_untouched(cli):
    sql("PRAGMA journal_mode = WAL")
    sql("CREATE TABLE runs (id)")
    _refused_untouched(cli, "not a flaketui database")


def test_a_file_that_is_no_database_is_refused_untouched(cli):
    Path("flaketui.db").write_text("notes")
    _refused_untouched(cli, "not a flaketui database")


def test_a_damaged_database_is_explained(cli):
    Path("flaketui.db").write_bytes(SAMPLE.read_bytes()[:50_000])
    assert "restore it from a copy" in cli("export", code=1).stderr


def test_reading_neither_creates_nor_changes_a_database(cli):
    assert "no database" in cli("export", code=1).stderr
    assert list(Path().iterdir()) == []
    shutil.copy(SAMPLE, ".")
    cli("export")
    assert Path("flaketui.db").read_bytes() == SAMPLE.read_bytes()


def test_the_sql_view_agrees_with_the_export(cli):
    cli.add(ONE_RUN / "report.json")
    exported = [
        (
            row["test_id"],
            row["project"],
            row["run"],
            row["commit"],
            row["started_at"],
            row["outcome"],
            len(row["attempts"]),
        )
        for row in cli.rows("results")
    ]
    assert sorted(
        sql('SELECT test_id, project, run, "commit", started_at, outcome, attempts FROM results')
    ) == sorted(exported)
    assert sql("SELECT count(*) FROM results WHERE message LIKE '%toHaveText%'") == [(5,)]
    assert sql("PRAGMA foreign_key_check") == []


def test_the_schema_version_counts_the_migrations():
    assert len(MIGRATIONS) == SCHEMA_VERSION
    with Store.temporary().reading() as sql:
        assert sql.execute("PRAGMA user_version").fetchone() == (SCHEMA_VERSION,)
