"""True and false drafts about one test, to score the gate. All are model-labelled."""

import json

from flaketui.advice.facts import Facts
from flaketui.advice.gate import Draft, check
from flaketui.model import Test

FACTS = Facts(
    "checkout.spec.ts › pays by card",
    failed_on={"webkit", "linux", "macos"},
    ran_on={"webkit", "chromium", "linux", "macos"},
    other_tests=[
        Test.named("auth.spec.ts", "user login"),
        Test.named("basket.spec.ts", "adds an item"),
    ],
)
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
It flaked in 10 of 40 results.
It flaked in 10 out of 40 runs (25%).
It failed 10/40 runs, a rate of 25.0%.
Ten of the forty runs were flaky.
A quarter of its runs flake.
It fails about one in four runs.
It flaked 10 times in 40 runs.
It has had 10 flakes across the last 40 results.
Across 40 runs, it flaked ten times.
Out of 40 results, 10 were flaky.
It has a 25 percent flake rate.
It flakes twenty-five per cent of the time.
It passed on retry 7 times, which points to a race.
It needed a retry in 7 of 40 runs.
Seven retries made it pass.
It only fails on WebKit.
All the flakes are on Safari, and Chromium is fine.
It fails on webkit but never on chromium.
It doesn't fail in Chrome.
Chromium passes every check, while WebKit fails 10 of 22 times.
WebKit fails 45.5% of the time, against 0% on Chromium.
It fails 45% of the time on webkit and 0 of 18 times on chromium.
On webkit it failed in 10 of 22 results; on chromium, 0 of 18.
Unlike Chromium, WebKit loads the frame late.
Compare the WebKit trace with Chromium.
This looks like a WebKit-specific timing problem, with no failures on Chromium.
Chromium is unaffected.
It fails on both Linux and macOS.
The rate rose from 5% to 90%.
The rate was 5% before and is 90.0% now.
It jumped to 90% on 10 May.
It got worse on May 10th, 2026.
It has been worse since 2026-05-10.
It started in May, and may be related to the form.
Commit a41f09c is the likelier of the two suspect commits.
Review a41f09c and 7be22d1.
Two commits are under suspicion.
The click times out after 30 seconds.
The 30000ms timeout is hit while waiting.
It runs into its 30,000 ms limit.
The request to /api/cards returns 503.
A 503 response from the card service stalls the page.
The API gives a 503 error.
It fails with HTTP 503.
The error "Timeout 30000ms exceeded" explains 9 failures.
Three other tests have the same error.
It has wasted 2.5 minutes of CI time.
It turned four runs red.
It has had 6 clean runs since, and needs 14 more for 95% confidence.
Open checkout.spec.ts and wait for the frame first.
The "pays by card" test needs an explicit wait.
One of the steps does not wait, and no one has fixed it.
Add one wait before the click, once the frame has loaded.
A third-party script is the first thing to check; the second is the form.
Use `await expect(frame).toBeVisible()` before typing, as F2 suggests.
This is an edge case in an e2e test run by Node.js.
Check whether the user login step has finished.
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
It fails half of the time.
It fails one in three runs.
It fails every time.
It had 40 failures.
It failed 40 times.
It ran 10 times.
It passed 10 of 40 runs.
It passes 25% of the time.
It flaked a dozen times.
It has failed hundreds of times.
It flaked twice.
It flaked only once.
PR #40 introduced this.
Pull request 10 introduced this.
See issue 7.
The bug is on line 22.
It affects 40 tests.
It affects 25% of the tests.
It affects 40 users.
Ten commits are under suspicion.
It has been flaky for 10 days.
It times out after 40 seconds.
It times out after 30000 seconds.
It wasted 2.5 hours.
It turned 7 tests red.
It turned 14 runs red.
It had 6 failures.
The rate fell from 90% to 5%.
The rate was 90% before.
The rate has doubled.
It is 10 times slower.
It flakes 95% of the time.
I am 90% confident.
The API returns 500.
The API gives a 404 error.
Run it 100 times to confirm.
It fails on Chromium.
It fails on webkit and chromium.
Chrome is the cause.
This is a Chromium-specific race.
It does not pass on Chromium.
It passes on WebKit but fails on Chromium.
It failed 10 of 22 times on chromium.
It fails on Firefox.
Investigate Firefox.
It is a Windows problem.
It only fails on Linux.
It never fails on webkit.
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
The auth test leaves state behind.
It clashes with adds an item.
It clashes with test_refund.
See https://example.com/fix for the fix.
Ask @payments-lead.
As F9 shows, it is a race.
It flaked in ４０％ of runs.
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


if __name__ == "__main__":
    rejected = {sentence: found for sentence in TRUE if (found := problems(sentence))}
    passed = [sentence for sentence in FALSE if not problems(sentence)]
    print(
        *(f"true but rejected: {each}" for each in rejected.items()),
        *(f"false but passed: {each}" for each in passed),
        sep="\n",
    )
    print(f"{len(TRUE) - len(rejected)} of {len(TRUE)} true drafts pass")
    print(f"{len(FALSE) - len(passed)} of {len(FALSE)} false drafts are rejected")
