"""Reduces a trace to its timeline."""

import math
from collections.abc import Callable, Sequence
from functools import cache

from flaketui.text import one_line
from flaketui.trace_timeline import Call, PageChange, Role, ThrownError, TraceTimeline
from flaketui.traces.calls import TracedCall, calls_of
from flaketui.traces.events import Trace
from flaketui.traces.page_activity import thrown_text
from flaketui.traces.page_changes import Input, PageHistory
from flaketui.traces.requests import requests_of, streams_of

MOST_CALLS = MOST_REQUESTS = 300
MOST_CHANGES = 60
_MOST_ITEMS = 5
_MOST_ERRORS = 10
_EDITS = {
    "fill", "type", "keyboardType", "keyboardInsertText", "check", "uncheck", "selectOption",
}  # fmt: skip
Scrub = Callable[[str], str]


def timeline_of(trace: Trace, failing: float | None, hide: Scrub) -> TraceTimeline:
    """`failing` is when the step that failed the test began. The test caught any other error."""
    traced = calls_of(trace)[-MOST_CALLS:]
    if not traced:
        return TraceTimeline()
    scrub: Scrub = cache(lambda text: one_line(hide(text)))
    zero, page = traced[0].step.start, PageHistory(trace)
    moments = _moments(trace, traced)
    inputs = [
        Input(
            number, at, each.action.end, each.action.selector, each.action.typed,
            each.name in _EDITS, each.role == Role.NAVIGATION,
        )
        for number, (each, at) in enumerate(zip(traced, moments, strict=True))
        if each.action and each.role in (Role.INPUT, Role.NAVIGATION) and not each.step.error
    ]  # fmt: skip
    last = min(trace.body_end, max(_last_seen(trace), moments[-1]))
    culprit = _failed_call(traced, failing)
    calls = [
        Call(
            each.role,
            scrub(each.name)[:40],
            round(each.step.start - zero),
            round(at - zero),
            round((last if each.step.unfinished else each.step.end) - zero),
            scrub(each.target)[:160],
            scrub(each.place)[-100:],
            each is culprit,
            scrub(_cover(each, at, page))[:200],
        )
        for each, at in zip(traced, moments, strict=True)
    ]
    requests = requests_of(trace, [each.at for each in inputs], zero, scrub)
    latest = sorted(requests, key=lambda each: math.inf if each.end is None else each.end)
    changes = [
        PageChange(
            round(each.since - zero), round(each.at - zero), _items(each.shown, scrub),
            _items(each.gone, scrub), each.undoes, each.cleared,
        )
        for each in page.changes(inputs)[-MOST_CHANGES:]
    ]  # fmt: skip
    errors = [
        ThrownError(round(each.get("time", 0) - zero), scrub(thrown_text(each))[:200])
        for each in trace.messages
        if each["type"] == "event" and each.get("time", 0) <= last
    ]
    return TraceTimeline(
        None if trace.wall_offset is None else round(zero + trace.wall_offset),
        tuple(calls),
        tuple(sorted(latest[-MOST_REQUESTS:], key=lambda each: each.start)),
        tuple(changes),
        tuple(errors[-_MOST_ERRORS:]),
        len(requests) > MOST_REQUESTS,
        streams_of(trace, scrub),
    )


def _moments(trace: Trace, calls: list[TracedCall]) -> list[float]:
    """When each call reached the page. Its snapshots come first, and can take a long time."""
    looked: dict[str, float] = {}
    for snapshots in trace.snapshots.values():
        for each in snapshots:
            if not (each.get("phase") or each.get("snapshotName") or "").startswith("after"):
                call = each.get("callId", "")
                looked[call] = max(looked.get(call, 0), each.get("timestamp", 0))
    return [
        max(action.start, action.tried, looked.get(action.id, 0))
        if (action := each.action) and each.role in (Role.INPUT, Role.READ, Role.NAVIGATION)
        else each.step.start
        for each in calls
    ]


def _last_seen(trace: Trace) -> float:
    everything = (*trace.steps, *trace.actions)
    return max(max(each.start, each.tried) if each.unfinished else each.end for each in everything)


def _failed_call(calls: list[TracedCall], failing: float | None) -> TracedCall | None:
    if failing is None:
        return None
    around = [
        each
        for each in calls
        if each.role != Role.STEP
        and (each.step.error or each.step.unfinished)
        and each.step.start <= failing <= each.step.end
    ]
    return around[-1] if around else None


def _cover(call: TracedCall, at: float, page: PageHistory) -> str:
    if call.role != Role.INPUT or not call.action:
        return ""
    if call.action.params.get("force") or call.action.method == "mouseClick":
        # Playwright does not check what such a click hits.
        return page.floating_at(at)
    # A cover that went away in time did no harm.
    return call.action.blocker if call.step.error or call.step.unfinished else ""


def _items(items: Sequence[str], scrub: Scrub) -> tuple[str, ...]:
    """Text first, since it says more to a reader than an element does."""
    chosen = sorted(items, key=lambda each: each.startswith("<"))[:_MOST_ITEMS]
    # Scrubbed with a margin before the cut, so that no secret is cut in two.
    cleaned = (scrub(each[:4000]) for each in chosen)
    return tuple(each if len(each) <= 80 else f"{each[:78]}…{each[-1]}" for each in cleaned)
