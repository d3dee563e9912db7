"""Finds a test's source file in the checkout, and who owns it."""

import os
import posixpath
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from flaketui.model import Test
from flaketui.workspace.git import Commit, Repository, root_of
from flaketui.workspace.owners import Owners
from flaketui.workspace.settings import Settings

_CLASS_FILES = (".py", ".java", ".kt", ".groovy", ".scala", ".cs", ".php", ".rb", ".swift", ".rs")


class Project:
    def __init__(self, root: Path, in_git: bool = False, beside: Path | None = None) -> None:
        """`beside` is the database's folder, the last place to look for CODEOWNERS."""
        self.root = root
        self._beside = beside or root
        self._repository = Repository(root) if in_git else None
        self._owners: dict[tuple[str, str | None], tuple[str, ...]] = {}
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
        """The one that the remote names, as `git clone` recorded it."""
        return self._repository.default_branch() if self._repository else None

    def text_at(self, name: str, time: int) -> str | None:
        return self._repository.text_at(name, time) if self._repository else None

    def source_of(self, test: Test) -> Path | None:
        """Paths come from reports, so only a file that exists inside the project is given."""
        path = (self.root / self.path_of(test)).resolve()
        return path if path.is_relative_to(self.root.resolve()) and path.is_file() else None

    def path_of(self, test: Test) -> str:
        """From the project's root: the file if it can be found, else the best guess."""
        guesses = _guesses(test)
        for guess in guesses:
            if (found := self._ending_with(guess)) is not None:
                return found
        return guesses[0]

    @property
    def has_owners(self) -> bool:
        return self._rules is not None

    def owners_of(self, test: Test) -> tuple[str, ...]:
        if not self._rules:
            return ()
        home = test.file, test.path
        if home not in self._owners:
            self._owners[home] = self._rules.of(self.path_of(test))
        return self._owners[home]

    def commits_between(self, good: str, bad: str) -> list[Commit]:
        if self._repository and (good, bad) not in self._commits:
            self._commits[good, bad] = self._repository.commits_between(good, bad)
        return self._commits.get((good, bad), [])

    def _ending_with(self, guess: str) -> str | None:
        """The one file that shares the longest tail with the guess."""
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


def _guesses(test: Test) -> list[str]:
    if test.runner == "pytest" and not test.path:
        return [pytest_parts(test.file)[0]]
    guesses = [test.path, test.file] if test.path else [test.file]
    if "/" not in test.file and re.fullmatch(r"[\w.$\\]+", test.file):
        stem = re.sub(r"[.\\]", "/", test.file.partition("$")[0])
        guesses += [stem + suffix for suffix in _CLASS_FILES]
    return guesses


def pytest_parts(classname: str) -> tuple[str, list[str]]:
    """tests.test_stock.TestShelf is the file tests/test_stock.py and the class TestShelf."""
    if classname.endswith(".py"):
        return classname, []
    parts = classname.split(".")
    modules = [index for index, part in enumerate(parts) if re.match(r"test_|.*_test$", part)]
    lower = [index for index, part in enumerate(parts) if not part[:1].isupper()]
    end = (modules or lower or [0])[-1] + 1
    return "/".join(parts[:end]) + ".py", parts[end:]
