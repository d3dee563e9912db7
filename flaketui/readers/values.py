"""Parses the times, durations and other values in reports. An unreadable one is None, never 0."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any

from flaketui.model import MAX_DURATION_MS, Pairs, Result, Slot, as_result
from flaketui.platforms import browser_in, system_in, system_named
from flaketui.redaction import clean_name
from flaketui.text import shorten
from flaketui.times import parse_time

SOURCE_FILE = re.compile(r"\S\.([cm]?[jt]sx?|py|rb|php|feature|bats|dart|exs)$")
ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
BROWSER_VERSION = re.compile(r"[ /_-]v?\d+(\.\d+)*$")
MOST_RETRIES = 100
MAX_OUTPUT = 2**18
UNLOADED = "Test suite failed to run"
"""The title that stands for a failure of a whole file, as Jest words it."""

# Runners with no clock write 1970 or the year 1.
_EARLIEST = parse_time("1990-01-01")
_LATEST = parse_time("9999-01-01")


def report_time(text: str | None) -> tuple[int | None, str | None]:
    """Returns the time and None, or None and the reason that it cannot be read."""
    if not text or text.isspace():
        return None, None
    try:
        time = parse_time(text)
    except ValueError as error:
        return None, f"{error}, so the run is undated: give its time with --at"
    return (time if _EARLIEST < time < _LATEST else None), None


def moment(value: object) -> int | None:
    """Parses a test's timestamp. It runs for every test, so the common formats are tried first."""
    time: float
    if type(value) is int or type(value) is float:
        time = value if value > _EARLIEST else value * 1000
    elif not isinstance(value, str):
        return None
    elif value.endswith("Z"):
        try:
            time = datetime.fromisoformat(value).timestamp() * 1000
        except ValueError:
            return report_time(value)[0]
    else:
        return report_time(value)[0]
    return round(time) if _EARLIEST < time < _LATEST else None


def with_positions(results: list[Result]) -> list[Result]:
    """Sets each result's position from its start time. Ties keep their order."""
    starts = [
        (slot.started_at, at, slot.worker)
        for at, result in enumerate(results)
        if (slot := result.slot) and slot.started_at
    ]
    placed = list(results)
    for position, (start, at, worker) in enumerate(sorted(starts)):
        # This runs for every result, and is much faster than `_replace` and `Slot(...)`.
        test, environment, outcome, duration_ms, detail, repeat, _ = results[at]
        slot = tuple.__new__(Slot, (position, worker, start))
        placed[at] = as_result((test, environment, outcome, duration_ms, detail, repeat, slot))
    return placed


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


def durations_in_seconds(texts: Sequence[Any]) -> Sequence[int | None]:
    """Like `duration(text, 1000)` for each, and faster when all are plain decimal numbers."""
    with suppress(TypeError, ValueError):  # one is missing, NaN, or written another way
        seconds = list(map(float, texts))
        if min(seconds) >= 0 and max(seconds) * 1000 <= MAX_DURATION_MS:
            return [round(each * 1000) for each in seconds]
    return [duration(text, 1000) for text in texts]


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
    name = BROWSER_VERSION.sub("", text or "").strip().lower() or None
    engine = browser_in(name) or name
    return None if name == engine else name, engine


@lru_cache(maxsize=256)
def system_of(text: str | None) -> tuple[str | None, Pairs]:
    """The `os` value and the system's full name. An unrecognised system stays unknown."""
    return system_named(clean_name(text)) if text and system_in(text) else (None, ())


def slashed(path: str) -> str:
    return path.replace("\\", "/")


def bounded(output: str) -> str:
    """What an attempt printed, with its middle cut if it is very long."""
    return shorten(output, MAX_OUTPUT)
