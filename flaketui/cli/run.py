"""flaketui run"""

import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import click

from flaketui import runners
from flaketui.cli import options, say
from flaketui.cli.flags import environment_options, flags_of
from flaketui.cli.import_ import say_notes
from flaketui.cli.push import share_recent_runs
from flaketui.errors import FlaketuiError, UsageError
from flaketui.history.history import History
from flaketui.ingest import Importer, ImportOptions, command_reports
from flaketui.ingest.ci import current_build
from flaketui.ingest.command_reports import FreshReport, FreshReports, fresh_reports
from flaketui.model import Report, RunMetadata, full_name
from flaketui.readers import ADAPTER_LOGS
from flaketui.redaction import clean_name
from flaketui.runners import backstop
from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.process import Ended, run_through
from flaketui.scratch import scratch_folder
from flaketui.store.database import Store
from flaketui.text import count
from flaketui.times import as_datetime
from flaketui.triage.quarantine import expiry_warnings, history_warnings
from flaketui.workspace import last_commands
from flaketui.workspace.project import Project
from flaketui.workspace.quarantine import QuarantineList
from flaketui.workspace.quarantine_rules import Rules, rules_for
from flaketui.workspace.settings import Settings

# A build should not wait minutes for a database that something else is holding.
_PATIENCE_S = 10
_KEPT_RESULTS = Path("flaketui-results")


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
    """Run the tests, keep quarantined failures from counting, and import the results.

    It exits as COMMAND does. With no COMMAND it runs the `command` of flaketui.toml. With
    FLAKETUI_REMOTE set, it also pulls and pushes the team's history.

    \b
    Example:
      flaketui run -- pytest -n 4
      flaketui run --env node=22 -- npm test
    """
    flags, path = flags_of(given, pairs), options.database_path(db)
    project, settings = Project.around(Path.cwd(), path), Settings()
    with _never_fatal("flaketui.toml was left out"):
        settings = project.settings
    project.settings = settings
    if not (words := words or settings.command):
        raise UsageError("name the test command, as in `flaketui run -- pytest`")
    # The list is read before the tests run, so that nothing they do can add to it.
    rules = _read_quarantine(project, path)
    with ExitStack() as cleanup:
        run = _Run(words, places, project, path, _with_run_id(flags), rules)
        with _never_fatal("No failure will be excused, and no adapter will record results"):
            run.prepare(cleanup.enter_context(scratch_folder()))
        code = run.execute()
    raise click.exceptions.Exit(code)


def _read_quarantine(project: Project, path: Path) -> Rules:
    today = as_datetime(options.now()).date()
    with _never_fatal("No failure will be excused"):
        entries = QuarantineList(project.root).entries
        active = [each for each in entries if not each.expired(today)]
        if active and project.settings.renames and path.exists():
            # Any fault of the database is reported when the results are imported.
            with suppress(FlaketuiError), Store.open(path, patience_s=1) as store:
                active = History(store, project).with_stated_renames(active)
        rules = rules_for(active, project)
        for warning in (*expiry_warnings(entries, today), *rules.warnings):
            say(f"flaketui: {warning}")
        return rules
    return Rules()


def _with_run_id(flags: RunMetadata) -> RunMetadata:
    """Each command is a run of its own, unless an id says that it is part of a larger one."""
    ci = current_build(os.environ)
    if run_id := flags.run_id or clean_name(os.environ.get("FLAKETUI_RUN_ID", "")):
        return replace(flags, run_id=run_id)
    if ci and (ci.run_id or ci.build):
        return flags
    return replace(flags, run_id=f"{as_datetime(options.now()):%Y%m%d-%H%M}-{secrets.token_hex(3)}")


@dataclass
class _Run:
    words: Sequence[str]
    places: Sequence[Path]
    project: Project
    database: Path
    flags: RunMetadata
    rules: Rules
    prepared: Instrumentation | None = None
    found: list[FreshReport] = field(default_factory=list)

    @property
    def reports(self) -> list[Report]:
        return [each.report for each in self.found]

    def prepare(self, scratch: Path) -> None:
        prepared = Instrumentation(self.words, os.environ, scratch, self.rules.rules)
        for runner in runners.all_runners().values():
            runner.instrument(prepared)
        self.prepared = prepared

    def execute(self) -> int:
        """The command's exit code. It may be made worse, and never better."""
        began, prepared = options.now(), self.prepared
        if prepared:
            ended = run_through(prepared.words, prepared.variables)
        else:
            ended = run_through(self.words, os.environ)
        # A runner that is told to stop may do so in good order, with tests left unrun.
        code, closing = ended.code or int(bool(ended.signals)), None
        with _never_fatal("The results were not read"), ExitStack() as cleanup:

            def open_database() -> Store:
                store = Store.open(self.database, create=True, patience_s=_PATIENCE_S)
                return cleanup.enter_context(store)

            importer = self._importer(open_database, self.flags)
            with importer.secrets.watching():
                self._read(ended, began, importer)
                code, closing = self._conclude(code)
                imported = self._import(importer)
            used = {each.test.runner for report in self.reports for each in report.results}
            last_commands.remember(Path.cwd(), filter(None, used), self.words)
            if imported:
                self._summarise(importer)
        for line in filter(None, (self._left_out_line(), closing)):
            say(f"flaketui: {line}")
        return code

    def _importer(self, open_store: Callable[[], Store], flags: RunMetadata) -> Importer:
        keep = self.project.settings.keep
        return Importer(
            open_store,
            ImportOptions(
                flags, options.now(), Path.cwd(), os.environ, self.project.root, keep=keep
            ),
        )

    def _read(self, ended: Ended, began: int, importer: Importer) -> None:
        keep_output = "output" in self.project.settings.keep
        logs = fresh_reports([self.prepared.results] if self.prepared else [], began, keep_output)
        named = [runners.named(each) for each in runners.started_by(self.words)]
        others = FreshReports([], [])
        if self.places or not (logs.reports and any(each.reports_agree for each in named)):
            others = fresh_reports(self.places or [Path()], began, keep_output)
        for source, _ in (*logs.reports, *others.reports):
            importer.learn_secrets(source)
        found, faults = command_reports.combined(logs, others, ended, os.environ)
        for fault in faults:
            say(f"flaketui: not imported: {fault}.")
        self.found = [
            FreshReport(history, backstop.with_namesakes_marked(report, self.rules, self.project))
            for history, report in found
        ]
        if self.prepared and ended.code and not ended.cancelled and not self._shows_a_cause():
            self.found += command_reports.exit_report(
                self.words, ended, self.prepared.scratch, began
            )

    def _shows_a_cause(self) -> bool:
        """Whether the reports say why the command failed."""
        failures = [e for report in self.reports for e in report.results if e.outcome == "failed"]
        if self.prepared and self.prepared.excused:
            failures = backstop.unlisted_failures(self.reports, self.rules, self.project)
        return bool(failures) or any(report.error for report in self.reports)

    def _conclude(self, code: int) -> tuple[int, str | None]:
        """The exit code, and a line that explains it where the quarantine played a part."""
        excused = self.prepared.excused if self.prepared else []
        unlisted = backstop.unlisted_failures(self.reports, self.rules, self.project)
        failed = f"{count(len(excused), 'quarantined test')} failed"
        if excused and unlisted:
            others = "other tests did too" if code else f"so did {full_name(unlisted[0].test)}"
            return code or 1, f"{failed}, but {others}. Exit code {code or 1}."
        if excused and code:
            return code, f"{failed}, but the command has another reason to fail. Exit code {code}."
        if excused:
            return 0, f"{failed}, which does not fail the run. Exit code 0."
        listed = {
            result.test.test_id: report
            for report in self.reports
            for result in report.results
            if result.outcome == "failed"
            and backstop.is_listed(result, report, self.rules, self.project)
        }
        if not (code and listed):
            return code, None
        failed = f"{count(len(listed), 'quarantined test')} failed"
        if any(each.format in ADAPTER_LOGS for each in listed.values()):
            why = "in a way that may affect other tests, such as a crash or a failed teardown"
            return code, f"{failed} {why}. Exit code {code}."
        return code, (
            f"{failed}, but no adapter was loaded in this runner, so its exit code {code} stands. "
            "Leave the listed tests out with the runner's own filter: "
            "`flaketui quarantine list --format json` gives their names."
        )

    def _left_out_line(self) -> str | None:
        names = self.prepared.left_out if self.prepared else []
        if not names:
            return None
        shown = ", ".join(map(clean_name, names[:5])) + (", …" if len(names) > 5 else "")
        return (
            f"Left out of the run, since this runner cannot excuse a failure: "
            f"{count(len(names), 'quarantined test')} ({shown})."
        )

    def _import(self, importer: Importer) -> bool:
        if not self.found:
            say("flaketui: the command wrote no new report, so nothing was imported. See --report.")
            return False
        with _never_fatal("The results were not imported"):
            importer.import_reports(self.found)
            say_notes(importer.finish())
            return True
        # CI collects this folder, so it gets a database, which is redacted, and never the logs.
        kept = _KEPT_RESULTS / f"run-{options.now()}{os.getpid()}.db"
        with _never_fatal("They could not be kept either"):
            _KEPT_RESULTS.mkdir(exist_ok=True)
            with Store.open(kept, create=True) as store:
                spare = self._importer(lambda: store, self.flags)
                spare.secrets = importer.secrets
                spare.import_reports(self.found)
            say(f"flaketui: They are kept for `flaketui import {_KEPT_RESULTS}`.")
        return False

    def _summarise(self, importer: Importer) -> None:
        from flaketui.present.brief import brief_lines
        from flaketui.triage.failures import select_run, triage

        if os.environ.get("FLAKETUI_REMOTE"):
            with _never_fatal("The team's history was not brought up to date"):
                share_recent_runs(self._importer(lambda: importer.store, RunMetadata()))
        # In CI the run also holds the build's other jobs and commands.
        results = (each for report in self.reports for each in report.results)
        troubled = {each.test.test_id for each in results if each.outcome in ("failed", "flaky")}
        error = next(filter(None, (report.error for report in self.reports)), None)
        error = error and importer.secrets.hide(error)
        history = History(importer.store, self.project)
        if not (troubled or error or self.rules.rules):
            say("\n".join(["", *brief_lines(history, [], None)]))
            return
        for label in dict.fromkeys(each.run for each in importer.finish().decisions):
            selection, run = select_run(history, "30d", "", label)
            rows = [
                e
                for e in triage(selection, run)
                if troubled & set(selection.history.records.ids_of(e.test))
            ]
            say("\n".join(["", *brief_lines(selection.history, rows, error)]))
            some_left_out = bool(self.prepared and self.prepared.left_out)
            for warning in history_warnings(selection, some_left_out):
                say(f"flaketui: {warning}")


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
