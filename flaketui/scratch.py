"""Private temporary folders. One that a killed command left behind is removed by the next."""

import os
import re
import shutil
import socket
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Only this user can read it, since it may hold unredacted logs and copies of `.env` files."""
    # Containers may share a temporary folder, and each numbers its processes for itself.
    prefix = f"flaketui-{re.sub('[^a-zA-Z0-9]', '', socket.gethostname())[:24]}-"
    for each in Path(tempfile.gettempdir()).glob(f"{prefix}*-*"):
        owner = each.name.removeprefix(prefix).partition("-")[0]
        if owner.isdecimal() and not _is_running(int(owner)):
            remove_tree(each)
    folder = Path(tempfile.mkdtemp(prefix=f"{prefix}{os.getpid()}-")).resolve()
    try:
        yield folder
    finally:
        remove_tree(folder)


def remove_tree(folder: Path) -> None:
    """Tests and package managers leave read-only folders behind."""

    def unlock(_: Callable[..., object], path: str, __: object) -> None:
        with suppress(OSError):
            if (parent := Path(path).parent).is_relative_to(folder):
                parent.chmod(stat.S_IRWXU)
            if not Path(path).is_symlink() and Path(path).is_dir():
                Path(path).chmod(stat.S_IRWXU)

    shutil.rmtree(folder, onerror=unlock)
    shutil.rmtree(folder, ignore_errors=True)


def _is_running(process: int) -> bool:
    import psutil

    return psutil.pid_exists(process)
