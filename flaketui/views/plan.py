"""The quarantine plan."""

from datetime import date
from typing import NamedTuple

from flaketui.analysis.plan import ACTIONS, Action
from flaketui.analysis.reasons import reason_for
from flaketui.errors import FlaketuiError
from flaketui.model import Test
from flaketui.views.selection import Selection, TestRow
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


def plan(selection: Selection) -> list[PlanRow]:
    snapshot = selection.snapshot
    rows = [
        PlanRow(row.test, row, advice.action, advice.reason, row.quarantine)
        for row in selection.tests
        if (advice := row.advice)
    ]
    if not selection.narrowed:
        seen = {row.test.test_id for row in selection.tests}
        unseen = "Quarantined, with no result in this window: run it in a job of its own."
        entries = (each for each in snapshot.quarantined.values() if each.test.test_id not in seen)
        rows += [PlanRow(entry.test, None, "watch", unseen, entry) for entry in entries]
    rows = [
        each._replace(reason=f"{each.reason} Its quarantine ended on {each.entry.expires}.")
        if each.entry and each.entry.expired(snapshot.last_day)
        else each
        for each in rows
    ]
    return sorted(rows, key=lambda each: ACTIONS.index(each.action))


def quarantine(
    row: TestRow,
    reason: str | None,
    expires: date | None,
    force: bool = False,
    ticket: str | None = None,
) -> None:
    if row.assessment.verdict == "broken" and not force:
        raise FlaketuiError(
            f"{row.test.title} is broken, not flaky, and quarantine would hide that: fix it, "
            "or insist with `flaketui quarantine add --force`"
        )
    reason = reason or (row.quarantine and row.quarantine.reason) or reason_for(row.assessment)
    ticket = ticket or (row.quarantine.ticket if row.quarantine else None)
    row.snapshot.source.quarantine.add(Quarantined(row.test, reason, expires, ticket))


VIEW: View[PlanRow] = View(
    "plan",
    plan,
    {
        **IDENTITY,
        "action": lambda row: row.action,
        "reason": lambda row: row.reason,
        "quarantined": lambda row: row.entry is not None,
        "expires": lambda row: row.entry and row.entry.expires and row.entry.expires.isoformat(),
        "owners": lambda row: list(row.row.owners) if row.row else [],
    },
)
