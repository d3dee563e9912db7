import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from flaketui.cli.export import FORMATS, VIEW_NAMES
from flaketui.present.registry import VIEWS
from sample_db import generate
from tests.reports import ONE_RUN, SAMPLE, case, history, junit, write

RESULT = "test_id file title project browser os run commit branch started_at outcome duration_ms attempts"
CONTRACT = {
    "results": RESULT,
    "history": RESULT,
    "tests": "test_id file title verdict class evidence results flakes failures rate wasted_ms",
    "heatmap": "browser os results flakes failures",
    "errors": "signature family failures test_ids first_seen last_seen example",
    "runs": "run commit branch url started_at passed flaky failed skipped outage",
    "changes": "test_id title rate_before rate_after at commits",
    "plan": "test_id title action reason",
    "triage": "test_id file title browser status label confidence evidence owner trace",
}
HOSTILE = [
    "test_route[/api]",
    "=cmd|' /C calc'!A0",
    "<img src=x> **b** `c` [l](http://e.x) @team #12 a|b \\| _i_ &amp;",
]


def flaketui(*arguments, **variables):
    command = [sys.executable, "-X", "importtime", "-m", "flaketui", *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, env={**os.environ, **variables}, check=False
    )


@pytest.mark.parametrize("view", CONTRACT)
def test_the_json_contract(cli, view):
    document = cli.json("export", view, "--db", SAMPLE, "--format", "json", "--limit", 2)
    assert (document["view"], document["window"]["since"], len(document["rows"])) == (
        view,
        "30d",
        2,
    )
    assert set(CONTRACT[view].split()) <= document["rows"][0].keys()


def test_the_help_describes_every_view(cli):
    text = " ".join(cli("export", "--help").stdout.split())
    assert all(f"{view.name} {view.help}" in text for view in VIEWS.values())


@pytest.mark.parametrize("view", VIEW_NAMES)
@pytest.mark.parametrize("data", ["none", "one run", "no browser"])
def test_every_view_in_every_text_format(cli, view, data):
    reports = {
        "none": junit("e.xml"),
        "one run": ONE_RUN / "report.json",
        "no browser": junit("a.xml", case("a", "~"), at=None),
    }
    cli.add(reports[data])
    text = {
        name: cli("export", view, "--format", name).stdout
        for name in ("txt", "md", "json", "jsonl", "csv")
    }
    rows = json.loads(text["json"])["rows"]
    assert len(list(csv.DictReader(io.StringIO(text["csv"])))) == len(rows)
    assert view == "summary" or list(map(json.loads, text["jsonl"].splitlines())) == rows
    assert ("No results yet" in text["txt"]) == ("No results yet" in text["md"]) == (data == "none")


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "ctrf"])
def test_the_bytes_depend_on_the_data_and_options_alone(name):
    arguments = "export", "--db", SAMPLE, "--format", name
    one = flaketui(*arguments, PYTHONHASHSEED="1")
    other = flaketui(
        *arguments, PYTHONHASHSEED="2", TZ="Asia/Tokyo", LC_ALL="C", COLUMNS="40", NO_COLOR="1"
    )
    assert b"login" in one.stdout
    assert one.stdout == other.stdout
    assert (b" textual\n" in one.stderr) == (name == "svg")
    assert (b" plotext\n" in one.stderr) == (name == "txt")


@pytest.mark.parametrize("arguments", [["--help"], ["import", ONE_RUN / "junit.xml"]])
def test_help_and_import_load_no_interface(arguments):
    result = flaketui(*arguments)
    assert result.returncode == 0
    assert b" click\n" in result.stderr
    assert not any(name in result.stderr for name in (b" textual\n", b" rich\n"))


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["import", ONE_RUN / "junit.xml"],
        ["export", "trend", "--format", "json", "--db", SAMPLE],
        ["export", "tests", "--db", SAMPLE],
    ],
)
def test_plotext_is_not_loaded_without_a_chart(arguments):
    result = flaketui(*arguments)
    assert result.returncode == 0
    assert b" click\n" in result.stderr
    assert b"plotext" not in result.stderr


def test_with_no_terminal_the_explorer_points_to_export(cli):
    assert "flaketui export" in cli(code=2).stderr
    assert "No such command" in cli("exprot", code=2).stderr


def test_report_text_stays_text(cli):
    cli.add(junit("a.xml", *(case(name, "~", message=name) for name in HOSTILE)))
    assert all(name in cli("export", "tests").stdout for name in HOSTILE)
    cells = [
        cell
        for row in csv.reader(io.StringIO(cli("export", "tests", "--format", "csv").stdout))
        for cell in row
    ]
    assert f"'{HOSTILE[1]}" in cells

    html = MarkdownIt("gfm-like").render(cli("export", "tests", "--format", "md").stdout)
    table = ElementTree.fromstring(f"<body>{html}</body>").find("table")
    assert {element.tag for element in table.iter()} == {
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    names = [row[0].text for row in table.find("tbody")]
    assert sorted(name.replace("\u200b", "") for name in names) == sorted(
        f"shop.Test › {name}" for name in HOSTILE
    )
    assert not any("@team" in name or "#12" in name for name in names)

    picture = ElementTree.fromstring(cli("export", "--format", "svg").stdout)
    assert HOSTILE[0] in "".join(picture.itertext())


def test_the_suffix_chooses_the_format_and_a_database_is_never_overwritten(cli):
    cli.add(junit("a.xml", case("a")))
    assert cli("export", "tests", "-o", "out/tests.CSV").stdout == ""
    assert Path("out/tests.CSV").read_text().startswith("test_id,")
    assert "--format" in cli("export", "-o", "tests.xlsx", code=2).stderr
    assert "is a database" in cli("export", "--format", "txt", "-o", "flaketui.db", code=1).stderr
    assert len(cli.rows("tests")) == 1


@pytest.mark.parametrize(
    ("terms", "titles"),
    [
        ("LOGIN", ["login smoke", "login page"]),
        ("login !smoke", ["login page"]),
        ('"n p"', ["login page"]),
        ("verdict:flaky,broken", ["login smoke", "a::b"]),
        ("verdict:flaky verdict:stable", ["login smoke", "login page"]),
        ("!verdict:stable a::b", ["a::b"]),
        ("browser:safari", ["login smoke", "a::b", "login page"]),
        ("!browser:webkit", []),
        ("branch:pr-* class:isolated", ["login smoke"]),
    ],
)
def test_filters(cli, terms, titles):
    history(
        {"login smoke": ".~", "login page": "..", "a::b": "xx"}, browser="webkit", branches="ma"
    )
    assert list(cli.by_title("tests", "--filter", terms)) == titles


@pytest.mark.parametrize(
    "arguments",
    [
        ["--since", "1/2/2026"],
        ["--since", "soon"],
        ["--filter", "verdict:odd"],
        ["--limit", 0],
        ["nothing"],
    ],
)
def test_wrong_usage_exits_2(cli, arguments):
    assert cli("export", "--db", SAMPLE, *arguments, code=2).stdout == ""


def test_slowest(cli):
    history(
        {"a": "." * 20, "b": "-" * 19 + "."},
        seconds=lambda title, run: run + 1 if title == "a" else 3,
    )
    assert [(row["title"], row["results"], row["mean_ms"], row["p95_ms"], row["max_ms"]) for row in cli.rows("slow")] == [
        ("a", 20, 10_500, 19_000, 20_000), ("b", 1, 3000, 3000, 3000),
    ]  # fmt: skip


def test_the_sample_tells_its_stories(cli):
    def rows(view):
        return cli.json("export", view, "--db", SAMPLE, "--format", "json")["rows"]

    tests = {row["title"]: row for row in rows("tests")}
    assert tests["pays by card"]["where"] == "only on webkit"
    assert (tests["empty query"]["class"], tests["applies a coupon"]["verdict"]) == (
        "regressed",
        "recovered",
    )
    login = next(row for row in rows("changes") if row["title"] == "user login")
    assert (login["rate_before"], login["rate_after"]) == pytest.approx((0.10, 0.65), abs=0.05)
    assert len(login["commits"]) == 1
    assert sum(run["outage"] for run in rows("runs")) == 1
    timed_out = {
        test
        for row in rows("errors")
        if row["family"].startswith("Timeout")
        for test in row["test_ids"]
    }
    assert len(timed_out) == 12


def test_the_sample_is_what_its_generator_builds(cli):
    generate.build(Path("flaketui.db"))
    write("CODEOWNERS", (SAMPLE.parent / "CODEOWNERS").read_text())
    arguments = "export", "--format", "json", "--since", "all"
    assert cli(*arguments).stdout == cli(*arguments, "--db", SAMPLE).stdout
