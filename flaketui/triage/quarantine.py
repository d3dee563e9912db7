"""The quarantine list beside the history: finding the tests that a person names, and warnings."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

from flaketui.analysis.reasons import reason_for
from flaketui.errors import FlaketuiError
from flaketui.history.history import History
from flaketui.history.selection import Selection, TestRow, named_among
from flaketui.identity.edits import classes_in
from flaketui.identity.stand_ins import is_stand_in
from flaketui.model import full_name
from flaketui.redaction import clean_name
from flaketui.text import TITLE_SEPARATOR, count
from flaketui.workspace.project import Project
from flaketui.workspace.quarantine import Quarantined, group_test
from flaketui.workspace.quarantine_rules import path_for, rules_for

WARNING_DAYS = 7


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
    history = row.history
    path = path or path_for(row.test, history.project, Path.cwd())
    earlier = row.quarantine
    # The test may have been covered by a group, or by the entry for another package's test.
    if earlier and (earlier.group is not None or not _is_in(earlier, path, history.project)):
        earlier = None
    found = row.hunt.summary if row.hunt and row.is_hunted_flake else reason_for(row.assessment)
    reason = reason or (earlier and earlier.reason) or found
    entry = Quarantined(
        row.test, reason, expires, ticket or (earlier.ticket if earlier else None), path
    )
    history.quarantine.add(entry, in_place_of=earlier)
    return entry


def refuse_if_broken(row: TestRow) -> None:
    if row.is_broken and row.hunt and row.hunt.shows_a_flake:
        raise FlaketuiError(
            f"{row.test.title} keeps failing, and its last hunt is older than these failures or "
            f"reproduced another error: run `flaketui hunt {row.test.test_id}` again, "
            "or insist with `flaketui quarantine add --force`"
        )
    if row.is_broken:
        state = (
            "is broken as well as flaky"
            if "flaky" in row.assessment.states
            else "is broken, not flaky"
        )
        raise FlaketuiError(
            f"{row.test.title} {state}, and quarantine would hide that: fix it, "
            "or insist with `flaketui quarantine add --force`"
        )


def _is_in(entry: Quarantined, path: str | None, project: Project) -> bool:
    """It is the entry for this file, or for one that the test has left."""
    return not entry.path or entry.path == path or not project.holds(entry.path, entry.test)


def add_named(
    selection: Selection,
    text: str,
    reason: str | None,
    expires: date | None,
    force: bool,
    ticket: str | None,
) -> Quarantined:
    """A text that starts with a file's path names exactly one test, or else a group of them."""
    history = selection.history
    project = history.project
    if not (place := _place_named(text, project)):
        return quarantine(selection.one(text), reason, expires, force, ticket)
    path, names = place
    file = (project.root / path).resolve()
    rows = [
        row
        for row in selection.tests
        if file in project.real_sources_of(row.test) and not is_stand_in(row.test)
    ]
    for row in rows if names else ():
        if _spaced(*names) == _spaced(*classes_in(row.test, path), row.test.title):
            return quarantine(row, reason, expires, force, ticket, path)

    runner = rows[0].test.runner if rows else None
    entry = Quarantined(group_test(path, names, runner), "", expires, ticket, path, names)
    [rule] = rules_for([entry], project).rules
    rows = [row for row in rows if rule.covers(row.test, [file])]
    if not rows:
        raise FlaketuiError(
            f"no test in this window is in {TITLE_SEPARATOR.join((path, *names))}: "
            "`flaketui export tests --since all` lists them"
        )
    for row in () if force else rows:
        refuse_if_broken(row)
    earlier = next(
        (each for each in history.quarantine.entries if each.is_replaced_by(entry)), None
    )
    flaked = sum(bool(row.assessment.flakes) for row in rows)
    entry = replace(
        entry,
        reason=reason
        or (earlier and earlier.reason)
        or f"{flaked} of its {count(len(rows), 'test')} flaked.",
        ticket=ticket or (earlier.ticket if earlier else None),
    )
    history.quarantine.add(entry)
    return entry


def entry_named(
    text: str, entries: list[Quarantined], project: Project, history: History | None
) -> Quarantined:
    found = []
    if place := _place_named(text, project):
        wanted = _spaced(place[0], *place[1])
        found = [each for each in entries if _spaced(each.name.removesuffix("*")) == wanted]
    if not found:
        named = named_among([each.test for each in entries], text)
        found = [each for each in entries if each.test in named]
    if not found and history:
        covered = [test for test in history.tests.values() if test.test_id in history.quarantined]
        found = [history.quarantined[test.test_id] for test in named_among(covered, text)]
        if group := next((each for each in found if each.group is not None), None):
            raise FlaketuiError(
                f"{text!r} is quarantined as part of {group.name}: release them all with "
                f"`flaketui quarantine remove {group.test.test_id}`"
            )
    if not found:
        raise FlaketuiError(f"no quarantined test matches {text!r}: see `flaketui quarantine list`")
    here = Path.cwd().resolve()
    inside = [each for each in found if (project.root / (each.path or "")).is_relative_to(here)]
    if len(found := list(dict.fromkeys(inside or found))) > 1:
        listed = "".join(f"\n  {each.test.test_id}  {each.name}" for each in found[:10])
        raise FlaketuiError(f"{len(found)} entries match {text!r}: give one's id or name{listed}")
    return found[0]


def _place_named(text: str, project: Project) -> tuple[str, tuple[str, ...]] | None:
    """The file that the text starts with, from the repository's root, and the names after it."""
    # A parameter may hold any of the separators.
    address, bracket, parameters = text.partition("[") if "::" in text else (text, "", "")
    file, *names = re.split("::| › | > ", address)
    if names:
        names[-1] += bracket + parameters
    for folder in (Path.cwd().resolve(), project.root):
        path = Path(os.path.normpath(folder / file))
        if path.is_relative_to(project.root) and os.path.isfile(path):  # noqa: PTH113
            return path.relative_to(project.root).as_posix(), tuple(map(clean_name, names))
    return None


def _spaced(*names: str) -> str:
    """Runners join the names of blocks and tests in different ways."""
    return re.sub(" › | > ", " ", " ".join(names)).strip()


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


def history_warnings(selection: Selection, some_left_out: bool) -> Iterator[str]:
    """`selection` holds the run that was just made, and every shard and suite before it."""
    for test_id, entry in selection.history.quarantined.items():
        name, row = full_name(entry.test), selection.by_id.get(test_id)
        if row and not row.assessment.gone:
            if row.is_broken and row.assessment.failures > 1:
                yield (
                    f"{full_name(row.test)} now always fails, so its quarantine hides a breakage, "
                    "not a flake."
                )
        elif some_left_out or (entry.group is not None and test_id != entry.test.test_id):
            continue
        elif renamed := selection.history.records.by_former_id.get(test_id):
            yield (
                f"{full_name(renamed)} looks like the quarantined {name} under a new name, and is "
                "not excused until you confirm it with `flaketui rename`."
            )
        else:
            yield (
                f"The quarantine entry for {name} matches no test: "
                "follow it with `flaketui rename`, or drop it with `flaketui quarantine remove`."
            )
