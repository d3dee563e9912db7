"""Whether two failures of one test are the same error.

A signature alone is too strict here: one message may come from CI and the other from a trial, with
another style of traceback or other random values.
"""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from flaketui.analysis.signatures import Signature, headline_of, locator_of, signature_of

_FAILING_LINE = re.compile(r"(?m)^ *> +(?:\d+ \| *)?(\S.*)")
# Both pytest-timeout and a hunt report a hang so.
_HANG = re.compile(r"Failed: Timeout\b")
_ASSERTION = re.compile(r"assert\b|AssertionError|(?:Error: )?expect\(")


class _Parts(NamedTuple):
    signature: Signature
    locator: str | None
    kind: str
    """The exception's class, or "assertion"."""
    raised_at: str | None
    """The line of source, if the message quotes it."""


def same_error(one: str, other: str) -> bool:
    first, second = _parts_of(one), _parts_of(other)
    if first.signature.text == second.signature.text:
        return True
    if all(_HANG.match(headline_of(each)) for each in (one, other)):
        return True
    if first.locator != second.locator:
        return False
    if not (first.raised_at and second.raised_at):
        # One reporter may put the exception's class in front, or join several lines into one.
        shorter, longer = sorted((first.signature.headline, second.signature.headline), key=len)
        contained = shorter == longer or (" " in shorter and f" {shorter} " in f" {longer} ")
        return contained or first.signature.family == second.signature.family
    if (first.kind, first.raised_at) != (second.kind, second.raised_at):
        return False
    # A library raises many errors from one line, so their words must mostly agree too.
    words, other_words = (each.signature.family.split()[1:] for each in (first, second))
    return first.kind == "assertion" or SequenceMatcher(None, words, other_words).ratio() >= 2 / 3


def is_among(message: str | None, errors: Iterable[str]) -> bool:
    return any(same_error(message or "", each) for each in errors)


def main_errors(messages: Iterable[str | None]) -> tuple[str, ...]:
    """An example of the commonest error, and of each other that is a quarter of the messages."""
    groups = grouped(messages)
    total = sum(map(len, groups))
    return tuple(each[0] for each in groups if each is groups[0] or 4 * len(each) >= total)


def grouped(messages: Iterable[str | None]) -> list[list[str]]:
    """By error, the commonest first."""
    groups: list[list[str]] = []
    for message in filter(None, messages):
        if group := next((each for each in groups if same_error(message, each[0])), None):
            group.append(message)
        else:
            groups.append([message])
    return sorted(groups, key=len, reverse=True)


def agree(reproduced: Sequence[str], in_history: Sequence[str]) -> bool | None:
    """None if either side has no message."""
    if not (reproduced and in_history):
        return None
    return any(is_among(each, in_history) for each in reproduced)


def failing_lines(message: str) -> list[str]:
    """The lines of source that the message marks, outermost first."""
    return [" ".join(line.split()) for line in _FAILING_LINE.findall(message)]


@lru_cache(maxsize=1024)
def _parts_of(message: str) -> _Parts:
    headline, lines = headline_of(message), failing_lines(message)
    kind = "assertion" if _ASSERTION.match(headline) else headline.partition(":")[0]
    return _Parts(signature_of(message), locator_of(message), kind, lines[-1] if lines else None)
