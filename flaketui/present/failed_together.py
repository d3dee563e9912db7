"""A run's failures that belong to incidents, with a row for each incident."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from flaketui.analysis.incidents import Incident
from flaketui.history.history import History
from flaketui.text import count
from flaketui.triage.excuses import Status
from flaketui.triage.failures import STATUSES, TriageRow
from flaketui.views.incidents import IncidentRow

STATUS_WORDS: dict[Status, str] = {
    "new": "new",
    "known-flaky": "known flaky",
    "already-broken": "already broken",
    "outage": "in an outage",
}


class FailedTogether(NamedTuple):
    incident: IncidentRow
    failures: list[TriageRow]
    """The most urgent comes first, and supplies the row's status and cause."""

    @property
    def counts(self) -> str:
        """Such as "2,904 failures in this run: 2,792 new, 112 already broken"."""
        statuses = Counter(row.status for row in self.failures)
        parts = (f"{statuses[each]:,} {STATUS_WORDS[each]}" for each in STATUSES if statuses[each])
        return f"{count(len(self.failures), 'failure')} in this run: {', '.join(parts)}"


def by_incident(
    history: History, rows: Iterable[TriageRow]
) -> tuple[list[FailedTogether], list[TriageRow]]:
    """The incidents, those with new failures first and then the largest; and the other failures."""
    members: dict[Incident, list[TriageRow]] = defaultdict(list)
    others: list[TriageRow] = []
    for row in rows:
        (members[row.incident] if row.incident else others).append(row)
    groups = [FailedTogether(IncidentRow(history, each), own) for each, own in members.items()]
    groups.sort(key=lambda each: (each.failures[0].status != "new", -len(each.failures)))
    return groups, others
