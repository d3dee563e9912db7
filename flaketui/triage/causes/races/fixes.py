"""What to change, in Playwright's own API."""

import re

from flaketui.trace_timeline import Call, Request, Resource

_MATCHERS = {
    "count": "toHaveCount(…)", "$$": "toHaveCount(…)", "$": "toBeAttached()",
    "isVisible": "toBeVisible()", "isHidden": "toBeHidden()", "isEnabled": "toBeEnabled()",
    "isDisabled": "toBeDisabled()", "isChecked": "toBeChecked()", "isEditable": "toBeEditable()",
    "textContent": "toHaveText(…)", "innerText": "toHaveText(…)", "inputValue": "toHaveValue(…)",
    "allTextContents": "toHaveText([…])", "allInnerTexts": "toHaveText([…])",
    "evaluateAll": "toHaveText([…])", "getAttribute": "toHaveAttribute(…)",
}  # fmt: skip
_PAGE_MATCHERS = {"title": "toHaveTitle(…)", "url": "toHaveURL(…)"}
SHARED_STATE = (
    "Give each test its own data, named with test.info().testId, or create it in a fixture."
)


def overlay(blocker: str) -> str:
    cover = _locator_of(blocker)
    return (
        f"Wait with await expect({cover}).toBeHidden(), "
        "or dismiss it whenever it shows with page.addLocatorHandler()."
    )


def retrying(read: str, target: str = "") -> str:
    """The assertion that waits for what this call reads once."""
    if read in _PAGE_MATCHERS:
        return f"await expect(page).{_PAGE_MATCHERS[read]}"
    if read in _MATCHERS:
        locator = f"page.{target}" if re.match(r"\w+\(", target) else "locator"
        return f"await expect({locator}).{_MATCHERS[read]}"
    return "await expect.poll(() => …).toBe(…)"


def waiting_for(request: Request) -> str:
    glob = f"**{request.pattern.partition(' ')[2]}{'*' if '?' in request.url else ''}"
    return f"page.waitForResponse({glob!r})"


def wait_before(call: Call, request: Request) -> str:
    return f"Start {waiting_for(request)} early, and await it before {call.name}()."


def not_ready(call: Call, request: Request | None) -> str:
    retry = (
        f"retry {call.name}() and its check together in await expect(async () => {{…}}).toPass()"
    )
    if request and request.resource == Resource.DATA:
        retry = f"await {waiting_for(request)} before {call.name}()"
    return f"Keep the control disabled until its handler is attached, or {retry}."


def stale_response(older: Request) -> str:
    return (
        "In the page, abort or ignore the older request (AbortController). Until then, "
        f"await {waiting_for(older)} before the next input."
    )


def rerender(call: Call, request: Request | None) -> str:
    wait = (
        f"await {waiting_for(request)} before {call.name}()"
        if request
        else f"retry {call.name}() in await expect(async () => {{…}}).toPass()"
    )
    return f"In the page, keep the user's input across the render. Until then, {wait}."


def _locator_of(blocker: str) -> str:
    """In Playwright's words, a blocker is `<a> from <b> subtree`, where b is the whole cover."""
    tag = re.match(r"<([\w-]+)([^>]*)", blocker.rpartition(" from <")[2].lstrip("<").join("<>"))
    attributes = dict(re.findall(r'([\w-]+)="([\w -]+)"', tag[2])) if tag else {}
    if "data-testid" in attributes:
        return f"page.getByTestId('{attributes['data-testid']}')"
    if "id" in attributes:
        return f"page.locator('#{attributes['id']}')"
    if classes := attributes.get("class", "").split():
        return f"page.locator('.{'.'.join(classes[:2])}')"
    return f"page.getByRole('{attributes['role']}')" if "role" in attributes else "cover"
