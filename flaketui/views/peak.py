"""Whether the trunk's failures stand at their peak. A week can look steady at the top of a rise."""

from collections.abc import Iterable
from typing import NamedTuple

from flaketui.history.selection import Selection
from flaketui.model import FAILED, Run

SAME_WITHIN = 0.1
"""Two figures that differ by less than this share are about the same."""


class RunFailures(NamedTuple):
    run: Run
    failures: int


class Peak(NamedTuple):
    newest: RunFailures
    low: RunFailures
    """The latest run in which failures were about at their lowest."""


def trunk_failures(selection: Selection) -> list[RunFailures]:
    """The failed results of each trunk run, as Runs counts them. Oldest first, without outages."""
    grid = selection.history.grid
    failures: dict[int, int] = {}
    for execution in grid.executions:
        if (marks := selection.marks_in(execution)).strip():
            key = execution.run.key
            failures[key] = failures.get(key, 0) + marks.count(FAILED)
    runs = (run for run in grid.runs if run.key in failures and grid.trunk.includes(run))
    return [RunFailures(run, failures[run.key]) for run in runs]


def peak_among(runs: Iterable[RunFailures]) -> Peak | None:
    """Set if the newest run has about the most failures, and clearly more than some earlier one."""
    if not (ordered := sorted(runs, key=lambda each: each.run.ordered_at)):
        return None
    newest, counts = ordered[-1], [each.failures for each in ordered]
    near_lowest = (1 + SAME_WITHIN) * min(counts)
    # One more failure is no rise, since a single flake would then make a peak.
    if newest.failures < (1 - SAME_WITHIN) * max(counts) or newest.failures <= near_lowest + 1:
        return None
    return Peak(newest, next(each for each in reversed(ordered) if each.failures <= near_lowest))
