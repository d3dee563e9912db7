"""Times and durations as reports write them. What cannot be read is unknown, never zero."""

import re

from flaketui.model import MAX_DURATION_MS, browser_in
from flaketui.text import shorten
from flaketui.times import parse_time

SOURCE_FILE = re.compile(r"\S\.([cm]?[jt]sx?|py|rb|php|feature|bats|dart|exs)$")
ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
MAX_OUTPUT = 2**18
UNLOADED = "Test suite failed to run"
"""The title that stands for a failure of a whole file, as Jest words it."""

# Runners with no clock write 1970 or the year 1.
_EARLIEST = parse_time("1990-01-01")
_LATEST = parse_time("9999-01-01")


def report_time(text: str | None) -> tuple[int | None, str | None]:
    """The time, or else why it cannot be read."""
    if not text or text.isspace():
        return None, None
    try:
        time = parse_time(text)
    except ValueError as error:
        return None, f"{error}, so the run is undated: give its time with --at"
    return (time if _EARLIEST < time < _LATEST else None), None


def duration(value: object, unit_ms: int = 1) -> int | None:
    if type(value) is int and 0 <= value * unit_ms <= MAX_DURATION_MS:
        return value * unit_ms
    if not isinstance(value, (str, int, float)):
        return None
    try:
        milliseconds = float(value) * unit_ms
    except OverflowError:
        return None
    except ValueError:
        plain = _without_separators(str(value))
        return None if plain is None else duration(plain, unit_ms)
    return round(milliseconds) if 0 <= milliseconds <= MAX_DURATION_MS else None


def _without_separators(text: str) -> str | None:
    """The last comma or point is the decimal mark: 0,125 and 1,830.5 and 1.830,5."""
    match = re.fullmatch(r"([\d.,]*)[.,](\d+)|(\d+)", re.sub(r"[\s'’]|s$", "", text[:40]))
    if not match:
        return None
    return match[3] or f"{re.sub('[.,]', '', match[1])}.{match[2]}"


def line_number(value: object) -> int | None:
    text = str(value)
    return int(text) or None if text.isdecimal() and len(text) < 9 else None


def browser_named(text: str | None) -> tuple[str | None, str | None]:
    """ "Edge 120.0" is the project edge, on the engine chromium."""
    name = re.sub(r"[ /_-]v?\d+(\.\d+)*$", "", text or "").strip().lower() or None
    engine = browser_in(name) or name
    return None if name == engine else name, engine


def slashed(path: str) -> str:
    return path.replace("\\", "/")


def bounded(output: str) -> str:
    """What an attempt printed, with its middle cut if it is very long."""
    return shorten(output, MAX_OUTPUT)
