"""flaketui quarantine"""

import json
import shlex
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flaketui import runners
from flaketui.cli import options, say
from flaketui.errors import UsageError
from flaketui.history.window import Since
from flaketui.redaction import clean_name
from flaketui.runners.selecting import selectable
from flaketui.times import as_datetime
from flaketui.workspace.project import Project
from flaketui.workspace.quarantine import DEFAULT_DAYS, Quarantined, QuarantineList, last_day
from flaketui.workspace.quarantine_rules import rules_for

if TYPE_CHECKING:
    from flaketui.history.history import History

_SELECTING = [name for name, each in runners.all_runners().items() if each.selects_tests]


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
    """Put TEST on the list, or renew it.

    TEST is an id or a name. A file, a class, a describe block or a function with all its
    parameters is named by its path, as in FILE::CLASS::FUNCTION or 'FILE › BLOCK'.

    \b
    Example:
      flaketui quarantine add 'user login' --expires 14d
      flaketui quarantine add tests/test_rates.py::test_rate
    """
    from flaketui.triage.quarantine import add_named

    entry = add_named(
        options.select(db, since), test, reason and clean_name(reason), _last_day(expires), force,
        ticket and clean_name(ticket),
    )  # fmt: skip
    until = f" until {entry.expires}" if entry.expires else ""
    say(f"Quarantined {entry.name}{until}. Commit {_list().path.name} to share it.")


@command.command()
@click.argument("test")
@options.database
def remove(test: str, db: Path | None) -> None:
    """Take TEST off the list. Name it as for `add`, or by the id that `list` shows.

    \b
    Example:
      flaketui quarantine remove 'user login'
    """
    from flaketui.triage.quarantine import entry_named

    listed = _list()
    entry = entry_named(test, listed.entries, Project.around(Path.cwd()), _history(db))
    listed.remove([entry])
    say(f"Released {entry.name}.")


@command.command("list")
@options.database
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["txt", "json", *_SELECTING]),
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
    entries, today = _list().entries, _today()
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
            options.emit([f"{entry.test.test_id}  {until:<18}  {entry.name}: {why}\n"])
        if not entries:
            say("No test is quarantined. `flaketui export plan` names the candidates.")
    else:
        for entry in entries:
            if entry.expired(today):
                say(f"{entry.name} runs again: its quarantine ended on {entry.expires}.")
        project = Project.around(Path.cwd())
        active = [each for each in entries if not each.expired(today)]
        if project.settings.renames and (history := _history(db)):
            active = history.with_stated_renames(active)
        found = rules_for([e for e in active if e.test.runner in (format_name, None)], project)
        for warning in found.warnings:
            say(warning)
        rules = list(selectable(found.rules, not only, project, say))
        arguments = runners.named(format_name).select_args(rules, not only, say)
        options.emit([shlex.join(arguments), "\n"])


def _json(entry: Quarantined) -> dict[str, object]:
    return {
        "test_id": entry.test.test_id,
        "file": entry.test.file,
        "title": entry.test.title,
        "path": entry.path,
        "group": entry.group,
        "reason": entry.reason,
        "expires": entry.expires and entry.expires.isoformat(),
        "ticket": entry.ticket,
        "expired": entry.expired(_today()),
    }


def _history(db: Path | None) -> "History | None":
    """The list works without a database, as it must in a fresh CI job."""
    return options.open_history(db) if options.database_path(db).exists() else None


def _list() -> QuarantineList:
    return QuarantineList(Project.around(Path.cwd()).root)


def _today() -> date:
    return as_datetime(options.now()).date()


def _last_day(text: str) -> date | None:
    try:
        return last_day(text, _today())
    except ValueError as error:
        raise UsageError(f"--expires: {error}") from None
