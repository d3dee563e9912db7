"""Incidents: one cause that made many tests fail, from the run where it began to where it ended.

Most are found by their error, which many tests share in consecutive runs of one branch. An outage
is found by how much of a run fails, and is part of the incident that has its error, or else one of
its own.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise
from statistics import median_low
from typing import Literal

from flaketui.analysis.evidence import INHERITED_FOR, Struck
from flaketui.analysis.grid import Grid, ran
from flaketui.analysis.outages import Errors, Outage
from flaketui.analysis.signatures import Signature, signature_of
from flaketui.model import ABSENT, FAILED, FLAKY, PASSED, Environment, Run, SuiteExecution, Test

Kind = Literal["breakage", "wandering", "outage"]
Hits = dict[int, set[int]]
"""By the key of an execution, the tests that failed there with some error."""

MIN_TESTS = 10
MIN_FILES = 3
"""One file's tests often fail together through their own set-up, and that is their flake."""
LASTING, LARGE = 3, 30
"""A single file's failures are an incident too if they last so many runs, or if so many of its
tests fail and that has happened only once."""
_FORGOTTEN_AFTER = 10
"""It has ended once its tests have been missing from so many runs in their environment."""
_JUMP = 5
"""An error that suddenly strikes this many times more tests has a new cause."""
_REMAINDER = 1 / 20
"""It is over once it strikes under this share of the tests that it struck at its worst."""


@dataclass(frozen=True, eq=False)
class Incident:
    error: str
    kind: Kind
    """A wandering error strikes different tests in each run."""
    runs: Sequence[Run]
    """Those in which it struck, oldest first, on the branch where it began."""
    on_trunk: bool
    last_good: Run | None
    """The run before it. None if it was there from the first."""
    open: bool
    """No run has shown it to be over."""
    failures: Mapping[SuiteExecution, Collection[int]]
    """The tests that it struck, by execution. Other branches are included."""
    outages: frozenset[int]
    """The runs, by key, that it spoilt as a whole. They count in no rate."""
    cause: str

    @cached_property
    def id(self) -> str:
        first = self.runs[0]
        return hashlib.sha256(f"{self.cause}\0{first.label}".encode()).hexdigest()[:8]

    @cached_property
    def tests(self) -> frozenset[int]:
        return frozenset().union(*self.failures.values())

    @cached_property
    def environments(self) -> list[Environment]:
        return sorted({each.environment for each in self.failures}, key=lambda each: each.order)

    @property
    def is_breakage(self) -> bool:
        """Its tests were, or are, broken. Otherwise its failures say nothing about them."""
        return self.kind == "breakage" and (self.open or len(self.runs) > 1)


@dataclass
class _Spell:
    """An incident while it is being followed from run to run."""

    cause: str
    last_good: Run | None
    on_trunk: bool
    runs: list[Run] = field(default_factory=list)
    struck: list[set[int]] = field(default_factory=list)
    """For each of the runs."""
    hits: Hits = field(default_factory=dict)
    latest: Hits = field(default_factory=dict)
    missed: int = 0
    ended_by: Run | None = None
    outages: set[int] = field(default_factory=set)

    def add(self, run: Run, hits: Hits) -> None:
        self.runs.append(run)
        self.struck.append(_tests_in(hits))
        self.hits |= hits
        self.latest, self.missed = hits, 0

    @property
    def is_wandering(self) -> bool:
        again = sum(len(before & after) for before, after in pairwise(self.struck))
        return 2 * again < sum(min(map(len, pair)) for pair in pairwise(self.struck))


def find_incidents(
    grid: Grid,
    tests: Mapping[int, Test],
    outages: Mapping[int, Outage],
    errors_in: Errors,
    example_of: Callable[[SuiteExecution, int], str],
) -> list[Incident]:
    """Oldest first. `example_of` gives the error of a test in an execution, in words."""
    finder = _Finder(grid, tests, outages, errors_in)
    spells = finder.by_error()
    finder.add_outages(spells)
    incidents = [finder.incident_of(each, example_of) for each in spells]
    return sorted(incidents, key=lambda each: (grid.order[each.runs[0].key], -len(each.tests)))


def struck_by(incidents: Iterable[Incident]) -> dict[int, Struck]:
    """By test. Most of an incident's tests share one value."""
    broken: dict[int, list[int]] = defaultdict(list)
    passing: dict[int, list[int]] = defaultdict(list)
    for incident in incidents:
        by_test = broken if incident.is_breakage else passing
        for execution, tests in incident.failures.items():
            for test in tests:
                by_test[test].append(execution.key)

    @cache
    def struck(*keys: tuple[int, ...]) -> Struck:
        return Struck(*map(frozenset, keys))

    tests = broken.keys() | passing.keys()
    return {test: struck(tuple(broken[test]), tuple(passing[test])) for test in tests}


class _Finder:
    def __init__(
        self,
        grid: Grid,
        tests: Mapping[int, Test],
        outages: Mapping[int, Outage],
        errors_in: Errors,
    ) -> None:
        self.grid, self.tests, self.outages, self.errors_in = grid, tests, outages, errors_in
        self.executions = {each.key: each for each in grid.executions}
        self.by_run: dict[int, list[SuiteExecution]] = defaultdict(list)
        for each in grid.executions:
            self.by_run[each.run.key].append(each)
        self.trunk_runs = list(filter(grid.trunk.includes, grid.runs))
        self.file_count = cache(self._file_count)

    def by_error(self) -> list[_Spell]:
        trunk, branches = self.grid.trunk, defaultdict(list)
        for run in self.grid.runs:
            if not trunk.includes(run):
                branches[run.branch].append(run)
        spells = []
        for (cause, is_specific), by_run in self._hits_by_cause().items():
            own = self._follow(cause, is_specific, self.trunk_runs, by_run, on_trunk=True)
            left = {}
            for key, hits in by_run.items():
                run = self.grid.runs[self.grid.order[key]]
                if not trunk.includes(run) and not self._inherit(own, run, hits, is_specific):
                    left[key] = hits
            starts = (key for key, hits in left.items() if len(_tests_in(hits)) >= MIN_TESTS)
            for branch in {self.grid.runs[self.grid.order[key]].branch for key in starts}:
                known = {run.key: by_run.get(run.key, {}) for run in self.trunk_runs} | left
                own += self._follow(cause, is_specific, branches[branch], known, on_trunk=False)
            spells += own
        return spells

    def _hits_by_cause(self) -> dict[tuple[str, bool], dict[int, Hits]]:
        """By cause and then by run, for the causes that struck enough tests to matter."""
        by_cause: dict[tuple[str, bool], Hits] = defaultdict(lambda: defaultdict(set))
        for execution in self.grid.executions:
            if FAILED in execution.marks or FLAKY in execution.marks:
                for test, signature in self.errors_in(execution).items():
                    if signature.cause:
                        by_cause[signature.cause, signature.is_specific][execution.key].add(test)
        common = [key for key, hits in by_cause.items() if len(_tests_in(hits)) >= MIN_TESTS]
        # Another call may report the same cause with more words around it.
        cores = sorted((cause for cause, is_specific in common if is_specific), key=len)
        found: dict[tuple[str, bool], dict[int, Hits]] = {}
        for (cause, is_specific), hits in by_cause.items():
            core = next((each for each in cores if f" {each} " in f" {cause} "), None)
            if core or (cause, is_specific) in common:
                by_run = found.setdefault((core or cause, bool(core) or is_specific), {})
                for key, tests in hits.items():
                    in_run = by_run.setdefault(self.executions[key].run.key, {})
                    in_run.setdefault(key, set()).update(tests)
        return found

    def _follow(
        self,
        cause: str,
        is_specific: bool,
        runs: Sequence[Run],
        by_run: Mapping[int, Hits],
        on_trunk: bool,
    ) -> list[_Spell]:
        """Unrelated tests may share an error that is not specific, such as a failed assertion. So
        that counts only for tests which began to fail with it at once, in unusual numbers."""
        spells: list[_Spell] = []
        spell = None
        onset = MIN_TESTS if is_specific else max(MIN_TESTS, _JUMP * self._usual_onset(by_run))
        for run in runs:
            hits = by_run.get(run.key, {})
            if spell and not is_specific:
                hits = {key: tests & spell.struck[0] for key, tests in hits.items()}
            count = len(_tests_in(hits))
            if spell:
                worst, usual = max(map(len, spell.struck)), len(spell.struck[-1])
                if count >= MIN_TESTS and count >= _JUMP * max(usual, worst / 2):
                    spell.ended_by, spell = run, None
                elif count >= max(2, worst * _REMAINDER):
                    spell.add(run, hits)
                elif self._shows_end(run, spell):
                    spell.ended_by, spell = run, None
                    count = 0
            if not spell and count >= (2 if is_specific and on_trunk else onset):
                hits = hits if is_specific else self._newly_failing(run, hits)
                if is_specific or len(_tests_in(hits)) >= onset:
                    spells.append(spell := _Spell(cause, self._before(run, hits), on_trunk))
                    spell.add(run, hits)
        large = [each for each in spells if len(each.struck[0]) >= LARGE]
        once = large[0] if on_trunk and len(large) == 1 else None
        return [each for each in spells if self._is_incident(each, any_files=each is once)]

    def _usual_onset(self, by_run: Mapping[int, Hits]) -> float:
        """How many tests begin to fail with this error in a typical run."""
        struck = [_tests_in(by_run.get(run.key, {})) for run in self.trunk_runs]
        onsets = [len(after - before) for before, after in pairwise(struck)]
        return median_low(onsets) if len(onsets) > 1 else 0

    def _shows_end(self, run: Run, spell: _Spell) -> bool:
        """Most of its latest victims ran without it, and no worse trouble hid it."""
        shown = hidden = missing = 0
        for key, tests in spell.latest.items():
            place = self.executions[key].environment
            again = (each.marks for each in self.by_run[run.key] if each.environment == place)
            marks = next(again, b"")
            collapsed = 2 * marks.count(FAILED) > ran(marks)
            own = bytes(marks[test] if test < len(marks) else ABSENT for test in tests)
            passes = own.count(PASSED)
            shown += passes if collapsed else ran(own)
            hidden += len(tests) - (passes if collapsed else ran(own))
            missing += len(tests) - ran(own) if marks and not collapsed else 0
        if missing > shown:
            spell.missed += 1
        return shown >= hidden or spell.missed >= _FORGOTTEN_AFTER

    def _trunk_before(self, run: Run, place: Environment) -> SuiteExecution | None:
        earlier = self.grid.runs[: self.grid.order[run.key]]
        executions = (
            each
            for other in reversed(earlier)
            if self.grid.trunk.includes(other)
            for each in self.by_run[other.key]
        )
        return next((each for each in executions if each.environment == place), None)

    def _before(self, run: Run, hits: Hits) -> Run | None:
        found = (self._trunk_before(run, self.executions[key].environment) for key in hits)
        runs = [each.run for each in found if each]
        return max(runs, key=lambda each: self.grid.order[each.key], default=None)

    def _newly_failing(self, run: Run, hits: Hits) -> Hits:
        found = {}
        for key, tests in hits.items():
            before = self._trunk_before(run, self.executions[key].environment)
            marks = before.marks if before else b""
            found[key] = {test for test in tests if test < len(marks) and marks[test] == PASSED}
        return found

    def _is_incident(self, spell: _Spell, any_files: bool) -> bool:
        """Whether it struck enough tests: many in one run, or a few different ones in each run.
        A function's parameters count as one test."""
        struck = set().union(*spell.struck)
        many = struck if 3 * len(struck) >= 2 * sum(map(len, spell.struck)) else None
        tests = [self.tests[key] for key in many or max(spell.struck, key=len)]
        if len({(each.file, each.title.partition("[")[0]) for each in tests}) < MIN_TESTS:
            return False
        if any_files or (len(spell.runs) >= LASTING and not spell.is_wandering):
            return True
        files = len({each.file for each in tests})
        return files >= MIN_FILES or files >= self.file_count(next(iter(spell.hits)))

    def _file_count(self, execution: int) -> int:
        marks = self.executions[execution].marks
        listed = (self.tests.get(key) for key, mark in enumerate(marks) if mark in b".~x")
        return len({each.file for each in listed if each})

    def _inherit(self, spells: list[_Spell], run: Run, hits: Hits, is_specific: bool) -> bool:
        """Gives a branch's failures to the trunk's incident, if it has or lately had one."""
        for spell in reversed(spells):
            if spell.runs[0].ordered_at <= run.ordered_at:
                end = spell.ended_by.ordered_at if spell.ended_by else run.ordered_at
                struck = _tests_in(hits)
                known = struck & set().union(*spell.struck)
                # Once the trunk has the fix, a few tests with that error may have another cause.
                lacks_fix = run.ordered_at <= end + INHERITED_FOR and len(known) >= MIN_TESTS
                had_a_fix = not all(each.key in self.outages for each in spell.runs)
                if run.ordered_at > end and not (had_a_fix and lacks_fix):
                    return False
                spell.hits |= {k: each if is_specific else each & known for k, each in hits.items()}
                return True
        return False

    def add_outages(self, spells: list[_Spell]) -> None:
        """Adds each outage to the incident that has its error, or else makes it one of its own."""
        own: _Spell | None = None
        for run in self.grid.runs:
            if run.key not in self.outages:
                if own:
                    own.ended_by = own.ended_by or run
                continue
            hits = self.outages[run.key].victims
            shared = (each for each in spells if each is not own and _explains(each, hits))
            if not (spell := next(shared, None)):
                cause = self._commonest(hits, run).family
                if not own or own.ended_by or own.cause != cause:
                    if own:
                        own.ended_by = own.ended_by or run
                    on_trunk = self.grid.trunk.includes(run)
                    spells.append(own := _Spell(cause, self._before(run, hits), on_trunk))
                (spell := own).add(run, {})
            spell.outages.add(run.key)
            for key, tests in hits.items():
                others = (each.hits.get(key, ()) for each in spells if each is not spell)
                spell.hits[key] = spell.hits.get(key, set()) | tests.difference(*others)

    def _commonest(self, hits: Hits, run: Run) -> Signature:
        errors = Counter(each for _, _, each in self._errors(hits))
        families = Counter(each.family for each in errors.elements())
        if not errors:
            return signature_of(run.error)
        return max(errors, key=lambda each: (families[each.family], errors[each], each.text))

    def _errors(self, hits: Hits) -> Iterable[tuple[SuiteExecution, int, Signature]]:
        for key, tests in hits.items():
            errors = self.errors_in(execution := self.executions[key])
            yield from ((execution, test, errors[test]) for test in sorted(tests) if test in errors)

    def incident_of(
        self, spell: _Spell, example_of: Callable[[SuiteExecution, int], str]
    ) -> Incident:
        first = spell.runs[0]
        at_first = {e.key: spell.hits.get(e.key, set()) for e in self.by_run[first.key]}
        commonest = self._commonest(at_first, first)
        examples = (
            example_of(execution, test)
            for execution, test, signature in self._errors(at_first)
            if signature == commonest
        )
        kind: Kind = "wandering" if spell.is_wandering else "breakage"
        return Incident(
            error=next(examples, commonest.headline),
            kind="outage" if all(run.key in spell.outages for run in spell.runs) else kind,
            runs=spell.runs,
            on_trunk=spell.on_trunk,
            last_good=spell.last_good,
            open=not spell.ended_by,
            failures={self.executions[key]: tests for key, tests in spell.hits.items() if tests},
            outages=frozenset(spell.outages),
            cause=spell.cause,
        )


def _tests_in(hits: Hits) -> set[int]:
    return set().union(*hits.values())


def _explains(spell: _Spell, hits: Hits) -> bool:
    """It has struck at least half of these."""
    shared = sum(len(tests & spell.hits[key]) for key, tests in hits.items() if key in spell.hits)
    return bool(shared) and 2 * shared >= sum(map(len, hits.values()))
