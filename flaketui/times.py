"""Times are whole milliseconds since 1970, UTC. This module reads and writes them."""

import re
import warnings
from datetime import UTC, datetime, timedelta

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# What a datetime can hold, in UTC: the years 1 to 9999.
_FIRST, _LAST = -62_135_596_800_000, 253_402_300_799_999
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# Only abbreviations with one meaning. IST, CST and BST each have several.
_ZONE_HOURS = {
    "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "BRT": -3,
    "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8,
    "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip


def parse_time(text: str) -> int:
    """A date as people and runners spell it, UTC unless it says otherwise.

    Raises ValueError with the cause when the text is no date, or could be two.
    """
    text = text.strip()
    if since_1970 := re.fullmatch(r"\d{10}(\d{3})?(\.\d+)?", text):
        return round(float(text) * (1 if since_1970[1] else SECOND))
    # The parsers would take the second date of a range for a time of day and its zone.
    if re.search(r"\.\.|(?:\d{4}-\d\d-\d\d.*){2}|^\d{8}\W+\d{8}$", text[:80]):
        raise ValueError(f"{text[:80]!r} is a range, not one date")
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _parse_spelled_out(text)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    time = (moment - _EPOCH) // timedelta(milliseconds=1)
    if not _FIRST <= time <= _LAST:
        raise ValueError(f"{text[:80]!r} lies outside the years 1 to 9999")
    return time


def _parse_spelled_out(text: str) -> datetime:
    from dateutil import parser

    zones = {name: hours * 3600 for name, hours in _ZONE_HOURS.items()}
    # JavaScript's "GMT+0100 (CET)" means east of Greenwich; dateutil would read it as west.
    plain = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \(.*\)$", "", text[:80])
    year_first = bool(re.match(r"\d{4}", plain))
    try:
        with warnings.catch_warnings(action="ignore"):
            # Two different defaults expose a date that lacks its year, month or day.
            one = parser.parse(plain, default=datetime(2000, 1, 1), tzinfos=zones)
            other = parser.parse(
                plain, default=datetime(2004, 3, 2), tzinfos=zones, dayfirst=not year_first
            )
        one.utcoffset()  # dateutil accepts a zone of 24 hours or more, which fails when it is used.
        other.utcoffset()
    except (ValueError, ArithmeticError, IndexError, TypeError):
        raise ValueError(f"{text[:80]!r} is not a date") from None
    if one != other:
        raise ValueError(f"{text!r} could be more than one day")
    return one


def as_datetime(time: int) -> datetime:
    """A time past either end of the calendar, as a window's edge can be, gives that end."""
    return _EPOCH + timedelta(milliseconds=min(max(time, _FIRST), _LAST))


def iso(time: int | None) -> str | None:
    if time is None:
        return None
    precision = "milliseconds" if time % SECOND else "seconds"
    return as_datetime(time).isoformat(timespec=precision).replace("+00:00", "Z")


def day(time: int) -> str:
    """As in "10 May", whatever the locale."""
    moment = as_datetime(time)
    return f"{moment.day} {_MONTHS[moment.month - 1]}"


def span(milliseconds: float) -> str:
    for unit, size in (("h", HOUR), ("m", MINUTE), ("s", SECOND)):
        if milliseconds >= size:
            amount = milliseconds / size
            return f"{amount:.1f}{unit}" if amount < 9.95 else f"{amount:,.0f}{unit}"
    return f"{milliseconds:.0f}ms"
