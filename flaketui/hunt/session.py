"""One use of `hunt`, `verify`, `bisect` or `reproduce`: its test, its budget and its clean-up."""

import os
import shlex
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import msgspec

from flaketui import runners
from flaketui.errors import UsageError
from flaketui.history.history import History
from flaketui.history.selection import Selection, TestRow, named_among, the_only
from flaketui.hunt import recording, target
from flaketui.hunt.finding import Finding
from flaketui.hunt.hints import Hints, hints_from
from flaketui.hunt.project_files import project_root
from flaketui.hunt.search import search
from flaketui.hunt.trial_runner import Journal, Step, TrialRunner
from flaketui.hunt.versions import Version, Versions
from flaketui.hunt.working_copy import Overlay, WorkingCopy
from flaketui.model import Test
from flaketui.redaction import clean_message, clean_name_and_values, in_json, project_secrets
from flaketui.runners.base import Runner, RunnerError
from flaketui.runners.launching import Launcher, NoSuchProgramError, StoppedError
from flaketui.runners.trials import Case
from flaketui.scratch import scratch_folder
from flaketui.store import hunts
from flaketui.store.database import Store
from flaketui.workspace.last_commands import last_commands
from flaketui.workspace.project import Project

_SAVE_EVERY_S = 10


@dataclass
class Request:
    test: str
    database: Path
    folder: Path
    budget_s: float = 600
    command: Sequence[str] = ()
    project: str | None = None
    first: Sequence[str] = ()
    """The searches to begin with."""
    may_use_last_command: bool = True
    in_copy: bool = True
    """Otherwise the runner starts in the user's own folder, and there are no `trials`."""
    stop: threading.Event = field(default_factory=threading.Event)
    steps: list[Step] = field(default_factory=list)
    """Grows as the work goes on."""
    tick: Callable[[], None] = lambda: None


class _SavedHunt(msgspec.Struct):
    """A hunt that was cut short, and what must be the same for the next to go on from it."""

    version: Version
    command: list[str]
    project: str | None
    journal: Journal


class Session(ExitStack):
    def __init__(self, request: Request, verb: str) -> None:
        super().__init__()
        self.request, self.verb = request, verb
        self.began = time.time_ns() // 10**6
        self.deadline = time.monotonic() + request.budget_s
        self.project = Project.around(request.folder, request.database)
        self.launchers: list[Launcher] = []

    def open(self) -> "Session":
        request = self.request
        self.scratch = self.enter_context(scratch_folder())
        rows = self._rows_named(request.test)
        known = rows[0].test if len({each.test.runner for each in rows}) == 1 else None
        self._runner_name = target.runner_for(request.test, known, request.command, request.folder)
        if not runners.named(self._runner_name).test_name:
            known = the_only([each.test for each in rows], request.test)
        case = self._case_by_best_command(rows, known)
        runner = self.runner
        fitting = (row for row in rows if target.same_as(row.test, [case]))
        self.row: TestRow | None = self._by_id.get(case.test.test_id) or next(fitting, None)
        self.test: Test = self.row.test if self.row else case.test
        self.hints = replace(hints_from(self.row) if self.row else Hints(), asked=(*request.first,))
        earlier = self.finding and self.finding.project
        wanted = [request.project] if request.project else [earlier, *self.hints.projects]
        runner.aim(case, [each for each in wanted if each])
        if request.project and runner.project != request.project:
            raise UsageError(
                f"--project: {clean_name_and_values(case.name)} does not run in {request.project!r}"
            )
        return self

    def _case_by_best_command(self, rows: Sequence[TestRow], known: Test | None) -> Case:
        request, name = self.request, self._runner_name
        usual = target.command_for(name, request.command, self.project.settings.command)
        last = None if request.command else last_commands(request.folder).get(name)
        self.is_default_command = not request.command
        if last and last != list(usual) and request.may_use_last_command:
            # It may have been for some other tests only.
            with suppress(UsageError, RunnerError, NoSuchProgramError):
                case = self._case_by(last, rows, known)
                shown = clean_name_and_values(shlex.join(last))
                title = f"Using `{shown}`, as `flaketui run` last did"
                request.steps.append(Step(title, done=True, shown=True))
                self.is_default_command = False
                return case
        return self._case_by(usual, rows, known)

    def _case_by(self, command: Sequence[str], rows: Sequence[TestRow], known: Test | None) -> Case:
        request, self.command = self.request, command
        if request.in_copy:
            self.runner = runner = self._runner_in_copy(old_code=False)
        else:
            self.runner = runner = self._new_runner(request.folder, os.environ, command)
        runner.sought = request.test
        with self._step("Listing the tests"):
            cases = runner.list_tests(known, self.deadline)
        case = target.exactly(request.test, cases)
        if not case and len(rows) == 1 and "::" not in request.test:
            case = target.same_as(rows[0].test, cases)
        return case or target.loosely(request.test, cases, runner)

    @cached_property
    def copy(self) -> WorkingCopy:
        database = self.request.database.resolve()
        skipped = [database, *database.parent.glob(f"{database.name}-*")]
        with self._step("Copying the project"):
            copy = WorkingCopy(project_root(self.request.folder), self.scratch, skipped, self._poll)
            # At once, so that an edit made during the hunt is not taken for the hunted code.
            self.versions = Versions(copy.project, self.scratch)
        return copy

    @cached_property
    def trials(self) -> TrialRunner:
        """Of the code as the user has it now."""
        return TrialRunner(self.runner, self.copy, self.deadline, self.request.steps)

    def trials_of(self, overlay: Overlay) -> TrialRunner | None:
        """None if that version has no such test. Raises RunnerError if its tests do not start."""
        self.copy.switch_to(overlay)
        runner, present = self._runner_in_copy(old_code=True), self.runner
        if not target.may_exist(present.target, runner.launcher.folder, self.copy.root):
            return None
        cases = runner.list_tests(self.test, self.deadline)
        names = (present.target.test, *(self.row.former_tests if self.row else ()))
        case = next(filter(None, (target.same_as(each, cases) for each in names)), None)
        namesakes = [each for each in cases if each.test.title == present.target.test.title]
        moved = [each for each in namesakes if each.test.test_id not in present.cases]
        if not (case := case or next(iter(moved), None)):
            if runner.listing:
                raise runner.could_not_start(runner.listing, "could not load some of its tests")
            return None
        runner.aim(case, [present.project] if present.project else [])
        return TrialRunner(runner, self.copy, self.deadline, self.request.steps, overlay)

    @cached_property
    def store(self) -> Store:
        return self.enter_context(Store.open(self.request.database, create=True))

    @cached_property
    def finding(self) -> Finding | None:
        """Of the latest hunt that made the test fail."""
        if not self.request.database.exists():
            return None
        former = self.row.former_tests if self.row else []
        for test in (self.test, *former):
            with suppress(msgspec.DecodeError):
                stored = hunts.hunt_for(self.store, test.test_id).finding
                return msgspec.json.decode(stored or "", type=Finding)
        return None

    def hunt(self, explain: Callable[[Finding], Finding] = lambda found: found) -> Finding:
        """Goes on from a hunt that was cut short, if the code and the command are as they were.
        The cause is stored before `explain` adds to it, in case that is stopped."""
        trials, test_id = self.trials, self.test.test_id
        command = list(map(clean_name_and_values, self.command))
        this = _SavedHunt(self.versions.current, command, self.runner.project, [])
        with suppress(msgspec.DecodeError):
            stored = hunts.hunt_for(self.store, test_id).journal or ""
            earlier = msgspec.json.decode(stored, type=_SavedHunt)
            if msgspec.structs.replace(earlier, journal=[]) == this:
                trials.resume(earlier.journal)
        saved = time.monotonic()

        def save(patience: float = _SAVE_EVERY_S) -> None:
            nonlocal saved
            if time.monotonic() - saved >= patience:
                this.journal = trials.journal
                hunts.record_journal(self.store, test_id, _as_stored(this))
                saved = time.monotonic()

        trials.on_trials = save
        try:
            found = replace(search(trials, self.hints), version=self.versions.current)
        finally:
            trials.on_trials = lambda: None
            save(0)
        if self.unfinished(found):
            if not self.finding:
                self.remember(found)
            return found
        self.remember(found)
        if (explained := explain(found)) != found:
            self.remember(explained)
        if trials.seconds_left > 1:
            hunts.record_journal(self.store, test_id, None)
        return explained

    def unfinished(self, found: Finding) -> bool:
        undecided = found.cause in ("unknown", "chance", "always")
        return undecided and any(step.cut_short for step in self.request.steps)

    def remember(self, found: Finding) -> None:
        if found.reproduced:
            self.versions.keep(found.version or Version())
            found = replace(found, found_at=time.time_ns() // 10**6)
            if found.patch and clean_message(found.patch) != found.patch.strip():
                found = replace(found, patch=None)  # Once cleaned, it would no longer apply.
            hunts.record_finding(self.store, self.test.test_id, _as_stored(found))
            self.finding = found

    @contextmanager
    def recorded(self) -> Iterator[None]:
        try:
            yield
        finally:
            if self.trials.outcomes:
                recording.record(
                    self.store, self.request.folder, self.verb, self.test, self.runner.project,
                    self.trials.outcomes, self.began,
                )  # fmt: skip

    @property
    def notes(self) -> list[str]:
        """What the user should know to read any answer."""
        if not (left_out := self.copy.project.left_out):
            return []
        names = clean_name_and_values(", ".join(left_out))
        return [f"The trials ran without {names}, which git ignores and is too large to copy."]

    def _runner_in_copy(self, old_code: bool) -> Runner:
        copy = self.copy
        folder = copy.root / self.request.folder.resolve().relative_to(copy.original)
        variables = copy.variables(folder, old_code)
        if old_code:
            variables |= runners.named(self._runner_name).variables_for_old_code
        return self._new_runner(folder, variables, list(map(copy.inside, self.command)))

    def _new_runner(
        self, folder: Path, variables: Mapping[str, str], command: Sequence[str]
    ) -> Runner:
        request = self.request
        root = self.copy.root if request.in_copy else project_root(request.folder)
        launcher = Launcher(folder, variables, self.scratch, request.stop, request.tick, root)
        self.callback(launcher.close)
        self.launchers.append(launcher)
        return runners.named(self._runner_name)(launcher, command, target.read_reports)

    @contextmanager
    def _step(self, title: str) -> Iterator[None]:
        self.request.steps.append(step := Step(title))
        try:
            yield
        finally:
            step.done = True

    def _poll(self) -> None:
        if self.request.stop.is_set():
            raise StoppedError
        self.request.tick()

    @cached_property
    def _by_id(self) -> dict[str, TestRow]:
        if not self.request.database.exists():
            return {}
        return Selection.read(History(self.store, self.project), "all", "").by_id

    def _rows_named(self, text: str) -> list[TestRow]:
        rows = {test: row for row in self._by_id.values() for test in (row.test, *row.former_tests)}
        return list(dict.fromkeys(rows[test] for test in named_among(list(rows), text)))


@contextmanager
def opened(request: Request, verb: str) -> Iterator[Session]:
    """Inside it, text is also cleaned of the values in the project's variables and .env files."""
    with project_secrets(request.folder).watching(), Session(request, verb) as session:
        try:
            yield session.open()
        except RunnerError as error:
            # The copy will be gone by the time that the user reads this.
            if "copy" not in vars(session):
                raise
            raise RunnerError(
                " ".join([session.copy.outside(str(error)), *session.notes])
            ) from None


def _as_stored(value: object) -> str:
    def cleaned(text: str) -> str:
        if "\n" not in text:
            return clean_name_and_values(text)
        # A patch needs the blank lines at its end.
        return text if (message := clean_message(text)) == text.strip() else message

    return in_json(msgspec.json.encode(value).decode(), cleaned)
