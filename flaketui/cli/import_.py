"""flaketui import"""

import json
import os
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flaketui.cli import options, say
from flaketui.errors import UsageError
from flaketui.model import RunMetadata, branch_name, browser_in, commit_id, system_in
from flaketui.redaction import clean_message, clean_name
from flaketui.text import count
from flaketui.times import parse_time

if TYPE_CHECKING:
    from flaketui.ingest.importer import Tally
    from flaketui.ingest.sources import Container, Source
    from flaketui.store.database import Store

_LONG_WORK_BYTES, _LONG_WORK_FILES = 2 * 2**20, 50
_NOTES_SHOWN = 8


@click.command("import")
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False)
)
@options.database
@click.option("--commit", metavar="SHA", help="The commit that was tested.")
@click.option("--branch", metavar="NAME", help="The branch that was tested.")
@click.option("--run-id", metavar="ID", help="Reports with one id are one run.")
@click.option("--url", metavar="URL", help="A link to the CI job.")
@click.option("--os", "system", metavar="NAME", help="The system that the tests ran on.")
@click.option("--browser", metavar="NAME", help="The browser that the tests ran in.")
@click.option("--project", metavar="NAME", help="Keeps apart jobs that run the same tests: py3.12.")
@click.option("--at", metavar="TIME", help="When the run started. UTC unless it says otherwise.")
@click.option(
    "--attachments",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where traces may be read from. [default: the folder being imported]",
)
@options.terms
@click.option("--json", "as_json", is_flag=True, help="Print the counts as JSON.")
def command(
    paths: tuple[str, ...],
    db: Path | None,
    attachments: Path | None,
    terms: Path | None,
    as_json: bool,
    **given: str | None,
) -> None:
    """Add test reports to the database: JUnit XML, CTRF, Allure, or any of Playwright's.

    A PATH is a file, a folder to search, a zip, another database, or - for standard input. What the
    flags leave out comes from the report, then from CI or git if the run was just made here.

    \b
    Example:
      flaketui import test-results/
      flaketui import old/junit.xml --commit 3f2a9c1 --branch main --os linux
    """
    from flaketui.store.database import Store

    path = options.database_path(db)
    keep = click.get_current_context().with_resource
    tally = run_import(
        lambda: keep(Store.open(path, create=True)), paths, _flags(given), attachments, terms
    )
    conclude(tally, path, as_json)


def run_import(
    open_store: Callable[[], "Store"],
    paths: Sequence[str],
    flags: RunMetadata,
    attachments: Path | None = None,
    terms: Path | None = None,
) -> "Tally":
    from flaketui.ingest.importer import Importer
    from flaketui.ingest.surroundings import Surroundings

    surroundings = Surroundings(options.now(), Path.cwd(), os.environ)
    importer = Importer(
        open_store, flags, surroundings, attachments, options.rewriter(terms) if terms else None
    )
    importer.take_paths(paths, _with_progress)
    return importer.finish()


def conclude(tally: "Tally", path: Path, as_json: bool) -> None:
    for name, reason in tally.refused:
        say(f"Refused {name}: {reason}")
    notes = list(tally.notes)
    if len(notes) > _NOTES_SHOWN:
        notes[3:-3] = [f"… and {len(notes) - 6} more like these."]
    for note in notes:
        say(f"Note: {note}")
    say(_closing_line(tally, path))
    if as_json:
        refused = [refusal._asdict() for refusal in tally.refused]
        counts = {"imported": tally.imported, "duplicates": tally.duplicates, "refused": refused}
        click.echo(json.dumps({**counts, "results": tally.results, "runs": len(tally.runs)}))
    if tally.refused:
        raise click.exceptions.Exit(1)


def _flags(given: dict[str, str | None]) -> RunMetadata:
    text = {name: clean_name(value or "") or None for name, value in given.items()}
    try:
        started_at = parse_time(text["at"]) if text["at"] else None
    except ValueError as error:
        raise UsageError(f"--at: {error}: write it as 2026-03-01T09:00:00Z") from None
    system, browser = text["system"], text["browser"]
    return RunMetadata(
        run_id=text["run_id"],
        commit=commit_id(text["commit"]),
        branch=branch_name(text["branch"]),
        url=text["url"] and clean_message(text["url"]),
        started_at=started_at,
        project=text["project"],
        browser=browser and (browser_in(browser) or browser.lower()),
        os=system and (system_in(system) or system.lower()),
    )


def _with_progress(sources: list["Source | Container"]) -> Iterator["Source | Container"]:
    size = sum(source.size for source in sources)
    long = size > _LONG_WORK_BYTES or len(sources) > _LONG_WORK_FILES
    label = f"Importing {count(len(sources), 'report')}"
    hidden = not (long and sys.stderr.isatty())
    with click.progressbar(length=size, label=label, file=sys.stderr, hidden=hidden) as bar:
        for source in sources:
            yield source
            bar.update(source.size)


def _closing_line(tally: "Tally", path: Path) -> str:
    parts = ["Nothing new"]
    if tally.imported:
        what = f"{count(tally.results, 'result')} in {count(len(tally.runs), 'run')}"
        parts = [f"Imported {what} from {count(tally.imported, 'report')} into {path}"]
    if tally.duplicates:
        parts.append(f"{count(tally.duplicates, 'report')} already counted")
    if tally.refused:
        parts.append(f"{len(tally.refused):,} refused")
    if tally.passed_over:
        parts.append(f"{count(tally.passed_over, 'other file')} passed over")
    if not tally.imported and not tally.duplicates:
        return f"{'; '.join(parts)}."
    found_anyway = path.resolve() == options.database_path(None).resolve()
    named = found_anyway and not click.get_current_context().meta.get("db")
    return f"{'; '.join(parts)}. Next: flaketui{'' if named else f' --db {shlex.quote(str(path))}'}"
