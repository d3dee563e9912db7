"""Which incident, if any, accounts for a test's state or for a change in it."""

from bisect import bisect_left
from collections.abc import Iterable

from flaketui.analysis.assess import is_red_for_long
from flaketui.analysis.changes import Change
from flaketui.analysis.incidents import Incident
from flaketui.analysis.verdicts import EnvironmentVerdict
from flaketui.history.selection import TestRow
from flaketui.model import ABSENT, FAILED


def incident_that_broke(row: TestRow) -> Incident | None:
    """None if the test is also broken somewhere for another reason, which must not be hidden."""
    return _if_all(_of_latest_failure(row, place) for place in row.assessment.having("broken"))


def sole_incident(row: TestRow) -> Incident | None:
    """The incident behind a test that has no trouble of its own."""
    found = row.assessment
    if not row.troubled or found.flakes or found.flaky_somewhere:
        return None
    places = (each for each in found.environments if each.failures or each.verdict == "broken")
    return _if_all(_of_latest_failure(row, place) for place in places)


def is_long_broken_apart_from_incidents(row: TestRow) -> bool:
    """A new incident in one environment does not make an old breakage in another one news."""
    found = row.assessment
    own = [each.evidence for each in found.having("broken") if not _of_latest_failure(row, each)]
    old = (is_red_for_long(each.history, each.row) for each in own)
    return found.long_broken or (bool(own) and not found.flaky_somewhere and all(old))


def incident_of_change(row: TestRow, change: Change) -> Incident | None:
    """The incident of the first result after a rise, or of the last result before a fall."""
    if change.kind == "slower" or row.key not in row.history.in_incidents:
        return None

    def incident_in(place: EnvironmentVerdict) -> Incident | None:
        history, trunk = place.evidence.history, place.evidence.trunk
        at = bisect_left(history.order, history.positions[change.at.key])
        rose = change.kind in ("broke", "worse")
        columns = range(at, len(trunk)) if rose else reversed(range(at))
        column = next((each for each in columns if trunk[each] != ABSENT), -1)
        return _in_column(row, place, column)

    places = row.assessment.environments
    return _if_all(incident_in(each) for each in places if each.environment in change.environments)


def _of_latest_failure(row: TestRow, place: EnvironmentVerdict) -> Incident | None:
    if place.verdict == "broken" and place.breakage:
        return _in_column(row, place, place.breakage.columns[-1])
    return _in_column(row, place, place.evidence.history.row(row.key).rfind(FAILED))


def _in_column(row: TestRow, place: EnvironmentVerdict, column: int) -> Incident | None:
    if column < 0:
        return None
    return row.history.incident_of(place.evidence.history.executions[column], row.key)


def _if_all(incidents: Iterable[Incident | None]) -> Incident | None:
    """The largest, provided that every environment has one."""
    found = list(incidents)
    if None in found:
        return None
    return max(filter(None, found), key=lambda each: len(each.tests), default=None)
