import random

import pytest

from flaketui.times import DAY, HOUR
from tests.reports import START, history, playwright


def _outages(cli):
    return [int(run["run"]) for run in reversed(cli.rows("runs")) if run["outage"]]


def _suite(size, runs, failing, mark="x"):
    return {
        f"t{test}": "".join(mark if failing(test, run) else "." for run in range(runs))
        for test in range(size)
    }


@pytest.mark.parametrize("usual_failures", ["the same tests", "any tests"])
def test_collapses_in_a_suite_that_is_never_green(cli, usual_failures):
    rng = random.Random(3)
    failed = []
    for rate in (79, 81, 31, 77, 45, 56, 79, 79, 87, 0):
        broken = 13 if usual_failures == "the same tests" else 0
        failed.append({*range(broken), *rng.sample(range(broken, 100), 100 - rate - broken)})
    history(_suite(100, 10, lambda test, run: test in failed[run]), step=DAY)
    assert _outages(cli) == [2, 4, 5, 9]


@pytest.mark.parametrize("mark", "x~")
def test_an_outage_shows_its_error_and_stays_out_of_the_rates(cli, mark):
    history(
        _suite(40, 12, lambda test, run: run in (3, 8) and test < 14, mark),
        messages=lambda title, run: f"connect ECONNREFUSED 10.0.0.{run}:54{title[1:]}",
    )
    assert _outages(cli) == [3, 8]
    assert {run["error"] for run in cli.rows("runs") if run["outage"]} == {
        "connect ECONNREFUSED <host>:…"
    }
    assert {(row["verdict"], row["results"], row["failures"]) for row in cli.rows("tests")} == {
        ("stable", 10, 0)
    }
    assert sum(row["outage"] for row in cli.rows("history", "--test", "t0")) == 2
    assert [run["outage"] for run in cli.rows("runs", "--filter", "t39 run:3")] == [True]


def test_a_small_suite_has_no_outage(cli):
    history({"a": ".x..x.x.", "b": ".x.x..x.", "c": "........"})
    assert _outages(cli) == []


def test_long_broken_tests_are_no_outage(cli):
    history(_suite(40, 30, lambda test, run: test < 15 or (test < 30 and run >= 20)))
    assert _outages(cli) == []
    assert cli.by_title()["t20"]["class"] == "regressed"


def test_a_pull_request_that_keeps_breaking_the_suite_is_no_outage(cli):
    history(_suite(20, 10, lambda test, run: run in (4, 7) and test < 10), branches="mmmmammamm")
    assert _outages(cli) == []


def test_the_runner_failing_is_an_outage_but_a_late_error_is_not(cli):
    cli.add(playwright("0.json", {}, errors=["Error: webServer did not start"]), "--run-id", 0)
    cli.add(
        playwright("1.json", {"a": "."}, START + HOUR, errors=["Error in teardown"]), "--run-id", 1
    )
    assert _outages(cli) == [0]
    assert cli.rows("runs")[1]["error"] == "Error: webServer did not start"


def _own_error(title, _):
    return f"the {chr(97 + int(title[1:]))} widget is wrong"


@pytest.mark.parametrize(
    ("failing", "branches", "verdict"),
    [(range(8, 12), None, "broken"), ([6], "mmmmmmammmmm", "stable")],
)
def test_unrelated_errors_that_last_or_are_on_a_branch_are_the_codes(
    cli, failing, branches, verdict
):
    history(
        _suite(25, 12, lambda test, run: test < 8 and run in failing),
        branches=branches,
        messages=_own_error,
    )
    assert (_outages(cli), cli.by_title()["t0"]["verdict"]) == ([], verdict)


@pytest.mark.parametrize(("size", "struck", "runs"), [(40, 16, range(8, 15)), (4, 4, [3, 9, 15])])
def test_refused_connections_make_a_long_outage_or_one_in_a_small_suite(cli, size, struck, runs):
    suite = _suite(size, 24, lambda test, run: test < struck and run in runs)
    history(suite, messages=lambda *_: "connect ECONNREFUSED 10.0.0.1:80", step=2 * HOUR)
    assert (_outages(cli), cli.rows("changes")) == (list(runs), [])
