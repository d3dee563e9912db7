"""Screenshots that did not pass: the latest of each, newest first."""

from flaketui.history.selection import Selection
from flaketui.screens import Screen
from flaketui.store.screens import all_screens
from flaketui.times import iso
from flaketui.views.view import View


def screens(selection: Selection) -> list[Screen]:
    """One from `visual compare` has no test, so it is in every window and in no filter."""
    start = selection.history.window.start or 0
    present = {old.test_id: row.test.test_id for row in selection.tests for old in row.former_tests}
    stored = all_screens(selection.history.store)
    found = [
        each
        for each in (
            one._replace(test_id=present.get(one.test_id or "", one.test_id)) for one in stored
        )
        if (each.at >= start and each.test_id in selection.by_id)
        or not (each.test_id or selection.narrowed)
    ]
    return sorted(found, key=lambda each: (-each.at, each.source, each.name))


VIEW: View[Screen] = View(
    "screens",
    screens,
    {
        "name": lambda row: row.name,
        "source": lambda row: row.source,
        "test_id": lambda row: row.test_id,
        "at": lambda row: iso(row.at),
        "status": lambda row: row.verdict,
        "changed_pixels": lambda row: row.changed_pixels,
        "changed_share": lambda row: row.share,
        "note": lambda row: row.note,
    },
)
