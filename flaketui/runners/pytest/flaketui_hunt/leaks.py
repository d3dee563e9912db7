"""Lists what earlier tests changed, finds the line that wrote it, and puts chosen changes back."""

from __future__ import annotations

import importlib._bootstrap
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from .files import Files
from .plan import own_file, own_lines
from .snapshot import Snapshot
from .state import Difference, Place, State

_MOST_LISTED = 3000


class Leaks:
    def __init__(self, made: set[str]) -> None:
        self.snapshot, self.files = Snapshot(), Files(made)
        self._names: list[str] = []
        self._writers: _Writers | None = None
        self._on = True
        self._follow_what_is_created()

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
        if locate:
            self.files.watch(names)
            self._writers = _Writers(names, self.snapshot.states, self.files)

    def add_parameters(self, parameters: dict[str, Any]) -> None:
        self.snapshot.walk(
            [(value, Place(name, own=True, writable=False)) for name, value in parameters.items()]
        )

    @contextmanager
    def shared_fixture(self, fixture: Any) -> Iterator[None]:
        """What a fixture sets up for both tests is no leak, but later changes to it are."""
        clean = [e for e in self.snapshot.states if e.place.own and not _differences_of(e)]
        yield
        function = getattr(fixture.func, "__code__", None)
        file = function and own_file(function.co_filename)
        line = f"{file}:{function.co_firstlineno}" if file and function else None
        found = [(fixture.cached_result[0], Place(fixture.argname, "", True, False, line))]
        for state in filter(_differences_of, clean):
            state.save()
            found += self.snapshot.unseen_in(state)
        self.snapshot.walk(found)

    def end(self) -> list[dict[str, Any]]:
        """Restores the chosen changes, and describes them all. The likeliest come first."""
        self._on = False
        written = self._writers.stop() if self._writers else {}
        found = sorted([*self.files.differences(), *self.snapshot.differences()], key=_unlikeliness)
        chosen = set(self._names)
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
    except Exception:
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
        self._stack: list[str] = []
        self._stopped = False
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
        new, self._looked_at = self._all[self._looked_at :], len(self._all)
        self._watched += (each for each in new if self._may_hold_one(each))
        differing = {each.name for state in self._watched for each in _differences_of(state)}
        self._written = {e: self._written.get(e, self._stack) for e in differing & self._names}
        self._stack = list(own_lines(frame.f_back if event == "return" else frame))
        return self._trace

    def _may_hold_one(self, state: State) -> bool:
        return any(each.startswith(state.place.name) for each in self._names)
