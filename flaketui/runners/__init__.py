"""Test runners. Each folder here is one runner: a `Runner` named `RUNNER`, with its adapter.

The folder's name is the one that reports give the runner. Adding a folder is all it takes for
`run`, `hunt`, `init` and `quarantine list` to know a new one.
"""

import pkgutil
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flaketui.runners.base import Runner


@cache
def names() -> tuple[str, ...]:
    return tuple(each.name for each in pkgutil.iter_modules(__path__) if each.ispkg)


def named(name: str) -> type["Runner"]:
    runner: type[Runner] = import_module(f"{__name__}.{name}").RUNNER
    return runner


def all_runners() -> dict[str, type["Runner"]]:
    return {name: named(name) for name in names()}


def started_by(command: Sequence[str]) -> list[str]:
    """The runners that the command's own words name. A script may start others."""
    return [name for name, runner in all_runners().items() if runner.detect(command)]
