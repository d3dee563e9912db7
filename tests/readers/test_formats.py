"""Jest, Vitest, Mocha, TRX and NUnit; reports that we refuse; and what every format shares."""

import json
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from flaketui.errors import NativeReportError, ReportError
from flaketui.readers import detect_format, json_text
from tests.javascript_reports import _CART, EXPECTED, JAVASCRIPT, marks, read
from tests.reports import FIXTURES, ONE_RUN, playwright, write


@pytest.mark.parametrize("runner", EXPECTED)
def test_a_javascript_runners_json_shows_its_retries(runner):
    report = read(JAVASCRIPT / runner / "report.json")
    assert (report.runner, marks(report)) == (runner, EXPECTED[runner])
    [wrong] = [each for each in report.results if each.test.title.endswith("is wrong")]
    assert "cart.test" in wrong.attempts[-1].message


@pytest.mark.parametrize("runner", ["vitest", "mocha"])
def test_json_and_junit_give_the_same_ids(runner):
    from_json, from_junit = (
        {each.test.title: each.test.test_id for each in read(JAVASCRIPT / runner / name).results if "cart" in each.test.title.split()}
        for name in ("report.json", "junit.xml")
    )  # fmt: skip
    assert len(from_junit) >= 4
    assert from_junit.items() <= from_json.items()


@pytest.mark.parametrize("runner", EXPECTED)
def test_json_and_junit_of_one_execution_count_once(cli, runner):
    cli.add(JAVASCRIPT / runner)
    rows = [row for row in cli.rows("results") if row["title"].startswith(("cart", "opens"))]
    assert (len(cli.rows("runs")), len(rows)) == (1, len(_CART))
    assert [row["outcome"] for row in rows if "settles" in row["title"]] == ["flaky"]


@pytest.mark.parametrize(
    "checkout", ["C:\\\\Users\\\\a\\\\shop", "/usr/src/app", "/home/a/src/shop"]
)
def test_a_jest_tests_id_is_the_same_in_every_checkout(checkout):
    source = JAVASCRIPT / "jest" / "report.json"
    moved = write("a.json", source.read_text("utf-8").replace("/srv/shop", checkout))
    assert [r.test.test_id for r in read(moved).results] == [
        r.test.test_id for r in read(source).results
    ]


def test_dotnet_reports_give_their_expected_counts(cli, corpus):
    for entry in json.loads((corpus / "dotnet" / "manifest.json").read_text())["files"]:
        database = ("--db", f"{entry['path']}.db")
        cli.add(corpus / "dotnet" / entry["path"], *database)
        expected = Counter(
            {name: entry["expected"][name] for name in ("passed", "failed", "flaky", "skipped")}
        )
        assert Counter(row["outcome"] for row in cli.rows("results", *database)) == +expected, (
            entry["path"]
        )
        assert cli.rows("runs", *database)[0]["started_at"]


def test_trx_rows_frameworks_and_a_crashed_host():
    report = read(write("a.trx", """<TestRun><Results>
      <UnitTestResult testId="1" testName="Adds" outcome="Failed"><InnerResults>
        <UnitTestResult testId="1" testName="Adds (1)" outcome="Timeout" duration="00:01:02.5000000"/>
        <UnitTestResult testId="1" testName="Adds (1)" outcome="Passed"/></InnerResults></UnitTestResult>
      <UnitTestResult testId="2" testName="Shop.Cart.Adds (1)" outcome="Passed"/></Results>
      <TestDefinitions>
        <UnitTest id="1"><TestMethod className="Shop.Cart, Shop, Version=1.0.0.0" codeBase="C:\\bin\\net48\\a.dll"/></UnitTest>
        <UnitTest id="2"><TestMethod className="Shop.Cart" codeBase="/bin/net8.0/a.dll"/></UnitTest></TestDefinitions>
      <ResultSummary outcome="Failed"><RunInfos><RunInfo outcome="Error"><Text>The active test run was aborted.</Text></RunInfo></RunInfos></ResultSummary>
    </TestRun>"""))  # fmt: skip
    assert [
        (*r.test[1:3], r.environment.label, r.outcome, r.duration_ms) for r in report.results
    ] == [
        ("Shop.Cart", "Adds (1)", "framework=net48", "failed", 62_500),
        ("Shop.Cart", "Adds (1) #2", "framework=net48", "passed", None),
        ("Shop.Cart", "Adds (1)", "framework=net8.0", "passed", None),
    ]
    assert report.error == "The active test run was aborted."


def test_nunit_names_invalid_tests_and_a_failed_teardown():
    report = read(write("a.xml", """<test-run>
      <test-suite fullname="Shop.Cart" result="Failed" site="TearDown"><failure><message>locked</message></failure>
        <test-case name="Shop.Cart(1.5).Adds(&quot;a).b&quot;)" result="Passed"/></test-suite>
      <test-case name="Opens" fullname="Shop.Till.Opens" result="Skipped" label="Invalid"/></test-run>"""))  # fmt: skip
    assert [(*each.test[1:3], each.outcome) for each in report.results] == [
        ("Shop.Cart(1.5)", 'Adds("a).b")', "passed"),
        ("Shop.Cart", "Test suite failed to run", "failed"),
        ("Shop.Till", "Opens", "failed"),
    ]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (
            '{"Time":"2026-03-02T09:00:00Z","Action":"start","Package":"shop"}\n',
            "gotestsum --junitfile",
        ),
        (
            '{"created": 1, "exitcode": 1, "root": "/a", "summary": {"passed": 1}, "tests": []}',
            "--junitxml",
        ),
        ('{"version":"3.13","examples":[{"full_description":"a"}]}', "RspecJunitFormatter"),
        (
            '{"stats":{"tests":1,"passes":1,"passPercent":100},"results":[{"tests":[]}]}',
            "--reporter json",
        ),
        ('{"capabilities":{},"framework":"mocha","suites":[{}],"specs":["a.js"]}', "junit"),
        ('[{"elements":[{"keyword":"Scenario","steps":[]}]}]', "--format junit"),
        ("TAP version 13\nok 1 - a\n", "--test-reporter=junit"),
        ("<assemblies><assembly/></assemblies>", "--logger trx"),
        ("<TestRun><FailedTests/></TestRun>", "--output-junit"),
        ('<Catch2TestRun name="a"/>', "--reporter junit"),
    ],
)
def test_a_native_report_is_refused_with_the_flag_that_helps(text, advice):
    with pytest.raises(NativeReportError, match=advice):
        detect_format("report", text.encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_with_a_byte_order_mark_or_half_an_emoji(encoding):
    text = playwright("a.json", {"cut \ud83d": "x", "🛒 \\ud83d": "."}).read_text()
    Path("a.json").write_bytes(text.encode(encoding))
    assert list(marks(read("a.json"))) == ["cut \ufffd", "🛒 \\ud83d"]


@pytest.mark.parametrize("count", ["3.0", '"3"'])
def test_a_count_may_be_spelled_loosely(count):
    text = (JAVASCRIPT / "jest" / "report.json").read_text("utf-8")
    loose = write("a.json", text.replace('"invocations":3', f'"invocations":{count}'))
    assert count in loose.read_text("utf-8")
    assert marks(read(loose)) == EXPECTED["jest"]


def test_json_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(json_text, "MAX_JSON_BYTES", 100)
    with pytest.raises(ReportError, match="each shard's own report"):
        read(playwright("a.json", {"a": "."}))


def test_a_wrong_field_is_named_and_the_reports_beside_it_go_in(cli):
    good = playwright("in/a.json", {"a": "."})
    write("in/b.json", good.read_text().replace('"status": "passed"', '"status": []'))
    counts = cli.add("in", code=1)
    assert (counts["results"], "results[0].status" in counts["refused"][0]["reason"]) == (1, True)


def test_playwright_projects_of_one_name_are_not_repeats():
    document = json.loads(playwright("a.json", {"a": "x"}).read_text())
    [entry] = entries = document["suites"][0]["specs"][0]["tests"]
    entry["projectId"] = "chromium"
    entries.append({**entry, "projectId": "chromium1", "results": [{"status": "passed"}]})
    results = read(write("a.json", json.dumps(document))).results
    assert [(r.environment.project, r.repeat) for r in results] == [
        ("chromium", 0),
        ("chromium #2", 0),
    ]


def test_playwrights_formats_agree_on_order_workers_and_output():
    with zipfile.ZipFile(next((ONE_RUN / "blob-report").glob("*.zip"))) as archive:
        blob = archive.extract("report.jsonl")
    reports = [
        read(path)
        for path in (ONE_RUN / "report.json", blob, ONE_RUN / "playwright-report/index.html")
    ]
    slots = [
        {
            (r.test.test_id, r.environment.project): r.slot
            for r in each.results
            if r.outcome != "skipped"
        }
        for each in reports
    ]
    assert slots[0] == slots[1] == slots[2]
    in_order = sorted(slots[0].values())
    assert [each.started_at for each in in_order] == sorted(each.started_at for each in in_order)
    assert len({each.worker for each in in_order}) > 1
    assert reports[1].results[0].environment.pairs["os_name"] == "debian-12"
    assert reports[0].parameters == (("workers", "1"),)


def test_the_reporters_log_keeps_a_failed_attempts_output_on_request():
    [path] = (FIXTURES / "reporter").iterdir()
    assert [a.output for r in read(path, True).results for a in r.attempts if a.output] == [
        "attempt 0\n"
    ]
    assert not any(a.output for r in read(path).results for a in r.attempts)
    assert [r.slot[:2] for r in read(path).results] == [(0, 0), (1, 1)]


@pytest.mark.parametrize(("second", "outcomes"), [({"start": 20}, ["flaky"]), ({"start": 5}, ["failed", "passed"]), ({"start": 20, "labels": [{"name": "host", "value": "b"}]}, ["failed", "passed"])])  # fmt: skip
def test_an_allure_namesake_is_a_retry_only_if_it_could_be(cli, second, outcomes):
    for number, own in enumerate(
        [{"status": "failed", "start": 0}, {"status": "passed", **second}]
    ):
        start = 1772442000000 + own["start"]
        result = {"uuid": str(number), "historyId": "h", "name": "pays", **own, "start": start, "stop": start + 10}  # fmt: skip
        write(f"allure/{number}-result.json", json.dumps(result))
    cli.add("allure")
    assert sorted(row["outcome"] for row in cli.rows("results")) == outcomes


def test_a_changing_name_is_steadied_in_json_formats_too():
    ids = {
        read(playwright("a.json", {f"pays shop.Cart@{own}": "."})).results[0].test.test_id
        for own in ("1b6d3586", "4554617c")
    }
    assert len(ids) == 1
