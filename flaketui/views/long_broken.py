"""Tests that have been broken for long. Lists fold them, so that they do not hide what is new."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import compress
from operator import not_
from typing import TypeVar

from flaketui.analysis.assess import is_red_for_long
from flaketui.history.history import History
from flaketui.history.selection import Selection, TestRow
from flaketui.model import FOLD_FROM
from flaketui.triage.failures import TriageRow

Row = TypeVar("Row")


def is_long_broken(row: TestRow) -> bool:
    return row.assessment.long_broken


@lru_cache(maxsize=1)
def long_broken_among(selection: Selection) -> frozenset[TestRow]:
    """Remembered, since the explorer folds its list again at each keystroke."""
    return frozenset(filter(is_long_broken, selection.troubled))


def was_long_broken(history: History, row: TriageRow) -> bool:
    """Whether the failing test was already long broken at the time of its run."""
    return row.status == "already-broken" and any(
        is_red_for_long(place, place.row(row.row.key), row.execution.run)
        for place in history.unfiltered.histories
        if place.environment == row.execution.environment
    )


def fold(rows: Iterable[Row], is_old: Callable[[Row], bool]) -> tuple[list[Row], list[Row]]:
    """The rows to show, and the rows to fold."""
    every = list(rows)
    old = list(map(is_old, every))
    if sum(old) < FOLD_FROM:
        return every, []
    return list(compress(every, map(not_, old))), list(compress(every, old))
