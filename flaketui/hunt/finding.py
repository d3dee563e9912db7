"""What a hunt ends with. It is stored as JSON, so a change of a field needs a migration."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from flaketui.hunt.counts import NO_RUNS, Count
from flaketui.hunt.versions import Version
from flaketui.runners.conditions import ALONE, Setup

Cause = Literal[
    "order", "needs", "repeat", "seed", "load", "parallel", "clock", "network", "race", "listing",
    "chance", "always", "unknown",
]  # fmt: skip


class LeakedState(Struct, frozen=True):
    name: str
    file: str | None
    line: int | None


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
    passing: Setup = ALONE
    """The control, under which it passes."""
    usual_seconds: float | None = None
    """How long it takes to pass, if its failure is a hang."""
    landmark: tuple[int, ...] = ()
    """For `moved_lines`."""
    state: tuple[LeakedState, ...] = ()
    restored: Count = NO_RUNS
    """Under the setup, with that state put back."""
    not_restored: Count = NO_RUNS
    other_culprits: tuple[str, ...] = ()
    """Tests that leak the same state."""
    patch: str | None = None
    """A unified diff that has passed `verify`."""
    notes: tuple[str, ...] = ()

    @property
    def reproduced(self) -> bool:
        return self.cause != "unknown"
