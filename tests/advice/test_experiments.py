"""Which experiments a draft may propose, and how code marks their results."""

import json

import pytest

from tests.drafts import GOOD, draft
from tests.explorer import explorer
from tests.fake_runner import write_suite
from tests.reports import HOUR, SAMPLE, START, case, junit

ERROR = "ValueError: the basket is not empty"
DELAY = {"kind": "delay", "request": "GET /api/session", "milliseconds": 800}


def _check(cli, experiment, code):
    arguments = ("user login", "--db", SAMPLE, "--check", "-")
    return cli("explain", *arguments, input=json.dumps(draft(experiment=experiment)), code=code)


@pytest.mark.parametrize(
    ("experiment", "reason"),
    [
        ({"kind": "shell", "command": "touch ran"}, "Invalid value 'shell'"),
        ({"kind": "load", "command": "touch ran"}, "unknown field"),
        ("touch ran", "Expected `object`"),
        (DELAY | {"request": "GET /api/orders"}, "one in the facts: GET /api/session"),
        (DELAY | {"milliseconds": 600_000}, "<= 5000"),
        ({"kind": "after", "test": "--config=other.js"}, "no other test is named"),
        ({"kind": "after", "test": "user login"}, "no other test is named"),
        ({"kind": "clock", "time": "2099-01-01T00:00"}, "matching regex"),
        ({"kind": "listing", "order": "sorted"}, "its kind must be one of"),
    ],
)
def test_an_experiment_outside_the_closed_set_rejects_the_draft(cli, experiment, reason):
    assert reason in _check(cli, experiment, 1).stderr


def test_a_proposed_experiment_is_shown_and_not_run(cli):
    lines = _check(cli, DELAY, 0).stdout.splitlines()
    assert lines[1:3] == [
        "Status: untested. No experiment has been run.",
        "Experiment: run the test with `GET /api/session` held back for 800 ms.",
    ]


def test_a_draft_cannot_set_its_own_status(cli):
    prose = f"{GOOD}\n{' ' * 80}Beyond all doubt, settled."
    given = draft(prose, status="confirmed", failing={"failed": 9, "runs": 9})
    arguments = ("user login", "--db", SAMPLE, "--check", "-", "--format", "json")
    advisory = cli.json("explain", *arguments, input=json.dumps(given))["advisory"]
    assert (advisory["status"], advisory["failing"]["runs"]) == ("untested", 0)
    assert advisory["explanation"] == f"{GOOD} Beyond all doubt, settled."


@pytest.fixture
def victim(cli, fake_runner):
    for run, mark in enumerate(".~.~"):
        cases = (
            case("victim", mark, message=ERROR, classname="suite"),
            case("t3", classname="suite"),
        )
        cli.add(junit("r.xml", *cases, at=START + run * HOUR, name="pytest"))


AFTER = {"kind": "after", "test": "t3"}
SLOW = DELAY | {"request": "GET /a"}


@pytest.mark.parametrize(
    ("body", "experiment", "status", "words"),
    [
        (f"return 't3' in before and {ERROR!r}", AFTER, "confirmed", "failed 5 of 5 times"),
        (f"return 't4' in before and {ERROR!r}", AFTER, "refuted", "failed 0 of 10 times"),
        ("return 't3' in before and 'KeyError: 1'", AFTER, "refuted", "Another error ended 10"),
        (f"return chance() < 0.3 and {ERROR!r}", AFTER, "refuted", "The control failed"),
        (f"return {ERROR!r}", AFTER, "untested", "even without the condition"),
        ("return 'OSError: no database'", AFTER, "untested", "even without the condition"),
        ("return Outcome(None) if before else None", AFTER, "untested", "never reached"),
        ("syntax error here", AFTER, "untested", "could not run"),
        ("return None", AFTER | {"test": "gone"}, "untested", "no test named 'gone'"),
        ("return None", {"kind": "listing", "order": "sorted"}, "untested", "cannot run a test"),
        ("return None", DELAY, "untested", "never made that request"),
        ("return None", SLOW | {"milliseconds": 4000}, "untested", "too near the test's timeout"),
        (f"return setup.get(Delay) and {ERROR!r}", SLOW, "confirmed", "held back for 800 ms"),
        (
            f"return '23:59' in setup.get(Clock).start and {ERROR!r}",
            {"kind": "clock", "time": "23:59"}, "confirmed", "The control failed 0 of",
        ),
    ],
)  # fmt: skip
def test_only_a_fair_comparison_confirms_or_refutes(cli, victim, body, experiment, status, words):
    write_suite(body)
    found = cli.json(
        "explain", "victim", "--experiment", json.dumps(experiment), "--format", "json"
    )
    assert found["status"] == status
    assert words in found["reason"]


def test_running_out_of_time_refutes_nothing(cli, victim):
    write_suite("import time; time.sleep(0.3)")
    given = json.dumps(draft(experiment=AFTER))
    text = cli("explain", "victim", "--check", "-", "--run", "--budget", "2s", input=given).stdout
    assert "Status: untested. The time ran out" in text
    assert GOOD in text


def test_a_refuted_draft_is_left_out_of_json_too(cli, victim):
    write_suite("return None")
    given = json.dumps(draft(experiment=AFTER))
    result = cli("explain", "victim", "--check", "-", "--run", "--format", "json", input=given)
    assert json.loads(result.stdout)["advisory"]["status"] == "refuted"
    assert GOOD not in result.output


async def test_an_experiment_needs_the_tests_checkout(model):
    model.replies = [draft(experiment=DELAY)]
    async with explorer(SAMPLE) as ui:
        await ui.press("a")
        await ui.app.workers.wait_for_complete()
        await ui.app.settled()
        assert "auth.spec.ts is not in this project" in await ui.press("enter")
        assert "Status: untested" in ui.screen


async def test_enter_is_offered_only_for_an_experiment(model):
    async with explorer(SAMPLE) as ui:
        for reply in (draft(), draft(experiment=DELAY)):
            model.replies = [reply]
            await ui.press("a")
            await ui.app.workers.wait_for_complete()
            await ui.app.settled()
            assert "Status: untested" in ui.screen
            assert ("enter" in ui.screen) == ("experiment" in reply)
            await ui.press("escape")
