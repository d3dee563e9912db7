"""Databases and remotes that the released versions wrote, from those commits' own source."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from flaketui.times import DAY
from tests.databases import assert_summaries_match_the_rows, sql
from tests.releases import SCHEMA_4, SCHEMA_6, SCHEMA_7, release
from tests.reports import FIXTURES, ONE_RUN, START, case, junit, write

_HASHED = FIXTURES / "scenarios" / "object-hash-in-name"
_IMPORTS = [
    [ONE_RUN],
    [FIXTURES / "three-formats" / "pytest"],
    [FIXTURES / "cases" / "gradle-repeated-testcases", "--os", "linux", "--run-id", "9"],
    [_HASHED / "r0.xml", "--commit", "a" * 12],
    [_HASHED / "r1.xml", "--commit", "b" * 12],
]
_VIEWS = ("results", "runs", "screens", "accuracy")


@pytest.fixture(scope="module", params=[SCHEMA_4, SCHEMA_6, SCHEMA_7])
def released(request, tmp_path_factory):
    """The database, and what the released code exported from it."""
    folder = tmp_path_factory.mktemp("released")
    run = release(request.param, folder)
    for arguments in _IMPORTS:
        run("import", *arguments)
    run("label", "waits for the receipt", "actual_bug", "--since", "all")
    return folder / "flaketui.db", {
        view: json.loads(run("export", view, "--since", "all", "--format", "json"))["rows"]
        for view in _VIEWS
    }


def _cut_to(new, old):
    """Less the fields that were added since."""
    if isinstance(old, dict):
        return {name: _cut_to(new[name], each) for name, each in old.items()}
    if isinstance(old, list) and len(new) == len(old):
        return list(map(_cut_to, new, old))
    return new


def _assert_whole(cli, views, *flags):
    def steady(rows):
        # Messages are redacted anew, and names that held an object's hash are tested apart.
        kept = [row for row in rows if "EuroConverter" not in row.get("title", "")]
        for attempt in (each for row in kept for each in row.get("attempts", ())):
            attempt["message"] = bool(attempt["message"])
        return kept

    for view, old in views.items():
        old = steady(json.loads(json.dumps(old)))
        assert old, view
        assert _cut_to(steady(cli.rows(view, *flags)), old) == old, view


def test_it_opens_whole_and_counts_no_report_twice(cli, released):
    shutil.copy(released[0], "flaketui.db")
    _assert_whole(cli, released[1])
    assert any(each["digest"] for row in released[1]["results"] for each in row["attempts"])
    for arguments in _IMPORTS:
        assert cli.add(*arguments)["results"] == 0
    saved_anew = Path("r0.xml")
    saved_anew.write_bytes(b"\xef\xbb\xbf" + (_HASHED / "r0.xml").read_bytes())
    assert cli.add(saved_anew)["results"] == 0
    _assert_whole(cli, released[1])
    assert_summaries_match_the_rows("flaketui.db")


@pytest.mark.parametrize("released", [SCHEMA_7], indirect=True)
def test_importing_a_report_again_adds_the_timelines_that_it_lacks(cli, released):
    shutil.copy(released[0], "flaketui.db")
    cli("export", "runs")
    assert sql("SELECT count(timeline) FROM attempts") == [(0,)]
    cli.add(ONE_RUN)
    assert sql("SELECT count(digest) > 0, count(digest) FROM attempts") == sql(
        "SELECT 1, count(timeline) FROM attempts WHERE status = 'failed'"
    )


@pytest.mark.parametrize("released", [SCHEMA_4], indirect=True)
def test_ids_that_held_changing_text_resolve_to_one_test(cli, released):
    shutil.copy(released[0], "flaketui.db")
    cli.add(_HASHED / "r2.xml", "--commit", "b" * 12)
    old = {row["test_id"] for row in released[1]["results"] if "EuroConverter" in row["title"]}
    assert len(old) == 2
    for each in old:
        [row] = cli.rows("tests", "--test", each)
        assert (set(row["former_ids"]), row["results"]) == (old, 3)


def test_it_merges_whole_and_stays_as_it_was(cli, released):
    before = released[0].read_bytes()
    cli.add(released[0])
    _assert_whole(cli, released[1])
    assert cli.add(released[0])["results"] == 0
    assert released[0].read_bytes() == before


def test_it_opens_without_write_access(released):
    Path("box").mkdir()
    Path(shutil.copy(released[0], "box")).chmod(0o444)
    Path("box").chmod(0o555)
    # Root obeys permissions once it gives up the capability to override them.
    drop = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [
        *drop,
        sys.executable,
        "-m",
        "flaketui",
        "export",
        "runs",
        "--since",
        "all",
        "--format",
        "jsonl",
    ]
    done = subprocess.run([*command, "--db", "box/flaketui.db"], capture_output=True, check=True)
    assert len(done.stdout.splitlines()) == len(released[1]["runs"])
    assert Path("box/flaketui.db").read_bytes() == released[0].read_bytes()


_WEBHOOK = "/services/T01ABCDEF/B01ABCDEF/" + "Lk01xK2mP9vLw4Rt8"
_FROM_ENV = "Lk02-otter-vane"
_ERROR = f"url: {_WEBHOOK}\nrefused {_FROM_ENV}" + f"\n    at post({_WEBHOOK})" * 4


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    """A folder with a database and a remote of schema 6. Its oldest run was pushed and pruned."""
    folder = tmp_path_factory.mktemp("leaky")
    run = release(SCHEMA_6, folder)
    for day in (0, 10):
        failure = case(f"posts[{_WEBHOOK}]", "x", message=_ERROR)
        junit(folder / f"{day}.xml", failure, at=START + day * DAY)
    run("import", "0.xml", "10.xml")
    run("push", "remote")
    run("prune", "--keep", "5d")
    document = json.dumps({"words": _ERROR, "runs": 3})
    hunt = f"INSERT INTO hunts VALUES ('a', '{document}', '[{document}]', 1, '{_ERROR}')"
    sql(hunt, folder / "flaketui.db")
    assert sql("PRAGMA user_version", folder / "flaketui.db") == [(6,)]
    assert b"Lk01" in (folder / "flaketui.db").read_bytes()
    return folder


def _assert_redacted(cli, path, runs):
    clean = _ERROR.replace("Lk01xK2mP9vLw4Rt8", "[redacted]").replace(_FROM_ENV, "[redacted]")
    rows = cli.rows("results", "--db", path)
    assert [row["attempts"][0]["message"] for row in rows] == [clean] * runs
    assert b"Lk0" not in Path(path).read_bytes()
    return clean


def test_the_upgrade_redacts_errors_stacks_names_and_hunts(cli, leaky):
    write("shop/.env", f"API_TOKEN={_FROM_ENV}")
    path = shutil.copy(leaky / "flaketui.db", "shop")
    clean = _assert_redacted(cli, path, runs=1)
    [(finding, evidence)] = sql("SELECT finding, evidence FROM hunts", path)
    assert (json.loads(finding), evidence) == ({"words": clean, "runs": 3}, clean)
    assert sql("PRAGMA foreign_key_check", path) == []


@pytest.mark.parametrize("upgraded", [False, True], ids=["new database", "pruned before"])
def test_what_the_release_pushed_is_pulled_whole_and_redacted(cli, leaky, upgraded):
    write(".env", f"API_TOKEN={_FROM_ENV}")
    if upgraded:
        shutil.copy(leaky / "flaketui.db", ".")
    cli("pull", leaky / "remote", "--since", "all")
    _assert_redacted(cli, "flaketui.db", runs=2)


def test_commands_that_upgrade_at_once_all_succeed(leaky):
    shutil.copy(leaky / "flaketui.db", ".")
    commands = [
        subprocess.Popen(
            [sys.executable, "-m", "flaketui", "export", "runs"], stdout=subprocess.DEVNULL
        )
        for _ in range(4)
    ]
    assert [each.wait() for each in commands] == [0] * 4
    assert sql("SELECT count(*) = count(DISTINCT name) FROM _sqlite_migrations") == [(1,)]
