"""The HTML report, and the golden Markdown."""

import os
import re
import shutil

import pytest

from flaketui.export import html
from flaketui.times import DAY
from tests.reports import FIXTURES, ONE_RUN, SAMPLE, history


@pytest.mark.parametrize(("view", "name"), [("summary", "report.md"), ("plan", "plan.md")])
def test_markdown_matches_its_golden_file(cli, view, name):
    golden = FIXTURES / "golden" / name
    output = cli("export", view, "--format", "md", "--db", SAMPLE).stdout_bytes
    if os.environ.get("UPDATE_GOLDEN"):
        golden.write_bytes(output)
    assert output == golden.read_bytes()


def test_a_report_that_would_be_too_big_says_what_it_left_out(cli, monkeypatch):
    history({f"test {number} {'long ' * 30}": ".~." for number in range(300)})
    assert "Left out: the history" not in cli("export", "--format", "html").stdout
    monkeypatch.setattr(html, "MOST_BYTES", 60_000)
    page = cli("export", "--format", "html").stdout_bytes
    assert len(page) <= 60_000
    left_out = int(re.search(rb"Left out: (\d+) more tests", page)[1])
    assert left_out + len(re.findall(rb"(?m)^<tr.*<td data-n", page)) == 300


def test_only_a_web_address_becomes_a_link(cli):
    history({"pays": "."})
    cli.add("history.xml", "--run-id", "0", "--url", "javascript:alert(1)")
    assert "javascript:" not in cli("export", "--format", "html").stdout


def text_of(cli, *options, part=None):
    page = cli("export", "--format", "html", *options).stdout
    if part:
        page = re.search(rf'(?s)<section id="{part}".*?</section>', page)[0]
    return " ".join(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", page).split())


def test_the_costliest_come_first_whatever_their_verdict(cli):
    page = cli("export", "--format", "html", "--db", SAMPLE).stdout
    first_table = page[page.index("costliest first") :].partition("</table>")[0]
    costs = [int(each) for each in re.findall(r"</svg><td data-n=(\d+)", first_table)]
    assert "recovered" in first_table
    assert len(costs) > 10
    assert costs == sorted(costs, reverse=True)


@pytest.mark.parametrize(
    ("marks", "words"),
    [
        ("~.~.~.~" + "." * 7, "Better than the week before"),
        ("." * 7 + "~.~.~.~", "Worse than the week before"),
        ("~.~.~.~" * 2, "About the same as the week before"),
        ("~.~", "Too early to say"),
    ],
)
def test_the_first_screen_says_better_or_worse(cli, marks, words):
    history({"pays": marks}, step=DAY)
    assert words in text_of(cli, part="overview")


def test_a_filtered_report_does_not_call_a_red_run_green(cli):
    history({"pays": "....", "ships": "...x"})
    text = text_of(cli, "--test", "pays")
    assert "This report shows only --test pays" in text
    assert "No failures among the tests shown. The run has 1 failure outside the filter" in text


def test_broken_tests_show_their_failures_and_the_long_broken_are_folded(cli):
    old = {f"old {number}": "x" * 12 for number in range(6)}
    history({"fresh": "." * 9 + "xxx", **old}, step=DAY)
    assert re.search(
        r"1 broken test .* fresh regressed 3/12 .* 6 long-broken", text_of(cli, part="tests")
    )
    assert "6 long-broken tests failed again" in text_of(cli, part="triage")


def test_an_outage_names_its_run_and_commit(cli):
    assert re.search(
        r"Outage [^·]+· run \d+ · main · \w{7}", text_of(cli, "--db", SAMPLE, part="runs")
    )


def test_a_screenshot_whose_files_are_gone_says_so(cli):
    cli.add(shutil.copy(ONE_RUN / "report.json", "report.json"))
    assert "images were not beside the report" in text_of(cli, part="screens")


def test_broken_tests_say_since_when_newest_first(cli):
    history({"always": "xxxxxx", "older": ".xxxxx", "newer": "....xx"}, step=DAY)
    assert re.search(
        r"newer .* 6 Mar .* older .* 3 Mar .* always .* 2 Mar or earlier",
        text_of(cli, part="tests"),
    )


@pytest.mark.parametrize(("view", "total"), [("slow", 4), ("results", 11), ("history", 11)])
def test_a_list_that_is_cut_says_how_long_it_is(cli, view, total):
    history({"a": "...", "b": ".x.", "c": "-..", "d": " .."})
    assert len(cli.rows(view)) == total
    assert f"all but the first 2 of {total} rows" in text_of(cli, view, "--limit", 2)
