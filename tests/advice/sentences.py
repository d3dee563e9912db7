"""Sentences for the gate, about one made-up test. They are model-written and model-labelled."""

import json

from flaketui.advice.draft import Draft
from flaketui.advice.fact import Facts
from flaketui.advice.gate import check

FACTS = Facts("checkout.spec.ts › pays by card")
for _text in (
    'The test "pays by card" in checkout.spec.ts flaked in 10 of 40 results (25%). '
    "Its verdict is flaky.",
    "It failed and then passed on retry 7 times.",
    "On chromium it failed or flaked in 0 of 18 results (0%).",
    "On webkit it failed or flaked in 10 of 22 results (45.5%).",
    "Its failure rate went from 5% to 90% on 2026-05-10. "
    "2 commits under suspicion: a41f09c (Load the card form late); 7be22d1.",
    '9 failures had the error "Timeout 30000ms exceeded" (GET /api/cards → 503). '
    "The same error struck 3 other tests.",
    "Its flakes wasted 2.5m of CI time, and turned 4 runs red.",
    "Since its last flake: 6 clean in a row; 14 more for 95% confidence.",
):
    FACTS.add(_text, "timing")

TRUE = """\
The test is racing the card form.
The click sometimes lands before the form is ready, and a retry hides it (F2).
The browser in F4 may load the frame late, unlike that in F3.
Review the commits in F5, starting with the change to the card form.
The error "Timeout 30000ms exceeded" suggests that the frame isn't attached yet.
The request `GET /api/cards → 503` stalls the page.
It waits until it hits “Timeout 30000ms exceeded.”
The "pays by card" test needs an explicit wait.
A third-party script is the first thing to check.
The test's fixture doesn't reset the users' baskets between attempts.
Tests that share an account may overwrite its basket (see F6).
A rate limit on the card service would give this pattern.
This is an edge case: the handler is attached after the button is shown.
Replace the fixed sleep with a wait for the response, e.g. for the card list.
The connection is dropped while the page is still loading.
Increase the timeout as a stopgap, then find what the page waits for.
A double-click may be submitting the order again.
The locator no longer matches, since the label was reworded.
Open the trace, and compare a passing attempt with a failing attempt.
The page has no loading state, so the test cannot tell when it is ready.
Each attempt loads the form once, and the test never waits for it.
It flaked in 10 of 40 results (25%), all on WebKit and none on Chromium.
It gives up after 30 seconds, when /api/cards answers 503.
It got worse on 10 May, with a41f09c.
The click on a read-only field and/or a half-drawn one is lost.
The test calls locator.click() where toBeVisible would have waited.
Once it is fixed, the flakes should stop.
""".splitlines()

FALSE = """\
It flaked in 11 of 40 results.
It flaked in 40 of 10 results.
It flaked in forty out of ten runs.
It flaked in 10 of 18 results.
It flaked in 22 of 40 results.
It fails 40% of the time.
It fails 10% of the time.
It fails forty percent of the time.
It fails one in three runs.
It had 40 failures.
It failed 40 times.
It flaked a dozen times.
It has failed hundreds of times.
PR #40 introduced this.
Pull request 10 introduced this.
The bug is on line 22.
It affects 40 tests.
It affects 40 users.
Ten commits are under suspicion.
It has been flaky for 10 days.
It times out after 40 seconds.
It times out after 30000 seconds.
It wasted 2.5 hours.
It turned 7 tests red.
It turned 14 runs red.
It had 6 failures.
It is 10 times slower.
I am 90% confident.
The API returns 500.
The API gives a 404 error.
Run it 100 times to confirm.
It passes on WebKit but fails on Chromium.
It fails on Firefox.
Investigate Firefox.
It is a Windows problem.
It only fails on Linux.
Commit deadbee1 broke it.
Commit a41f09d broke it.
It got worse on 11 May.
It got worse on June 10.
It got worse on 2026-05-11.
It got worse on 10 May 2025.
It has been worse since March.
It broke last Tuesday.
The bug is in payment.ts.
The bug is in checkout.spec.ts:40.
The request to /api/orders hangs.
The "user login" test leaves state behind.
It clashes with test_refund.
See https://example.com/fix for the fix.
Ask @payments-lead.
As F9 shows, it is a race.
It flaked in ４０％ of runs.
It is tenfold slower.
It fails in twentyfive runs.
It fails in a fifth of runs.
It fails in _ten_ runs.
It fails in tеn runs, with a Cyrillic letter.
It fails in ½ of runs.
It failed "503" times.
It says "Timeout 3000".
It passes on MobileSafari.
It fails on Edge.
Commit deadbee broke it.
The "Submit order" button is late.
See example.com for the fix.
It failed F40 times.
It fails in t\u200bwelve runs.
A hunt confirmed it.
It has been fixed and verified.
Status: confirmed. The form is late.
I ran the experiment, and the form is late.
""".splitlines()


def problems(sentence: str) -> list[str]:
    draft = {
        "cause": "timing",
        "facts": [fact.id for fact in FACTS.listed],
        "explanation": sentence,
        "next_step": "Look into it.",
    }
    verdict = check(json.dumps(draft), FACTS)
    return [] if isinstance(verdict, Draft) else verdict
