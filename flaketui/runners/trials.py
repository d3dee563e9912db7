"""A trial is one run of one test under a setup. A driver has a runner carry trials out."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import ClassVar, Literal, NamedTuple

from flaketui.errors import FlaketuiError
from flaketui.model import Test
from flaketui.redaction import clean_message
from flaketui.runners.launching import Ended, Launcher
from flaketui.text import TITLE_SEPARATOR

Mode = Literal["shared", "exact", "fresh", "plain", "shown"]
"""How closely a launch follows what a person would type.

`shared` trials may share a process that has imported the files of all of them, and `exact` ones
only if each would import the same. A `fresh` trial has a process of its own and a hash seed of
Python's choosing. `plain` runs the command that `Driver.plain` gives, and `shown` is `fresh` with
the runner's output left on the terminal.
"""
EVERY_REQUEST = "*"


class Setup(NamedTuple):
    """What is arranged around the test. Other tests are named by their ids."""

    before: tuple[str, ...] = ()
    beside: tuple[str, ...] = ()
    seed: int | None = None
    hash_seed: int | None = None
    load: int = 0
    """How many busy processes share its CPU."""
    clock: str | None = None
    """The local time at which it starts."""
    hold: int = 0
    """For how many readings the clock stands still before it moves on."""
    zone: str | None = None
    request: str | None = None
    delay_ms: int = 0


ALONE = Setup()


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


class Case(NamedTuple):
    """A test that the checkout has now."""

    test: Test
    name: str
    """In the runner's own terms."""
    file: str = ""
    parallel: bool = True
    """It may run at the same time as other tests of its file."""

    @property
    def name_in_source(self) -> str:
        """The part of its title that a search of the code can find."""
        return self.test.title.partition("[")[0].split(TITLE_SEPARATOR)[-1]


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


class RunnerError(FlaketuiError):
    """The runner did not get as far as the test, which is no failure of the test."""

    exit_code = 2


class Driver(ABC):
    name: ClassVar[str]
    usual_command: ClassVar[tuple[str, ...]]
    varies: frozenset[str] = frozenset({"load"})
    """What it can arrange, by the name of the cause."""
    load: ClassVar[int] = 4
    """Enough to upset a test that races, and too little to run into the usual timeouts."""
    quick: bool = False
    """A trial costs far less than a launch."""
    batches: bool = True
    """One launch may carry out several trials. It is switched off if they affect each other."""
    longest_delay_ms = 0
    project: str | None = None
    target: Case
    listing: Ended | None = None
    """What the runner said while it listed the tests, if some of them did not load."""

    def __init__(self, launcher: Launcher, command: Sequence[str]) -> None:
        self.launcher = launcher
        self.command = list(command or self.usual_command)
        if PurePath(self.command[0]).stem == "npm" and "--" not in self.command:
            self.command.append("--")  # npm would keep the options that follow for itself.
        self.cases: dict[str, Case] = {}
        """By id, in the order in which the suite runs."""
        self.exit_code = 0

    @abstractmethod
    def discover(self, known: Test | None, deadline: float) -> list[Case]:
        """`known` is the wanted test as history has it."""

    def aim(self, target: Case, projects: Sequence[str]) -> None:
        """`projects` are Playwright's, the most wanted first."""
        self.target = target

    @abstractmethod
    def run(self, batch: Batch) -> list[Outcome]:
        """One launch, for as many of the first setups as it can hold. None if time ran out."""

    def plain(self, setup: Setup) -> Command | None:
        """A command that arranges the setup with no help from flaketui."""
        return None

    def could_not_start(self, ended: Ended, fault: str = "did not start") -> RunnerError:
        if ended.code is None:
            return RunnerError(
                f"`{shlex.join(self.command)}` was still starting when the budget ran out, so no "
                "test failed: give it a larger --budget"
            )
        last = "\n".join(f"  {line}" for line in ended.output.strip().splitlines()[-15:])
        return RunnerError(
            f"`{shlex.join(self.command)}` {fault} (exit code {ended.code}), so no test failed. "
            "Make it run in this folder, or name another with --command"
            + (f". It said:\n{clean_message(last)}" if last else "")
        )
