"""Runs each trial: the earlier tests, then the target under its conditions."""

from __future__ import annotations

import json
import os
import random
import re
import sys
import threading
import time
from collections.abc import Generator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .generators import Generators
from .plan import PLAN, TRIALS, own_lines, relative, write
from .watchdog import Watchdog

if TYPE_CHECKING:
    from .leaks import Leaks

# Tests often replace these.
_monotonic, _sleep = time.monotonic, time.sleep
_CREATING = ("open", "os.mkdir", "sqlite3.connect", "os.rename")
# Another test's usual duration is not known, so it gets at least this long.
_OTHER_TESTS_S = 30
_TRACING_SLOWS_BY = 5

# These take effect before any of the project is imported.
GENERATORS = Generators()
CLOCK = LISTING = None
if any(each["clock"] for each in TRIALS):
    from .clock import Clock

    CLOCK = Clock()
    CLOCK.set(PLAN["clock"])
if any(each["listing"] for each in TRIALS):
    from .listing import Listing

    LISTING = Listing()
    # A folder that is listed on import is listed once, for all the trials of this process.
    LISTING.order, LISTING.only_at = PLAN["listing"] or (None, None)


def file_of(node: Any) -> str:
    return relative(str(getattr(node, "path", None) or node.fspath))


def name_of(item: Any) -> str:
    """As it would be typed in the hunt's folder."""
    return "::".join([file_of(item), *item.nodeid.split("::", 1)[1:]])


class Trials:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.reports: list[Any] = []
        self.made: set[str] = set()
        self.listed_at: dict[str, None] = {}
        self.in_trial = self.hung = False
        self.drawn: list[Any] = []
        self.modules: list[str] = []
        self.leaks: Leaks | None = None
        self.leaked: list[dict[str, Any]] = []
        self.target: Any = None
        self.slowness = 1 + PLAN.get("load", 0)
        sys.addaudithook(self.audit)

    def watch_for_leaks(self) -> Leaks:
        from .leaks import Leaks

        self.leaks = Leaks(self.made)
        return self.leaks

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        if PLAN.get("lastImport") and TRIALS[0]["restore"]:
            self.watch_for_leaks().begin(*TRIALS[0]["restore"])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        yield
        if isinstance(collector, pytest.Module) and file_of(collector).endswith(".py"):
            self.modules.append(file_of(collector))
            # At once, because the test's own file may read the value while it is imported.
            if self.leaks and self.modules[-1] == PLAN["lastImport"]:
                self.leaked, self.leaks = self.leaks.end(), None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        shared = (
            fixturedef.scope != "function"
            and fixturedef.argname in getattr(self.target, "fixturenames", ())
            and request.node in self.target.listchain()
        )
        with self.leaks.shared_fixture(fixturedef) if self.leaks and shared else nullcontext():
            yield

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            write(unloaded=report.nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.append(report)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_protocol(self) -> Generator[None, Any, None]:
        GENERATORS.begin_test()
        yield
        self.drawn = GENERATORS.drawn()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        self.session, self.items = session, {name_of(each): each for each in session.items}
        if "trials" not in PLAN:
            prefix = getattr(self.config.option, "junitprefix", None)
            write(
                tests=[[name, each.nodeid] for name, each in self.items.items()],
                prefix=prefix,
                modules=self.modules,
                unittest=[name for name, each in self.items.items() if _is_unittest(each)],
            )
            return True
        # A fork holds only the calling thread, and on macOS system libraries may crash in one.
        # The thread of a plugin, such as pytest-rerunfailures, is of no use to a test.
        threads = (getattr(each, "_target", None) for each in threading.enumerate()[1:])
        needed = any(not getattr(each, "__module__", "").startswith("pytest_") for each in threads)
        self.forks = PLAN["forks"] and sys.platform == "linux" and not needed
        GENERATORS.find()
        if PLAN.get("neighbour"):
            self.serve_as_neighbour()
        # A script may start pytest more than once.
        elif PLAN["target"] in self.items and not Path(PLAN["begun"]).exists():
            Path(PLAN["begun"]).touch()
            self.run_trials()
        return True

    def run_trials(self) -> None:
        trials, self.target = TRIALS if self.forks else TRIALS[:1], self.items[PLAN["target"]]
        if trials[0]["restore"] and not PLAN["lastImport"]:
            parameters = getattr(getattr(self.target, "callspec", None), "params", {})
            self.watch_for_leaks().add_parameters(parameters)
        end = _monotonic() + PLAN["seconds"]
        for trial in trials:
            if trial["beside"]:
                self.ask_neighbour(trial["beside"])
            if len(trials) == 1:
                failed = self.run_trial(trial)
            else:
                failed = self.in_fork(self.run_trial, trial)
            write(ended=True)
            # After a hang at a new line, flaketui plans the next trials with a shorter timeout.
            if failed is PLAN["until"] or _monotonic() > end or Path(PLAN["hung"]).exists():
                break

    def in_fork(self, work: Any, argument: Any) -> bool:
        state = random.getstate()
        sys.stdout.flush()
        if child := os.fork():
            try:
                return os.waitpid(child, 0)[1] != 0
            except KeyboardInterrupt:
                os.waitpid(child, 0)
                raise
        failed = True
        try:
            random.setstate(state)  # Python seeds a fork anew.
            failed = work(argument)
        except KeyboardInterrupt:
            self.session._setupstate.teardown_exact(None)
        finally:
            os._exit(int(bool(failed)))

    def run_trial(self, trial: dict[str, Any]) -> bool:
        before = [self.items[name] for name in trial["before"] if name in self.items]
        if trial["asCollected"]:
            items = self.session.items
            if not PLAN["lastImport"] and items[-1] is not self.target:
                return False  # The project puts its tests in an order of its own.
            before = items[: items.index(self.target)]
        if PLAN["load"]:
            sys.setswitchinterval(1e-5)  # A busy machine also interrupts threads more often.
        if trial["pause"] or trial["restore"]:
            self.slowness *= _TRACING_SLOWS_BY
        self.in_trial = True
        self.begin()
        self.reports.clear()
        if self.leaks:
            self.leaks.begin(*trial["restore"])
        self.run_tests(before, self.target)
        if self.leaks:
            self.leaked, self.leaks = self.leaks.end(), None
        write(started=True, passed=self.which_passed(before), leaks=self.leaked)
        return self.run_target(trial)

    def run_target(self, trial: dict[str, Any]) -> bool:
        self.seed(trial["seed"])
        if CLOCK:
            CLOCK.set(trial["clock"], trial["hold"])
        if LISTING:
            LISTING.order, LISTING.only_at = trial["listing"] or (None, None)
        self.reports.clear()
        pauses = None
        if trial["pause"]:
            from .pauses import Pauses

            (pauses := Pauses(*trial["pause"])).start()
        hung_at = self.run_tests([self.target], None)
        lines = pauses.stop() if pauses else {}
        self.in_trial = False
        failing = ("failed",) if PLAN["plain"] else ("failed", "rerun")
        bad = [each for each in self.reports if each.outcome in failing]
        ran = any(each.when == "call" and each.passed for each in self.reports)
        write(
            failed=True if bad else False if ran else None,
            seconds=sum(each.duration for each in self.reports),
            message=_message_of(bad[0]) if bad else None,
            generators=self.drawn,
            preseeded=self.preseeded,
            made=[each for each in self.made if os.path.lexists(each)][:1000],
            listed_at=list(self.listed_at)[:20],
            hung=bool(bad) and hung_at is not None,
            **lines,
        )
        return bool(bad)

    def which_passed(self, items: list[Any]) -> dict[str, bool]:
        """By name, for those whose body ran. An expected failure has run, and a skip has not."""
        calls = {each.nodeid: each for each in self.reports if each.when == "call"}
        # A patch's clean-up runs in the teardown.
        torn = {each.nodeid for each in self.reports if each.when == "teardown" and each.failed}
        return {
            name_of(item): not (call.failed or item.nodeid in torn)
            for item in items
            if (call := calls.get(item.nodeid)) and (not call.skipped or hasattr(call, "wasxfail"))
        }

    def begin(self) -> None:
        shuffled = hasattr(self.config.option, "randomly_seed")
        self.preseeded = GENERATORS.global_is_seeded and not shuffled
        GENERATORS.scramble()
        if self.forks and not PLAN.get("plain") and shuffled:
            self.config.option.randomly_seed = random.SystemRandom().getrandbits(32)
        if worker := PLAN.get("worker"):  # Projects keep workers apart by these.
            self.config.workerinput = {"workerid": worker, "workercount": 2, "testrunuid": "hunt"}

    def seed(self, seed: int | None) -> None:
        if seed is not None:
            GENERATORS.set(seed)
            if hasattr(self.config.option, "randomly_seed"):
                self.config.option.randomly_seed = seed

    def run_tests(self, items: list[Any], then: Any) -> str | None:
        """Gives the line at which the last of them hung, if it did."""
        hung_at = None
        for item, following in zip(items, [*items[1:], then]):
            if not PLAN.get("plain"):
                item.own_markers[:] = [each for each in item.own_markers if each.name != "flaky"]
            # pytest tears down only what the next test does not need.
            again = following is item
            with self.watchdog_for(item, is_last=following is None) as watchdog:
                item.ihook.pytest_runtest_protocol(
                    item=item, nextitem=item.parent if again else following
                )
            if (hung_at := watchdog and watchdog.hung_at) is not None:
                self.note_hang(hung_at)
            if again and vars(item).pop("_instance", None) is not None:
                item._obj = None
        return hung_at

    def watchdog_for(self, item: Any, is_last: bool) -> Any:
        if not PLAN.get("timeout"):
            return nullcontext()
        seconds, known_seconds, known_lines = PLAN["timeout"]
        if item is not self.target:
            seconds = max(seconds, _OTHER_TESTS_S)

        def give_up(watchdog: Watchdog) -> None:
            self.note_hang(watchdog.hung_at or "")
            if is_last:
                write(failed=True, message=f"Failed: {watchdog.message}", hung=True)

        return Watchdog(
            seconds * self.slowness, known_seconds * (1 + PLAN["load"]), known_lines, give_up
        )

    def note_hang(self, line: str) -> None:
        self.hung = True
        if line not in PLAN["timeout"][2]:
            write(hang=line)
            Path(PLAN["hung"]).touch()

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("os.listdir", "os.scandir"):
            caller = sys._getframe(1)
            is_import = caller.f_code.co_filename.startswith("<frozen importlib")
            if not is_import and (line := next(own_lines(caller), None)):
                self.listed_at[line] = None
        elif self.in_trial and event in _CREATING:
            self.note_new_file(event, arguments)

    def note_new_file(self, event: str, arguments: tuple[Any, ...]) -> None:
        with suppress(TypeError, ValueError, OSError):
            path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
            if event == "os.rename":
                # What is moved here from elsewhere may be somebody's only copy.
                new = os.path.abspath(os.fsdecode(arguments[1]))  # noqa: PTH100
                (self.made.add if path in self.made else self.made.discard)(new)
            elif (event != "open" or arguments[2] & os.O_CREAT) and not os.path.lexists(path):
                self.made.add(path)

    def ask_neighbour(self, names: list[str]) -> None:
        wanted, running = map(Path, PLAN["signals"])
        text = json.dumps(names)
        wanted.with_suffix(".new").write_text(text)
        wanted.with_suffix(".new").replace(wanted)
        while running.read_text() != text:
            _sleep(0.002)
        _sleep(random.SystemRandom().uniform(0, 0.03))  # Or the two would keep in step.

    def serve_as_neighbour(self) -> None:
        """Runs the tests that are asked for over and over, until `null` is."""
        wanted, running = map(Path, PLAN["signals"])
        parent = os.getppid()
        write(ready=True)

        def one_pass(names: list[str]) -> None:
            self.begin()
            items = [self.items[name] for name in names if name in self.items]
            self.reports.clear()
            self.run_tests(items, None)
            write(passed=self.which_passed(items))

        while (text := wanted.read_text()) != "null" and os.getppid() == parent:
            if running.read_text() != text:
                running.write_text(text)
            if not (names := json.loads(text)):
                _sleep(0.005)
            elif self.forks:
                self.in_fork(one_pass, names)
            else:
                one_pass(names)


def _is_unittest(item: Any) -> bool:
    return hasattr(getattr(item, "cls", None), "addCleanup")


def _message_of(report: Any) -> str:
    body = str(report.longrepr).strip()
    summary = getattr(getattr(report.longrepr, "reprcrash", None), "message", body).strip()
    return re.sub(r"\n{3,}", "\n\n", f"{summary}\n{body}")[:20_000]
