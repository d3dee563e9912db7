"""A database that the released code wrote: schema 4, from that commit's own source."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.reports import FIXTURES, ONE_RUN, ROOT
from tests.test_merging import assert_summaries_match_the_rows

RELEASED = "1ff54aa"
_HASHED = FIXTURES / "scenarios" / "object-hash-in-name"
_IMPORTS = [
    [ONE_RUN],
    [FIXTURES / "three-formats" / "pytest"],
    [FIXTURES / "cases" / "gradle-repeated-testcases", "--os", "linux", "--run-id", "9"],
    [_HASHED / "r0.xml", "--commit", "a" * 12],
    [_HASHED / "r1.xml", "--commit", "b" * 12],
]
_VIEWS = ("results", "runs", "screens", "accuracy")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The database, and what the released code exported from it."""
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(
        ["git", "archive", RELEASED, "flaketui"], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"this checkout lacks the commit {RELEASED}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as source:
        source.extractall(folder, filter="data")

    def run(*arguments):
        command = [sys.executable, "-m", "flaketui", *map(str, arguments)]
        return subprocess.run(
            command, cwd=folder, env={"PATH": os.environ["PATH"]}, check=True, capture_output=True
        ).stdout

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
