"""Looks for terms in a finished file."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from flaketui.anonymity.terms import Terms

_CHUNK, _OVERLAP = 2**22, 2**12
# Binary data can spell a short term by chance, so there it counts only inside a run of text.
_SURE_BYTES, _STRETCH = 6, 16
_EDGE = 6
_TEXT = re.compile(rf"[^\x00-\x1f\x7f\ufffd]{{{_STRETCH}}}")


def find_surviving_term(
    terms: Terms, values: Iterable[tuple[str, str]], path: Path
) -> tuple[int, str] | None:
    """Searches the text values and the file's bytes. Returns the first remaining term's line in the
    terms file, and where it was found."""
    starts, ends = set(), set()
    for location, value in values:
        if match := terms.any.search(value):
            return terms.term_of(match[0])[0].line, location
        if len(value) >= _EDGE:
            starts.add(value[:_EDGE])
            ends.add(value[-_EDGE:])
    for offset, text, match in _in_bytes(terms, path):
        # SQLite stores a row's values end to end, so ignore a term that spans two values.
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
