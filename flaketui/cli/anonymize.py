"""flaketui anonymize"""

from pathlib import Path

import click

from flaketui.anonymity.rewriter import OPTIONAL
from flaketui.cli import options, say
from flaketui.errors import FlaketuiError


@click.command("anonymize")
@options.database
@click.option(
    "--terms",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A term on each line, or TERM = REPLACEMENT. Git must not track it.",
)
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="A new file.")
@click.option("--keep", multiple=True, type=click.Choice(OPTIONAL), help="Leave these in.")
def command(db: Path | None, terms: Path, output: Path, keep: tuple[str, ...]) -> None:
    """Write a fresh database with every term replaced. If one survives, nothing is written.

    Authors, e-mail addresses, CI links and screenshots are left out.

    \b
    Example:
      flaketui anonymize --terms ~/clients.txt -o shared.db
    """
    from flaketui.history.history import History
    from flaketui.ingest.anonymizing import anonymize
    from flaketui.store.database import Store
    from flaketui.workspace.project import Project

    rewriter = options.rewriter(terms, keep)
    if output.exists():
        raise FlaketuiError(f"{output} exists: delete it, or choose another file with -o")
    with Store.open(options.database_path(db), untouched=True) as store:
        renames = History(store, Project.around(Path.cwd())).records.renames
        anonymize(store, rewriter, output, renames)
    if unused := sorted(rewriter.terms.unused):
        say(f"Note: nothing matched line {', '.join(map(str, unused))} of {terms}.")
    say(f"Wrote {output}, and found no term in it, by value or by raw bytes.")
