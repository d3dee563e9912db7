"""This period against the one before: what flakes cost, and which tests changed their state."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple, get_args
from weakref import WeakKeyDictionary

from flaketui.analysis.incidents import Incident
from flaketui.history.history import History
from flaketui.history.selection import Selection, TestRow
from flaketui.history.window import Since
from flaketui.model import Test
from flaketui.times import DAY, iso
from flaketui.views import incidents
from flaketui.views.attribution import incident_that_broke
from flaketui.views.by_cause import ByCause, Cause, lists_each_test
from flaketui.views.costs import Costs, costs_of
from flaketui.views.tests import IDENTITY
from flaketui.views.view import Json, View, share

Event = Literal["became-flaky", "broke", "fixed", "quarantined", "released"]
EVENTS: tuple[Event, ...] = get_args(Event)
WEEK = 7 * DAY
_periods: WeakKeyDictionary[History, tuple[Selection, Selection]] = WeakKeyDictionary()


class Period(NamedTuple):
    start: int
    end: int
    selection: Selection
    """The tests, judged on what was known at the period's end."""
    costs: Costs

    def having(self, verdict: str) -> list[TestRow]:
        return [row for row in self.selection.troubled if verdict in _states(row)]

    def public(self) -> Json:
        costs = self.costs
        return {
            "start": iso(self.start),
            "end": iso(self.end),
            "builds": costs.builds,
            "red_builds": costs.red_builds,
            "red_by_flakes": costs.red_by_flakes,
            "red_by_flakes_share": share(costs.red_by_flakes, costs.builds),
            "reruns": costs.reruns,
            "lost_ms": costs.lost_ms,
            "attempts_ms": costs.attempts_ms,
            "reruns_ms": costs.reruns_ms,
            "flaky": len(self.having("flaky")),
            "broken": len(self.having("broken")),
        }


class EventRow(NamedTuple):
    event: Event
    test: Test
    owners: tuple[str, ...]
    row: TestRow | None
    """None for a test with no result in the period."""
    lost_ms: int
    incident: Incident | None = None
    """The one that broke the test, or whose end fixed it."""


class OwnerRow(NamedTuple):
    owner: str | None
    flaky: int
    flaky_before: int
    broken: int
    lost_ms: int
    lost_before_ms: int
    events: dict[Event, int]


@dataclass
class _OwnerTotals:
    states: Counter[str] = field(default_factory=Counter)
    states_before: Counter[str] = field(default_factory=Counter)
    lost_ms: int = 0
    lost_before_ms: int = 0
    events: Counter[Event] = field(default_factory=Counter)


class PeriodComparison(NamedTuple):
    now: Period
    before: Period
    events: list[EventRow]
    owners: list[OwnerRow]
    """Costliest first. Empty without CODEOWNERS."""
    quarantine_known: bool
    """False where git cannot say what the quarantine list held before."""
    by_cause: ByCause
    """The period's incidents on the trunk, and the events that none of them accounts for."""

    @property
    def costliest(self) -> list[tuple[TestRow, int]]:
        """With the time that each lost, re-runs included."""
        lost, rows = self.now.costs.by_test, self.now.selection.troubled
        ranked = sorted((row for row in rows if lost.get(row.key)), key=lambda row: -lost[row.key])
        return [(row, lost[row.key]) for row in ranked]

    def public(self) -> Json:
        return {
            "period": self.now.public(),
            "previous": self.before.public(),
            "quarantine_known": self.quarantine_known,
            "costliest": [
                {name: value(row) for name, value in IDENTITY.items()} | {"lost_ms": lost}
                for row, lost in self.costliest[:3]
            ],
            "owners": [each._asdict() for each in self.owners],
            "incidents": [incidents.VIEW.record(each.about) for each in self.by_cause.causes],
        }


def compare(selection: Selection) -> PeriodComparison:
    """The period is the window that was asked for, or else a week."""
    return _compare(selection, frozenset(selection.history.quarantined))


@lru_cache(maxsize=1)
def _compare(selection: Selection, _listed: frozenset[str]) -> PeriodComparison:
    """The quarantine list is in the cache's key, since the explorer can change it."""
    history = selection.history
    start, end = _bounds(history)
    earlier = start - (end + 1 - start), start - 1
    if history not in _periods:
        _periods[history] = _read(history, start, end), _read(history, *earlier)
    current, previous = (
        each.only(row.key for row in each.tests if row.key in selection.by_key)
        if selection.narrowed
        else each
        for each in _periods[history]
    )
    in_ci = any(run.kind == "ci" for each in (current, previous) for run in each.history.runs)
    now = Period(start, end, current, costs_of(current, in_ci))
    before = Period(*earlier, previous, costs_of(previous, in_ci))
    # After a period with no runs, the verdicts to compare with are the last that there were.
    known = previous.whole if previous.history.runs else _read(history, 0, start - 1)
    listed = _quarantine_events(selection, now)
    events = [*_verdict_events(now, known), *(listed or ())]
    events.sort(key=lambda each: (EVENTS.index(each.event), -each.lost_ms))
    owners = _owners(now, before, events) if history.project.has_owners else []
    by_cause = _by_cause(current, events, lists_each_test(selection))
    return PeriodComparison(now, before, events, owners, listed is not None, by_cause)


def _by_cause(current: Selection, events: list[EventRow], lists_each: bool) -> ByCause:
    # By id, since an event may name an incident as it was known in the period before.
    members: dict[str, list[EventRow]] = defaultdict(list)
    for each in events:
        if each.incident:
            members[each.incident.id].append(each)
    history = current.history
    struck = {each.incident for each in incidents.incidents(current) if each.incident.on_trunk}
    named = {
        each.id: each for each in history.all_incidents if each in struck or each.id in members
    }
    rows = incidents.news_first(incidents.incident_row(history, each) for each in named.values())
    return ByCause(
        [Cause(each, each.state, members[each.incident.id]) for each in rows],
        [
            each
            for each in events
            if lists_each or not (each.incident and each.incident.id in named)
        ],
    )


def _bounds(history: History) -> tuple[int, int]:
    """Whole UTC days where it can be, so that two periods hold the same number of nights."""
    window, since = history.window, history.window.since
    length, end = WEEK if since.is_default else since.length, window.end or 0
    if (length or 0) % DAY == 0 and (since.until is None or since.until.time is None):
        end = end // DAY * DAY + DAY - 1
    start = end + 1 - length if length else window.start or 0
    return min(start // DAY * DAY if since.text == "all" else start, end), end


def _read(history: History, start: int, end: int) -> Selection:
    return Selection(history.within(Since.between(start, end), history.scope))


def _states(row: TestRow | None) -> set[str]:
    """A test may be flaky in one environment and broken in another."""
    if row is None or row.assessment.gone:
        return set()
    return {"flaky", "broken"}.intersection(each.verdict for each in row.assessment.environments)


def _verdict_events(now: Period, known: Selection) -> Iterator[EventRow]:
    for row in now.selection.tests:
        earlier = known.by_key.get(row.key)
        found, was = row.assessment, _states(earlier)
        gained, events = _states(row) - was, dict[Event, Incident | None]()
        if "flaky" in gained and found.flakes:
            events["became-flaky"] = None
        # With no history, nothing shows that a test which never passed broke just now.
        if "broken" in gained and (known.tests or found.verdict_class == "regressed"):
            events["broke"] = incident_that_broke(row)
        if earlier and was and found.verdict in ("recovered", "stable") and not found.gone:
            events["fixed"] = None if "flaky" in was else incident_that_broke(earlier)
        for event, incident in events.items():
            lost = now.costs.by_test.get(row.key, 0)
            yield EventRow(event, row.test, row.owners, row, lost, incident)


def _quarantine_events(selection: Selection, now: Period) -> list[EventRow] | None:
    history, window = selection.history, selection.history.window
    first = history.quarantined_at(now.start - 1)
    last = history.quarantined_at(now.end) if window.since.until else history.quarantined
    if first is None or last is None:
        return None
    tests = {test.test_id: test for test in history.tests.values()} if first or last else {}
    moves: dict[Event, list[Test]] = {
        "quarantined": [tests.get(name, e.test) for name, e in last.items() if name not in first],
        "released": [tests.get(name, e.test) for name, e in first.items() if name not in last],
    }
    rows = []
    for event, moved in moves.items():
        for test in moved:
            if not selection.narrowed or test.test_id in selection.by_id:
                row = now.selection.by_id.get(test.test_id)
                lost = now.costs.by_test.get(row.key, 0) if row else 0
                rows.append(EventRow(event, test, history.project.owners_of(test), row, lost))
    return rows


def _owners(now: Period, before: Period, events: list[EventRow]) -> list[OwnerRow]:
    """A test with two owners counts for both."""
    owners: dict[str | None, _OwnerTotals] = defaultdict(_OwnerTotals)
    for row in now.selection.troubled:
        for owner in row.owners or [None]:
            owners[owner].states.update(_states(row))
            owners[owner].lost_ms += now.costs.by_test.get(row.key, 0)
    for row in before.selection.troubled:
        for owner in row.owners or [None]:
            owners[owner].states_before.update(_states(row))
            owners[owner].lost_before_ms += before.costs.by_test.get(row.key, 0)
    for each in events:
        for owner in each.owners or [None]:
            owners[owner].events[each.event] += 1
    rows = [
        OwnerRow(
            owner=owner,
            flaky=total.states["flaky"],
            flaky_before=total.states_before["flaky"],
            broken=total.states["broken"],
            lost_ms=total.lost_ms,
            lost_before_ms=total.lost_before_ms,
            events={event: total.events[event] for event in EVENTS},
        )
        for owner, total in owners.items()
        if total != _OwnerTotals()
    ]
    return sorted(
        rows, key=lambda each: (-each.lost_ms, -each.flaky, each.owner is None, each.owner)
    )


VIEW: View[EventRow] = View(
    "digest",
    lambda selection: compare(selection).events,
    {
        **IDENTITY,
        "event": lambda row: row.event,
        "owners": lambda row: list(row.owners),
        "flakes": lambda row: row.row and len(row.row.assessment.flakes),
        "results": lambda row: row.row and row.row.assessment.results,
        "lost_ms": lambda row: row.lost_ms,
    },
)
