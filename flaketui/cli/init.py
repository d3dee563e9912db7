"""flaketui init"""

from pathlib import Path

import click

from flaketui.cli import options, say
from flaketui.errors import FlaketuiError
from flaketui.runners import plugins

_force = click.option(
    "--force", is_flag=True, help="Replace a file that has been edited, or is older."
)


@click.group("init")
def command() -> None:
    """Set a test runner up to report to flaketui.

    \b
    Example:
      flaketui init playwright
    """


@command.command()
@_force
def playwright(force: bool) -> None:
    """Write a small reporter here, and print the line for playwright.config.

    \b
    Example:
      flaketui init playwright
    """
    _write(plugins.PLAYWRIGHT_REPORTER, force, "playwright.config")
    click.echo(f"reporter: [['list'], ['./{plugins.PLAYWRIGHT_REPORTER}']],")


@command.command()
@_force
def pytest(force: bool) -> None:
    """Write a small plugin here, and print the line for conftest.py.

    \b
    Example:
      flaketui init pytest
    """
    _write(plugins.PYTEST_PLUGIN, force, "a conftest.py beside it")
    click.echo(f'pytest_plugins = ["{Path(plugins.PYTEST_PLUGIN).stem}"]')


def _write(name: str, force: bool, config: str) -> None:
    from flaketui.ingest.ci import variable_names

    path, text = Path(name), plugins.source_of(name, variable_names())
    if path.exists() and path.read_bytes() != text.encode() and not force:
        raise FlaketuiError(f"{path} is there already, and differs: replace it with --force")
    options.emit([text], path)
    say(
        f"Wrote {path}. Commit it, ignore flaketui-results/ and flaketui.db, "
        f"and put this in {config}:"
    )
