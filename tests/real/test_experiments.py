"""A draft's experiment, run by real pytest and real Playwright."""

import json
import os
import shutil
from pathlib import Path

from tests.drafts import GOOD, draft
from tests.explorer import explorer
from tests.hunting import POLLUTER, VICTIM, copy_the_shop, files
from tests.real.running import HERE, shell
from tests.reports import ROOT


def _pollute(cli):
    """The last command leaves the polluter out, so an experiment has to use another."""
    copy_the_shop()
    for tests in (VICTIM, f"{POLLUTER} {VICTIM}", "tests/test_search.py " + VICTIM):
        shell(f"flaketui run -- pytest {tests}", code=None)


def _after(test):
    return draft(experiment={"kind": "after", "test": test})


def test_a_polluter_is_confirmed_and_a_bystander_is_refuted(cli, lean_pytest):
    _pollute(cli)
    before, verdicts = files(), cli.rows("tests")
    run = ("explain", "test_total", "--check", "-", "--run")

    found = cli.json(*run, "--format", "json", input=json.dumps(_after("test_switch_currency")))
    advisory = found["advisory"]
    assert (advisory["status"], advisory["explanation"]) == ("confirmed", GOOD)
    assert advisory["failing"]["failed"] == advisory["failing"]["runs"] >= 5
    assert advisory["control"]["failed"] == 0 < advisory["control"]["runs"]

    text = cli(*run, input=json.dumps(_after("test_finds_nothing"))).stdout
    assert text.startswith("Status: refuted.")
    assert GOOD not in text
    assert (files(), cli.rows("tests")) == (before, verdicts)


async def test_enter_runs_the_experiment_in_the_explorer(cli, lean_pytest, model):
    _pollute(cli)
    async with explorer() as ui:
        await ui.press("/", *"test_total", "enter")
        for test, status in (
            ("test_switch_currency", "confirmed"),
            ("test_finds_nothing", "refuted"),
        ):
            model.replies = [_after(test)]
            for key, words in (("a", "Status: untested"), ("enter", f"Status: {status}")):
                await ui.press(key)
                await ui.app.workers.wait_for_complete()
                await ui.app.settled()
                assert words in ui.screen
            assert (GOOD in ui.screen) == (status == "confirmed")
            await ui.press("escape")


def test_a_late_request_is_confirmed_in_a_browser(cli, monkeypatch):
    results = shutil.ignore_patterns("test-results", "report.json")
    shutil.copytree(ROOT / "benchmarks" / "races", ".", ignore=results, dirs_exist_ok=True)
    shutil.copytree("shop", ".", dirs_exist_ok=True)
    config = Path("playwright.config.js")
    config.write_text(config.read_text().replace("../config", "./config"))
    for app in ("office", "school", "shop", "travel"):
        shutil.rmtree(app)
    Path("node_modules").symlink_to(HERE / "node_modules")
    monkeypatch.setenv("CHROMIUM", shutil.which("chromium"))
    monkeypatch.setenv("PATH", str(HERE / "node_modules" / ".bin"), prepend=os.pathsep)
    shell("playwright test -g 'lists past orders'")
    cli.add("report.json")
    # Left as it is, the server would make the first trial of every launch lose its race.
    server = Path("server.js")
    server.write_text(
        server.read_text().replace("first('orders')", "false").replace("pause(1500)", "pause(400)")
    )

    facts = cli.json("explain", "past orders", "--facts")
    [delay] = [each for each in facts["experiments"] if each["kind"] == "delay"]
    assert "GET /api/orders" in delay["request"]
    given = draft(
        "The test counts the rows before `GET /api/orders` is answered.",
        facts=[each["id"] for each in facts["facts"]],
        experiment={"kind": "delay", "request": "GET /api/orders", "milliseconds": 1800},
    )
    text = cli("explain", "past orders", "--check", "-", "--run", input=json.dumps(given)).stdout
    assert "Status: confirmed. Run with `GET /api/orders` held back for 1,800 ms, it failed" in text


async def test_an_experiment_can_be_left_running_and_stopped(cli, lean_pytest, model):
    _pollute(cli)
    model.replies = [_after("test_switch_currency")]
    async with explorer() as ui:
        await ui.press("/", *"test_total", "enter", "a")
        await ui.app.workers.wait_for_complete()
        await ui.app.settled()
        assert "Experimenting" in await ui.press("enter", "escape")
        assert "Running the experiment" in await ui.press("a")
        await ui.press("enter")
        await ui.app.workers.wait_for_complete()
        await ui.app.settled()
        assert "Status: untested. The experiment was stopped." in ui.screen
        assert len(model.requests) == 1
