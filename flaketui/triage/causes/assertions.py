"""Rules for failed assertions, from how the received value differs from the expected one."""

import re
from collections.abc import Iterator

from flaketui.triage.causes.case import TROUBLE, WAITING, FailureCase, LikelyCause, quoted
from flaketui.triage.causes.exceptions import INFRASTRUCTURE
from flaketui.triage.causes.text_similarity import NUMBER, moved, reworded, same_figures

_GARBAGE = re.compile(
    r"\bNaN\b|\bundefined\b|\bnull\b|\[object \w+\]|Invalid Date|\{\{|\$\{"
    r"|&(?:amp|lt|gt|quot|#\d+);|Ã.|\bInfinity\b"
)
_UNRESOLVED = re.compile(
    r"^(?:Promise\b|<coroutine|\[(?:Async)?Function|<bound method)|\"_(?:selector|frame|guid)\""
)
_DATE = re.compile(r"\b(?:19|20)\d\d(?:-\d\d-\d\d)?\b")
_SUCCESS = re.compile("20[0-46]|30[1-478]")
# These runners do not say which side was expected.
_UNEQUAL = re.compile(r"AssertionError: .+ != .|assertion .{0,20}left == right")
_STATES = {
    "hidden",
    "visible",
    "disabled",
    "enabled",
    "checked",
    "unchecked",
    "inactive",
    "focused",
}


def findings(case: FailureCase) -> Iterator[LikelyCause]:
    if not case.is_assertion or case.not_found:
        return
    expected, received = _bare(case.expected), _bare(case.received)
    seen = f"expected {quoted(case.expected, 60)}, got {quoted(case.received, 60)}"
    if case.expected is None or case.received is None:
        seen = quoted(case.headline)
    if finding := _the_tests_fault(case, expected, received, seen):
        yield finding
    elif re.fullmatch("429|50[234]", received) and _SUCCESS.fullmatch(expected):
        yield LikelyCause(
            "flaky_infrastructure",
            0.85 if case.retry_passed else 0.7,
            f"A gateway or limiter answered: {seen}",
        )
    elif case.retry_passed:
        yield LikelyCause("actual_bug", 0.45, f"A retry passed, so something has a race: {seen}")
    elif case.nothing_thrown:
        yield LikelyCause("actual_bug", 0.7, f"The code did not throw where it should: {seen}")
    elif case.expected is None or case.received is None:
        sure = _UNEQUAL.search(case.headline) or (case.passed_before and "Screenshot" not in seen)
        yield LikelyCause("actual_bug", 0.62 if sure else 0.5, f"A check failed: {seen}")
    elif INFRASTRUCTURE.search(received) and expected in (
        "nil",
        "<nil>",
        "null",
        "None",
        "no error",
    ):
        yield LikelyCause(
            "flaky_infrastructure", 0.55, f"The code could not reach something: {seen}"
        )
    else:
        yield _wrong_value(case, expected, received, seen)


def _bare(value: str | None) -> str:
    return re.sub(r"""^(["'/])(.*)\1i?$""", r"\2", value or "")


def _the_tests_fault(
    case: FailureCase, expected: str, received: str, seen: str
) -> LikelyCause | None:
    if _UNRESOLVED.search(case.received or ""):
        return LikelyCause(
            "test_defect", 0.92, f"The test compares something that it did not await: {seen}"
        )
    if case.reads_once and (case.slept or not case.shows_a_value):
        how = "sleeps, then reads" if case.slept else "reads"
        return LikelyCause(
            "test_defect",
            0.8 if case.slept else 0.7,
            f"The test {how} the page once instead of waiting: {seen}",
        )
    if (
        case.expected != case.received
        and expected.strip() == received.replace("\\n", "").strip()
        and expected
    ):
        return LikelyCause(
            "test_defect", 0.75, f"The values differ only in type or spacing: {seen}"
        )
    if "serializes to the same string" in case.text or 'replace "toBe" with' in case.text:
        return LikelyCause("test_defect", 0.85, "The test compares equal objects by identity.")
    if (
        re.fullmatch(r"-?\d+\.\d{12,}", received)
        and re.fullmatch(r"-?\d+(?:\.\d+)?", expected)
        and abs(float(received) - float(expected)) < 1e-9
    ):
        return LikelyCause(
            "test_defect", 0.8, f"The test compares floating-point numbers exactly: {seen}"
        )
    old, new = _DATE.search(expected), _DATE.search(received)
    if (
        case.today
        and old
        and new
        and old[0] < case.today[: len(old[0])] <= new[0][: len(old[0])]
        and old[0] != new[0]
    ):
        return LikelyCause("test_defect", 0.75, f"The test expects a date that has passed: {seen}")
    if re.search(r"(?im)^\s*Timeout: +\d{1,2}ms|Timed out \d{1,2}ms", case.text):
        return LikelyCause("test_defect", 0.7, f"The test waits under a tenth of a second: {seen}")
    return None


def _wrong_value(case: FailureCase, expected: str, received: str, seen: str) -> LikelyCause:
    # With no trace of a browser test, a failed request could lie behind anything.
    unseen = case.digest is None and "expect(locator)" in case.headline
    words = [re.sub(r"[\W\d_]+", " ", each).casefold().split() for each in (expected, received)]
    if _GARBAGE.search(received) and not _GARBAGE.search(expected):
        return LikelyCause(
            "actual_bug",
            0.85 if len(received) > 9 or "locator" in case.headline else 0.6,
            f"The result is malformed: {seen}",
        )
    if re.fullmatch(r"500|40[045]|422", received) and re.fullmatch(r"[23]\d\d", expected):
        return LikelyCause(
            "actual_bug",
            0.8 if received == "500" else 0.6,
            f"The application's answer has the wrong status: {seen}",
        )
    if TROUBLE.search(received) and not TROUBLE.search(expected):
        what = "The page shows" if case.in_a_browser else "The result is"
        return LikelyCause("actual_bug", 0.5 if unseen else 0.65, f"{what} an error: {seen}")
    nothing = case.in_a_browser and (not case.shows_a_value or received in _STATES)
    if WAITING.search(received) or nothing:
        return LikelyCause(
            "actual_bug",
            0.5 if unseen else 0.55 if WAITING.search(received) else 0.62,
            f"What should have happened did not: {seen}",
        )
    if case.in_a_browser and "toHaveURL" not in case.headline and same_figures(expected, received):
        return LikelyCause("ui_drift", 0.65, f"The same figure is written another way: {seen}")
    if NUMBER.findall(expected) != NUMBER.findall(received) and (
        words[0] == words[1] or max(map(len, words)) <= 1
    ):
        # On a page just opened, a count may be changed data, and a sentence a changed policy.
        open_question = (
            case.digest
            and not case.acted
            and (len(words[0]) >= 4 or "toHaveCount" in case.headline)
        )
        return LikelyCause(
            "actual_bug", 0.5 if open_question else 0.7, f"The figure is wrong: {seen}"
        )
    if sorted(words[0]) == sorted(words[1]) and words[0] != words[1] and "Array [" in case.text:
        return LikelyCause("actual_bug", 0.7, f"The right things are in the wrong order: {seen}")
    on_a_page = re.search(
        r"expect\((?:locator|page)\)\.to(?:Have|Contain)(?:Text|Title|Class|Accessible)",
        case.headline,
    )
    typed = case.digest and case.digest.seeks_typed_text
    if on_a_page and not typed and "Array [" not in case.text:
        if confidence := reworded(expected, received):
            return LikelyCause("ui_drift", confidence, f"The wording changed: {seen}")
        return LikelyCause(
            "actual_bug",
            0.55 if case.acted else 0.5,
            f"The page says something else: {seen}",
        )
    if "toHaveURL" in case.headline:
        if moved(expected, received):
            return LikelyCause("ui_drift", 0.62, f"The page has a new address: {seen}")
        return LikelyCause("actual_bug", 0.5, f"The browser is on another page: {seen}")
    # One status word for another may be a bug, a new rule, or work that is not done yet.
    a_state = (
        case.digest
        and expected.isalpha()
        and received.isalpha()
        and expected not in ("true", "false")
    )
    untouched = "expect(locator)" in case.headline and not case.acted
    return LikelyCause(
        "actual_bug", 0.5 if untouched or a_state else 0.65, f"The result is wrong: {seen}"
    )
