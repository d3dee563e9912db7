"""Finds the reports, zips and databases among the paths given, and puts reports in time order."""

import errno
import hashlib
import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

from flaketui.archives import ZIP_MAGIC
from flaketui.errors import NotAReportError, ReportError
from flaketui.readers import HEAD_BYTES, Glance, glance
from flaketui.store.database import SQLITE_MAGIC
from flaketui.text import one_line

_NOT_SEARCHED = {".git", ".hg", "node_modules", ".venv", "venv", "__pycache__", ".tox"}
# What reports attach is the test's output, whatever it looks like.
_ATTACHED = re.compile(
    r"-attachment(\.\w+)?$|-container\.json$|^[0-9a-f]{40}(\.\w+)?$|^trace(-\d+)?\.zip$"
)
_NO_REPORT = (
    "no test report in it: have the runner write one, as with `pytest --junitxml=FILE` or "
    "Playwright's json reporter with an outputFile"
)


class Refusal(NamedTuple):
    path: str
    reason: str


@dataclass(slots=True)
class Source:
    name: str
    files: list[Path]
    size: int
    written_at: int
    glance: Glance
    root: Path | None
    """The folder being imported. The report may name files in it, and no others."""
    temporary: bool
    place: str = ""
    repeated: bool = False
    """Another file of this import starts with the same test, so they are several runs."""

    @property
    def file(self) -> Path:
        return self.files[0]

    @property
    def path(self) -> Path | None:
        """Where the user keeps it."""
        return None if self.temporary else self.file

    def digest(self) -> str:
        digests = []
        for file in self.files:
            with file.open("rb") as stream:
                digests.append(hashlib.file_digest(stream, "sha256").hexdigest()[:32])
        return (
            digests[0]
            if len(digests) == 1
            else hashlib.sha256(repr(digests).encode()).hexdigest()[:32]
        )


class Container(NamedTuple):
    """A zip or a database, to be opened in its turn."""

    name: str
    file: Path
    size: int
    is_zip: bool
    named: bool


@dataclass
class Finder:
    cleanup: ExitStack
    sources: list[Source] = field(default_factory=list)
    containers: list[Container] = field(default_factory=list)
    refused: list[Refusal] = field(default_factory=list)
    passed_over: int = 0
    place: str = ""
    """Of the import as a whole."""
    _gathering: dict[Path, Source] = field(default_factory=dict)

    def find(self, paths: Sequence[str]) -> None:
        for given in dict.fromkeys(paths):
            path = Path(given)
            if given == "-":
                self._spool("stdin", sys.stdin.buffer)
            elif path.is_dir():
                if not self._search(path, given, temporary=False):
                    self.refuse(given, _NO_REPORT)
            elif path.is_fifo() or path.is_char_device():
                with path.open("rb") as stream:
                    self._spool(given, stream)
            else:
                self._consider(given, path, path.parent, named=True, temporary=False)
        self._arrange()

    def find_unpacked(self, folder: Path, archive: Container, place: str) -> None:
        if not self._search(folder, archive.name, temporary=True) and archive.named:
            self.refuse(archive.name, _NO_REPORT)
        self._arrange(place)

    def refuse(self, name: str, reason: str) -> None:
        self.refused.append(Refusal(one_line(name), one_line(reason)))

    def _search(self, folder: Path, name: str, temporary: bool) -> bool:
        """Whether it held anything."""
        others = self.passed_over
        files = 0
        for files, path in enumerate(self._files_in(folder), 1):  # noqa: B007
            if _ATTACHED.search(path.name):
                self.passed_over += 1
            else:
                shown = str(Path(name, path.relative_to(folder)))
                self._consider(shown, path, folder, named=False, temporary=temporary)
        return files > self.passed_over - others

    def _files_in(self, folder: Path) -> Iterator[Path]:
        def unreadable(error: OSError) -> None:
            self.refuse(error.filename, unreadable_reason(error))

        for parent, folders, names in os.walk(folder, onerror=unreadable):
            folders[:] = sorted(set(folders) - _NOT_SEARCHED)
            yield from filter(Path.is_file, (Path(parent, name) for name in sorted(names)))

    def _spool(self, name: str, stream: BinaryIO) -> None:
        path = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()), "piped")
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        self._consider(name, path, None, named=True, temporary=True)

    def _consider(
        self, name: str, path: Path, root: Path | None, named: bool, temporary: bool
    ) -> None:
        try:
            with path.open("rb") as file:
                head, status = file.read(HEAD_BYTES), os.fstat(file.fileno())
            # A jar is a zip too, so in a folder the name has to say so.
            is_zip = (
                head.startswith(ZIP_MAGIC[:2])
                and head[2:4] in (ZIP_MAGIC[2:], b"\5\6")
                and (named or path.suffix.lower() == ".zip")
            )
            if is_zip or head.startswith(SQLITE_MAGIC):
                self.containers.append(
                    Container(one_line(name), path, status.st_size, is_zip, named)
                )
                return
            seen = glance(name, head)
        except OSError as error:
            self.refuse(name, unreadable_reason(error))
            return
        except ReportError as error:
            if isinstance(error, NotAReportError) and not named:
                self.passed_over += 1
            else:
                self.refuse(name, str(error))
            return
        source = Source(
            one_line(name),
            [path],
            status.st_size,
            status.st_mtime_ns // 10**6,
            seen,
            root,
            temporary,
        )
        if seen.format.gathers:
            source.name = one_line(str(Path(name).parent))
            if (first := self._gathering.setdefault(path.parent, source)) is not source:
                first.files.append(path)
                first.size += source.size
                first.written_at = max(first.written_at, source.written_at)
                return
        self.sources.append(source)

    def _arrange(self, outer_place: str = "") -> None:
        """Undated files sit together in the widest imported folder that repeats no test.

        So the modules of a Maven build are one place, and a folder a night is a place a night.
        """
        self.sources.sort(key=lambda source: (source.glance.time or source.written_at, source.name))
        folders = [source.file.absolute().parent for source in self.sources]
        everything = [*folders, *(each.file.absolute().parent for each in self.containers)]
        top = Path(os.path.commonpath(everything)) if everything else Path()
        self.place = outer_place or _place(top)
        chains = {
            folder: [each for each in (folder, *folder.parents) if each.is_relative_to(top)]
            for folder in set(folders)
        }
        openings = Counter(
            (above, source.glance.opening)
            for source, folder in zip(self.sources, folders, strict=True)
            for above in chains[folder]
            if source.glance.opening
        )
        repeating = {above for (above, _), files in openings.items() if files > 1}
        for source, folder in zip(self.sources, folders, strict=True):
            widest = [folder, *(each for each in chains[folder] if each not in repeating)][-1]
            # A time says by itself which night a report belongs to.
            source.place = (
                self.place if source.glance.time or source.glance.format.dated else _place(widest)
            )
            source.repeated = openings[top, source.glance.opening or ""] > 1


def _place(folder: Path) -> str:
    return hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]


def unreadable_reason(error: ReportError | OSError) -> str:
    if isinstance(error, ReportError):
        return str(error)
    step = (
        "free some disk space"
        if error.errno in (errno.ENOSPC, errno.EFBIG)
        else "check the path and its permissions"
    )
    return f"{(error.strerror or str(error)).lower()}: {step}"
