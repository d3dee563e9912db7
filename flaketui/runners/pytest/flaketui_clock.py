"""Moves the clock of this Python process. The system's clock is never touched."""

from __future__ import annotations

import ctypes
import datetime
import gc
import sys
import time
from typing import Any

_time, _localtime, _gmtime, _strftime = time.time, time.localtime, time.gmtime, time.strftime
_BYSTANDERS = ("_pytest", "pytest_", "pluggy", "logging", "flaketui_")


class Clock:
    def __init__(self) -> None:
        self.offset = self.start = 0.0
        self.held = 0
        for name in ("time", "time_ns", "localtime", "gmtime", "strftime"):
            setattr(time, name, getattr(self, name))
        _replace(datetime.date, "today", lambda cls: cls.fromtimestamp(self.read()))
        _replace(datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(self.read(), tz))
        utc = datetime.timezone.utc  # noqa: UP017
        _replace(
            datetime.datetime,
            "utcnow",
            lambda cls: cls.fromtimestamp(self.read(), utc).replace(tzinfo=None),
        )

    def set(self, local_time: str | None, hold: int = 0) -> None:
        """It stands still for `hold` readings, so that midnight can fall between any two."""
        self.start = datetime.datetime.fromisoformat(local_time).timestamp() if local_time else 0
        self.offset = self.start - _time() if local_time else 0
        self.held = hold

    def read(self) -> float:
        if not self.held:
            return _time() + self.offset
        if not sys._getframe(2).f_globals.get("__name__", "").startswith(_BYSTANDERS):
            self.held -= 1
            self.offset = self.start + 0.002 - _time()
        return self.start

    def time(self) -> float:
        return self.read()

    def time_ns(self) -> int:
        return int(self.read() * 1e9)

    def localtime(self, seconds: float | None = None) -> Any:
        return _localtime(self.read() if seconds is None else seconds)

    def gmtime(self, seconds: float | None = None) -> Any:
        return _gmtime(self.read() if seconds is None else seconds)

    def strftime(self, pattern: str, moment: Any = None) -> str:
        return _strftime(pattern, moment or _localtime(self.read()))


def _replace(kind: type, name: str, function: Any) -> None:
    """In the built-in type itself. A subclass would break `isinstance` and C extensions."""
    gc.get_referents(kind.__dict__)[0][name] = classmethod(function)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))
