"""Whole drafts, by kind of wording. Single sentences are in benchmarks/drafts.py."""

import json

import pytest

from flaketui.advice.facts import Facts
from flaketui.advice.gate import Draft, check
from tests.reports import history


def facts_of(*texts, **known):
    facts = Facts("a test", ran_on={"chromium", "webkit", "linux"}, **known)
    for text in texts:
        facts.add(text, "timing")
    return facts


FLAKY = facts_of(
    'The test "pays" in pay.spec.ts flaked in 10 of 80 results (12.5%). Its verdict is flaky.',
    "It failed and then passed on retry 10 times.",
    "On chromium it failed or flaked in 0 of 40 results (0%).",
    "On webkit it failed or flaked in 10 of 40 results (25%).",
    '7 failures had the error "Timeout 30000ms exceeded". The same error struck 2 other tests.',
    '3 failures had the error "connect ECONNREFUSED 127.0.0.1:5432".',
    "Its flakes wasted 5.0m of CI time.",
    "Since its last flake: 2 clean in a row; 18 more for 95% confidence.",
    failed_on={"webkit", "linux"},
)
BROKEN = facts_of(
    'The test "searches" failed in 12 of 80 results, with no flake. Its verdict is broken.',
    "It has failed its last 6 runs in a row.",
    "On chromium it failed or flaked in 6 of 40 results (15%).",
    "On webkit it failed or flaked in 6 of 40 results (15%).",
    "Its failure rate went from 0% to 100% on 2026-05-18.",
    '12 failures had the error "expect(received).toBe(expected)" (expected 12, got 0).',
    failed_on={"chromium", "webkit", "linux"},
    flakes="none",
)


def passes(facts, explanation="It is a race.", next_step="Read the trace."):
    ids = [fact.id for fact in facts.listed]
    given = {"cause": "timing", "facts": ids, "explanation": explanation, "next_step": next_step}
    return isinstance(check(json.dumps(given), facts), Draft)


# fmt: off
@pytest.mark.parametrize(
    ("facts", "true", "false"),
    [
        (FLAKY, "Chromium stayed clean.", "WebKit stayed clean."),
        (FLAKY, "It flakes on WebKit but not on Chromium.", "It passes on WebKit but not on Chromium."),
        (FLAKY, "WebKit flakes, and Chromium does not.", "WebKit flakes, and so does Chromium."),
        (FLAKY, "It fails more on WebKit than Chromium.", "It fails more on Chromium than WebKit."),
        (FLAKY, "It does not fail in every browser.", "It fails in every browser."),
        (FLAKY, "10 of 40 fail on WebKit, versus none of 40 on Chromium.", "On WebKit it flaked in 10 of 80."),
        (FLAKY, "Overall it flakes 12.5%, and on WebKit 25%.", "Overall it flakes 25%, and on WebKit 12.5%."),
        (FLAKY, "WebKit passed 30 of 40.", "WebKit failed 30 of 40."),
        (FLAKY, "It passes most of the time.", "It fails in most WebKit results."),
        (FLAKY, "It passes on retry each time.", "It fails each time."),
        (FLAKY, "It needs 18 more clean runs.", "It has had 18 clean runs."),
        (FLAKY, "It had 10 successful retries.", "It needs 10 retries to pass."),
        (FLAKY, "It was clean 2 runs in a row.", "It failed 10 runs in a row."),
        (FLAKY, "It times out after half a minute.", "It times out after 5 minutes."),
        (FLAKY, "The flakes cost five minutes.", "Each flake costs five minutes."),
        (FLAKY, "Port 5432 is closed.", "Port 6379 is closed."),
        (FLAKY, "It is one of three tests that have it.", "It is one of five tests that have it."),
        (FLAKY, "Three tests share the error.", "Three other tests share the error."),
        (FLAKY, "Four things point to a race.", "Four failures point to a race."),
        (FLAKY, 'It says "Timeout 30000ms exceeded".', 'The "Submit order" button is late.'),
        (FLAKY, "The same flaky test is slow.", "The user login test is slow."),
        (FLAKY, "A release may have broken it.", "Release v2.3.1 broke it."),
        (FLAKY, "It races.", "{\n}"),
        (BROKEN, "It failed in 12 of 80 results.", "It flaked in 12 of 80 results."),
        (BROKEN, "It is on a streak of 6 failed runs.", "It is on a streak of 12 failed runs."),
        (BROKEN, "It had twelve failures and zero flakes.", "It had twelve flakes."),
        (BROKEN, "The 6 most recent runs failed.", "It failed its last 12 runs."),
        (BROKEN, "It expected 12 but got 0.", "It expected 0 but got 12."),
        (BROKEN, "It finds 0 items instead of 12.", "It finds 12 items instead of 0."),
        (BROKEN, "Both browsers have 6 failures.", "Chromium has 12 failures."),
        (BROKEN, "Before 18 May it passed every time.", "It passes every time."),
    ],
)
def test_an_explanation_is_read_for_its_meaning(facts, true, false):
    assert passes(facts, true)
    assert not passes(facts, false)


@pytest.mark.parametrize(
    ("proposal", "claim"),
    [
        ("Run it 20 times with --repeat-each=20.", "Find out why it failed 20 times."),
        ("Retry up to 3 times.", "Fix the 37 failures."),
        ("Raise the timeout from 30s to 60s.", "Raise the timeout from 10s to 60s."),
        ("Get the rate under 1%.", "Investigate its 60% failure rate."),
        ("1. Open the trace. 2. Read it.", "Revert PR 55."),
        ("Compare WebKit and Chromium traces.", "Compare the failing Chromium run with WebKit."),
        ("Check whether it reproduces on Firefox.", "Find out why it fails on Firefox."),
        ("Skip it on WebKit.", "Skip it on Chromium."),
        ("Edit pay.spec.ts.", "Edit playwright.config.ts."),
        ("Wait.", ") {{}, {"),
    ],
)
def test_a_next_step_may_propose_but_not_invent(proposal, claim):
    assert passes(FLAKY, next_step=proposal)
    assert not passes(FLAKY, next_step=claim)
# fmt: on


def test_what_did_not_flake_is_no_pass_when_the_test_also_fails_outright():
    text = "It flaked in 10 of 80 results (12.5%)."
    assert passes(facts_of(text), "It passed 70 of 80.")
    assert not passes(facts_of(text, flakes="some"), "It passed 70 of 80.")


def test_an_assertions_fact_holds_both_values(cli):
    message = "Error: expect(received).toBe(expected)\n\nExpected: 12\nReceived: 0"
    history({"searches": "....xxxx"}, messages=lambda *_: message)
    facts = cli.json("explain", "searches", "--facts")["facts"]
    assert any("(expected 12, got 0)" in fact["text"] for fact in facts)
