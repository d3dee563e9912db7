"""A trial is one run of one test under a setup."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from flaketui.model import Test
from flaketui.runners.conditions import Setup
from flaketui.text import TITLE_SEPARATOR

Mode = Literal["shared", "exact", "fresh", "plain", "shown"]
"""How closely a launch follows what a person would type.

`shared` trials may share a process that has imported the files of all of them, and `exact` ones
only if each would import the same. A `fresh` trial has a process of its own and a hash seed of
Python's choosing. `plain` runs the command that `Runner.plain` gives, and `shown` is `fresh` with
the runner's output left on the terminal.
"""
USUAL_HASH_SEED = 1
"""Forks share a hash seed, so trials that are to be compared all get this one."""


class Leak(NamedTuple):
    """Something that was different after the earlier tests than before them."""

    name: str
    """As the code would spell it, such as `settings.REGION`. `Restore` takes these names."""
    file: str | None = None
    """Where it was last written, from the project's root."""
    line: int | None = None


class Outcome(NamedTuple):
    failed: bool | None
    """None if the test was skipped, or never had its turn."""
    seconds: float = 0
    message: str | None = None
    draws: bool = False
    """It took numbers from a global random generator."""
    preseeded: bool = False
    """The project seeded that generator while it was being imported."""
    requests: tuple[str, ...] = ()
    made: tuple[str, ...] = ()
    """The files and folders that the trial created and left behind."""
    others_not_run: tuple[str, ...] = ()
    """The setup's other tests that were skipped, or did not load or get past their set-up."""
    others_failed: tuple[str, ...] = ()
    leaks: tuple[Leak, ...] = ()
    """Only under `Restore`."""


class Case(NamedTuple):
    """A test that the checkout has now."""

    test: Test
    name: str
    """In the runner's own terms."""
    file: str = ""
    parallel: bool = True
    """It may run at the same time as other tests of its file."""
    own_title: str = ""
    """Without those of the blocks around it, where its title does not keep them apart."""

    @property
    def name_in_source(self) -> str:
        """The part of its title that a search of the code can find."""
        return self.own_title or self.test.title.partition("[")[0].split(TITLE_SEPARATOR)[-1]


class Batch(NamedTuple):
    setups: Sequence[Setup]
    mode: Mode
    deadline: float
    """By the monotonic clock. The launch is then ended."""
    seconds: float
    """No trial starts later than this after the first."""
    until: bool | None = None
    """Stop after the first failure if True, and after the first pass if False."""


class Command(NamedTuple):
    words: Sequence[str]
    variables: Mapping[str, str] = {}

    def __str__(self) -> str:
        settings = (f"{name}={shlex.quote(value)}" for name, value in self.variables.items())
        return " ".join((*settings, shlex.join(self.words)))
