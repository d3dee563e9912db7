"""The quarantine list against what its tests have been doing."""

from collections.abc import Collection, Iterator
from datetime import date

from flaketui.identity.names import steady
from flaketui.model import Test
from flaketui.text import count
from flaketui.views.selection import Selection, full_name
from flaketui.views.source import Source
from flaketui.workspace.quarantine import Quarantined
from flaketui.workspace.settings import Settings

WARNING_DAYS = 7


def excused_ids(
    entries: Collection[Quarantined], settings: Settings, source: Source | None
) -> dict[str, Quarantined]:
    """Each entry, under every id that is surely its test's.

    That is after a stated rename, or a move that kept the title. A guess from a like title would
    excuse a failure, so it does not count.
    """
    found = {entry.test.test_id: entry for entry in entries}
    for rename in settings.renames:
        if rename.same and rename.old in found:
            found.setdefault(rename.new, found[rename.old])
    for test_id, entry in list(found.items()) if source else ():
        if (present := source and source.present_test(test_id)) and _only_moved(
            entry.test, present
        ):
            found.setdefault(present.test_id, entry)
    return found


def _only_moved(was: Test, now: Test) -> bool:
    return steady(was).title == now.title


def expiry_warnings(entries: Collection[Quarantined], today: date) -> Iterator[str]:
    for entry in entries:
        name = full_name(entry.test)
        if entry.expired(today):
            yield f"The quarantine of {name} ended on {entry.expires}, so its failures count again."
        elif entry.expires and (left := (entry.expires - today).days) <= WARNING_DAYS:
            when = f"in {count(left, 'day')}" if left else "today"
            yield (
                f"The quarantine of {name} ends {when}: "
                "fix it, or renew it with `flaketui quarantine add`."
            )


def history_warnings(selection: Selection, excused: Collection[str]) -> Iterator[str]:
    """`selection` holds the run that was just made, and every shard and suite before it."""
    for test_id, entry in selection.snapshot.quarantined.items():
        name, row = full_name(entry.test), selection.by_id.get(test_id)
        if row is None or row.assessment.gone:
            yield (
                f"The quarantine entry for {name} matches no test: "
                "follow it with `flaketui rename`, or drop it with `flaketui quarantine remove`."
            )
        elif row.assessment.verdict == "broken":
            yield f"{name} now always fails, so its quarantine hides a breakage, not a flake."
        elif test_id not in excused and not entry.expired(selection.snapshot.last_day):
            yield (
                f"{name} looks like a quarantined test under a new title: "
                "confirm it with `flaketui rename`."
            )
