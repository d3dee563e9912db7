"""Finds a test's source file in the checkout, and who owns it."""

import glob
import os
import posixpath
import re
from collections import defaultdict
from functools import cached_property
from itertools import islice
from pathlib import Path

from flaketui.identity.edits import moved_path, name_of
from flaketui.model import Test
from flaketui.workspace import go_sources
from flaketui.workspace.git import Commit, Repository, root_of
from flaketui.workspace.owners import Owners
from flaketui.workspace.settings import Settings

_CLASS_FILES = (".py", ".java", ".kt", ".groovy", ".scala", ".cs", ".php", ".rb", ".swift", ".rs")
_NOT_SOURCE = re.compile(r"\..*|node_modules|site-packages|__pycache__")
_MOST_FOLDERS = 5000
_MOST_MOVES = 5


class Project:
    def __init__(self, root: Path, in_git: bool = False, beside: Path | None = None) -> None:
        """`beside` is the database's folder, the last place to look for CODEOWNERS."""
        self.root = root
        self._beside = beside or root
        self._repository = Repository(root) if in_git else None
        self._owners: dict[tuple[str, str | None], tuple[str, ...]] = {}
        self._sources: dict[tuple[str | None, ...], set[Path]] = {}
        self._commits: dict[tuple[str, str], list[Commit]] = {}

    @classmethod
    def around(cls, folder: Path, database: Path | None = None) -> "Project":
        root = root_of(folder.resolve())
        return cls(root or folder.resolve(), bool(root), database and database.parent)

    @cached_property
    def settings(self) -> Settings:
        return Settings.read(self.root)

    @cached_property
    def default_branch(self) -> str | None:
        """The remote's default branch, as `git clone` recorded it."""
        return self._repository.default_branch() if self._repository else None

    def text_at(self, name: str, time: int) -> str | None:
        return self._repository.text_at(name, time) if self._repository else None

    def source_of(self, test: Test) -> Path | None:
        """Paths come from reports, so only a file that exists inside the project is given."""
        path = (self.root / self.path_of(test)).resolve()
        return path if path.is_relative_to(self.root.resolve()) and path.is_file() else None

    def path_of(self, test: Test) -> str:
        """From the project's root: the file if it can be found, else the best guess."""
        guesses = source_guesses(test)
        for guess in guesses:
            if (found := self._ending_with(guess)) is not None:
                return found
        return guesses[0]

    def sources_of(self, test: Test) -> list[str]:
        """From the project's root, each file that the runner may have found the test in. Packages
        of a monorepo may each have a file of that name."""
        if test.runner == "go":
            return self._go_sources.declaring(test)
        by_name = next(filter(None, map(self._all_ending_with, _files_named_by(test))), [])
        by_path = self._all_ending_with(test.path) if test.path else []
        return [each for each in by_name if each in by_path] or by_name or by_path

    def real_sources_of(self, test: Test) -> set[Path]:
        # A Go test is stored under its package, so its file depends on its function.
        function = test.title.partition("/")[0] if test.runner == "go" else None
        key = test.file, test.path, test.runner, function
        if key not in self._sources:
            self._sources[key] = {(self.root / each).resolve() for each in self.sources_of(test)}
        return self._sources[key]

    def move_of(self, patterns: list[str], test: Test | None) -> tuple[str, str] | None:
        """Where a test, or with None its whole file, was and now is, if git shows that it moved.

        `patterns` are globs for the file that it was in.
        """
        repository, first, present = self._repository, None, None
        suffixes = tuple({posixpath.splitext(each)[1] for each in patterns})
        for _ in range(_MOST_MOVES):
            if not repository or (present and self.holds(present, test)):
                break
            # A file that is still there has had other changes since the test left it.
            remains = test and (self.root / (present or patterns[0])).is_file()
            commit = repository.last_change(
                patterns, _last_word(test) if remains and test else None
            )
            changes = commit and repository.changes_between(
                [commit], lambda _, path: path.endswith(suffixes)
            )
            if not (changes and (move := moved_path(changes[0], patterns, test))):
                break
            first, present, patterns = first or move[0], move[1], [glob.escape(move[1])]
        return (first, present) if first and present and (self.root / present).is_file() else None

    def holds(self, path: str, test: Test | None) -> bool:
        """The file exists, and has the test's name in it."""
        try:
            text = (self.root / path).read_text(errors="replace")
        except (OSError, ValueError):
            return False
        return not test or bool(re.search(rf"(?<!\w){re.escape(_last_word(test))}(?!\w)", text))

    @property
    def has_owners(self) -> bool:
        return self._rules is not None

    def owners_of(self, test: Test) -> tuple[str, ...]:
        if not self._rules:
            return ()
        key = test.file, test.path
        if key not in self._owners:
            self._owners[key] = self._rules.of(self.path_of(test))
        return self._owners[key]

    def files_changed(self, commit: str, trunk: str | None, earlier: str | None) -> set[str]:
        """Since the commit left the trunk's branch, or else since the earlier commit."""
        bases = [f"refs/remotes/origin/{trunk}", f"refs/heads/{trunk}"] if trunk else []
        repository = self._repository
        found = (repository.changed_since(e, commit) for e in (*bases, earlier) if e and repository)
        return next(filter(None, found), set())

    def commits_between(self, good: str, bad: str) -> list[Commit]:
        if self._repository and (good, bad) not in self._commits:
            self._commits[good, bad] = self._repository.commits_between(good, bad)
        return self._commits.get((good, bad), [])

    def diff_of(self, commit: str) -> str | None:
        return self._repository.diff_of(commit) if self._repository else None

    def _ending_with(self, guess: str) -> str | None:
        """The file whose path shares the longest suffix with the guess, if there is exactly one."""
        parts = guess.split("/")
        candidates = self._files.get(parts[-1], [])
        for start in range(len(parts)):
            tail = "/".join(parts[start:])
            if tail in candidates:
                return tail
            matches = [name for name in candidates if name.endswith(f"/{tail}")]
            if matches or not (guess.startswith("/") or ":" in parts[0]):
                return matches[0] if len(matches) == 1 else self._on_disk(guess)
        return self._on_disk(guess)

    def _all_ending_with(self, guess: str) -> list[str]:
        """Of an absolute path, which may be another checkout's, as much counts as fits."""
        parts = [part for part in guess.split("/") if part not in (".", "..")] or [""]
        absolute = guess.startswith("/") or ":" in parts[0]
        candidates = self._files.get(parts[-1], []) if self._repository else self._walked[parts[-1]]
        for start in range(len(parts) if absolute else 1):
            tail = "/".join(parts[start:])
            if matches := [name for name in candidates if f"/{name}".endswith(f"/{tail}")]:
                return [name for name in matches if (self.root / name).is_file()]
        return []

    @cached_property
    def _go_sources(self) -> go_sources.Packages:
        return go_sources.Packages(self.root, self._all_ending_with("go.mod"))

    @cached_property
    def _walked(self) -> dict[str, list[str]]:
        """Like `_files`, for a project that is not in git."""
        by_name = defaultdict(list)
        for parent, folders, names in islice(os.walk(self.root), _MOST_FOLDERS):
            folders[:] = sorted(each for each in folders if not _NOT_SOURCE.fullmatch(each))
            for name in names:
                by_name[name].append(Path(parent, name).relative_to(self.root).as_posix())
        return by_name

    def _on_disk(self, guess: str) -> str | None:
        # Unlike Path.is_file, this never raises for a name that no file could have.
        return guess if os.path.isfile(self.root / guess) else None  # noqa: PTH113

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for name in self._repository.files() if self._repository else ():
            by_name[posixpath.basename(name)].append(name)
        return by_name

    @cached_property
    def _rules(self) -> Owners | None:
        remote_url = self._repository.remote_url() if self._repository else ""
        return Owners.find(self.root, self._beside, remote_url)


def source_guesses(test: Test) -> list[str]:
    if test.runner == "pytest" and not test.path:
        return [pytest_parts(test.file)[0]]
    guesses = [test.path, test.file] if test.path else [test.file]
    if "/" not in test.file and re.fullmatch(r"[\w.$\\]+", test.file):
        stem = re.sub(r"[.\\]", "/", test.file.partition("$")[0])
        guesses += [stem + suffix for suffix in _CLASS_FILES]
    return guesses


def _files_named_by(test: Test) -> list[str]:
    """The files that its stored file or class name may stand for, the likeliest first."""
    if test.runner not in ("pytest", None):
        return source_guesses(test._replace(path=None))
    # Any part of a dotted name may be the module, with classes after it.
    parts = test.file.split(".")
    modules = ["/".join(parts[:end]) + ".py" for end in range(len(parts), 0, -1)]
    return [*source_guesses(test._replace(path=None)), *modules]


def _last_word(test: Test) -> str:
    """The title's last word. Some runners join titles with a space, so only this much is sure to be
    in the source file."""
    return name_of(test)[0].rpartition(" ")[2].partition("/")[0]


def pytest_node(test: Test) -> str:
    file, classes = pytest_parts(test.file)
    return "::".join([file, *classes, test.title])


def pytest_parts(classname: str) -> tuple[str, list[str]]:
    """tests.test_stock.TestShelf is the file tests/test_stock.py and the class TestShelf."""
    if classname.endswith(".py"):
        return classname, []
    parts = classname.split(".")
    modules = [index for index, part in enumerate(parts) if re.match(r"test_|.*_test$", part)]
    lower = [index for index, part in enumerate(parts) if not part[:1].isupper()]
    end = (modules or lower or [0])[-1] + 1
    return "/".join(parts[:end]) + ".py", parts[end:]
