"""Better or worse: the digest's period beside the one before it."""

from collections.abc import Callable
from typing import NamedTuple

from flaketui.present import wording
from flaketui.views.digest import WEEK, Period, compare
from flaketui.views.selection import Selection

_NOTABLE = 0.1
"""A figure has moved if it differs by this share of the larger value."""


class Measure(NamedTuple):
    name: str
    now: str
    before: str
    moved: int
    """1 for worse, -1 for better."""


class Outlook(NamedTuple):
    word: str | None
    """None with nothing to compare."""
    now: Period
    before: Period
    measures: list[Measure]

    @property
    def weekly(self) -> bool:
        return self.now.start - self.before.start == WEEK


def _of_builds(red: int, period: Period) -> tuple[float, str]:
    return red / (period.costs.builds or 1), f"{red:,} of {period.costs.builds:,}"


def _lost(period: Period) -> tuple[float, str]:
    each = period.costs.lost_ms // (period.costs.builds or 1)
    return each, wording.duration(each)


def _flaked(period: Period) -> tuple[float, str]:
    tests = sum(bool(row.assessment.flakes) for row in period.selection.troubled)
    return tests, f"{tests:,}"


_MEASURES: dict[str, Callable[[Period], tuple[float, str]]] = {
    "Red builds": lambda period: _of_builds(period.costs.red_builds, period),
    "Red by flakes alone": lambda period: _of_builds(period.costs.red_by_flakes, period),
    "Time lost in each build": _lost,
    "Tests that flaked": _flaked,
}


def outlook_of(selection: Selection) -> Outlook:
    now, before, *_ = compare(selection)
    measures = []
    for name, measure in _MEASURES.items():
        (new, new_text), (old, old_text) = measure(now), measure(before)
        moved = (1 if new > old else -1) if abs(new - old) > _NOTABLE * max(new, old) else 0
        measures.append(Measure(name, new_text, old_text, moved))
    moves = sorted({each.moved for each in measures} - {0})
    words = {(): "About the same as", (-1,): "Better than", (1,): "Worse than"}
    word = words.get(tuple(moves), "Partly better, partly worse than")
    return Outlook(
        word if now.costs.builds and before.costs.builds else None, now, before, measures
    )
