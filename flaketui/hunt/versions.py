"""Versions of the project's source: keeping the one that was hunted, and bringing one back.

A version is a commit and the uncommitted changes, or outside git all source files. The changes are
kept in the user's cache folder and not in the database, which is shared and may not hold source.
"""

import filecmp
import hashlib
import json
import os
import re
import tempfile
import time
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import platformdirs
from msgspec import Struct

from flaketui.files import replace_file
from flaketui.hunt.project_files import ProjectFiles
from flaketui.hunt.working_copy import Overlay
from flaketui.workspace.git import GitError, Repository

KEPT_DAYS = 90
# Of the files that git does not track, only these belong to a version. The others are data, logs
# or secrets, and are the same in every version.
_SOURCE = re.compile(
    r"(?:\.(?:[cm]?[jt]sx?|vue|svelte|html|css|py|rb|php|java|kts?|scala|groovy|gradle|go|mod|rs|sh"
    r"|c|h|toml|ini|cfg|sql|json|ya?ml|j2|snap|feature)|(?:^|/)(?:pom\.xml|Makefile))$"
)
_LARGEST_UNTRACKED = 2**20
# What git ignores and any commit's tests need. Other build output would be of the wrong commit.
_NEEDED_BY_ANY_COMMIT = re.compile(
    r"(^|/)(node_modules|\.?venv[^/]*|vendor|\.env[^/]*|_?version\.py|[^/]+\.(so|pyd))$"
)
_DELETED = "deleted.json"


class Version(Struct, frozen=True):
    commit: str | None = None
    changes: str | None = None
    """A hash of the uncommitted changes, which also names their archive."""


class Versions:
    def __init__(self, project: ProjectFiles, scratch: Path) -> None:
        self._project, self._root, self._scratch = project, project.root, scratch
        self._repository = Repository(project.root)
        in_git = (project.root / ".git").exists()
        self.head = self._repository.commit_named("HEAD") if in_git else None
        self.current = Version(self.head, self._archive_changes())
        """The working tree as it was copied."""

    def keep(self, version: Version) -> None:
        """If the cache cannot be written, `verify` later says that the old code is missing."""
        if version != self.current or not version.changes:
            return
        with suppress(OSError):
            (folder := _cache()).mkdir(0o700, parents=True, exist_ok=True)
            content = (self._scratch / "changes.zip").read_bytes()
            replace_file(folder / f"{version.changes}.zip", [content])
            for each in folder.glob("*.zip"):
                if time.time() - each.stat().st_mtime > KEPT_DAYS * 86400:
                    each.unlink()

    def overlay_for(self, version: Version) -> Overlay | None:
        """None if its commit or its changes are not on this machine."""
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        try:
            files, removed = self._checked_out(version.commit, folder / "commit")
            if version.changes:
                changed, deleted = _unpacked(version.changes, folder / "changes")
                files = {
                    name: path for name, path in files.items() if name not in deleted
                } | changed
                removed = (removed | deleted) - changed.keys()
        except (GitError, OSError, KeyError, ValueError, zipfile.BadZipFile):
            return None
        differing = {name: path for name, path in files.items() if not self._is_same(name, path)}
        return Overlay(version.commit, differing, frozenset(removed & self._project.files))

    def clean_checkout_of(self, commit: str) -> Overlay | None:
        """Also without what has been built from the working tree."""
        if not (overlay := self.overlay_for(Version(commit))):
            return None
        built = {name for name in self._project.ignored if not _NEEDED_BY_ANY_COMMIT.search(name)}
        return Overlay(commit, overlay.files, overlay.removed | built)

    @cached_property
    def _uncommitted(self) -> set[str]:
        """The files that are changed, deleted or new. With no commit, all are new."""
        if not self.head:
            return self._sources_among(self._project.files)
        changed, untracked = self._repository.uncommitted()
        return {*changed, *self._sources_among(untracked)}

    def _sources_among(self, names: Iterable[str]) -> set[str]:
        paths = {name: self._root / name for name in names if _SOURCE.search(name)}
        return {
            name
            for name, path in paths.items()
            if name in self._project.files
            and path.is_file()
            and not path.is_symlink()
            and path.stat().st_size <= _LARGEST_UNTRACKED
        }

    def _archive_changes(self) -> str | None:
        if not self._uncommitted:
            return None
        names = sorted(self._uncommitted)
        deleted = json.dumps([name for name in names if not os.path.lexists(self._root / name)])
        digest = hashlib.sha256(deleted.encode())
        file = self._scratch / "changes.zip"
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            archive.writestr(_DELETED, deleted)
            for name in names:
                # Such as a deleted file, a submodule, or a name that is not Unicode.
                with suppress(OSError, UnicodeError):
                    content = (self._root / name).read_bytes()
                    archive.write(self._root / name, f"files/{name}")
                    digest.update(f"{name}\0{len(content)}\0".encode() + content)
        return digest.hexdigest()[:24]

    def _checked_out(self, commit: str | None, folder: Path) -> tuple[dict[str, Path], set[str]]:
        """The commit's files that may differ from the working tree's, and those that it lacks."""
        if not commit:
            return {}, self._sources_among(self._project.files)
        if not self.head or not re.fullmatch("[0-9a-f]{40,64}", commit):
            raise GitError(f"no commit {commit}")
        names = self._uncommitted | self._repository.differing(commit, self.head)
        names = {name for name in names if not self._is_dependency(name)}
        held = self._repository.export(commit, names, folder)
        return {name: folder / name for name in held}, names - held

    def _is_dependency(self, name: str) -> bool:
        return any(name.startswith(f"{each}/") for each in self._project.dependencies)

    def _is_same(self, name: str, other: Path) -> bool:
        own = self._root / name
        if own.is_symlink() or other.is_symlink():
            return own.is_symlink() and other.is_symlink() and own.readlink() == other.readlink()
        return own.is_file() and filecmp.cmp(own, other, shallow=False)


def _unpacked(changes: str, folder: Path) -> tuple[dict[str, Path], set[str]]:
    """The changed files by name, and the deleted ones."""
    if not changes.isalnum():  # It comes from the database.
        raise ValueError(changes)
    files = {}
    with zipfile.ZipFile(_cache() / f"{changes}.zip") as archive:
        for member in archive.infolist():
            if member.filename != _DELETED:
                path = Path(archive.extract(member, folder))
                path.chmod(member.external_attr >> 16 & 0o777)
                files[path.relative_to(folder / "files").as_posix()] = path
        return files, set(json.loads(archive.read(_DELETED)))


def _cache() -> Path:
    return platformdirs.user_cache_path("flaketui", appauthor=False) / "hunted-code"
