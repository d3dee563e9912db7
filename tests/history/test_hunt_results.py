"""A hunt's stored answer in each view, and which failures it turns into flakes."""

import json
from pathlib import Path

import pytest
from mcp import Client

from flaketui.mcp.server import build_server
from flaketui.store import hunts
from flaketui.store.database import Store
from tests.explorer import explorer
from tests.hunting import shell
from tests.reports import HOUR, START, history, write

ERROR = "AssertionError: assert 'EUR' == 'USD'"
SENTENCE = "fails after `test_[/euros]`, which leaves `shop.currency` changed (test_a.py:2)"
PATCH = "--- a/test_a.py\n+++ b/test_a.py\n@@ -1 +1,300 @@\n" + "+restore(<b>)\n" * 300


def store_finding(cli, title="total", **fields):
    finding = {
        "cause": "order",
        "sentence": SENTENCE,
        "failing": {"failed": 10, "runs": 10},
        "control": {"failed": 0, "runs": 9},
        "errors": [ERROR],
        "state": [{"name": "shop.currency", "file": "test_a.py", "line": 2}],
        "patch": PATCH,
        "found_at": START + 100 * HOUR,
        **fields,
    }
    test_id = cli.by_title()[title]["test_id"]
    with Store.open(Path("flaketui.db")) as store:
        hunts.record_finding(store, test_id, json.dumps(finding))
    return test_id


@pytest.fixture
def broken():
    history({"total": "...xxxx", "other": "......."}, "abcdefg", messages=lambda *_: ERROR)


def test_every_export_gives_the_answer_even_when_verdicts_are_cached(cli, broken):
    store_finding(cli)
    assert SENTENCE in cli("triage").stdout
    assert "which leaves" in cli("triage", "--format", "md").stdout
    [row] = cli.json("triage", "--format", "json")["rows"]
    assert (row["status"], row["hunt"]["cause"]) == ("already-broken", "order")
    plan = cli.by_title("plan")["total"]
    assert (plan["action"], plan["hunt"]["patch"]) == ("quarantine", PATCH)
    assert SENTENCE in plan["reason"]
    facts = cli.json("explain", "total", "--facts")
    [fact] = [each for each in facts["facts"] if SENTENCE in each["text"]]
    assert fact["id"] in facts["causes"]["test_defect"]
    cli("export", "--format", "html", "-o", "report.html")
    page = Path("report.html").read_text()
    assert page.count(SENTENCE) >= 3
    assert "+restore(&lt;b&gt;)" in page


async def test_an_agent_reads_the_cause_and_the_whole_patch(cli, broken):
    store_finding(cli)
    async with Client(build_server(Path("flaketui.db"), Path.cwd())) as client:
        [row] = (await client.call_tool("get_hunt_results", {})).structured_content["rows"]
    assert (row["title"], row["cause"], row["same_error"]) == ("total", "order", True)
    assert row["state"] == [{"name": "shop.currency", "file": "test_a.py", "line": 2}]
    assert row["patch"] == PATCH


@pytest.mark.parametrize(
    "fields",
    [
        {"cause": "always", "control": {"failed": 0, "runs": 0}},
        {"cause": "unknown"},
        {"errors": ["KeyError: 'region'"]},
        {"errors": []},
        {"found_at": START + HOUR},
        {"found_at": None},
        {"sentence": None},
    ],
    ids=["always", "unknown", "other error", "no error", "broke later", "no time", "damaged"],
)
def test_a_hunt_that_proves_nothing_about_these_failures_excuses_none(cli, broken, fields):
    store_finding(cli, **fields)
    assert "--force" in cli("quarantine", "add", "total", code=1).stderr
    assert cli.by_title("plan")["total"]["action"] == "fix"


def test_a_later_failure_with_another_error_is_not_given_the_cause(cli):
    history({"total": "...xxxx"}, "abcdefg", messages=lambda _, run: [ERROR, "KeyError"][run == 6])
    store_finding(cli)
    assert cli.json("triage", "--format", "json")["rows"][0]["hunt"] is None
    assert cli.json("triage", "--run", "5", "--format", "json")["rows"][0]["hunt"]
    assert "reproduced another error" in cli("quarantine", "add", "total", code=1).stderr
    assert SENTENCE not in json.dumps(cli.json("explain", "total", "--facts"))


def test_a_cause_that_was_fixed_excuses_nothing(cli, broken):
    test_id = store_finding(cli)
    with Store.open(Path("flaketui.db")) as store:
        hunts.record_verification(store, test_id, hunts.Verified(START, "0 of 6"))
    cli("quarantine", "add", "total", code=1)
    assert "A hunt found" not in cli("triage").stdout


@pytest.fixture
def hunted(cli, lean_pytest):
    write("test_a.py", "S = []\ndef test_spoils(): S.append(1)\ndef test_it(): assert not S\n")
    for number in range(3):
        shell(f"pytest --junitxml=r{number}.xml")
        cli.add(f"r{number}.xml", "--run-id", number)
    assert "broken, not flaky" in cli("quarantine", "add", "test_it", code=1).stderr
    cli("hunt", "test_it")


def test_a_real_hunt_lets_the_test_be_quarantined_also_as_older_releases_stored_it(cli, hunted):
    test_id = cli.by_title()["test_it"]["test_id"]
    with Store.open(Path("flaketui.db")) as store:
        finding = json.loads(hunts.hunt_for(store, test_id).finding)
        old = {key: e for key, e in finding.items() if key not in ("found_at", "state", "patch")}
        assert cli.by_title("plan")["test_it"]["action"] == "quarantine"
        hunts.record_finding(store, test_id, json.dumps(old))
    cli("quarantine", "add", "test_it")
    assert "fails after `test_spoils`" in cli("quarantine", "list").stdout
    assert "hides a breakage" not in cli("run", "--", "pytest").stderr


async def test_the_explorer_shows_the_stored_answer(hunted):
    async with explorer(size=(200, 50)) as ui:
        assert "A hunt found that it fails after" in await ui.press("slash", *"test_it", "enter")
        page = await ui.press("H")
        assert "Press enter to start" in page
        assert "A hunt found that it fails after `test_spoils`" in page
