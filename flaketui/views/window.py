"""The stretch of history in view. It hangs on the newest run, not on the clock."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from flaketui.errors import UsageError
from flaketui.text import count
from flaketui.times import DAY, HOUR, as_datetime, day, parse_time

if TYPE_CHECKING:
    from flaketui.model import Run

_UNITS = {"h": (HOUR, "hour"), "d": (DAY, "day"), "w": (7 * DAY, "week")}


@dataclass(frozen=True, slots=True)
class Since:
    text: str
    label: str
    length: int | None = None
    start: int | None = None

    @classmethod
    def parse(cls, text: str) -> Since:
        text = text.strip()
        if text.lower() == "all":
            return cls("all", "all time")
        if match := re.fullmatch(r"(\d{1,5}) ?([hdw])", text.lower()):
            size, unit = _UNITS[match[2]]
            return cls(text, count(int(match[1]), unit), length=int(match[1]) * size)
        try:
            start = parse_time(text)
        except ValueError as error:
            raise UsageError(f"{error}: write 12h, 7d, 4w, 2026-03-01 or all") from None
        return cls(text, f"since {day(start)} {as_datetime(start).year}", start=start)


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
        start = min(times) if since.start is None else since.start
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
            or (run.started_at > end and not run.future and run.kind == "experiment")
        ]
        return cls(since, start, end, inside, len(runs) - len(inside))
