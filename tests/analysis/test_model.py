"""What the model makes of histories that real projects have."""

import itertools
import re

import numpy as np
import pytest

from benchmarks import backtest
from flaketui.analysis import rates
from flaketui.times import DAY
from tests.reports import ROOT, history

PASSES = "." * 20


def _changes(cli, *arguments):
    return [row["kind"] for row in reversed(cli.rows("changes", *arguments))]


def test_steps_and_batches_give_what_the_plain_recursion_gives():
    histories = [b"." * 700 + b"xx.x", b"x", b"..~..xxxxxxx...", b"xX" * 9 + b"." * 33]
    fits = rates.fit_all(histories)
    for marks in histories:
        state = rates.FIRST_SEEN
        for mark in marks:
            state = state @ rates._jumps() * rates._likelihoods()[0][mark]
            state /= state.sum()
        assert fits[marks].fail_chance() == pytest.approx(state @ rates._jumps() @ rates.RATES)


def test_every_short_history_has_a_forecast():
    histories = [
        bytes(each) for size in (1, 4) for each in itertools.product(b".~xXbB?", repeat=size)
    ]
    chances = np.array([fit.fail_chance() for fit in rates.fit_all(histories).values()])
    assert ((chances > 0) & (chances < 1)).all()


@pytest.mark.parametrize(
    "marks", ["xxxxxx.xxxxxxxx.xxxxxxxxxxxx.x", "x.xxxxxxxxxxxx.xxxxx.xxxxxxxx."]
)
def test_a_test_that_mostly_fails_is_flaky_has_no_changes_and_is_to_be_fixed(cli, marks):
    history({"t": marks}, step=DAY)
    row = cli.by_title()["t"]
    assert (row["verdict"], _changes(cli)) == ("flaky", [])
    assert row["reason"].startswith(f"Mostly fails: {marks.count('x')} of 30 results")
    assert row["fail_chance"] > 0.7
    assert cli.by_title("plan")["t"]["action"] == "fix"


@pytest.mark.parametrize(
    ("passes", "verdict", "changes"), [(1, "broken", []), (3, "recovered", ["fixed"])]
)
def test_one_pass_after_twenty_failures_is_no_fix(cli, passes, verdict, changes):
    history({"t": "x" * 20 + "." * passes})
    assert (cli.by_title()["t"]["verdict"], _changes(cli)) == (verdict, changes)


def test_a_mended_breakage_does_not_make_a_flake_one_that_mostly_fails(cli):
    history({"t": "x" * 30 + "...~...~.."})
    assert cli.by_title()["t"]["reason"].startswith("Proven: 2 passes on retry")


def test_forecasts_follow_the_history(cli):
    tests = {"clean": PASSES * 2, "rare": "....x....." * 4, "half": "x..xx.x." * 5, "red": "x" * 40}
    history({**tests, "retried": "~..~~.~." * 5})
    chance = {title: row["fail_chance"] for title, row in cli.by_title().items()}
    assert (
        chance["clean"] < 0.01 < chance["rare"] < 0.2 < chance["half"] < 0.7 < 0.95 < chance["red"]
    )
    assert chance["retried"] < 0.05


def test_a_test_that_breaks_twice_has_four_likely_changes(cli):
    history({"t": (PASSES + "x" * 6) * 2 + PASSES})
    assert _changes(cli) == ["broke", "fixed"] * 2
    assert all(0.9 < row["probability"] <= 1 for row in cli.rows("changes"))


def test_a_change_between_two_runs_of_one_commit_blames_none(cli):
    history({"t": "......xxxxxx"}, commits="abcdeff12345", step=DAY)
    assert [(row["kind"], row["commits"]) for row in cli.rows("changes")] == [("broke", [])]
    assert cli.by_title()["t"]["flakes"] == 0


def test_each_environment_has_its_verdict(cli):
    history({"t": "." * 10 + "x" * 20}, browser="chromium")
    history({"t": "..x.x" * 6}, browser="firefox")
    row = cli.by_title("tests", "--filter", "verdict:flaky")["t"]
    assert [(each["browser"], each["verdict"]) for each in row["environments"]] == [
        ("chromium", "broken"),
        ("firefox", "flaky"),
    ]
    assert row["reason"].endswith("on chromium; flaky on firefox, in 12 of 30 results.")
    assert (row["verdict"], row["where"], row["rate"]) == ("broken", None, 0.4)


def test_the_rate_is_that_of_where_it_fails(cli):
    history({"t": "~~.~.~~." * 4}, browser="chromium")
    history({"t": "." * 32}, browser="firefox")
    row = cli.by_title()["t"]
    assert (row["rate"], row["flakes"], row["results"]) == (0.625, 20, 64)
    assert "20/32" in cli("export", "tests").stdout


def test_never_passed_is_true_of_every_environment_and_of_all_time(cli):
    history({"never": "x" * 9, "here": "x" * 9, "once": "." + "x" * 8}, browser="webkit", step=DAY)
    history({"never": "x" * 9, "here": "." * 9}, browser="firefox", step=DAY)
    assert cli.by_title("tests", "--since", "3d")["once"]["class"] == "regressed"
    assert cli.by_title()["here"]["reason"] == "Failed in all 9 runs, only on webkit."


@pytest.mark.parametrize(
    "marks", ["..x...x..x....x.x.xxx.......x.", "..x..x.x..x...x..x...........", "x" * 30]
)
def test_the_window_does_not_change_what_is_known(cli, marks):
    history({"t": marks}, step=DAY)
    week, month = (cli.by_title("tests", "--since", since)["t"] for since in ("7d", "30d"))
    assert (week["verdict"], week["fail_chance"]) == (month["verdict"], month["fail_chance"])
    assert (week["results"], _changes(cli, "--since", "7d")) == (8, [])


def test_trouble_long_past_shows_only_in_a_window_that_holds_it(cli):
    history({"t": "..xxxx" + PASSES * 2}, step=DAY)
    verdicts = [cli.by_title("tests", "--since", since)["t"]["verdict"] for since in ("30d", "all")]
    assert verdicts == ["stable", "recovered"]


def test_a_flake_that_has_paused_before_is_not_recovered_by_another_pause(cli):
    history({"t": ("~~.~~" + "." * 35) * 3})
    assert cli.by_title()["t"]["verdict"] == "flaky"


@pytest.mark.real
def test_playwrights_real_nights(corpus):
    score = backtest.score(corpus / "history")
    measures = [name for name, part in score if part == "asked" and ", by" not in name]
    assert len(measures) == 7
    assert [name for name in measures if score[name, "right"] < 0.97 * score[name, "asked"]] == []
    assert score["Brier", "model"] <= score["Brier", "baseline"]


def test_the_worked_examples_are_what_the_model_says(cli):
    manual = (ROOT / "docs" / "verdicts.md").read_text("utf-8")
    examples = re.findall(r"(?m)^\| `([.x~]+)` \| `(\w+)` \| ([\d.]+) ", manual)
    history({marks: marks.rjust(30) for marks, _, _ in examples})
    rows = cli.by_title()
    assert len(examples) > 5
    assert examples == [
        (marks, rows[marks]["verdict"], f"{rows[marks]['fail_chance']:.2f}")
        for marks, *_ in examples
    ]
