"""Imports test reports into the store.

    summary = import_paths(store, ["test-results/"], ImportOptions(RunMetadata(branch="main")))

`import_paths` is enough for most callers. An `Importer` serves one import that takes several calls.

A report passes through these modules, which are private to this package: `discover` finds the
file, a reader parses it, `metadata` gives it a commit and a time, `evidence` adds its traces and
screenshots, `redacting` hides secrets, `decide` assigns it to a run, and `write` stores it.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flaketui.ingest.importer import Importer, ImportOptions, import_paths
    from flaketui.ingest.summary import ImportSummary

__all__ = ["ImportOptions", "ImportSummary", "Importer", "import_paths"]


def __getattr__(name: str) -> object:
    """Loads the importer on first use. It loads every reader, and commands that need only a small
    module of this package, such as `ci`, should not wait for that."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("flaketui.ingest.importer"), name)
