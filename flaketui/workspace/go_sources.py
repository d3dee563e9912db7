"""Finds the file of a Go test, which reports name only by its package's import path."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from flaketui.model import Test

_MODULE = re.compile(r'^\s*module\s+"?([^\s"]+)', re.MULTILINE)
_TEST_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)


def module_in(folder: Path) -> str | None:
    """The import path that the folder's go.mod declares."""
    match = _MODULE.search(_text_of(folder / "go.mod"))
    return match[1] if match else None


def test_functions_in(folder: Path) -> dict[str, list[Path]]:
    """The files that declare each one. Build tags allow several."""
    found = defaultdict(list)
    for file in sorted(folder.glob("*_test.go")):
        for name in set(_TEST_FUNCTION.findall(_text_of(file))) - {"TestMain"}:
            found[name].append(file)
    return dict(found)


def _text_of(file: Path) -> str:
    try:
        return file.read_text("utf-8", "replace")
    except OSError:
        return ""


class Packages:
    def __init__(self, root: Path, module_files: Iterable[str]) -> None:
        """`module_files` are the paths of the go.mod files, from the root."""
        self._root = root
        folders = ((root / each).parent for each in module_files)
        self._modules = {folder: name for folder in folders if (name := module_in(folder))}
        self._functions: dict[Path, dict[str, list[Path]]] = {}

    def folders_of(self, package: str) -> list[Path]:
        """Several, if modules share a name."""
        if ".." in package.split("/"):
            return []
        return [
            folder / package[len(name) :].lstrip("/")
            for folder, name in self._modules.items()
            if f"{package}/".startswith(f"{name}/")
        ]

    def declaring(self, test: Test) -> list[str]:
        """From the root, the files with the test's function."""
        files = []
        for folder in self.folders_of(test.file):
            if folder not in self._functions:
                self._functions[folder] = test_functions_in(folder)
            files += self._functions[folder].get(test.title.partition("/")[0], [])
        return [each.relative_to(self._root).as_posix() for each in files]
