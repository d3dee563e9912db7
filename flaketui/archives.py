"""Zip files, read within limits."""

import errno
import lzma
import os
import struct
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from flaketui.errors import NotAReportError, ReportError

ZIP_MAGIC = b"PK\x03\x04"
MAX_ENTRIES = 200_000
MAX_DEPTH = 100
MAX_UNPACKED = 20 * 2**30
# Test reports pack about 20 to 1, and bombs 1,000 to 1. Below the size, any ratio is harmless.
MAX_RATIO, HARMLESS_SIZE = 300, 64 * 2**20
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error, EOFError, UnicodeError)
# What the system says when an entry's name is too long, or is both a file's and a folder's.
_BAD_NAME = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.EILSEQ)


@contextmanager
def opened(file: Path | IO[bytes]) -> Iterator[zipfile.ZipFile]:
    """zipfile never reads past an entry's stated size, so checking those bounds the work."""
    try:
        with zipfile.ZipFile(file) as archive:
            _check(archive)
            yield archive
    except NotImplementedError as error:
        raise ReportError(f"the zip cannot be read ({error}): unpack it first") from None
    except (*_DAMAGE, OSError) as error:
        # bz2 reports damage as an OSError with no number, and a bad offset makes a seek invalid.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise _damaged(error) from None


def _damaged(cause: object) -> ReportError:
    return ReportError(f"the zip is damaged or cut off ({cause}): get a complete copy")


def _check(archive: zipfile.ZipFile) -> None:
    entries = archive.infolist()
    unpacked = sum(entry.file_size for entry in entries)
    # The file's own length, because a bomb's entries can share their packed bytes.
    packed = archive.start_dir
    if len(entries) > MAX_ENTRIES or unpacked > MAX_UNPACKED:
        limit = f"{MAX_ENTRIES:,} files or {MAX_UNPACKED // 2**30} GB"
        raise ReportError(f"the zip holds over {limit}: unpack it, and import the reports")
    if unpacked > max(HARMLESS_SIZE, packed * MAX_RATIO):
        raise ReportError(
            f"the zip would grow over {MAX_RATIO} times, like a zip bomb: "
            "if you trust it, unpack it first"
        )
    for entry in entries:
        path = PurePosixPath(entry.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or entry.filename[1:2] == ":":
            raise ReportError(f"the entry {entry.filename!r} points outside the zip: pack it again")
        if len(path.parts) > MAX_DEPTH:
            raise ReportError(
                f"the zip's folders nest over {MAX_DEPTH} deep: pack only the reports' folder"
            )
        if not path.parts and not entry.filename.endswith("/"):
            raise _damaged("an entry has no name")
        if not 0 <= entry.header_offset < packed:
            raise _damaged("an entry lies outside the file")
        if entry.flag_bits & 1:
            raise ReportError("the zip is encrypted: unpack it first")


def unpack(file: Path, folder: Path) -> None:
    """Everything but videos, with each file's own time. A link comes out as a plain file."""
    with opened(file) as archive:
        if any(name.endswith(".trace") for name in archive.namelist()):
            raise NotAReportError("a Playwright trace, not a report: read it with `flaketui trace`")
        for entry in archive.infolist():
            entry.filename = entry.filename.replace("\\", "/")
            if (
                not entry.is_dir()
                and not entry.filename.endswith((".webm", ".mp4"))
                and "__MACOSX/" not in entry.filename
            ):
                _extract(archive, entry, folder)


def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, folder: Path) -> None:
    written = time.mktime((*entry.date_time, 0, 0, -1))
    try:
        os.utime(archive.extract(entry, folder), (written, written))
    except OSError as error:
        if error.errno not in _BAD_NAME:
            raise
        raise ReportError(
            f"the entry {entry.filename[:80]!r} cannot be unpacked ({error.strerror}): "
            "pack only the reports"
        ) from None
