"""The commits to suspect for a test's trouble, or for one failure."""

from flaketui.history.history import History
from flaketui.history.selection import TestRow
from flaketui.model import FAILED, FLAKY, PASSED, Run, SuiteExecution
from flaketui.views.changes import changes_of, commits_between
from flaketui.workspace.git import Commit


def commit_of(run: Run) -> list[Commit]:
    return [Commit(run.commit, run.subject, run.author)] if run.commit else []


def suspects_of_test(row: TestRow) -> list[Commit]:
    """Those of the latest change for the worse, or else of any change."""
    changes = sorted(changes_of(row), key=lambda each: each.run.ordered_at, reverse=True)
    for place in row.assessment.having("broken"):
        # A breakage of one run is too short to be a change, and it is the newest news.
        if place.breakage and len(place.breakage.runs) == 1:
            execution = place.evidence.history.executions[place.breakage.columns[0]]
            return suspects_of_failure(row.history, execution, row.key)
    worse = [each for each in changes if each.change.kind in ("broke", "worse")]
    return next((each.suspects for each in worse or changes), [])


def suspects_of_failure(history: History, execution: SuiteExecution, test: int) -> list[Commit]:
    """Those between the test's last pass in that environment and the failure that followed it.

    Off the trunk, and for a result that did not fail, it is the run's own commit.
    """
    whole, run = history.unfiltered, execution.run
    failed = execution.marks[test : test + 1] == bytes([FAILED])
    if not failed or run.key not in whole.order or not whole.trunk.includes(run):
        return commit_of(run)
    first_failure = run
    for place, marks in whole.rows(test):
        if place.environment != execution.environment:
            continue
        for earlier, mark in zip(reversed(place.runs), reversed(marks), strict=True):
            if whole.order[earlier.key] >= whole.order[run.key] or not whole.trunk.includes(
                earlier
            ):
                continue
            if mark in (PASSED, FLAKY):
                return commits_between(history, earlier, first_failure)
            if mark == FAILED and earlier.key not in history.outages:
                first_failure = earlier
    return []
