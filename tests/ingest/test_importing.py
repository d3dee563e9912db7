"""What counts as one run, and what counts once."""

import os
import shutil
from itertools import permutations
from pathlib import Path
from unittest.mock import Mock

import pytest

from flaketui.ingest import parallel
from flaketui.times import DAY, HOUR, MINUTE, SECOND, iso
from tests.expected import one_run_outcomes, outcomes
from tests.reports import ONE_RUN, START, case, junit, playwright, write


def test_the_closing_line_says_what_went_in_and_what_is_next(cli):
    result = cli("import", junit("results/a.xml", case("a"), case("b")).parent)
    assert result.stdout == ""
    assert result.stderr.endswith(
        "Imported 2 results in 1 run from 1 report into flaketui.db. Next: flaketui\n"
    )
    assert cli("import", "results", "--db", "other.db").stderr.endswith(
        "Next: flaketui --db other.db\n"
    )


def test_formats_are_told_by_content(cli):
    playwright("in/report.txt", {"a": "."})
    junit("in/deep/report.json", case("b"))
    write("in/pom.xml", "<project/>")
    write("in/package.json", '{"name": "shop", "config": {"port": 1}}')
    write("in/node_modules/x/junit.xml", "<testsuite>")
    assert cli.add("in") == {"imported": 2, "duplicates": 0, "refused": [], "results": 2, "runs": 1}


def test_standard_input(cli):
    assert cli.add("-", input=(ONE_RUN / "report.json").read_bytes())["results"] == 24


def test_bad_files_are_named_and_the_rest_go_in(cli):
    whole = junit("in/good.xml", case("a"), case("b")).read_text()
    write("in/cut.xml", whole.replace('"a"', '"c"')[:-30])
    write("in/cut.json", playwright("whole.json", {"d": "."}).read_text()[:-30])
    write("in/empty.xml", "")
    write("in/noisy.json", "> playwright test\n" + (ONE_RUN / "report.json").read_text())
    write("in/odd.json", '{"config": {"rootDir": "/"}, "suites": [{"title": "a", "specs": [7]}]}')
    write("notes.txt", "hello")
    refused = cli.add("in", "notes.txt", "missing.xml", code=1)["refused"]
    reasons = {Path(each["path"]).name: each["reason"] for each in refused}
    expected = {
        "cut.xml": "cut off", "cut.json": "cut off", "empty.xml": "empty", "odd.json": "not shaped like",
        "noisy.json": "other output", "notes.txt": "not a test report", "missing.xml": "no such file",
    }  # fmt: skip
    assert reasons.keys() == expected.keys()
    assert all(word in reasons[name] for name, word in expected.items())
    assert list(cli.by_title()) == ["a", "b"]


def test_a_folder_with_no_report_makes_no_database(cli):
    Path("empty").mkdir()
    assert "no test report" in cli("import", "empty", code=1).stderr
    assert not Path("flaketui.db").exists()


def test_a_report_counts_once_however_it_was_saved(cli):
    path = junit("a.xml", case("a"), "\n", case("b", "x", message="one\ntwo"))
    cli.add(path)
    Path("b.xml").write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert cli.add("a.xml", "b.xml") == {
        "imported": 0,
        "duplicates": 2,
        "refused": [],
        "results": 0,
        "runs": 0,
    }
    assert len(cli.rows("results")) == 2


def test_identical_bytes_count_once_for_each_run_id(cli):
    path = junit("a.xml", case("a"))
    counts = [cli.add(path, "--run-id", name)["imported"] for name in "ABA"]
    assert (counts, cli.add(path)["imported"]) == ([1, 1, 0], 0)
    assert [run["run"] for run in cli.rows("runs")] == ["B", "A"]


def test_importing_again_adds_facts_that_were_unknown(cli):
    path = junit("a.xml", case("a", "~"))
    cli.add(path)
    assert cli.add(path, "--commit", "ABCDEF1", "--os", "windows-latest")["duplicates"] == 1
    [row] = cli.rows("results")
    assert (row["commit"], row["os"], row["outcome"]) == ("abcdef1", "windows", "flaky")


@pytest.mark.parametrize(
    "names", list(permutations(["report.json", "junit.xml", "junit-retries.xml"])), ids="+".join
)
def test_one_run_in_several_formats_counts_once(cli, names):
    added = [
        cli.add(shutil.copy(ONE_RUN / name, write(f"{name}.d/x", "").parent)) for name in names
    ]
    assert sum(each["results"] for each in added) == 24
    assert outcomes(cli) == one_run_outcomes()
    assert [run["run"] for run in cli.rows("runs")] == ["9000000042"]


def test_jobs_that_ran_at_once_are_not_taken_for_twins(cli):
    playwright("one/report.json", {"a": "."}, took=100)
    junit("two/junit.xml", case("a", seconds=0.7, classname="shop.spec.ts"), hostname="chromium")
    assert (cli.add("one")["results"], cli.add("two")["results"]) == (1, 1)


def test_a_file_per_class_is_one_run_and_a_folder_a_night_is_many(cli):
    for night in range(3):
        for index, module in enumerate(["cart", "cart", "pay"]):
            at = START + night * DAY + index * MINUTE
            junit(
                f"nights/{night}/{module}/TEST-{index}.xml", case("t", classname=f"C{index}"), at=at
            )
    cli.add("nights")
    assert [run["passed"] for run in cli.rows("runs")] == [3, 3, 3]


def test_undated_files_group_by_their_folder(cli):
    for night in range(2):
        for name in "AB":
            junit(
                f"nights/{night}/TEST-{name}.xml", case("t", classname=name, seconds=night), at=None
            )
    cli.add("nights")
    assert [(run["passed"], run["started_at"]) for run in cli.rows("runs")] == [(2, None)] * 2


def test_files_that_repeat_a_test_or_are_far_apart_are_separate_runs(cli):
    junit("in/1.xml", case("a", "x"), at=START)
    junit("in/2.xml", case("a"), at=START + MINUTE)
    junit("in/3.xml", case("b"), at=START + 5 * HOUR)
    assert cli.add("in")["runs"] == 3
    assert "flaky" not in {row["outcome"] for row in cli.rows("results")}


def test_a_long_run_holds_together_whatever_its_files_are_called(cli):
    for name, minutes in zip("abcd", (45, 0, 30, 15), strict=True):
        junit(f"in/{name}.xml", case(name), at=START + minutes * MINUTE)
    assert cli.add("in")["runs"] == 1


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_shards_and_a_last_failed_rerun_add_to_their_run(cli, order):
    reports = [
        playwright("shard-1.json", {"a": "x", "b": ".", "c": "x"}),
        playwright("shard-2.json", {"d": "."}, at=START + SECOND),
        playwright("rerun.json", {"a": ".", "c": "x"}, at=START + 5 * MINUTE),
    ]
    for index in order:
        cli.add(reports[index], "--run-id", "7")
    assert {name[1]: result for name, result in outcomes(cli).items()} == {
        "a": ("flaky", ["failed", "passed"]),
        "b": ("passed", ["passed"]),
        "c": ("failed", ["failed", "failed"]),
        "d": ("passed", ["passed"]),
    }
    assert len(cli.rows("runs")) == 1


def test_a_matrix_that_nothing_tells_apart_proves_no_flake(cli):
    for run in range(6):
        for job, mark in enumerate("x." if run % 2 else ".x"):
            at = START + run * HOUR + job * SECOND
            path = junit("a.xml", case("a", mark), case("b"), case("c"), at=at, time=60)
            cli.add(path, "--run-id", run, "--commit", str(run) * 7)
    assert cli.by_title()["a"]["verdict"] == "broken"


def test_a_job_run_again_is_another_run_though_its_link_is_the_same(cli):
    ci = {"ci": {"buildHref": "https://github.com/a/b/actions/runs/55", "commitHash": "a" * 40}}
    playwright("again.json", {"a": ".", "b": "."}, at=START + HOUR, metadata=ci)
    playwright("first.json", {"a": "x", "b": "."}, metadata=ci)
    playwright("shard.json", {"c": "."}, at=START + SECOND, metadata=ci)
    for name in ("again.json", "first.json", "shard.json"):
        cli.add(name)
    assert [(run["run"], run["passed"], run["failed"]) for run in cli.rows("runs")] == [
        ("55.2", 2, 0),
        ("55", 2, 1),
    ]
    assert cli.by_title()["a"]["evidence"] == ["same-commit"]


def test_the_database_is_found_up_to_the_repository_root(cli, git):
    os.chdir(junit("e2e/out/a.xml", case("a")).parent)
    cli.add("a.xml")
    assert Path("../../flaketui.db").exists()
    os.chdir("..")
    assert len(cli.rows("tests")) == 1


def test_db_may_come_from_the_variable_or_before_the_command(cli, monkeypatch):
    monkeypatch.setenv("FLAKETUI_DB", "named.db")
    cli.add(junit("a.xml", case("a")))
    cli("--db", "early.db", "import", "a.xml")
    assert sorted(path.name for path in Path().glob("*.db")) == ["early.db", "named.db"]


def test_another_machines_pass_is_no_retry(cli):
    for index, (host, mark) in enumerate([("windows-7", "x"), ("linux-3", ".")]):
        cli.add(
            junit("a.xml", case("a", mark), at=START + index * HOUR, hostname=host), "--run-id", 1
        )
    assert [row["outcome"] for row in cli.rows("results")] == ["failed", "passed"]


def test_a_folder_for_each_shard_of_each_run(cli):
    for run in range(3):
        for shard in "ab":
            junit(f"in/run{run}-{shard}/junit.xml", case(shard), at=START + run * HOUR)
    assert cli.add("in")["runs"] == 3


def test_a_large_import_is_shared_with_a_second_process_to_the_same_effect(cli, monkeypatch):
    for run in range(6):
        for shard in "ab":
            junit(f"in/{run}{shard}.xml", case(shard, ".x~"[run % 3]), at=START + run * 15 * MINUTE)
    write("in/cut.xml", f'<testsuite timestamp="{iso(START + DAY)}"><testcase')
    alone = cli.add("in", "--db", "alone.db", code=1)
    monkeypatch.setattr(parallel, "LEAST_BYTES", 0)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    started = Mock(wraps=parallel.run_in_subprocess)
    monkeypatch.setattr(parallel, "run_in_subprocess", started)
    assert cli.add("in", code=1) == alone
    assert started.called
    assert cli.rows("results") == cli.rows("results", "--db", "alone.db")
