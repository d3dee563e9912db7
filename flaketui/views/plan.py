"""The quarantine plan."""

from datetime import date
from pathlib import Path
from typing import NamedTuple

from flaketui.analysis.plan import ACTIONS, Action
from flaketui.analysis.reasons import reason_for
from flaketui.errors import FlaketuiError
from flaketui.model import Test
from flaketui.views.selection import Selection, TestRow
from flaketui.views.tests import IDENTITY
from flaketui.views.view import View
from flaketui.workspace.project import Project
from flaketui.workspace.quarantine import Quarantined
from flaketui.workspace.quarantine_rules import path_for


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
        running = {entry for test_id, entry in snapshot.quarantined.items() if test_id in seen}
        entries = (
            each for each in dict.fromkeys(snapshot.quarantined.values()) if each not in running
        )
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
    path: str | None = None,
) -> Quarantined:
    """`path` is the test's file, from the repository's root, where the user has named it."""
    if not force:
        refuse_if_broken(row)
    source = row.snapshot.source
    path = path or path_for(row.test, source.project, Path.cwd())
    earlier = row.quarantine
    # The test may have been covered by a group, or by the entry for another package's test.
    if earlier and (earlier.group is not None or not _is_in(earlier, path, source.project)):
        earlier = None
    reason = reason or (earlier and earlier.reason) or reason_for(row.assessment)
    entry = Quarantined(
        row.test, reason, expires, ticket or (earlier.ticket if earlier else None), path
    )
    source.quarantine.add(entry, in_place_of=earlier)
    return entry


def refuse_if_broken(row: TestRow) -> None:
    if row.assessment.verdict == "broken":
        raise FlaketuiError(
            f"{row.test.title} is broken, not flaky, and quarantine would hide that: fix it, "
            "or insist with `flaketui quarantine add --force`"
        )


def _is_in(entry: Quarantined, path: str | None, project: Project) -> bool:
    """It is the entry for this file, or for one that the test has left."""
    return not entry.path or entry.path == path or not project.holds(entry.path, entry.test)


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
