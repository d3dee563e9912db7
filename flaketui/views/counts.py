"""Results counted by anything that a lane has: its browser, its day, its run."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from flaketui.model import FAILED, FLAKY, PASSED, SKIPPED, Lane
from flaketui.views.selection import Selection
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
    selection: Selection, lanes: Iterable[Lane], key_of: Callable[[Lane], Key]
) -> dict[Key, Counts]:
    totals: dict[Key, Counts] = defaultdict(Counts)
    for lane in lanes:
        marks = selection.marks_in(lane)
        if marks.strip():
            counts = totals[key_of(lane)]
            counts.passed += marks.count(PASSED)
            counts.flaky += marks.count(FLAKY)
            counts.failed += marks.count(FAILED)
            counts.skipped += marks.count(SKIPPED)
    for row in selection.tests:
        for flake in row.found.flakes:
            totals[key_of(flake.lane)].flakes += 1
    return dict(totals)
