"""The plan that flaketui gives this pytest, the log of answers, and which code is the project's."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import FrameType
from typing import Any

# Tests often replace these.
_open, _dumps, _stat = open, json.dumps, os.stat

# A test that starts pytest itself must not pass the plan on.
_PLAN_FILE = os.environ.pop("FLAKETUI_PLAN", None)
PLAN: dict[str, Any] = json.loads(Path(_PLAN_FILE).read_bytes()) if _PLAN_FILE else {}
TRIALS: list[dict[str, Any]] = PLAN.get("trials", [])
_INSTALLED = ("site-packages", "dist-packages")


def write(**line: Any) -> None:
    with _open(PLAN["log"], "a", encoding="utf-8") as file:
        file.write(_dumps(line) + "\n")


def relative(path: str) -> str:
    """As it would be typed in the hunt's folder."""
    return os.path.relpath(path, PLAN["folder"]).replace(os.sep, "/")


@lru_cache(maxsize=None)  # noqa: UP033
def own_file(filename: str) -> str | None:
    """The project's file that this source is, or was installed from. None for other code."""
    path, root = Path(filename), Path(PLAN["root"])
    if installed := [at for at, part in enumerate(path.parts) if part in _INSTALLED]:
        for base in (root / "src", root):
            source = base.joinpath(*path.parts[installed[-1] + 1 :])
            with suppress(OSError):
                if _stat(source).st_size == _stat(path).st_size:
                    return relative(str(source))
        return None
    # A virtual environment's scripts, such as `pytest`, have no extension.
    return relative(filename) if root in path.parents and path.suffix == ".py" else None


def own_lines(frame: FrameType | None) -> Iterator[str]:
    """Where the stack is in the project's code, as `file:line`, the innermost first."""
    while frame:
        if file := own_file(frame.f_code.co_filename):
            yield f"{file}:{frame.f_lineno}"
        frame = frame.f_back
