"""The kinds of race, and whose each one is to fix."""

from dataclasses import dataclass
from typing import Literal

from flaketui.trace_timeline import Request
from flaketui.triage.causes.case import Label
from flaketui.triage.comparison import Event

Kind = Literal[
    "overlay", "not_ready", "stale_response", "fixed_sleep", "no_wait", "rerender", "shared_state"
]
# A user can meet these two as well, so waiting longer in the test would only hide them.
_THE_PRODUCTS: tuple[Kind, ...] = ("stale_response", "rerender")


@dataclass(frozen=True, slots=True)
class Diagnosis:
    kind: Kind
    evidence: str
    fix: str
    place: str = ""
    """The file and line in the test."""
    event: Event | None = None
    """What shows it in the failing timeline."""
    direct: bool = True
    """The mechanism was seen. Otherwise it is only the likeliest reason for a flake."""
    by_handle: bool = False
    """The test held on to an element, which any redraw may replace."""

    @property
    def label(self) -> Label:
        return "actual_bug" if self.kind in _THE_PRODUCTS and not self.by_handle else "test_defect"

    @property
    def request(self) -> Request | None:
        """The request whose delay should bring the failure about."""
        late = None if self.kind == "shared_state" else self.event
        return late if isinstance(late, Request) else None
