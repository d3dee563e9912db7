"""The interface through which `run`, `hunt` and `quarantine list` use a test runner."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import ClassVar, NamedTuple

from flaketui.errors import FlaketuiError, UsageError
from flaketui.model import Report, Test
from flaketui.redaction import clean_message
from flaketui.runners.conditions import Setup
from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.launching import Launcher, LaunchResult
from flaketui.runners.trials import Batch, Case, Command, Defect, Outcome
from flaketui.workspace.quarantine_rules import Rule

ReadReports = Callable[[Sequence[Path], int], Sequence[Report]]
"""Gives the reports written in these places since this time."""


class RunnerError(FlaketuiError):
    """The runner did not get as far as the test, which is no failure of the test."""

    exit_code = 2


class Capabilities(NamedTuple):
    """What a hunt can do with a runner, in the project at hand."""

    conditions: frozenset[str] = frozenset({"load"})
    """Those that it can set up, by the name of the cause."""
    cheap_trials: bool = False
    """A trial costs far less than a launch."""
    load: int = 4
    """Enough busy processes to upset a test that races, and too few to cause the usual timeouts."""
    longest_delay_ms: int = 0
    """For a request of the page."""
    uses_workers: bool = False
    """The user's command runs tests at the same time."""


class ProjectAdapter(NamedTuple):
    """An adapter that a project can commit, to record runs that `flaketui run` did not start."""

    file: Path
    config: str
    """Where the line goes."""
    line: str


class Runner(ABC):
    """The class methods serve `run` and `quarantine list`. An instance serves one hunt."""

    name: ClassVar[str]
    programs: ClassVar[tuple[str, ...]]
    """The names of its executables."""
    usual_command: ClassVar[tuple[str, ...]]
    test_name: ClassVar[re.Pattern[str] | None] = None
    """How people write its tests' names. Set where `list_tests` needs no history to go by."""
    config_files: ClassVar[tuple[str, ...]] = ()
    """Glob patterns for files which show that a folder uses this runner."""
    project_adapter: ClassVar[ProjectAdapter | None] = None
    selects_tests: ClassVar[bool] = False
    """It implements `select_args`."""
    reports_agree: ClassVar[bool] = False
    """Its own reports name tests as its adapter does, so `run` need not look for them."""
    variables_for_old_code: ClassVar[Mapping[str, str]] = {}
    """For trials of other code than the user's present checkout."""

    capabilities = Capabilities()
    batches: bool = True
    """One launch may carry out several trials. It is switched off if they affect each other."""
    project: str | None = None
    sought = ""
    """The user's words for the test. A runner may use them to list only a part of a large suite."""
    target: Case
    listing: LaunchResult | None = None
    """What the runner said while it listed the tests, if some of them did not load."""
    test_files: Sequence[str] = ()
    """For `Imports`, in the order in which the suite imports them. Some may hold no test."""

    @classmethod
    def detect(cls, command: Sequence[str]) -> bool:
        return cls.position_in(command) is not None

    @classmethod
    def is_used_in(cls, folder: Path) -> bool:
        return any(next(folder.glob(pattern), None) for pattern in cls.config_files)

    @classmethod
    def position_in(cls, command: Sequence[str]) -> int | None:
        """The index of the word that starts this runner."""
        names = (re.sub(r"\.(exe|cmd|bat|phar|[cm]?js)$", "", PurePath(w).name) for w in command)
        return next((at for at, name in enumerate(names) if name in cls.programs), None)

    @classmethod
    @abstractmethod
    def instrument(cls, command: Instrumentation) -> None:
        """Has the runner load its adapter, or leave the quarantined tests out.

        It is called for every command, since a script may start any runner. So it should work
        through the environment, and change the words only if `detect` finds the runner in them.
        """

    @classmethod
    def select_args(
        cls, rules: Sequence[Rule], exclude: bool, note: Callable[[str], None]
    ) -> list[str]:
        """Arguments that leave the rules' tests out, or run only them. Never an empty list, since
        macOS's xargs would then run nothing. `note` is told of each test that they miss."""
        raise UsageError(f"flaketui has no arguments that select tests for {cls.name}")

    def __init__(self, launcher: Launcher, command: Sequence[str], read: ReadReports) -> None:
        self.launcher = launcher
        self.read_reports = read
        self.command = list(command or self.usual_command)
        if PurePath(self.command[0]).stem == "npm" and "--" not in self.command:
            self.command.append("--")  # npm would keep the options that follow for itself.
        self.cases: dict[str, Case] = {}
        """By id, in the order in which the suite runs."""
        self.exit_code = 0

    @abstractmethod
    def list_tests(self, known: Test | None, deadline: float) -> list[Case]:
        """`known` is the wanted test as history has it."""

    def aim(self, target: Case, projects: Sequence[str]) -> None:
        """`projects` are Playwright's, the most wanted first."""
        self.target = target

    @abstractmethod
    def run(self, batch: Batch) -> list[Outcome]:
        """One launch, for as many of the first setups as it can hold. Empty if time ran out."""

    def plain(self, setup: Setup) -> Command | None:
        """A command that arranges the setup with no help from flaketui."""
        return None

    def patches(self, defect: Defect, folder: Path) -> Iterator[Mapping[str, bytes]]:
        """Edits that may fix it, the best first, each as the new content of files by their names
        from `folder`. They are only guesses until they are verified."""
        return iter(())

    def could_not_start(self, ended: LaunchResult, fault: str = "did not start") -> RunnerError:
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
