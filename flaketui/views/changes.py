"""Changes in failure rate and in speed, newest first, with the commits to suspect."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from flaketui.analysis.changes import Change
from flaketui.analysis.incidents import Incident
from flaketui.analysis.reasons import named_environments
from flaketui.history.history import History
from flaketui.history.selection import Selection, TestRow
from flaketui.model import Run, Test, same_commit
from flaketui.times import iso
from flaketui.views.attribution import incident_of_change
from flaketui.views.tests import IDENTITY
from flaketui.views.view import Json, View, share
from flaketui.workspace.git import Commit


@dataclass
class ChangeRow:
    row: TestRow
    change: Change

    @property
    def test(self) -> Test:
        return self.row.test

    @property
    def run(self) -> Run:
        return self.change.at

    @property
    def where(self) -> str:
        """Such as " on webkit", or empty if the change is in every environment."""
        assessment, changed = self.row.assessment, self.change.environments
        places = [each for each in assessment.environments if each.environment in changed]
        return named_environments(assessment, places)

    @cached_property
    def incident(self) -> Incident | None:
        return incident_of_change(self.row, self.change)

    @cached_property
    def suspects(self) -> list[Commit]:
        """Oldest first. Git adds the commits that no run tested."""
        return commits_between(self.row.history, self.change.last_before, self.change.first_after)


def commits_between(history: History, good: Run, bad: Run) -> list[Commit]:
    """Those after the one run's, up to the other's."""
    # From all runs, since one that the filter or the window hides still names its commit.
    whole, trunk = history.unfiltered, history.grid.trunk
    between = whole.runs[whole.order[good.key] + 1 : whole.order[bad.key] + 1]
    later = [run for run in between if trunk.includes(run) and not run.dirty]
    tested = {
        run.commit: Commit(run.commit, run.subject, run.author)
        for run in later
        if run.commit and not (good.commit and same_commit(run.commit, good.commit))
    }
    if tested and good.commit and later[-1].commit:
        commits = history.project.commits_between(good.commit, later[-1].commit)
        return commits or list(tested.values())
    return list(tested.values())


def suspects_json(commits: list[Commit]) -> list[Json]:
    return [{"commit": each.id, "subject": each.subject, "author": each.author} for each in commits]


def changes_of(row: TestRow) -> list[ChangeRow]:
    return [ChangeRow(row, change) for change in row.changes]


def changes(selection: Selection) -> list[ChangeRow]:
    kinds = selection.picked_by.asked_for("change")
    found = [
        ChangeRow(row, change)
        for row in selection.tests
        for change in row.all_changes
        if not kinds or change.kind in kinds
    ]
    return sorted(found, key=lambda each: -selection.history.grid.order[each.run.key])


def _size(row: ChangeRow) -> float:
    """The step in the failure rate. For a slowdown, the share of the new duration that is new."""
    if durations := row.change.durations_ms:
        return 1 - durations[0] / durations[1]
    return abs((share(*row.change.after) or 0) - (share(*row.change.before) or 0))


_WORST_FIRST = ("broke", "worse", "slower", "better", "fixed")
# Keys for a stable sort, so that rows which tie stay newest first.
SORT_KEYS: dict[str, Callable[[ChangeRow], float | str]] = {
    "newest": lambda _: 0,
    "kind": lambda row: _WORST_FIRST.index(row.change.kind),
    "size": lambda row: -_size(row),
    "name": lambda row: row.row.searchable,
}

VIEW: View[ChangeRow] = View(
    "changes",
    changes,
    {
        **IDENTITY,
        "kind": lambda row: row.change.kind,
        "rate_before": lambda row: share(*row.change.before),
        "rate_after": lambda row: share(*row.change.after),
        "at": lambda row: iso(row.run.started_at),
        "commits": lambda row: [commit.id for commit in row.suspects],
        "suspects": lambda row: suspects_json(row.suspects),
        "probability": lambda row: round(row.change.probability, 3),
        "environments": lambda row: [each.label for each in row.change.environments if each.label],
        "results_before": lambda row: row.change.before[1],
        "results_after": lambda row: row.change.after[1],
        "duration_before_ms": lambda row: row.change.durations_ms and row.change.durations_ms[0],
        "duration_after_ms": lambda row: row.change.durations_ms and row.change.durations_ms[1],
        "incident": lambda row: row.incident and row.incident.id,
    },
)
