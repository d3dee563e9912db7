"""One cause that fails many tests is found once, and makes none of them flaky."""

import random

import pytest

from flaketui.times import DAY
from tests.reports import START, case, junit

LAUNCH = 'Error: browserType.{}: Unsupported chromium channel "beta"'
CALLS = ("launch", "connect", "launchPersistentContext")


def nights(cli, count, error_of, size=200, files=20, branches=None):
    """`error_of(test, night)` gives a failure's message, or None for a pass."""
    for night in range(count):
        errors = [error_of(test, night) for test in range(size)]
        cases = (
            case(
                f"t{test}", "x" if error else ".", message=error or "", classname=f"f{test % files}"
            )
            for test, error in enumerate(errors)
        )
        junit("r.xml", *cases, at=START + night * DAY)
        branch = branches[night] if branches else "main"
        cli.add("r.xml", "--run-id", night, "--commit", f"{night:07}c", "--branch", branch)


def triaged(cli, *arguments):
    return cli.json("triage", "--format", "json", *arguments)["rows"]


def launch_breaks(first, last):
    return lambda test, night: (
        test < 120 and first <= night <= last and LAUNCH.format(CALLS[test % 3])
    )


def test_a_sudden_break_is_one_incident_whichever_call_reports_it(cli):
    nights(cli, 14, launch_breaks(4, 10))
    [found] = cli.rows("incidents")
    assert (found["error"], found["tests"]) == ('Unsupported chromium channel "beta"', 120)
    assert (found["first_run"], found["last_run"], found["open"]) == ("4", "10", False)
    assert [each["commit"] for each in found["suspects"]] == ["0000004c"]
    assert len(cli.rows("tests", "--filter", f"incident:{found['id']}")) == 120


def test_triage_reports_it_once_as_new_and_later_as_already_broken(cli):
    nights(cli, 5, launch_breaks(4, 99))
    rows, [found] = triaged(cli), cli.rows("incidents")
    assert (found["open"], found["ended_at"]) == (True, None)
    assert {(row["status"], row["incident"]) for row in rows} == {("new", found["id"])}
    assert (len(rows), len({row["label"] for row in rows})) == (120, 1)
    text = cli("triage").stdout.splitlines()
    assert len(text) < 12
    assert any("(0000004), 120 tests fail: Unsupported chromium channel" in line for line in text)
    assert "t119" in cli("triage", "--filter", f"incident:{found['id']}").stdout
    assert cli("triage", "--format", "md").stdout.count("Unsupported") == 1

    nights(cli, 9, launch_breaks(4, 99))
    assert {(row["status"], row["incident"]) for row in triaged(cli)} == {
        ("already-broken", found["id"])
    }


def test_an_error_that_strikes_different_tests_each_night_makes_none_flaky(cli):
    chance = random.Random(1).random

    def error_of(test, night):
        if test == 0:
            return night % 3 == 1 and "assert 1 == 2"
        return (
            night > 2
            and chance() < 0.07
            and "TypeError: Cannot read properties of null (reading 'size')"
        )

    nights(cli, 25, error_of)
    [found] = cli.rows("incidents")
    assert (found["kind"], found["open"]) == ("wandering", True)
    troubled = [row for row in cli.rows("tests") if row["verdict"] != "stable" or row["conditions"]]
    assert [row["title"] for row in troubled] == ["t0"]
    assert {row["status"] for row in triaged(cli) if row["title"] != "t0"} == {"already-broken"}


def test_two_short_breaks_do_not_make_their_tests_flaky(cli):
    nights(cli, 20, lambda test, night: test < 12 and night in (5, 13) and LAUNCH.format("launch"))
    assert len(cli.rows("incidents")) == 2
    assert {row["verdict"] for row in cli.rows("tests")} == {"stable"}


@pytest.mark.parametrize(
    "message",
    [
        "Test timeout of 30000ms exceeded.",
        "Error: expect(locator).toHaveText(expected) failed\n\nLocator: getByTestId('{}')",
    ],
)
def test_timeouts_and_unrelated_assertions_are_not_one_cause(cli, message):
    nights(cli, 12, lambda test, night: test < 15 and night > 3 and message.format(chr(97 + test)))
    assert cli.rows("incidents") == []


def test_one_assertion_that_begins_to_fail_in_many_tests_at_once_is_one_cause(cli):
    message = "Error: expect(locator).toBeVisible() failed\n\nLocator: getByText('Signed in')"
    nights(cli, 12, lambda test, night: test < 15 and night > 3 and message)
    assert [each["tests"] for each in cli.rows("incidents")] == [15]


def test_a_class_whose_set_up_flakes_is_flaky_and_no_incident(cli):
    message = "IOException: Could not start the mini cluster"
    nights(cli, 24, lambda test, night: test % 20 == 0 and night % 5 == 3 and message, size=300)
    assert cli.rows("incidents") == []
    assert cli.by_title()["t0"]["verdict"] == "flaky"


def test_a_worse_incident_hides_one_without_ending_it(cli):
    def error_of(test, night):
        return launch_breaks(6, 12)(test, night) or (
            test < 12 and "Error: Method is not implemented"
        )

    nights(cli, 16, error_of)
    assert [(each["tests"], each["open"]) for each in cli.rows("incidents")] == [
        (12, True),
        (120, False),
    ]


def test_an_outage_is_an_incident(cli):
    nights(
        cli,
        9,
        lambda test, night: test < 90 and night in (4, 5) and "connect ECONNREFUSED 10.0.0.1:80",
    )
    [found] = cli.rows("incidents")
    assert (found["kind"], found["tests"], found["suspects"]) == ("outage", 90, [])
    assert {(row["status"], row["incident"]) for row in triaged(cli, "--run", 5)} == {
        ("outage", found["id"])
    }


def test_a_branch_that_stops_the_server_stays_new_on_every_push(cli):
    refused = "connect ECONNREFUSED 127.0.0.1:3000"
    nights(
        cli,
        7,
        lambda test, night: test < 90 and night > 3 and refused,
        branches=["main"] * 4 + ["topic"] * 3,
    )
    assert {row["status"] for run in (4, 6) for row in triaged(cli, "--run", run)} == {"new"}
    assert {row["label"] for row in triaged(cli)} == {"needs_review"}
    assert [each["branch"] for each in cli.rows("incidents")] == ["topic"]


def test_a_branch_is_excused_for_the_trunks_incident(cli):
    nights(cli, 7, launch_breaks(4, 99), branches=["main"] * 6 + ["topic"])
    [found] = cli.rows("incidents")
    assert {(row["status"], row["incident"]) for row in triaged(cli)} == {
        ("already-broken", found["id"])
    }
