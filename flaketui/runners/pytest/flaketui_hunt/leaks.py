"""Lists what earlier tests changed, finds the line that wrote it, and puts chosen changes back."""

from __future__ import annotations

import importlib._bootstrap
import logging
import re
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from .files import Files, fixture_folder
from .plan import PLAN, own_file, own_lines
from .snapshot import Snapshot
from .state import Attributes, Difference, Place, State

_MOST_LISTED = 3000
_EVENTS_BETWEEN_CHECKS = 200
_STEP = re.compile(r"[.\[]")


class Leaks:
    def __init__(self, made: set[str]) -> None:
        self._names: list[str] = []
        self._writers: _Writers | None = None
        self._on = False
        self._follow_what_is_created()
        self.files, self.snapshot = Files(PLAN["root"], made), Snapshot()
        self._on = True

    def _follow_what_is_created(self) -> None:
        """A module or a logger that a test is the first to use counts as it was when created."""
        bootstrap: Any = importlib._bootstrap
        load, get_logger = bootstrap._load_unlocked, logging.Manager.getLogger

        def load_and_save(spec: Any) -> Any:
            module = load(spec)
            if self._on:
                self.snapshot.add_modules([(spec.name, module)])
            return module

        def get_logger_and_save(manager: logging.Manager, name: str) -> logging.Logger:
            logger = get_logger(manager, name)
            if self._on:
                self.snapshot.add_logger(logger)
            return logger

        bootstrap._load_unlocked = load_and_save
        logging.Manager.getLogger = get_logger_and_save  # type: ignore[assignment, method-assign]

    def begin(self, names: list[str], locate: bool) -> None:
        self._names = names
        for generator in self.snapshot.generators:  # Each trial has seeded them anew.
            generator.save()
        if names:
            self.files.watch(names)
        if locate:
            self._writers = _Writers(names, self.snapshot.states, self.files)

    def add_parameters(self, parameters: dict[str, Any]) -> None:
        self.snapshot.walk(
            [(value, Place(name, own=True, writable=False)) for name, value in parameters.items()]
        )

    @contextmanager
    def shared_fixture(self, fixture: Any) -> Iterator[None]:
        """What a fixture sets up for both tests is no leak, but later changes to it are."""
        clean = [e for e in self.snapshot.states if e.place.own and not _differences_of(e)]
        files = self.files.read()
        yield
        function = getattr(fixture.func, "__code__", None)
        file = function and own_file(function.co_filename)
        line = f"{file}:{function.co_firstlineno}" if file and function else None
        found = [
            ((fixture.cached_result or [None])[0], Place(fixture.argname, "", True, False, line))
        ]
        self.files.accept_changes(files, line)
        self.snapshot.states += fixture_folder(*found[0])
        for state in filter(_differences_of, clean):
            state.save()
            found += self.snapshot.unseen_in(state)
        self.snapshot.walk(found)
        if self._writers:
            self._writers.check()

    def end(self) -> list[dict[str, Any]]:
        """Restores the chosen changes, and describes them all. The likeliest come first."""
        self._on = False
        written = self._writers.stop() if self._writers else {}
        chosen, states = set(self._names), self.snapshot.states
        looked_at = [self.files, *(_holding(chosen, states) if chosen else states)]
        found = sorted(
            (e for state in looked_at for e in _differences_of(state)), key=_unlikeliness
        )
        for each in found:
            if each.name in chosen:
                with suppress(Exception):  # The test then fails as before, which is the answer.
                    each.restore()
        listed = {e.name: e for e in found[::-1] if not chosen or e.name in chosen}
        return [
            _described(each, written.get(each.name, []))
            for each in list(listed.values())[::-1][:_MOST_LISTED]
        ]


def _differences_of(state: State) -> list[Difference]:
    try:
        return list(state.differences())
    except Exception:  # Comparing keys runs the project's `__eq__`, which may raise anything.
        return []


def _unlikeliness(difference: Difference) -> tuple[bool, bool, int]:
    """Dropping a whole module also undoes any change inside it, so that is tried last."""
    return difference.change == "imported", not difference.owner.own, difference.name.count("[")


def _described(difference: Difference, stack: list[str]) -> dict[str, Any]:
    owner, code = difference.owner, difference.code
    file = getattr(sys.modules.get(owner.module), "__dict__", {}).get("__file__")
    undo = code and owner.writable and [*code, owner.module, own_file(file or ""), owner.path]
    return {
        "name": difference.name,
        "change": difference.change,
        "in_library": difference.change == "imported" or not owner.own,
        "stack": stack,
        "fixture": owner.fixture,
        "undo": undo or None,
    }


class _Writers:
    """Checks the wanted state after each line of the project's code, to see which changes it."""

    def __init__(self, names: list[str], states: list[State], files: Files) -> None:
        self._names, self._all, self._looked_at = set(names), states, 0
        self._watched: list[State] = [files]
        self._written: dict[str, list[str]] = {}
        self._last: tuple[FrameType | None, int] = None, 0
        self._events, self._stopped = 0, False
        threading.settrace(self._trace)
        sys.settrace(self._trace)

    def stop(self) -> dict[str, list[str]]:
        """For each name, the project's stack when it last began to differ, innermost line first."""
        self._stopped = True
        sys.settrace(None)
        threading.settrace(None)
        return self._written

    def _trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        if self._stopped or not own_file(frame.f_code.co_filename):
            return None
        self._events += 1
        # Once all are written, it only remains to notice if one is put back.
        if len(self._written) < len(self._names) or not self._events % _EVENTS_BETWEEN_CHECKS:
            self.check()
        running = frame.f_back if event == "return" else frame
        while running and not own_file(running.f_code.co_filename):
            running = running.f_back
        self._last = running, running.f_lineno if running else 0
        return self._trace

    def check(self) -> None:
        new, self._looked_at = self._all[self._looked_at :], len(self._all)
        self._watched += _holding(self._names, new)
        differing = {each.name for state in self._watched for each in _differences_of(state)}
        self._written = {e: self._written.get(e) or self._stack() for e in differing & self._names}

    def _stack(self) -> list[str]:
        frame, line = self._last
        if not frame:
            return []
        return [f"{own_file(frame.f_code.co_filename)}:{line}", *own_lines(frame.f_back)]


def _holding(names: Collection[str], states: list[State]) -> Iterator[State]:
    """Those that might differ under one of the names."""
    owners = {name[: step.start()] for name in names for step in _STEP.finditer(name)} | {*names}
    for state in (each for each in states if each.place.name in owners):
        # A module has no need to be watched for what lies deeper inside it.
        rests = (name[len(state.place.name) + 1 :] for name in names)
        if not isinstance(state, Attributes) or not all(map(_STEP.search, rests)):
            yield state
