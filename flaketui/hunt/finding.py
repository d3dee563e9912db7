"""What a hunt ends with. It is stored as JSON, so a change of a field needs a migration."""

from dataclasses import dataclass
from typing import Literal

from flaketui.hunt.counts import NO_RUNS, Count
from flaketui.hunt.versions import Version
from flaketui.runners.conditions import ALONE, Setup

Cause = Literal[
    "order", "needs", "repeat", "seed", "load", "parallel", "clock", "network",
    "chance", "always", "unknown",
]  # fmt: skip


@dataclass(frozen=True)
class Finding:
    cause: Cause
    sentence: str
    """It follows the test's name."""
    setup: Setup = ALONE
    """Under which it fails."""
    failing: Count = NO_RUNS
    control: Count = NO_RUNS
    culprits: tuple[str, ...] = ()
    plain: bool = False
    """The runner's own command is enough to make it fail."""
    times: int = 1
    """How many runs it takes to be nearly sure of a failure."""
    errors: tuple[str, ...] = ()
    """The messages with which it mostly fails under the setup, the commonest first."""
    project: str | None = None
    version: Version | None = None
    """The code that failed."""
    reset_files: bool = False
    """A trial leaves files that change the next, so they are put back in between."""
    batches: bool = True
    found_at: int | None = None
    """Set when it is stored."""

    @property
    def reproduced(self) -> bool:
        return self.cause != "unknown"
