"""How the page changed between snapshots, and which changes undid the test's input."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from flaketui.traces.dom import MAX_DEPTH, MAX_NODES, References, is_unseen, opening_tag
from flaketui.traces.events import Json, Trace

_MOST_SNAPSHOTS = 150
_STATES = ("aria-expanded", "aria-selected", "aria-pressed", "aria-checked", "data-state")
_FLOATING = re.compile(
    r"(?i)overlay|backdrop|modal|dialog|toast|snackbar|spinner|popup|popover|consent|cookie"
)


class Input(NamedTuple):
    """A call that acts on the page."""

    number: int
    at: float
    end: float
    selector: str | None
    typed: str
    edits: bool
    """It sets a field."""
    navigates: bool


class Change(NamedTuple):
    since: float
    at: float
    shown: Sequence[str] = ()
    gone: Sequence[str] = ()
    undoes: int | None = None
    cleared: bool = False


class _Content(NamedTuple):
    """What a part of the page holds, wherever in the page it is."""

    items: list[str]
    fields: list[tuple[str, str]]


@dataclass
class _View:
    time: float
    path: str
    items: dict[str, int]
    """How many there are of each, in the page's order."""
    fields: dict[tuple[str, int], str]
    """Values, by the field's name and its number among namesakes. They never leave this module."""
    shown: Sequence[str] = ()
    gone: Sequence[str] = ()
    """Both since the frame's last view."""

    def beyond(self, other: "_View") -> list[str]:
        return [each for each, times in self.items.items() if times > other.items.get(each, 0)]


class PageHistory:
    def __init__(self, trace: Trace) -> None:
        self._references = References(trace)
        self._contents: dict[int, _Content] = {}
        self._frames = [
            [
                self._view(frame, index, snapshots[index])
                for index in range(len(snapshots))[-_MOST_SNAPSHOTS:]
            ]
            for frame, snapshots in trace.snapshots.items()
        ]
        for views in self._frames:
            for old, new in pairwise(views):
                if old.items != new.items:
                    new.shown, new.gone = new.beyond(old), old.beyond(new)

    def changes(self, inputs: Sequence[Input]) -> list[Change]:
        found = []
        for views in self._frames:
            for old, new in pairwise(views):
                if (new.shown or new.gone) and old.path == new.path:
                    found.append(Change(old.time, new.time, new.shown, new.gone))
            for each in inputs:
                found += _undoing(each, inputs, views)
        return sorted(found, key=lambda each: each.at)

    def floating_at(self, moment: float) -> str:
        """An element that is named like something that lies over the page."""
        for views in self._frames:
            for view in [each for each in views if each.time <= moment][-1:]:
                for item in view.items:
                    if item.startswith("<") and _FLOATING.search(item):
                        return item
        return ""

    def _view(self, frame: str, index: int, snapshot: Json) -> _View:
        content = self._content(frame, index, snapshot["html"], 0)
        seen: Counter[str] = Counter()
        fields = {}
        for name, value in content.fields:
            seen[name] += 1
            fields[name, seen[name]] = value
        path = snapshot.get("frameUrl", "").partition("?")[0]
        return _View(snapshot.get("timestamp", 0), path, dict(Counter(content.items)), fields)

    def _content(self, frame: str, index: int, node: Any, depth: int) -> _Content:
        """Remembered for each node, since a snapshot mostly refers to earlier ones."""
        index, node = self._references.resolve(frame, index, node)
        if isinstance(node, str):
            text = " ".join(node.split())
            return _Content([f'"{text}"'] if text else [], [])
        if node is None or depth > MAX_DEPTH:
            return _Content([], [])
        if id(node) not in self._contents:
            self._contents[id(node)] = self._element(frame, index, node, depth)
        return self._contents[id(node)]

    def _element(self, frame: str, index: int, node: list[Any], depth: int) -> _Content:
        tag = node[0].lower()
        attributes: Json = node[1] if len(node) > 1 and isinstance(node[1], dict) else {}
        content = _Content([], [])
        if is_unseen(tag, attributes) or _is_hidden(tag, attributes):
            return content
        if (opening := opening_tag(tag, attributes, _STATES)) != f"<{tag}>":
            content.items.append(opening)
        if tag == "option":
            content.fields.append((tag, attributes.get("__playwright_selected_", "")))
        elif tag in ("input", "textarea"):
            names = (attributes.get(each) for each in ("name", "aria-label", "placeholder", "type"))
            value = attributes.get("__playwright_checked_") or attributes.get("__playwright_value_")
            content.fields.append((next(filter(None, names), tag), value or ""))
            return content
        for child in node[1:]:
            if not isinstance(child, dict) and len(content.items) + len(content.fields) < MAX_NODES:
                inner = self._content(frame, index, child, depth + 1)
                content.items.extend(inner.items)
                content.fields.extend(inner.fields)
        return content


def _is_hidden(tag: str, attributes: Json) -> bool:
    return (
        "hidden" in attributes
        or "display:none" in attributes.get("style", "").replace(" ", "")
        or (tag == "dialog" and not any("open" in name for name in attributes))
    )


def _undoing(done: Input, inputs: Sequence[Input], views: list[_View]) -> Iterator[Change]:
    """The first change that took back what this input did, with no other input to explain it."""
    earlier = [each for each in views if each.time <= done.at]
    later = [each for each in views if each.time >= done.end]
    if done.navigates or not earlier or not later or earlier[-1].path != later[0].path:
        return
    before, after = earlier[-1], later[0]
    entered = {
        name: value
        for name, value in after.fields.items()
        if done.edits and before.fields.get(name, value) != value
    }
    if _lost_at_once(done, before, after, list(entered.values())):
        yield Change(before.time, after.time, undoes=done.number, cleared=True)
        return
    added, removed = set(after.beyond(before)), set(before.beyond(after))
    if done.edits:  # an editor that is no field holds what was typed as the page's text
        added = {each for each in added if done.typed and not entered and done.typed in each}
    for old, new in pairwise(later):
        between = [each for each in inputs if old.time <= each.at < new.time]
        if new.path != old.path or any(each.navigates for each in between):
            return
        changed = [name for name, value in entered.items() if new.fields.get(name, value) != value]
        if changed:
            # Typing in another field cannot empty this one, but a choice may undo another choice.
            reverted = all(new.fields[name] == before.fields[name] for name in changed)
            elsewhere = all(each.typed and each.selector != done.selector for each in between)
            if not between or (done.typed and reverted and elsewhere):
                yield Change(old.time, new.time, undoes=done.number, cleared=True)
            return
        if added and (lost := _reverted(added, removed, before, new)):
            if not between:
                yield Change(old.time, new.time, (), lost, done.number, cleared=done.edits)
            return


def _lost_at_once(done: Input, before: _View, after: _View, entered: list[str]) -> bool:
    """Whether the typed text, or its start, was gone by the first look at the page."""
    if not done.typed or not before.fields or before.fields.keys() != after.fields.keys():
        return False
    if any(done.typed in each for each in (*after.fields.values(), *after.items)):
        return False
    return all(done.typed.endswith(each) for each in entered) and bool(
        entered or after.items != before.items
    )


def _reverted(added: set[str], removed: set[str], before: _View, new: _View) -> list[str]:
    """What an input added to the page, if that part of it is now as it was before."""
    if not (lost := [each for each in new.gone if each in added]):
        return []
    # A counter that ticks, or a status that moves on, is replaced by something new.
    fresh = {_shape(each) for each in new.beyond(before)}
    lost = [each for each in lost if _shape(each) not in fresh]
    back = [each for each in new.shown if each in removed]
    replaced = [each for each in removed if _shape(each) not in fresh]
    return lost if back or not replaced else []


def _shape(item: str) -> str:
    return re.sub(r"\d+", "0", item)
