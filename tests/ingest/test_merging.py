"""Merging and pruning."""

import itertools
import shutil
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flaketui.times import DAY, MINUTE
from tests.databases import assert_summaries_match_the_rows
from tests.reports import ONE_RUN, SAMPLE, START, case, history, junit

_folders = itertools.count()
# Three runs of three shards. Each shard has its marks, and the machines that imported it.
_shard = st.tuples(st.text(".~x-", min_size=2, max_size=2), st.sets(st.integers(0, 2), min_size=1))
_run = st.tuples(st.booleans(), st.lists(_shard, min_size=1, max_size=3))


def _views(cli, db):
    flags = ("--db", db, "--since", "all", "--format", "json")
    return [cli("export", view, *flags).stdout for view in ("summary", "results")]


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(_run, min_size=1, max_size=3), st.permutations([0, 1, 2, 0, 1]))
def test_any_order_and_repetition_of_merges_gives_the_same_views(cli, runs, order):
    home = Path(f"example-{next(_folders)}")
    for day, (named, shards) in enumerate(runs):
        for number, (marks, machines) in enumerate(shards):
            cases = [case(f"test {number}.{n}", mark, n + 1) for n, mark in enumerate(marks)]
            path = junit(
                home / f"{day}-{number}.xml", *cases, at=START + day * DAY + number * MINUTE
            )
            for db in (*machines, "direct"):
                cli.add(path, "--db", home / f"{db}.db", "--commit", "abc"[day] * 40,
                        *["--run-id", f"run-{day}"] * named)  # fmt: skip
    for machine in order:
        if (home / f"{machine}.db").exists():
            cli.add(home / f"{machine}.db", "--db", home / "merged.db")
    assert _views(cli, home / "merged.db") == _views(cli, home / "direct.db")
    assert_summaries_match_the_rows(home / "merged.db")
    for db in ("merged", "direct"):
        cli("prune", "--keep", "1d", "--db", home / f"{db}.db")
        assert_summaries_match_the_rows(home / f"{db}.db")
    assert _views(cli, home / "merged.db") == _views(cli, home / "direct.db")


def test_formats_of_one_run_that_went_to_different_machines_merge_as_one(cli):
    names = ["junit.xml", "ctrf", "playwright-report"]
    for name in names:
        cli.add(ONE_RUN / name, "--db", f"{name}.db")
    for db, order in (("one.db", names), ("other.db", names[::-1])):
        for name in order:
            cli.add(f"{name}.db", "--db", db)
    assert len(cli.rows("runs", "--db", "one.db")) == 1
    assert _views(cli, "one.db") == _views(cli, "other.db")


def test_a_merge_brings_conclusions_and_leaves_its_source_alone(cli):
    history({"pays": "..x"}, db="theirs.db")
    cli("label", "pays", "actual_bug", "--db", "theirs.db")
    before = Path("theirs.db").read_bytes()
    cli.add("theirs.db")
    assert cli.rows("triage")[0]["concluded"] == "actual_bug"
    assert Path("theirs.db").read_bytes() == before


def test_the_database_is_not_merged_into_itself(cli):
    history({"pays": "."})
    assert "being imported into" in cli.add("flaketui.db", code=1)["refused"][0]["reason"]
    assert cli.add(".")["results"] == 0


def test_prune_keeps_the_newest_runs_and_gives_the_space_back(cli):
    db = Path(shutil.copy(SAMPLE, "flaketui.db"))
    week = cli.json("export", "results", "--since", "7d", "--format", "json")["rows"]
    assert "Would drop" in cli("prune", "--keep", "7d", "--dry-run").stderr
    assert db.read_bytes() == SAMPLE.read_bytes()
    cli("prune", "--keep", "7d")
    assert cli.rows("results") == week
    assert db.stat().st_size < SAMPLE.stat().st_size / 2


def test_two_machines_run_sevens_stay_apart(cli):
    for day, commit in ((0, "a"), (300, "b")):
        cli.add(
            junit("a.xml", case("pays"), at=START + day * DAY),
            "--run-id",
            7,
            "--commit",
            commit * 40,
            "--db",
            f"{commit}.db",
        )
    cli.add("a.db", "b.db")
    assert [run["commit"][0] for run in cli.rows("runs")] == ["b", "a"]
