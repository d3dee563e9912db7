"""flaketui demo"""

import shutil
import tempfile
from pathlib import Path

import click

from flaketui.cli import options
from flaketui.cli.explore import explore, look_options, require_terminal
from flaketui.history.window import Since


def sample_folder() -> Path:
    """A wheel carries the sample inside the package, and a checkout beside it."""
    package = Path(__file__).parent.parent
    return (
        package / "sample"
        if (package / "sample").is_dir()
        else package.parent / "sample_db" / "shop"
    )


@click.command("demo")
@look_options
def command(since: Since, filter_text: str, theme: str, ascii_only: bool) -> None:
    """Open the explorer on a copy of the sample database: 45 days of an invented shop.

    \b
    Example:
      flaketui demo
    """
    from flaketui.history.history import History
    from flaketui.store.database import Store
    from flaketui.workspace.project import Project

    require_terminal(f"flaketui export --db {sample_folder() / options.DATABASE_NAME}")
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        for file in sample_folder().iterdir():
            shutil.copyfile(file, copy / file.name)
        path = copy / options.DATABASE_NAME

        def open_sample() -> History:
            store = Store.open(path)
            store.name = "synthetic sample"
            return History(store, Project(copy))

        explore(open_sample, since, filter_text, theme, ascii_only)
