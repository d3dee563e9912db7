"""Changes the order in which a folder's entries are listed, for `glob` and `os.walk` too."""

from __future__ import annotations

import glob
import os
import pathlib
import random
import sys
from collections.abc import Iterator
from typing import Any

from .plan import own_lines

_listdir, _scandir = os.listdir, os.scandir


class _Entries:
    """What `os.scandir` returns."""

    def __init__(self, entries: list[Any]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        return next(self._entries)

    def __enter__(self) -> _Entries:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter(())


class Listing:
    """It is made before the project is imported, which may do `from os import listdir`."""

    def __init__(self) -> None:
        self.order: str | None = None
        self.only_at: str | None = None
        # Some versions of pathlib and glob keep their own reference to each function.
        holders = (getattr(pathlib, "_NormalAccessor", None), getattr(glob, "_StringGlobber", None))
        for name in ("listdir", "scandir"):
            replacement = getattr(self, name)
            for holder in holders:
                if getattr(holder, name, None) is getattr(os, name):
                    setattr(holder, name, replacement)
            if getattr(os, name) in os.supports_fd:
                os.supports_fd.add(replacement)
            setattr(os, name, replacement)

    def listdir(self, path: Any = None) -> list[Any]:
        names = _listdir(path)
        return self._arranged(sorted(names)) if self._applies() else names

    def scandir(self, path: Any = None) -> Any:
        if not self._applies():
            return _scandir(path)
        with _scandir(path) as entries:
            return _Entries(self._arranged(sorted(entries, key=lambda each: each.name)))

    def _applies(self) -> bool:
        line = self.order and next(own_lines(sys._getframe()), None)
        return bool(line) and self.only_at in (None, line)

    def _arranged(self, entries: list[Any]) -> list[Any]:
        if self.order == "reversed":
            entries.reverse()
        elif self.order != "sorted":
            random.Random(self.order).shuffle(entries)
        return entries
