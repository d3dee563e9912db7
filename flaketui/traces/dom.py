"""The page at the moment of failure, rebuilt from snapshots that refer to earlier ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from flaketui.traces.events import Action, Json, Trace

MAX_NODES = 200_000
MAX_DEPTH = 200
_UNSEEN = {"head", "script", "style", "svg", "template", "noscript"}
# `value` is left out, so that typed text is never shown.
_SHOWN_ATTRIBUTES = (
    "id", "class", "role", "type", "name", "for", "aria-label", "placeholder", "alt", "title",
    "disabled", "hidden", "aria-hidden", "aria-busy", "open",
)  # fmt: skip
_MARK = "\ufdd0"


def is_unseen(tag: str, attributes: Json) -> bool:
    shadow = "__playwright_shadow_root_" in attributes
    return (tag in _UNSEEN and not shadow) or attributes.get("type") == "hidden"


def opening_tag(tag: str, attributes: Json, also: tuple[str, ...] = ()) -> str:
    shown = (
        f' {name}="{value}"' if value else f" {name}"
        for name, value in attributes.items()
        if name in _SHOWN_ATTRIBUTES
        or name in also
        or name.startswith(("data-test", "data-qa", "data-cy"))
    )
    return f"<{tag}{''.join(shown)}>"


@dataclass(eq=False)
class Element:
    tag: str
    attributes: dict[str, str]
    parent: "Element | None"
    framed: bool
    children: "list[Element | str]" = field(default_factory=list)

    @cached_property
    def text(self) -> str:
        parts = (each if isinstance(each, str) else each.text for each in self.children)
        return " ".join(" ".join(parts).split())[:1000]

    def walk(self) -> Iterator["Element"]:
        waiting = [self]
        while waiting:
            yield (element := waiting.pop())
            waiting += [each for each in reversed(element.children) if isinstance(each, Element)]

    def ancestors(self) -> Iterator["Element"]:
        element = self.parent
        while element:
            yield element
            element = element.parent

    @property
    def hidden(self) -> bool:
        return any(
            "hidden" in each.attributes
            or "display:none" in each.attributes.get("style", "").replace(" ", "")
            or (
                each.tag in ("dialog", "details")
                and self.tag != "summary"
                and "open" not in each.attributes
            )
            for each in (self, *self.ancestors())
        )

    @property
    def opening(self) -> str:
        return opening_tag(self.tag, self.attributes)

    def markup(self, marked: "Element | None") -> str:
        inner = "".join(
            " ".join(each.split()) if isinstance(each, str) else each.markup(marked)
            for each in self.children
        )
        closing = f"</{self.tag}>" if inner else ""
        return f"{_MARK if self is marked else ''}{self.opening}{inner}{closing}"


@dataclass
class Page:
    id: str
    url: str
    body: Element

    @cached_property
    def elements(self) -> list[Element]:
        return list(self.body.walk())

    @property
    def main(self) -> Element:
        return next((each for each in self.elements if each.tag == "main"), self.body)

    def words(self) -> str:
        alerts = [
            each.text
            for each in self.elements
            if each.attributes.get("role") in ("alert", "status", "alertdialog") and not each.hidden
        ]
        return " ".join(dict.fromkeys([*alerts, self.main.text])).strip()

    def excerpt(self, around: Element | None, scrub: Callable[[str], str], limit: int) -> str:
        markup = self.body.markup(around or self.main)
        centre = markup.find(_MARK)
        # Scrubbed with a margin before the last cut, so that no secret is cut in two.
        markup = scrub(markup[max(centre - 2 * limit, 0) : centre + 2 * limit])
        centre = max(markup.find(_MARK), 0)
        markup = markup.replace(_MARK, "")
        start = max(min(centre - (limit // 2 if around else 0), len(markup) - limit), 0)
        return markup[start : start + limit]


class _FrameSnapshot(NamedTuple):
    time: float
    frame: str
    number: int
    """Its index among the frame's snapshots."""
    event: dict[str, Any]


def page_at(trace: Trace, action: Action | None, moment: float) -> Page | None:
    """The page as the failing action last saw it, or else its last snapshot before `moment`."""
    mains = [
        _FrameSnapshot(snapshot.get("timestamp", 0), frame, index, snapshot)
        for frame, snapshots in trace.snapshots.items()
        for index, snapshot in enumerate(snapshots)
        if snapshot.get("isMainFrame")
    ]
    own = [each for each in mains if action and each.event.get("callId") == action.id]
    chosen = max(
        own or [each for each in mains if each.time <= moment],
        default=None,
        key=lambda each: each.time,
    )
    if chosen is None:
        return None
    time, frame, index, snapshot = chosen
    root = Element("#document", {}, None, framed=False)
    _Builder(trace, time).add(root, frame, index, snapshot["html"], 0)
    body = next((each for each in root.walk() if each.tag == "body"), root)
    return Page(snapshot.get("pageId", ""), snapshot.get("frameUrl", ""), body)


class _Builder:
    # A frame's snapshot is taken a moment after its page's.
    _SAME_MOMENT_MS = 250

    def __init__(self, trace: Trace, time: float) -> None:
        self._snapshots = trace.snapshots
        self._time = time
        self._references = References(trace)
        self._nodes = 0

    def add(self, parent: Element, frame: str, index: int, node: Any, depth: int) -> None:
        self._nodes += 1
        if self._nodes > MAX_NODES or depth > MAX_DEPTH:
            return
        index, node = self._references.resolve(frame, index, node)
        if node is None:
            return
        if isinstance(node, str):
            if parent.tag != "textarea":
                parent.children.append(node)
            return
        tag = node[0].lower()
        attributes: Json = node[1] if len(node) > 1 and isinstance(node[1], dict) else {}
        if is_unseen(tag, attributes):
            return
        element = Element(
            tag, attributes, parent, parent.framed or parent.tag in ("iframe", "frame")
        )
        parent.children.append(element)
        for child in node[1:]:
            if not isinstance(child, dict):
                self.add(element, frame, index, child, depth + 1)
        if tag in ("iframe", "frame"):
            self._add_frame(element, attributes.get("src", "").removeprefix("/snapshot/"), depth)

    def _add_frame(self, holder: Element, frame: str, depth: int) -> None:
        snapshots = self._snapshots.get(frame, [])
        until = self._time + self._SAME_MOMENT_MS
        if taken := [
            index for index, each in enumerate(snapshots) if each.get("timestamp", 0) <= until
        ]:
            self.add(holder, frame, taken[-1], snapshots[taken[-1]]["html"], depth + 1)


class References:
    """Follows a snapshot's references to the nodes of earlier ones."""

    def __init__(self, trace: Trace) -> None:
        self._snapshots = trace.snapshots
        self._numbered: dict[tuple[str, int], list[Any]] = {}

    def resolve(self, frame: str, index: int, node: Any) -> tuple[int, Any]:
        """The node itself, or None if it is lost, and the index of the snapshot that holds it."""
        while isinstance(node, list) and isinstance(node[0], list):
            back, number = node[0]
            if not 0 < back <= index:
                return index, None
            index -= back
            node = self._nodes_of(frame, index)[number]
        return index, node

    def _nodes_of(self, frame: str, index: int) -> list[Any]:
        """The snapshot's nodes in post-order, leaving out references to earlier snapshots."""
        if (frame, index) not in self._numbered:
            numbered: list[Any] = []

            def visit(node: Any) -> None:
                if isinstance(node, list) and isinstance(node[0], str):
                    for child in node[1:]:
                        visit(child)
                if isinstance(node, str) or (isinstance(node, list) and isinstance(node[0], str)):
                    numbered.append(node)

            visit(self._snapshots[frame][index]["html"])
            self._numbered[frame, index] = numbered
        return self._numbered[frame, index]
