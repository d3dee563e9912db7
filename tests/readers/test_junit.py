import io

import pytest

from flaketui.readers import junit as junit_reader
from flaketui.readers.values import duration, durations_in_seconds
from tests.reports import START, case, junit, write


def _read(cli, *cases, **attributes):
    cli.add(junit("report.xml", *cases, **attributes))
    return [(row["title"], row["outcome"], len(row["attempts"])) for row in cli.rows("results")]


_GRADLE = {"name": "shop.Test", "tests": 2, "skipped": 0, "failures": 1, "errors": 0,
           "timestamp": "2026-03-02T09:00:00", "hostname": "ci", "time": 2, "at": None}  # fmt: skip
_GO = '<properties><property name="go.version" value="go1.22 linux/amd64"/></properties>'


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ("x.", [("t", "flaky", 2)]),
        ("xx", [("t", "failed", 2)]),
        ("..", [("t", "passed", 1), ("t #2", "passed", 1)]),
        (".x", [("t", "passed", 1), ("t #2", "failed", 1)]),
        (".x.", [("t", "passed", 1), ("t #2", "failed", 1), ("t #3", "passed", 1)]),
        ("x~", [("t", "failed", 1), ("t #2", "flaky", 2)]),
    ],
)
def test_gradle_repeats_a_name_for_a_retry_only_after_a_failure(cli, marks, expected):
    assert _read(cli, *(case("t", mark) for mark in marks), **_GRADLE) == expected


@pytest.mark.parametrize(
    ("cases", "attributes"),
    [
        ([case("t", "x"), case("t")], {"name": "shop.Test"}),
        ([case("t()", "x"), case("u()"), case("t()"), case("u()")], {}),
        ([case("[1] EUR", "x"), case("[1] EUR")], _GRADLE),
        ([case("t(a.B@1b6d3586)", "x"), case("t(a.B@4554617c)")], _GRADLE),
        ([case("t", "x"), case("t")], {"name": "pytest"}),
        ([_GO, case("T", "x"), case("T"), case("U"), case("U")], {}),
    ],
    ids=["unknown runner", "names collide", "display name", "hashes", "pytest", "go -count"],
)
def test_a_namesake_that_passes_clears_no_failure(cli, cases, attributes):
    outcomes = [outcome for _, outcome, _ in _read(cli, *cases, **attributes)]
    assert (outcomes.count("failed"), len(outcomes)) == (1, len(cases) - (_GO in cases))


def test_a_test_that_pytest_counted_twice_was_not_rerun(cli):
    assert [row[1] for row in _read(cli, case("t"), case("t"), name="pytest", tests=2)] == [
        "passed"
    ] * 2


def test_a_number_never_takes_a_real_name(cli):
    assert _read(cli, case("t"), case("t", "x"), case("t #2", "-"), case("t")) == [
        ("t", "passed", 1), ("t #2", "skipped", 1), ("t #3", "failed", 1), ("t #4", "passed", 1),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("attributes", "children", "suite", "expected"),
    [
        ("", '<skipped type="todo" message="true"/><failure/>', {}, ("skipped", 1)),
        ("", '<skipped message="TEST_CASE tagged with !mayfail"/><error/>', {}, ("skipped", 1)),
        ("", "<skipped/><failure/>", {}, ("failed", 1)),
        ("", '<skipped type="pytest.xfail"/><error/>', {"name": "pytest"}, ("failed", 1)),
        ('expected-failure="true"', "", {}, ("skipped", 1)),
        ('flaky="true"', "<failure>a</failure><failure>b</failure>", {"flakes": 1}, ("flaky", 3)),
        ('flaky="true"', "", {}, ("flaky", 2)),
        ('flaky="true"', "<failure/>", {"failures": 1}, ("failed", 1)),
        ('status="notrun"', '<skipped message="Fixture dependency failed"/>', {}, ("failed", 1)),
        ('status="notrun"', '<skipped message="Required Files Missing"/>', {}, ("failed", 1)),
        ('status="notrun"', '<skipped message="SKIP_REGULAR_EXPRESSION_MATCHED"/>', {}, ("skipped", 1)),
        ('status="notrun"', "", {}, ("skipped", 1)),
        ('status="run" result="timeout"', "", {}, ("failed", 1)),
    ],
)  # fmt: skip
def test_runners_own_marks(cli, attributes, children, suite, expected):
    entry = f'<testcase name="t" classname="t" {attributes}>{children}</testcase>'
    assert _read(cli, entry, **suite) == [("t", *expected)]


def test_testcafes_unstable_test_is_the_same_test_and_flaky(cli):
    suite = "TestCafe Tests: Chrome 130.0 / Linux"
    assert _read(cli, case("t (unstable)"), name=suite) == [("t", "flaky", 2)]


def _report(*cases, keep_output=False):
    text = f"<testsuite name='shop'>{''.join(cases)}</testsuite>"
    return junit_reader.read(io.BytesIO(text.encode()), keep_output)


def test_a_failure_outside_any_case_is_the_runs_error():
    assert _report(case("t"), "<error>browser disconnected</error>").error == "browser disconnected"


def test_a_browser_in_the_class_name_is_the_environment():
    browsers = ("Chrome_130_0_0_0_(Linux_x86_64)", "Edge_130_0_0_0_(Windows_10)")
    one, other = _report(*(case("t", classname=f"{each}.Cart") for each in browsers)).results
    assert one.test == other.test
    assert (one.environment[:3], other.environment[:3]) == (
        ("chrome", "chromium", "linux"),
        ("edge", "chromium", "windows"),
    )


def test_order_times_and_seed():
    dated = (
        f'<testcase name="{name}" timestamp="2026-03-02T09:00:0{at}Z"/>'
        for at, name in enumerate("ba")
    )
    report = _report('<properties><property name="seed" value="41"/></properties>', *dated)
    assert (report.in_order, report.parameters) == (True, (("seed", "41"),))
    assert report.metadata.started_at == START
    assert [(each.test.title, each.slot.started_at) for each in report.results] == [
        ("b", START),
        ("a", START + 1000),
    ]


def test_only_a_failed_attempt_keeps_its_output_and_only_on_request():
    lines = "x\n" * 10**6
    cases = (
        f'<testcase name="a"><system-out>first{lines}last</system-out><failure/>'
        "<rerunFailure><system-err>again</system-err></rerunFailure></testcase>",
        '<testcase name="b"><system-out>fine</system-out></testcase>',
    )
    assert not any(a.output for each in _report(*cases).results for a in each.attempts)
    failed, passed = _report(*cases, keep_output=True).results
    first, second = (attempt.output for attempt in failed.attempts)
    assert (first[:5], first[-4:], second, passed.detail) == ("first", "last", "again", ())
    assert len(first) < 300_000


def test_mocha_never_repeats_a_name_for_a_retry(cli):
    assert _read(cli, case("t", "x"), case("t"), name="Mocha Tests") == [
        ("t", "failed", 1),
        ("t #2", "passed", 1),
    ]


def test_one_test_under_two_suites_is_two_environments(cli):
    suites = (
        f'<testsuite name="{name}">{case("t", mark)}</testsuite>'
        for name, mark in (("Chrome", "x"), ("Firefox", "."))
    )
    cli.add(write("report.xml", f"<testsuites>{''.join(suites)}</testsuites>"))
    rows = cli.rows("results")
    assert [(row["browser"], row["outcome"]) for row in rows] == [
        ("chromium", "failed"),
        ("firefox", "passed"),
    ]
    assert rows[0]["test_id"] == rows[1]["test_id"]


def test_pytest_failure_with_a_teardown_error_is_one_attempt(cli):
    teardown = '<testcase classname="shop.Test" name="t"><error message="failed on teardown with X"/></testcase>'
    assert _read(cli, case("t", "x"), teardown, name="pytest") == [("t", "failed", 1)]


def test_a_flaky_result_that_nextest_fails_is_still_flaky(cli):
    assert _read(cli, '<testcase name="t"><failure/><flakyFailure/></testcase>') == [
        ("t", "flaky", 2)
    ]


@pytest.mark.parametrize(
    "spellings",
    [
        (
            'classname="a.Test" file="/home/a/shop/a/Test.php"',
            'classname="a.Test" file="C:\\ci\\a\\Test.php"',
        ),
        ('file="/home/a/t.phpt"', 'file="/builds/7/t.phpt"'),
        ('classname="e2e\\a.spec.ts"', 'classname="e2e/a.spec.ts"'),
        ('file="./spec/a_spec.rb" line="3"', 'file="spec/a_spec.rb" line="30"'),
        ('classname="caf\u00e9"', 'classname="cafe\u0301"'),
    ],
)
def test_identity_survives_checkouts_systems_and_line_moves(cli, spellings):
    for index, attributes in enumerate(spellings):
        cli.add(junit("report.xml", f'<testcase name="t" {attributes}/>'), "--run-id", index)
    assert [row["results"] for row in cli.rows("tests")] == [2]


@pytest.mark.parametrize(
    ("encoding", "declared"),
    [
        ("utf-8-sig", "UTF-8"),
        ("utf-16", "UTF-8"),
        ("utf-8", "utf-16"),
        ("cp1252", "windows-1252"),
        ("utf-16-be", "UTF-16"),
    ],
)
def test_encodings(cli, tmp_path, encoding, declared):
    text = (
        f'<?xml version="1.0" encoding="{declared}"?>\r\n<testsuite>{case("größe €")}</testsuite>'
    )
    (tmp_path / "report.xml").write_bytes(text.encode(encoding))
    cli.add("report.xml")
    assert list(cli.by_title()) == ["größe €"]


def test_a_name_in_another_encoding_than_stated_is_refused(cli, tmp_path):
    (tmp_path / "report.xml").write_bytes(
        f"<testsuite>{case('größe')}</testsuite>".encode("cp1252")
    )
    assert "save it as UTF-8" in cli.add("report.xml", code=1)["refused"][0]["reason"]


@pytest.mark.parametrize(
    "stamp",
    [
        "2026-03-02T09:00:00", "2026-03-02 10:00:00+01:00", "Mon, 02 Mar 2026 09:00:00 GMT",
        "2026-03-02T02:00:00 MST", "2026/03/02 09:00", "1772442000000",
        "Mon Mar 02 2026 10:00:00 GMT+0100 (Central European Time)",
    ],
)  # fmt: skip
def test_time_spellings(cli, stamp):
    cli.add(junit("report.xml", case("t"), at=stamp))
    assert cli.rows("runs")[0]["started_at"] == "2026-03-02T09:00:00Z"


@pytest.mark.parametrize(
    ("stamp", "note"),
    [
        ("02/03/2026 09:00", "more than one day"),
        ("soon", "not a date"),
        ("1970-01-01T00:00:00", ""),
    ],
)
def test_a_doubtful_time_stays_unknown(cli, stamp, note):
    assert note in cli("import", junit("report.xml", case("t"), at=stamp)).stderr
    assert cli.rows("runs")[0]["started_at"] is None


@pytest.mark.parametrize(
    ("time", "expected"),
    [
        ("1.830,5", 1_830_500),
        ("1 830,5", 1_830_500),
        ("2e-3", 2),
        ("NaN", None),
        ("-1", None),
        ("inf", None),
    ],
)
def test_duration_spellings(cli, time, expected):
    cli.add(junit("report.xml", case("t", seconds=time)))
    assert cli.rows("results")[0]["duration_ms"] == expected


def test_an_escape_split_across_chunks_is_still_stripped(cli):
    for shift in range(6):
        padding = " " * (2**20 - 63 + shift)
        text = f'<testsuite>{padding}<testcase name="t{shift}"><failure message="aaaaaaaaa&#27;[1mred"/></testcase></testsuite>'
        cli.add(write("report.xml", text))
    assert {row["attempts"][0]["message"] for row in cli.rows("results")} == {"aaaaaaaaared"}


@pytest.mark.parametrize(
    "odd", ["0.0005", None, "", "nan", "inf", "-1", "1e99", "1,830.5", "2147483.648"]
)
def test_a_column_of_durations_is_read_as_each_would_be_alone(odd):
    for texts in ([odd, "1.5"], ["1.5", odd], [odd]):
        assert durations_in_seconds(texts) == [duration(each, 1000) for each in texts]


def test_a_suite_that_changes_between_reports_does_not_keep_its_old_tests():
    def read(*cases):
        xml = "".join(f"<testcase {each}/>" for each in cases)
        stream = io.BytesIO(f'<testsuite name="shop">{xml}</testsuite>'.encode())
        tests = (each.test for each in junit_reader.read(stream, False).results)
        return [(each.file, each.title, each.line) for each in tests]

    assert read('name="a"', 'name="b"') == [("shop", "a", None), ("shop", "b", None)]
    assert read('name="b"', 'name="a"') == [("shop", "b", None), ("shop", "a", None)]
    assert read('name="b" line="3"', 'name="a"') == [("shop", "b", 3), ("shop", "a", None)]
    assert read('name="b" classname="Cart"') == [("Cart", "b", None)]
    assert read('name="b" file="cart.py"') == [("cart.py", "b", None)]
