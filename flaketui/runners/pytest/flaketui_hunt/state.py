"""The kinds of state that a test can leak. Each knows how to see a change, how to undo it, and
the code with which a patch would undo it.

In that code, `$owner` stands for the object and `$saved` for what was saved before the test.
"""

from __future__ import annotations

import ast
import itertools
import json
import keyword
import logging
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import is_
from typing import Any, NamedTuple

_ABSENT = object()
_SCALARS = (str, bytes, int, float, bool, type(None))
# What Python and logging keep up to date by themselves.
_BOOKKEEPING = {"__warningregistry__", "__slotnames__", "__annotations__", "__builtins__"}
_IGNORED_OF_LOGGERS = {"_cache", "parent", "manager"}


class Place(NamedTuple):
    """How code reaches an object: a module, and then attributes and items."""

    module: str
    path: str = ""
    own: bool = False
    """It is reached from the project's code."""
    writable: bool = True
    """The path is an expression that a patch can use."""
    fixture: str | None = None
    """The `file:line` of the fixture whose value it starts from. `module` is then its name."""

    @property
    def name(self) -> str:
        return self.module + self.path

    def then(self, step: str, writable: bool = True) -> Place:
        writable = writable and self.writable
        return Place(self.module, self.path + step, self.own, writable, self.fixture)


class Code(NamedTuple):
    save: str | None
    restore: tuple[str, ...]
    cleanups: tuple[str, ...] = ()
    """The same, as the arguments of calls to `addCleanup`."""
    imports: tuple[str, ...] = ()
    redo: str | None = None
    """A statement that makes the change, if it is a deletion or the new value is a literal."""


class Difference(NamedTuple):
    name: str
    owner: Place
    restore: Callable[[], object]
    code: Code | None
    change: str = "changed"
    """It completes "leaves it …"."""


def literal(value: Any) -> str | None:
    if type(value) is str:
        return json.dumps(value, ensure_ascii=False) if len(value) < 100 else None
    return repr(value) if type(value) in (int, bool, type(None)) else None


def _same(one: Any, other: Any) -> bool:
    return one is other or (type(one) is type(other) and type(one) in _SCALARS and one == other)


class State:
    __slots__ = ("place", "saved", "value")

    def __init__(self, value: Any, place: Place) -> None:
        self.value, self.place = value, place
        self.save()

    def save(self) -> None:
        self.saved: Any = self.read()

    def read(self) -> Any:
        raise NotImplementedError

    def differences(self) -> Iterable[Difference]:
        raise NotImplementedError

    def children(self) -> Iterable[tuple[Any, Any]]:
        """Each key with the object under it."""
        return ()

    def place_of(self, key: Any) -> Place:
        text = literal(key)
        return self.place.then(f"[{text or '…'}]", writable=bool(text))


class Entries(State):
    """Of a dictionary. Keys that were added are one difference, as in a cache or a registry."""

    __slots__ = ()

    def read(self) -> dict[Any, Any]:
        return dict(dict.items(self.value))

    def children(self) -> Iterable[tuple[Any, Any]]:
        return self.saved.items()  # type: ignore[no-any-return]

    def changed_keys(self) -> list[Any]:
        now, saved = self.read(), self.saved
        same_keys = len(now) == len(saved) and all(map(is_, now, saved))
        if same_keys and all(map(is_, now.values(), saved.values())):
            return []
        keys = {**saved, **now}
        return [key for key in keys if not _same(now.get(key, _ABSENT), saved.get(key, _ABSENT))]

    def differences(self) -> Iterator[Difference]:
        others = []
        for key in self.changed_keys():
            if key in self.saved and (text := literal(key)):
                item = f"$owner[{text}]"
                code = Code(item, (f"{item} = $saved",), (f"$owner.update, {{{text}: {item}}}",))
                code = self._with_redo(code, key, f"[{text}]")
                yield Difference(self.place_of(key).name, self.place, partial(self.put, key), code)
            else:
                others.append(key)
        if others:
            code = _contents_code("dict($owner)", "update", was_empty=not self.saved)
            yield Difference(self.place.name, self.place, partial(self.put, *others), code)

    def _with_redo(self, code: Code, key: Any, step: str) -> Code:
        if key not in (now := self.read()):
            return code._replace(redo=f"del $owner{step}")
        value = literal(now[key])
        return code._replace(redo=value and f"$owner{step} = {value}")

    def put(self, *keys: Any) -> None:
        for key in keys:
            if key in self.saved:
                self.value[key] = self.saved[key]
            else:
                del self.value[key]


def _contents_code(copy: str, fill: str, was_empty: bool) -> Code:
    if was_empty:
        return Code(None, ("$owner.clear()",), ("$owner.clear",))
    # Cleanups run last first.
    cleanups = (f"$owner.{fill}, {copy}", "$owner.clear")
    return Code(copy, ("$owner.clear()", f"$owner.{fill}($saved)"), cleanups)


class Environment(Entries):
    __slots__ = ()

    def read(self) -> dict[Any, Any]:
        return dict(self.value)

    def differences(self) -> Iterator[Difference]:
        # Which variables are set differs between machines, so a patch restores them all.
        code = _contents_code("dict($owner)", "update", was_empty=False)
        for key in self.changed_keys():
            if key != "PYTEST_CURRENT_TEST":
                own = self._with_redo(code, key, f"[{literal(key)}]")
                yield Difference(self.place_of(key).name, self.place, partial(self.put, key), own)

    def put(self, *keys: Any) -> None:
        super().put(*keys)
        if "TZ" in keys and hasattr(time, "tzset"):
            time.tzset()


class Modules(Entries):
    __slots__ = ()

    def children(self) -> Iterable[tuple[Any, Any]]:
        return ()

    def differences(self) -> Iterator[Difference]:
        for key in self.changed_keys():
            text, name, put = literal(key), self.place_of(key).name, partial(self.put, key)
            if key in self.saved:
                item = f"$owner[{text}]"
                code = Code(item, (f"{item} = $saved",), (f"$owner.update, {{{text}: {item}}}",))
                change = "changed" if key in self.value else "deleted"
                yield Difference(
                    name, self.place, put, self._with_redo(code, key, f"[{text}]"), change
                )
            else:
                code = Code(None, (f"$owner.pop({text}, None)",), (f"$owner.pop, {text}, None",))
                real = getattr(self.value.get(key), "__dict__", {}).get("__spec__")
                yield Difference(name, self.place, put, code, "imported" if real else "changed")


class Attributes(Entries):
    """Of a module, a class or an instance."""

    __slots__ = ("counters",)

    def save(self) -> None:
        super().save()
        self.counters = {k: repr(v) for k, v in self.saved.items() if type(v) is itertools.count}

    def read(self) -> dict[Any, Any]:
        value, kind = self.value, type(self.value)
        if issubclass(kind, type):
            return dict(type.__getattribute__(value, "__dict__"))
        # Not `vars`, which a lazy proxy would answer by loading what it stands for.
        look = getattr if kind.__name__ == "_local" else object.__getattribute__
        try:
            found = dict(look(value, "__dict__"))
        except (AttributeError, TypeError):
            found = {}
        for name in _slots_of(kind):
            try:
                found[name] = object.__getattribute__(value, name)
            except AttributeError:
                continue
        return found

    def children(self) -> Iterable[tuple[Any, Any]]:
        return [(key, each) for key, each in self.saved.items() if self._counts(key)]

    def _counts(self, key: Any) -> bool:
        is_logger = issubclass(type(self.value), logging.Logger)
        return key not in _BOOKKEEPING and not (is_logger and key in _IGNORED_OF_LOGGERS)

    def place_of(self, key: Any) -> Place:
        plain = type(key) is str and key.isidentifier() and not keyword.iskeyword(key)
        return self.place.then(f".{key}", writable=plain)

    def differences(self) -> Iterator[Difference]:
        keys = list(filter(self._counts, self.changed_keys()))
        # The attributes of a reloaded module refer to each other, so they go back together.
        if "__spec__" in keys and self.saved.get("__spec__"):
            copy = "dict(vars($owner))"
            whole = Code(copy, ("vars($owner).update($saved)",), (f"vars($owner).update, {copy}",))
            yield Difference(
                self.place.name, self.place, partial(self.put, *keys), whole, "reloaded"
            )
            return
        for key in keys:
            place = self.place_of(key)
            code = self._with_redo(self._code(key), key, f".{key}") if place.writable else None
            change = "imported" if self._is_new_submodule(key) else "changed"
            yield Difference(place.name, self.place, partial(self.put, key), code, change)
        for key, start in self.counters.items():
            if repr(self.saved[key]) != start and self.read().get(key) is self.saved[key]:
                numbers = ast.literal_eval(f"[{start[len('count(') : -1]}]")
                restore = partial(self._set, key, itertools.count(*numbers))
                cleanup = f'setattr, $owner, "{key}", itertools.{start}'
                code = Code(
                    None, (f"$owner.{key} = itertools.{start}",), (cleanup,), ("itertools",)
                )
                yield Difference(self.place_of(key).name, self.place, restore, code)

    def _is_new_submodule(self, key: Any) -> bool:
        module = sys.modules.get(f"{self.place.name}.{key}", _ABSENT)
        return key not in self.saved and module is self.read().get(key)

    def _code(self, key: str) -> Code:
        is_class = issubclass(type(self.value), type)
        if key not in self.saved:
            if is_class:
                restore = (f'if "{key}" in vars($owner):', f"    del $owner.{key}")
                return Code(None, restore, (f'delattr, $owner, "{key}"',))
            pop = f'"{key}", None'
            return Code(None, (f"vars($owner).pop({pop})",), (f"vars($owner).pop, {pop}",))
        # Reading a descriptor through its class would give something else.
        is_descriptor = is_class and hasattr(type(self.saved[key]), "__get__")
        read = f'vars($owner)["{key}"]' if is_descriptor else f"$owner.{key}"
        if key == "level" and issubclass(type(self.value), logging.Logger):
            return Code(read, ("$owner.setLevel($saved)",), (f"$owner.setLevel, {read}",))
        return Code(read, (f"$owner.{key} = $saved",), (f'setattr, $owner, "{key}", {read}',))

    def put(self, *keys: Any) -> None:
        for key in keys:
            self._set(key, self.saved.get(key, _ABSENT))

    def _set(self, key: Any, value: Any) -> None:
        owner, kind = self.value, type(self.value)
        base: Any = type if issubclass(kind, type) else object
        if base is object and key not in _slots_of(kind):
            look = getattr if kind.__name__ == "_local" else object.__getattribute__
            namespace = look(owner, "__dict__")
            namespace.pop(key) if value is _ABSENT else namespace.update({key: value})
        elif value is _ABSENT:
            base.__delattr__(owner, key)
        else:
            base.__setattr__(owner, key, value)
        if issubclass(kind, logging.Logger):
            owner.manager._clear_cache()


_SLOTS: dict[int, tuple[type, list[str]]] = {}


def _slots_of(kind: type) -> list[str]:
    if id(kind) not in _SLOTS:
        declared = (vars(base) for base in kind.__mro__ if "__slots__" in vars(base))
        members = (pair for namespace in declared for pair in namespace.items())
        names = [name for name, each in members if type(each).__name__ == "member_descriptor"]
        _SLOTS[id(kind)] = kind, names
    return _SLOTS[id(kind)][1]


class Members(State):
    """Of a list, a deque or a set."""

    __slots__ = ()

    def read(self) -> list[Any]:
        # A subclass may compute its members, or load them, when it is asked.
        built_in: Any = next(each for each in (list, set, deque) if isinstance(self.value, each))
        return list(built_in.__iter__(self.value))

    def children(self) -> Iterable[tuple[Any, Any]]:
        if isinstance(self.value, set):
            return [(..., each) for each in self.saved]
        return enumerate(self.saved)

    def differences(self) -> Iterator[Difference]:
        now, is_set = self.read(), isinstance(self.value, set)
        if len(now) == len(self.saved) and (
            all(map(_same, now, self.saved)) or (is_set and set(now) == set(self.saved))
        ):
            return
        fill = "update" if is_set else "extend"
        code = _contents_code("list($owner)", fill, was_empty=not self.saved)
        if self.saved and isinstance(self.value, list):
            code = code._replace(restore=("$owner[:] = $saved",))
        yield Difference(self.place.name, self.place, partial(self.put, fill), code)

    def put(self, fill: str) -> None:
        self.value.clear()
        getattr(self.value, fill)(self.saved)


class Setting(State):
    """Whatever is read and written through a pair of functions."""

    __slots__ = ("change", "code", "get", "set", "step")

    def __init__(
        self, place: Place, get: Callable[[], Any], set_: Callable[[Any], object],
        code: Code | None = None, step: str = "", change: str = "changed",
    ) -> None:  # fmt: skip
        self.get, self.set, self.code, self.step, self.change = get, set_, code, step, change
        super().__init__(None, place)

    def read(self) -> Any:
        try:
            return self.get()
        except (OSError, ValueError, LookupError):  # Such as a working folder that is deleted.
            return _ABSENT

    def children(self) -> Iterable[tuple[Any, Any]]:
        return [(None, self.saved)]

    def place_of(self, key: Any) -> Place:
        return self.place.then(self.step, writable=False)

    def differences(self) -> Iterator[Difference]:
        now, saved = self.read(), self.saved
        if not (_same(now, saved) or (type(now) is type(saved) is tuple and now == saved)):
            restore = partial(self.set, saved)
            yield Difference(
                self.place.name + self.step, self.place, restore, self.code, self.change
            )


def accessors(get: str, set_: str) -> Code:
    """The code for state behind two methods. `set_` may have its first arguments."""
    function, _, first = set_.partition("(")
    return Code(
        f"$owner.{get}",
        (f"$owner.{function}({first}$saved)",),
        (f"$owner.{function}, {first}$owner.{get}",),
    )


def process_settings() -> Iterator[State]:
    import decimal
    import locale
    import signal
    import socket

    yield Environment(os.environ, Place("os", ".environ", own=True))
    yield Modules(sys.modules, Place("sys", ".modules", own=True))
    pairs = [
        (os, "getcwd()", "chdir"),
        (sys, "getrecursionlimit()", "setrecursionlimit"),
        (socket, "getdefaulttimeout()", "setdefaulttimeout"),
    ]
    for module, get, set_ in pairs:
        functions = getattr(module, get[:-2]), getattr(module, set_)
        place = Place(module.__name__, own=True)
        yield Setting(place, *functions, accessors(get, set_), f".{get}")
    category = partial(locale.setlocale, locale.LC_ALL)
    code = accessors("setlocale($owner.LC_ALL)", "setlocale($owner.LC_ALL, ")
    yield Setting(Place("locale", own=True), category, category, code, ".setlocale()")
    for number in (signal.SIGINT, signal.SIGTERM):
        code = accessors(f"getsignal($owner.{number.name})", f"signal($owner.{number.name}, ")
        functions = partial(signal.getsignal, number), partial(signal.signal, number)
        yield Setting(Place("signal", own=True), *functions, code, f".getsignal({number.name})")
    manager = logging.root.manager
    code = accessors("root.manager.disable", "disable")
    yield Setting(
        Place("logging", own=True),
        lambda: int(manager.disable),
        logging.disable,
        code,
        ".disable()",
    )
    for name in ("prec", "rounding"):
        read = f"$owner.getcontext().{name}"
        cleanup = f'setattr, $owner.getcontext(), "{name}", {read}'
        yield Setting(
            Place("decimal", own=True),
            partial(lambda name: getattr(decimal.getcontext(), name), name),
            partial(lambda name, value: setattr(decimal.getcontext(), name, value), name),
            Code(read, (f"{read} = $saved",), (cleanup,)),
            f".getcontext().{name}",
        )
