"""flaketui evidence"""

from pathlib import Path

import click

from flaketui.cli import options
from flaketui.cli.triage import run_option
from flaketui.errors import FlaketuiError
from flaketui.history.window import Since


@click.command("evidence")
@click.argument("test")
@options.database
@options.since
@run_option
@click.option(
    "-o", "--output", "folder", default="flaketui-evidence", show_default=True,
    type=click.Path(file_okay=False, path_type=Path), help="The folder to write to.",
)  # fmt: skip
def command(test: str, db: Path | None, since: Since, label: str | None, folder: Path) -> None:
    """Write out the output, screenshots and traces that were kept of TEST's latest failure.

    They are kept once flaketui.toml has keep = ["output", "screenshots", "traces"].

    \b
    Example:
      flaketui evidence 'user login' -o /tmp/login
    """
    from flaketui.files import replace_file
    from flaketui.model import full_name
    from flaketui.views.evidence import HOW_TO_KEEP, kept_files
    from flaketui.views.results import by_test

    selection = options.select(db, "all" if label else since)
    row = selection.one(test)
    results = [
        each
        for each in by_test(selection.only([row.key]))
        if label in (None, each.execution.run.label)
    ]
    store = selection.history.store
    found = next(filter(None, (kept_files(store, each) for each in reversed(results))), None)
    if not found:
        raise FlaketuiError(
            f"nothing was kept of a failure of {full_name(row.test)}: {HOW_TO_KEEP}"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in found.items():
            replace_file(folder / name, [content])
            click.echo(folder / name)
    except OSError as error:
        raise FlaketuiError(f"{folder}: {error.strerror}: choose another folder with -o") from None
