"""A locator found nothing, or something that could not be used. Is a near match in the page?"""

import re
from collections.abc import Iterator

from flaketui.digest import Digest
from flaketui.triage.causes.case import TROUBLE, WAITING, FailureCase, LikelyCause, quoted

_HOW = {
    "renamed": "a near match is",
    "role": "the same name with another role is",
    "frame": "inside a frame, it is",
    "moved": "in another place, it is",
    "hidden": "inside something closed, it is",
    "only": "the only one of its kind is",
}
_BY_POSITION = re.compile(r"nth-(?:child|of-type)|xpath=|\('\(?/+\w| > ")


def findings(case: FailureCase) -> Iterator[LikelyCause]:
    digest, text = case.digest, case.text
    selector = quoted(digest.selector if digest else None, 100) or "The locator"
    if case.not_found:
        yield from _missing(case, digest, selector) if digest else _missing_unseen(case)
    elif case.retry_passed:
        return
    elif blocker := case.blocker:
        welcome = re.search(
            r"(?i)cookie|consent|banner|tour|onboard|welcome|promo|announce|survey|what.?s.new",
            blocker,
        )
        yield LikelyCause(
            "ui_drift" if welcome else "actual_bug",
            0.65 if welcome else 0.6,
            f"Something covers the target: {quoted(blocker)}",
        )
    elif re.search(r"element is not (?:enabled|editable)", text):
        filled = not digest or bool(
            {"fill", "check", "selectOption", "type", "click"} & set(digest.steps[-3:])
        )
        yield LikelyCause(
            "actual_bug",
            0.68 if digest and filled else 0.5,
            f"{selector} is there, and stays disabled.",
        )
    elif "did not find some options" in text:
        yield LikelyCause(
            "ui_drift", 0.65, f"{selector} is there, without the option that the test picks."
        )
    elif "element is not visible" in text:
        yield LikelyCause(
            "ui_drift",
            0.62 if digest and digest.lookalike else 0.5,
            f"{selector} is there, but hidden.",
        )


def _missing(case: FailureCase, digest: Digest, selector: str) -> Iterator[LikelyCause]:
    said = digest.page_text or ""
    troubled = TROUBLE.search(said[:200])
    if (alike := digest.lookalike) and not case.retry_passed and not digest.seeks_typed_text:
        confidence = (
            0.62 if alike.how in ("only", "hidden") else min(0.45 + alike.likeness * 0.45, 0.9)
        )
        element = quoted(alike.element)
        yield LikelyCause(
            "ui_drift",
            confidence - 0.2 * bool(troubled),
            f"{selector} matches nothing, but {_HOW[alike.how]} {element}",
        )
    if case.retry_passed:
        return
    if digest.opened_tab:
        yield LikelyCause(
            "test_defect",
            0.62,
            f"The last click opened another tab, and the test looks for {selector} in the first.",
        )
    elif digest.seeks_typed_text and digest.writes:
        yield LikelyCause(
            "actual_bug",
            0.78,
            f"The application accepted what the test typed, and does not show it: {selector}",
        )
    elif troubled and digest.steps[-1:] != ("goto",):
        yield LikelyCause(
            "actual_bug", 0.6, f'{selector} matches nothing, and the page says "{quoted(said, 80)}"'
        )
    elif WAITING.search(said[:200]):
        yield LikelyCause(
            "actual_bug",
            0.5,
            f'{selector} matches nothing, and the page still says "{quoted(said, 80)}"',
        )
    elif _BY_POSITION.search(selector) and said:
        yield LikelyCause(
            "ui_drift",
            0.62,
            f"{selector} relies on the page's structure, and matches nothing in a healthy page.",
        )
    elif digest.writes or digest.seeks_typed_text:
        yield LikelyCause("actual_bug", 0.55, f"{selector} did not appear after the test's input.")
    else:
        yield LikelyCause(
            "ui_drift", 0.4, f"{selector} matches nothing, and nothing in the page is like it."
        )


def _missing_unseen(case: FailureCase) -> Iterator[LikelyCause]:
    if not case.retry_passed:
        yield LikelyCause(
            "ui_drift",
            0.4,
            f"A locator matched nothing, and no trace shows the page: {quoted(case.headline)}",
        )
