"""The files that a test creates, changes or deletes."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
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

    __slots__ = ("contents", "fixtures", "made", "only", "room")

    def __init__(self, root: str, made: Collection[str] = ()) -> None:
        """`made` grows as the tests create files."""
        self.made = made
        self.only: list[str] | None = None
        """Set to look at these paths alone, which is quick enough to do at every line."""
        super().__init__(root, Place("", own=True))
        self.contents: dict[str, bytes] = {}
        self.fixtures: dict[str, str | None] = {}
        self.room = _MOST_BYTES
        for path in sorted(self.saved, key=self.saved.__getitem__):
            self._keep_content(path)

    def _keep_content(self, path: str) -> None:
        if 0 <= (size := self.saved[path][0]) <= min(_LARGEST_FILE, self.room):
            with suppress(OSError):
                self.contents[path] = Path(path).read_bytes()
            self.room -= size

    def accept_changes(self, before: dict[str, Any], fixture: str | None) -> None:
        """What a shared fixture has written since `before` is now the starting point."""
        for path, stamp in self.read().items():
            if stamp != before.get(path):
                self.saved[path], self.fixtures[path] = stamp, fixture
                self._keep_content(path)

    def read(self) -> dict[str, Any]:
        paths = self.only if self.only is not None else [*_walk(self.value), *self._temporary()]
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
                yield Difference(
                    _name_of(path), self._place(path), restore, _at(path, code), change
                )

    def _created(self, path: str, is_folder: bool) -> Difference:
        remove = partial(shutil.rmtree if is_folder else os.unlink, path)
        code = _at(path, _FOLDER_GONE if is_folder else _FILE_GONE)
        return Difference(_name_of(path), self._place(path), remove, code, "behind")

    def _place(self, path: str) -> Place:
        owners = (self.fixtures.get(str(each)) for each in (Path(path), *Path(path).parents))
        return self.place._replace(fixture=next(filter(None, owners), None))

    def _put(self, top: str) -> None:
        for path, stamp in sorted(self.saved.items()):
            if Path(top) in (Path(path), *Path(path).parents):
                if stamp == _FOLDER:
                    Path(path).mkdir(parents=True, exist_ok=True)
                elif path in self.contents:
                    Path(path).write_bytes(self.contents[path])


class FixtureFolder(State):
    """A folder from pytest's `tmp_path_factory` that a shared fixture gives to its tests."""

    __slots__ = ()

    def read(self) -> Files:
        return Files(self.value)

    def differences(self) -> Iterator[Difference]:
        if changes := list(self.saved.differences()):
            yield Difference(
                self.place.name, self.place, lambda: [e.restore() for e in changes], None
            )


def fixture_folder(value: Any, place: Place) -> list[State]:
    if not isinstance(value, (str, os.PathLike)):
        return []
    folder = Path(os.fsdecode(value))
    is_temporary = Path(PLAN["log"]).parent in folder.parents
    in_project = Path(PLAN["root"]) in (folder, *folder.parents)
    return [FixtureFolder(str(folder), place)] if is_temporary and not in_project else []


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
    if Path(tempfile.gettempdir()) not in Path(path).parents:
        return None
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
