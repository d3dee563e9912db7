"""Lists what a copy of the project has to hold, and refuses a project that is too large to copy."""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from flaketui.errors import UsageError
from flaketui.workspace.git import Repository, root_of

LARGEST_IGNORED, LARGEST_PROJECT = 2**30, 10 * 2**30
"""In bytes."""
# Even an empty file takes a block on the disk, and time to copy.
_BYTES_PER_FILE = 8192
_ROOT_MARKERS = (
    "flaketui.toml", "pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini",
    "package.json", "go.mod", "pom.xml", "settings.gradle", "settings.gradle.kts", "Gemfile",
    "composer.json",
)  # fmt: skip


@dataclass
class ProjectFiles:
    """Names are relative to the root, with forward slashes."""

    root: Path
    files: set[str] = field(default_factory=set)
    """Symbolic links too."""
    folders: set[str] = field(default_factory=set)
    dependencies: list[str] = field(default_factory=list)
    """The folders of installed packages. What they hold is not listed."""
    ignored: list[str] = field(default_factory=list)
    """The outermost files and folders that git ignores."""
    left_out: list[str] = field(default_factory=list)
    """Those among them that are too large to copy."""


def project_root(folder: Path) -> Path:
    """The repository's root or, outside git, the nearest folder with a project's settings."""
    folder = folder.resolve()
    shared = {Path(each).resolve() for each in (Path.home(), tempfile.gettempdir(), folder.anchor)}
    if (root := root_of(folder)) and root not in shared:
        return root
    candidates = (each for each in (folder, *folder.parents) if each not in shared)
    marked = (each for each in candidates if any((each / name).exists() for name in _ROOT_MARKERS))
    return next(marked, folder)


def list_project(root: Path, skipped: Collection[Path]) -> ProjectFiles:
    found = ProjectFiles(root)
    found.ignored = Repository(root).ignored() if (root / ".git").exists() else []
    found.left_out = [
        name
        for name in found.ignored
        if not holds_dependencies(root / name)
        and _size_of(root / name, LARGEST_IGNORED) > LARGEST_IGNORED
    ]
    unwanted = {
        str(each) for each in (*skipped, root / ".git", *map(root.joinpath, found.left_out))
    }
    limit = min(LARGEST_PROJECT, shutil.disk_usage(tempfile.gettempdir()).free)

    def enter(entry: os.DirEntry[str]) -> bool:
        return is_wanted(entry) and not holds_dependencies(Path(entry))

    def is_wanted(entry: os.DirEntry[str]) -> bool:
        # A submodule's `.git` is a file that points at the real repository.
        points_at_git = entry.name == ".git" and not entry.is_dir(follow_symlinks=False)
        return not (entry.path in unwanted or entry.name == "__pycache__" or points_at_git)

    size = 0
    for name, entry in walk(root, enter):
        if not is_wanted(entry):
            continue
        if not entry.is_dir(follow_symlinks=False):
            found.files.add(name)
            size += _size_of_entry(entry)
        elif holds_dependencies(Path(entry)):
            found.dependencies.append(name)
            size += _size_of(Path(entry), limit)
        else:
            found.folders.add(name)
        if size > limit:
            raise UsageError(
                f"{root} holds over {limit / 2**30:.1f} GB, which is too much to copy to "
                f"{tempfile.gettempdir()} for the trials: start flaketui in the project's own "
                "folder, have git ignore large data, or set TMPDIR to a folder with more room"
            )
    return found


def walk(
    folder: Path, enter: Callable[[os.DirEntry[str]], bool]
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each entry with its relative name, a folder before what it holds. Links are not followed."""
    waiting = [("", str(folder))]
    while waiting:
        prefix, path = waiting.pop()
        entries: list[os.DirEntry[str]] = []
        with suppress(OSError):  # What this user cannot read, the tests cannot either.
            entries = list(os.scandir(path))
        for entry in entries:
            yield prefix + entry.name, entry
            if entry.is_dir(follow_symlinks=False) and enter(entry):
                waiting.append((f"{prefix}{entry.name}/", entry.path))


def holds_dependencies(folder: Path) -> bool:
    """It is node_modules, or a Python environment."""
    markers = folder / "pyvenv.cfg", folder / "conda-meta"
    return folder.name == "node_modules" or any(map(os.path.lexists, markers))


def is_copied(entry: os.DirEntry[str]) -> bool:
    """Whether a copy holds this folder's content. Python's packages are imported where they are."""
    return entry.name != "site-packages"


def _size_of(path: Path, enough: int) -> int:
    """It stops counting once that is over `enough`."""
    size = 0
    with suppress(OSError):
        size = path.lstat().st_size
    for _, entry in () if path.is_symlink() else walk(path, is_copied):
        size += _size_of_entry(entry)
        if size > enough:
            break
    return size


def _size_of_entry(entry: os.DirEntry[str]) -> int:
    try:
        return entry.stat(follow_symlinks=False).st_size + _BYTES_PER_FILE
    except OSError:
        return 0
