"""The gate, on the sentences of benchmarks/drafts.py and on real triage evidence."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import drafts
from flaketui.advice.facts import Facts
from flaketui.advice.gate import check
from tests.reports import FIXTURES, history


@pytest.mark.parametrize("sentence", drafts.TRUE)
def test_a_plain_hypothesis_passes(sentence):
    assert drafts.problems(sentence) == []


@pytest.mark.parametrize("sentence", drafts.FALSE)
def test_a_claim_of_the_drafts_own_is_rejected(sentence):
    assert drafts.problems(sentence)


@given(st.lists(st.sampled_from([*"\"'`“”() .F", "It races", "Timeout ", "exceeded", "77", "7%"])))
def test_no_arrangement_of_quotation_marks_lets_a_figure_through(parts):
    sentence = "It races " + " ".join([*parts, "77"][::-1])
    assert drafts.problems(sentence)


def test_only_a_cited_fact_can_be_quoted_and_confidence_is_the_rules():
    facts = Facts("a test")
    facts.add("It flaked.", "timing", confidence=0.6)
    facts.add('It said "got 12".', "actual_bug", quotable=["got 12"], confidence=0.9)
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
