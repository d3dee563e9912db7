import gzip
import re
import shutil
import sqlite3
import subprocess
import sys
from array import array
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlite_utils import Database

from flaketui.store import codecs
from flaketui.store.database import MIGRATION_COUNT, SCHEMA_VERSION, Store
from flaketui.store.migrations import migrations
from flaketui.times import DAY
from tests.databases import sql
from tests.reports import FIXTURES, ONE_RUN, SAMPLE, case, history, junit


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


def test_reading_never_creates_a_database_and_changes_only_its_cache(cli):
    assert "no database" in cli("export", code=1).stderr
    assert list(Path().iterdir()) == []
    shutil.copy(SAMPLE, ".")
    cli("export", "runs")
    assert Path("flaketui.db").read_bytes() == SAMPLE.read_bytes()
    cli("export")
    assert sql("SELECT * FROM revision") == sql("SELECT * FROM revision", SAMPLE)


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
    assert len(migrations.pending(Database(memory=True))) == MIGRATION_COUNT
    with Store.temporary().reading() as sql:
        assert sql.execute("PRAGMA user_version").fetchone() == (SCHEMA_VERSION,)


def test_a_migrated_database_has_the_schema_of_a_new_one():
    def schema(path):
        Store.open(Path(path), create=True).close()
        own = "SELECT name, sql FROM sqlite_master WHERE name NOT LIKE '%sqlite_%'"
        words = {name: re.findall(r'\w+|[^\s"]', text) for name, text in sql(own, path)}
        return words, sql("SELECT name FROM _sqlite_migrations ORDER BY id", path)

    (released,) = FIXTURES.rglob("schema-4.db.gz")
    Path("old.db").write_bytes(gzip.decompress(released.read_bytes()))
    assert schema("old.db") == schema("new.db")


def test_schema_5_keeps_its_durations_and_timelines(cli):
    cli.add(ONE_RUN / "report.json")
    views = [cli.rows(view) for view in ("results", "slow")]
    assert any(row["position"] and row["test_started_at"] for row in views[0])
    order = sql("SELECT position, worker FROM results")
    with closing(sqlite3.connect("flaketui.db")) as db:
        triggers = db.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall()
        db.executescript(f"""
            UPDATE messages SET text = (SELECT text FROM texts WHERE id = messages.id);
            DROP VIEW results; DROP VIEW texts; DROP VIEW verdicts;
            CREATE VIEW results AS SELECT text FROM messages;
            {"".join(f"DROP TRIGGER {name};" for (name,) in triggers)}
            DROP TABLE revision; DROP TABLE cache_state;
            DROP TABLE cached_verdicts; DROP TABLE cached_families;
            ALTER TABLE outcomes DROP COLUMN position;
            ALTER TABLE outcomes DROP COLUMN worker;
            ALTER TABLE attempts DROP COLUMN timeline;
            ALTER TABLE messages DROP COLUMN stack;
            ALTER TABLE pulled DROP COLUMN pruned_before;
            ALTER TABLE shared DROP COLUMN pruned_before;
            DELETE FROM _sqlite_migrations WHERE id >= 6;
            PRAGMA user_version = 5
        """)
    assert [cli.rows(view) for view in ("results", "slow")] == views
    assert sql("SELECT position, worker FROM results") == order


@given(st.lists(st.integers(-(2**31), 2**31 - 1)), st.sampled_from("iq"))
def test_packed_numbers_come_back(numbers, typecode):
    assert codecs.unpack(codecs.pack(array(typecode, numbers)), typecode).tolist() == numbers


def test_errors_share_their_stack_and_pruning_keeps_it_while_one_needs_it(cli):
    def error(title, run):
        return f"refused at port {run}" + f"\n    at shop.{title}.Cart.pay(Cart.java:12)" * 5

    def stacks():
        return len(sql("SELECT id FROM messages WHERE text LIKE '%Cart%'"))

    history({"old": "xx..", "new": "xxxx"}, messages=error, step=2 * DAY)
    assert stacks() == 2
    cli("prune", "--keep", "3d")
    assert stacks() == 1
    whole = [error("new", 2), error("new", 3)]
    assert (
        sorted(text for (text,) in sql("SELECT message FROM results WHERE message NOT NULL"))
        == whole
    )
    failed = [row for row in cli.rows("results") if row["outcome"] == "failed"]
    assert [row["attempts"][0]["message"] for row in failed] == whole


@pytest.mark.parametrize(
    ("arguments", "loaded"),
    [
        (["import", "b.xml"], False),
        (["export"], False),
        (["triage"], False),
        (["import", "b.xml", "--db", "new.db"], True),
    ],
)
def test_sqlite_utils_is_loaded_only_to_change_the_schema_or_a_small_table(cli, arguments, loaded):
    cli.add(junit("a.xml", case("a", "x")))
    junit("b.xml", case("b"))
    command = [sys.executable, "-X", "importtime", "-m", "flaketui", *arguments]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    assert ("sqlite_utils" in done.stderr) == loaded


@pytest.mark.parametrize("command", ["import", "pull", "run"])
def test_a_new_database_comes_with_one_note_on_ignoring_it(cli, git, command):
    cli.add(junit("a.xml", case("a")), "--db", ".git/first.db")
    cli("push", ".git/remote", "--db", ".git/first.db")
    report = "open('r.xml', 'w').write('<testsuite><testcase name=\"a\"/></testsuite>')"
    arguments = {
        "import": ["a.xml"],
        "pull": [".git/remote", "--since", "all"],
        "run": ["--", sys.executable, "-c", report],
    }[command]
    assert cli(command, *arguments).stderr.count("echo flaketui.db >> .gitignore") == 1
    assert "ignore" not in cli(command, *arguments).stderr
    assert not Path(".gitignore").exists()


def test_there_is_no_note_where_git_ignores_it_or_none_is_made(cli, git):
    assert "ignore" not in cli("import", junit("a.xml", case("a")), "--dry-run").stderr
    Path(".gitignore").write_text("*.db")
    assert "ignore" not in cli("import", "a.xml").stderr
