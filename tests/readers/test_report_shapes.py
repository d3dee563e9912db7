"""JUnit shapes as their reporters' sources write them, and environments that only a file names."""

import json

import pytest

from flaketui.platforms import system_in
from flaketui.times import DAY, MINUTE, iso
from tests.reports import START, case, junit, write


def _commits(cli, outcomes_by_file):
    """Each file has a mark for each commit."""
    for place, (name, marks) in enumerate(outcomes_by_file.items()):
        for day, mark in enumerate(marks):
            at = START + day * DAY + place * MINUTE
            report = junit(f"{day}/{name}", case("rounds", mark), case("adds"), at=at)
            cli.add(report, "--commit", f"abcdef{day}", "--branch", "main")
            cli.rows("tests")  # so that the cache of verdicts has to follow
    return cli.by_title()["rounds"]


def test_a_target_framework_in_a_files_name_is_the_environment(cli):
    row = _commits(cli, {"Shop.Tests.net48.xml": "x", "Shop.Tests.net8.0.xml": "."})
    assert "same-commit" not in row["evidence"]
    assert len(cli.rows("results", "--filter", "env.framework:net48")) == 2


@pytest.mark.parametrize("marks", ["xxxx", "..xxx"])
def test_a_test_that_keeps_failing_in_one_of_two_recurring_files_is_broken_there(cli, marks):
    row = _commits(cli, {"junit-mysql.xml": marks, "junit-pg.xml": "." * len(marks)})
    assert (row["verdict"], "same-commit" in row["evidence"]) == ("broken", False)
    in_mysql = cli.rows("results", "--filter", "env.report:junit-mysql")
    assert len(in_mysql) == 2 * len(marks)


@pytest.mark.parametrize(
    "files",
    [
        {"a.xml": "xxx.", "b.xml": "...x"},
        {"a.xml": "x..x", "b.xml": "...."},
        {"junit.xml": "xxxx", "junit-rerun.xml": "...."},
        {"run-1.xml": "xxxx", "run-2.xml": "...."},
    ],
    ids=["either fails", "now and then", "a rerun", "a counter"],
)
def test_other_recurring_files_still_prove_a_flake(cli, files):
    assert "same-commit" in _commits(cli, files)["evidence"]


def _jest(cli, day, titles, unloaded=False, hook_failed=False):
    cases = "".join(f'<testcase classname=" {each}" name=" {each}"/>' for each in titles)
    if hook_failed:
        title = " Test execution failure: could be caused by test hooks like 'afterAll'."
        cases += f'<testcase classname="{title}" name="{title}"><failure>no</failure></testcase>'
    suites = f'<testsuite name="undefined" timestamp="{iso(START + day * DAY)}">{cases}</testsuite>'
    if unloaded:
        start = '<testcase classname="Test suite failed to run" name="app.test.js">'
        suites += f'<testsuite name="app.test.js">{start}<error>port busy</error></testcase>{start}<failure>{{}}</failure></testcase></testsuite>'
    report = write("jest.xml", f'<testsuites name="jest tests">{suites}</testsuites>')
    cli.add(report, "--commit", "abcdef1", "--branch", "main", "--run-id", day)
    return [row["evidence"] for row in cli.rows("tests") if row["title"].startswith("Test ")]


def test_a_jest_file_that_did_not_load_passes_once_its_tests_are_back(cli):
    assert _jest(cli, 1, "ab", unloaded=True) == [[]]
    assert _jest(cli, 2, "ab") == [[]], "its tests were left out"
    assert _jest(cli, 3, "yz") == [[]], "another shard"
    assert _jest(cli, 4, "abc") == [["same-commit"]]


def test_a_jest_hook_passes_when_the_same_tests_run_without_it(cli):
    _jest(cli, 1, "ab", hook_failed=True)
    assert _jest(cli, 2, "ab") == [["same-commit"]]


def test_nextests_stress_iterations_are_repeats(cli):
    suites = "".join(
        f'<testsuite name="shop@stress-{at}">{case("locks", mark)}</testsuite>'
        for at, mark in enumerate("..x.")
    )
    report = write("a.xml", f'<testsuites name="nextest-run">{suites}</testsuites>')
    cli.add(report, "--commit", "abcdef1")
    assert [row["verdict"] for row in cli.rows("tests")] == ["flaky"]
    assert [row["project"] for row in cli.rows("results")] == [None] * 4


def _webdriverio(capabilities, classname, *cases):
    stated = f'<properties><property name="capabilities" value="{capabilities}"/></properties>'
    listed = "".join(f'<testcase classname="{classname}" name="{name}">{body}</testcase>' for name, body in cases)  # fmt: skip
    return write("a.xml", f'<testsuites><testsuite name="Cart">{stated}{listed}</testsuite></testsuites>')  # fmt: skip


@pytest.mark.parametrize("start", ["", "CucumberJUnitReport-"])
@pytest.mark.parametrize(
    ("capabilities", "in_class", "filter_text"),
    [
        ("android.emulator-5554.13.shop_apk", None, "env.device:emulator-5554 os:android"),
        ("iphone15.ios.17_2", None, "env.device:iphone15 os:ios"),
        ("android.ht79v1a03938", "googlepixel7.android.13_0", "env.device:googlepixel7"),
        ("chrome.130_0_6723_58.linux", None, "browser:chromium os:linux"),
        ("firefox", None, "browser:firefox"),
    ],
)
def test_webdriverios_capabilities_are_the_environment(cli, start, capabilities, in_class, filter_text):  # fmt: skip
    cli.add(_webdriverio(capabilities, f"{start}{in_class or capabilities}.Cart", ("pays", "")))
    [row] = cli.rows("results", "--filter", filter_text)
    assert (row["file"], row["title"]) == ("Cart", "pays")


def test_webdriverio_writes_a_retried_attempt_as_a_skip(cli):
    cli.add(_webdriverio("chrome", "chrome.Cart", ("pays", "<skipped/>"), ("pays", "")))
    assert [(row["title"], row["outcome"]) for row in cli.rows("results")] == [("pays", "flaky")]


def test_webdriverios_failed_hook_passes_when_its_tests_run(cli):
    hook = "before all hook for pays"
    for run, cases in enumerate([(hook, "<failure/>"), ("pays", "")]):
        cli.add(
            _webdriverio("chrome", "chrome.Cart", cases), "--run-id", run, "--commit", "abcdef1"
        )
    assert cli.by_title()[hook]["verdict"] == "flaky"


@pytest.mark.parametrize(
    ("suite", "classname", "end"),
    [
        ("TestCafe Tests: Firefox 133.0 / Ubuntu 24.04", "Cart", "Mon, 02 Mar 2026 09:01:00 GMT"),
        ("Testem Tests", "Firefox 133.0", "Mon Mar 02 2026 10:01:00 GMT+0100 (Central European Time)"),
    ],
)  # fmt: skip
def test_testcafe_and_testem_name_their_browser_and_their_end(cli, suite, classname, end):
    listed = f'<testcase classname="{classname}" name="pays"/>'
    cli.add(write("a.xml", f'<testsuite name="{suite}" time="60" timestamp="{end}">{listed}</testsuite>'))  # fmt: skip
    assert [row["browser"] for row in cli.rows("results")] == ["firefox"]
    assert [row["started_at"] for row in cli.rows("runs")] == ["2026-03-02T09:00:00Z"]


@pytest.mark.parametrize("name", ["rhel-9", "rockylinux9", "almalinux:9", "amazonlinux2023"])
def test_enterprise_distributions_are_linux(name):
    assert system_in(name) == "linux"


def test_ctrfs_build_id_names_the_run(cli):
    results = {
        "tool": {"name": "any"}, "summary": {"start": START}, "environment": {"buildId": "b-456"},
        "tests": [{"name": "pays", "status": "passed", "duration": 1}],
    }  # fmt: skip
    cli.add(write("a.json", json.dumps({"reportFormat": "CTRF", "results": results})))
    assert [row["run"] for row in cli.rows("runs")] == ["b-456"]
