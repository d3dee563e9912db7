"""As `sitecustomize`, has Python import from the working copy what it would from the project.

An editable install points at the user's own files,
through a path or through a finder of its own.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import json
import sys
from pathlib import Path
from typing import Any

ROOT, COPY, SCRATCH = map(Path, json.loads(Path(__file__).with_name("folders.json").read_bytes()))


def moved(name: str) -> str:
    path = Path(name).resolve()
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    if not name or installed or ROOT not in (path, *path.parents) or SCRATCH in path.parents:
        return name
    if ROOT in Path(sys.base_prefix).parents and Path(sys.base_prefix) in path.parents:
        return name
    return str(COPY / path.relative_to(ROOT))


class Redirect:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        # pytest's finder comes first, and asks only the path.
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec and spec.has_location and spec.origin and moved(spec.origin) != spec.origin:
            if not Path(moved(spec.origin)).exists():
                raise ModuleNotFoundError(f"No module named {name!r} in this version", name=name)
            return importlib.util.spec_from_file_location(name, moved(spec.origin))
        if spec and not spec.has_location and spec.submodule_search_locations:
            places = list(spec.submodule_search_locations)
            if places != list(map(moved, places)):
                spec.submodule_search_locations = list(map(moved, places))
        return spec


sys.path[:] = map(moved, sys.path)
sys.meta_path.insert(0, Redirect())

# This file hides the system's own, if there is one.
_rest = [each for each in sys.path if each != str(Path(__file__).parent)]
_hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", _rest)
if _hidden and _hidden.loader:
    _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))
