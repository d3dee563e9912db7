"""The test's calls, joined from the runner's steps and the browser's actions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import PureWindowsPath

from flaketui.trace_timeline import Role
from flaketui.traces.events import INTERACTIONS, NAVIGATIONS, Action, SourceLine, Trace

_INPUTS = INTERACTIONS | {
    "keyboardType", "keyboardInsertText", "keyboardDown", "mouseDown", "mouseUp", "mouseWheel",
    "touchscreenTap",
}  # fmt: skip
_READS = {
    "textContent", "innerText", "innerHTML", "inputValue", "getAttribute", "title", "content",
    "isVisible", "isHidden", "isEnabled", "isDisabled", "isChecked", "isEditable", "boundingBox",
    "queryCount", "querySelector", "querySelectorAll", "evalOnSelector", "evalOnSelectorAll",
    "evaluateExpression", "ariaSnapshot", "cookies", "storageState",
}  # fmt: skip
_PUBLIC_NAMES = {
    "queryCount": "count", "querySelector": "$", "querySelectorAll": "$$",
    "evalOnSelector": "evaluate", "evalOnSelectorAll": "evaluateAll",
    "evaluateExpression": "evaluate", "waitForSelector": "waitFor", "fetch": "request",
}  # fmt: skip
_MATCHER = re.compile(r'^(?:Expect "|expect\.)((?:(?:soft|poll|not)[ .])*\w+)')
_WAIT = re.compile(r"^(?:Wait for |\w.*\.waitFor)(load state|\w*)")
_READ_OF_A_HANDLE = re.compile(r"(?i)^(?:\w+\.)?(?:(evaluate)|bounding ?box)")
_OWN_SLEEP = re.compile(
    r"(?i)\bawait\b.*(?:(?<!test\.)setTimeout\(|\b(?:sleep|delay)\w*\(|\b(?:wait|pause)\w*\(\d)"
)
_SHORTEST_SLEEP_MS = 40
_MOST_LINES_BETWEEN = 12


@dataclass
class TracedCall:
    role: Role
    name: str
    target: str
    step: Action
    """The runner's record of it, or the browser's if no runner traced it."""
    action: Action | None = None

    @property
    def place(self) -> str:
        line = _line_in_test(self.step)
        return f"{PureWindowsPath(line.file).name}:{line.number}" if line else ""


def calls_of(trace: Trace) -> list[TracedCall]:
    """In order, without the hooks that clean up."""
    actions = {each.step or each.id: each for each in trace.actions}
    steps = {each.id: each for each in trace.steps}
    parents = {each.parent for each in trace.steps}
    retrying = {each.id for each in trace.steps if _retries(each, each.id in parents)}

    def is_retried(step: Action) -> bool:
        parent = steps.get(step.parent or "")
        return parent is not None and (parent.id in retrying or is_retried(parent))

    calls = []
    for step in trace.steps or trace.actions:
        action = actions.get(step.id) if trace.steps else step
        call = _call(step, action, step.id in retrying) if step.start < trace.body_end else None
        if call and (call.role in (Role.INPUT, Role.NAVIGATION) or not is_retried(step)):
            calls.append(call)
    return sorted([*calls, *_own_sleeps(trace, calls)], key=lambda each: each.step.start)


def _is_kind(step: Action, kind: str) -> bool:
    return step.method == kind or step.id.startswith(f"{kind}@")


def _retries(step: Action, has_children: bool) -> bool:
    """Whether it is expect.poll or toPass, which repeat the calls inside them."""
    matcher = _MATCHER.match(step.title)
    named = bool(matcher and re.search(r"poll|toPass", matcher[1]))
    return named or (has_children and _is_kind(step, "expect"))


def _call(step: Action, action: Action | None, retries: bool) -> TracedCall | None:
    """A step's title may hold typed text, so only a test.step keeps it."""
    method, params = (action.method, action.params) if action else ("", {})
    target = str(step.params.get("locator") or params.get("selector") or params.get("url") or "")
    wait = _WAIT.match(step.title)
    name = _PUBLIC_NAMES.get(method, method)
    if retries or method == "expect" or _is_kind(step, "expect"):
        matcher = _MATCHER.match(step.title)
        role = Role.WAIT if retries or action or target else Role.CHECK
        name = matcher[1].replace(" ", ".") if matcher else "expect"
    elif _is_kind(step, "test.step"):
        role, name, target = Role.STEP, "step", step.title
    elif method == "waitForTimeout" or (wait and wait[1].lower() == "timeout"):
        role, name, target = Role.SLEEP, "waitForTimeout", _length(step)
    elif method == "evaluateExpression" and "setTimeout(" in str(params.get("expression")):
        role, target = Role.SLEEP, _length(step)
    elif method in _INPUTS:
        role = Role.INPUT
    elif method in NAVIGATIONS:
        role = Role.NAVIGATION
    elif method in _READS or (method == "fetch" and params.get("method", "GET") == "GET"):
        role = Role.READ
    elif method == "waitForSelector" and step.title and not wait:
        # Some calls on a locator are traced only as the search for its element.
        if not (read := _READ_OF_A_HANDLE.search(step.title)):
            return None
        role, name = Role.READ, "evaluate" if read[1] else "boundingBox"
    elif wait or method == "fetch" or method.startswith("waitFor"):
        role = Role.WAIT
        if wait and method != "waitForSelector":
            name = "waitFor" + "".join(each[0].upper() + each[1:] for each in wait[1].split())
    else:
        return None
    return TracedCall(role, name, target, step, action)


def _length(sleep: Action) -> str:
    """As the test asked for it, or else as measured."""
    asked = str(sleep.params.get("waitTimeout") or sleep.params.get("timeout"))
    if asked.isdecimal() and int(asked):
        return f"{int(asked):,} ms"
    return "" if sleep.unfinished else f"about {round(sleep.end - sleep.start, -1):,.0f} ms"


def _own_sleeps(trace: Trace, calls: list[TracedCall]) -> Iterator[TracedCall]:
    """A sleep made of setTimeout leaves only a gap. A busy machine leaves gaps too, so the source
    between the two calls has to show the sleep."""
    for earlier, later in pairwise(each.step for each in calls if each.role != Role.STEP):
        first, last = _line_in_test(earlier), _line_in_test(later)
        if not last or later.start - earlier.end < _SHORTEST_SLEEP_MS:
            continue
        after = first.number if first and first.file == last.file else 0
        # The earlier call may be in a helper or a hook elsewhere in the file.
        if not 0 < last.number - after <= _MOST_LINES_BETWEEN:
            after = max(last.number - 3, 0)
        lines = trace.sources.get(last.file, [])[after : last.number - 1]
        for number, text in enumerate(lines, after + 1):
            if _OWN_SLEEP.search(text[:300]):
                line = SourceLine(last.file, number)
                gap = replace(
                    later, start=earlier.end, end=later.start, error=None, params={}, stack=(line,)
                )
                yield TracedCall(Role.SLEEP, "setTimeout", _length(gap), gap)
                break


def _line_in_test(step: Action) -> SourceLine | None:
    """The innermost line in the test's own file, since a page object may have made the call."""
    return next((each for each in step.stack if each.file == step.stack[-1].file), None)
