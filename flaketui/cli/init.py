"""flaketui init"""

import json
import textwrap
from importlib.resources import files
from pathlib import Path

import click

from flaketui.cli import options, say
from flaketui.errors import FlaketuiError

REPORTER = "flaketui-reporter.cjs"


@click.group("init")
def command() -> None:
    """Set a test runner up to report to flaketui.

    \b
    Example:
      flaketui init playwright
    """


@command.command()
@click.option("--force", is_flag=True, help="Replace a reporter that has been edited, or is older.")
def playwright(force: bool) -> None:
    """Write a small reporter here, and print the line for playwright.config.

    \b
    Example:
      flaketui init playwright
    """
    from flaketui.ingest.ci import variable_names

    names = textwrap.fill(
        json.dumps(variable_names())[1:-1], 100, initial_indent="  ", subsequent_indent="  "
    )
    text = (
        files("flaketui.cli")
        .joinpath(REPORTER)
        .read_text("utf-8")
        .replace("[/* names */]", f"[\n{names},\n]")
    )
    path = Path(REPORTER)
    if path.exists() and path.read_bytes() != text.encode() and not force:
        raise FlaketuiError(f"{path} is there already, and differs: replace it with --force")
    options.emit([text], path)
    say(
        f"Wrote {path}. Commit it, ignore flaketui-results/ and flaketui.db, "
        "and put this in playwright.config:"
    )
    click.echo(f"reporter: [['list'], ['./{REPORTER}']],")
