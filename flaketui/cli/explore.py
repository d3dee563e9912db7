"""flaketui [explore]"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flaketui.cli import options, say, terminal
from flaketui.errors import FlaketuiError, UsageError
from flaketui.history.window import Since

if TYPE_CHECKING:
    from flaketui.history.cache import Preview
    from flaketui.history.history import History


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
    if len(paths) == 1 and paths[0].is_file() and options.is_database(paths[0], ours=True):
        db, paths = paths[0], ()
    read_preview = None if paths else partial(_read_preview, options.database_path(db), since)
    explore(_opener(paths, db), since, filter_text, theme, ascii_only, read_preview)


def require_terminal(instead: str) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()):
        raise UsageError(f"the explorer needs a terminal: `{instead}` prints the same views")


def explore(
    open_history: Callable[[], "History"],
    since: Since,
    filter_text: str,
    theme: str,
    ascii_only: bool,
    read_preview: Callable[[], "Preview | None"] | None = None,
) -> None:
    from flaketui.tui.app import Explorer, read_keys_as
    from flaketui.tui.loader import DataLoader

    if filter_text:
        from flaketui.history.filters import Filter

        Filter.parse(filter_text)
    if encoding := terminal.legacy_encoding():
        ascii_only = True
        read_keys_as(encoding)
    session = DataLoader(open_history, since, read_preview)
    app = Explorer(session, filter_text, theme=theme, ascii_only=ascii_only, clock=options.now)
    try:
        app.run()
    finally:
        session.close()
    raise click.exceptions.Exit(app.return_code or 0)


def _read_preview(path: Path, since: Since) -> "Preview | None":
    from flaketui.history import cache
    from flaketui.store.database import Store
    from flaketui.workspace.project import Project

    # A database that is missing or locked is left for the full load to deal with.
    with suppress(FlaketuiError), Store.open(path, patience_s=1) as store:
        if cache.covers(since):
            return cache.read_preview(store, Project.around(Path.cwd(), path))
    return None


def _opener(paths: tuple[Path, ...], db: Path | None) -> Callable[[], "History"]:
    from flaketui.store.database import Store

    def history(store: Store, path: Path | None = None) -> "History":
        from flaketui.history.history import History
        from flaketui.workspace.project import Project

        return History(store, Project.around(Path.cwd(), path))

    if paths:
        from flaketui.cli.import_ import run_import
        from flaketui.model import RunMetadata

        store = Store.temporary()
        summary = run_import(lambda: store, [str(path) for path in paths], RunMetadata())
        for name, reason in summary.refused:
            say(f"Refused {name}: {reason}")
        if not summary.imported:
            raise FlaketuiError("there are no results to look at")
        return lambda: history(store)
    path = options.database_path(db)
    if db or path.exists():
        Store.open(path).close()  # a refusal belongs on the command line, not in the explorer
    # With no database yet the explorer opens empty, and a reload finds one made meanwhile.
    return lambda: history(Store.open(path) if path.exists() else Store.temporary(str(path)), path)
