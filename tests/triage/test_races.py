"""The rules for races, on small timelines. Times are in milliseconds."""

import pytest
from msgspec.structs import replace

from flaketui.trace_timeline import (
    Call,
    PageChange,
    Request,
    Resource,
    Role,
    ThrownError,
    TraceTimeline,
)
from flaketui.triage.alignment import align
from flaketui.triage.causes import FailureCase, diagnose, findings
from flaketui.triage.comparison import Comparison
from flaketui.triage.race_summary import race_sentences

WAITED = 'Error: expect(locator).toHaveText(expected) failed\nExpected: "Done"\nReceived: ""'
READ_ONCE = "Error: expect(received).toBe(expected)\nExpected: 3\nReceived: 0"


def call(role, name, at, line, end=None, **more):
    return Call(role, name, at, at, end or at + 10, place=f"a.spec.ts:{line}", **more)


def get(url, start, end, **more):
    return Request("GET", url, start, end, **{"status": end and 200, **more})


def post(url, start, end, **more):
    return replace(get(url, start, end, **more), method="POST")


GOTO = call(Role.NAVIGATION, "goto", 0, 1, target="/")
FILL = call(Role.INPUT, "fill", 500, 2, target="getByLabel('Name')")
CLICK = call(Role.INPUT, "click", 1000, 3, target="getByText('Go')")
SLEEP = call(Role.SLEEP, "waitForTimeout", 1020, 4, end=1900, target="880 ms")
COUNT = call(Role.READ, "count", 2000, 5, target="locator('li')")
CHECK = call(Role.CHECK, "toBe", 2020, 5, failed=True)
RELOAD = call(Role.NAVIGATION, "reload", 2000, 5)
EXPECT = call(Role.WAIT, "toHaveText", 2100, 6, end=7000, failed=True)
DONE = PageChange(1000, 1100, shown=('"Done"',))


def case(calls, failing=(), passing=(), **facts):
    """Both attempts make the same calls. `passing` is None if that attempt has no trace."""

    def timeline(calls, events):
        of = lambda kind: tuple(each for each in events if isinstance(each, kind))  # noqa: E731
        return TraceTimeline(10**6, (GOTO, *calls), of(Request), of(PageChange), of(ThrownError))

    passed = [replace(each, failed=False, covered_by="") for each in calls]
    comparison = Comparison(
        timeline(calls, failing), None if passing is None else timeline(passed, passing)
    )
    message = READ_ONCE if CHECK in calls else WAITED
    return FailureCase(message, compare=lambda: comparison, **{"retry_passed": True, **facts})


def script(end):
    return get("/app.js", 50, end, resource=Resource.SCRIPT)


# The diagnosis, what its evidence names, the line, the calls, and the events of each attempt.
RACES = {
    "a cover": (
        "overlay", "toast", 3,
        [replace(CLICK, failed=True, covered_by='<div class="toast">')], [], [],
    ),
    "a late script": (
        "not_ready", "/app.js", 3, [FILL, CLICK, EXPECT], [script(1500)], [script(80), DONE],
    ),
    "a handler that waits for data": (
        "not_ready", "/flags", 3, [CLICK, EXPECT],
        [get("/flags", 50, 1500)], [get("/flags", 50, 80), post("/go", 1005, 1050)],
    ),
    "two searches": (
        "stale_response", "q=a", 3, [FILL, CLICK, EXPECT],
        [get("/s?q=a", 505, 1500), get("/s?q=ab", 1005, 1100)],
        [get("/s?q=a", 505, 600), get("/s?q=ab", 1005, 1100)],
    ),
    "a short sleep": (
        "fixed_sleep", "/export", 4, [CLICK, SLEEP, COUNT, CHECK],
        [post("/export", 1005, None)], [post("/export", 1005, 1100)],
    ),
    "a sleep before a reload": (
        "fixed_sleep", "/draft", 4, [CLICK, SLEEP, RELOAD, EXPECT],
        [post("/draft", 1005, None)], [post("/draft", 1005, 1100)],
    ),
    "a count": (
        "no_wait", "/orders", 5, [COUNT, CHECK],
        [get("/orders", 50, None)], [get("/orders", 50, 90)],
    ),
    "a wiped field": (
        "rerender", "/profile", 2, [FILL, CLICK, EXPECT],
        [get("/profile", 50, 800), PageChange(520, 990, undoes=1, cleared=True)],
        [get("/profile", 50, 90)],
    ),
}  # fmt: skip


@pytest.mark.parametrize("traces", ["both", "failing"])
@pytest.mark.parametrize("race", RACES)
def test_a_race_is_named_with_its_culprit_and_line(race, traces):
    kind, named, line, calls, failing, passing = RACES[race]
    poll = [get("/stock", at, at + 400, poll=True) for at in (800, 1700)]
    failure = case(calls, [*failing, *poll], passing if traces == "both" else None)
    found = diagnose(failure)
    assert (found.kind, found.place) == (kind, f"a.spec.ts:{line}")
    assert named in found.evidence
    assert "/stock" not in " ".join(race_sentences(failure))
    label = "actual_bug" if kind in ("stale_response", "rerender") else "test_defect"
    assert (findings(failure)[0].label, findings(failure)[0].evidence) == (label, found.evidence)


@pytest.mark.parametrize("race", RACES)
def test_a_failure_that_repeats_has_no_diagnosis(race):
    *_, calls, failing, _ = RACES[race]
    assert diagnose(case(calls, failing, None, retry_passed=False, failed_again=True)) is None
    assert diagnose(case(calls, failing, None, retry_passed=False, red_for=3)) is None


def test_a_lone_failure_is_diagnosed_only_where_the_mechanism_shows():
    lone = {"passing": None, "retry_passed": False}
    assert diagnose(case([CLICK, EXPECT], [script(1500)], **lone)).kind == "not_ready"
    assert diagnose(case([CLICK, EXPECT], [get("/me", 50, 1500)], **lone)) is None
    assert diagnose(case([COUNT, CHECK], [get("/me", 50, None)], **lone)) is None


NO_RACES = {
    "a slow server, waited for": (
        [CLICK, EXPECT],
        [get("/ad", 50, 1400), post("/run", 1005, None), PageChange(1010, 1500, ('"Ad"',))],
        [get("/ad", 50, 90), post("/run", 1005, 1100), DONE],
    ),
    "a gateway's error": (
        [CLICK, COUNT, CHECK], [get("/list", 1005, 1100, status=503)], [get("/list", 1005, 1100)],
    ),
    "a script that threw": ([CLICK, EXPECT], [ThrownError(1005, "TypeError: x")], [DONE]),
    "a form that clears once it is sent": (
        [FILL, CLICK, EXPECT],
        [post("/say", 1005, 1100), PageChange(1010, 1200, undoes=1, cleared=True)],
        [post("/say", 1005, 1100), PageChange(1010, 1200, undoes=1, cleared=True)],
    ),
    "answers that always come out of order": (
        [FILL, CLICK, EXPECT],
        *[[get("/s?q=a", 505, 1500), get("/s?q=ab", 1005, 1100)]] * 2,
    ),
}  # fmt: skip


@pytest.mark.parametrize("flake", NO_RACES)
def test_another_kind_of_flake_has_no_diagnosis(flake):
    assert diagnose(case(*NO_RACES[flake])) is None


def test_a_form_that_clears_when_sent_does_not_hide_an_earlier_wipe():
    *_, calls, failing, passing = RACES["a wiped field"]
    cleared = PageChange(1010, 1200, undoes=1, cleared=True)
    assert diagnose(case(calls, failing, [*passing, cleared])).kind == "rerender"


@pytest.mark.parametrize(
    ("write", "began", "kind"),
    [("/cart/7", 10**6, "shared_state"), ("/users", 10**6, None), ("/cart/7", 2 * 10**6, None)],
)
def test_shared_state_takes_another_tests_earlier_write_to_the_same_data(write, began, kind):
    other = TraceTimeline(began, requests=(post(write, 10, 20),))
    answers = ([get("/cart", 50, 90, answer=each)] for each in (1, 2))
    found = diagnose(case([EXPECT], *answers, neighbours=lambda: [("empties the cart", other)]))
    assert (found and found.kind) == kind
    assert not found or '"empties the cart" sent POST /cart/7' in found.evidence


def test_the_late_answer_is_marked_in_both_columns():
    *_, calls, failing, passing = RACES["a late script"]
    failure = case(calls, failing, passing)
    rows = align(failure.comparison, diagnose(failure).event)
    marked = [(row.failing, row.passing, row.first) for row in rows if row.differs]
    assert marked == [(None, (80, script(80)), True), ((1500, script(1500)), None, False)]
    assert sum(bool(row.failing and row.passing) for row in rows) == len(calls) + 1


_COVERED = """TimeoutError: locator.click: Timeout 5000ms exceeded.
Call log:
  - locator resolved to <button>Pay</button>
  - <p>Saved</p> from <div class="toast show">…</div> subtree intercepts pointer events
{}
    at /app/tests/a.spec.ts:9:3"""
_SOURCE = READ_ONCE + "\n\n   8 |   {}\n>  9 |   expect({}).toBe(3);\n\n    at /app/a.spec.ts:9:3"


@pytest.mark.parametrize(
    ("message", "kind", "fix"),
    [
        (_COVERED.format(""), "overlay", "page.locator('.toast.show')"),
        (_COVERED.format("  - element is not enabled"), None, ""),
        (_SOURCE.format("", "await page.locator('li').count()"), "no_wait", "toHaveCount"),
        (_SOURCE.format("await page.waitForTimeout(9);", "await x.innerText()"), "fixed_sleep", "toHaveText"),
        (_SOURCE.format("", "await db.users.count()"), None, ""),
        (WAITED, None, ""),
    ],
)  # fmt: skip
def test_what_the_error_alone_shows(message, kind, fix):
    found = diagnose(FailureCase(message, retry_passed=True))
    assert (found and found.kind) == kind
    assert not found or (fix in found.fix and found.place == "a.spec.ts:9")


@pytest.mark.parametrize("text", ["", "[1]", '{"calls":[{"role":"x"}]}', "{"])
def test_text_that_is_no_timeline_is_ignored(text):
    assert TraceTimeline.loads(text) is None
