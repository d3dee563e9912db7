"""Looks for terms in a finished file."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from flaketui.anonymity.terms import Terms

_CHUNK, _OVERLAP = 2**22, 2**12
# Packed numbers spell a short term by chance, so there it counts only within a stretch of text.
_SURE_BYTES, _STRETCH = 6, 16
_EDGE = 6
_TEXT = re.compile(rf"[^\x00-\x1f\x7f\ufffd]{{{_STRETCH}}}")


def find_surviving_term(
    terms: Terms, values: Iterable[tuple[str, str]], path: Path
) -> tuple[int, str] | None:
    """The line of a term that survives in a file or among its text values, and its location."""
    starts, ends = set(), set()
    for location, value in values:
        if match := terms.any.search(value):
            return terms.term_of(match[0])[0].line, location
        if len(value) >= _EDGE:
            starts.add(value[:_EDGE])
            ends.add(value[-_EDGE:])
    for offset, text, match in _in_bytes(terms, path):
        # A row's values lie end to end, so one's end and the next one's start may spell a term.
        if not any(
            text[max(at - _EDGE, 0) : at] in ends or text[at : at + _EDGE] in starts
            for at in range(match.start() + 1, match.end())
        ):
            return terms.term_of(match[0])[0].line, f"the raw bytes after offset {offset:,}"
    return None


def _in_bytes(terms: Terms, path: Path) -> Iterator[tuple[int, str, re.Match[str]]]:
    with path.open("rb") as file:
        for start in range(0, path.stat().st_size, _CHUNK):
            file.seek(start)
            text = file.read(_CHUNK + _OVERLAP).decode(errors="replace")
            for match in terms.any.finditer(text):
                around = max(match.end() - _STRETCH, 0), match.start() + _STRETCH
                if len(match[0].encode()) >= _SURE_BYTES or _TEXT.search(text, *around):
                    yield start, text, match
