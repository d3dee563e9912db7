"""Redaction by value, as CI services do it. The values are held in memory only."""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Self
from urllib.parse import quote, quote_plus, unquote

from flaketui.keywords import Keywords
from flaketui.redaction.looks import is_common, is_placeholder, is_secret, kind_of, looks_secret
from flaketui.redaction.rules import find
from flaketui.redaction.shapes import basic_password
from flaketui.redaction.spans import REDACTED, Span, hide
from flaketui.text import printable

SHORTEST, _LONGEST = 6, 4096
# Runners shorten a long value to its two ends, as in 'Zq7xK2mP...4Rt8'. An end is hidden if its
# length is in this range.
_SHORTEST_END, _LONGEST_END = 5, 130
_ELLIPSIS = re.compile(r"\.{3,}+|…++")

watcher: ContextVar["Secrets | None"] = ContextVar("watcher", default=None)


def spellings(secret: str) -> set[str]:
    """The secret as it would be written in a URL, HTML, JSON or Python's repr."""
    if secret.isalnum() and secret.isascii():
        return {secret}
    return {
        secret,
        *(quote(secret, safe=safe) for safe in ("", "/", "!~*'()")),
        quote_plus(secret),
        html.escape(secret),
        html.escape(secret, quote=False),
        json.dumps(secret)[1:-1],
        json.dumps(secret, ensure_ascii=False)[1:-1],
        repr(secret)[1:-1],
    }


class _Finder:
    """Finds any of many values in one pass."""

    def __init__(self, values: Mapping[str, bool]) -> None:
        """`values` maps each one to True to hide it anywhere, or False to hide it only as a whole
        value."""
        self._values = {
            each: anywhere for value, anywhere in values.items() for each in spellings(value)
        }
        self._long = [value for value, anywhere in values.items() if anywhere and len(value) >= 10]
        for value in self._long:
            self._values[base64.b64encode(value.encode()).decode().rstrip("=")] = True
        self._keywords = Keywords(self._values)

    @cached_property
    def _ends(self) -> tuple[set[str], set[str]]:
        """The prefixes and suffixes that a shortened value may keep."""
        sizes = range(_SHORTEST_END, _LONGEST_END + 1)
        return (
            {value[:size] for value in self._long for size in sizes},
            {value[-size:] for value in self._long for size in sizes},
        )

    def hide(self, text: str) -> str:
        spans = []
        for start, value in self._keywords.longest(text):
            end = start + len(value)
            if self._stands_alone(value, text[start - 1 : start], text[end : end + 1]):
                spans.append(Span(start, end))
        if self._long and ("..." in text or "…" in text):
            spans += self._shortened(text)
        return hide(text, spans) if spans else text

    def _stands_alone(self, value: str, before: str, after: str) -> bool:
        if not self._values[value]:
            return before in ("'", '"', "=", "-", "[", "<") and after in ("'", '"', "]", ">", "&")
        is_long = len(value) >= 8 and not (value.isalpha() or value.isdecimal())
        return is_long or not (before.isalnum() or after.isalnum())

    def _shortened(self, text: str) -> Iterator[Span]:
        starts, ends = self._ends
        for dots in _ELLIPSIS.finditer(text):
            start, end = dots.span()
            # Only the text up to the next ellipsis is looked at, so that many of them cost no more.
            before = _ELLIPSIS.split(text[max(start - _LONGEST_END, 0) : start])[-1]
            after = _ELLIPSIS.split(text[end : end + _LONGEST_END], 1)[0]
            heads = (before[at:] for at in range(len(before)) if not before[at - 1 : at].isalnum())
            head = next((each for each in heads if each in starts), "")
            sizes = range(len(after), 0, -1)
            tails = (after[:size] for size in sizes if not after[size : size + 1].isalnum())
            tail = next((each for each in tails if each in ends), "")
            # "Connecting to checkout..." is no secret, though one may start with that word.
            if head and tail:
                yield Span(start - len(head), end + len(tail))
            elif head and not head.isalpha():
                yield Span(start - len(head), start)
            elif tail and not tail.isalpha():
                yield Span(end, end + len(tail))


class Secrets:
    """The secret values in a job's variables, and those found in the report being read."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._given: dict[str, bool] = {}
        self._learnt: dict[str, bool] = {}
        self.add(variables.items())

    def add(self, variables: Iterable[tuple[str, str]], values: Iterable[str] = ()) -> None:
        """Hides the secrets among these variables, and all of these values, from now on."""
        for name, raw in variables:
            value, kind = printable(raw).strip(), kind_of(name)
            if kind and is_secret(kind, value):
                lines = [line.strip() for line in value.split("\n") if len(line.strip()) >= 16]
                self._given |= _worth_hiding([value, *filter(looks_secret, lines)], given=True)
            # DATABASE_URL holds a password, and any variable may hold a token.
            found = (value[span.start : span.end] for span in find(value) if span.sure)
            self._given |= _worth_hiding(found, given=False) | self._given
        self._given |= _worth_hiding(values, given=True)
        self._given_finder = _Finder(self._given) if self._given else None
        self._finder = None if self._learnt else self._given_finder

    @property
    def is_empty(self) -> bool:
        return not (self._given or self._learnt)

    @contextmanager
    def watching(self) -> Iterator[Self]:
        """Forgets the last report's secrets, and learns those in any text cleaned inside this
        block."""
        self._learnt, self._finder = {}, self._given_finder
        token = watcher.set(self)
        try:
            yield self
        finally:
            watcher.reset(token)

    def learn(self, values: Iterable[str]) -> None:
        new = _worth_hiding((each for each in values if each not in self._learnt), given=False)
        if new:
            self._learnt |= new
            self._finder = None

    def learn_from(self, raw: str) -> None:
        """Learns secrets from a file's raw text, including parts that no reader keeps, such as its
        properties.

        The text is still escaped, so only values that look like secrets are trusted.
        """
        found = (html.unescape(raw[span.start : span.end]) for span in find(raw) if span.sure)
        self.learn(filter(looks_secret, found))

    def hide_given(self, text: str) -> str:
        return self._given_finder.hide(text) if self._given_finder else text

    def hide(self, text: str) -> str:
        if self._finder is None and self._learnt:
            self._finder = _Finder(self._learnt | self._given)
        return self._finder.hide(text) if self._finder else text


def hide_echoes(text: str, values: Iterable[str]) -> str:
    """Hides the values wherever else one text has them."""
    echoed = _worth_hiding(values, given=False)
    return _Finder(echoed).hide(text) if echoed else text


def _url_fragments(password: str) -> set[str]:
    """What a driver takes for the host or port when a URL's password holds an unescaped @, / or #.

    Some drivers print a host in small letters.
    """
    if len(password) > 100 or not re.search("[@/#]", password) or "://" in password:
        return set()
    parts = {password.partition("@")[2], *re.split("[@/#]", password)}
    # The name in an e-mail address, or a folder's in a path, is no part of a password.
    is_address = re.search(r"\.[a-z]{2,}$|^/", password)
    found = set() if is_address else set(filter(looks_secret, parts))
    return found | {each.lower() for each in found}


def _worth_hiding(values: Iterable[str], given: bool) -> dict[str, bool]:
    """Maps each value to whether to hide it anywhere. A word that could occur by chance is hidden
    only as a whole value, and a short or common one is left out."""
    found = {}
    for whole in map(printable, values):
        cut = whole[:_LONGEST]
        for value in {cut, unquote(cut), basic_password(whole) or "", *_url_fragments(cut)}:
            is_round = value.isdecimal() and value.endswith("000")
            is_hidden = REDACTED in value or value in REDACTED or is_placeholder(value)
            if len(value) >= SHORTEST and not (is_common(value) or is_round or is_hidden):
                is_word = value.isalpha() and value[1:].islower()
                shortest = (8 if given else 16) if is_word or value.isdecimal() else SHORTEST
                found[value] = len(value) >= shortest
    return found
