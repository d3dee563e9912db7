"""Options that several commands share, and what they open."""

import os
import shlex
import sys
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from flaketui.cli import say, terminal
from flaketui.errors import FlaketuiError
from flaketui.files import replace_file
from flaketui.history.window import Since, Until

if TYPE_CHECKING:
    from flaketui.anonymity.rewriter import Rewriter
    from flaketui.history.history import History
    from flaketui.history.selection import Selection

DATABASE_NAME = "flaketui.db"
Command = TypeVar("Command", bound=Callable[..., None])


class _Window(click.ParamType):  # type: ignore[type-arg, unused-ignore]  # Not generic in Click 8.2.
    """A type, unlike a callback, also converts the default when one command invokes another."""

    name = "window"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> Since:
        since = Since.parse(value)
        if ctx is None:
            return since
        unasked = ctx.get_parameter_source("since") is click.core.ParameterSource.DEFAULT
        return replace(since, is_default=unasked).ending(ctx.meta.get("until"))


def window(default: str, help_text: str) -> Callable[[Command], Command]:
    """--since and --until, which reach the command as one `since`."""

    def keep_until(context: click.Context, _: click.Parameter, text: str | None) -> None:
        context.meta["until"] = None if text is None else Until.parse(text)

    start = click.option(
        "--since", default=default, show_default=True, metavar="7d|DATE|all", type=_Window(),
        help=help_text,
    )  # fmt: skip
    end = click.option(
        "--until", metavar="DATE|7d", is_eager=True, expose_value=False, callback=keep_until,
        help="End the window with this day, or this much earlier.",
    )  # fmt: skip
    return lambda command: start(end(command))


database = click.option(
    "--db",
    type=click.Path(path_type=Path),
    help=f"The database. [default: FLAKETUI_DB, else the nearest {DATABASE_NAME}]",
)
since = window("30d", "The window. It ends at the newest run.")
filter_ = click.option(
    "--filter",
    "filter_text",
    default="",
    metavar="TERMS",
    help="For example: 'login browser:webkit branch:main verdict:flaky rate:>5% !smoke'.",
)
explain = click.option(
    "--explain", is_flag=True, help="Add a model's advisory block, if it passes the gate."
)
terms = click.option(
    "--terms",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Replace these terms on the way in, as `anonymize` does.",
)


def now() -> int:
    return time.time_ns() // 10**6


def database_path(given: Path | None) -> Path:
    """The database to use. If the command goes on to create it, a note says how to ignore it."""
    path, context = _find_database(given), click.get_current_context().find_root()
    if not os.path.lexists(path) and context.meta.get("new database") != path:
        context.meta["new database"] = path
        context.call_on_close(partial(_say_how_to_ignore, path.absolute()))
    return path


def _say_how_to_ignore(database: Path) -> None:
    from flaketui.workspace.git import Repository, root_of

    if not os.path.lexists(database):
        return
    file = database.resolve()
    if (root := root_of(file.parent)) and Repository(root).shows_as_untracked(file):
        ignore_file = shlex.quote(os.path.relpath(root / ".gitignore"))
        say(
            f"Note: {file.name} is new, and git does not ignore it. To keep it out of commits: "
            f"echo {shlex.quote(file.name)} >> {ignore_file}"
        )


def _find_database(given: Path | None) -> Path:
    """The nearest database up to the repository's root, which is also where a new one goes."""
    from flaketui.workspace.git import root_of

    named = given or click.get_current_context().meta.get("db") or os.environ.get("FLAKETUI_DB")
    if named:
        return Path(named).expanduser()
    here = Path.cwd()
    root = root_of(here) or here
    folders = [folder for folder in (here, *here.parents) if folder.is_relative_to(root)]
    home = next((folder for folder in folders if (folder / DATABASE_NAME).exists()), root)
    return Path(os.path.relpath(home / DATABASE_NAME))


def open_history(db: Path | None) -> "History":
    from flaketui.history.history import History
    from flaketui.store.database import Store
    from flaketui.workspace.project import Project

    path = database_path(db)
    store = click.get_current_context().with_resource(Store.open(path))
    return History(store, Project.around(Path.cwd(), path))


def select(db: Path | None, since: Since | str, filter_text: str = "") -> "Selection":
    from flaketui.history.selection import Selection

    return Selection.read(open_history(db), since, filter_text)


def rewriter(terms: Path, keep: Collection[str] = ()) -> "Rewriter":
    from flaketui.anonymity.rewriter import Rewriter
    from flaketui.anonymity.terms import Terms
    from flaketui.workspace.git import may_be_tracked

    if may_be_tracked(terms):
        raise FlaketuiError(
            f"git tracks {terms}, so the names in it travel with the code: "
            "keep it outside the repository, or `git rm --cached` it and ignore it"
        )
    return Rewriter(Terms.read(terms), keep)


def emit(pieces: Iterable[str], output: Path | None = None) -> None:
    """UTF-8, except on a terminal that lacks it. A file is replaced only once it is complete."""
    if output is None or str(output) == "-":
        sys.stdout.buffer.writelines(map(terminal.encode_for_stdout, pieces))
        sys.stdout.buffer.flush()
        return
    try:
        if output.is_file() and is_database(output):
            raise FlaketuiError(f"{output} is a database: choose another file with -o")
        output.parent.mkdir(parents=True, exist_ok=True)
        replace_file(output, (piece.encode() for piece in pieces))
    except OSError as error:
        raise FlaketuiError(f"{output}: {error.strerror}: choose another file with -o") from None


def is_database(path: Path, ours: bool = False) -> bool:
    from flaketui.store.database import SQLITE_MAGIC, is_ours

    with path.open("rb") as file:
        header = file.read(100)
    return is_ours(header) if ours else header.startswith(SQLITE_MAGIC)
