"""What the error alone shows of a race: Playwright's call log, and the source around the line."""

import re

from flaketui.triage.causes.case import FailureCase, quoted
from flaketui.triage.causes.races import fixes
from flaketui.triage.causes.races.diagnosis import Diagnosis

_READ = re.compile(
    r"\bawait .*\.(count|is(?:Visible|Hidden|Enabled|Disabled|Checked|Editable)|textContent"
    r"|innerText|inputValue|allTextContents|allInnerTexts|getAttribute|title)\(|\bpage\.(url)\(\)"
)
_SLEEP = re.compile(r"\bawait .*(?:waitForTimeout|(?<!test\.)setTimeout|\bsleep|\bdelay)\(")
_FRAME_LINE = re.compile(r"(?m)^\s*(>)? *(\d+) \|(.*)")
_AT = re.compile(r"(?m)^\s*at (?:.*\()?(.+?):(\d+):\d+\)?$")


def from_the_error(case: FailureCase) -> Diagnosis | None:
    frames = _AT.findall(case.message[:20_000])
    file = re.split(r"[/\\]", frames[-1][0])[-1] if frames else ""
    lines = (number for path, number in frames if path == frames[-1][0])
    place = f"{file}:{next(lines)}" if frames else ""
    if blocker := case.blocker:
        said = f"{quoted(blocker, 200)} covered the target, and took the click."
        return Diagnosis("overlay", said, fixes.overlay(blocker), place)
    if re.search(r"not attached to the DOM|detached from the DOM, retrying\s*$", _log(case)):
        return Diagnosis(
            "rerender",
            "The page replaced the target while the test was using it.",
            "Use page.locator() in place of an element handle, and wait for the page to settle.",
            place,
            direct=False,
            by_handle="elementHandle" in case.headline,
        )
    return _from_the_source(case, place) if case.is_assertion and not case.retries else None


def _log(case: FailureCase) -> str:
    return re.split(r"\n\s*at ", case.text)[0]


def _from_the_source(case: FailureCase, place: str) -> Diagnosis | None:
    frame = _FRAME_LINE.findall(case.message[:20_000])
    failing = next((index for index, (mark, _, _) in enumerate(frame) if mark), -1)
    source = [text for _, _, text in frame[: failing + 1]]
    at = next((at for at in reversed(range(len(source))) if _READ.search(source[at])), None)
    if at is None or not (read := _READ.search(source[at])):
        return None
    name = read[1] or read[2]
    # count() and title() are also the names of much that is not a page.
    if name in ("count", "title") and not re.search(r"page|locator|getBy", source[at], re.I):
        return None
    fix = fixes.retrying(name)
    if any(map(_SLEEP.search, source[:at])):
        said = f"The test sleeps, then reads {name}() once: {quoted(source[at], 100)}"
        return Diagnosis("fixed_sleep", said, f"Drop the sleep, and use {fix}.", place, None, False)
    said = f"The test reads {name}() once instead of waiting: {quoted(source[at], 100)}"
    return Diagnosis("no_wait", said, f"Use {fix}, which retries.", place, None, False)
