"""Runs trials within a budget, counts them, and replays those of a hunt that was cut short."""

import hashlib
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from flaketui.analysis.error_matching import is_among, main_errors
from flaketui.hunt.counts import NO_RUNS, Count
from flaketui.hunt.working_copy import WORKING_TREE, Overlay, WorkingCopy
from flaketui.redaction import clean_message
from flaketui.runners.base import Runner
from flaketui.runners.conditions import ALONE, Pause, Setup
from flaketui.runners.trials import Batch, Mode, Outcome, Timeout

Journal = list[tuple[str, Outcome]]
"""Each trial's outcome, under a hash of its setup and mode."""

# A test hangs if it takes this many times its usual duration, and at least this long.
_TIMES_USUAL, _LEAST_TIMEOUT_S, _LEAST_TIMEOUT_AGAIN_S = 10, 10, 1


def timeout_for(usual_seconds: float) -> Timeout:
    seconds = _TIMES_USUAL * usual_seconds
    return Timeout(max(seconds, _LEAST_TIMEOUT_S), max(seconds, _LEAST_TIMEOUT_AGAIN_S))


class OutOfTimeError(Exception):
    pass


@dataclass
class Step:
    """One thing that was tried, for the user to follow."""

    title: str
    count: Count = NO_RUNS
    control: Setup | None = None
    control_count: Count = NO_RUNS
    done: bool = False
    cut_short: bool = False
    shown: bool = False
    """It is worth a line even though it runs no trial."""

    def add(self, setup: Setup, outcome: Outcome) -> None:
        if setup == self.control:
            self.control_count += Count.of([outcome])
        else:
            self.count += Count.of([outcome])

    def __str__(self) -> str:
        counted = f": {self.count} failed" if self.count.runs else ""
        if self.control_count.runs:
            counted += f", against {self.control_count}"
        return f"{self.title}{counted}{', cut short' if self.cut_short else ''}"


class TrialRunner:
    """For one version of the code, which it puts in the copy before each launch."""

    def __init__(
        self,
        runner: Runner,
        copy: WorkingCopy,
        deadline: float,
        steps: list[Step],
        overlay: Overlay = WORKING_TREE,
    ) -> None:
        self.runner, self.deadline, self.steps = runner, deadline, steps
        self._copy, self._overlay = copy, overlay
        self.outcomes: list[Outcome] = []
        """Of the trials that really ran."""
        self.journal: Journal = []
        self.current = Step("")
        self.on_trials: Callable[[], None] = lambda: None
        self.wanted_errors: Sequence[str] = ()
        """If there are any, a failure with another error is counted as a pass."""
        self.resets_files = False
        """Put the files back after each trial, since what one leaves behind changes the next."""
        self.left_behind: set[str] = set()
        self.other_tests_ran = False
        self.usual_seconds: float | None = None
        """The longest that the test has taken to pass, on an idle machine."""
        self._provisional_timeout_s: float = _LEAST_TIMEOUT_S
        self._quickest_launch_s = 0.0
        self._seen: dict[Setup, list[Outcome]] = defaultdict(list)
        self._replay: dict[str, deque[Outcome]] = defaultdict(deque)
        self._retraced: dict[str, deque[Outcome]] = defaultdict(deque)

    def resume(self, journal: Journal) -> None:
        """The search then retraces its steps at no cost, and goes on from where it stopped."""
        earlier = list(journal)
        self.forget()
        self.journal = earlier
        for key, outcome in earlier:
            self._replay[key].append(outcome)

    def forget(self) -> None:
        self._seen.clear()
        self._replay.clear()
        self.journal = []

    @contextmanager
    def aiming_at(self, errors: Sequence[str]) -> Iterator[None]:
        usual, self.wanted_errors = self.wanted_errors, errors
        try:
            yield
        finally:
            self.wanted_errors = usual

    @contextmanager
    def retracing(self, trials: Journal) -> Iterator[None]:
        """For a search that starts again in this hunt. These trials are already counted."""
        for key, outcome in trials:
            self._retraced[key].append(outcome)
        try:
            yield
        finally:
            self._retraced.clear()

    def end_replay(self) -> None:
        """What follows needs outcomes with the parts that the journal leaves out."""
        self._replay.clear()

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def timeout(self) -> Timeout:
        usual, seconds = self.usual_seconds, self._provisional_timeout_s
        return Timeout(seconds, seconds) if usual is None else timeout_for(usual)

    @property
    def assumed_seconds(self) -> float:
        """Its usual duration or, if it has never passed, the one that its timeout stands for."""
        usual = self.usual_seconds
        return self._provisional_timeout_s / _TIMES_USUAL if usual is None else usual

    def expect_seconds(self, seconds: float) -> None:
        """From its history, which may hold hangs too. So it only serves until the test passes."""
        self._provisional_timeout_s = max(self._provisional_timeout_s, 3 * seconds)

    def seen(self, setup: Setup = ALONE) -> list[Outcome]:
        return self._seen[setup]

    def count(self, setup: Setup = ALONE) -> Count:
        return Count.of(self._seen[setup])

    def errors(self, setup: Setup) -> tuple[str, ...]:
        return main_errors(each.message for each in self._seen[setup] if each.failed)

    def hangs(self, setup: Setup) -> bool:
        return any(each.hung for each in self._seen[setup])

    def source_of(self, file: str) -> list[bytes]:
        """The lines of one of the project's files, in this version."""
        self._copy.switch_to(self._overlay)
        path = (self.runner.launcher.folder / file).resolve()
        is_source = path.is_relative_to(self._copy.root.resolve()) and path.is_file()
        return path.read_bytes().splitlines() if is_source else []

    def reset_files(self) -> None:
        self._copy.remove_new(self.left_behind)
        self._copy.reset()
        self.left_behind.clear()

    @contextmanager
    def step(self, title: str, control: Setup | None = None, shown: bool = False) -> Iterator[None]:
        self.steps.append(step := Step(title, control=control, shown=shown))
        outer, self.current = self.current, step
        try:
            yield
        except OutOfTimeError:
            step.cut_short = True
            raise
        finally:
            step.done, self.current = True, outer

    def run(
        self,
        setups: Sequence[Setup],
        mode: Mode = "exact",
        until: bool | None = None,
        seconds: float | None = None,
        strict: bool = False,
    ) -> list[Outcome]:
        """The outcomes of the setups in turn, up to the first whose `failed` is `until`.

        With `seconds` it starts no trial later than that, and gives up on one that would take
        half the budget, or if `strict` on any that runs past them. Without, it runs them all or
        raises OutOfTimeError.
        """
        now, outcomes = time.monotonic(), list[Outcome]()
        last_start = self.deadline if seconds is None else min(now + seconds, self.deadline)
        end = last_start if strict else max(last_start, (now + self.deadline) / 2)
        # A launch that is ended before one trial can finish only wastes its time.
        end = min(max(end, now + 2 * self._quickest_launch_s), self.deadline)
        while len(outcomes) < len(setups):
            if outcomes and until is not None and outcomes[-1].failed is until:
                break
            done = len(outcomes)
            if counted := self._retraced.get(_key(setups[done], mode)):
                outcomes.append(self._judged(counted.popleft()))
                continue
            if waiting := self._replay.get(_key(setups[done], mode)):
                new = [waiting.popleft()]
            elif self.seconds_left <= self._quickest_launch_s:
                raise OutOfTimeError
            elif (left := last_start - time.monotonic()) > 0:
                rest = setups[done : done + 1] if self.resets_files else setups[done:]
                new = self._launch(Batch(rest, mode, end, left, until))
            else:
                new = []
            if not new and seconds is not None and self.seconds_left > 0:
                self.current.cut_short = True
                break
            for setup, outcome in zip(setups[done:], map(self._judged, new), strict=False):
                # Another test's imports may have spoilt a trial that shared its process.
                if mode != "shared" and not (mode == "plain" and setup != setups[0]):
                    self._seen[setup].append(outcome)
                self.current.add(setup, outcome)
                outcomes.append(outcome)
                if until is not None and outcome.failed is until:
                    break
        return outcomes

    def _judged(self, outcome: Outcome) -> Outcome:
        wanted = self.wanted_errors
        if outcome.failed and wanted and not is_among(outcome.message, wanted):
            return outcome._replace(failed=False)
        return outcome

    def _launch(self, batch: Batch) -> list[Outcome]:
        self._copy.switch_to(self._overlay)
        own = {self.runner.target.test.test_id}
        new = []
        for setup, outcome in zip(batch.setups, self._with_timeout(batch), strict=False):
            self.left_behind.update(filter(self._copy.is_new, outcome.made))
            self.other_tests_ran |= not own.issuperset(setup.other_tests)
            message = outcome.message and clean_message(self._copy.outside(outcome.message))
            new.append(outcome._replace(message=message, made=()))
            # Patches are written from these, and nothing from a database may become code.
            saved = new[-1]._replace(leaks=(), generators=())
            self.journal.append((_key(setup, batch.mode), saved))
        self.outcomes += new
        if self.resets_files:
            self.reset_files()
        self.on_trials()
        return new

    def _with_timeout(self, batch: Batch) -> list[Outcome]:
        """Until the test has passed once, a timeout may only mean that it is slow. So it is given
        ever longer, and counts as hanging only once it has had a quarter of the time left."""
        while True:
            began, seconds = time.monotonic(), self._provisional_timeout_s
            outcomes = self.runner.run(batch._replace(timeout=self.timeout))
            hung = any(each.hung for each in outcomes)
            if outcomes and not hung:
                took = time.monotonic() - began
                self._quickest_launch_s = min(took, self._quickest_launch_s or took)
            for setup, outcome in zip(batch.setups, outcomes, strict=False):
                if outcome.failed is False and not (setup.load or setup.get(Pause)):
                    self.usual_seconds = max(outcome.seconds, self.usual_seconds or 0)
            if not hung or self.usual_seconds is not None or 4 * seconds >= self.seconds_left:
                return outcomes
            self._provisional_timeout_s = min(4 * seconds, self.seconds_left / 4)
            if self.resets_files:
                self.reset_files()


@lru_cache(maxsize=64)
def _key(setup: Setup, mode: Mode) -> str:
    return hashlib.sha256(repr((setup, mode)).encode()).hexdigest()[:12]
