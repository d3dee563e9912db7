"""This period against the one before: what flakes cost, and which tests changed their state."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, NamedTuple, get_args
from weakref import WeakKeyDictionary

from flaketui.analysis.incidents import Incident
from flaketui.history.history import History
from flaketui.history.selection import Selection, TestRow
from flaketui.history.window import Since
from flaketui.model import FOLD_FROM, Test
from flaketui.times import DAY, iso
from flaketui.views import incidents
from flaketui.views.attribution import incident_that_broke
from flaketui.views.by_cause import ByCause, Cause, lists_each_test
from flaketui.views.changes import ChangeRow, changes_of
from flaketui.views.costs import Costs, costs_of
from flaketui.views.peak import Peak, peak_among, trunk_failures
from flaketui.views.tests import IDENTITY
from flaketui.views.view import Json, View, share

Event = Literal[
    "became-flaky", "broke", "maybe-broke", "new-failing", "fixed", "quarantined", "released"
]
EVENTS: tuple[Event, ...] = get_args(Event)
_CHANGES = ("broke", "fixed")
"""The events that are also kinds of change."""
WEEK = 7 * DAY


class _Windows(NamedTuple):
    period: Selection
    previous: Selection
    earlier_window: Selection
    """The user's window, moved back to end with the previous period."""


_windows: WeakKeyDictionary[History, _Windows] = WeakKeyDictionary()


class Period(NamedTuple):
    start: int
    end: int
    selection: Selection
    """The period's own results."""
    standing: Selection
    """The tests as the leaderboard showed them at the period's end. Verdicts come from these, since
    the period alone would miss a broken test that was skipped for a week."""
    costs: Costs

    @property
    def flaked(self) -> int:
        return sum(bool(row.assessment.flakes) for row in self.selection.troubled)

    @property
    def failures(self) -> int | None:
        """In the period's last run on the trunk."""
        runs = trunk_failures(self.selection)
        return runs[-1].failures if runs else None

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
            "flaky": self.standing.totals.flaky,
            "broken": self.standing.totals.broken,
            "flaked": self.flaked,
            "last_run_failures": self.failures,
        }


class EventRow(NamedTuple):
    event: Event
    test: Test
    owners: tuple[str, ...]
    row: TestRow | None
    """The test over the period alone. None if it has no result there."""
    lost_ms: int
    incident: Incident | None = None
    """The one that broke the test, or whose end fixed it."""
    change: ChangeRow | None = None
    """Its row in Changes, which gives its date and environments."""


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
    peak: Peak | None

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
            "failures_at_peak": self.peak is not None,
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
    if history not in _windows:
        _windows[history] = _read_windows(history, start, end, earlier)
    current, previous, was = (_same_tests(each, selection) for each in _windows[history])
    in_ci = any(run.kind == "ci" for each in (current, previous) for run in each.history.runs)
    now = Period(start, end, current, selection, costs_of(current, in_ci))
    before = Period(*earlier, previous, was, costs_of(previous, in_ci))
    # After a window with no runs, the verdicts to compare with are the last that there were.
    known = was.whole if was.history.runs else _read(history, Since.between(0, start - 1))
    listed = _quarantine_events(selection, now)
    events = [*_verdict_events(now, known), *(listed or ())]
    if kinds := selection.picked_by.asked_for("change"):
        events = [each for each in events if each.event in kinds or each.event not in _CHANGES]
    events.sort(key=lambda each: (EVENTS.index(each.event), -each.lost_ms))
    owners = _owners(now, before, events) if history.project.has_owners else []
    by_cause = _by_cause(current, events, lists_each_test(selection))
    peak = peak_among([*trunk_failures(was), *trunk_failures(selection)])
    return PeriodComparison(now, before, events, owners, listed is not None, by_cause, peak)


def _read_windows(history: History, start: int, end: int, earlier: tuple[int, int]) -> _Windows:
    before, since = Since.between(*earlier), history.window.since
    previous = _read(history, before)
    moved = _read(history, replace(since, until=before.until)) if since.length else previous
    return _Windows(_read(history, Since.between(start, end)), previous, moved)


def _read(history: History, since: Since) -> Selection:
    return Selection(history.within(since, history.scope))


def _same_tests(other: Selection, selection: Selection) -> Selection:
    """The selected tests in another window."""
    if selection is selection.whole:
        return other
    tests = [row for row in other.tests if not selection.narrowed or row.key in selection.by_key]
    return Selection(other.history, tests, other, selection.picked_by)


def _by_cause(current: Selection, events: list[EventRow], lists_each: bool) -> ByCause:
    # By id, since an event may name an incident as it was known in the period before.
    members: dict[str, list[EventRow]] = defaultdict(list)
    for each in events:
        if each.incident:
            members[each.incident.id].append(each)
    history = current.history
    struck = {each.incident for each in incidents.incidents(current) if each.incident.on_trunk}
    named = (each for each in history.all_incidents if each in struck or each.id in members)
    rows = incidents.news_first(incidents.incident_row(history, each) for each in named)
    causes = [Cause(each, each.state, members[each.incident.id]) for each in rows]
    # As in Changes, a few tests that joined or left an old incident are news themselves.
    folded = {
        each.about.incident.id
        for each in causes
        if not lists_each and (each.about.is_news or len(each.rows) >= FOLD_FROM)
    }
    return ByCause(causes, [e for e in events if not (e.incident and e.incident.id in folded)])


def _bounds(history: History) -> tuple[int, int]:
    """Whole UTC days where it can be, so that two periods hold the same number of nights."""
    window, since = history.window, history.window.since
    length, end = WEEK if since.is_default else since.length, window.end or 0
    if (length or 0) % DAY == 0 and (since.until is None or since.until.time is None):
        end = end // DAY * DAY + DAY - 1
    start = end + 1 - length if length else window.start or 0
    return min(start // DAY * DAY if since.text == "all" else start, end), end


def _verdict_events(now: Period, known: Selection) -> Iterator[EventRow]:
    for row in now.standing.tests:
        earlier = known.by_key.get(row.key)
        if row.troubled or (earlier and earlier.troubled):
            in_period, lost = now.selection.by_key.get(row.key), now.costs.by_test.get(row.key, 0)
            for event, incident, change in _events_of(row, earlier, now):
                yield EventRow(event, row.test, row.owners, in_period, lost, incident, change)


def _events_of(
    row: TestRow, earlier: TestRow | None, now: Period
) -> Iterator[tuple[Event, Incident | None, ChangeRow | None]]:
    """What broke or was fixed comes from the test's changes, so that Changes says the same."""
    found, was = row.assessment, earlier.assessment.states if earlier else ()
    latest = {each.change.kind: each for each in changes_of(row)}
    recent = {kind: each for kind, each in latest.items() if each.run.ordered_at >= now.start}
    in_period = now.selection.by_key.get(row.key)
    if found.flaky_somewhere and "flaky" not in was and in_period and in_period.assessment.flakes:
        yield "became-flaky", None, None
    if broke := recent.get("broke"):
        yield "broke", broke.incident, broke
    elif "broken" not in was and (event := _unconfirmed_breakage(row, now)):
        yield event, incident_that_broke(row), None
    if fixed := recent.get("fixed"):
        yield "fixed", fixed.incident, fixed
    elif earlier and {"flaky", "broken"} & set(was) and _is_clean(row) and in_period:
        # A fix takes some passes to show, so its change may lie in the period before.
        incident = None if "flaky" in was else incident_that_broke(earlier)
        yield "fixed", incident, None if "flaky" in was else latest.get("fixed")


def _is_clean(row: TestRow) -> bool:
    return row.assessment.verdict in ("recovered", "stable") and not row.assessment.gone


def _unconfirmed_breakage(row: TestRow, now: Period) -> Event | None:
    """For a test that began to fail in the period, in a way that Changes cannot date."""
    found, whole = row.assessment, row.history.unfiltered
    first = found.broken_since
    if first is None or first.ordered_at < now.start or found.gone:
        return None
    if found.verdict_class == "regressed":
        return "maybe-broke"
    # With no history before the period, nothing shows that a test which never passed is new.
    return "new-failing" if whole.runs[0].ordered_at < now.start else None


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
    for row in now.standing.troubled:
        for owner in row.owners or [None]:
            owners[owner].states.update(_trouble(row))
            owners[owner].lost_ms += now.costs.by_test.get(row.key, 0)
    for row in before.standing.troubled:
        for owner in row.owners or [None]:
            owners[owner].states_before.update(_trouble(row))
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


def _trouble(row: TestRow) -> list[str]:
    return [state for state in row.assessment.states if state in ("flaky", "broken")]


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
        "at": lambda row: row.change and iso(row.change.run.started_at),
    },
)
