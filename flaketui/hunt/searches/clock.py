"""The search among times of day, dates and time zones.

The clock moves no further than each try needs: a few days for the hours, the zones and the
weekdays, and only then to the next end of a month or a year.
"""

import calendar
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import count
from typing import NamedTuple

from flaketui.hunt.counts import Count
from flaketui.hunt.finding import Finding
from flaketui.hunt.searches.context import SearchContext
from flaketui.runners.conditions import ALONE, Clock, Setup, Zone
from flaketui.runners.trials import Mode

_NOON, _LAST_MOMENT = "12:30:30", "23:59:59.999"
# The furthest east and west, each at an hour when its date is not that of UTC.
_ZONES = (("Pacific/Kiritimati", "00:30:00"), ("Pacific/Pago_Pago", "23:30:00"))
_MIDWEEK = (calendar.TUESDAY, calendar.WEDNESDAY, calendar.THURSDAY)
_OTHER_DAYS = (calendar.SUNDAY, calendar.SATURDAY, calendar.FRIDAY, calendar.MONDAY, *_MIDWEEK)
# These have a 31st, and the month after has none.
_BEFORE_A_SHORT_MONTH = (1, 3, 5, 8, 10)


class _Moment(NamedTuple):
    day: date
    time_of_day: str
    phrase: str
    """It follows the word "fails"."""
    zone: str | None = None
    hold: int = 0

    @property
    def setup(self) -> Setup:
        return _at(self.day, self.time_of_day, self.zone, self.hold)


def clock(context: SearchContext) -> Finding | None:
    today, fails_now = date.today(), context.trials.count().always
    # A test that fails today may fail all through January, say.
    days = [ordinary_day(today), *([ordinary_day(today, mid_year=True)] if fails_now else [])]
    usual = next((day for day in dict.fromkeys(days) if _passes_at_noon(context, day)), None)
    if not usual:  # It fails whatever the time, or it cannot stand a clock that is moved.
        return _own_zone(context) if fails_now else None
    thorough = context.runner.capabilities.cheap_trials or context.effort > 1
    moments = [*_times(usual, context.hints.hours, thorough), *_dates(today, thorough)]
    if fails_now:
        now = f"{datetime.now():%H:%M:%S}"
        moments.append(_Moment(today, now, f"at {now[:5]} on {today}"))
    by_setup = {each.setup: each for each in moments}
    # The second time, the clock is moved before anything is imported.
    mode: Mode = "shared" if context.effort == 1 else "exact"
    for setup in context.suspects("At other times", list(by_setup), mode):
        moment = by_setup[setup]
        # The control is no earlier, so that something which expires is not blamed on the date.
        control_day = ordinary_day(moment.day, mid_year=moment.day > usual)
        control = _at(usual if moment.day <= usual else control_day, _NOON, hold=moment.hold)
        finding = Finding("clock", f"fails {moment.phrase}", setup)
        if moment.zone and _fails_all_day(context, moment.zone, usual):
            finding, control = context.guess("clock", Setup.of(Zone(moment.zone))), ALONE
        if found := context.confirm(finding, control):
            return found
    return None


def ordinary_day(start: date, mid_year: bool = False) -> date:
    """The first from `start` on that is in midweek, and not at either end of its month."""
    months = range(3, 12) if mid_year else range(1, 13)
    days = _inner_days(start)
    return next(day for day in days if day.weekday() in _MIDWEEK and day.month in months)


def _inner_days(start: date) -> Iterator[date]:
    """Neither they nor the days around them are the first or the last of a month."""
    return (day for ahead in count() if 3 <= (day := start + timedelta(ahead)).day <= 26)


def _times(day: date, hours: tuple[int, ...], thorough: bool) -> Iterator[_Moment]:
    """Each differs from the day's noon in one way, so that its phrase names the cause."""
    utc = None if time.timezone == time.altzone == 0 else "UTC"
    for hour in hours:
        yield _Moment(day, f"{hour:02}:30:00", f"at {hour:02}:30 UTC", utc)
    for hour in (23, 0, *(each for each in range(1, 23) if thorough and each != 12)):
        yield _Moment(day, f"{hour:02}:30:00", f"at {hour:02}:30")
    if thorough:
        yield _Moment(day, "23:59:00", "in the last minute before midnight")
    for hold in (1, 2, 3, 5) if thorough else (1,):
        yield _Moment(day, _LAST_MOMENT, "when midnight passes while it runs", hold=hold)
    for zone, hour_there in _ZONES:
        yield _Moment(day, hour_there, f"at {hour_there[:5]} in the time zone {zone}", zone)
    for weekday in _OTHER_DAYS if thorough else _OTHER_DAYS[:1]:
        if weekday != day.weekday():
            other = next(each for each in _inner_days(day) if each.weekday() == weekday)
            yield _Moment(other, _NOON, f"on a {calendar.day_name[weekday]}")


def _dates(today: date, thorough: bool) -> list[_Moment]:
    """The nearest first."""

    def following(month: int, number: int) -> date:
        years = (
            year for year in count(today.year) if number <= calendar.monthrange(year, month)[1]
        )
        return next(each for year in years if (each := date(year, month, number)) >= today)

    month_end = min(following(month, 31) for month in _BEFORE_A_SHORT_MONTH)
    days = {month_end: "the last day of a month", following(12, 31): "the last day of a year"}
    if thorough:
        days[min(following(month, 1) for month in range(2, 13))] = "the first day of a month"
        days[following(1, 31)] = "the last day of a month"
        days[following(1, 1)] = "the first day of a year"
        days[following(2, 29)] = "a leap day"
    moments = [_Moment(day, _NOON, f"on {day}, {what}") for day, what in days.items()]
    for month, first in ((3, 8), (11, 1)) if thorough else ():
        start = following(month, first)
        eve = start + timedelta(calendar.SUNDAY - start.weekday() - 1)
        phrase = f"on {eve} in New York, the day before the clocks change"
        moments.append(_Moment(eve, _NOON, phrase, "America/New_York"))
    return sorted(moments, key=lambda each: each.day)


def _at(day: date, time_of_day: str, zone: str | None = None, hold: int = 0) -> Setup:
    return Setup.of(Clock(f"{day}T{time_of_day}", hold), Zone(zone) if zone else None)


def _passes_at_noon(context: SearchContext, day: date) -> bool:
    with context.trials.step("At noon on an ordinary day"):
        return not Count.of(context.trials.run([_at(day, _NOON)] * 3, until=False)).always


def _fails_all_day(context: SearchContext, zone: str, day: date) -> bool:
    setups = [_at(day, each, zone) for each in (_NOON, "23:30:00", "00:30:00")]
    with context.trials.step("At other times in that zone"):
        outcomes = context.trials.run([*setups, Setup.of(Zone(zone))], "shared", until=False)
    return Count.of(outcomes).always and not context.trials.count().always


def _own_zone(context: SearchContext) -> Finding | None:
    for control in context.suspects("In UTC", [Setup.of(Zone("UTC"))], failing=False):
        found = context.confirm(Finding("clock", ""), control)
        sentence = "fails in this machine's time zone, and not in UTC"
        return found and replace(found, sentence=sentence)
    return None
