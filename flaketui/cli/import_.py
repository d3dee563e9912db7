"""flaketui import"""

import json
import os
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from flaketui.cli import options, say
from flaketui.cli.flags import environment_options, flags_of
from flaketui.model import RunKind, RunMetadata
from flaketui.text import count

if TYPE_CHECKING:
    from flaketui.ingest.sources import Container, Source
    from flaketui.ingest.tally import Tally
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
@click.option("--url", metavar="URL", help="A link to the CI job.")
@environment_options
@click.option(
    "--kind",
    type=click.Choice(get_args(RunKind), case_sensitive=False),
    help="An experiment, such as a burn-in, moves no rate. [default: ci in CI, else local]",
)
@click.option("--at", metavar="TIME", help="When the run started. UTC unless it says otherwise.")
@click.option(
    "--attachments",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where traces may be read from. [default: the folder being imported]",
)
@options.terms
@click.option(
    "--dry-run", is_flag=True, help="Say what becomes of each report and why, and store nothing."
)
@click.option("--json", "as_json", is_flag=True, help="Print the counts as JSON.")
def command(
    paths: tuple[str, ...],
    db: Path | None,
    attachments: Path | None,
    terms: Path | None,
    as_json: bool,
    dry_run: bool,
    pairs: tuple[str, ...],
    kind: RunKind | None,
    **given: str | None,
) -> None:
    """Add test reports to the database: JUnit XML, Playwright's, CTRF, Allure and others.

    A PATH is a file, a folder to search, a zip, another database, or - for standard input. What the
    flags leave out comes from the report, then from CI or git if the run was just made here.

    \b
    Example:
      flaketui import test-results/
      flaketui import old/junit.xml --commit 3f2a9c1 --branch main --os linux
      flaketui import junit.xml --env python=3.12 --dry-run
    """
    from flaketui.store.database import Store

    path = options.database_path(db)
    keep = click.get_current_context().with_resource

    def open_store() -> Store:
        return keep(Store.scratch_copy(path) if dry_run else Store.open(path, create=True))

    tally = run_import(open_store, paths, flags_of(given, pairs, kind), attachments, terms)
    conclude(tally, path, as_json, dry_run)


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
    rewriter = options.rewriter(terms) if terms else None
    importer = Importer(open_store, flags, surroundings, attachments, rewriter, kinds_to_keep())
    importer.take_paths(paths, _with_progress)
    return importer.finish()


def kinds_to_keep() -> frozenset[str]:
    from flaketui.workspace.project import Project

    return Project.around(Path.cwd()).settings.keep


def say_notes(tally: "Tally") -> None:
    for name, reason in tally.refused:
        say(f"Refused {name}: {reason}")
    notes = list(tally.notes)
    if len(notes) > _NOTES_SHOWN:
        notes[3:-3] = [f"… and {len(notes) - 6} more like these."]
    for note in notes:
        say(f"Note: {note}")


def conclude(tally: "Tally", path: Path, as_json: bool, dry_run: bool = False) -> None:
    decisions = sorted(tally.decisions, key=lambda each: (each.run, each.path)) if dry_run else []
    for each in () if as_json else decisions:
        outcome = "already counted" if each.duplicate else count(each.results, "result")
        options.emit([f"{each.path}: {outcome} in run {each.run}: {each.reason}.\n"])
    say_notes(tally)
    say(_closing_line(tally, path, dry_run))
    if as_json:
        refused = [refusal._asdict() for refusal in tally.refused]
        counts = {"imported": tally.imported, "duplicates": tally.duplicates, "refused": refused}
        counts |= {"results": tally.results, "runs": len(tally.runs)}
        if dry_run:
            fields = ("path", "run", "duplicate", "results", "reason")
            counts["decisions"] = [
                {name: getattr(each, name) for name in fields} for each in decisions
            ]
        click.echo(json.dumps(counts))
    if tally.refused:
        raise click.exceptions.Exit(1)


def _with_progress(sources: list["Source | Container"]) -> Iterator["Source | Container"]:
    size = sum(source.size for source in sources)
    long = size > _LONG_WORK_BYTES or len(sources) > _LONG_WORK_FILES
    label = f"Importing {count(len(sources), 'report')}"
    hidden = not (long and sys.stderr.isatty())
    with click.progressbar(length=size, label=label, file=sys.stderr, hidden=hidden) as bar:
        for source in sources:
            yield source
            bar.update(source.size)


def _closing_line(tally: "Tally", path: Path, dry_run: bool) -> str:
    parts = ["Nothing new"]
    if tally.imported:
        what = f"{count(tally.results, 'result')} in {count(len(tally.runs), 'run')}"
        verb = "Would import" if dry_run else "Imported"
        parts = [f"{verb} {what} from {count(tally.imported, 'report')} into {path}"]
    if tally.duplicates:
        parts.append(f"{count(tally.duplicates, 'report')} already counted")
    if tally.refused:
        parts.append(f"{len(tally.refused):,} refused")
    if tally.passed_over:
        parts.append(f"{count(tally.passed_over, 'other file')} passed over")
    if dry_run or not tally.decisions:
        return f"{'; '.join(parts)}."
    found_anyway = path.resolve() == options.database_path(None).resolve()
    named = found_anyway and not click.get_current_context().meta.get("db")
    return f"{'; '.join(parts)}. Next: flaketui{'' if named else f' --db {shlex.quote(str(path))}'}"
