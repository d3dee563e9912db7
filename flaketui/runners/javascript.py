"""Hunts with Jest and Vitest. Their adapters share the files in `node`, and answer in these lines:

- `files`, `root`, `isolated` and `shuffled`: what the runner is set to do.
- `file`, `project`, `tests` and `unloaded`: a file that has been listed.
- `began` and `ended` enclose a trial. Between them come `other` for each earlier test, `made` for
  each new file, `leaks`, `started` for the target, and its `failed`, `seconds` and `message`.
- `fault`: an error of the adapter's own, after which the trial shows nothing.
"""

import json
import os
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import ClassVar, NamedTuple

from flaketui.errors import UsageError
from flaketui.model import Attempt, Environment, Result, Test
from flaketui.readers.namesakes import distinct
from flaketui.redaction import clean_name
from flaketui.runners.base import Capabilities, RunnerError
from flaketui.runners.conditions import ALONE, After, Clock, Restore, Seed, Setup, Zone
from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.launching import LaunchResult
from flaketui.runners.patterns import escaped
from flaketui.runners.plans import Line, Plan
from flaketui.runners.reported import ReportedRunner
from flaketui.runners.trials import Batch, Case, Command, Leak, Outcome
from flaketui.text import TITLE_SEPARATOR

_CONDITIONS = frozenset({"order", "repeat", "seed", "clock", "load", "state"})
_MOST_FILES = 12
"""Isolated files can only meet outside the process, and each costs a load in every whole order."""
_MOST_NAMED = 6
_MOST_TRIALS = 100
"""Jest keeps much of each sandbox in memory."""
_REACHES_OUTSIDE = re.compile(
    rb"""['"](?:node:)?(?:fs|fs/promises|fs-extra|child_process)['"]|(?i:\bdb\b|database|sql|redis)"""
)


class _Address(NamedTuple):
    """How the adapter finds a test."""

    file: str
    titles: list[str]
    namesakes: int
    """How many earlier tests of its file have the same titles."""
    position: int
    total: int


class JavaScriptRunner(ReportedRunner):
    """Where the adapter cannot load, as in an old release, a hunt falls back on reports."""

    test_name = re.compile(r"\S+\.[cm]?[jt]sx? [›>] ")
    separator: ClassVar[str]
    """Between the titles of a test's blocks and its own."""
    preload: ClassVar[Path]
    """Carries out trials."""

    _has_adapter = False

    @classmethod
    def is_used_in(cls, folder: Path) -> bool:
        with suppress(OSError, ValueError, AttributeError, TypeError):
            package = json.loads((folder / "package.json").read_bytes())
            names = {
                *package,
                *package.get("devDependencies", ()),
                *package.get("dependencies", ()),
            }
            if names.intersection(cls.programs):
                return True
        return super().is_used_in(folder)

    @abstractmethod
    def selecting_in(self, file: str, pattern: str) -> list[str]:
        """The command that runs the file's tests whose full names match."""

    def selecting(self) -> list[str]:
        return self.selecting_in(self.target.file, f"^{escaped(self.target.test.title)}$")

    def list_tests(self, known: Test | None, deadline: float) -> list[Case]:
        self._deadline, self._known = deadline, known
        self._listed: list[Line] = []
        source = known and self.source_of(known)
        text = str(source) if source else known.title if known else self.sought
        words = re.findall(r"\w+", text.lower())
        ended = self._list({"words": words, "whole": _MOST_FILES})
        if not self.cases and known and not self.listing:
            file = source.as_posix() if source else known.file
            self.cases = {known.test_id: Case(known, known.title, file)}
        elif not self.cases:
            raise self.could_not_start(ended, "listed no test")
        else:
            self._has_adapter = True
            self.capabilities = Capabilities(_CONDITIONS, cheap_trials=True)
        return list(self.cases.values())

    def aim(self, target: Case, projects: Sequence[str]) -> None:
        self.target = target
        if not self._has_adapter:
            return
        own = self._addresses[target.test.test_id].file
        having = [e["project"] for e in self._listed if e["file"] == own and e.get("project")]
        if having:
            self.project = next((each for each in projects if each in having), having[0])
        if self._facts["isolated"] and len(self._facts["files"]) > _MOST_FILES:
            wanted = _likeliest_polluters(own, self._facts["files"])
            self._listed = [each for each in self._listed if each["file"] in wanted]
            self._list({"files": list(wanted - {each["file"] for each in self._listed})})

    def run(self, batch: Batch) -> list[Outcome]:
        if not self._has_adapter:
            return super().run(batch)
        first, mode = batch.setups[0], batch.mode
        if first.beside:
            if mode == "shown":
                raise UsageError(f"flaketui cannot run tests side by side in {self.name}")
            return [Outcome(None)]
        needs = self._process_for(first, batch)
        setups = list(takewhile(lambda each: self._process_for(each, batch) == needs, batch.setups))
        setups = setups[: _MOST_TRIALS if self.batches and mode not in ("fresh", "shown") else 1]
        plain = self.plain(first) if mode == "plain" else None
        plan = Plan(self.launcher, {
            "trials": [self._trial(each, bool(plain) and each == first) for each in setups],
            "target": self._addresses[self.target.test.test_id].file,
            "project": self.project,
            "pattern": plain and self._pattern_for(first),
            "shown": mode == "shown",
            "until": "never" if batch.until is None else batch.until,
            "seconds": batch.seconds,
            "timeout": batch.timeout and batch.timeout.seconds,
        })  # fmt: skip
        ended = self.launcher.run(
            plain.words if plain else self.command,
            {**self._variables, **plan.variables, **_variables_for(first)},
            batch.deadline, first.load, plan.begun, mode == "shown",
        )  # fmt: skip
        self.exit_code = ended.code or 0
        lines = plan.answers()
        if any("ignoredArguments" in each for each in lines):
            return [Outcome(None)] * len(setups)
        if first == ALONE and (fault := next((e for e in lines if "fault" in e), None)):
            raise self.could_not_start(ended._replace(output=fault["fault"]), "could not be driven")
        outcomes = list(self._outcomes(setups, lines, ended))
        if ended.code is None:
            return outcomes
        if first == ALONE and not plain and not any("failed" in e or "started" in e for e in lines):
            raise self.could_not_start(ended, "did not reach the test")
        return outcomes or [Outcome(None)]

    def plain(self, setup: Setup) -> Command | None:
        if not self._has_adapter:
            return super().plain(setup)
        if setup.without(After, Zone) != ALONE or len(setup.before) > _MOST_NAMED:
            return None
        *before, own = (self._addresses[e] for e in (*setup.before, self.target.test.test_id))
        # A pattern only chooses tests: they run once each, in the order of their file.
        in_order = all(each.file == own.file and each.position < own.position for each in before)
        if not in_order or (before and self._facts["shuffled"]):
            return None
        words = self.selecting_in(self.target.file, self._pattern_for(setup))
        return Command(words, _variables_for(setup))

    def _pattern_for(self, setup: Setup) -> str:
        ids = (*setup.before, self.target.test.test_id)
        names = [escaped(" ".join(self._addresses[e].titles)).replace("\n", r"\n") for e in ids]
        return f"^{names[0]}$" if len(names) == 1 else f"^({'|'.join(names)})$"

    def _list(self, request: Line) -> LaunchResult:
        plan = Plan(self.launcher, {"list": request})
        # A release that does not load the adapter would run the whole suite.
        words = [*self.command, "--testNamePattern=(?!)"] if self._takes_a_pattern else self.command
        ended = self.launcher.run(words, {**self._variables, **plan.variables}, self._deadline)
        lines = plan.answers()
        if runs := [each for each in lines if "files" in each]:
            self._facts = {**runs[0], "files": [file for each in runs for file in each["files"]]}
        self._listed += (each for each in lines if "tests" in each)
        self.listing = ended if any(each["unloaded"] for each in self._listed) else None
        self._index()
        return ended

    @property
    def _takes_a_pattern(self) -> bool:
        has_one = any(re.match(r"-t$|--test-?name-?pattern", e, re.I) for e in self.command)
        return self.detect(self.command) and not has_one

    def _index(self) -> None:
        """Names the listed tests as `flaketui run` stores them."""
        self.cases = {}
        self._addresses: dict[str, _Address] = {}
        files = {each["file"]: each for each in self._listed}
        for file, listed in sorted(files.items()):
            stored, source = (_relative(file, e) for e in (listed["root"], self.launcher.folder))
            addresses = list(_addresses_in(listed))
            titles = (self.separator.join(filter(None, each.titles)) for each in addresses)
            named = (Test.named(stored, each or "(unnamed)", self.name.lower()) for each in titles)
            results = distinct(
                [Result.of(each, Environment(), [Attempt("skipped")]) for each in named]
            )
            for address, result in zip(addresses, results, strict=True):
                test = result.test
                name = f"{source}{TITLE_SEPARATOR}{test.title}"
                self.cases[test.test_id] = Case(test, name, source, own_title=address.titles[-1])
                self._addresses[test.test_id] = address
        if self._known and self._known.test_id not in self.cases:
            self._adopt_name(self._known)

    def _adopt_name(self, known: Test) -> None:
        """jest-junit's templates may have named the test anyhow, so it is sought by its words."""
        stored = f"{known.path or ''} {known.file} {known.title}"
        scores: dict[int, list[str]] = {}
        for test_id, case in self.cases.items():
            titles = list(map(clean_name, self._addresses[test_id].titles))
            # Under the usual file name, a title with further words is that of another test.
            further = set(re.findall(r"\w+", known.title)) - set(re.findall(r"\w+", case.name))
            if titles[-1] in stored and not (further and known.file == case.test.file):
                parts = (*titles, Path(case.file).name, case.file)
                score = sum(len(part) if part in stored else -1 for part in parts)
                scores.setdefault(score, []).append(test_id)
        best = scores[max(scores)] if scores else []
        if len(files := sorted({self.cases[each].file for each in best})) > 1:
            raise RunnerError(
                f"{known.title!r} could be a test of {files[0]} or of {files[1]}: set "
                "jest-junit's addFileAttribute, or add the file to --command"
            )
        for old in best[:1]:
            self._addresses[known.test_id] = self._addresses.pop(old)
            cases = (e._replace(test=known) if key == old else e for key, e in self.cases.items())
            self.cases = {each.test.test_id: each for each in cases}

    def _process_for(self, setup: Setup, batch: Batch) -> object:
        """Trials can share a launch if this is equal."""
        if batch.mode == "plain":
            first = batch.setups[0]
            return setup == first or (setup == ALONE and first.without(After) == ALONE)
        # A moved clock, and the code that exposes variables, last as long as the launch.
        instrumented = bool(setup.get(Restore)), bool(setup.get(Clock))
        return setup.get(Zone), setup.load, bool(setup.beside), instrumented

    def _trial(self, setup: Setup, as_typed: bool) -> Line:
        own = self.target.test.test_id
        tests: dict[str, list[Line]] = {}
        for test_id in (*(each for each in setup.before if each != own), own):
            address = self._addresses[test_id]
            # A file runs once, at the place of its last test.
            tests[address.file] = [
                *tests.pop(address.file, ()),
                {**address._asdict(), "id": test_id, "isTarget": test_id == own},
            ]
        seed, clock, restore = setup.get(Seed), setup.get(Clock), setup.get(Restore)
        return {
            "tests": tests,
            "twice": own in setup.before,
            "asTyped": as_typed,
            "seed": seed.value % 2**32 if seed else None,
            "clock": clock and clock.start,
            "hold": clock.hold if clock else 0,
            "restore": restore.names if restore else None,
            "locate": bool(restore and restore.locate),
        }

    def _outcomes(
        self, setups: Sequence[Setup], lines: Sequence[Line], ended: LaunchResult
    ) -> Iterator[Outcome]:
        trials: list[list[Line]] = []
        for line in lines:
            if "began" in line:
                trials.append([])
            elif trials:
                trials[-1].append(line)
        for setup, own in zip(setups, trials, strict=False):
            facts = {key: value for line in own for key, value in line.items()}
            if "ended" not in facts and ended.code is None:
                return
            if "started" in facts and "failed" not in facts:
                facts |= {
                    "failed": True,
                    "message": "The process ended while the test was running.",
                }
            if "fault" in facts:
                facts = {}
            others = {line["other"]: line["otherFailed"] for line in own if "other" in line}
            yield Outcome(
                facts.get("failed"),
                facts.get("seconds", 0),
                facts.get("message") if facts.get("failed") else None,
                draws=bool(facts.get("draws")),
                made=tuple(dict.fromkeys(line["made"] for line in own if "made" in line)),
                others_not_run=tuple(e for e in setup.other_tests if others.get(e) is None),
                others_failed=tuple(e for e in setup.other_tests if others.get(e)),
                leaks=tuple(
                    Leak(name, file and _relative(file, self.launcher.folder), line, change)
                    for name, file, line, change in facts.get("leaks", ())
                ),
                generators=(Leak("Math.random"),) if facts.get("draws") else (),
                hung="hung" in facts,
            )

    @cached_property
    def _variables(self) -> dict[str, str]:
        launcher = self.launcher
        command = Instrumentation(self.command, launcher.variables, launcher.new_file("-hunt"))
        command.preload_in_node(self.preload)
        return command.variables


def _addresses_in(listed: Line) -> Iterator[_Address]:
    seen: Counter[tuple[str, ...]] = Counter()
    for position, test in enumerate(listed["tests"]):
        titles = test["titles"]
        yield _Address(listed["file"], titles, seen[tuple(titles)], position, len(listed["tests"]))
        seen[tuple(titles)] += 1


def _likeliest_polluters(own: str, files: Sequence[str]) -> set[str]:
    """With the target's own file. Those that seem to use files or a database, then the nearest."""

    def rank(file: str) -> tuple[bool, bool, int, str]:
        is_contained = not _REACHES_OUTSIDE.search(Path(file).read_bytes())
        return file != own, is_contained, -len(os.path.commonpath([file, own])), file

    return set(sorted(set(files), key=rank)[:_MOST_FILES])


def _relative(file: str, folder: str | Path) -> str:
    return Path(os.path.relpath(file, os.path.realpath(folder))).as_posix()


def _variables_for(setup: Setup) -> dict[str, str]:
    return {"TZ": zone.name} if (zone := setup.get(Zone)) else {}
