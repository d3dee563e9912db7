"""flaketui quarantine"""

import json
import re
import shlex
from collections.abc import Iterable
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flaketui.cli import options, say
from flaketui.errors import FlaketuiError, UsageError
from flaketui.redaction import clean_name
from flaketui.times import as_datetime, parse_time
from flaketui.views.window import Since
from flaketui.workspace.project import Project
from flaketui.workspace.quarantine import DEFAULT_DAYS, Quarantined, QuarantineList
from flaketui.workspace.selecting import selectable

if TYPE_CHECKING:
    from flaketui.model import Test
    from flaketui.views.source import Source


@click.group("quarantine")
def command() -> None:
    """Keep the team's list of quarantined tests, in flaketui-quarantine.toml.

    `flaketui export plan` says which tests belong on it.

    \b
    Example:
      flaketui quarantine add 'user login' --reason 'races the session cookie'
      flaketui quarantine list --format playwright | xargs npx playwright test
    """


@command.command()
@click.argument("test")
@options.database
@options.since
@click.option("--reason", help="Why. [default: its numbers]")
@click.option(
    "--expires",
    default=f"{DEFAULT_DAYS}d",
    show_default=True,
    metavar="30d|DATE|never",
    help="Its last day in quarantine.",
)
@click.option("--ticket", metavar="ID|URL", help="Where its fix is tracked.")
@click.option("--force", is_flag=True, help="Add it even if it is broken, not flaky.")
def add(
    test: str,
    db: Path | None,
    since: Since,
    reason: str | None,
    expires: str,
    ticket: str | None,
    force: bool,
) -> None:
    """Put TEST (an id or a name) on the list, or renew it.

    \b
    Example:
      flaketui quarantine add 'user login' --expires 14d
    """
    from flaketui.views.plan import quarantine
    from flaketui.views.selection import full_name

    last_day = _last_day(expires)
    row = options.select(db, since).one(test)
    quarantine(row, reason and clean_name(reason), last_day, force, ticket and clean_name(ticket))
    until = f" until {last_day}" if last_day else ""
    say(f"Quarantined {full_name(row.test)}{until}. Commit {_list().path.name} to share it.")


@command.command()
@click.argument("test")
@options.database
def remove(test: str, db: Path | None) -> None:
    """Take TEST (an id or a name) off the list.

    \b
    Example:
      flaketui quarantine remove 'user login'
    """
    from flaketui.views.selection import full_name, named_among, the_only

    listed, source = _list(), _source(db)
    entries = source.quarantined if source else listed.entries
    found = named_among([entry.test for entry in entries.values()], test) or named_among(
        [entry.test for entry in listed.entries.values()], test
    )
    if not found:
        raise FlaketuiError(f"no quarantined test matches {test!r}: see `flaketui quarantine list`")
    released = the_only(found, test)
    listed.remove(source.ids_of(released) if source else [released.test_id])
    say(f"Released {full_name(released)}.")


@command.command("list")
@options.database
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["txt", "json", "playwright", "pytest"]),
    default="txt",
    help="A runner's name prints its arguments, quoted for xargs or eval.",
)
@click.option(
    "--only", is_flag=True, help="Arguments that run only these tests, not all the others."
)
def list_(db: Path | None, format_name: str, only: bool) -> None:
    """Print the list, or the arguments that leave its tests out. Expired entries run again.

    \b
    Example:
      flaketui quarantine list --format pytest | xargs pytest
      flaketui quarantine list --format playwright --only | xargs npx playwright test
    """
    from flaketui.views.selection import full_name

    source, listed = _source(db), _list().entries
    entries = list((source.quarantined if source else listed).values())
    today = _today()
    if format_name == "json":
        options.emit(
            [json.dumps({"view": "quarantine", "rows": [_json(each) for each in entries]}), "\n"]
        )
    elif format_name == "txt":
        for entry in entries:
            until = (
                f"{'expired' if entry.expired(today) else 'until'} {entry.expires}"
                if entry.expires
                else "no end"
            )
            why = entry.reason + (f" ({entry.ticket})" if entry.ticket else "")
            options.emit([f"{entry.test.test_id}  {until:<18}  {full_name(entry.test)}: {why}\n"])
        if not entries:
            say("No test is quarantined. `flaketui export plan` names the candidates.")
    else:
        for entry in entries:
            if entry.expired(today):
                say(f"{full_name(entry.test)} runs again: its quarantine ended on {entry.expires}.")
        project = Project.around(Path.cwd())

        def active(entries: Iterable[Quarantined]) -> list["Test"]:
            return [
                each.test
                for each in entries
                if not each.expired(today) and each.test.runner in (format_name, None)
            ]

        tests, notes = selectable(active(entries), only, project)
        if not only:
            # A branch from before a move still has the test under the name that the list gives.
            former = selectable(active(listed.values()), only, project).tests
            tests = list({test.test_id: test for test in (*former, *tests)}.values())
        for note in notes:
            say(note)
        options.emit([shlex.join(_arguments(format_name, tests, only, project)), "\n"])


def _arguments(runner: str, tests: list["Test"], only: bool, project: Project) -> list[str]:
    from flaketui.runners import playwright_selection, pytest_selection

    # Given no argument, macOS's xargs runs nothing and exits 0.
    if runner == "playwright":
        return playwright_selection.arguments(tests, only) or ["--grep-invert", "/(?!)/"]
    if not tests:
        # Selecting no test would make pytest exit 5.
        return ["--collect-only", "-qq"] if only else ["--deselect=nothing-is-quarantined"]
    return pytest_selection.arguments(tests, only, project)


def _json(entry: Quarantined) -> dict[str, object]:
    return {
        "test_id": entry.test.test_id,
        "file": entry.test.file,
        "title": entry.test.title,
        "reason": entry.reason,
        "expires": entry.expires and entry.expires.isoformat(),
        "ticket": entry.ticket,
        "expired": entry.expired(_today()),
    }


def _source(db: Path | None) -> "Source | None":
    """With a database, entries follow the tests that have moved. The list works without one."""
    return options.open_source(db) if options.database_path(db).exists() else None


def _list() -> QuarantineList:
    return QuarantineList(Project.around(Path.cwd()).root)


def _today() -> date:
    return as_datetime(options.now()).date()


def _last_day(text: str) -> date | None:
    if text.lower() == "never":
        return None
    if match := re.fullmatch(r"(\d{1,4})([dw])", text.lower()):
        return _today() + timedelta(days=int(match[1]) * (7 if match[2] == "w" else 1))
    try:
        return as_datetime(parse_time(text)).date()
    except ValueError as error:
        raise UsageError(f"--expires: {error}: write 14d, 2026-03-01 or never") from None
