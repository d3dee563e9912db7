"""Has pytest carry out the trials of a hunt. It needs only pytest.

The tests are collected once, and each trial runs in a fork of that untouched process.
"""

from __future__ import annotations

import importlib
import json
import os
import random
import re
import sys
import threading
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

# Tests often replace these.
_monotonic, _sleep, _open, _seed = time.monotonic, time.sleep, open, random.seed

# A test that starts pytest itself must not pass the plan on.
_PLAN_FILE = os.environ.pop("FLAKETUI_PLAN", None)
PLAN: dict[str, Any] = json.loads(Path(_PLAN_FILE).read_bytes()) if _PLAN_FILE else {}
os.environ["PYTEST_PLUGINS"] = ",".join(
    each for each in os.environ.get("PYTEST_PLUGINS", "").split(",") if each not in ("", __name__)
)
CLOCK = importlib.import_module("flaketui_clock").Clock() if PLAN.get("clocked") else None
if CLOCK:
    CLOCK.set(PLAN["clock"])
if PLAN.get("startSeed") is not None:
    _seed(PLAN["startSeed"])
SEEDED_BY_PROJECT = False


def _noting_seed(a: Any = None, version: int = 2) -> None:
    global SEEDED_BY_PROJECT
    SEEDED_BY_PROJECT = a is not None
    _seed(a, version)


random.seed = _noting_seed


def write(**line: Any) -> None:
    with _open(PLAN["log"], "a", encoding="utf-8") as file:
        file.write(json.dumps(line) + "\n")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    early_config.known_args_namespace.cov_source = []  # pytest-cov would write to the project.
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: Any) -> Generator[None, Any, None]:
    option = config.option
    write(
        paths=getattr(option, "file_or_dir", []),
        workers=bool(getattr(option, "numprocesses", None)),
        xdist=hasattr(option, "numprocesses"),
        retries=bool(getattr(option, "reruns", None)),
        coverage=bool(getattr(option, "cov_source", None)),
        shuffled=bool(getattr(option, "random_order_enabled", False)),
        randomly=hasattr(option, "randomly_seed"),
    )
    off: dict[str, Any] = {
        "numprocesses": 0, "dist": "no", "tx": [], "xmlpath": None, "htmlpath": None,
        "report_log": None, "json_report": False, "allure_report_dir": None, "reruns": 0,
        "cov_source": [], "maxfail": 0, "usepdb": False, "lf": False, "stepwise": False,
        "randomly_reorganize": False, "random_order_enabled": False,
    }  # fmt: skip
    vars(option).update({name: value for name, value in off.items() if hasattr(option, name)})
    own = Path(PLAN["log"]).with_name(PLAN.get("worker") or "pytest")
    option.basetemp, config._inicache["cache_dir"] = str(own), f"{own}-cache"
    if PLAN.get("files"):
        config.args, option.pyargs = PLAN["files"], False
    config.pluginmanager.register(Trials(config), "flaketui-trials")
    yield


def name_of(item: Any) -> str:
    """As it would be typed in the hunt's folder."""
    path = os.path.relpath(str(getattr(item, "path", None) or item.fspath), PLAN["folder"])
    return "::".join([path.replace(os.sep, "/"), *item.nodeid.split("::", 1)[1:]])


def random_state() -> Any:
    numpy = sys.modules.get("numpy.random")
    state = numpy.get_state() if numpy else None
    return random.getstate(), state and (state[1].tobytes(), state[2])


class Trials:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.reports: list[Any] = []
        self.made: set[str] | None = None
        self.draws = False

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            write(unloaded=report.nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.append(report)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_protocol(self) -> Generator[None, Any, None]:
        state = random_state()
        yield
        self.draws = random_state() != state

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        self.session, self.items = session, {name_of(each): each for each in session.items}
        if "trials" not in PLAN:
            prefix = getattr(self.config.option, "junitprefix", None)
            write(tests=[[name, each.nodeid] for name, each in self.items.items()], prefix=prefix)
            return True
        # A fork holds only the calling thread, and on macOS system libraries may crash in one.
        # The thread of a plugin, such as pytest-rerunfailures, is of no use to a test.
        threads = (getattr(each, "_target", None) for each in threading.enumerate()[1:])
        needed = any(not getattr(each, "__module__", "").startswith("pytest_") for each in threads)
        self.forks = PLAN["forks"] and sys.platform == "linux" and not needed
        sys.addaudithook(self.note_new_files)
        if PLAN.get("neighbour"):
            self.serve_as_neighbour()
        elif PLAN["target"] in self.items:
            Path(PLAN["begun"]).touch()
            self.run_trials()
        return True

    def run_trials(self) -> None:
        trials = PLAN["trials"] if self.forks else PLAN["trials"][:1]
        end = _monotonic() + PLAN["seconds"]
        for trial in trials:
            if trial["beside"]:
                self.ask_neighbour(trial["beside"])
            if len(trials) == 1:
                failed = self.run_trial(trial)
            else:
                failed = self.in_fork(self.run_trial, trial)
            write(ended=True)
            if failed is PLAN["until"] or _monotonic() > end:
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
        target = self.items[PLAN["target"]]
        before = [self.items[name] for name in trial["before"] if name in self.items]
        if trial["asCollected"]:
            *before, last = self.session.items
            if last is not target:  # The project puts its tests in an order of its own.
                return False
        if PLAN["load"]:
            sys.setswitchinterval(1e-5)  # A busy machine also interrupts threads more often.
        self.made = set()
        self.begin()
        self.reports.clear()
        self.run_tests(before, target)
        self.seed(trial["seed"])
        if CLOCK:
            CLOCK.set(trial["clock"], trial["hold"])
        write(started=True, passed=self.which_passed(before))
        self.reports.clear()
        self.run_tests([target], None)
        failing = ("failed",) if PLAN["plain"] else ("failed", "rerun")
        bad = [each for each in self.reports if each.outcome in failing]
        ran = any(each.when == "call" and each.passed for each in self.reports)
        made, self.made = self.made, None
        write(
            failed=True if bad else False if ran else None,
            seconds=sum(each.duration for each in self.reports),
            message=_message_of(bad[0]) if bad else None,
            draws=self.draws,
            preseeded=self.preseeded,
            made=[each for each in made if os.path.lexists(each)][:1000],
        )
        return bool(bad)

    def which_passed(self, items: list[Any]) -> dict[str, bool]:
        """By name, for those whose body ran. An expected failure has run, and a skip has not."""
        calls = {each.nodeid: each for each in self.reports if each.when == "call"}
        return {
            name_of(item): not call.failed
            for item in items
            if (call := calls.get(item.nodeid)) and (not call.skipped or hasattr(call, "wasxfail"))
        }

    def begin(self) -> None:
        """Makes a fork as random as a new process would be."""
        self.preseeded = SEEDED_BY_PROJECT and not hasattr(self.config.option, "randomly_seed")
        if not SEEDED_BY_PROJECT:
            _seed()
        if self.forks and not PLAN.get("plain") and hasattr(self.config.option, "randomly_seed"):
            self.config.option.randomly_seed = random.SystemRandom().getrandbits(32)
        if worker := PLAN.get("worker"):  # Projects keep workers apart by these.
            self.config.workerinput = {"workerid": worker, "workercount": 2, "testrunuid": "hunt"}

    def seed(self, seed: int | None) -> None:
        if seed is not None:
            _seed(seed)
            if numpy := sys.modules.get("numpy.random"):
                numpy.seed(seed % 2**32)
            if hasattr(self.config.option, "randomly_seed"):
                self.config.option.randomly_seed = seed

    def run_tests(self, items: list[Any], then: Any) -> None:
        for item, following in zip(items, [*items[1:], then]):  # noqa: B905
            if not PLAN.get("plain"):
                item.own_markers[:] = [each for each in item.own_markers if each.name != "flaky"]
            # pytest tears down only what the next test does not need.
            again = following is item
            item.ihook.pytest_runtest_protocol(
                item=item, nextitem=item.parent if again else following
            )
            if again and vars(item).pop("_instance", None) is not None:
                item._obj = None

    def note_new_files(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self.made is None or event not in ("open", "os.mkdir", "sqlite3.connect", "os.rename"):
            return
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


def _message_of(report: Any) -> str:
    body = str(report.longrepr).strip()
    summary = getattr(getattr(report.longrepr, "reprcrash", None), "message", body).strip()
    return re.sub(r"\n{3,}", "\n\n", f"{summary}\n{body}")[:20_000]
