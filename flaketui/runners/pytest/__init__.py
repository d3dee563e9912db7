"""pytest. flaketui_pytest.py is its adapter, and flaketui_hunt.py carries out trials."""

import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from flaketui.identity.names import steady
from flaketui.model import Test
from flaketui.runners.base import Capabilities, ProjectAdapter, Runner
from flaketui.runners.conditions import ALONE, After, Clock, HashSeed, Seed, Setup, Zone
from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.launching import LaunchResult
from flaketui.runners.plans import Line, Plan, installed
from flaketui.runners.pytest import injection, selection
from flaketui.runners.trials import USUAL_HASH_SEED, Batch, Case, Command, Outcome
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

    @classmethod
    def instrument(cls, command: Instrumentation) -> None:
        injection.inject(command, cls.position_in(command.words))

    @classmethod
    def select_args(
        cls, rules: Sequence[Rule], exclude: bool, note: Callable[[str], None]
    ) -> list[str]:
        return selection.arguments(rules, exclude)

    def list_tests(self, known: Test | None, deadline: float) -> list[Case]:
        plan = Plan(self.launcher, {})
        ended = self.launcher.run(self.command, self._variables(plan), deadline)
        self._facts = facts = {key: each for line in plan.answers() for key, each in line.items()}
        if not facts.get("tests"):
            raise self.could_not_start(ended, "collected no test" if facts else "did not start")
        self.listing = ended if "unloaded" in facts else None
        for name, node in facts["tests"]:
            test = _test_of(node, facts["prefix"])
            self.cases.setdefault(test.test_id, Case(test, name, name.partition("::")[0]))
        conditions = {"order", "repeat", "seed", "load", "clock"}
        if facts["xdist"]:
            conditions.add("parallel")
        if not self._own_hash_seed:
            conditions.add("hash")
        self.capabilities = Capabilities(frozenset(conditions), cheap_trials=True, load=10)
        return list(self.cases.values())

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
        clock = first.get(Clock)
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
                "clocked": any(each.get(Clock) for each in setups),
                "clock": clock.start if clock and mode != "shared" else None,
                "load": first.load,
                "signals": neighbour and neighbour.signals,
                "worker": worker,
            })  # fmt: skip
            ended = self.launcher.run(
                plain.words if plain else self.command,
                {**variables, **self._variables(plan, worker)},
                batch.deadline, first.load, plan.begun, mode == "shown",
            )  # fmt: skip
        self.exit_code = ended.code or 0
        beside = neighbour.plan.answers() if neighbour else []
        outcomes = self._outcomes(setups, plan.answers(), beside, ended)
        if not outcomes and ended.code is not None:
            if first == ALONE and not plain:
                raise self.could_not_start(ended, "did not reach the test")
            return [Outcome(None)]
        return outcomes

    def plain(self, setup: Setup) -> Command | None:
        facts = self._facts
        seed = setup.get(Seed) if facts["randomly"] else None
        if setup.without(After, HashSeed, Zone) != Setup.of(seed):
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
        words += (*self._names(setup.before), self.target.name)
        return Command(words, _variables_for(setup, setup.get(HashSeed)))

    def _process_for(self, setup: Setup, batch: Batch) -> object:
        """Trials can share a process if this is equal."""
        if batch.mode == "plain":
            first = batch.setups[0]
            return setup == first or (setup == ALONE and first.without(After) == ALONE)
        clock = setup.get(Clock)
        imports = None if batch.mode == "shared" else (self._files([setup]), clock and clock.start)
        return setup.get(HashSeed), setup.get(Zone), setup.load, bool(setup.beside), imports

    def _files(self, setups: Sequence[Setup], beside: bool = False) -> list[str]:
        ids = (each for setup in setups for each in (setup.beside if beside else setup.before))
        files = [self.cases[each].file for each in ids]
        if not beside:
            files.append(self.target.file)
        return [str(self.launcher.folder / file) for file in dict.fromkeys(files)]

    def _names(self, ids: Sequence[str]) -> list[str]:
        return [self.cases[each].name for each in ids]

    def _trial(self, setup: Setup, as_collected: bool) -> Line:
        seed, clock = setup.get(Seed), setup.get(Clock)
        return {
            "before": self._names(setup.before),
            "beside": self._names(setup.beside),
            "seed": seed.value if seed and not as_collected else None,
            "clock": clock and clock.start,
            "hold": clock.hold if clock else 0,
            "asCollected": as_collected,
        }

    def _outcomes(
        self,
        setups: Sequence[Setup],
        lines: Sequence[Line],
        beside: Sequence[Line],
        ended: LaunchResult,
    ) -> list[Outcome]:
        """`lines` are from the pytest that ran the target, and `beside` from its neighbour."""
        by_neighbour = {name: ok for line in beside for name, ok in line.get("passed", {}).items()}
        outcomes: list[Outcome] = []
        current = Outcome(None)
        for line in lines:
            if "started" in line:
                passed = by_neighbour | line["passed"]
                others = {
                    each: passed.get(self.cases[each].name)
                    for each in setups[len(outcomes)].other_tests
                }
                current = Outcome(
                    failed=True,
                    message="The process ended while the test was running.",
                    others_not_run=tuple(each for each, ok in others.items() if ok is None),
                    others_failed=tuple(each for each, ok in others.items() if ok is False),
                )
            elif "failed" in line:
                current = current._replace(**{**line, "made": tuple(line["made"])})
            elif "ended" in line:
                outcomes.append(current)
                current = Outcome(None)
        if current.failed is not None and ended.code is not None:
            outcomes.append(current)
        return outcomes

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
        with launcher.started(self.command, variables, launcher.new_file(".log")) as process:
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
        return installed(self.launcher, [_HERE / "flaketui_hunt.py", _HERE / "flaketui_clock.py"])

    def _variables(self, plan: Plan, worker: str | None = None) -> dict[str, str]:
        def added(name: str, value: str, separator: str) -> dict[str, str]:
            return {name: separator.join(filter(None, (self.launcher.variables.get(name), value)))}

        return {
            **plan.variables,
            **added("PYTHONPATH", str(self._home), os.pathsep),
            **added("PYTEST_PLUGINS", "flaketui_hunt", ","),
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
