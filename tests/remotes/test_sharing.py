"""A team's history in a folder. tests/real/test_object_store.py does the same against S3."""

import hashlib
import re
import shutil
from pathlib import Path

import duckdb
import pytest

from flaketui.errors import RemoteError
from flaketui.remotes import parquet
from flaketui.remotes.bucket import Bucket
from flaketui.times import DAY, HOUR, MINUTE, iso
from tests.processes import start_flaketui, wait_for
from tests.reports import ONE_RUN, SAMPLE, case, junit, now, write
from tests.shared_history import ALL, PAGE, documented_query, views


@pytest.fixture
def remote(tmp_path):
    return (tmp_path / "the remote").as_uri()


def _files():
    return sorted(Path("the remote").rglob("*.parquet"))


@pytest.mark.parametrize("source", [SAMPLE, ONE_RUN], ids=["sample", "every format"])
def test_a_pull_gives_the_views_of_the_importer(cli, remote, source):
    cli.add(source, "--db", "first.db")
    cli("push", remote, "--db", "first.db")
    cli("pull", remote, *ALL)
    assert views(cli, "flaketui.db") == views(cli, "first.db")
    assert cli.json("push", remote, "--json")["files"] == 0
    assert "Fetched 0 of" in cli("pull", remote, *ALL, "--db", "first.db").stderr


def test_shards_and_a_rerun_from_jobs_that_push_at_once_are_one_run(cli, remote):
    shards = [[case("a", "x"), case("b")], [case("c")], [case("d", "~")], [case("a")]]
    for number, cases in enumerate(shards):
        path = junit(f"{number}.xml", *cases, at=now() - HOUR + number * MINUTE)
        for db in (f"{number}.db", "one.db"):
            cli.add(path, "--db", db, "--run-id", 7, "--commit", "a" * 12)
    pushes = [
        start_flaketui("push", remote, "--db", f"{number}.db") for number in (0, 1, 2, 3, 0, 1)
    ]
    assert [wait_for(each)[0] for each in pushes] == [0] * 6
    assert len(_files()) == 4
    cli("pull", remote)
    assert views(cli, "flaketui.db") == views(cli, "one.db")
    assert cli.rows("runs")[0]["flaky"] == 2


def test_a_pull_fetches_only_what_it_lacks_within_the_window(cli, remote, monkeypatch):
    for age in (40, 10, 1):
        cli.add(junit("a.xml", case("a"), at=now() - age * DAY), "--db", "first.db")
    monkeypatch.setenv("FLAKETUI_REMOTE", remote)
    cli("push", "--db", "first.db")
    assert "only older runs" in cli("pull", "--since", iso(now() + DAY)).stderr
    assert [cli.json("pull", "--json", *flags)["results"] for flags in ([], [], ALL)] == [2, 0, 1]
    monkeypatch.setattr(Bucket, "get", None)
    assert "Fetched 0 of 3" in cli("pull", *ALL).stderr


def test_what_a_later_import_adds_is_pushed_too(cli, remote):
    path = junit("a.xml", case("a"))
    for flags in ([], ["--commit", "a" * 12]):
        cli.add(path, *flags, "--db", "first.db")
        cli("push", remote, "--db", "first.db")
    cli("pull", remote, *ALL)
    assert [(row["commit"], row["outcome"]) for row in cli.rows("results")] == [
        ("a" * 12, "passed")
    ]


def test_a_push_that_was_cut_short_or_lost_is_made_good(cli, remote, monkeypatch):
    shutil.copy(SAMPLE, "flaketui.db")
    put, left = Bucket.put, iter(range(5))

    def failing(*arguments):
        if next(left, None) is None:
            raise RemoteError("the network is down")
        put(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Bucket, "put", failing)
        cli("push", remote, "--since", "7d", code=1)
    _files()[0].unlink()
    write(f"{_files()[0]}#1", "half a file")
    cli("push", remote, "--since", "7d")
    cli("pull", remote, *ALL, "--db", "other.db")
    assert len(cli.rows("runs", "--db", "other.db")) == len(_files()) > 5
    assert len(_files()) == len(
        cli.json("export", "runs", "--since", "7d", "--format", "json")["rows"]
    )


def test_a_damaged_file_is_named_and_passed_over(cli, remote):
    for age in (3, 2, 1):
        cli.add(junit("a.xml", case("a"), at=now() - age * DAY), "--db", "first.db")
    cli("push", remote, "--db", "first.db")
    cut, *_ = _files()
    cut.write_bytes(cut.read_bytes()[:-20])
    duckdb.sql("COPY (SELECT 1 AS test_id) TO 'foreign.parquet'")
    for content in (Path("foreign.parquet").read_bytes(), b"notes"):
        cut.with_stem(hashlib.sha256(content).hexdigest()[:32]).write_bytes(content)
    counts = cli.json("pull", remote, "--json", code=None)
    assert (counts["results"], len(counts["refused"])) == (2, 3)
    assert [
        each["path"].endswith(cut.name) for each in counts["refused"] if "damaged" in each["reason"]
    ] == [True]


def test_only_redacted_text_leaves_the_machine(cli, remote, monkeypatch):
    write("flaketui.toml", 'keep = ["output", "screenshots", "traces"]')
    message = "password=hunter2hunter2 and plum-otter-4471-vane"
    cli.add(junit("a.xml", case("a", "x", message=message)), ONE_RUN / "report.json")
    monkeypatch.setenv("API_TOKEN", "plum-otter-4471-vane")
    cli("push", remote)
    sent = str(duckdb.sql("SELECT * FROM 'the remote/*/*/*.parquet'").fetchall())
    assert "[redacted]" in sent
    assert not [each for each in ("hunter2", "plum-otter", str(ONE_RUN), "kept") if each in sent]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["pull"], 2, "FLAKETUI_REMOTE"),
        (["pull", "ftp://host/folder"], 2, "is not a supported remote"),
        (["pull", "file:///nowhere/at/all"], 1, "does not exist"),
        (["pull", __file__], 1, "is a file"),
        (["push", "folder"], 1, "no database"),
    ],
)
def test_a_bad_remote_is_explained_and_makes_no_database(cli, arguments, code, words):
    assert words in cli(*arguments, code=code).stderr
    assert list(Path().iterdir()) == []


def test_the_documented_columns_and_duckdb_query_are_real(cli):
    assert set(
        re.findall(
            r"`(\w+)`", "".join(re.findall(r"(?m)^\| `[^|]*", PAGE.partition("## Columns")[2]))
        )
    ) == set(parquet.COLUMNS)
    for repository, marks in (("shop", "~~.."), ("billing", "~...")):
        for day, mark in enumerate(marks):
            path = junit("a.xml", case("pays", mark), case("lists"), at=now() - day * DAY)
            # The second import makes a second file of one report, which must count once.
            for flags in ([], ["--branch", "main"]):
                cli.add(path, "--db", f"{repository}.db", *flags)
                cli("push", f"flaketui/{repository}", "--db", f"{repository}.db")
    rows = duckdb.sql(documented_query("DuckDB").replace("s3://acme-ci/", "./")).fetchall()
    assert [row[:5] for row in rows] == [
        ("shop", "shop.Test", "pays", 2, 4),
        ("billing", "shop.Test", "pays", 1, 4),
    ]


def test_pruned_runs_come_back_when_since_asks_for_them_and_not_otherwise(cli, remote):
    for age in (20, 10, 1):
        cli.add(junit("a.xml", case("a"), at=now() - age * DAY))
    cli("push", remote)
    cli("prune", "--keep", "5d")
    said = cli("pull", remote).stderr
    assert "Fetched 0 of 3" in said
    assert "give --since" in said
    for since, fetched, runs in (("15d", 1, 2), ("60d", 1, 3), ("60d", 0, 3)):
        assert f"Fetched {fetched} of" in cli("pull", remote, "--since", since).stderr
        assert len(cli.rows("runs")) == runs
    assert cli.json("push", remote, "--json")["files"] == 0


def test_ci_report_leaves_pruned_runs_alone(cli, remote, monkeypatch):
    for age in (20, 1):
        cli.add(junit("a.xml", case("a"), at=now() - age * DAY))
    cli("push", remote)
    cli("prune", "--keep", "5d")
    for name, value in {
        "BUILDKITE": "true",
        "BUILDKITE_BUILD_NUMBER": "7",
        "BUILDKITE_BUILD_ID": "7",
        "FLAKETUI_REMOTE": remote,
    }.items():
        monkeypatch.setenv(name, value)
    assert "Fetched 0 of 2" in cli("ci", "report").stderr
