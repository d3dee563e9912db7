"""Searches among times of day, dates and time zones."""

import calendar
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import count

from flaketui.hunt.counts import Count
from flaketui.hunt.finding import Finding
from flaketui.hunt.inquiry import Inquiry
from flaketui.runners.trials import ALONE, Setup

_NOON, _LAST_MOMENT = "12:30:30", "23:59:59.999"
# The furthest east and west, each at an hour when its date is not that of UTC.
_ZONES = (("Pacific/Kiritimati", "00:30:00"), ("Pacific/Pago_Pago", "23:30:00"))


def clock(inquiry: Inquiry) -> Finding | None:
    lab, today = inquiry.lab, date.today()
    broken_now = lab.count().always
    with lab.step("At noon on an ordinary day"):
        ordinary = Count.of(lab.run([_at(ordinary_day(today), _NOON)] * 3, until=False))
    if ordinary.always:  # It fails whatever the time, or it cannot stand a clock that is moved.
        return _own_zone(inquiry) if broken_now else None
    thorough = inquiry.runner.capabilities.cheap_trials or inquiry.effort > 1
    words = dict(_moments(today, inquiry.hints.hours, thorough))
    if broken_now:
        now = datetime.now()
        words[_at(today, f"{now:%H:%M:%S}")] = f"at {now:%H:%M} on {today}"
    # The second time, the clock is moved before anything is imported.
    mode = "shared" if inquiry.effort == 1 else "exact"
    for setup in inquiry.suspects("At other times", list(words), mode):  # type: ignore[arg-type]
        # The control is as far in the future, so that something which expires is not blamed.
        day = date.fromisoformat((setup.clock or "")[:10])
        control = _at(ordinary_day(day), _NOON, hold=setup.hold)
        finding = Finding("clock", f"fails {words[setup]}", setup)
        if setup.zone and _fails_all_day(inquiry, setup, day):
            in_zone = f"fails in the time zone {setup.zone}"
            finding, control = Finding("clock", in_zone, Setup(zone=setup.zone)), ALONE
        if found := inquiry.confirm(finding, control):
            return found
    return None


def ordinary_day(after: date) -> date:
    """A Wednesday in the middle of a month, away from the turn of the year."""
    days = (after + timedelta(each) for each in count())
    return next(d for d in days if d.weekday() == 2 and 13 <= d.day <= 19 and 3 <= d.month <= 11)


def _moments(today: date, hours: tuple[int, ...], thorough: bool) -> Iterator[tuple[Setup, str]]:
    """Each differs from an ordinary noon in one way, so that its words name the cause."""
    day = ordinary_day(today)

    def following(month: int, number: int) -> date:
        years = (
            year for year in count(today.year) if number <= calendar.monthrange(year, month)[1]
        )
        return next(each for year in years if (each := date(year, month, number)) >= today)

    zone = None if time.timezone == time.altzone == 0 else "UTC"
    for hour in hours:
        yield _at(day, f"{hour:02}:30:00", zone), f"at {hour:02}:30 UTC"
    for hour in (23, 0, *(each for each in range(1, 23) if thorough and each != 12)):
        yield _at(day, f"{hour:02}:30:00"), f"at {hour:02}:30"
    if thorough:
        yield _at(day, "23:59:00"), "in the last minute before midnight"
    for hold in (1, 2, 3, 5) if thorough else (1,):
        yield _at(day, _LAST_MOMENT, hold=hold), "when midnight passes while it runs"
    for ahead in (4, 3, 2, 5, 1, 6) if thorough else (4,):
        other = day + timedelta(ahead - 7 * (ahead > 3 and day.day > 16))
        yield _at(other, _NOON), f"on a {calendar.day_name[other.weekday()]}"
    dates = [(5, 31, "the last day of a month"), (12, 31, "the last day of a year")]
    if thorough:
        dates[1:1] = [(1, 31, "the last day of a month"), (6, 1, "the first day of a month")]
        dates += [(1, 1, "the first day of a year"), (2, 29, "a leap day")]
    for month, number, what in dates:
        yield _at(following(month, number), _NOON), f"on {following(month, number)}, {what}"
    for name, hour_there in _ZONES:
        yield _at(day, hour_there, name), f"at {hour_there[:5]} in the time zone {name}"
    if thorough:
        for month, first in ((3, 8), (11, 1)):
            sunday = (start := following(month, first)) + timedelta(6 - start.weekday())
            eve = _at(sunday - timedelta(1), _NOON, "America/New_York")
            yield eve, f"on {sunday - timedelta(1)} in New York, the day before the clocks change"


def _at(day: date, time_of_day: str, zone: str | None = None, hold: int = 0) -> Setup:
    return Setup(clock=f"{day}T{time_of_day}", zone=zone, hold=hold)


def _fails_all_day(inquiry: Inquiry, setup: Setup, day: date) -> bool:
    day = ordinary_day(day)
    setups = [_at(day, each, setup.zone) for each in (_NOON, "23:30:00", "00:30:00")]
    with inquiry.lab.step("At other times in that zone"):
        outcomes = inquiry.lab.run([*setups, Setup(zone=setup.zone)], "shared", until=False)
    return Count.of(outcomes).always and not inquiry.lab.count().always


def _own_zone(inquiry: Inquiry) -> Finding | None:
    for control in inquiry.suspects("In UTC", [Setup(zone="UTC")], failing=False):
        found = inquiry.confirm(Finding("clock", ""), control)
        return found and replace(found, words="fails in this machine's time zone, and not in UTC")
    return None
