"""The stretch of history in view. It ends at the newest run, not at the present time."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from flaketui.errors import UsageError
from flaketui.text import count
from flaketui.times import DAY, HOUR, as_datetime, day, iso, parse_time

if TYPE_CHECKING:
    from flaketui.model import Run

_UNITS = {"h": (HOUR, "hour"), "d": (DAY, "day"), "w": (7 * DAY, "week")}


_LENGTH = re.compile(r"(\d{1,5}) ?([hdw])")


@dataclass(frozen=True, slots=True)
class Until:
    """Where a window ends: at a time, or a length before the newest run."""

    text: str
    time: int | None = None
    length: int = 0

    @classmethod
    def parse(cls, text: str) -> Until:
        text = text.strip()
        if match := _LENGTH.fullmatch(text.lower()):
            return cls(text, length=int(match[1]) * _UNITS[match[2]][0])
        try:
            time = parse_time(text)
        except ValueError as error:
            raise UsageError(f"--until {error}: write 2026-03-01, or 7d for a week back") from None
        # A date without a time of day includes that whole day.
        timed = re.search(r"\d:\d|\dT\d|\d ?[ap]m\b|^\d{10}", text, re.IGNORECASE)
        return cls(text, time if timed else time + DAY - 1)

    def end(self, newest: int) -> int:
        return newest - self.length if self.time is None else self.time


@dataclass(frozen=True, slots=True)
class Since:
    text: str
    label: str
    length: int | None = None
    start: int | None = None
    until: Until | None = None
    is_default: bool = False
    """The user did not choose this length, so a view may use its own default."""

    @classmethod
    def parse(cls, text: str) -> Since:
        text = text.strip()
        if text.lower() == "all":
            return cls("all", "all time")
        if match := _LENGTH.fullmatch(text.lower()):
            size, unit = _UNITS[match[2]]
            return cls(text, count(int(match[1]), unit), length=int(match[1]) * size)
        try:
            start = parse_time(text)
        except ValueError as error:
            raise UsageError(f"{error}: write 12h, 7d, 4w, 2026-03-01 or all") from None
        return cls(text, f"since {day(start)} {as_datetime(start).year}", start=start)

    @classmethod
    def between(cls, start: int, end: int) -> Since:
        label = f"since {day(start)} {as_datetime(start).year}"
        return cls(iso(start) or "", label, start=start, until=Until(iso(end) or "", end))

    def ending(self, until: Until | None) -> Since:
        if until and None not in (self.start, until.time) and until.end(0) < (self.start or 0):
            raise UsageError(f"--until {until.text} is before --since {self.text}: swap them")
        return replace(self, until=until)

    def around(self, now: int) -> tuple[int | None, int | None]:
        """Its start and end counted from `now`, for fetching runs that are not stored yet."""
        end = self.until.end(now) if self.until else None
        return (now if end is None else end) - self.length if self.length else self.start, end


@dataclass(frozen=True, slots=True)
class Window:
    since: Since
    start: int | None
    end: int | None
    runs: list[Run]
    left_out: int

    @classmethod
    def over(cls, runs: list[Run], since: Since, reach: Run | None = None) -> Window:
        """An undated run is in every window, since nothing shows that it lies outside.

        With `reach`, the window also holds that run and the history before it.
        """
        dated = [(run, run.started_at) for run in runs if run.started_at is not None]
        if not dated:
            return cls(since, None, None, runs, 0)
        times = [time for _, time in dated]
        sound = [time for run, time in dated if not run.future and run.kind != "experiment"]
        end = max(times if since.text == "all" else sound or times)
        if since.until:
            end = since.until.end(max(sound or times))
        start = min(*times, end) if since.start is None else since.start
        if since.length is not None:
            start = max(end - since.length, 0)
        if reach and reach.started_at is not None:
            start = min(start, max(reach.started_at - (since.length or 0), 0))
            end = max(end, reach.started_at)
        inside = [
            run
            for run in runs
            if run.started_at is None
            or start <= run.started_at <= end
            or (
                run.started_at > end
                and run.kind == "experiment"
                and not (run.future or since.until)
            )
        ]
        return cls(since, start, end, inside, len(runs) - len(inside))
