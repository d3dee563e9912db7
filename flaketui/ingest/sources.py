"""Finds the reports among the paths given, and puts them in time order."""

import hashlib
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO, NamedTuple

from flaketui.errors import NotAReportError, ReportError
from flaketui.readers import HEAD_BYTES, Glance, glance
from flaketui.text import one_line

_NOT_SEARCHED = {".git", ".hg", "node_modules", ".venv", "venv", "__pycache__", ".tox"}


class Refusal(NamedTuple):
    path: str
    reason: str


@dataclass(slots=True)
class Source:
    name: str
    file: Path
    size: int
    written_at: int
    glance: Glance
    root: Path | None
    """The folder being imported. The report may name files in it, and no others."""
    piped: bool = False
    place: str = ""
    repeated: bool = False
    """Another file of this import starts with the same test, so they are several runs."""

    @property
    def path(self) -> Path | None:
        """Where the user keeps it."""
        return None if self.piped else self.file

    def open(self) -> BufferedReader:
        return self.file.open("rb")


@dataclass
class Finder:
    cleanup: ExitStack
    sources: list[Source] = field(default_factory=list)
    refused: list[Refusal] = field(default_factory=list)
    passed_over: int = 0

    def find(self, paths: Sequence[str]) -> None:
        for given in dict.fromkeys(paths):
            path = Path(given)
            if given == "-":
                self._spool("stdin", sys.stdin.buffer)
            elif path.is_dir():
                self._search(path)
            elif path.is_fifo() or path.is_char_device():
                with path.open("rb") as stream:
                    self._spool(given, stream)
            else:
                self._consider(given, path, path.parent, named=True)
        self.sources.sort(key=lambda source: (source.glance.time or source.written_at, source.name))
        _assign_places(self.sources)

    def _search(self, folder: Path) -> None:
        before = len(self.sources), len(self.refused)
        for path in self._files_in(folder):
            self._consider(str(path), path, folder, named=False)
        if before == (len(self.sources), len(self.refused)):
            self._refuse(
                str(folder),
                "no test report in this folder: have the runner write one, as with "
                "`pytest --junitxml=FILE` or Playwright's json reporter with an outputFile",
            )

    def _files_in(self, folder: Path) -> Iterator[Path]:
        def unreadable(error: OSError) -> None:
            self._refuse(error.filename, unreadable_reason(error))

        for parent, folders, names in os.walk(folder, onerror=unreadable):
            folders[:] = sorted(set(folders) - _NOT_SEARCHED)
            yield from filter(Path.is_file, (Path(parent, name) for name in sorted(names)))

    def _spool(self, name: str, stream: BinaryIO) -> None:
        path = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()), "piped")
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        self._consider(name, path, None, named=True, piped=True)

    def _consider(
        self, name: str, path: Path, root: Path | None, named: bool, piped: bool = False
    ) -> None:
        try:
            with path.open("rb") as file:
                seen = glance(name, file.read(HEAD_BYTES))
                status = os.fstat(file.fileno())
        except OSError as error:
            self._refuse(name, unreadable_reason(error))
        except ReportError as error:
            if isinstance(error, NotAReportError) and not named:
                self.passed_over += 1
            else:
                self._refuse(name, str(error))
        else:
            written_at = status.st_mtime_ns // 10**6
            self.sources.append(
                Source(one_line(name), path, status.st_size, written_at, seen, root, piped)
            )

    def _refuse(self, name: str, reason: str) -> None:
        self.refused.append(Refusal(one_line(name), one_line(reason)))


def unreadable_reason(error: OSError) -> str:
    return f"{(error.strerror or str(error)).lower()}: check the path and its permissions"


def _assign_places(sources: list[Source]) -> None:
    """Undated files sit together in the widest folder, among those imported, that repeats no test.

    So the modules of a Maven build or the folders of four shards are one place, and a folder a
    night is a place a night.
    """
    if not sources:
        return
    folders = [source.file.absolute().parent for source in sources]
    top = Path(os.path.commonpath(folders))
    chains = {
        folder: [each for each in (folder, *folder.parents) if each.is_relative_to(top)]
        for folder in set(folders)
    }
    openings = Counter(
        (above, source.glance.opening)
        for source, folder in zip(sources, folders, strict=True)
        for above in chains[folder]
        if source.glance.opening
    )
    repeating = {above for (above, _), files in openings.items() if files > 1}
    for source, folder in zip(sources, folders, strict=True):
        widest = [folder, *(each for each in chains[folder] if each not in repeating)][-1]
        if source.glance.time:
            widest = top  # its time says which night it belongs to
        source.place = hashlib.sha256(os.fsencode(widest)).hexdigest()[:12]
        source.repeated = top in repeating and openings[top, source.glance.opening or ""] > 1
