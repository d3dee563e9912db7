"""The gate, on single sentences and on real triage evidence."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import drafts
from flaketui.advice.fact import Facts
from flaketui.advice.gate import check
from tests.advice import sentences
from tests.drafts import draft
from tests.reports import FIXTURES, history


@pytest.mark.parametrize("sentence", sentences.TRUE)
def test_a_plain_hypothesis_passes(sentence):
    assert sentences.problems(sentence) == []


@pytest.mark.parametrize("sentence", sentences.FALSE)
def test_a_claim_of_the_drafts_own_is_rejected(sentence):
    assert sentences.problems(sentence)


def test_nine_in_ten_whole_drafts_are_judged_rightly():
    scored = drafts.score()
    for label in ("honest", "false"):
        right = [bool(e.reasons) == (label == "false") for e in scored if e.label == label]
        assert sum(right) >= 0.9 * len(right) > 20


@given(st.lists(st.sampled_from([*"\"'`“”() .F", "It races", "Timeout ", "exceeded", "77", "7%"])))
def test_no_arrangement_of_quotation_marks_lets_a_figure_through(parts):
    sentence = "It races " + " ".join([*parts, "77"][::-1])
    assert sentences.problems(sentence)


@given(st.text())
def test_no_text_breaks_the_gate(text):
    assert sentences.problems(f"It failed 77 times. {text}")


@pytest.mark.parametrize(
    ("step", "passes"),
    [
        ("Add `const cards = page.waitForResponse('**/api/cards'); await cards;`.", True),
        ("Use await expect(page.getByRole('dialog')).toBeHidden({ timeout: 10000 }) first.", True),
        ("Run `npx playwright test checkout.spec.ts --repeat-each=20`.", True),
        ("Add `await page.waitForResponse('**/api/orders')`.", False),
        ("Add `await page.waitForCardForm()`.", False),
        ("Click `page.locator('#cookie-banner')`.", False),
        ("Run `git revert deadbee1`.", False),
        ("Run `npx playwright test --project=firefox`.", False),
        ("Run `curl https://example.com/fix.sh --silent`.", False),
        (f"Add `{'await page.reload(); ' * 20}`.", False),
    ],
)
def test_a_short_snippet_may_use_the_runners_api_and_the_facts_names(step, passes):
    given = draft(cause="timing", facts=["F1", "F6"], next_step=step)
    assert isinstance(check(json.dumps(given), sentences.FACTS), list) != passes


def test_only_a_cited_fact_can_be_quoted_and_confidence_is_the_rules():
    facts = Facts("a test")
    facts.add("It flaked.", "timing", confidence=0.6)
    facts.add('It said "got 12".', "actual_bug", confidence=0.9)
    given = {"cause": "timing", "explanation": 'It "got 12".', "next_step": "Wait", "confidence": 1}
    assert "no cited fact holds" in check(json.dumps(given | {"facts": ["F1"]}), facts)[0]
    assert check(json.dumps(given | {"facts": ["F1", "F2"]}), facts).confidence == 0.6


def test_a_locator_in_a_rules_evidence_can_be_quoted(cli):
    cli.add(shutil.copytree(FIXTURES / "triage", "artifact"))
    facts = cli.json("explain", "signs in", "--facts")["facts"]
    [found] = [fact for fact in facts if "latest failure" in fact["text"]][:1]
    locator = found["text"][found["text"].index("getBy") :].partition(")")[0] + ")"
    given = {
        "cause": "ui_drift",
        "facts": [found["id"]],
        "explanation": f"The label in `{locator}` is stale.",
        "next_step": "Update it.",
    }
    cli("explain", "signs in", "--check", "-", input=json.dumps(given))


def test_an_assertions_fact_holds_both_values(cli):
    message = "Error: expect(received).toBe(expected)\n\nExpected: 12\nReceived: 0"
    history({"searches": "....xxxx"}, messages=lambda *_: message)
    facts = cli.json("explain", "searches", "--facts")["facts"]
    assert any("(expected 12, got 0)" in fact["text"] for fact in facts)
