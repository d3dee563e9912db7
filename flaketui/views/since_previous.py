"""What changed between the newest run and the one before it."""

from bisect import bisect_left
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
    """They fail now, and their last result there was a pass, or they have none."""
    in_incidents: int
    """How many of those fail only as part of an incident."""
    pass_again: int


def since_previous(selection: Selection) -> SincePrevious | None:
    history = selection.history
    newest = history.newest_run
    if not newest or not (previous := _previous_run(history, newest)):
        return None
    failed, passed = _outcomes(history.executions_in(newest))
    failed_before, passed_before = _outcomes(history.executions_in(previous))
    began: set[int] = set()
    mended: set[int] = set()
    for place in {*failed, *passed}:
        began |= failed[place] & passed_before[place]
        mended |= passed[place] & failed_before[place]
        absent = failed[place] - failed_before[place] - passed_before[place]
        began.update(test for test in absent if not _was_failing(history, test, place, newest))
    shown = selection.by_key.keys()
    began.intersection_update(shown)
    on_their_own = {
        test
        for each in history.executions_in(newest)
        for test in began.intersection(positions(each.marks, FAILED))
        if not history.incident_of(each, test)
    }
    in_incidents = len(began - on_their_own)
    return SincePrevious(newest, previous, len(began), in_incidents, len(mended & shown))


def _was_failing(history: History, test: int, place: Environment, newest: Run) -> bool:
    """A shard that the previous run lost must not make its old failures look new."""
    whole = history.unfiltered
    earlier = (
        marks[: bisect_left(each.order, whole.order[newest.key])]
        for each, marks in whole.rows(test)
        if each.environment == place
    )
    return any(marks.rstrip(b" -").endswith(bytes([FAILED])) for marks in earlier)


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
