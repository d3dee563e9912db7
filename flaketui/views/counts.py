"""Results counted by anything that an execution has: its browser, its day, its run."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from flaketui.history.selection import Selection
from flaketui.model import FAILED, FLAKY, PASSED, SKIPPED, SuiteExecution
from flaketui.views.view import share

Key = TypeVar("Key", bound=Hashable)


@dataclass(slots=True)
class Counts:
    passed: int = 0
    flaky: int = 0
    failed: int = 0
    skipped: int = 0
    flakes: int = 0
    """Flake events: the flaky results, and the failed ones that were flakes."""

    @property
    def results(self) -> int:
        return self.passed + self.flaky + self.failed

    @property
    def bad(self) -> int:
        return self.flaky + self.failed

    @property
    def pass_rate(self) -> float | None:
        return share(self.passed + self.flaky, self.results)


def count_by(
    selection: Selection,
    executions: Iterable[SuiteExecution],
    key_of: Callable[[SuiteExecution], Key],
    with_implied: bool = True,
) -> dict[Key, Counts]:
    """A hook's implied pass counts towards its rate, but is not among what a run reported."""
    totals: dict[Key, Counts] = defaultdict(Counts)
    for execution in executions:
        marks = selection.marks_in(execution)
        if marks.strip():
            counts = totals[key_of(execution)]
            counts.passed += marks.count(PASSED)
            if not with_implied:
                counts.passed -= sum(key in selection.by_key for key in execution.implied)
            counts.flaky += marks.count(FLAKY)
            counts.failed += marks.count(FAILED)
            counts.skipped += marks.count(SKIPPED)
    for row in selection.tests:
        for flake in row.assessment.flakes:
            totals[key_of(flake.execution)].flakes += 1
    return dict(totals)
