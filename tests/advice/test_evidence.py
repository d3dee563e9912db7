"""What a model is sent: the evidence, its size, and source only where that is allowed."""

import json
from pathlib import Path

import pytest

from flaketui.advice.fact import MAX_BYTES, Facts
from flaketui.advice.model_client import Model, may_send_source
from tests.drafts import draft
from tests.reports import SAMPLE, history, junit, write
from tests.reports import case as junit_case

TOAST = """\
TimeoutError: locator.click: Timeout 5000ms exceeded.
Call log:
  - waiting for getByRole('button', { name: 'Save' })
    2 × waiting for element to be visible, enabled and stable
      - <div class="toast">Welcome back</div> intercepts pointer events
    - retrying click action
      - waiting 100ms
      - <div class="toast">Welcome back</div> intercepts pointer events

  4 |   const marker = 'only in the source';
> 5 |   await page.getByRole('button', { name: 'Save' }).click();
"""
PASSWORD, FROM_ENV = "made-up-Lk40x", "zq81-made-up-77"
SOURCE = f"""\
def test_total():
    password = "{PASSWORD}"
    basket = open_basket("{FROM_ENV}")
    assert basket.total == 16
"""


def _texts(document):
    return "\n".join(fact["text"] for fact in document["facts"])


def _sent(model):
    return json.loads(model.requests[-1].body["messages"][1]["content"])


@pytest.fixture
def broken(cli, git):
    """A commit has broken a test, whose source holds two secrets."""
    write(".env", f"SHOP_TOKEN={FROM_ENV}")
    write("test_cart.py", SOURCE)
    message = "assert 18 == 16\n\n>       assert basket.total == 16\n\ntest_cart.py:9: Error"
    for run, mark in enumerate("......xxxxxx"):
        if run in (0, 6):
            write("app.py", f'SHIPPING = {run}\napi_key = "{PASSWORD}{run}"\n')
            write("settings.json", f'{{"private": {run}}}')
            git("add", "app.py", "test_cart.py", "settings.json")
            git("commit", "-qm", f"Charge {run} for shipping")
        result = junit_case("test_total", mark, message=message, classname="test_cart")
        report = junit("report.xml", result, at=f"2026-01-{run + 1:02}T10:00:00Z", name="pytest")
        cli.add(report, "--commit", git("rev-parse", "HEAD"), "--branch", "main", "--run-id", run)


def test_the_call_log_is_a_fact_without_its_repeats_or_the_source(cli):
    history({"saves": "..~" * 4}, messages=lambda *_: TOAST)
    facts = cli.json("explain", "saves", "--facts")["facts"]
    [log] = [each["text"] for each in facts if "call log" in each["text"]]
    assert log.count('<div class="toast">Welcome back</div> intercepts pointer events') == 1
    assert "only in the source" not in json.dumps(facts)


def test_the_samples_race_is_among_its_facts(cli):
    found = cli.json("explain", "user login", "--facts", "--db", SAMPLE)
    assert "The diagnosis is stale_response" in _texts(found)
    assert "GET /api/session" in found["experiments"][0]["request"]


def test_a_local_model_gets_the_source_and_the_diff_redacted(cli, broken, model, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"{model.url}/proxy")
    monkeypatch.setenv("NO_PROXY", "")
    monkeypatch.delenv("no_proxy", raising=False)
    assert "with source code" in cli("explain", "test_total").stderr
    sent = _texts(_sent(model))
    assert "test_cart.py:4:" in sent
    assert ">     assert basket.total == 16" in sent
    assert "-SHIPPING = 0" in sent
    assert "+SHIPPING = 6" in sent
    assert [each for each in (PASSWORD, FROM_ENV, "private") if each in sent] == []
    # A proxy would have been given the whole address.
    assert model.requests[0].path == "/v1/chat/completions"


def test_source_is_held_back_unless_the_environment_allows_it(cli, broken, model, monkeypatch):
    monkeypatch.setenv("FLAKETUI_AI_MODEL", "large:120b-cloud")
    write(".env", "FLAKETUI_AI_SEND_SOURCE=1")
    cli("explain", "test_total")
    plain = cli.json("explain", "test_total", "--facts")
    for document in (_sent(model), plain):
        assert "open_basket" not in _texts(document)
        assert "SHIPPING" not in _texts(document)
    citing = json.dumps(draft(facts=["F1", f"F{len(plain['facts']) + 1}"]))
    assert "not a fact" in cli("explain", "test_total", "--check", "-", input=citing, code=1).stderr

    monkeypatch.setenv("FLAKETUI_AI_SEND_SOURCE", "1")
    cli("explain", "test_total")
    assert _sent(model)["facts"][: len(plain["facts"])] == plain["facts"]
    assert "open_basket" in cli("explain", "test_total", "--check", "-", input=citing).stdout


def test_a_report_cannot_name_a_file_that_is_not_code(cli, monkeypatch):
    monkeypatch.setenv("FLAKETUI_AI_SEND_SOURCE", "1")
    Path("notes.txt").write_text("my diary")
    cli.add(junit("r.xml", junit_case("reads", "x", message="notes.txt:1", classname="notes.txt")))
    assert "diary" not in cli("explain", "reads", "--facts").stdout


@pytest.mark.parametrize(
    ("host", "setting", "allowed"),
    [
        ("localhost:11434", "", True),
        ("[::1]:8080", "", True),
        ("localhost:11434", "0", False),
        ("localhost.example.com", "", False),
        ("127.0.0.1@example.com", "", False),
        ("192.0.2.7", "", False),
        ("example.com", "1", True),
    ],
)
def test_only_this_machine_gets_source_by_default(host, setting, allowed):
    model = Model(f"http://{host}/v1", "any")
    assert may_send_source({"FLAKETUI_AI_SEND_SOURCE": setting}, model) is allowed


def test_too_many_facts_are_cut_to_size_and_keep_their_ids():
    facts = Facts("a test")
    for number in range(60):
        facts.add(f"On system {number} it failed in 3 of 40 results.")
    for kind in ("evidence", "source") * 5:
        facts.add("誤" * 3000, "timing", kind=kind)
    sent = facts.to_send(with_source=True).listed
    assert MAX_BYTES - 1100 < sum(each.size for each in sent) <= MAX_BYTES
    assert {"F1", "F61", "F62"} <= {each.id for each in sent}
