"""Runs trials within a budget, counts them, and replays those of a hunt that was cut short."""

import hashlib
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from flaketui.hunt.counts import Count
from flaketui.hunt.files import Files
from flaketui.runners.base import Runner
from flaketui.runners.trials import ALONE, Batch, Mode, Outcome, Setup

Journal = list[tuple[str, Outcome]]


class OutOfTimeError(Exception):
    pass


@dataclass
class Step:
    """One thing that was tried, for the user to follow."""

    words: str
    count: Count = Count()  # noqa: RUF009
    control: Setup | None = None
    control_count: Count = Count()  # noqa: RUF009
    done: bool = False
    cut_short: bool = False

    def add(self, setup: Setup, outcome: Outcome) -> None:
        if setup == self.control:
            self.control_count = self.control_count.plus(Count.of([outcome]))
        else:
            self.count = self.count.plus(Count.of([outcome]))

    def __str__(self) -> str:
        counted = f": {self.count} failed" if self.count.runs else ""
        if self.control_count.runs:
            counted += f", against {self.control_count}"
        return f"{self.words}{counted}{', cut short' if self.cut_short else ''}"


class Lab:
    def __init__(self, runner: Runner, files: Files, deadline: float, steps: list[Step]) -> None:
        self.runner, self.files, self.deadline, self.steps = runner, files, deadline, steps
        self.outcomes: list[Outcome] = []
        """Of the trials that really ran."""
        self.journal: Journal = []
        self.current = Step("")
        self.on_trials: Callable[[], None] = lambda: None
        self.tidy = False
        """Remove the files that each trial leaves behind, since they change the next."""
        self.left_behind: set[str] = set()
        self._seen: dict[Setup, list[Outcome]] = defaultdict(list)
        self._replay: dict[str, deque[Outcome]] = defaultdict(deque)

    def resume(self, journal: Journal) -> None:
        """The search then retraces its steps at no cost, and goes on from where it stopped."""
        self.journal = list(journal)
        for key, outcome in journal:
            self._replay[key].append(outcome)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def seen(self, setup: Setup = ALONE) -> list[Outcome]:
        return self._seen[setup]

    def count(self, setup: Setup = ALONE) -> Count:
        return Count.of(self._seen[setup])

    def forget(self) -> None:
        self._seen.clear()
        self._replay.clear()
        self.journal.clear()

    def tidy_up(self) -> None:
        self.files.remove_new(self.left_behind)
        self.left_behind.clear()

    @contextmanager
    def step(self, words: str, control: Setup | None = None) -> Iterator[None]:
        self.steps.append(step := Step(words, control=control))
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
    ) -> list[Outcome]:
        """The outcomes of the setups in turn, up to the first whose `failed` is `until`.

        With `seconds` it starts no trial later than that, and gives up on one that would take half
        the budget. Without, it runs them all or raises OutOfTimeError.
        """
        now, outcomes = time.monotonic(), list[Outcome]()
        last_start = self.deadline if seconds is None else min(now + seconds, self.deadline)
        end = max(last_start, (now + self.deadline) / 2)
        while len(outcomes) < len(setups):
            if outcomes and until is not None and outcomes[-1].failed is until:
                break
            done = len(outcomes)
            if waiting := self._replay.get(_key(setups[done], mode)):
                new = [waiting.popleft()]
            elif self.seconds_left <= 0:
                raise OutOfTimeError
            elif (left := last_start - time.monotonic()) > 0:
                rest = setups[done : done + 1] if self.tidy else setups[done:]
                new = self._launch(Batch(rest, mode, end, left, until))
            else:
                new = []
            if not new and seconds is not None and self.seconds_left > 0:
                self.current.cut_short = True
                break
            for setup, outcome in zip(setups[done:], new, strict=False):
                # Another test's imports may have spoilt a trial that shared its process.
                if mode != "shared" and not (mode == "plain" and setup != setups[0]):
                    self._seen[setup].append(outcome)
                self.current.add(setup, outcome)
            outcomes += new
        return outcomes

    def _launch(self, batch: Batch) -> list[Outcome]:
        new = self.runner.run(batch)
        self.outcomes += new
        for setup, outcome in zip(batch.setups, new, strict=False):
            self.left_behind.update(filter(self.files.is_new, outcome.made))
            kept = outcome._replace(message=None, made=())
            self.journal.append((_key(setup, batch.mode), kept))
        if self.tidy:
            self.tidy_up()
        self.on_trials()
        return new


@lru_cache(maxsize=64)
def _key(setup: Setup, mode: Mode) -> str:
    return hashlib.sha256(repr((setup, mode)).encode()).hexdigest()[:12]
