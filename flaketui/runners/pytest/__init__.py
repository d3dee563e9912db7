"""pytest. flaketui_pytest.py is its adapter, and flaketui_hunt carries out trials."""

import os
import re
import shlex
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import ClassVar, NamedTuple

from flaketui.identity.names import steady
from flaketui.model import Test
from flaketui.runners.base import Capabilities, ProjectAdapter, Runner, RunnerError
from flaketui.runners.conditions import (
    ALONE,
    After,
    Clock,
    HashSeed,
    Imports,
    Listing,
    Pause,
    Restore,
    Seed,
    Setup,
    Zone,
)
from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.launching import LaunchResult
from flaketui.runners.plans import Line, Plan
from flaketui.runners.pytest import answers, injection, selection, wrappers
from flaketui.runners.trials import USUAL_HASH_SEED, Batch, Case, Command, Defect, Outcome
from flaketui.workspace.quarantine_rules import Rule

_HERE = Path(__file__).parent
_MOST_NAMED = 12
# What the project's own settings may turn on, and the option that keeps it out of a trial.
_SWITCHED_OFF = {
    "workers": "-n0",
    "coverage": "--no-cov",
    "shuffled": "--random-order-bucket=none",
    "retries": "--reruns=0",
}


class _Neighbour(NamedTuple):
    """A second pytest, which runs tests beside the target."""

    plan: Plan
    signals: list[Path]
    """The files through which the first tells it what to run, and it says what it is running."""


class Pytest(Runner):
    name = "pytest"
    programs = ("pytest", "py.test", "pytest-3", "py.test-3")
    usual_command = ("pytest",)
    test_name = re.compile(r"\S+\.py(::|$)")
    project_adapter = ProjectAdapter(
        injection.PLUGIN, "a conftest.py beside it", f'pytest_plugins = ["{injection.PLUGIN.stem}"]'
    )
    selects_tests = reports_agree = True
    # The versions share tox's environment, and older code is imported from the copy.
    variables_for_old_code: ClassVar[Mapping[str, str]] = {"TOX_SKIP_PKG_INSTALL": "1"}

    @classmethod
    def instrument(cls, command: Instrumentation) -> None:
        injection.inject(command, cls.position_in(command.words))

    @classmethod
    def select_args(
        cls, rules: Sequence[Rule], exclude: bool, note: Callable[[str], None]
    ) -> list[str]:
        return selection.arguments(rules, exclude)

    def list_tests(self, known: Test | None, deadline: float) -> list[Case]:
        self.command = wrappers.for_unittest(self.command) or self.command
        behind_tox = wrappers.starts_tox(self.command)
        plan = Plan(self.launcher, {"behindTox": behind_tox})
        for_tox = wrappers.variables_for_tox(self.launcher) if behind_tox else {}
        # tox would go on to its other environments.
        ended = self.launcher.run(
            self.command, self._variables(plan) | for_tox, deadline,
            done=lambda: behind_tox and any("tests" in line for line in plan.answers()),
        )  # fmt: skip
        self._facts = facts = {key: each for line in plan.answers() for key, each in line.items()}
        if not facts.get("tests"):
            raise self._no_tests(ended)
        self._words = self.command
        if behind_tox:
            self._words = wrappers.bypass_tox(self.launcher, facts["tox"], self._home)
        self._hang_lines: list[str] = []
        self.test_files = list(dict.fromkeys(facts["modules"]))
        self.listing = ended if "unloaded" in facts else None
        for name, node in facts["tests"]:
            test = _test_of(node, facts["prefix"])
            self.cases.setdefault(test.test_id, Case(test, name, name.partition("::")[0]))
        conditions = {"order", "repeat", "seed", "load", "clock"}
        conditions |= {"imports", "listing", "race", "state"}
        if facts["xdist"]:
            conditions.add("parallel")
        if not self._own_hash_seed:
            conditions.add("hash")
        self.capabilities = Capabilities(
            frozenset(conditions), cheap_trials=True, load=10, uses_workers=facts["workers"]
        )
        return list(self.cases.values())

    def _no_tests(self, ended: LaunchResult) -> RunnerError:
        if self._facts or ended.code is None:
            return self.could_not_start(ended, "collected no test")
        if advice := wrappers.advice(self.command, ended):
            return RunnerError(f"`{shlex.join(self.command)}` did not start pytest. {advice}")
        return self.could_not_start(ended)

    def run(self, batch: Batch) -> list[Outcome]:
        first, mode = batch.setups[0], batch.mode
        needs = self._process_for(first, batch)
        setups = list(takewhile(lambda each: self._process_for(each, batch) == needs, batch.setups))
        if mode in ("fresh", "shown") or (mode == "plain" and first.get(HashSeed)):
            setups = setups[:1]
        plain = self.plain(first) if mode == "plain" else None
        hash_seed = first.get(HashSeed)
        if not hash_seed and mode in ("shared", "exact") and not self._own_hash_seed:
            hash_seed = HashSeed(USUAL_HASH_SEED)
        variables = dict(plain.variables if plain else _variables_for(first, hash_seed))
        clock, listing, imports = first.get(Clock), first.get(Listing), first.get(Imports)
        imported = [e for e in imports.files if e != self.target.file] if imports else []
        with self._neighbour(setups, variables, batch.deadline) as neighbour:
            if first.beside and not neighbour:
                return []
            worker = "gw0" if neighbour else None
            plan = Plan(self.launcher, {
                "files": None if plain else self._files(setups),
                "target": self.target.name,
                "trials": [self._trial(each, bool(plain) and each == first) for each in setups],
                "forks": self.batches,
                "plain": bool(plain),
                "until": batch.until,
                "seconds": batch.seconds,
                "startSeed": hash_seed.value if hash_seed and not plain else None,
                "lastImport": imported[-1] if imported else None,
                "listing": [listing.order, listing.line] if listing and mode != "shared" else None,
                "timeout": batch.timeout and [*batch.timeout, self._hang_lines],
                "hung": self.launcher.new_file(".hung"),
                "clock": clock.start if clock and mode != "shared" else None,
                "load": first.load,
                "signals": neighbour and neighbour.signals,
                "worker": worker,
            })  # fmt: skip
            ended = self.launcher.run(
                plain.words if plain else self._words,
                {**variables, **self._variables(plan, worker)},
                batch.deadline, first.load, plan.begun, mode == "shown",
            )  # fmt: skip
        self.exit_code = ended.code or 0
        beside = neighbour.plan.answers() if neighbour else []
        lines = plan.answers()
        self._hang_lines += (line["hang"] for line in lines if "hang" in line)
        outcomes = answers.outcomes(setups, self.cases, lines, beside, ended.code is not None)
        if not outcomes and ended.code is not None:
            if first == ALONE and not plain:
                raise self.could_not_start(ended, "did not reach the test")
            return [Outcome(None)]
        return outcomes

    def plain(self, setup: Setup) -> Command | None:
        facts = self._facts
        seed = setup.get(Seed) if facts["randomly"] else None
        if setup.without(After, Imports, HashSeed, Zone) != Setup.of(seed):
            return None
        # pytest runs a test once, however often it is named.
        if len(setup.before) > _MOST_NAMED or self.target.test.test_id in setup.before:
            return None
        if (start := self.position_in(self.command)) is None:  # A script may not pass arguments on.
            return None
        words = self.command[: start + 1]
        words += (word for word in self.command[start + 1 :] if word not in facts["paths"])
        if facts["randomly"]:
            words += [f"--randomly-seed={seed.value}"] if seed else ["-p", "no:randomly"]
        words += (option for fact, option in _SWITCHED_OFF.items() if facts[fact])
        files = imports.files if (imports := setup.get(Imports)) else ()
        own = self.target
        named = (own.name if each == own.file else each for each in (*files, own.file))
        words += (*self._names(setup.before), *dict.fromkeys(named))
        return Command(words, _variables_for(setup, setup.get(HashSeed)))

    def patches(self, defect: Defect, folder: Path) -> Iterator[Mapping[str, bytes]]:
        from flaketui.runners.pytest.patches import Patches

        return Patches(defect, self.target, set(self._facts["unittest"]), folder).candidates()

    def _process_for(self, setup: Setup, batch: Batch) -> object:
        """Trials can share a process if this is equal."""
        if batch.mode == "plain":
            first = batch.setups[0]
            return setup == first or (setup == ALONE and first.without(After) == ALONE)
        clock, restore = setup.get(Clock), setup.get(Restore)
        on_import: object = self._files([setup]), clock and clock.start, setup.get(Listing)
        if setup.get(Imports) and restore:  # What an import changed is put back before any fork.
            on_import = on_import, restore
        elif batch.mode == "shared":
            on_import = None
        others = setup.get(HashSeed), setup.get(Zone), setup.load, bool(setup.beside)
        return *others, bool(restore), on_import

    def _files(self, setups: Sequence[Setup], beside: bool = False) -> list[str]:
        ids = (each for setup in setups for each in (setup.beside if beside else setup.before))
        imports = filter(None, (setup.get(Imports) for setup in setups))
        # A stored condition may name a file that is gone, or anything else.
        files = [file for each in imports for file in each.files if file in self.test_files]
        files += (self.cases[each].file for each in ids)
        if not beside:
            files.append(self.target.file)
        return [str(self.launcher.folder / file) for file in dict.fromkeys(files)]

    def _names(self, ids: Sequence[str]) -> list[str]:
        return [self.cases[each].name for each in ids]

    def _trial(self, setup: Setup, as_collected: bool) -> Line:
        seed, clock, restore = setup.get(Seed), setup.get(Clock), setup.get(Restore)
        pause, listing = setup.get(Pause), setup.get(Listing)
        return {
            "before": self._names(setup.before),
            "beside": self._names(setup.beside),
            "seed": seed.value if seed and not as_collected else None,
            "clock": clock and clock.start,
            "hold": clock.hold if clock else 0,
            "asCollected": as_collected,
            "restore": restore and [restore.names, restore.locate],
            "pause": pause and [pause.line, pause.milliseconds, pause.at_random],
            "listing": listing and [listing.order, listing.line],
        }

    @contextmanager
    def _neighbour(
        self, setups: Sequence[Setup], variables: Mapping[str, str], deadline: float
    ) -> Iterator[_Neighbour | None]:
        """None if the setups need none, or it was not ready in time."""
        if not setups[0].beside:
            yield None
            return
        launcher = self.launcher
        wanted, running = signals = [launcher.new_file(".wanted"), launcher.new_file(".running")]
        wanted.write_text("[]")
        running.touch()
        plan = Plan(launcher, {
            "files": self._files(setups, beside=True), "trials": [], "neighbour": True,
            "forks": True, "signals": signals, "worker": "gw1",
        })  # fmt: skip
        variables = {**variables, **self._variables(plan, "gw1")}
        with launcher.started(self._words, variables, launcher.new_file(".log")) as process:
            launcher.wait(lambda: process.poll() is not None or bool(running.read_text()), deadline)
            if process.poll() is not None:
                raise self.could_not_start(
                    LaunchResult(process.poll(), ""), "did not start a second time"
                )
            yield _Neighbour(plan, signals) if running.read_text() else None
            # Stopped half-way, a test could leave its lock or its data behind.
            wanted.with_suffix(".end").write_text("null")
            wanted.with_suffix(".end").replace(wanted)
            launcher.wait(lambda: process.poll() is not None, min(deadline, time.monotonic() + 30))

    @property
    def _own_hash_seed(self) -> bool:
        stated = self.launcher.variables.get("PYTHONHASHSEED", "").isdigit()
        return stated or any(word.startswith("PYTHONHASHSEED=") for word in self.command)

    @cached_property
    def _home(self) -> Path:
        """A folder that holds only the plugins, so that nothing else of flaketui is importable."""
        home = self.launcher.new_file("-plugins")
        shutil.copytree(_HERE / "flaketui_hunt", home / "flaketui_hunt")
        injection.install_plugins(home, with_adapter=False)
        return home

    def _variables(self, plan: Plan, worker: str | None = None) -> dict[str, str]:
        def added(name: str, value: str, separator: str) -> dict[str, str]:
            return {name: separator.join(filter(None, (self.launcher.variables.get(name), value)))}

        return {
            **plan.variables,
            **added("PYTHONPATH", str(self._home), os.pathsep),
            **added("PYTEST_PLUGINS", "flaketui_hunt.hooks", ","),
            # A project's copy of the recording plugin would import each trial as a run.
            "FLAKETUI_PYTEST_ACTIVE": "1",
            **({"PYTEST_XDIST_WORKER": worker, "PYTEST_XDIST_WORKER_COUNT": "2"} if worker else {}),
        }


def _variables_for(setup: Setup, hash_seed: HashSeed | None) -> dict[str, str]:
    variables = {"PYTHONHASHSEED": str(hash_seed.value)} if hash_seed else {}
    if zone := setup.get(Zone):
        variables["TZ"] = zone.name
    return variables


def _test_of(node: str, prefix: str | None) -> Test:
    """Under the class name and name that pytest's JUnit report gives it."""
    address, bracket, parameters = node.partition("[")
    path, *names = address.split("::")
    *owner, name = re.sub(r"\.py$", "", path).replace("/", "."), *names
    owner = [prefix, *owner] if prefix else owner
    return steady(Test.named(".".join(owner), name + bracket + parameters, "pytest", path))


RUNNER = Pytest
