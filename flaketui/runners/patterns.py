"""Helpers for building a runner's command line."""

import re
from collections.abc import Iterable


def escaped(text: str) -> str:
    """For JavaScript, Go and PHP, which refuse some of the escapes that `re.escape` writes."""
    return re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", text)


def without_options(words: Iterable[str], names: str) -> list[str]:
    """`names` is a pattern for options that take a value, after `=` or as the next word."""
    kept, rest = [], iter(words)
    for word in rest:
        name, equals, _ = word.partition("=")
        if not re.fullmatch(names, name):
            kept.append(word)
        elif not equals:
            next(rest, None)
    return kept
