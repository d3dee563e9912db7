import pytest

from tests.reports import case, junit, write


def _read(cli, *cases, **attributes):
    cli.add(junit("report.xml", *cases, **attributes))
    return [(row["title"], row["outcome"], len(row["attempts"])) for row in cli.rows("results")]


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ("x.", [("t", "flaky", 2)]),
        ("xx", [("t", "failed", 2)]),
        ("..", [("t", "passed", 1), ("t #2", "passed", 1)]),
        (".x", [("t", "passed", 1), ("t #2", "failed", 1)]),
        (".x.", [("t", "passed", 1), ("t #2", "failed", 1), ("t #3", "passed", 1)]),
    ],
)
def test_a_repeated_name_is_a_retry_only_after_a_failure(cli, marks, expected):
    assert _read(cli, *(case("t", mark) for mark in marks)) == expected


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
