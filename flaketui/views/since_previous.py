"""What changed between the newest run and the one before it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from flaketui.analysis.grid import positions
from flaketui.history.history import History
from flaketui.history.selection import Selection
from flaketui.model import FAILED, FLAKY, PASSED, Environment, Run, SuiteExecution


class SincePrevious(NamedTuple):
    """The counts are of tests, each compared in the same environment."""

    newest: Run
    previous: Run
    began_failing: int
    pass_again: int
    first_seen_failing: int
    """They fail now, and did not run there before."""


def since_previous(selection: Selection) -> SincePrevious | None:
    history = selection.history
    newest = history.newest_run
    if not newest or not (previous := _previous_run(history, newest)):
        return None
    failed, passed = _outcomes(history.executions_in(newest))
    failed_before, passed_before = _outcomes(history.executions_in(previous))
    began: set[int] = set()
    mended: set[int] = set()
    unseen: set[int] = set()
    for place in {*failed, *passed}:
        began |= failed[place] & passed_before[place]
        mended |= passed[place] & failed_before[place]
        unseen |= failed[place] - failed_before[place] - passed_before[place]
    shown = selection.by_key.keys()
    counts = (len(tests & shown) for tests in (began, mended, unseen - began))
    return SincePrevious(newest, previous, *counts)


def _previous_run(history: History, newest: Run) -> Run | None:
    """The latest full run of the same branch, or else of the trunk, in a shared environment."""
    trunk = history.grid.trunk
    places = {each.environment for each in history.executions_in(newest)}
    earlier = [
        run
        for run in reversed(history.runs[: history.runs.index(newest)])
        if run.key not in trunk.burn_ins
        and any(not places or each.environment in places for each in history.executions_in(run))
    ]
    same_branch = (run for run in earlier if run.branch == newest.branch)
    return next(same_branch, None) or next(filter(trunk.includes, earlier), None)


_TestsByPlace = defaultdict[Environment, set[int]]


def _outcomes(executions: Iterable[SuiteExecution]) -> tuple[_TestsByPlace, _TestsByPlace]:
    """The tests that failed, and those that only passed, with or without a retry."""
    failed: _TestsByPlace = defaultdict(set)
    passed: _TestsByPlace = defaultdict(set)
    for each in executions:
        failed[each.environment].update(positions(each.marks, FAILED))
        passed[each.environment].update(positions(each.marks, PASSED), positions(each.marks, FLAKY))
    for place, tests in passed.items():
        tests -= failed[place]
    return failed, passed
