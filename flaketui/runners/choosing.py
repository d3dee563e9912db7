"""Which runner has a test that the history does not know."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePath

from flaketui import runners

_PACKAGE_MANAGERS = ("npm", "yarn", "pnpm", "bun")
_PYTHON_FILES = ("pyproject.toml", "pytest.ini", "conftest.py", "setup.py", "tox.ini")


def started_among(names: Sequence[str], command: Sequence[str], folder: Path) -> list[str]:
    """Those that the command starts, by itself or through a script of package.json."""
    words = list(command)
    if words and PurePath(words[0]).stem in _PACKAGE_MANAGERS:
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            scripts = json.loads((folder / "package.json").read_bytes())["scripts"]
            for word in words:  # It grows, since one script may start another.
                if word in scripts:
                    words += scripts.pop(word).split()
    return [name for name in runners.started_by(words) if name in names]


def used_among(names: Sequence[str], text: str, folder: Path) -> list[str]:
    """Those that the folder is set up for. `text` is the user's name for the test."""
    # A Python project may well have a package.json, but its tests' names hold no space.
    if " " not in text and any((folder / each).exists() for each in _PYTHON_FILES):
        return [name for name in names if name == "playwright" and _is_used(name, folder)]
    return [name for name in names if _is_used(name, folder)]


def likeliest(names: Sequence[str], text: str, folder: Path) -> str:
    """By what the test's file mentions, and else by the habit of calling browser tests specs."""
    source = ""
    with suppress(OSError, ValueError):
        source = (folder / text.partition(" ")[0]).read_text("utf-8", errors="replace")
    is_spec = ".test." not in text
    return max(names, key=lambda name: (name in source, (name == "playwright") == is_spec))


def _is_used(name: str, folder: Path) -> bool:
    return runners.named(name).is_used_in(folder)
