"""What can be arranged around a test. Each kind of condition owns its options for
`flaketui reproduce`, its JSON and its sentence. Other tests are named by their ids."""

from collections.abc import Callable, Iterable
from typing import ClassVar, Self, TypeVar

from msgspec import Struct

from flaketui.text import listed

NameOf = Callable[[str], str]
"""Gives a test's name for its id."""
EVERY_REQUEST = "*"


class Condition(Struct, frozen=True, tag_field="kind"):
    capability: ClassVar[str]
    """What a runner's `Capabilities.conditions` must hold for it to arrange this."""

    def options(self, name_of: NameOf) -> list[str]:
        raise NotImplementedError

    def sentence(self, name_of: NameOf) -> str:
        """It follows the word "fails"."""
        raise NotImplementedError


class After(Condition, frozen=True, tag="after"):
    """These tests run first, in the same process."""

    capability = "order"
    tests: tuple[str, ...]

    def options(self, name_of: NameOf) -> list[str]:
        return [word for test in self.tests for word in ("--after", name_of(test))]

    def sentence(self, name_of: NameOf) -> str:
        return f"after {_listed(map(name_of, self.tests))}"


class Imports(Condition, frozen=True, tag="imports"):
    """These test files are imported in this order, and none of their tests runs. The test's own
    file comes last unless it is among them."""

    capability = "imports"
    files: tuple[str, ...]

    def options(self, name_of: NameOf) -> list[str]:
        return [word for file in self.files for word in ("--import", file)]

    def sentence(self, name_of: NameOf) -> str:
        return f"once {_listed(self.files)} is imported"


class Beside(Condition, frozen=True, tag="beside"):
    """These tests run at the same time, on another worker."""

    capability = "order"
    tests: tuple[str, ...]

    def options(self, name_of: NameOf) -> list[str]:
        return [word for test in self.tests for word in ("--beside", name_of(test))]

    def sentence(self, name_of: NameOf) -> str:
        return f"while {_listed(map(name_of, self.tests))} runs on another worker"


class Seed(Condition, frozen=True, tag="seed"):
    """The random generators are seeded just before the test."""

    capability = "seed"
    value: int

    def options(self, name_of: NameOf) -> list[str]:
        return ["--seed", str(self.value)]

    def sentence(self, name_of: NameOf) -> str:
        return f"when `random` has the seed {self.value}"


class HashSeed(Condition, frozen=True, tag="hash_seed"):
    capability = "seed"
    value: int

    def options(self, name_of: NameOf) -> list[str]:
        return ["--hash-seed", str(self.value)]

    def sentence(self, name_of: NameOf) -> str:
        return f"when Python starts with the seed {self.value}"


class Load(Condition, frozen=True, tag="load"):
    """So many busy processes share the test's CPU."""

    capability = "load"
    processes: int

    def options(self, name_of: NameOf) -> list[str]:
        return ["--load", str(self.processes)]

    def sentence(self, name_of: NameOf) -> str:
        return "when the CPU is busy"


class Clock(Condition, frozen=True, tag="clock"):
    capability = "clock"
    start: str
    """The local time at which the test starts, in ISO format."""
    hold: int = 0
    """For how many readings the clock stands still before it moves on."""

    def options(self, name_of: NameOf) -> list[str]:
        held = ["--hold", str(self.hold)] if self.hold else []
        return ["--clock", self.start, *held]

    def sentence(self, name_of: NameOf) -> str:
        day, _, time = self.start.partition("T")
        return f"at {time[:5]} on {day}"


class Zone(Condition, frozen=True, tag="zone"):
    capability = "clock"
    name: str

    def options(self, name_of: NameOf) -> list[str]:
        return ["--zone", self.name]

    def sentence(self, name_of: NameOf) -> str:
        return f"in the time zone {self.name}"


class Delay(Condition, frozen=True, tag="delay"):
    """A request of the page, such as "GET /api/cart", is held back."""

    capability = "network"
    request: str
    milliseconds: int

    def options(self, name_of: NameOf) -> list[str]:
        return ["--delay", f"{self.request}={self.milliseconds}"]

    def sentence(self, name_of: NameOf) -> str:
        return f"when `{self.request}` takes over {self.milliseconds:,} ms"


class Pause(Condition, frozen=True, tag="pause"):
    """A thread that reaches the line, written `file:line`, sleeps there. With no line and not
    `at_random`, the trial only lists the lines that threads and tasks run."""

    capability = "race"
    line: str | None = None
    milliseconds: int = 0
    at_random: bool = False
    """Threads also sleep for a millisecond at random lines of the project."""

    def options(self, name_of: NameOf) -> list[str]:
        at_line = ["--pause", f"{self.line}={self.milliseconds}"] if self.line else []
        return [*at_line, *["--jitter"] * self.at_random]

    def sentence(self, name_of: NameOf) -> str:
        if not self.line:
            return "when threads or tasks are paused at random lines"
        others = ", and briefly at random others" * self.at_random
        return (
            f"when a thread or task is paused for {self.milliseconds:,} ms at {self.line}{others}"
        )


class Listing(Condition, frozen=True, tag="listing"):
    """Folders are listed in this order: "sorted", "reversed", or a number that seeds a shuffle."""

    capability = "listing"
    order: str
    line: str | None = None
    """Only at this `file:line`."""

    def options(self, name_of: NameOf) -> list[str]:
        return ["--listing", f"{self.line}={self.order}" if self.line else self.order]

    def sentence(self, name_of: NameOf) -> str:
        order = {"sorted": "alphabetical", "reversed": "reverse alphabetical"}.get(self.order)
        lister = f"{self.line} lists a folder" if self.line else "folders are listed"
        return f"when {lister} in {order or 'another'} order"


class Restore(Condition, frozen=True, tag="restore"):
    """The trial lists what the earlier tests changed, as `Outcome.leaks`. Just before the test it
    puts back the ones named here. It is an experiment, and never part of a finding's setup."""

    capability = "state"
    names: tuple[str, ...] = ()
    locate: bool = False
    """Also find the lines that wrote them, even if that is slow."""


AnyCondition = (
    After
    | Imports
    | Beside
    | Seed
    | HashSeed
    | Load
    | Clock
    | Zone
    | Delay
    | Pause
    | Listing
    | Restore
)
_Kind = TypeVar("_Kind", bound=Condition)


class Setup(Struct, frozen=True):
    """The conditions of one trial, at most one of each kind."""

    conditions: tuple[AnyCondition, ...] = ()

    @classmethod
    def of(cls, *conditions: AnyCondition | None) -> Self:
        return cls(tuple(each for each in conditions if each is not None))

    def get(self, kind: type[_Kind]) -> _Kind | None:
        return next((each for each in self.conditions if isinstance(each, kind)), None)

    def without(self, *kinds: type[Condition]) -> "Setup":
        return Setup(tuple(each for each in self.conditions if not isinstance(each, kinds)))

    def plus(self, condition: AnyCondition) -> "Setup":
        return Setup.of(*self.without(type(condition)).conditions, condition)

    def with_other_tests(self, tests: tuple[str, ...]) -> "Setup":
        """These take the place of its own other tests, before the test or beside it."""
        kind = Beside if self.beside else After
        return Setup.of(kind(tests) if tests else None, *self.without(kind).conditions)

    @property
    def before(self) -> tuple[str, ...]:
        return after.tests if (after := self.get(After)) else ()

    @property
    def beside(self) -> tuple[str, ...]:
        return beside.tests if (beside := self.get(Beside)) else ()

    @property
    def other_tests(self) -> tuple[str, ...]:
        return self.before + self.beside

    @property
    def load(self) -> int:
        return load.processes if (load := self.get(Load)) else 0

    def options(self, name_of: NameOf) -> list[str]:
        return [word for each in self.conditions for word in each.options(name_of)]

    def sentence(self, name_of: NameOf = str) -> str:
        return " ".join(each.sentence(name_of) for each in self.conditions)


ALONE = Setup()


def _listed(names: Iterable[str]) -> str:
    return listed(f"`{name}`" for name in names)
