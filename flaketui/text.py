"""Text made safe to show: no terminal escapes, and no control characters."""

import re
import unicodedata
from collections.abc import Iterable

TITLE_SEPARATOR = " › "
ESCAPES = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?"  # titles, links, clipboard writes
    r"|\x1b[ -/]*[0-~]"
    r"|#x1B\[[0-9;]*m"  # how pytest writes a colour
)
# With the BOM, and the marks that reorder text on screen.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_LINE_BREAKS = re.compile("\r\n?|[\u2028\u2029]")
_SURROGATES = re.compile("[\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with nothing left that a terminal would act on, line feeds and tabs aside."""
    if text.isprintable():
        return text
    text = _LINE_BREAKS.sub("\n", ESCAPES.sub("", text))
    return _SURROGATES.sub("\ufffd", _CONTROLS.sub("", text))


def one_line(text: str) -> str:
    text = printable(text).replace("\n", " ").replace("\t", " ").strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def shorten(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    # Cutting at line ends never parts a secret from the name that gives it away.
    head = text[: limit * 3 // 4]
    tail = text[-(limit // 5) :].partition("\n")[2]
    return f"{head}\n[… cut …]\n{tail}"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last
