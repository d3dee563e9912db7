"""Looks for terms in a finished file."""

import re
from collections.abc import Iterable
from pathlib import Path

from flaketui.anonymity.terms import Terms

_CHUNK, _OVERLAP = 2**22, 2**12
# Packed numbers spell a short term by chance, so there it counts only within a stretch of text.
_SURE_BYTES, _STRETCH = 6, 16
_TEXT = re.compile(rf"[^\x00-\x1f\x7f\ufffd]{{{_STRETCH}}}")


def in_values(terms: Terms, values: Iterable[tuple[str, str]]) -> tuple[int, str] | None:
    """The line of a term that survives, and its place."""
    for place, value in values:
        if match := terms.any.search(value):
            return terms.term_of(match[0])[0].line, place
    return None


def in_bytes(terms: Terms, path: Path) -> tuple[int, str] | None:
    with path.open("rb") as file:
        for start in range(0, path.stat().st_size, _CHUNK):
            file.seek(start)
            text = file.read(_CHUNK + _OVERLAP).decode(errors="replace")
            for match in terms.any.finditer(text):
                around = max(match.end() - _STRETCH, 0), match.start() + _STRETCH
                if len(match[0].encode()) >= _SURE_BYTES or _TEXT.search(text, *around):
                    place = f"the raw bytes after offset {start:,}"
                    return terms.term_of(match[0])[0].line, place
    return None
