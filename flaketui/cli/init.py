"""flaketui init"""

import json
import textwrap
from pathlib import Path

import click

from flaketui import runners
from flaketui.cli import options, say
from flaketui.errors import FlaketuiError
from flaketui.runners.base import ProjectAdapter


@click.group("init")
def command() -> None:
    """Set a test runner up to report to flaketui, also when `flaketui run` did not start it.

    \b
    Example:
      flaketui init playwright
    """


def _subcommand(name: str, adapter: ProjectAdapter) -> click.Command:
    @click.command(
        name,
        help=f"Write a small adapter here, and print the line for {adapter.config}.\n\n"
        f"\b\nExample:\n  flaketui init {name}",
    )
    @click.option("--force", is_flag=True, help="Replace a file that has been edited, or is older.")
    def write(force: bool) -> None:
        path, text = Path(adapter.file.name), _source_of(adapter.file)
        if path.exists() and path.read_bytes() != text.encode() and not force:
            raise FlaketuiError(f"{path} is there already, and differs: replace it with --force")
        options.emit([text], path)
        say(
            f"Wrote {path}. Commit it, ignore flaketui-results/ and flaketui.db, "
            f"and put this in {adapter.config}:"
        )
        click.echo(adapter.line)

    return write


def _source_of(file: Path) -> str:
    """With the names of the variables that it is to record."""
    from flaketui.ingest.ci import variable_names

    indent = "    " if file.suffix == ".py" else "  "
    names = textwrap.fill(
        json.dumps(variable_names())[1:-1], 100, initial_indent=indent, subsequent_indent=indent
    )
    return file.read_text("utf-8").replace('["NAMES"]', f"[\n{names},\n]")


for _name, _runner in runners.all_runners().items():
    if _runner.project_adapter:
        command.add_command(_subcommand(_name, _runner.project_adapter))
