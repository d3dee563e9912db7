"""Views with one row for each cause: an incident stands in for the rows that it accounts for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from flaketui.analysis.incidents import Incident
from flaketui.analysis.plan import ACTIONS, Action
from flaketui.history.selection import Selection
from flaketui.model import FOLD_FROM
from flaketui.views.changes import changes
from flaketui.views.incidents import IncidentRow, incident_row, incidents, news_first
from flaketui.views.plan import plan
from flaketui.views.runs import runs


class Cause(NamedTuple):
    about: IncidentRow
    word: str
    """What it is in this view: a kind of change, an action or a state."""
    rows: Sequence[Any] = ()
    """The view's rows that it accounts for."""


class ByCause(NamedTuple):
    causes: list[Cause]
    rows: list[Any]
    """Those that are listed one by one."""


def lists_each_test(selection: Selection) -> bool:
    """Whether the user asked for an incident's tests, or for so few that none need be folded."""
    return selection.names_incident or (selection.narrowed and len(selection.tests) < FOLD_FROM)


def _split(
    selection: Selection, rows: list[Any], always: Iterable[IncidentRow]
) -> tuple[dict[IncidentRow, list[Any]], list[Any]]:
    """The incidents with their rows, and the rows to list. Those in `always` may have no rows."""
    members: dict[Incident | None, list[Any]] = defaultdict(list)
    for row in rows:
        members[row.incident].append(row)
    others = members.pop(None, [])
    named = [incident_row(selection.history, each) for each in members if each]
    ranked = news_first(dict.fromkeys([*always, *named]))
    listed = rows if lists_each_test(selection) else others
    return {each: members[each.incident] for each in ranked}, listed


def changes_by_cause(selection: Selection) -> ByCause:
    """An incident is a change from its first run, before any one test's results can show one."""
    kinds = selection.picked_by.asked_for("change")
    changed = [
        each
        for each in incidents(selection)
        if each.is_news and each.incident.on_trunk and each.incident.kind != "outage"
        if not kinds or _kind_of_change(each.incident) in kinds
    ]
    every = changes(selection)
    members, _ = _split(selection, every, changed)
    causes = []
    for about, own in members.items():
        if about in changed:
            causes.append(Cause(about, _kind_of_change(about.incident), own))
        # A few tests that joined or left an old incident are the news, and not the incident.
        elif len(own) >= FOLD_FROM:
            [(kind, _times)] = Counter(row.change.kind for row in own).most_common(1)
            causes.append(Cause(about, kind, own))
    folded = set() if lists_each_test(selection) else {each.about.incident for each in causes}
    return ByCause(causes, [row for row in every if row.incident not in folded])


def _kind_of_change(incident: Incident) -> str:
    if incident.kind == "wandering":
        return "worse" if incident.open else "better"
    return "broke" if incident.open else "fixed"


def plan_by_cause(selection: Selection) -> ByCause:
    """The tests of an incident that has ended only have to keep passing."""
    unsolved = (each for each in incidents(selection) if each.is_open_on_trunk)
    members, rows = _split(selection, plan(selection), unsolved)
    causes = [
        Cause(each, "fix" if each.incident.open else "watch", own) for each, own in members.items()
    ]
    return ByCause(sorted(causes, key=lambda each: each.word != "fix"), rows)


def count_actions(found: ByCause) -> dict[Action, int]:
    """An incident counts once, however many tests it struck."""
    counts = Counter(each.word for each in found.causes)
    counts.update(row.action for row in found.rows if not row.incident)
    return {action: counts[action] for action in ACTIONS if counts[action]}


def runs_by_cause(selection: Selection) -> ByCause:
    """No run is folded, since a run may have several causes."""
    causes = [Cause(each, each.state) for each in news_first(incidents(selection))]
    return ByCause(causes, runs(selection))
