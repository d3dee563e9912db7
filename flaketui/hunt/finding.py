"""What a hunt starts from, and what it ends with."""

from dataclasses import dataclass
from typing import Literal

from flaketui.hunt.counts import Count
from flaketui.runners.trials import ALONE, Setup

Cause = Literal[
    "order", "needs", "repeat", "seed", "load", "parallel", "clock", "network",
    "chance", "always", "unknown",
]  # fmt: skip


@dataclass(frozen=True)
class Hints:
    """What history suggests. Tests are named by their ids."""

    first: tuple[str, ...] = ()
    """The searches to begin with."""
    orders: tuple[tuple[str, ...], ...] = ()
    neighbours: tuple[str, ...] = ()
    seeds: tuple[int, ...] = ()
    hash_seeds: tuple[int, ...] = ()
    hours: tuple[int, ...] = ()
    """In UTC."""
    projects: tuple[str, ...] = ()
    failing_commit: str | None = None


@dataclass(frozen=True)
class Finding:
    cause: Cause
    words: str
    """The sentence, less the test's name."""
    setup: Setup = ALONE
    """Under which it fails."""
    failing: Count = Count()  # noqa: RUF009
    control: Count = Count()  # noqa: RUF009
    culprits: tuple[str, ...] = ()
    plain: bool = False
    """The runner's own command is enough to make it fail."""
    times: int = 1
    """How many runs it takes to be nearly sure of a failure."""
    project: str | None = None
    version: str = ""
    """Of the source files."""
    tidy: bool = False
    batches: bool = True

    @property
    def reproduced(self) -> bool:
        return self.cause != "unknown"
