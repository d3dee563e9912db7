"""Reduces a Playwright trace to its digest and its timeline."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from flaketui.digest import Digest
from flaketui.errors import ReportError
from flaketui.trace_timeline import TraceTimeline
from flaketui.traces.dom import Page, page_at
from flaketui.traces.events import Action, Trace, read_trace
from flaketui.traces.lookalikes import search
from flaketui.traces.page_activity import PageActivity
from flaketui.traces.secrets import scrubber
from flaketui.traces.timeline import timeline_of

MAX_ERROR = 4000
MAX_EXCERPT = 2000
_ROUTING = {"fulfill", "continue", "abort", "setNetworkInterceptionPatterns"}
_API_NAME = re.compile(r"\A(?:\w+: )?([a-z]\w*\.[a-z]\w*): |expect\(\w*\)\.((?:not\.)?\w+)\(")
_LOCATOR = re.compile(r"^Locator: +(.+)|waiting for ((?:locator|getBy|frameLocator).*\))", re.M)


class Digested(NamedTuple):
    digest: Digest
    scrub: Callable[[str], str]
    """Removes this trace's secrets from other text, such as the report's own message."""
    timeline: TraceTimeline


def digest_trace(file: Path | IO[bytes]) -> Digested:
    try:
        trace = read_trace(file)
        scrub = scrubber(trace)
        failing = next(filter(None, _failing(trace)), None)
        timeline = timeline_of(trace, failing.start if failing else None, scrub)
        return Digested(_digest(trace, scrub), scrub, timeline)
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError):
        raise ReportError("the trace is damaged: record it again") from None


def _digest(trace: Trace, scrub: Callable[[str], str]) -> Digest:
    step, action = _failing(trace)
    failing = step or action
    error = "\n\n".join(trace.errors) or (failing.error if failing else None)
    raw_selector = next((each.selector for each in (action, step) if each and each.selector), None)
    ended = failing.end if failing else trace.body_end
    before = [each for each in trace.actions if each.start < (failing.start if failing else ended)]
    page = page_at(trace, action, ended)
    activity = PageActivity(trace, before, ended, scrub)

    found = search(page, raw_selector, action or step, before) if page and raw_selector else None
    selector = _readable(step, failing.error or "") or raw_selector if failing else None
    sought = f"{raw_selector} {action.params.get('expectedText') if action else ''}".casefold()
    return Digest(
        failing_action=scrub(_describe(failing, action, selector))[:300] if failing else None,
        error=scrub(error)[:MAX_ERROR] if error else None,
        selector=scrub(selector)[:500] if selector else None,
        console_errors=activity.errors(),
        bad_requests=activity.bad_requests(),
        dom_excerpt=page.excerpt(found.nearest if found else None, scrub, MAX_EXCERPT)
        if page
        else None,
        page_url=scrub(page.url)[:300] if page else None,
        page_text=_opening_words(page, scrub),
        steps=tuple(each.method for each in before[-8:] if each.method not in _ROUTING),
        lookalike=found.lookalike(scrub) if found else None,
        seeks_typed_text=any(
            len(each.typed) > 2 and each.typed.casefold() in sought for each in before
        ),
        writes=activity.writes(),
        opened_tab=any(
            time >= before[-1].start and page.id != name for name, time in trace.popups.items()
        )
        if page and before
        else False,
        mocked=any(each.method == "fulfill" for each in trace.actions)
        or any(each.get("_wasFulfilled") for each in trace.requests),
        dismissed_dialog=trace.asked and not any(each.method == "accept" for each in trace.actions),
    )


def _failing(trace: Trace) -> tuple[Action | None, Action | None]:
    """The runner's step and the browser's action that failed, ignoring errors that the test
    caught."""

    def first_line(text: str | None) -> str:
        return re.sub(r"^\w*Error: ", "", (text or "").partition("\n")[0])

    reported = {first_line(error) for error in trace.errors}
    failed = [each for each in trace.steps if each.error and first_line(each.error) in reported]
    parents = {each.parent for each in failed}
    step = next((each for each in failed if each.id not in parents), None)
    if step:
        inside = [
            each
            for each in trace.actions
            if step.id in (each.id, each.step) or step.start <= each.start <= step.end
        ]
        own = [each for each in inside if step.id in (each.id, each.step)]
        return step, next(reversed(own or inside), None)
    if trace.steps and not any("timeout" in line.lower() for line in reported):
        return None, None
    return None, next(
        (each for each in reversed(trace.actions) if each.error or each.unfinished), None
    )


def _readable(step: Action | None, error: str) -> str | None:
    match = _LOCATOR.search(error)
    stated = step.params.get("locator") if step else None
    return str(stated) if stated else (match[1] or match[2]) if match else None


def _describe(failing: Action, action: Action | None, selector: str | None) -> str:
    """Names the failing call. It never uses the step's title, which may include typed text."""
    match = _API_NAME.search((failing.error or "").partition("\n")[0])
    name = (match[1] or f"expect.{match[2]}") if match else (action or failing).name
    return f"{name} {selector or (action or failing).params.get('url') or ''}".strip()


def _opening_words(page: Page | None, scrub: Callable[[str], str]) -> str | None:
    return scrub(page.words())[:400] if page else None
