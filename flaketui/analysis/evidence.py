"""Puts a test's results to the model, and sorts its failures into flakes and breakages.

The model is asked twice. The trunk's results alone say when the test was broken. Then everything
that those breakages do not explain, on any branch, says whether it is flaky.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from flaketui.analysis.grid import EnvironmentHistory, only, positions, ran
from flaketui.analysis.rates import (
    BREAKAGE,
    EXPLAINED,
    FLAKE,
    ON_BRANCH,
    REPEATED,
    RETRIED,
    Fit,
    chance_flaky,
    fit_all,
)
from flaketui.arrays import np
from flaketui.model import ABSENT, FAILED, FLAKY, PASSED, Run, SuiteExecution
from flaketui.times import DAY, HOUR

Kind = Literal["retry", "same-commit", "pattern"]

LASTING_RUNS = 5
"""A breakage of this many runs stands, whatever pull requests or an earlier pass suggest."""
OVERNIGHT = 12 * HOUR
"""In this time something outside the repository may change, such as a browser or a service."""
INHERITED_FOR = 14 * DAY
"""How long after a fix a branch may still lack it."""
UNLIKELY = 0.02
"""What has less chance than this is not put down to luck."""
FLAKY_OVERALL = 0.9
"""The chance, over all its environments together, at which a test's lone failures are flakes."""

_RED = re.compile(rb"[xX](?: *[xX])*")
_BROKEN = re.compile(rb"k(?: *k)+")
_TWICE_BROKEN = b"kk"
_EPISODE = re.compile(rb"[xbB]+")


class Flake(NamedTuple):
    execution: SuiteExecution
    kind: Kind


@dataclass(slots=True)
class Breakage:
    """Failures in a row on the trunk, in one environment, that are no flakes."""

    columns: list[int]
    runs: list[Run]
    passes_after: int
    """How many of the trunk's results have passed since."""


class Evidence:
    """One test in one environment, over all that is known. Marks are aligned with its columns."""

    def __init__(self, history: EnvironmentHistory, row: bytes, retried: Collection[int]) -> None:
        """`retried` are the executions, by key, in which more than one attempt failed."""
        self.history, self.row = history, row
        self.failed = positions(row, FAILED)
        self._retried = retried and {
            column for column in self.failed if history.executions[column].key in retried
        }
        self._passed_too, self._failed_again = self._reruns()
        self.trunk = self._trunk_results()
        self.breakages: list[Breakage] = []
        self.flakes: dict[int, Kind] = {}
        """By column, oldest first."""
        self.unexplained = b""
        self.trunk_fit: Fit | None = None
        self.flake_fit: Fit | None = None

    def _reruns(self) -> tuple[dict[int, int], set[int]]:
        """The failures whose very code also passed, each with its last pass; and failed again."""
        history, row = self.history, self.row
        passed_too, again = {}, set()
        group_of = history.group_of
        for group in {group_of[column] for column in group_of.keys() & self.failed}:
            columns = history.same_code[group]
            failures = [column for column in columns if row[column] == FAILED]
            passes = [column for column in columns if row[column] in b".~"]
            passes.sort(key=lambda column: history.runs[column].key not in history.trunk.burn_ins)
            for column in failures:
                alike = None if history.uniform else history.comparable(row, column)
                clearing = (each for each in reversed(passes) if alike is None or alike[each])
                if (last := next(clearing, None)) is not None:
                    passed_too[column] = last
                elif len(failures) > 1:
                    again.add(column)
        return passed_too, again

    def _trunk_results(self) -> bytes:
        history = self.history
        marks = self.row.replace(b"-", b" ")
        marks = marks if history.all_on_trunk else only(marks, history.on_trunk)
        if not history.uniform and FAILED in marks:
            # A pass counts only beside the failure before it, or beside the first if there is none.
            failed = np.frombuffer(marks, np.uint8) == FAILED
            latest = np.maximum.accumulate(
                np.where(failed, np.arange(len(marks)), marks.find(FAILED))
            )
            marks = only(marks, failed | history.comparable(self.row, latest))
        symbols = bytearray(marks)
        # Where a retry has saved it, retries are on, even if the report does not list them all.
        for column in self.failed if FLAKY in self.row else self._retried:
            symbols[column] = RETRIED if marks[column] == FAILED else ABSENT
        for column, passed in self._passed_too.items():
            if marks[column] == FAILED and history.order[passed] == history.order[column]:
                symbols[column] = FLAKY
        return bytes(symbols)

    def find_breakages(self, fit: Fit | None) -> None:
        self.trunk_fit = fit
        if not fit:
            return
        causes, results = fit.causes, results_of(self.trunk)
        red_for = len(results) - len(results.rstrip(b"xX"))
        # Until it passes again, a rate that has just leapt cannot be told from a breakage.
        if red_for >= LASTING_RUNS and causes[-1] != BREAKAGE and fit.jumps[0][-2:].sum() >= 0.5:
            causes = causes[:-red_for] + bytes([BREAKAGE]) * red_for
        if BREAKAGE in causes and _TWICE_BROKEN in causes:
            found = _BROKEN.finditer(_aligned(causes, self.trunk))
            self.breakages = list(filter(self._stands, map(self._breakage, found)))

    def _breakage(self, match: re.Match[bytes]) -> Breakage:
        columns = [each for each in range(*match.span()) if self.trunk[each] != ABSENT]
        runs = {self.history.order[each]: self.history.runs[each] for each in columns}
        after = self.trunk[match.end() :]
        return Breakage(columns, list(runs.values()), after.count(PASSED) + after.count(FLAKY))

    def _stands(self, breakage: Breakage) -> bool:
        """One failure is weighed with the rest, and so are a few on code that also passed."""
        runs = breakage.runs
        if all(map(self._proven, breakage.columns)):
            lasted = runs[-1].ordered_at - runs[0].ordered_at
            return len(runs) >= LASTING_RUNS * (1 if lasted > DAY else 2)
        return len(runs) > 1 and self._shared(runs)

    def _shared(self, runs: list[Run]) -> bool:
        """Where pull requests stand for the trunk, one of them failing does not break it."""
        trunk = self.history.trunk
        branches = {run.branch for run in runs}
        return not trunk.stand_in or len(branches) > 1 or branches <= {None, trunk.name}

    def _proven(self, column: int) -> bool:
        """Yesterday's pass, or one of the test alone, is no proof while the trunk is still red."""
        if (passed := self._passed_too.get(column)) is None:
            return False
        runs = self.history.runs
        stale = runs[column].ordered_at - runs[passed].ordered_at > OVERNIGHT
        alone = runs[passed].key in self.history.trunk.burn_ins and self.trunk[column] != ABSENT
        return not (stale or alone) or self.trunk.rfind(PASSED) > column

    def gather(self, others: list["Evidence"]) -> None:
        """Sets `unexplained`, in which each failure has the symbol of its weight as evidence."""
        history, trunk = self.history, self.trunk
        symbols = bytearray(trunk)
        if not history.all_on_trunk:
            beside = only(self.row.replace(b"-", b" "), history.informative & ~history.on_trunk)
            symbols[:] = np.maximum(
                *(np.frombuffer(each, np.uint8) for each in (trunk, beside))
            ).data
        steady = [each for each in others if each is not self and each.usually_passes]
        broken = {column for each in self.breakages for column in each.columns}
        plain = history.all_on_trunk and not history.trunk.stand_in
        special = steady or broken or self._retried or self._passed_too or self._failed_again
        branches: set[str | None] = set()
        stale_until = -1
        for column in self.failed if special or not plain else ():
            run = history.runs[column]
            if column in broken:
                symbols[column], stale_until = ABSENT, run.ordered_at + INHERITED_FOR
            elif self._proven(column):
                symbols[column] = FLAKY
            elif symbols[column] != ABSENT:
                repeated = column in self._retried or column in self._failed_again
                repeated = repeated or _fails_elsewhere(steady, history.order[column])
                if history.on_trunk[column] and not history.trunk.stand_in:
                    symbols[column] = REPEATED if repeated else FAILED
                    stale_until = run.ordered_at + INHERITED_FOR if repeated else stale_until
                elif self._trunk_failure_before(column) in broken:
                    symbols[column] = ABSENT
                elif repeated or run.branch in branches or run.ordered_at <= stale_until:
                    symbols[column] = EXPLAINED
                else:
                    symbols[column] = ON_BRANCH
                    # A bad push explains all of one branch's failures. Edits at a desk come and go.
                    branches.update(() if run.dirty else (run.branch,))
        self.unexplained = bytes(symbols)

    def _trunk_failure_before(self, column: int) -> int | None:
        """The trunk's latest result at that time, if it was a failure."""
        at = bisect_right(self._trunk_failures, column) - 1
        latest = self._trunk_failures[at] if at >= 0 else None
        return None if latest is None or PASSED in self.trunk[latest:column] else latest

    @cached_property
    def _trunk_failures(self) -> list[int]:
        return [column for column in self.failed if self.trunk[column] != ABSENT]

    @cached_property
    def usually_passes(self) -> bool:
        """Breakages aside, so that its failing together with another environment is news."""
        broken = sum(len(each.columns) for each in self.breakages)
        passes = self.row.count(PASSED)
        return passes > 0 and passes >= 3 * (ran(self.row) - passes - broken)

    @property
    def red_now(self) -> bool:
        return self.trunk.rstrip().endswith((b"x", b"X"))

    def pass_after(self, breakage: Breakage) -> int:
        """The column of the trunk's next result."""
        return len(self.trunk) - len(self.trunk[breakage.columns[-1] + 1 :].lstrip())

    @property
    def spares_the_trunk(self) -> bool:
        """A flake strikes anywhere, so failures on so many branches alone are their own doing."""
        on_branches = self.unexplained.count(ON_BRANCH)
        if not on_branches or self.history.trunk.stand_in or self.trunk.strip(b". "):
            return False
        return bool((1 - ran(self.trunk) / ran(self.unexplained)) ** on_branches < UNLIKELY)

    def find_flakes(self, fit: Fit | None, suspected: bool, flaky_overall: bool) -> None:
        self.flake_fit = fit
        symbols = self.unexplained
        flakes: dict[int, Kind] = {}
        if fit and suspected:
            flakes = dict.fromkeys(positions(_aligned(fit.causes, symbols), FLAKE), "pattern")
        if flaky_overall:
            lone = (each.start() for each in _EPISODE.finditer(symbols) if each[0] in (b"x", b"b"))
            flakes.update(dict.fromkeys(lone, "pattern"))
        for column in self._passed_too:
            if symbols[column] == FLAKY or column in flakes:
                flakes[column] = "same-commit"
        flakes.update(dict.fromkeys(positions(self.row, FLAKY), "retry"))
        self.flakes = dict(sorted(flakes.items()))
        if not flakes.keys() >= set(self.failed):
            self._add_remaining_breakages()
            if self.breakages:
                self._absorb_short_breakages()

    def _absorb_short_breakages(self) -> None:
        """The trunk alone may have too few results to show how often the test flakes."""
        flakes = self.flakes
        rate = len(flakes) / max(ran(self.unexplained), len(flakes), 1)
        standing = []
        for each in self.breakages:
            attempts = sum(3 if self.trunk[column] == RETRIED else 1 for column in each.columns)
            if len(each.runs) < LASTING_RUNS and rate**attempts >= UNLIKELY / 4:
                flakes.update(dict.fromkeys(each.columns, "pattern"))
            else:
                standing.append(each)
        self.breakages, self.flakes = standing, dict(sorted(flakes.items()))

    def _add_remaining_breakages(self) -> None:
        """With no flake to explain them, two red runs are a breakage, and so is being red now."""
        known = {column for each in self.breakages for column in each.columns}
        trunk, end = self.trunk, 0
        for start in self.failed:
            # Nearly all are lone failures, with a pass next.
            if start < end or trunk[start + 1 : start + 2] == b".":
                continue
            if not (match := _RED.match(trunk, start)):
                continue
            end = match.end()
            if end == start + 1 and trunk.find(PASSED, end) > 0:
                continue
            if any(each in known or each in self.flakes for each in range(start, end)):
                continue
            found = self._breakage(match)
            red_now = not found.passes_after and not self._may_be_a_flake(found)
            if (len(found.runs) > 1 or red_now) and self._shared(found.runs):
                self.breakages.append(found)
        self.breakages.sort(key=lambda each: each.columns[0])

    def _may_be_a_flake(self, breakage: Breakage) -> bool:
        """It has flaked lately, and the trunk's results do not yet point to a breakage."""
        lately = (
            self.flakes and ran(self.row[max(self.flakes) : breakage.columns[0]]) < 1 / UNLIKELY
        )
        return bool(lately and self.trunk_fit and self.trunk_fit.causes[-1] != BREAKAGE)


def weigh(tests: Collection[list[Evidence]]) -> None:
    """Fills in each test's evidence, which has an entry for each of its environments."""
    everything = [each for test in tests for each in test]
    fits = fit_all(results_of(each.trunk) for each in everything)
    for each in everything:
        each.find_breakages(fits.get(results_of(each.trunk)))
    for test in tests:
        for each in test:
            each.gather(test)
    fits |= fit_all({results_of(each.unexplained): 0 for each in everything}.keys() - fits.keys())
    for test in tests:
        troubled = [each for each in test if each.unexplained.strip(b". ")]
        pooled = b".".join(results_of(each.unexplained) for each in troubled)
        # One failure is never a flake, since a bad commit explains it as well.
        suspected = FLAKY in pooled or (
            _recurs(troubled) and not all(each.spares_the_trunk for each in troubled)
        )
        overall = suspected and len(troubled) > 1 and chance_flaky(pooled) >= FLAKY_OVERALL
        for each in test:
            each.find_flakes(fits.get(results_of(each.unexplained)), suspected, overall)


def results_of(symbols: bytes) -> bytes:
    return symbols.strip().translate(None, b" ") if ABSENT in symbols else symbols


def _recurs(test: Iterable[Evidence]) -> bool:
    """It began to fail in two different runs."""
    began = set()
    for each in test:
        for match in re.finditer(rb"[xbB](?: *[xbB?])*", each.unexplained):
            began.add(each.history.order[match.start()])
            if len(began) > 1:
                return True
    return False


def _fails_elsewhere(others: list[Evidence], run: int) -> bool:
    marks = {
        each.row[column] for each in others for column in each.history.run_columns.get(run, ())
    }
    return FAILED in marks and PASSED not in marks


def _aligned(values: bytes, symbols: bytes) -> bytes:
    """A value a result, spread out over the columns that have one."""
    if len(values) == len(symbols):
        return values
    spread = np.frombuffer(symbols, np.uint8).copy()
    spread[spread != ABSENT] = np.frombuffer(values, np.uint8)
    return spread.tobytes()
