"""The quarantine plan."""

from typing import NamedTuple

from flaketui.analysis.incidents import Incident
from flaketui.analysis.plan import ACTIONS, Action
from flaketui.history.selection import Selection, TestRow
from flaketui.model import Test
from flaketui.views.attribution import incident_that_broke
from flaketui.views.tests import IDENTITY
from flaketui.views.view import View
from flaketui.workspace.quarantine import Quarantined


class PlanRow(NamedTuple):
    test: Test
    row: TestRow | None
    """None for a quarantined test with no result in the window."""
    action: Action
    reason: str
    entry: Quarantined | None
    incident: Incident | None = None
    """Set if fixing that incident is all that there is to do."""

    @property
    def quarantined(self) -> bool:
        return self.entry is not None


def _incident(row: TestRow) -> Incident | None:
    if not row.is_broken or row.assessment.flaky_somewhere or row.quarantine:
        return None
    return incident_that_broke(row)


def plan(selection: Selection) -> list[PlanRow]:
    history = selection.history
    rows = [
        PlanRow(row.test, row, advice.action, advice.reason, row.quarantine, _incident(row))
        for row in selection.tests
        if (advice := row.advice)
    ]
    if not selection.narrowed:
        seen = {row.test.test_id for row in selection.tests}
        unseen = "Quarantined, with no result in this window: run it in a job of its own."
        running = {entry for test_id, entry in history.quarantined.items() if test_id in seen}
        entries = (
            each for each in dict.fromkeys(history.quarantined.values()) if each not in running
        )
        rows += [PlanRow(entry.test, None, "watch", unseen, entry) for entry in entries]
    rows = [
        each._replace(reason=f"{each.reason} Its quarantine ended on {each.entry.expires}.")
        if each.entry and each.entry.expired(history.last_day)
        else each
        for each in rows
    ]
    return sorted(rows, key=lambda each: ACTIONS.index(each.action))


VIEW: View[PlanRow] = View(
    "plan",
    plan,
    {
        **IDENTITY,
        "action": lambda row: row.action,
        "reason": lambda row: row.reason,
        "quarantined": lambda row: row.quarantined,
        "expires": lambda row: row.entry and row.entry.expires and row.entry.expires.isoformat(),
        "owners": lambda row: list(row.row.owners) if row.row else [],
        "incident": lambda row: row.incident and row.incident.id,
        "hunt": lambda row: row.row and row.row.hunt and row.row.hunt.public(),
    },
)
