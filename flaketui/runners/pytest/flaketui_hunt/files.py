"""The files that a test creates, changes or deletes."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from .plan import PLAN, relative
from .state import Code, Difference, Place, State, literal

_SKIPPED = {".git", "__pycache__", "node_modules", ".tox", ".pytest_cache", ".hypothesis"}
_LARGEST_FILE, _MOST_BYTES = 2**22, 2**26
_FOLDER = (-1, -1)
_PATH = ("pathlib.Path",)


class Files(State):
    """Those of the project's disposable copy, and those created in the temporary folder."""

    __slots__ = ("contents", "made", "only")

    def __init__(self, made: set[str]) -> None:
        """`made` grows as the tests create files."""
        self.made = made
        self.only: list[str] | None = None
        """Set to look at these paths alone, which is quick enough to do at every line."""
        super().__init__(None, Place("", own=True))
        self.contents: dict[str, bytes] = {}
        room = _MOST_BYTES
        for path, (size, _) in sorted(self.saved.items(), key=lambda each: each[1]):
            if 0 <= size <= min(_LARGEST_FILE, room):
                with suppress(OSError):
                    self.contents[path] = Path(path).read_bytes()
                room -= size

    def read(self) -> dict[str, Any]:
        paths = self.only if self.only is not None else [*_walk(PLAN["root"]), *self._temporary()]
        return {path: stamp for path in paths if (stamp := _stamp(path))}

    def _temporary(self) -> Iterator[str]:
        temporary, scratch = Path(tempfile.gettempdir()), Path(PLAN["log"]).parent
        for path in self.made:
            if temporary in Path(path).parents and scratch not in Path(path).parents:
                yield path

    def watch(self, names: list[str]) -> None:
        self.only = [os.path.normpath(Path(PLAN["folder"], name)) for name in names if name]

    def differences(self) -> Iterator[Difference]:
        now = self.read()
        if self.only is not None and all(now.get(e) == self.saved.get(e) for e in self.only):
            return
        saved = self.saved if self.only is None else {e: self.saved.get(e) for e in self.only}
        for path in sorted({*now, *saved}):
            was, stamp, parent = saved.get(path), now.get(path), str(Path(path).parent)
            # A new or deleted folder stands for all that is in it.
            if was == stamp or (self.only is None and (parent in now) != (parent in saved)):
                continue
            if not was:
                yield self._created(path, stamp == _FOLDER)
            elif was == _FOLDER or path in self.contents:
                code = _FOLDER_BACK if was == _FOLDER else _FILE_BACK
                restore, change = partial(self._put, path), "changed" if stamp else "deleted"
                yield Difference(_name_of(path), self.place, restore, _at(path, code), change)

    def _created(self, path: str, is_folder: bool) -> Difference:
        remove = partial(shutil.rmtree if is_folder else os.unlink, path)
        code = _at(path, _FOLDER_GONE if is_folder else _FILE_GONE)
        return Difference(_name_of(path), self.place, remove, code, "behind")

    def _put(self, top: str) -> None:
        for path, stamp in sorted(self.saved.items()):
            if Path(top) in (Path(path), *Path(path).parents):
                if stamp == _FOLDER:
                    Path(path).mkdir(parents=True, exist_ok=True)
                elif path in self.contents:
                    Path(path).write_bytes(self.contents[path])


_FILE_GONE = Code(None, ("$path.unlink(missing_ok=True)",), ("$path.unlink, True",), _PATH)
_FOLDER_GONE = Code(
    None,
    ("shutil.rmtree($path, ignore_errors=True)",),
    ("shutil.rmtree, $path, ignore_errors=True",),
    ("shutil", *_PATH),
)
_FILE_BACK = Code(
    "$path.read_bytes()",
    ("$path.write_bytes($saved)",),
    ("$path.write_bytes, $path.read_bytes()",),
    _PATH,
)
_FOLDER_BACK = Code(None, ("$path.mkdir(exist_ok=True)",), ("$path.mkdir, exist_ok=True",), _PATH)


def _at(path: str, code: Code) -> Code | None:
    """A patch spells `$path` from the place of its own file. One elsewhere is spelled here."""
    if Path(PLAN["root"]) in Path(path).parents:
        return code
    name = literal(Path(path).relative_to(tempfile.gettempdir()).as_posix())

    def spelled(lines: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(e.replace("$path", f"Path(tempfile.gettempdir(), {name})") for e in lines)

    return Code(None, spelled(code.restore), spelled(code.cleanups), (*code.imports, "tempfile"))


def _name_of(path: str) -> str:
    return relative(path) if Path(PLAN["root"]) in Path(path).parents else path


def _walk(root: str) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        if "pyvenv.cfg" in files:
            folders.clear()
            continue
        folders[:] = [each for each in folders if each not in _SKIPPED]
        yield from (f"{folder}{os.sep}{name}" for name in (*folders, *files))


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    is_folder = status.st_mode & 0o170000 == 0o040000
    return _FOLDER if is_folder else (status.st_size, status.st_mtime_ns)
