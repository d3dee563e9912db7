"""flaketui [explore]"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flaketui.cli import options, say, terminal
from flaketui.errors import FlaketuiError, UsageError
from flaketui.views.window import Since

if TYPE_CHECKING:
    from flaketui.views.source import Source


def look_options(command: options.Command) -> options.Command:
    theme = click.option(
        "--theme",
        type=click.Choice(["dark", "light", "terminal"]),
        default="dark",
        envvar="FLAKETUI_THEME",
        show_envvar=True,
        help="The colours. `terminal` uses the terminal's own.",
    )
    ascii_only = click.option(
        "--ascii",
        "ascii_only",
        is_flag=True,
        help="Draw with ASCII alone, as is done unasked where the terminal lacks UTF-8.",
    )
    return options.since(options.filter_(theme(ascii_only(command))))


@click.command("explore")
@click.argument(
    "paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, path_type=Path)
)
@options.database
@look_options
def command(
    paths: tuple[Path, ...],
    db: Path | None,
    since: Since,
    filter_text: str,
    theme: str,
    ascii_only: bool,
) -> None:
    """Open the explorer. Press ? in it for the keys.

    A PATH is a database, or reports to look at without keeping them.

    \b
    Example:
      flaketui
      flaketui test-results/ --filter browser:webkit
    """
    require_terminal("flaketui export")
    explore(_opener(paths, db), since, filter_text, theme, ascii_only)


def require_terminal(instead: str) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()):
        raise UsageError(f"the explorer needs a terminal: `{instead}` prints the same views")


def explore(
    open_source: Callable[[], "Source"],
    since: Since,
    filter_text: str,
    theme: str,
    ascii_only: bool,
) -> None:
    from flaketui.tui.app import Explorer, read_keys_as
    from flaketui.tui.loader import DataLoader

    if filter_text:
        from flaketui.views.filters import Filter

        Filter.parse(filter_text)
    if encoding := terminal.legacy_encoding():
        ascii_only = True
        read_keys_as(encoding)
    session = DataLoader(open_source, since)
    app = Explorer(session, filter_text, theme=theme, ascii_only=ascii_only, clock=options.now)
    try:
        app.run()
    finally:
        session.close()
    raise click.exceptions.Exit(app.return_code or 0)


def _opener(paths: tuple[Path, ...], db: Path | None) -> Callable[[], "Source"]:
    from flaketui.store.database import Store

    def source(store: Store, path: Path | None = None) -> "Source":
        from flaketui.views.source import Source
        from flaketui.workspace.project import Project

        return Source(store, Project.around(Path.cwd(), path))

    if len(paths) == 1 and paths[0].is_file() and options.is_database(paths[0], ours=True):
        db, paths = paths[0], paths[1:]
    if paths:
        from flaketui.cli.import_ import run_import
        from flaketui.model import RunMetadata

        store = Store.temporary()
        tally = run_import(lambda: store, [str(path) for path in paths], RunMetadata())
        for name, reason in tally.refused:
            say(f"Refused {name}: {reason}")
        if not tally.imported:
            raise FlaketuiError("there are no results to look at")
        return lambda: source(store)
    path = options.database_path(db)
    if db or path.exists():
        Store.open(path).close()  # a refusal belongs on the command line, not in the explorer
    # With no database yet the explorer opens empty, and a reload finds one made meanwhile.
    return lambda: source(Store.open(path) if path.exists() else Store.temporary(str(path)), path)
