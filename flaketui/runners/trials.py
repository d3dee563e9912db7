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


class Undo(NamedTuple):
    """Code that puts a leak back. In it, `$owner` stands for the object, `$path` for the file, and
    `$saved` for the value of `save` before the test."""

    save: str | None
    restore: Sequence[str]
    cleanups: Sequence[str]
    """The same as the arguments of calls to `addCleanup`, if that is possible."""
    imports: Sequence[str]
    redo: str | None
    """A statement that makes the change, if a simple one does."""
    module: str
    module_file: str | None
    path: str
    """From the module to the owner, such as `.factory`."""


class Leak(NamedTuple):
    """Something that was different after the earlier tests than before them."""

    name: str
    """As the code would spell it, such as `settings.REGION`. `Restore` takes these names."""
    file: str | None = None
    """Where it was last written, from the hunt's folder."""
    line: int | None = None
    change: str = "changed"
    """It completes "leaves it …"."""
    in_library: bool = False
    """It is a library's own state, or a whole module, and so less likely to be the cause."""
    stack: tuple[str, ...] = ()
    """The project's lines that led to the write, as `file:line`, the innermost first."""
    fixture: str | None = None
    """The `file:line` of the shared fixture whose value it is part of."""
    undo: Undo | None = None


class Outcome(NamedTuple):
    failed: bool | None
    """None if the test was skipped, or never had its turn."""
    seconds: float = 0
    message: str | None = None
    draws: bool = False
    """It took numbers from a random generator that `Seed` reaches."""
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
    generators: tuple[Leak, ...] = ()
    """Those that it drew from and that have a name."""
    listed_at: tuple[str, ...] = ()
    """The project's lines that listed a folder, as `file:line`."""
    background_lines: tuple[str, ...] = ()
    """Under a `Pause` at no line, the project's lines that ran in other threads or tasks."""
    foreground_lines: tuple[str, ...] = ()
    """Those that the test's own thread ran meanwhile."""
    hung: bool = False
    """It failed by reaching its `Timeout`."""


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


class Timeout(NamedTuple):
    """For runners whose tests have none of their own."""

    seconds: float
    again_seconds: float
    """For a test that stops at a line where one has hung before."""


class Batch(NamedTuple):
    setups: Sequence[Setup]
    mode: Mode
    deadline: float
    """By the monotonic clock. The launch is then ended."""
    seconds: float
    """No trial starts later than this after the first."""
    until: bool | None = None
    """Stop after the first failure if True, and after the first pass if False."""
    timeout: Timeout | None = None


class Defect(NamedTuple):
    """What a hunt has confirmed, for a runner to write patches from."""

    kind: Literal["leak", "import", "needs", "seed", "listing"]
    leaks: Mapping[Case | None, Sequence[Leak]]
    """By the test that writes them, if one does. For a seed they are the generators, and for a
    listing the line that lists."""


class Command(NamedTuple):
    words: Sequence[str]
    variables: Mapping[str, str] = {}

    def __str__(self) -> str:
        settings = (f"{name}={shlex.quote(value)}" for name, value in self.variables.items())
        return " ".join((*settings, shlex.join(self.words)))
