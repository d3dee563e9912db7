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
    from flaketui.ingest import ImportSummary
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

    summary = run_import(open_store, paths, flags_of(given, pairs, kind), attachments, terms)
    conclude(summary, path, as_json, dry_run)


def run_import(
    open_store: Callable[[], "Store"],
    paths: Sequence[str],
    flags: RunMetadata,
    attachments: Path | None = None,
    terms: Path | None = None,
) -> "ImportSummary":
    from flaketui.ingest import ImportOptions, import_paths

    import_options = ImportOptions(
        flags,
        now=options.now(),
        folder=Path.cwd(),
        variables=os.environ,
        attachments=attachments,
        rewriter=options.rewriter(terms) if terms else None,
        keep=kinds_to_keep(),
    )
    return import_paths(open_store, paths, import_options, _with_progress)


def kinds_to_keep() -> frozenset[str]:
    from flaketui.workspace.project import Project

    return Project.around(Path.cwd()).settings.keep


def say_notes(summary: "ImportSummary") -> None:
    for name, reason in summary.refused:
        say(f"Refused {name}: {reason}")
    notes = list(summary.notes)
    if len(notes) > _NOTES_SHOWN:
        notes[3:-3] = [f"… and {len(notes) - 6} more like these."]
    for note in notes:
        say(f"Note: {note}")


def conclude(summary: "ImportSummary", path: Path, as_json: bool, dry_run: bool = False) -> None:
    decisions = sorted(summary.decisions, key=lambda each: (each.run, each.path)) if dry_run else []
    for each in () if as_json else decisions:
        outcome = "already counted" if each.duplicate else count(each.results, "result")
        options.emit([f"{each.path}: {outcome} in run {each.run}: {each.reason}.\n"])
    say_notes(summary)
    say(_closing_line(summary, path, dry_run))
    if as_json:
        refused = [refusal._asdict() for refusal in summary.refused]
        counts = {
            "imported": summary.imported,
            "duplicates": summary.duplicates,
            "refused": refused,
        }
        counts |= {"results": summary.results, "runs": len(summary.runs)}
        if dry_run:
            fields = ("path", "run", "duplicate", "results", "reason")
            counts["decisions"] = [
                {name: getattr(each, name) for name in fields} for each in decisions
            ]
        click.echo(json.dumps(counts))
    if summary.refused:
        raise click.exceptions.Exit(1)


def _with_progress(sizes: list[int]) -> Iterator[int]:
    total = sum(sizes)
    long = total > _LONG_WORK_BYTES or len(sizes) > _LONG_WORK_FILES
    label = f"Importing {count(len(sizes), 'report')}"
    hidden = not (long and sys.stderr.isatty())
    with click.progressbar(length=total, label=label, file=sys.stderr, hidden=hidden) as bar:
        for size in sizes:
            yield size
            bar.update(size)


def _closing_line(summary: "ImportSummary", path: Path, dry_run: bool) -> str:
    parts = ["Nothing new"]
    if summary.imported:
        what = f"{count(summary.results, 'result')} in {count(len(summary.runs), 'run')}"
        verb = "Would import" if dry_run else "Imported"
        parts = [f"{verb} {what} from {count(summary.imported, 'report')} into {path}"]
    if summary.duplicates:
        parts.append(f"{count(summary.duplicates, 'report')} already counted")
    if summary.refused:
        parts.append(f"{len(summary.refused):,} refused")
    if summary.passed_over:
        parts.append(f"{count(summary.passed_over, 'other file')} passed over")
    if dry_run or not summary.decisions:
        return f"{'; '.join(parts)}."
    found_anyway = path.resolve() == options.database_path(None).resolve()
    named = found_anyway and not click.get_current_context().meta.get("db")
    return f"{'; '.join(parts)}. Next: flaketui{'' if named else f' --db {shlex.quote(str(path))}'}"
