"""Finds the reports, zips and databases among the given paths, and sorts the reports by time."""

import errno
import hashlib
import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePath
from typing import BinaryIO, NamedTuple

from flaketui.archives import ZIP_MAGIC
from flaketui.errors import NativeReportError, NotAReportError, ReportError
from flaketui.ingest.decide.overlap import RERUN_WORDS
from flaketui.readers import HEAD_BYTES, DetectedFormat, detect_format
from flaketui.store.database import SQLITE_MAGIC
from flaketui.text import one_line
from flaketui.workspace.git import root_of

NOT_SEARCHED = {".git", ".hg", "node_modules", ".venv", "venv", "__pycache__", ".tox"}
# Attachments are test output, and are never imported even if they look like reports. These are the
# names and folders that Allure and Playwright give them.
_ATTACHED = re.compile(
    r"(?:^|/)(?:[\da-f-]{32,36}-(?:attachment(?:\.\w+)?|container\.json)"
    r"|(?:data|resources)/[\da-f]{40}(?:\.\w+)?|trace(?:-\d+)?\.zip)$"
)
_PACKAGES = {".jar", ".war", ".aar", ".apk", ".whl", ".nupkg", ".docx", ".xlsx", ".pptx"}
_NO_REPORT = (
    "no test report in it: have the runner write one, as with `pytest --junitxml=FILE` or "
    "Playwright's json reporter with an outputFile"
)

# Matches only what is clearly a run number. py311 and node18 name jobs, and so may results-2.
_RUN_NUMBER = re.compile(
    rf"(?<![a-z])(?:(?:{RERUN_WORDS})(?:[-_ ]?\d+)?"
    r"|(?:run|r|attempt|try|build|night|pipeline)[-_ ]?\d+)(?![a-z])"
    r"|^test_attempts$|^\d+$|\d{4}-?\d\d-?\d\d[t\d_:.-]*z?|(?<![a-z\d])(?=[a-f]*\d)[\da-f]{7,}(?![a-z\d])"
)


class Refusal(NamedTuple):
    """A file that could not be imported, and why."""

    path: str
    reason: str


@dataclass(slots=True)
class ReportFile:
    """A report that has been found but not yet parsed. For Allure it is a folder's files."""

    name: str
    files: list[Path]
    size: int
    written_at: int
    detected: DetectedFormat
    root: Path | None
    """The folder being imported. The report may name files in it, and no others."""
    temporary: bool
    place: str = ""
    """A hash of the folder that holds its run. See `ReportFinder._sort_and_locate`."""
    repeated: bool = False
    """Another file of this import starts with the same test, so they are several runs."""
    named: bool = True
    """The user named this very file, and not a folder that holds it."""
    origin: str = ""
    """A hash of its folder without run numbers, so that one job has one origin in every run."""
    content_hash: str = ""
    listings: dict[str, set[str]] | None = None
    """The names in each folder that may hold its attachments, once they have been looked for."""

    @property
    def file(self) -> Path:
        return self.files[0]

    @property
    def path(self) -> Path | None:
        """The file's path, or None for a temporary copy, such as one unpacked from a zip."""
        return None if self.temporary else self.file


class ContainerFile(NamedTuple):
    """A zip or a database, to be opened in its turn."""

    name: str
    file: Path
    size: int
    is_zip: bool
    named: bool


@dataclass
class ReportFinder:
    """Collects the reports and containers under some paths, and the files that it refused."""

    cleanup: ExitStack
    sources: list[ReportFile] = field(default_factory=list)
    containers: list[ContainerFile] = field(default_factory=list)
    refused: list[Refusal] = field(default_factory=list)
    passed_over: int = 0
    notes: list[str] = field(default_factory=list)
    place: str = ""
    """A hash of the folder that holds everything in this import."""
    _multi_file_reports: dict[Path, ReportFile] = field(default_factory=dict)

    def find(self, paths: Sequence[str]) -> None:
        for given in dict.fromkeys(paths):
            path = Path(given)
            if given == "-":
                self._add_stream("stdin", sys.stdin.buffer)
            elif path.is_dir():
                if not self._search(path, given, temporary=False):
                    self.refuse(given, _NO_REPORT)
            elif path.is_fifo() or path.is_char_device():
                with path.open("rb") as stream:
                    self._add_stream(given, stream)
            else:
                self._add_file(given, path, path.parent, named=True, temporary=False)
        self._sort_and_locate()

    def find_among(self, files: Iterable[Path]) -> None:
        """Adds the files that are reports, and ignores the others."""
        for path in files:
            if not _ATTACHED.search(path.as_posix()):
                self._add_file(str(path), path, path.parent, named=False, temporary=False)
        self._sort_and_locate()

    def find_unpacked(self, folder: Path, archive: ContainerFile, place: str) -> None:
        if not self._search(folder, archive.name, temporary=True) and archive.named:
            self.refuse(archive.name, _NO_REPORT)
        self._sort_and_locate(place)

    def refuse(self, name: str, reason: str) -> None:
        self.refused.append(Refusal(one_line(name), one_line(reason)))

    def _search(self, folder: Path, name: str, temporary: bool) -> bool:
        """Searches a folder. Returns whether it held any file that was not passed over."""
        passed_over_before = self.passed_over
        files = 0
        for path in self._files_in(folder):
            files += 1
            shown = str(Path(name, path.relative_to(folder)))
            if _ATTACHED.search(path.as_posix()):
                self._pass_over_attachment(shown, path)
            else:
                self._add_file(shown, path, folder, named=False, temporary=temporary)
        return files > self.passed_over - passed_over_before

    def _pass_over_attachment(self, name: str, path: Path) -> None:
        self.passed_over += 1
        with suppress(OSError, ReportError), path.open("rb") as file:
            if not detect_format(name, file.read(HEAD_BYTES)).format.multi_file:
                self._note(name, "it reads as a report, but is named like an attachment of one")

    def _files_in(self, folder: Path) -> Iterator[Path]:
        """Follows symbolic links, since Bazel's testlogs and most `latest` folders are links."""

        def unreadable(error: OSError) -> None:
            self.refuse(error.filename, unreadable_reason(error))

        top, searched = folder.resolve(), set()
        for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
            real, folders[:] = Path(parent).resolve(), sorted(set(folders) - NOT_SEARCHED)
            if real in searched or real in top.parents:
                if real not in searched:
                    self._note(parent, "it links to a folder above the one being imported")
                folders.clear()
                continue
            searched.add(real)
            for path in (Path(parent, name) for name in sorted(names)):
                if path.is_file():
                    yield path
                elif path.is_symlink() and not path.exists():
                    self.notes.append(one_line(f"{path} was passed over: it is a link to nothing."))

    def _note(self, name: str, reason: str) -> None:
        self.notes.append(one_line(f"{name} was passed over: {reason}. Name it to import it."))

    def _add_stream(self, name: str, stream: BinaryIO) -> None:
        path = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()), "piped")
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        self._add_file(name, path, None, named=True, temporary=True)

    def _add_file(
        self, name: str, path: Path, root: Path | None, named: bool, temporary: bool
    ) -> None:
        try:
            with path.open("rb") as file:
                head, status = file.read(HEAD_BYTES), os.fstat(file.fileno())
            is_zip = head.startswith(ZIP_MAGIC[:2]) and head[2:4] in (ZIP_MAGIC[2:], b"\5\6")
            if is_zip and not named and path.suffix.lower() in _PACKAGES:
                self.passed_over += 1
                return
            if is_zip or head.startswith(SQLITE_MAGIC):
                self.containers.append(
                    ContainerFile(one_line(name), path, status.st_size, is_zip, named)
                )
                return
            detected = detect_format(name, head)
        except OSError as error:
            self.refuse(name, unreadable_reason(error))
            return
        except ReportError as error:
            if isinstance(error, NotAReportError) and not named:
                self.passed_over += 1
                if isinstance(error, NativeReportError):
                    self.notes.append(one_line(f"{name} was passed over: {error}."))
            else:
                self.refuse(name, str(error))
            return
        source = ReportFile(
            one_line(name),
            [path],
            status.st_size,
            status.st_mtime_ns // 10**6,
            detected,
            root,
            temporary,
            named=named,
        )
        if detected.format.multi_file:
            source.name = one_line(str(Path(name).parent))
            if (first := self._multi_file_reports.setdefault(path.parent, source)) is not source:
                first.files.append(path)
                first.size += source.size
                first.written_at = max(first.written_at, source.written_at)
                return
        self.sources.append(source)

    def _hash_sources(self) -> None:
        for source in self.sources:
            try:
                source.content_hash = _content_hash(source.files)
            except OSError as error:
                self.refuse(source.name, unreadable_reason(error))
        self.sources = [each for each in self.sources if each.content_hash]

    def _sort_and_locate(self, outer_place: str = "") -> None:
        """Sorts the reports by time, and sets each one's `place` and `origin`.

        Undated reports can be one run only if they have the same place: the outermost imported
        folder in which no two files start with the same test. So the modules of a Maven build share
        a place, while one folder for each night gives each night its own.
        """
        self._hash_sources()
        self.sources.sort(
            key=lambda source: (source.detected.time or source.written_at, source.name)
        )
        folders = [source.file.absolute().parent for source in self.sources]
        everything = [*folders, *(each.file.absolute().parent for each in self.containers)]
        top = Path(os.path.commonpath(everything)) if everything else Path()
        self.place = outer_place or folder_hash(top)
        chains = {
            folder: [each for each in (folder, *folder.parents) if each.is_relative_to(top)]
            for folder in set(folders)
        }
        first_tests = Counter(
            (above, source.detected.first_test)
            for source, folder in zip(self.sources, folders, strict=True)
            for above in chains[folder]
            if source.detected.first_test
        )
        root = root_of(Path.cwd()) or Path.cwd()
        repeating = {above for (above, _), files in first_tests.items() if files > 1}
        for source, folder in zip(self.sources, folders, strict=True):
            widest = [folder, *(each for each in chains[folder] if each not in repeating)][-1]
            # A dated report is assigned to a run by its time, so its folder does not matter.
            source.place = (
                self.place
                if source.detected.time or source.detected.format.dated
                else folder_hash(widest)
            )
            source.origin = _origin(source, root)
            source.repeated = first_tests[top, source.detected.first_test or ""] > 1


def _origin(source: ReportFile, root: Path) -> str:
    # A multi-file report is named after its folder, and an unpacked one after its zip.
    path = Path(os.path.normpath(Path.cwd() / source.name))
    return origin_hash(root, path if source.detected.format.multi_file else path.parent)


def _content_hash(files: list[Path]) -> str:
    hashes = []
    for file in files:
        with file.open("rb") as stream:
            hashes.append(hashlib.file_digest(stream, "sha256").hexdigest()[:32])
    return hashlib.sha256("".join(hashes).encode()).hexdigest()[:32] if hashes[1:] else hashes[0]


def unreadable_reason(error: ReportError | OSError) -> str:
    if isinstance(error, ReportError):
        return str(error)
    step = (
        "free some disk space"
        if error.errno in (errno.ENOSPC, errno.EFBIG)
        else "check the path and its permissions"
    )
    return f"{(error.strerror or str(error)).lower()}: {step}"


def folder_hash(folder: Path) -> str:
    return hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]


def origin_hash(root: Path, folder: Path) -> str:
    """Hashes the folder's path from the repository's root, which is the same on every machine."""
    return _hash_without_run_numbers(
        folder.relative_to(root) if folder.is_relative_to(root) else folder
    )


@lru_cache(maxsize=1024)
def _hash_without_run_numbers(folder: PurePath) -> str:
    """Equal for `api/run-1` and `api/run-2`, and not for `api` and `web`."""
    parts = (_RUN_NUMBER.sub("", part.lower()).replace(".zip", "") for part in folder.parts)
    return folder_hash(Path(*(word for part in parts for word in re.findall(r"[^\W_]+", part))))
