"""Searches the page for an element similar to the one that a locator failed to find."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from flaketui.digest import Lookalike
from flaketui.traces.dom import Element, Page
from flaketui.traces.events import Action
from flaketui.traces.selectors import AccessibleNames, SelectorStep, chain_of, is_field, role_of

How = Literal["renamed", "role", "frame", "moved", "hidden", "only"]
ALIKE = 0.5
_MOST_COMPARED = 5000
_CONTROLS = {"button", "link", "tab", "menuitem", "checkbox", "switch", "radio", "option"}
_FILLING = {"fill", "type", "selectOption", "setInputFiles"}
_FILLER_WORDS = {"the", "a", "an", "to", "of", "your", "my", "for", "and"}
_OPPOSITES = (
    {"in", "out"},
    {"on", "off"},
    {"show", "hide"},
    {"open", "close"},
    {"next", "previous"},
    {"add", "remove"},
)


@dataclass
class SearchResult:
    nearest: Element | None
    """The target itself if it is there, else the closest thing to it."""
    how: How | None = None
    likeness: float = 0
    name: str = ""

    def lookalike(self, scrub: Callable[[str], str]) -> Lookalike | None:
        if not self.how or not self.nearest:
            return None
        element = f"{scrub(self.nearest.opening)[:160]}{scrub(self.name)[:80]}"
        return Lookalike(self.how, element, round(self.likeness, 2))


def search(page: Page, selector: str, action: Action | None, earlier: list[Action]) -> SearchResult:
    names = AccessibleNames(page)
    chain = chain_of(selector)
    enters_frame = "enter-frame" in selector
    pool = [each for each in page.elements if enters_frame or not each.framed]
    scope, missing = _follow(names, pool, chain)
    if missing is None:
        folded = scope and all(each.parent and each.parent.hidden for each in scope)
        if folded and action and action.method not in ("expect", "waitForSelector"):
            return SearchResult(scope[0], "hidden", ALIKE, names.of(scope[0]))
        return SearchResult(scope[0] if scope else None)

    # An element that the test has already used is not the target, however similar it looks.
    used = {each for one in earlier if one.selector for each in _targets(names, pool, one.selector)}
    scorer = _CandidateScorer(page, names, chain, missing, action, used)
    best = max(scorer.candidates(scope), key=lambda each: each[1], default=None)
    container = scope[0] if scope else None
    if best is None:
        return SearchResult(container)
    how, likeness, element = best
    if likeness < ALIKE:
        return SearchResult(element if likeness > 0.3 else container)
    return SearchResult(element, how, min(likeness, 1), names.of(element))


def _follow(
    names: AccessibleNames, pool: list[Element], chain: list[SelectorStep]
) -> tuple[list[Element], int | None]:
    """Follows the selector chain. Returns the last matches, and the index of the step that matched
    nothing, or None."""
    scope: list[Element] = []
    for index, wanted in enumerate(chain):
        inside = set(scope)
        among = scope if wanted.narrows and scope else pool
        found = [each for each in among if names.matches(each, wanted)]
        if index and not wanted.narrows:
            found = [
                each for each in found if each in inside or not inside.isdisjoint(each.ancestors())
            ]
        if not found:
            return scope, index
        scope = found
    return scope, None


def _targets(names: AccessibleNames, pool: list[Element], selector: str) -> list[Element]:
    found, missing = _follow(names, pool, chain_of(selector))
    return found if missing is None and len(found) == 1 else []


@dataclass
class _CandidateScorer:
    page: Page
    names: AccessibleNames
    chain: list[SelectorStep]
    missing: int
    action: Action | None
    used: set[Element]

    def __post_init__(self) -> None:
        self.wanted = self.chain[self.missing]
        self.last = self.missing == len(self.chain) - 1
        self.method = self.action.method if self.action and self.last else ""
        texts = self.action.params.get("expectedText") if self.action and self.last else None
        self.expected = texts[0].get("string") if isinstance(texts, list) and texts else None

    def candidates(self, scope: list[Element]) -> Iterator[tuple[How, float, Element]]:
        wanted, inside = self.wanted, set(scope)
        visible = [each for each in self.page.elements[:_MOST_COMPARED] if not each.hidden]
        for element in visible:
            within = not inside or element in inside or not inside.isdisjoint(element.ancestors())
            if self.names.matches(element, wanted):
                # If a row lacks its button, the button has not moved: the other rows have their
                # own.
                unique = (
                    wanted.value
                    and wanted.kind not in ("text", "tag")
                    and not any(each.kind == "text" for each in self.chain)
                )
                if element.framed:
                    yield "frame", 1, element
                elif unique and not wanted.narrows and element not in self.used:
                    yield "moved", 0.8, element
            elif within and element not in self.used and self._fits(element):
                yield from self._compare(element)
        if wanted.kind in ("role", "label") and self.method not in (
            "",
            "expect",
            "waitForSelector",
        ):
            own = set(self.page.main.walk())
            peers = [
                each
                for each in visible
                if each in own and each not in self.used and self._same_kind(each)
            ]
            if len(peers) == 1 and not _opposed(wanted.value, self.names.of(peers[0])):
                yield "only", ALIKE, peers[0]

    def _fits(self, element: Element) -> bool:
        return is_field(element) if self.method in _FILLING else True

    def _same_kind(self, element: Element) -> bool:
        return (
            is_field(element)
            if self.wanted.kind == "label"
            else role_of(element) == self.wanted.key
        )

    def _compare(self, element: Element) -> Iterator[tuple[How, float, Element]]:
        wanted, role = self.wanted, role_of(element)
        if wanted.kind in ("attribute", "class") and wanted.key not in (
            "placeholder",
            "alt",
            "title",
            "aria-label",
        ):
            if likeness := self._by_identifier(element):
                yield "renamed", likeness, element
        elif wanted.kind == "text":
            plain = not any(isinstance(each, Element) for each in element.children)
            if plain and (role in _CONTROLS) <= (self.method != "expect") and not wanted.narrows:
                yield "renamed", alike(wanted.value, element.text) - 0.1, element
        elif wanted.kind == "attribute":
            own = element.attributes.get(wanted.key) or (
                self.names.of(element) if is_field(element) else ""
            )
            yield "renamed", alike(wanted.value, own), element
        elif wanted.value and wanted.kind != "tag":
            likeness = alike(wanted.value, self.names.of(element))
            if self._same_kind(element) and role not in ("row", "cell", "listitem", "option"):
                yield "renamed", likeness, element
            elif likeness >= 0.9 and (
                is_field(element)
                or role in _CONTROLS
                or wanted.key == "heading"
                or (role in ("dialog", "region"))
            ):
                yield "role", 0.9, element

    def _by_identifier(self, element: Element) -> float:
        """Scores an element by its id, class or test id. A shared word is weak evidence, since
        siblings share words too. It is strong if the element also shows what was expected."""
        mine = _words(self.wanted.value)
        values = [
            (name, _overlap(mine, _words(word)))
            for name, value in element.attributes.items()
            if name in ("id", "class", "name", self.wanted.key)
            or name.startswith(("data-test", "data-qa", "data-cy"))
            for word in value.split()
        ]
        # In another attribute all the words must match: #products is not .product-card.
        best = max(
            (alike for name, alike in values if name == self.wanted.key or alike == 1), default=0
        )
        if best < 0.3 and self.method not in ("", "expect"):
            named = _overlap(
                mine - {"btn", "button", "input", "field", "link"}, _words(self.names.of(element))
            )
            best = named * 0.7 if is_field(element) or role_of(element) in _CONTROLS else 0
        if self.expected and values:
            return (
                max(best, 0.3) + 0.4
                if self.expected.casefold() in element.text.casefold()
                and (best or element.text == self.expected)
                else (best if best > 0.9 else 0)
            )
        rest = self.chain[self.missing + 1 :]
        if (
            rest
            and best
            and _follow(
                self.names, list(element.walk()), [each._replace(narrows=False) for each in rest]
            )[1]
            is None
        ):
            return best + 0.4
        if not best:
            return 0.0
        acts_on_it = is_field(element) or role_of(element) in _CONTROLS
        return best + (0.25 if acts_on_it and self.method != "expect" else 0.1)


def _words(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()
    return {
        word.removesuffix("s") or word for word in re.findall(r"[^\W_]+", spaced)
    } - _FILLER_WORDS


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / len(one | other) if one and other else 0


def _opposed(one: str, other: str) -> bool:
    """Whether they name opposite states, like "Sign in" and "Sign out", or "Saved" and "Not
    saved"."""
    mine, theirs = _words(one), _words(other)
    apart = mine ^ theirs
    return (
        any(pair <= apart for pair in _OPPOSITES)
        or bool(apart & {"no", "not", "cannot", "failed", "error", "t"})
        or any(f"{prefix}{word}" in apart for word in apart for prefix in ("un", "dis", "in"))
    )


def alike(one: str, other: str) -> float:
    """The similarity of two visible names. Different numbers mean different data, and score 0."""
    if not one or not other or len(other) > 4 * len(one) + 20 or _opposed(one, other):
        return 0
    if re.findall(r"\d+", one) != re.findall(r"\d+", other) and re.search(r"\d", one):
        return 0
    mine, theirs = (re.sub(r"[\W_]", "", text.casefold()) for text in (one, other))
    if mine == theirs:
        return 1
    spelling = SequenceMatcher(None, mine, theirs).ratio()
    contained = min(len(mine), len(theirs)) >= 3 and (mine in theirs or theirs in mine)
    shared = _overlap(_words(one), _words(other))
    return max(
        spelling if spelling >= 0.7 else 0.0,
        0.75 if contained else 0.0,
        0.3 + shared if shared >= 0.25 else 0.0,
    )
