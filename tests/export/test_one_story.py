"""Cases in which two views once disagreed, and the filter terms that choose a view's own rows."""

import re

import pytest

from flaketui.times import DAY
from tests.generated import INCIDENT_ERROR, nightly_history
from tests.reports import history


def in_two_browsers(chromium, firefox):
    history(chromium, browser="chromium", step=DAY)
    history(firefox, browser="firefox", step=DAY)


def events(cli):
    rows = cli.json("export", "digest", "--format", "json")["rows"]
    return {(row["title"], row["event"]) for row in rows}


def test_the_digest_names_what_broke_in_its_week_and_nothing_older(cli):
    in_two_browsers(
        {
            "skipped last week": "..." + "x" * 11 + "-" * 7 + "x" * 7,
            "second browser": "x" * 28,
            "last night": "." * 27 + "x",
            "added": " " * 24 + "xxxx",
        },
        {"second browser": "." * 24 + "xxxx"},
    )
    assert events(cli) == {
        ("second browser", "broke"),
        ("last night", "maybe-broke"),
        ("added", "new-failing"),
    }
    assert "second browser: 26 Mar on firefox" in cli("export", "digest").stdout


def test_a_test_that_is_flaky_in_one_browser_and_broken_in_another(cli):
    in_two_browsers({"pays": "." * 5 + "x" * 25}, {"pays": "~.........." * 2 + "~......."})
    text = cli("export", "tests").stdout
    assert "1 flaky · 1 broken" in text
    assert re.search(r"broken \+ flaky +3/30 .* firefox ", text)
    assert cli.by_title()["pays"]["where"] is None


@pytest.mark.parametrize(
    ("other_browser", "marks", "said", "may_be_fixed"),
    [
        ("~" + "." * 19, "xxx.xxxx.xxxxx.xxxxx", "Mostly fails: 17 of 20", False),
        ("." * 20, "xxx.xxxx.xxxx.xxxxx.", "Mostly fails: 16 of 20", False),
        ("." * 20, "xx.xxx.xxx.xxx......", "11 of 14 results (79%) on firefox, and then", True),
    ],
)
def test_mostly_fails_never_stands_above_fixed(cli, other_browser, marks, said, may_be_fixed):
    in_two_browsers({"pays": other_browser}, {"pays": marks})
    text = cli("export", "tests", "--test", "pays").stdout
    assert said in text
    assert ("Fixed?" in text) == may_be_fixed
    assert cli.by_title("plan")["pays"]["action"] == ("watch" if may_be_fixed else "fix")


@pytest.mark.parametrize(
    ("marks", "at_peak"),
    [("." * 10 + "x" * 18, True), ("x" * 28, False), ("." * 10 + "x" * 14 + "....", False)],
)
def test_fewer_flakes_are_not_better_while_failures_stand_at_their_peak(cli, marks, at_peak):
    broken = {f"breaks {name}": marks for name in "abc"}
    history({"flakes": "~." * 10 + "." * 8, **broken}, step=DAY)
    text = cli("export", "digest").stdout
    assert ("3 in the newest trunk run, up from 0 on 11 Mar" in text) == at_peak
    assert ("better" in text) != at_peak


def test_error_chooses_the_failures_that_hold_the_text(cli):
    history(
        {"pays": ".x.x", "ships": "...x", "lists": "...."},
        messages=lambda title, run: "Disk full" if (title, run) == ("pays", 1) else "Took 31 ms",
    )
    terms = "--filter", 'error:"DISK full"'
    assert list(cli.by_title("tests", *terms)) == ["pays"]
    assert [row["example"] for row in cli.rows("errors", *terms)] == ["Disk full"]
    assert [row["run"] for row in cli.rows("results", *terms)] == ["1"]
    assert cli.rows("triage", *terms) == []
    assert sorted(cli.by_title("tests", "--filter", "!error:disk")) == ["lists", "ships"]
    [masked] = (row["family"] for row in cli.rows("errors") if "Took" in row["family"])
    assert sorted(cli.by_title("triage", "--filter", f'error:"{masked}"')) == ["pays", "ships"]


def test_incidents_are_chosen_by_their_id_or_their_error(cli):
    nightly_history(seed=0)
    [incident] = (row for row in cli.rows("incidents") if INCIDENT_ERROR in row["error"])
    for terms in (f"incident:{incident['id']}", 'error:"browser channel"'):
        assert cli.rows("incidents", "--filter", terms) == [incident]
    assert INCIDENT_ERROR in cli("export", "changes", "--filter", "change:broke").stdout
    assert INCIDENT_ERROR not in cli("export", "changes", "--filter", "change:fixed").stdout


def test_a_mistyped_term_gets_advice(cli):
    history({"pays": "."})
    assert "choose from broke" in cli("export", "--filter", "change:broken", code=2).stderr
    assert "brwser: is not a key" in cli("export", "tests", "--filter", "brwser:webkit").stdout
