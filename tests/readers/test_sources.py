"""CTRF, Allure, Playwright's blob and HTML reports, zips, and flakiness-knowledge-graph-mcp."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest

from flaketui.times import HOUR
from tests.expected import one_run_outcomes, outcomes
from tests.reports import FIXTURES, ONE_RUN, START, case, junit, write, zipped

_FORMATS = ["blob-report", "playwright-report", "ctrf", "allure-results"]


def _results(cli, db):
    return {(r["test_id"], r["project"]): r["outcome"] for r in cli.rows("results", "--db", db)}


def _digests(cli):
    with closing(sqlite3.connect("flaketui.db")) as sql:
        return sql.execute("SELECT count(digest) FROM attempts").fetchone()[0]


@pytest.mark.parametrize("packed", [False, True], ids=["folder", "zip"])
@pytest.mark.parametrize("name", _FORMATS)
def test_each_format_of_one_run_gives_the_same_ids_and_outcomes(cli, name, packed):
    cli.add(ONE_RUN / "report.json", "--db", "json.db")
    cli.add(shutil.make_archive(name, "zip", ONE_RUN / name) if packed else ONE_RUN / name)
    assert _results(cli, "flaketui.db") == _results(cli, "json.db")


@pytest.mark.parametrize("name", ["blob-report", "allure-results"])
def test_traces_inside_a_report_are_digested(cli, name):
    cli.add(ONE_RUN / name)
    assert _digests(cli) >= 10


def test_the_whole_folder_is_one_run_with_the_richest_facts(cli):
    cli.add(ONE_RUN)
    assert outcomes(cli) == one_run_outcomes()
    [run] = cli.rows("runs")
    assert (run["run"], run["commit"][:7]) == ("9000000042", "ff4e518")
    assert {row["os"] for row in cli.rows("results")} == {"linux"}
    assert cli.add(ONE_RUN)["results"] == 0


def test_exported_ctrf_reads_back_the_same(cli):
    cli.add(ONE_RUN / "report.json", "--env", "node=20")
    cli("export", "--format", "ctrf", "-o", "out.json")
    cli.add("out.json", "--db", "back.db")
    assert {row["env"]["node"] for row in cli.rows("results", "--db", "back.db")} == {"20"}
    assert outcomes(cli, "--db", "back.db") == outcomes(cli)
    assert _results(cli, "back.db") == _results(cli, "flaketui.db")


@pytest.mark.parametrize("source", [ONE_RUN / "report.json", "bare.xml"])
def test_exported_ctrf_validates(cli, corpus, source):
    write("bare.xml", '<testsuite><testcase name="a"><failure/></testcase></testsuite>')
    cli.add(source)
    schema = json.loads((corpus / "public/ctrf-io-ctrf/ctrf.schema.json").read_text())
    jsonschema.validate(cli.json("export", "--format", "ctrf"), schema)


def test_an_allure_folder_that_was_never_cleaned_is_several_runs(cli):
    for day, status in enumerate(["failed", "passed"]):
        start = START + day * 24 * HOUR
        result = {"uuid": str(day), "historyId": "h", "name": "pays", "fullName": "shop.pays",
                  "status": status, "start": start, "stop": start + 5}  # fmt: skip
        write(f"allure-results/{day}-result.json", json.dumps(result))
        cli.add("allure-results")
    assert sorted(row["outcome"] for row in cli.rows("results")) == ["failed", "passed"]


def test_a_damaged_allure_file_keeps_its_run_out(cli):
    shutil.copytree(ONE_RUN / "allure-results", "allure")
    damaged = min(Path("allure").glob("*-result.json"))
    damaged.write_text("")
    counts = cli.add("allure", code=1)
    assert counts["results"] == 0
    assert damaged.name in counts["refused"][0]["reason"]


def test_zips_nest_to_a_limit(cli):
    content = zipped({"a.xml": junit("a.xml", case("pays")).read_text()})
    for _ in range(2):
        content = zipped({"inner.zip": content}, "deep.zip")
    assert cli.add("deep.zip")["results"] == 1
    zipped({"inner.zip": content}, "deeper.zip")
    assert "nest over 3 deep" in cli.add("deeper.zip", code=1)["refused"][0]["reason"]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"../out.xml": "<testsuite/>"}, "outside the zip"),
        ({"/out.xml": "<testsuite/>"}, "outside the zip"),
        ({"..\\out.xml": "<testsuite/>"}, "outside the zip"),
        ({"big.xml": 70 * 2**20}, "zip bomb"),
        ({"notes.txt": "hello"}, "no test report"),
    ],
)
def test_a_bad_zip_is_refused(cli, files, reason):
    zipped({k: bytes(v) if isinstance(v, int) else v for k, v in files.items()}, "bad.zip")
    assert reason in cli.add("bad.zip", code=1)["refused"][0]["reason"]
    assert [path.name for path in Path().iterdir()] == ["bad.zip"]


def test_a_zip_that_was_cut_off_is_refused(cli):
    Path("cut.zip").write_bytes(zipped({"a.xml": junit("a.xml", case("a")).read_text()})[:-30])
    assert "damaged or cut off" in cli.add("cut.zip", code=1)["refused"][0]["reason"]


def _knowledge_graph(rows):
    with closing(sqlite3.connect("flakiness.db")) as sql, sql:
        sql.execute(
            "CREATE TABLE IF NOT EXISTS test_runs(id INTEGER PRIMARY KEY, test_id, title, suite, file,"
            " status, duration_ms, browser, os, timestamp, error, retry, git_commit_sha, git_branch, git_author)"
        )
        sql.executemany(
            "INSERT INTO test_runs VALUES (NULL, ?1, ?1, 'cart', '/srv/e2e/cart.spec.ts', ?2, 100,"
            " 'chromium', 'darwin', ?3, ?4, ?5, ?6, 'main', NULL)",
            [
                (
                    title,
                    status,
                    START + at,
                    "boom" if status == "failed" else None,
                    retry,
                    commit * 40,
                )
                for title, status, at, retry, commit in rows
            ],
        )


def test_the_knowledge_graph_database_becomes_runs_and_can_be_imported_as_it_grows(cli):
    _knowledge_graph([("pays", "failed", 100, 0, "a"), ("pays", "flaky", 200, 1, "a"),
                      ("lists", "passed", 300, 0, "a")])  # fmt: skip
    cli.add("flakiness.db")
    _knowledge_graph([("pays", "passed", HOUR, 0, "b"), ("lists", "timedOut", HOUR + 100, 0, "b")])
    before = Path("flakiness.db").read_bytes()
    assert cli.add("flakiness.db")["results"] == 2
    assert Path("flakiness.db").read_bytes() == before
    found = {
        (row["commit"][0], row["title"], row["outcome"], len(row["attempts"]), row["os"])
        for row in cli.rows("results")
    }
    assert found == {
        ("a", "cart › pays", "flaky", 2, "macos"), ("a", "cart › lists", "passed", 1, "macos"),
        ("b", "cart › pays", "passed", 1, "macos"), ("b", "cart › lists", "failed", 1, "macos"),
    }  # fmt: skip


@pytest.mark.parametrize(("runner", "results"), [("pytest", 6), ("jest", 4)])
def test_other_runners_three_formats_count_once(cli, runner, results):
    cli.add(FIXTURES / "three-formats" / runner)
    assert (len(cli.rows("runs")), len(cli.rows("results"))) == (1, results)


def test_files_of_one_name_keep_their_numbers_in_any_order(cli):
    tests = [
        {"name": "renders", "status": status, "filePath": f"/srv/{folder}/index.test.js"}
        for folder, status in (("a", "passed"), ("b", "failed"))
    ]
    for order in (1, -1):
        report = {"results": {"tool": {"name": "jest"}, "tests": tests[::order]}}
        cli.add(write("a.json", json.dumps(report)), "--run-id", order)
    assert sorted(row["failures"] for row in cli.rows("tests")) == [0, 2]


@pytest.mark.parametrize("name", ["junit.xml.gz", "results.tar.gz", "results.TGZ"])
def test_an_archive_that_is_no_zip_is_named(cli, name):
    junit("out/a.xml", case("a"))
    Path("out", name).write_bytes(gzip.compress(b"<testsuite/>"))
    assert f"{name} was passed over" in cli("import", "out").stderr
    assert "unpack it" in cli("import", f"out/{name}", code=1).stderr
