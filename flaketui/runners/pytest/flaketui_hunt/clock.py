"""Moves the clock of this Python process, and the times of files as the process sees them.

The system's clock and the files themselves are never touched.
"""

from __future__ import annotations

import ctypes
import datetime
import gc
import os
import pathlib
import sys
import time
from typing import Any

_time, _localtime, _gmtime, _strftime = time.time, time.localtime, time.gmtime, time.strftime
_BYSTANDERS = ("_pytest", "pytest_", "pluggy", "logging", "flaketui_")
_ASSERTION_REWRITER = "_pytest.assertion.rewrite"


class Clock:
    def __init__(self) -> None:
        self.offset = self.start = 0.0
        self.held = 0
        for name in ("time", "time_ns", "localtime", "gmtime", "strftime"):
            setattr(time, name, getattr(self, name))
        _replace(datetime.date, "today", lambda cls: cls.fromtimestamp(self.read()))
        _replace(datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(self.read(), tz))
        utc = datetime.timezone.utc
        _replace(
            datetime.datetime,
            "utcnow",
            lambda cls: cls.fromtimestamp(self.read(), utc).replace(tzinfo=None),
        )
        self.move_file_times()

    def move_file_times(self) -> None:
        """Otherwise every file would look months old, and clean-up code would delete it."""
        real_utime = os.utime

        def moved(real: Any) -> Any:
            return lambda *arguments, **options: self.moved_stat(real(*arguments, **options))

        def utime(path: Any, times: Any = None, **options: Any) -> None:
            if "ns" in options:
                options["ns"] = tuple(each - int(self.offset * 1e9) for each in options["ns"])
            real_utime(path, times and tuple(each - self.offset for each in times), **options)

        replacements = {name: moved(getattr(os, name)) for name in ("stat", "lstat", "fstat")}
        for name, replacement in {**replacements, "utime": utime}.items():
            # shutil looks a function up in these sets to learn which options it takes.
            for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
                if getattr(os, name) in able:
                    able.add(replacement)
            setattr(os, name, replacement)
            # Before Python 3.11, pathlib keeps its own reference to each function.
            if accessor := getattr(pathlib, "_NormalAccessor", None):
                setattr(accessor, name, staticmethod(replacement))
        _set_on_type(os.DirEntry, "stat", moved(os.DirEntry.stat))

    def moved_stat(self, result: Any) -> Any:
        # pytest compares a file's time with the one in its cached bytecode.
        if not self.offset or sys._getframe(2).f_globals.get("__name__") == _ASSERTION_REWRITER:
            return result
        fields, named = result.__reduce__()[1]
        for name in named:
            if name.endswith("time"):
                named[name] += self.offset
            elif name.endswith("time_ns"):
                named[name] += int(self.offset * 1e9)
        whole_seconds = (int(named[name]) for name in ("st_atime", "st_mtime", "st_ctime"))
        return os.stat_result((*fields[:-3], *whole_seconds), named)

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
    _set_on_type(kind, name, classmethod(function))


def _set_on_type(kind: type, name: str, value: Any) -> None:
    """In the built-in type itself. A subclass would break `isinstance` and C extensions."""
    gc.get_referents(kind.__dict__)[0][name] = value
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))
