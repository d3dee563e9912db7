"""Finds the state of a process, by walking from its modules through all that they hold."""

from __future__ import annotations

import _thread
import contextvars
import logging
import os
import random
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from .plan import own_file
from .state import (
    Attributes,
    Code,
    Entries,
    Members,
    Place,
    Setting,
    State,
    accessors,
    literal,
    process_settings,
)

_OWN_DEPTH, _LIBRARY_DEPTH = 8, 4
_MOST_STATES = 400_000
_MOST_CHILDREN = 5000
_LARGEST_ARRAY = 2**20
_NEVER_CHANGE = {str, bytes, int, float, bool, complex, type(None), frozenset, BuiltinFunctionType}
# The test runner changes its own state all the time.
_RUNNER = {"_pytest", "pytest", "pluggy", "xdist", "execnet", "coverage", __package__, "__main__"}
_CACHE = type(lru_cache()(len))
_HEAP_TYPE = 1 << 9


class Snapshot:
    def __init__(self) -> None:
        self.states: list[State] = list(process_settings())
        self.generators: list[State] = []
        held = (os.environ, sys.modules, logging.root.manager, logging.root.manager.loggerDict)
        self._seen: dict[int, Any] = {id(each): each for each in held}
        self.add_modules(list(sys.modules.items()))
        for logger in (logging.root, *logging.root.manager.loggerDict.values()):
            self.add_logger(logger)

    def add_modules(self, modules: Iterable[tuple[str, Any]]) -> None:
        """They come in the order in which their imports ended, so an object gets its name from
        the module that defines it and not from one that imports it."""
        own: list[tuple[Any, Place]] = []
        others: list[tuple[Any, Place]] = []
        names: dict[int, Place] = {}
        for name, module in modules:
            if not issubclass(type(module), ModuleType) or name.partition(".")[0] in _RUNNER:
                continue
            namespace = object.__getattribute__(module, "__dict__")
            is_own = bool(own_file(namespace.get("__file__") or ""))
            if state := self._add(module, Place(name, own=is_own)):
                for key, child in state[0].children():
                    if _may_change(child):
                        place = names.setdefault(id(child), state[0].place_of(key))
                        found = (child, place._replace(own=True) if is_own else place)
                        (own if is_own else others).append(found)
        self.walk(own, _OWN_DEPTH)
        self.walk(others, _LIBRARY_DEPTH)

    def add_logger(self, logger: Any) -> None:
        if isinstance(logger, logging.Logger):
            self.walk([(logger, Place("logging"))], _LIBRARY_DEPTH)

    def walk(self, level: list[tuple[Any, Place]], depth: int = _OWN_DEPTH) -> None:
        """Breadth first, so that each object gets its shortest name."""
        for _ in range(depth):
            states = [each for value, place in level for each in self._add(value, place)]
            level = [pair for state in states for pair in self.unseen_in(state)]

    def unseen_in(self, state: State) -> Iterator[tuple[Any, Place]]:
        for number, (key, child) in enumerate(state.children()):
            if number == _MOST_CHILDREN:
                return
            if id(child) not in self._seen and _may_change(child):
                yield child, state.place_of(key)

    def _add(self, value: Any, place: Place) -> list[State]:
        if id(value) in self._seen or len(self.states) > _MOST_STATES:
            return []
        self._seen[id(value)] = value
        try:
            states = list(self._states_of(value, place))
        except Exception:  # An object of any library may refuse to be looked at.
            return []
        self.states += (each for each in states if not isinstance(each, _Holder))
        return states

    def _states_of(self, value: Any, place: Place) -> Iterator[State]:
        kind = type(value)
        if kind is FunctionType:
            if own_file(value.__code__.co_filename):
                yield from _function_states(value, place)
            return
        defined_in = str(getattr(value if issubclass(kind, type) else kind, "__module__", ""))
        if defined_in.partition(".")[0] in _RUNNER:
            return
        if issubclass(kind, logging.Logger):
            name = "" if value is logging.root else literal(value.name)
            place = Place("logging", f".getLogger({name})", own=True)
        if issubclass(kind, random.Random):
            code = accessors("getstate()", "setstate")
            place = Place("random", own=True) if value is vars(random)["_inst"] else place
            self.generators.append(state := Setting(place, value.getstate, value.setstate, code))
            yield state
            return
        if content := _content_of(value, place):
            yield content
        if issubclass(kind, type):
            if value.__flags__ & _HEAP_TYPE:
                yield Attributes(value, place)
                yield _Holder({"__class__": kind} if place.own else {}, place)
        elif issubclass(kind, ModuleType) or kind.__flags__ & _HEAP_TYPE or kind.__dictoffset__:
            yield Attributes(value, place)


def _may_change(value: Any) -> bool:
    """An imported module is left for its turn in `sys.modules`, which gives it its proper name."""
    if issubclass(type(value), ModuleType):
        name = object.__getattribute__(value, "__dict__").get("__name__")
        return sys.modules.get(name) is not value
    return type(value) not in _NEVER_CHANGE


class _Holder(State):
    """It cannot change, but what it holds can."""

    __slots__ = ()

    def read(self) -> None:
        return None

    def children(self) -> Iterable[tuple[Any, Any]]:
        return self.value.items()  # type: ignore[no-any-return]

    def place_of(self, key: Any) -> Place:
        return self.place.then(f"[{key}]" if type(key) is int else f".{key}")


def _content_of(value: Any, place: Place) -> State | None:
    """Apart from its attributes."""
    kind = type(value)
    if issubclass(kind, dict):
        return Entries(value, place)
    if issubclass(kind, (list, set, deque)):
        return Members(value, place)
    if issubclass(kind, tuple):
        return _Holder(dict(enumerate(tuple.__iter__(value))), place)
    if kind in (staticmethod, classmethod):
        return _Same(value.__func__, place)
    if kind is MethodType:
        return _Holder({"__self__": value.__self__}, place)
    if kind is _CACHE:
        code = Code(None, ("$owner.cache_clear()",), ("$owner.cache_clear",))
        return Setting(
            place, lambda: tuple(value.cache_info()), lambda _: value.cache_clear(), code,
            change="cached",
        )  # fmt: skip
    if kind is _thread.LockType:
        code = Code(None, ("if $owner.locked():", "    $owner.release()"))
        return Setting(place, value.locked, lambda _: value.release(), code, change="locked")
    if kind is contextvars.ContextVar:
        return Setting(place, value.get, value.set, accessors("get()", "set"))
    if kind is threading.local:
        return Attributes(value, place)
    return _numeric_content_of(value, place)


def _numeric_content_of(value: Any, place: Place) -> State | None:
    kind, numpy = type(value), sys.modules.get("numpy")
    is_table = kind.__module__.startswith("pandas") and kind.__name__ in ("DataFrame", "Series")
    if is_table and value.size * 8 <= _LARGEST_ARRAY:
        code, table = Code("$owner.copy()", ("$owner.iloc[:] = $saved",)), value.copy()
        return Setting(
            place, lambda: value.equals(table), lambda _: value._update_inplace(table.copy()), code
        )
    if numpy and kind is numpy.ndarray and value.nbytes <= _LARGEST_ARRAY:
        code, copy = Code("$owner.copy()", ("$owner[...] = $saved",)), value.copy()
        return Setting(place, value.tobytes, lambda _: numpy.copyto(value, copy), code)
    if numpy and kind is getattr(sys.modules.get("numpy.random"), "RandomState", None):
        code, start = accessors("get_state()", "set_state"), value.get_state()
        is_global = value is numpy.random.mtrand._rand
        return Setting(
            Place("numpy.random") if is_global else place,
            lambda: (value.get_state()[1].tobytes(), value.get_state()[2]),
            lambda _: value.set_state(start), code,
        )  # fmt: skip
    return None


class _Same(_Holder):
    """A wrapper that code does not see, such as `staticmethod`."""

    __slots__ = ()

    def children(self) -> Iterable[tuple[Any, Any]]:
        return [(None, self.value)]

    def place_of(self, key: Any) -> Place:
        return self.place


def _function_states(function: Any, place: Place) -> Iterator[State]:
    """Default arguments and closures outlive a call."""
    yield Attributes(function, place)
    defaults = {name: getattr(function, name) for name in ("__defaults__", "__kwdefaults__")}
    yield _Holder(defaults, place)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        access = partial(getattr, cell, "cell_contents"), partial(setattr, cell, "cell_contents")
        yield Setting(place, *access, step=f".<closure>.{name}")
