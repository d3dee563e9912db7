"""Redaction by value, from real runners' output to every place where text is stored."""

import gzip
import json
import os
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from flaketui.model import Test
from flaketui.redaction import Secrets
from flaketui.store.database import SCHEMA_VERSION, Store
from flaketui.times import HOUR
from tests.reports import FIXTURES, START, case, junit, write

REAL = FIXTURES / "secrets"
VALUE = "plum-otter-4471-vane"


def leaked(path="flaketui.db"):
    return set(re.findall(rb"Lk\d\d", Path(path).read_bytes()))


def stored():
    return Path("flaketui.db").read_bytes().decode("latin-1")


def test_real_runners_leak_nothing_even_without_the_variables(cli):
    cli.add(*REAL.glob("*.xml"), REAL / "playwright.json")
    assert leaked() == set()
    results = json.dumps(cli.rows("results"))
    for kept in ("This field is required.", "Too short", "Password is too weak", "/home/ci"):
        assert kept in results
    assert "test_account[admin-[redacted]]" in cli.by_title()


def test_a_variables_value_goes_from_names_errors_and_metadata_but_ids_stay(cli, monkeypatch):
    monkeypatch.setenv("API_TOKEN", VALUE)
    report = junit("a.xml", case(f"opens {VALUE}", "x", message=f"no {VALUE}!"))
    cli.add(report, "--branch", f"fix-{VALUE}", "--url", f"https://ci.example/{VALUE}")
    assert "otter" not in stored()
    [row] = cli.rows("tests")
    assert row["test_id"] == Test.named("shop.Test", f"opens {VALUE}").test_id


def test_a_name_stored_before_its_secret_was_known_is_redacted_later(cli):
    cli.add(junit("a.xml", case(f"opens[{VALUE}]")))
    failure = case(f"opens[{VALUE}]", "x", message=f"password = '{VALUE}'")
    cli.add(junit("b.xml", failure, at=START + HOUR))
    assert "otter" not in stored()


def test_a_variables_value_goes_from_digests(cli, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "componentWillMount")
    cli.add(shutil.copytree(FIXTURES / "triage", "artifact"))
    assert "[redacted] has been renamed" in stored()
    assert "componentWillMount" not in stored()


def test_a_variables_value_goes_from_a_merge(cli, monkeypatch):
    cli.add(junit("a.xml", case(f"opens {VALUE}", "x", message=VALUE)), "--db", "other.db")
    cli("label", "opens", "actual_bug", "--db", "other.db")
    monkeypatch.setenv("API_TOKEN", VALUE)
    cli.add("other.db")
    assert "otter" not in stored()
    assert cli.rows("accuracy")


def test_a_variables_value_goes_from_a_pull(cli, hub, monkeypatch):
    monkeypatch.setenv("API_TOKEN", VALUE)
    hub.run(1, head_commit={"message": f"Rotate {VALUE}"})
    hub.artifact(1, "x")
    cli("pull", "github", "acme/shop")
    assert "Rotate [redacted]" in stored()
    assert "otter" not in stored()


def test_one_reports_values_do_not_reach_the_next(cli):
    first = junit("a.xml", case("a", "x", message=f"password={VALUE}"))
    cli.add(first, junit("b.xml", case(f"b {VALUE}"), at=START + HOUR))
    assert f"b {VALUE}" in cli.by_title()


@pytest.mark.parametrize(
    ("name", "value", "text", "hidden"),
    [
        ("DB_PASSWORD", "p@ss w/0rd", "at p%40ss%20w%2F0rd", "at [redacted]"),
        ("DB_PASSWORD", 'a"b<c>d12', 'a\\"b<c>d12 a&quot;b&lt;c&gt;d12', "[redacted] [redacted]"),
        ("DB_PASSWORD", "sunflower", "sunflower, sunflowers", "[redacted], sunflowers"),
        ("DB_PASSWORD", "basket", "the basket, 'basket'", "the basket, '[redacted]'"),
        ("API_TOKEN", VALUE, "'plum-otte...71-vane'", "'[redacted]'"),
        ("API_TOKEN", VALUE, "cGx1bS1vdHRlci00NDcxLXZhbmU=", "[redacted]="),
        ("DATABASE_URL", "mysql://app:heron88@db/x", "app, heron88, db", "app, [redacted], db"),
        ("SSH_KEY", "head\nb3BlbnNzaC1rZXktdjEA\n", "b3BlbnNzaC1rZXktdjEA", "[redacted]"),
        ("DB_PASSWORD", "postgres", "'postgres' is down", None),
        ("DB_PASSWORD", "test", "'test' failed", None),
        ("API_TOKEN", "invalid_token", "'invalid_token'", None),
        ("TOKEN_TTL", "3600123", "3600123", None),
        ("PWD", "/builds", "at /builds/a.js", None),
        ("SSH_AUTH_SOCK", "/tmp/agent.4242", "/tmp/agent.4242", None),
        ("GOOGLE_CREDENTIALS", "/etc/keys/ci.json", "no /etc/keys/ci.json", None),
        ("SONAR_PROJECT_KEY", "shop-web2", "shop-web2/a.js", None),
        ("GIT_AUTHOR_NAME", "Build2Bot", "Build2Bot", None),
    ],
)
def test_a_value_is_hidden_in_every_spelling_unless_it_is_ordinary(name, value, text, hidden):
    assert Secrets({name: value}).hide(text) == (hidden or text)


@pytest.fixture
def old(monkeypatch):
    """The errors that named these were stored with gaps, so only a variable can give them away."""
    monkeypatch.setenv("A_PASSWORD", "Lk17t6Gb3vFr")
    monkeypatch.setenv("B_PASSWORD", "Lk22elm55Zz")
    monkeypatch.setenv("C_TOKEN", "Lk08e1f0a9b8c7d6e5f4a3b2c1d0e9f8a7b6c5d4e3f2Lk08")
    path = Path("old.db")
    path.write_bytes(gzip.decompress((REAL / "schema-4.db.gz").read_bytes()))
    with closing(sqlite3.connect(path, isolation_level=None)) as sql:
        sql.execute("PRAGMA secure_delete = OFF")
        sql.execute("INSERT INTO messages VALUES (1, ?)", ["Lk99 " * 99_999])
        sql.execute("DELETE FROM messages WHERE id = 1")
    assert len(leaked(path)) > 10
    return path


def query(path, statement):
    with closing(sqlite3.connect(path)) as sql:
        return sql.execute(statement).fetchall()


def test_the_upgrade_redacts_again_and_leaves_no_trace(cli, old):
    whole = "SELECT test_id, outcome, message NOT NULL FROM results ORDER BY 1"
    before = query(old, whole)
    cli("export", "--db", old)
    assert leaked(old) == set()
    assert query(old, whole) == before
    assert query(old, "PRAGMA foreign_key_check") == []


def test_an_upgrade_that_was_stopped_is_finished_by_the_next_command(cli, old, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Store, "compact", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            Store.open(old)
    assert leaked(old)
    cli("export", "--db", old)
    assert (leaked(old), query(old, "PRAGMA user_version")) == (set(), [(SCHEMA_VERSION,)])


def test_an_old_file_that_is_merged_or_read_only_is_redacted_in_a_copy(cli, old, monkeypatch):
    before = old.read_bytes()
    cli.add(old)
    monkeypatch.setattr("os.access", lambda _, mode: mode != os.W_OK)
    write(
        "shown", cli("export", "results", "--since", "all", "--format", "json", "--db", old).stdout
    )
    assert "[redacted]" in Path("shown").read_text()
    assert (leaked(), leaked("shown"), old.read_bytes()) == (set(), set(), before)


def test_kept_output_is_redacted_and_teaches_the_rest_of_the_report(cli, monkeypatch):
    def with_output(_, results):
        attempt = results[0].detail[0]._replace(output=f"sent {VALUE}\npassword=heron88quartz")
        results[0] = results[0]._replace(detail=(attempt,))
        return []

    monkeypatch.setattr("flaketui.ingest.importer.attach_evidence", with_output)
    monkeypatch.setenv("API_TOKEN", VALUE)
    write("flaketui.toml", 'keep = ["output"]')
    cli.add(junit("a.xml", case("pays", "x", message="refused heron88quartz")))
    assert "sent [redacted]" in stored()
    assert "refused [redacted]" in stored()


@pytest.mark.parametrize("title", ["test_account[happy-path]", "test_account[user0]"])
def test_the_upgrade_keeps_a_cases_own_name(cli, old, title):
    with closing(sqlite3.connect(old)) as sql, sql:
        sql.execute("UPDATE tests SET title = ? WHERE title LIKE 'test_account[%'", [title])
    assert title in cli.by_title("tests", "--db", old)


def test_a_secret_in_a_title_is_hidden_in_the_errors_of_every_report(cli):
    for number in range(3):
        failure = case("logs in[token=Yq7xK2mP9vLw4Rt8]", "x", message="rejected Yq7xK2mP9vLw4Rt8")
        cli.add(junit(f"{number}.xml", failure), "--run-id", number)
    assert {row["attempts"][0]["message"] for row in cli.rows("results")} == {"rejected [redacted]"}
