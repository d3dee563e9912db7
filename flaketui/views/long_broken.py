"""Which failures are old news. Every face folds them, so that they do not bury what is new."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import compress
from operator import not_
from typing import TypeVar

from flaketui.analysis.grid import EnvironmentHistory
from flaketui.model import FAILED, FLAKY, PASSED, Run
from flaketui.text import count
from flaketui.times import DAY
from flaketui.views.selection import Selection, TestRow
from flaketui.views.snapshot import Snapshot
from flaketui.views.triage import TriageRow

Row = TypeVar("Row")
LONG_DAYS, LONG_RUNS = 7, 5
FOLD_FROM = 5
"""Fewer rows than this bury nothing, and stay in view."""


def is_long_broken(row: TestRow) -> bool:
    """It is flaky nowhere, and wherever it is broken it has been so for long."""
    found = row.assessment
    if found.verdict != "broken" or found.having("flaky"):
        return False
    return all(_red_for_long(each.history, row.key) for each in found.having("broken"))


@lru_cache(maxsize=1)
def long_broken_among(selection: Selection) -> frozenset[TestRow]:
    """Remembered, since the explorer folds its list again at each keystroke."""
    return frozenset(filter(is_long_broken, selection.troubled))


def was_long_broken(snapshot: Snapshot, row: TriageRow) -> bool:
    """The same of one failure, as things stood at its run."""
    return row.status == "already-broken" and any(
        _red_for_long(history, row.row.key, row.execution.run)
        for history in snapshot.unfiltered.histories
        if history.environment == row.execution.environment
    )


def fold(rows: Iterable[Row], is_old: Callable[[Row], bool]) -> tuple[list[Row], list[Row]]:
    """The rows to show, and the rows to fold."""
    every = list(rows)
    old = list(map(is_old, every))
    if sum(old) < FOLD_FROM:
        return every, []
    return list(compress(every, map(not_, old))), list(compress(every, old))


def folded(number: int, noun: str = "test") -> str:
    return f"{count(number, noun)} red for {LONG_DAYS} days or more"


def _red_for_long(history: EnvironmentHistory, test: int, until: Run | None = None) -> bool:
    """Its latest trunk results all failed, over at least LONG_RUNS runs and LONG_DAYS days."""
    marks, times = history.row(test), dict[int, int]()
    for column in reversed(range(len(marks))):
        run = history.runs[column]
        if not history.on_trunk[column] or (until and run.ordered_at > until.ordered_at):
            continue
        if marks[column] in (PASSED, FLAKY):
            return False
        if marks[column] == FAILED:
            times[run.key] = run.ordered_at
            newest = next(iter(times.values()))
            if len(times) >= LONG_RUNS and newest - run.ordered_at >= LONG_DAYS * DAY:
                return True
    return False
