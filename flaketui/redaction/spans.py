"""The parts of a text that are to be hidden."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

REDACTED = "[redacted]"
# A string in code or data. One that is cut short ends with its line.
LITERAL = r""""(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?|`(?:\\.|[^`\\\n])*+`?"""
_LITERALS = re.compile(LITERAL)


class Span(NamedTuple):
    start: int
    end: int
    sure: bool = True
    """Hide the value wherever else it appears too. False for text that may be harmless, such as a
    city typed into a form."""
    replacement: str = REDACTED


def inside(match: re.Match[str], group: int | str = 0, sure: bool = True) -> Span:
    """The span of a match's group, without any quotation marks around it."""
    (start, end), text = match.span(group), match[group]
    if text[0] in "\"'`":
        start, end = start + 1, end - (len(text) > 1 and text[-1] == text[0])
    return Span(start, end, sure)


def literals(text: str, start: int, end: int, sure: bool) -> Iterator[Span]:
    return (inside(match, sure=sure) for match in _LITERALS.finditer(text, start, end))


def hide(text: str, spans: Iterable[Span]) -> str:
    """Replaces each span with the redaction mark, merging those that overlap."""
    pieces: list[str] = []
    done = 0
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if done <= span.start < span.end:
            pieces += text[done : span.start], span.replacement
        elif span.start == span.end:
            continue
        done = max(done, span.end)
    return "".join((*pieces, text[done:]))
