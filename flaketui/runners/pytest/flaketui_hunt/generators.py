"""Seeds every random generator that the project has not seeded itself.

A fork inherits the state of each generator, so without this all trials would draw the same numbers.
"""

from __future__ import annotations

import gc
import itertools
import random
import sys
import tempfile
import weakref
from typing import Any

from .plan import PLAN, own_file, own_lines

_seed_of_any = random.Random.seed
_GLOBAL: random.Random = vars(random)["_inst"]
# NumPy takes 128 bits from the system when it is given no seed.
_LONGEST_CHOSEN_SEED_BITS = 96


class Generators:
    def __init__(self) -> None:
        self.global_is_seeded = False
        self.seed: int | None = PLAN.get("startSeed")
        self._unseeded: weakref.WeakValueDictionary[int, random.Random] = (
            weakref.WeakValueDictionary()
        )
        self._numpy: list[Any] = []
        self._places: dict[int, list[Any]] = {}
        self._start: dict[Any, Any] = {}
        self._created = itertools.count()
        self._new_one_seeded = False
        # Plugins such as Faker's are imported before this one.
        for each in gc.get_objects():
            if type(each) is random.Random and each is not _GLOBAL and each is not _of_tempfile():
                self._unseeded[id(each)] = each

        def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
            self._note_seed(generator, a, version)

        random.Random.seed = seed  # type: ignore[assignment, method-assign]
        random.seed = _GLOBAL.seed
        if self.seed is not None:
            _seed_of_any(_GLOBAL, self.seed)

    def _note_seed(self, generator: random.Random, seed: Any, version: int) -> None:
        # tempfile's names have to differ between trials, and no test depends on them.
        if sys._getframe(3).f_globals.get("__name__") != "tempfile":
            if seed is not None and any(own_lines(sys._getframe())):
                self._forget_if_unused(generator)
            if generator is _GLOBAL:
                self.global_is_seeded = seed is not None
            elif seed is None:
                self._unseeded[id(generator)] = generator
            else:
                self._unseeded.pop(id(generator), None)
            seed = self._next_seed() if seed is None else seed
        _seed_of_any(generator, seed, version)

    def _forget_if_unused(self, generator: random.Random) -> None:
        """A test that sets its own seed before it draws cannot depend on another."""
        key = "random" if generator is _GLOBAL else id(generator)
        if key in self._start and self._start[key] == generator.getstate():
            del self._start[key]

    def _next_seed(self) -> int | None:
        self._new_one_seeded = True
        return None if self.seed is None else self.seed + (next(self._created) << 32)

    def find(self) -> None:
        """Called once the tests are imported."""
        if module := sys.modules.get("numpy.random.bit_generator"):
            found = (e for e in gc.get_objects() if issubclass(type(e), module.BitGenerator))
            self._numpy = [each for each in found if _has_system_seed(each)]
            usual = module.randbits
            module.randbits = lambda bits: (  # type: ignore[attr-defined]
                usual(bits) if (seed := self._next_seed()) is None else seed
            )
        wanted = set(self._unseeded)
        for name, each in list(sys.modules.items()) if wanted else ():
            namespace = getattr(each, "__dict__", {})
            for attribute, value in list(namespace.items()):
                if id(value) in wanted:
                    file = own_file(namespace.get("__file__") or "")
                    self._places.setdefault(id(value), [name, file, attribute])

    def scramble(self) -> None:
        """Makes a fork as random as a new process would be."""
        self.seed = None
        self._seed_unseeded()
        if not self.global_is_seeded:
            _seed_of_any(_GLOBAL)

    def set(self, seed: int) -> None:
        self.seed, self._created = seed, itertools.count()
        self._seed_unseeded()
        _seed_of_any(_GLOBAL, seed)
        if numpy := sys.modules.get("numpy.random"):
            numpy.seed(seed % 2**32)

    def _seed_unseeded(self) -> None:
        for generator in list(self._unseeded.values()):
            _seed_of_any(generator, self._next_seed())
        for bits in self._numpy:
            bits.state = type(bits)(self._next_seed()).state

    def begin_test(self) -> None:
        self._start, self._new_one_seeded = self._states(), False

    def _states(self) -> dict[Any, Any]:
        states: dict[Any, Any] = {key: e.getstate() for key, e in list(self._unseeded.items())}
        states["random"] = _GLOBAL.getstate()
        states["other"] = [repr(each.state) for each in self._numpy if _is_small(each)]
        if numpy := sys.modules.get("numpy.random"):
            state = numpy.get_state()
            states["numpy.random"] = state[1].tobytes(), state[2]
        return states

    def drawn(self) -> list[list[Any] | None]:
        """Each generator that has moved on: its module, that module's file and its attribute.
        None stands for one that has no such name."""
        new_ones = [None] * self._new_one_seeded
        now = self._states()
        moved = [key for key, state in self._start.items() if now.get(key) != state]
        named = {"random": ["random", None, ""], "numpy.random": ["numpy.random", None, ""]}
        return [*(named.get(key) or self._places.get(key) for key in moved), *new_ones]


def _of_tempfile() -> Any:
    return getattr(vars(tempfile)["_name_sequence"], "_rng", None)


def _has_system_seed(bits: Any) -> bool:
    entropy = getattr(bits._seed_seq, "entropy", None)
    return isinstance(entropy, int) and entropy.bit_length() > _LONGEST_CHOSEN_SEED_BITS


def _is_small(bits: Any) -> bool:
    """The global generator's state is long to print, and is compared by itself."""
    return bits is not sys.modules["numpy.random"].mtrand._rand._bit_generator
