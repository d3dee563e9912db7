"""The disposable copy of the working tree in which trials run.

Nothing in it leads back to the user's files: links, scripts, variables and Python's imports that
name the project's folder are pointed at the copy. One copy serves every version of the code, by
swapping the files that differ.
"""

import json
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from flaketui.errors import UsageError
from flaketui.hunt.project_files import holds_dependencies, is_copied, list_project, walk
from flaketui.scratch import remove_tree
from flaketui.workspace.git import GitError, Repository, run_git, without_repository

_FILES_PER_TASK = 200
_LARGEST_SCRIPT = 2**16


@dataclass(frozen=True, eq=False)
class Overlay:
    """How another version of the code differs from the working tree."""

    commit: str | None = None
    files: Mapping[str, Path] = field(default_factory=dict)
    """By name, where that version's content is."""
    removed: frozenset[str] = frozenset()
    """The files and folders that it does not have."""


WORKING_TREE = Overlay()


class WorkingCopy:
    def __init__(
        self, original: Path, scratch: Path, skipped: Collection[Path], check: Callable[[], None]
    ) -> None:
        """`check` is called often, and may raise to stop the copying."""
        self.original, self._scratch, self._check = original, scratch, check
        self.root = scratch.joinpath("copy", *original.parts[1:])
        self.project = list_project(original, [scratch, *skipped])
        self._overlay = WORKING_TREE
        self._placed: dict[str, tuple[Path, object]] = {}
        """For each file, its source and its `_stamp` as it was put there."""
        self._temporary_files = {each.name for each in Path(tempfile.gettempdir()).iterdir()}
        folders = "|".join(re.escape(str(each)) for each in (scratch, original))
        self._path = re.compile(rf"""(?<![\w.-])(?:{folders})(?![\w.-])[^\s:;,'"]*""")

        self.root.mkdir(parents=True)
        self._link_surroundings()
        self._head = self._clone_repository()
        self.reset()
        for name in self.project.dependencies:
            self._copy_dependencies(name)
        self._install_import_hook()

    def inside(self, text: str) -> str:
        """With each path in the project changed to the same one in the copy."""

        def moved(match: re.Match[str]) -> str:
            path = Path(match[0])
            not_copied = (self._scratch, *map(self.original.joinpath, self.project.left_out))
            if "site-packages" in path.parts or any(map(path.is_relative_to, not_copied)):
                return match[0]
            return str(self.root) + match[0].removeprefix(str(self.original))

        return self._path.sub(moved, text)

    def outside(self, text: str) -> str:
        return text.replace(str(self.root), str(self.original))

    def variables(self, folder: Path, old_code: bool) -> dict[str, str]:
        """For a runner that starts in this folder of the copy."""
        variables = {
            name: self.inside(value) for name, value in without_repository(os.environ).items()
        }
        paths = [self._scratch / "site"]
        if old_code:  # If the project is installed the ordinary way, that is the new code.
            paths += dict.fromkeys((folder / "src", self.root / "src", folder))
        return variables | {
            "PWD": str(folder),
            "PYTHONPATH": os.pathsep.join(
                filter(None, (*map(str, paths), variables.get("PYTHONPATH")))
            ),
            "GIT_CEILING_DIRECTORIES": str(self._scratch),
            # uv would install the project again, and point a shared environment at the copy.
            **({"UV_NO_SYNC": "1"} if self._has_environment(variables) else {}),
        }

    def switch_to(self, overlay: Overlay) -> None:
        if overlay is self._overlay:
            return
        self._overlay = overlay
        self.reset()
        if self._head:
            with suppress(GitError):
                run_git(self.root, "update-ref", "HEAD", overlay.commit or self._head)
                run_git(self.root, "read-tree", "HEAD")

    def reset(self) -> None:
        """Undoes what trials did to the project's files. Installed packages stay as they are."""
        files, folders = self._wanted()
        kept = {".git", *self.project.dependencies}

        def enter(entry: os.DirEntry[str]) -> bool:
            return Path(entry).relative_to(self.root).as_posix() in folders

        placed = {}
        for name, entry in walk(self.root, enter):
            path = Path(entry)
            if name in kept:
                continue
            if entry.is_dir(follow_symlinks=False):
                if not (name in folders or entry.name == "__pycache__" or holds_dependencies(path)):
                    remove_tree(path)
            elif name in files and self._placed.get(name) == (files[name], _stamp(path)):
                placed[name] = self._placed[name]
            else:
                path.unlink(missing_ok=True)
        for name in sorted(folders):
            (self.root / name).mkdir(exist_ok=True)
        missing = [name for name in files if name not in placed]
        # Python would take cached bytecode for that of a file with the same size and second.
        for name in self._placed.keys() - placed.keys():
            shutil.rmtree((self.root / name).with_name("__pycache__"), ignore_errors=True)
        self._place_all([(files[name], name) for name in missing])
        self._placed = placed | {name: (files[name], _stamp(self.root / name)) for name in missing}

    def is_new(self, path: str) -> bool:
        """Whether a file that a trial says it created is safe to remove."""
        if Path(path).is_relative_to(self._scratch):
            return Path(path).is_relative_to(self.root)
        temporary = Path(tempfile.gettempdir())
        if temporary not in Path(path).parents:
            return False
        return Path(path).relative_to(temporary).parts[0] not in self._temporary_files

    def remove_new(self, paths: Iterable[str]) -> None:
        """A folder goes only once it is empty."""
        for path in map(Path, sorted(filter(self.is_new, paths), reverse=True)):
            with suppress(OSError):
                path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink()

    def _wanted(self) -> tuple[dict[str, Path], set[str]]:
        """The source of each file in the present version, and its folders."""
        overlay = self._overlay
        if overlay is WORKING_TREE:
            return {name: self.original / name for name in self.project.files}, self.project.folders
        needed = {parent for name in overlay.files for parent in _parents_of(name)}
        gone = overlay.removed | overlay.files.keys()

        def remains(name: str) -> bool:
            return name not in gone and gone.isdisjoint(_parents_of(name))

        files = {
            name: self.original / name
            for name in self.project.files
            if remains(name) and name not in needed
        }
        # An emptied folder goes too, since Python would import it as a package.
        emptied = {parent for name in overlay.removed for parent in _parents_of(name)}
        folders = {name for name in self.project.folders if remains(name) and name not in emptied}
        held = (*files, *folders, *self.project.dependencies)
        folders |= needed | {parent for name in held for parent in _parents_of(name)}
        return files | dict(overlay.files), folders

    def _copy_dependencies(self, folder: str) -> None:
        files = []
        is_python = not folder.endswith("node_modules")
        (self.root / folder).mkdir()
        for name, entry in walk(self.original / folder, lambda e: not is_python or is_copied(e)):
            target = self.root / folder / name
            if not entry.is_dir(follow_symlinks=False):
                files.append((Path(entry), f"{folder}/{name}"))
                continue
            target.mkdir()
            if is_python and not is_copied(entry):
                # The installed packages can be imported, and new ones are installed in the copy.
                line = f"import site; site.addsitedir({entry.path!a})\n"
                (target / "flaketui-installed.pth").write_text(line)
        self._place_all(files)

    def _place_all(self, files: list[tuple[Path, str]]) -> None:
        def place_some(start: int) -> None:
            for source, name in files[start : start + _FILES_PER_TASK]:
                # What has just been deleted, or cannot be read, is of no use to the tests either.
                with suppress(FileNotFoundError, PermissionError):
                    self._place(source, name)

        pool = ThreadPoolExecutor(4)
        try:
            for _ in pool.map(place_some, range(0, len(files), _FILES_PER_TASK)):
                self._check()
        except OSError as error:
            raise UsageError(
                f"could not copy {self.original} for the trials: {error}. Set TMPDIR to a folder "
                "that has room for it"
            ) from None
        finally:
            pool.shutdown(cancel_futures=True)

    def _place(self, source: Path, name: str) -> None:
        target, status = self.root / name, source.lstat()
        if stat.S_ISLNK(status.st_mode):
            self._place_link(source, name)
        elif stat.S_ISREG(status.st_mode):  # A socket or a pipe belongs to a running program.
            shutil.copy2(source, target)
            is_script = target.parent.name == "bin" and holds_dependencies(target.parent.parent)
            if (is_script or target.name.startswith(".env")) and status.st_size < _LARGEST_SCRIPT:
                self._point_at_copy(target)

    def _place_link(self, source: Path, name: str) -> None:
        target, text = self.root / name, source.readlink()
        leads_to = Path(os.path.realpath((self.original / name).parent / text))
        if leads_to.is_relative_to(self.original) or self.original.is_relative_to(leads_to):
            in_copy = self.root / os.path.relpath(leads_to, self.original)
            target.symlink_to(os.path.relpath(in_copy, target.parent))
        elif leads_to.is_file() and not ("node_modules" in name or os.access(leads_to, os.X_OK)):
            shutil.copy2(leads_to, target)  # Such as a `.env` that several checkouts share.
        else:
            target.symlink_to(leads_to, leads_to.is_dir())

    def _point_at_copy(self, file: Path) -> None:
        content = file.read_bytes()
        moved = os.fsencode(self.inside(os.fsdecode(content)))
        if moved != content and b"\0" not in content:
            file.write_bytes(moved)

    def _link_surroundings(self) -> None:
        """So that `../shared`, or a node_modules further up, is found as from the project."""
        temporary = Path(tempfile.gettempdir()).resolve()
        below = self.original
        for folder, mirror in zip(self.original.parents, self.root.parents, strict=False):
            with suppress(OSError):
                for each in () if folder == temporary else folder.iterdir():
                    if each.name != ".git" and not each.resolve().is_relative_to(below):
                        (mirror / each.name).symlink_to(each, each.is_dir())
            below = folder

    def _clone_repository(self) -> str | None:
        """For tests and build tools that ask git. It only reads the user's objects."""
        repository = Repository(self.original)
        if not (self.original / ".git").exists() or not (head := repository.commit_named("HEAD")):
            return None
        try:
            run_git(self.original, "clone", "-qns", "--template=", "-oorigin", ".", str(self.root))
            # Otherwise a push from the copy would reach the user's repository.
            run_git(self.root, "config", "remote.origin.url", repository.remote_url())
            run_git(self.root, "read-tree", "HEAD")
        except GitError:
            remove_tree(self.root / ".git")
            return None
        return head

    def _install_import_hook(self) -> None:
        (site := self._scratch / "site").mkdir()
        shutil.copyfile(Path(__file__).with_name("sitecustomize.py"), site / "sitecustomize.py")
        folders = [str(each) for each in (self.original, self.root, self._scratch)]
        (site / "folders.json").write_text(json.dumps(folders))

    def _has_environment(self, variables: Mapping[str, str]) -> bool:
        in_project = (name for name in self.project.dependencies if "node_modules" not in name)
        elsewhere = "UV_PROJECT_ENVIRONMENT" in variables or ".venv" in self.project.files
        return elsewhere or any(in_project)


def _stamp(path: Path) -> object:
    """It changes when the file does."""
    try:
        status = path.lstat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _parents_of(name: str) -> list[str]:
    return [str(each) for each in PurePosixPath(name).parents[:-1]]
