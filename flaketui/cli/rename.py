"""flaketui rename"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flaketui.cli import options, say
from flaketui.errors import FlaketuiError

if TYPE_CHECKING:
    from flaketui.history.history import History
    from flaketui.model import Test
    from flaketui.workspace.quarantine import Quarantined


@click.command("rename")
@click.argument("old")
@click.argument("new")
@options.database
@click.option("--apart", is_flag=True, help="Say instead that they are two different tests.")
def command(old: str, new: str, db: Path | None, apart: bool) -> None:
    """Record in flaketui.toml that the test OLD is now NEW, so that its history follows.

    Each is an id or a name. A NEW that has not run yet is a pytest node id, or `file › title`.

    \b
    Example:
      flaketui rename 'pays by card' 'checks out with a saved card'
      flaketui rename 63dbf679bef5 tests/test_cart.py::test_total
    """
    from flaketui.history.selection import named_among, the_only
    from flaketui.model import full_name
    from flaketui.workspace import settings
    from flaketui.workspace.quarantine_rules import path_for

    history = options.open_history(db)
    keys = {test: key for key, test in history.records.stored_tests.items()}
    if not (found := named_among(list(keys), old)):
        raise FlaketuiError(
            f"no test matches {old!r}: `flaketui export tests --since all` lists them"
        )
    was = the_only(found, old)
    others = named_among([each for each in keys if each != was], new)
    now = the_only(others, new) if others else _not_yet_run(new, was)
    if not apart and now in keys and history.records.presence.ran_together(keys[was], keys[now]):
        raise FlaketuiError(
            f"{full_name(was)} and {full_name(now)} have both run in one run, so they are two "
            "tests: check the names"
        )
    rename = settings.Rename(was.test_id, now.test_id, same=not apart)
    settings.add_rename(history.project.root, rename, full_name(was), full_name(now))
    # CI may read the list with no database at hand, so the entry itself takes the new name.
    if entry := None if apart else _entry_of(was, history):
        folder = (history.project.root / entry.path).parent if entry.path else Path.cwd()
        path = path_for(now, history.project, folder)
        history.quarantine.add(replace(entry, test=now, path=path), in_place_of=entry)
        say(f"Its quarantine entry follows. Commit {history.quarantine.path.name} too.")
    verb = "is not" if apart else "is now"
    waiting = "" if now in keys else ", which has not run yet"
    say(
        f"{full_name(was)} {verb} {full_name(now)}{waiting}. "
        f"Commit {settings.FILE_NAME} to share it."
    )


def _entry_of(test: "Test", history: "History") -> "Quarantined | None":
    """Where packages each list a test of this name, the one whose file no longer has it."""
    entries = [each for each in history.quarantine.entries if each.test.test_id == test.test_id]
    left = (each for each in entries if not history.project.holds(each.path or "", test))
    return next(left, entries[0] if entries else None)


def _not_yet_run(name: str, was: "Test") -> "Test":
    from flaketui.model import Test
    from flaketui.text import TITLE_SEPARATOR

    if ".py::" in name:
        node, bracket, parameters = name.partition("[")
        *owner, title = node.replace(".py::", "::").replace("/", ".").split("::")
        return Test.named(".".join(owner), title + bracket + parameters, was.runner)
    file, _, title = name.partition(TITLE_SEPARATOR)
    if not title:
        raise FlaketuiError(
            f"no other test matches {name!r}: if it has not run yet, give its pytest node id, "
            f"or 'file{TITLE_SEPARATOR}title'"
        )
    return Test.named(file, title, was.runner)
