"""One use of `hunt`, `verify`, `bisect` or `reproduce`: its test, its budget and its clean-up."""

import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec

from flaketui import runners
from flaketui.errors import UsageError
from flaketui.history.history import History
from flaketui.history.selection import Selection, TestRow, named_among, the_only
from flaketui.hunt import opening, recording
from flaketui.hunt.files import Files
from flaketui.hunt.finding import Finding, Hints
from flaketui.hunt.history import hints_from
from flaketui.hunt.lab import Journal, Lab, Step
from flaketui.hunt.search import search
from flaketui.model import Test
from flaketui.redaction import clean_name, in_json
from flaketui.runners.base import Runner
from flaketui.runners.launching import Launcher
from flaketui.store import hunts
from flaketui.store.database import Store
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
    stop: threading.Event = field(default_factory=threading.Event)
    steps: list[Step] = field(default_factory=list)
    """Grows as the work goes on."""
    tick: Callable[[], None] = lambda: None


class Session(ExitStack):
    def __init__(self, request: Request, verb: str) -> None:
        super().__init__()
        self.request, self.verb = request, verb
        self.began = time.time_ns() // 10**6
        self.deadline = time.monotonic() + request.budget_s
        self.project = Project.around(request.folder, request.database)
        self.launchers: list[Launcher] = []
        self.resumed = 0
        """How many trials an earlier hunt had run."""

    def open(self) -> "Session":
        request = self.request
        self.scratch = Path(
            self.enter_context(tempfile.TemporaryDirectory("", "flaketui-", None, True))
        )
        rows = self._rows_named(request.test)
        known = rows[0].test if len({each.test.runner for each in rows}) == 1 else None
        self.runner_name = opening.runner_for(request.test, known, request.command, request.folder)
        self.command = opening.command_for(
            self.runner_name, request.command, self.project.settings.command
        )
        if not runners.named(self.runner_name).test_name:
            known = the_only([each.test for each in rows], request.test)
        runner = self.new_runner(request.folder)
        request.steps.append(step := Step("Listing the tests"))
        cases = runner.list_tests(known, self.deadline)
        step.done = True
        case = opening.exactly(request.test, cases)
        if not case and len(rows) == 1 and "::" not in request.test:
            case = opening.same_as(rows[0].test, cases)
        case = case or opening.loosely(request.test, cases, runner)
        fitting = (row for row in rows if opening.same_as(row.test, [case]))
        self.row: TestRow | None = self._by_id.get(case.test.test_id) or next(fitting, None)
        self.test: Test = self.row.test if self.row else case.test
        self.hints = hints_from(self.row) if self.row else Hints()
        earlier = self.finding and self.finding.project
        wanted = [request.project] if request.project else [earlier, *self.hints.projects]
        runner.aim(case, [each for each in wanted if each])
        if request.project and runner.project != request.project:
            raise UsageError(f"--project: {case.name} does not run in {request.project!r}")
        self.lab = Lab(runner, Files(self.project.root), self.deadline, request.steps)
        return self

    def new_runner(self, folder: Path, variables: Mapping[str, str] | None = None) -> Runner:
        request = self.request
        launcher = Launcher(
            folder, {**os.environ, **(variables or {})}, self.scratch, request.stop, request.tick
        )
        self.callback(launcher.close)
        self.launchers.append(launcher)
        return runners.named(self.runner_name)(launcher, self.command, opening.read_reports)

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

    def hunt(self) -> Finding:
        """Goes on from a hunt that was cut short, if the code and the command are as they were."""
        lab, test_id = self.lab, self.test.test_id
        version = msgspec.json.encode([lab.files.version, self.command, lab.runner.project])
        key = Test.named("", version.decode()).test_id
        with suppress(msgspec.DecodeError):
            stored = hunts.hunt_for(self.store, test_id).journal or ""
            then, journal = msgspec.json.decode(stored, type=tuple[str, Journal])
            if then == key:
                lab.resume(journal)
                self.resumed = len(journal)
        saved = time.monotonic()

        def save(patience: float = _SAVE_EVERY_S) -> None:
            nonlocal saved
            if time.monotonic() - saved >= patience:
                hunts.record_journal(self.store, test_id, _cleaned((key, lab.journal)))
                saved = time.monotonic()

        lab.on_trials = save
        try:
            found = search(lab, self.hints)
        finally:
            lab.on_trials = lambda: None
            save(0)
        if not self.unfinished(found):
            hunts.record_journal(self.store, test_id, None)
        if not (self.unfinished(found) and self.finding):
            self.remember(found)
        return found

    def unfinished(self, found: Finding) -> bool:
        undecided = found.cause in ("unknown", "chance", "always")
        return undecided and any(step.cut_short for step in self.request.steps)

    def remember(self, found: Finding) -> None:
        if found.reproduced:
            hunts.record_finding(self.store, self.test.test_id, _cleaned(found))
            self.finding = found

    @contextmanager
    def recorded(self) -> Iterator[None]:
        try:
            yield
        finally:
            lab = self.lab
            if lab.outcomes:
                recording.record(
                    self.store, self.request.folder, self.verb, self.test, lab.runner.project,
                    lab.outcomes, self.began,
                )  # fmt: skip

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
    with Session(request, verb) as session:
        yield session.open()


def _cleaned(value: object) -> str:
    return in_json(msgspec.json.encode(value).decode(), clean_name)
