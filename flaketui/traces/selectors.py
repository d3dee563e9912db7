"""Parses a Playwright selector into a chain of steps, and matches them approximately against a
rebuilt page."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from flaketui.traces.dom import Element, Page

Kind = Literal["role", "label", "text", "attribute", "class", "tag"]

_PART = re.compile(r'(?:"(?:\\.|[^"\\])*"|(?! >> ).)+')
_VALUE = r"""(?:"((?:\\.|[^"\\])*)"(s?)|'([^']*)'|/(.*)/)"""
_CSS_PIECE = re.compile(
    r"""\[([\w-]+)[~^$*]?=(?:"([^"]*)"|'([^']*)'|([^\]]*))[si]?\]|([#.]?)([A-Za-z_][\w-]*)"""
    r"""|:(?:has-)?text(?:-is)?\(["'](.*?)["']\)|:[\w-]+(?:\([^)]*\))?|([ >+~]+)"""
)
_XPATH_PIECE = re.compile(r"""@([\w-]+)[=,] ?["']([^"']*)|(?:text\(\)|\.)[=,] ?["']([^"']*)""")
_ROLES = {
    "a": "link", "button": "button", "summary": "button", "select": "combobox",
    "textarea": "textbox",
    "option": "option", "img": "img", "li": "listitem", "ul": "list", "ol": "list", "tr": "row",
    "td": "cell", "th": "columnheader", "table": "table", "nav": "navigation", "main": "main",
    "dialog": "dialog", "form": "form", "header": "banner", "footer": "contentinfo",
    "article": "article", "aside": "complementary", "section": "region", "fieldset": "group",
    "output": "status", "progress": "progressbar",
    **{f"h{level}": "heading" for level in range(1, 7)},
}  # fmt: skip
_INPUT_ROLES = {
    "checkbox": "checkbox", "radio": "radio", "submit": "button", "button": "button",
    "reset": "button", "number": "spinbutton", "range": "slider", "search": "searchbox",
}  # fmt: skip


class SelectorStep(NamedTuple):
    kind: Kind
    key: str
    """The role, or the attribute's name."""
    value: str
    exact: bool = False
    narrows: bool = False
    """The step filters the previous step's element, instead of selecting one inside it."""


def chain_of(selector: str) -> list[SelectorStep]:
    parts = (part.strip().removeprefix(">> ") for part in _PART.findall(selector))
    return [wanted for part in parts for wanted in _parse(part)]


def _parse(part: str) -> Iterator[SelectorStep]:
    engine, _, body = part.removeprefix("internal:").partition("=")
    if engine == "role":
        name = re.search(rf"\[name={_VALUE}", body)
        yield SelectorStep("role", body.partition("[")[0], *_value(name))
    elif engine in ("label", "text", "has-text"):
        value, exact = _value(re.match(_VALUE, body)) if body[:1] in "\"'/" else (body, False)
        yield SelectorStep(
            "label" if engine == "label" else "text", "", value, exact, engine == "has-text"
        )
    elif engine in ("testid", "attr"):
        yield SelectorStep(
            "attribute", body[1:].partition("=")[0], *_value(re.search(f"={_VALUE}", body))
        )
    elif engine == "xpath" or part.startswith(("//", "(//")):
        for name, value, text in _XPATH_PIECE.findall(part):
            yield SelectorStep("text", "", text) if text else _attribute(name, value)
    elif not part.startswith("internal:") and engine not in ("nth", "visible"):
        yield from _css(part.removeprefix("css="))


def _value(match: re.Match[str] | None) -> tuple[str, bool]:
    if not match:
        return "", False
    if match[4] is not None:  # a pattern: its longest literal stretch stands for it
        return max(re.split(r"\\[a-zA-Z]|[^\w ]", match[4]), key=len).strip(), False
    return re.sub(r"\\(.)", r"\1", match[1] or match[3] or ""), bool(match[2])


def _attribute(name: str, value: str) -> SelectorStep:
    return (
        SelectorStep("class", "class", value)
        if name == "class"
        else SelectorStep("attribute", name, value, True)
    )


def _css(css: str) -> Iterator[SelectorStep]:
    narrows = False
    for name, *values, prefix, word, text, gap in _CSS_PIECE.findall(css):
        if name:
            yield _attribute(name, "".join(values))._replace(narrows=narrows)
        elif word:
            kinds: dict[str, SelectorStep] = {
                "#": _attribute("id", word),
                ".": _attribute("class", word),
            }
            yield kinds.get(prefix, SelectorStep("tag", "", word.lower()))._replace(narrows=narrows)
        elif text:
            yield SelectorStep("text", "", text, narrows=narrows)
        narrows = not gap


def role_of(element: Element) -> str:
    if element.tag == "input" and "role" not in element.attributes:
        return _INPUT_ROLES.get(element.attributes.get("type", ""), "textbox")
    return element.attributes.get("role") or _ROLES.get(element.tag, "")


def is_field(element: Element) -> bool:
    return element.tag in ("input", "select", "textarea") and role_of(element) != "button"


class AccessibleNames:
    """Approximates the accessible names of a page's elements."""

    def __init__(self, page: Page) -> None:
        self._by_id = {
            each.attributes["id"]: each for each in page.elements if "id" in each.attributes
        }
        self._labels = {
            each.attributes.get("for"): each.text for each in page.elements if each.tag == "label"
        }

    def of(self, element: Element) -> str:
        get = element.attributes.get
        pointed = (
            self._by_id[each].text
            for each in get("aria-labelledby", "").split()
            if each in self._by_id
        )
        name = " ".join(pointed) or get("aria-label")
        if is_field(element):
            around = next((each for each in element.ancestors() if each.tag == "label"), None)
            beside = (
                " ".join(each for each in around.children if isinstance(each, str)).strip()
                if around
                else ""
            )
            label = self._labels.get(get("id", "")) or beside or (around and around.text)
            return name or label or get("placeholder") or get("title") or ""
        caption = get("value") if element.tag == "input" else element.text
        return name or caption or get("alt") or get("title") or ""

    def matches(self, element: Element, wanted: SelectorStep) -> bool:
        if wanted.kind == "tag":
            return element.tag == wanted.value
        if wanted.kind == "class":
            return wanted.value in element.attributes.get("class", "").split()
        if wanted.kind == "attribute":
            return wanted.key in element.attributes and _holds(
                element.attributes[wanted.key], wanted
            )
        if wanted.kind == "text":
            inner = (each for each in element.children if isinstance(each, Element))
            return _holds(element.text, wanted) and (
                wanted.narrows or not any(_holds(each.text, wanted) for each in inner)
            )
        if wanted.kind == "role":
            return role_of(element) == wanted.key and (
                not wanted.value or _holds(self.of(element), wanted)
            )
        labelled = is_field(element) or "aria-label" in element.attributes
        name = self.of(element)
        return labelled and name != element.attributes.get("placeholder") and _holds(name, wanted)


def _holds(text: str, wanted: SelectorStep) -> bool:
    return (
        text.strip() == wanted.value if wanted.exact else wanted.value.casefold() in text.casefold()
    )
