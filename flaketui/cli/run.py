"""flaketui run"""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from flaketui.cli import options, say
from flaketui.cli.flags import environment_options, flags_of
from flaketui.cli.import_ import say_notes
from flaketui.cli.push import share_recent_runs
from flaketui.errors import FlaketuiError, UsageError
from flaketui.ingest.ci import variable_names
from flaketui.ingest.fresh import Fresh, fresh_reports
from flaketui.ingest.importer import Importer
from flaketui.ingest.surroundings import Surroundings
from flaketui.model import RunMetadata
from flaketui.runners import injecting
from flaketui.runners.accounting import why_unexcused
from flaketui.runners.process import Ended, run_through
from flaketui.store.database import Store
from flaketui.text import count
from flaketui.times import as_datetime
from flaketui.views.quarantine import excused_ids, expiry_warnings, history_warnings
from flaketui.views.source import Source
from flaketui.workspace.project import Project
from flaketui.workspace.quarantine import Quarantined, QuarantineList
from flaketui.workspace.settings import Settings

# A build should not wait minutes for a database that something else is holding.
_PATIENCE_S = 10


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND...", nargs=-1, type=click.UNPROCESSED)
@options.database
@click.option(
    "--report", "places", multiple=True, type=click.Path(path_type=Path), metavar="PATH",
    help="Where COMMAND writes its reports. [default: any new report in this folder]",
)  # fmt: skip
@environment_options
def command(
    words: tuple[str, ...],
    db: Path | None,
    places: tuple[Path, ...],
    pairs: tuple[str, ...],
    **given: str | None,
) -> None:
    """Run the tests, import their results, and exit 0 if only quarantined tests failed.

    With no COMMAND it runs the `command` of flaketui.toml. With FLAKETUI_REMOTE set, it also pulls
    and pushes the team's history.

    \b
    Example:
      flaketui run -- pytest -n 4
      flaketui run --env node=22 -- npx playwright test
    """
    flags, path = flags_of(given, pairs), options.database_path(db)
    project, settings = Project.around(Path.cwd(), path), Settings()
    with _never_fatal("flaketui.toml was left out"):
        settings = project.settings
    project.settings = settings
    if not (words := words or settings.command):
        raise UsageError("name the test command, as in `flaketui run -- pytest`")
    excused = _excused(project, path)

    began = options.now()
    with _log_folder(began) as logs, tempfile.TemporaryDirectory(prefix="flaketui-") as scratch:
        variables = injecting.injected(
            words, os.environ, Path(scratch), logs, variable_names(), excused
        )
        watch = bool(excused) and not injecting.has_plugin(words)
        ended = run_through(words, variables, watch)
        code, outcome = ended.code or int(ended.interrupted), None
        with _never_fatal("The results were not read"):
            logged = fresh_reports([logs], began)
            others = Fresh([], [], [])
            if places or not logged.paths:
                others = fresh_reports(places or [Path()], began)
            if not ended.interrupted:
                code, outcome = _decide(words, ended, logged, others, excused)
            for fault in (*logged.faults, *others.faults):
                say(f"flaketui: not imported: {fault}.")
            with _never_fatal(
                f"The results were not imported, and stay in {logs}"
                if logged.paths
                else "The results were not imported"
            ):
                _record([*logged.paths, *others.paths], logs, flags, project, path, excused)
    if outcome:
        say(f"flaketui: {outcome}")
    raise click.exceptions.Exit(code)


def _excused(project: Project, path: Path) -> dict[str, Quarantined]:
    """Read before the tests run, so that nothing they do can add to it."""
    today, active = as_datetime(options.now()).date(), []
    with _never_fatal("No failure will be excused"):
        entries = list(QuarantineList(project.root).entries.values())
        active = [each for each in entries if not each.expired(today)]
        for warning in expiry_warnings(entries, today):
            say(f"flaketui: {warning}")
    if active and path.exists():
        # Any fault of the database is reported when the results are imported.
        with suppress(FlaketuiError), Store.open(path, patience_s=1) as store:
            return excused_ids(active, project.settings, Source(store, project))
    return excused_ids(active, project.settings, None)


def _decide(
    words: Sequence[str],
    ended: Ended,
    logged: Fresh,
    others: Fresh,
    excused: dict[str, Quarantined],
) -> tuple[int, str | None]:
    """The exit code, and a line that explains it where the quarantine played a part."""
    reports = logged.reports or others.reports
    failed = {
        each.test.test_id
        for report in reports
        for each in report.results
        if each.outcome == "failed"
    }
    listed = count(len(failed & excused.keys()), "quarantined test")
    if not failed & excused.keys():
        return ended.code, None
    reason = None
    if ended.code and (logged.reports or injecting.has_plugin(words)):
        # With the plugin, the runner has left the quarantined failures out of its exit code.
        reason = (
            "other tests did too"
            if failed - excused.keys()
            else "the runner has another reason to fail"
        )
    elif ended.code:
        reason = next(iter(others.faults), None) or why_unexcused(
            words, ended, reports, excused, Path()
        )
    if reason:
        return ended.code, f"{listed} failed, but {reason}. Exit code {ended.code}."
    return 0, f"{listed} failed, which does not fail the run. Exit code 0."


def _record(
    paths: list[str],
    logs: Path,
    flags: RunMetadata,
    project: Project,
    path: Path,
    excused: dict[str, Quarantined],
) -> None:
    from flaketui.present.brief import brief_lines
    from flaketui.views.triage import select_run, triage

    if not paths:
        say("flaketui: the command wrote no new report, so nothing was imported. See --report.")
        return
    with Store.open(path, create=True, patience_s=_PATIENCE_S) as store:

        def importer(stated: RunMetadata) -> Importer:
            surroundings = Surroundings(options.now(), Path.cwd(), os.environ)
            return Importer(
                lambda: store, stated, surroundings, project.root, keep=project.settings.keep
            )

        own = importer(flags)
        own.take_paths(paths)
        tally = own.finish()
        if not tally.refused:
            shutil.rmtree(logs, ignore_errors=True)
        say_notes(tally)
        if os.environ.get("FLAKETUI_REMOTE"):
            with _never_fatal("The team's history was not brought up to date"):
                share_recent_runs(importer(RunMetadata()))
        for label in dict.fromkeys(each.run for each in own.finish().decisions):
            selection, run = select_run(Source(store, project), "30d", "", label)
            say("\n".join(["", *brief_lines(triage(selection, run))]))
            for warning in history_warnings(selection, excused):
                say(f"flaketui: {warning}")


@contextmanager
def _log_folder(began: int) -> Iterator[Path]:
    """In the project, so that a log which cannot be imported now is not lost."""
    home = Path.cwd() if os.access(".", os.W_OK) else Path(tempfile.gettempdir())
    folder = home / "flaketui-results" / f"run-{began}{os.getpid()}"
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.parent.rmdir()


@contextmanager
def _never_fatal(consequence: str) -> Iterator[None]:
    """Even a bug of flaketui's must not change the result of the tests."""
    try:
        yield
    except Exception as error:
        cause = (
            str(error) if isinstance(error, FlaketuiError) else f"flaketui failed with {error!r}"
        )
        say(f"flaketui: {consequence}: {cause}.")
