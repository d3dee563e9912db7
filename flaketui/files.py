"""Writing a file so that a reader, or a crash, never finds half of it."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def replace_file(path: Path, pieces: Iterable[bytes]) -> None:
    """Writes beside the file, then renames. It keeps its mode, and a link keeps pointing at it.

    Raises OSError, and then the file is as it was.
    """
    try:
        old = path.stat()
    except FileNotFoundError:
        old = None
    if old and not stat.S_ISREG(old.st_mode):
        # A rename would put a plain file in the place of a device or a pipe.
        with path.open("wb") as file:
            file.writelines(pieces)
        return
    target = path.resolve()
    draft = target.with_name(f".flaketui-{os.urandom(6).hex()}")
    # The draft of a private file must not be readable by others while it is being written.
    mode = 0o600 if old else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        if old:
            _copy_access(old, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _copy_access(old: os.stat_result, draft: Path) -> None:
    if hasattr(os, "chown"):
        # Any member may give a file to its group, but only root may give it to another user.
        with suppress(OSError):
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    draft.chmod(stat.S_IMODE(old.st_mode))
