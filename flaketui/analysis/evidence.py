"""Sorts a test's failures into flakes and breakages, using the model in `rates`.

The model is fitted twice. The trunk's results alone say when the test was broken. Then everything
that those breakages do not explain, on any branch, says whether it is flaky.

Marks and symbols are `bytes` with one byte for each column of the environment's history.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from flaketui.analysis.grid import EnvironmentHistory, Grid, only, positions, ran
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
from flaketui.model import ABSENT, FAILED, FLAKY, PASSED, SKIPPED, Run
from flaketui.times import DAY, HOUR

FlakeKind = Literal["retry", "same-commit", "pattern"]

LASTING_RUNS = 5
"""A breakage of this many runs counts even if pull requests or an earlier pass suggest a flake."""
OVERNIGHT = 12 * HOUR
"""In this time something outside the repository may change, such as a browser or a service."""
INHERITED_FOR = 14 * DAY
"""How long after a fix a branch may still lack it."""
UNLIKELY = 0.02
"""An event with a lower probability than this is not attributed to chance."""
FLAKY_OVERALL = 0.9
"""The chance, over all its environments together, at which a test's lone failures are flakes."""

_RED = re.compile(rb"[xX](?: *[xX])*")
_BROKEN = re.compile(rb"k(?: *k)+")
_LASTING = re.compile(rb"x(?:[ -]*x){%d,}" % (LASTING_RUNS - 1))
_TWICE_BROKEN = b"kk"
_SPELL = re.compile(rb"[xbB](?: *[xbB?])*")
_EPISODE = re.compile(rb"[xbB]+")


class Struck(NamedTuple):
    """The executions, by key, in which a test failed as part of an incident."""

    broken: frozenset[int]
    """It broke the test, which may be shown as a breakage but is no flake."""
    passing: frozenset[int]
    """It was over at once or moved on to other tests, and so says nothing about this one."""


_NOT_STRUCK = Struck(frozenset(), frozenset())


class Breakage(NamedTuple):
    """Consecutive failures on the trunk, in one environment, that are not flakes."""

    columns: list[int]
    runs: list[Run]
    passes_after: int
    """How many of the trunk's results have passed since."""


@dataclass(frozen=True, slots=True, eq=False)
class Evidence:
    """What one test's whole history in one environment shows."""

    history: EnvironmentHistory
    row: bytes
    """The test's marks, with a skip for each passing failure of an incident."""
    failed: Sequence[int]
    """The columns in which it ended failed."""
    trunk: bytes
    """The trunk's results, as symbols of the model."""
    unexplained: bytes
    """The results that no breakage explains, on any branch, as symbols of the model."""
    breakages: Sequence[Breakage]
    in_incident: Collection[int]
    """The other columns in which an incident struck it."""
    flakes: Mapping[int, FlakeKind]
    """By column, oldest first."""
    trunk_fit: Fit | None
    flake_fit: Fit | None
    """The fits of `trunk` and of `unexplained`. None where there is no result to fit."""
    fail_chance: float | None
    """The chance that its next result on the trunk ends failed."""

    @property
    def never_passed(self) -> bool:
        return PASSED not in self.row and FLAKY not in self.row

    @property
    def red_now(self) -> bool:
        return self.trunk.rstrip().endswith((b"x", b"X"))

    def pass_after(self, breakage: Breakage) -> int:
        """The column of the trunk's first result after the breakage."""
        return len(self.trunk) - len(self.trunk[breakage.columns[-1] + 1 :].lstrip())


class _Observed(NamedTuple):
    """One test's results in one environment, before the model is fitted."""

    history: EnvironmentHistory
    row: bytes
    failed: list[int]
    retried: Collection[int]
    """The failed columns in which more than one attempt failed."""
    passed_too: Mapping[int, int]
    """For each failure whose code also passed, the column of the last such pass."""
    failed_again: Collection[int]
    """The failures whose code failed more than once and never passed."""
    in_incident: Collection[int]
    trunk: bytes


class _Explained(NamedTuple):
    """The same after the first fit, which finds the breakages."""

    observed: _Observed
    trunk_fit: Fit | None
    breakages: list[Breakage]
    unexplained: bytes


def weigh(
    grid: Grid,
    retried: Mapping[int, Collection[int]],
    in_incidents: Mapping[int, Struck],
    tests: Iterable[int],
) -> dict[int, tuple[Evidence, ...]]:
    """By test, its evidence in each environment that lists it.

    `retried` gives, by test, the executions in which more than one attempt failed. Tests with the
    same results share one tuple: in a real suite, most tests always pass or always fail.
    """
    same_results: dict[object, list[int]] = {}
    observed = []
    for key in tests:
        rows, own_retried = tuple(grid.rows(key)), frozenset(retried.get(key, ()))
        struck = in_incidents.get(key, _NOT_STRUCK)
        keys = same_results.setdefault((rows, own_retried, struck), [])
        if not keys:
            observed.append([_observe(history, row, own_retried, struck) for history, row in rows])
        keys.append(key)
    fits = fit_all(results_of(each.trunk) for test in observed for each in test)
    explained = [_explain(test, fits) for test in observed]
    remaining = (results_of(each.unexplained) for test in explained for each in test)
    fits |= fit_all(each for each in remaining if each not in fits)
    evidence = (_conclude(test, fits) for test in explained)
    return {
        key: shared
        for keys, shared in zip(same_results.values(), evidence, strict=True)
        for key in keys
    }


def results_of(symbols: bytes) -> bytes:
    """The symbols without the columns that have no result."""
    return symbols.translate(None, b" ") if ABSENT in symbols else symbols


def _observe(
    history: EnvironmentHistory, row: bytes, retried: Collection[int], struck: Struck
) -> _Observed:
    in_incident: Collection[int] = ()
    if struck is not _NOT_STRUCK:
        row, in_incident = _without_incidents(history, row, struck)
    failed = positions(row, FAILED)
    if retried:
        retried = {column for column in failed if history.executions[column].key in retried}
    passed_too, failed_again = _reruns(history, row, failed) if failed else ({}, set())
    marks = _trunk_marks(history, row)
    symbols = bytearray(marks)
    # If a retry has ever saved it, retries are on, even where a report does not list them.
    for column in failed if FLAKY in row else retried:
        symbols[column] = RETRIED if marks[column] == FAILED else ABSENT
    for column, passed in passed_too.items():
        if marks[column] == FAILED and history.order[passed] == history.order[column]:
            symbols[column] = FLAKY
    trunk = marks if symbols == marks else bytes(symbols)
    return _Observed(history, row, failed, retried, passed_too, failed_again, in_incident, trunk)


def _without_incidents(
    history: EnvironmentHistory, row: bytes, struck: Struck
) -> tuple[bytes, set[int]]:
    """The row, and the columns in which an incident's failure stays in it."""
    marks, kept = bytearray(row), set()
    # A test that fails run after run is broken, even if its error strikes others at random.
    lasting = {column for match in _LASTING.finditer(row) for column in range(*match.span())}
    for column in (*positions(row, FAILED), *positions(row, FLAKY)):
        key = history.executions[column].key
        if key in struck.broken or key in struck.passing:
            if row[column] == FAILED and (key in struck.broken or column in lasting):
                kept.add(column)
            else:
                marks[column] = SKIPPED
    return bytes(marks), kept


def _reruns(
    history: EnvironmentHistory, row: bytes, failed: list[int]
) -> tuple[dict[int, int], set[int]]:
    """The `passed_too` and `failed_again` of `_Observed`."""
    passed_too, failed_again = {}, set()
    group_of = history.group_of
    for group in {group_of[column] for column in group_of.keys() & failed}:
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
                failed_again.add(column)
    return passed_too, failed_again


def _trunk_marks(history: EnvironmentHistory, row: bytes) -> bytes:
    marks = row.replace(b"-", b" ")
    if not history.all_on_trunk:
        marks = only(marks, history.on_trunk)
    if FAILED in marks and not history.uniform:
        # A pass counts only if it is comparable with the failure before it, or else with the first.
        failed = np.frombuffer(marks, np.uint8) == FAILED
        latest = np.maximum.accumulate(np.where(failed, np.arange(len(marks)), marks.find(FAILED)))
        marks = only(marks, failed | history.comparable(row, latest))
    return marks


def _explain(test: list[_Observed], fits: Mapping[bytes, Fit]) -> list[_Explained]:
    trunk_fits = [fits.get(results_of(each.trunk)) for each in test]
    breakages = list(map(_breakages, test, trunk_fits))
    steady = []
    if len(test) > 1:
        steady = [e for e, own in zip(test, breakages, strict=True) if _usually_passes(e, own)]
    return [
        _Explained(each, fit, own, _unexplained(each, own, steady))
        for each, fit, own in zip(test, trunk_fits, breakages, strict=True)
    ]


def _breakages(observed: _Observed, fit: Fit | None) -> list[Breakage]:
    if not fit or not observed.failed:
        return []
    causes, results = fit.causes, results_of(observed.trunk)
    red_for = len(results) - len(results.rstrip(b"xX"))
    # Until the test passes again, a sudden rise in its rate looks the same as a breakage.
    if red_for >= LASTING_RUNS and causes[-1] != BREAKAGE:
        rises, _ = fit.jumps
        if rises[-2:].sum() >= 0.5:
            causes = causes[:-red_for] + bytes([BREAKAGE]) * red_for
    if BREAKAGE not in causes or _TWICE_BROKEN not in causes:
        return []
    matches = _BROKEN.finditer(_aligned(causes, observed.trunk))
    found = (_breakage(observed, match) for match in matches)
    return [each for each in found if _is_real(observed, each)]


def _breakage(observed: _Observed, match: re.Match[bytes]) -> Breakage:
    history, trunk = observed.history, observed.trunk
    columns = [each for each in range(*match.span()) if trunk[each] != ABSENT]
    runs = {history.order[each]: history.runs[each] for each in columns}
    after = trunk[match.end() :]
    return Breakage(columns, list(runs.values()), after.count(PASSED) + after.count(FLAKY))


def _is_real(observed: _Observed, breakage: Breakage) -> bool:
    """One failed run is not a breakage, and neither are a few on code that also passed."""
    runs = breakage.runs
    if all(_is_proven_flake(observed, column) for column in breakage.columns):
        lasted = runs[-1].ordered_at - runs[0].ordered_at
        return len(runs) >= (LASTING_RUNS if lasted > DAY else 2 * LASTING_RUNS)
    return len(runs) > 1 and _affects_trunk(observed, runs)


def _affects_trunk(observed: _Observed, runs: list[Run]) -> bool:
    """Without trunk runs, this requires failures on two branches."""
    trunk = observed.history.trunk
    branches = {run.branch for run in runs}
    return not trunk.uses_all_branches or len(branches) > 1 or branches <= {None, trunk.name}


def _is_proven_flake(observed: _Observed, column: int) -> bool:
    """The same code also passed. A much earlier pass, or a pass of the test on its own, counts
    only once the trunk has passed again."""
    if (passed := observed.passed_too.get(column)) is None:
        return False
    history, trunk = observed.history, observed.trunk
    stale = history.runs[column].ordered_at - history.runs[passed].ordered_at > OVERNIGHT
    alone = history.runs[passed].key in history.trunk.burn_ins and trunk[column] != ABSENT
    return not (stale or alone) or trunk.rfind(PASSED) > column


def _usually_passes(observed: _Observed, breakages: list[Breakage]) -> bool:
    """Outside its breakages, at least three in four of its results pass."""
    broken = sum(len(each.columns) for each in breakages)
    passes = observed.row.count(PASSED)
    return passes > 0 and passes >= 3 * (ran(observed.row) - passes - broken)


def _unexplained(observed: _Observed, breakages: list[Breakage], steady: list[_Observed]) -> bytes:
    """Each failure gets the symbol that says how strongly it suggests a flake.

    `steady` are the environments in which the test usually passes.
    """
    history, row, failed, retried, passed_too, failed_again, in_incident, trunk = observed
    others = [each for each in steady if each is not observed]
    trunk_only = history.all_on_trunk and not history.trunk.uses_all_branches
    if trunk_only and not any((others, breakages, retried, passed_too, failed_again, in_incident)):
        return trunk
    symbols = bytearray(trunk)
    if not history.all_on_trunk:
        on_branches = only(row.replace(b"-", b" "), history.informative & ~history.on_trunk)
        symbols[:] = np.maximum(*(np.frombuffer(e, np.uint8) for e in (trunk, on_branches))).data
    broken = {column for each in breakages for column in each.columns}
    failing_branches: set[str | None] = set()
    inherited_until = -1
    for column in failed:
        run = history.runs[column]
        if column in broken:
            symbols[column], inherited_until = ABSENT, run.ordered_at + INHERITED_FOR
        elif column in in_incident:
            symbols[column] = ABSENT
        elif _is_proven_flake(observed, column):
            symbols[column] = FLAKY
        elif symbols[column] != ABSENT:
            repeated = column in retried or column in failed_again
            repeated = repeated or _fails_elsewhere(others, history.order[column])
            if history.on_trunk[column] and not history.trunk.uses_all_branches:
                symbols[column] = REPEATED if repeated else FAILED
                if repeated:
                    inherited_until = run.ordered_at + INHERITED_FOR
            elif repeated or run.branch in failing_branches or run.ordered_at <= inherited_until:
                symbols[column] = EXPLAINED
            else:
                symbols[column] = ON_BRANCH
                # One bad push explains all of a branch's failures, but runs with uncommitted
                # changes are treated as independent.
                if not run.dirty:
                    failing_branches.add(run.branch)
    return bytes(symbols)


def _fails_elsewhere(others: list[_Observed], run: int) -> bool:
    marks = {
        each.row[column] for each in others for column in each.history.run_columns.get(run, ())
    }
    return FAILED in marks and PASSED not in marks


def _conclude(test: list[_Explained], fits: Mapping[bytes, Fit]) -> tuple[Evidence, ...]:
    troubled = [each for each in test if each.unexplained.strip(b". ")]
    pooled = b".".join(results_of(each.unexplained) for each in troubled)
    # A single failure is never a flake, since a bad commit explains it just as well.
    suspected = FLAKY in pooled or (
        _recurs(troubled) and not all(map(_fails_only_on_branches, troubled))
    )
    flaky_overall = suspected and len(troubled) > 1 and chance_flaky(pooled) >= FLAKY_OVERALL
    return tuple(
        _evidence(each, fits.get(results_of(each.unexplained)), suspected, flaky_overall)
        for each in test
    )


def _recurs(test: Iterable[_Explained]) -> bool:
    """It began to fail in two different runs."""
    began = set()
    for each in test:
        for match in _SPELL.finditer(each.unexplained):
            began.add(each.observed.history.order[match.start()])
            if len(began) > 1:
                return True
    return False


def _fails_only_on_branches(explained: _Explained) -> bool:
    """It is doing its job: a flake would have hit the trunk too, or passed when run again."""
    observed, unexplained = explained.observed, explained.unexplained
    on_branches = unexplained.count(ON_BRANCH)
    if not on_branches or observed.history.trunk.uses_all_branches or observed.trunk.strip(b". "):
        return False
    spared = (1 - ran(observed.trunk) / ran(unexplained)) ** on_branches
    group_of = observed.history.group_of
    again = len(observed.failed_again) - len({group_of[each] for each in observed.failed_again})
    return bool(spared * (on_branches / ran(unexplained)) ** again < UNLIKELY)


def _evidence(
    explained: _Explained, flake_fit: Fit | None, suspected: bool, flaky_overall: bool
) -> Evidence:
    observed, trunk_fit, breakages, unexplained = explained
    flakes: dict[int, FlakeKind] = {}
    if flake_fit and suspected:
        causes = _aligned(flake_fit.causes, unexplained)
        flakes = dict.fromkeys(positions(causes, FLAKE), "pattern")
    if flaky_overall:
        lone = (each.start() for each in _EPISODE.finditer(unexplained) if each[0] in (b"x", b"b"))
        flakes.update(dict.fromkeys(lone, "pattern"))
    for column in observed.passed_too:
        if unexplained[column] == FLAKY or column in flakes:
            flakes[column] = "same-commit"
    flakes.update(dict.fromkeys(positions(observed.row, FLAKY), "retry"))
    if not flakes.keys() >= set(observed.failed):
        found = [*breakages, *_remaining_breakages(explained, flakes)]
        rate = len(flakes) / max(ran(unexplained), len(flakes), 1)
        breakages = []
        for each in sorted(found, key=lambda each: each.columns[0]):
            if _is_run_of_flakes(observed, each, rate):
                flakes.update(dict.fromkeys(each.columns, "pattern"))
            else:
                breakages.append(each)
    # With retries, few flakes end red. With no flake on record, assume that the next one does.
    red = len(flakes) - observed.row.count(FLAKY)
    ending_red = (red + 0.5) / (len(flakes) + 0.5)
    return Evidence(
        observed.history,
        observed.row,
        observed.failed,
        observed.trunk,
        unexplained,
        breakages,
        observed.in_incident,
        dict(sorted(flakes.items())),
        trunk_fit,
        flake_fit,
        trunk_fit.fail_chance(ending_red) if trunk_fit else None,
    )


def _remaining_breakages(explained: _Explained, flakes: Collection[int]) -> list[Breakage]:
    """With no flake to explain them, two red runs are a breakage, and so is being red now."""
    observed = explained.observed
    known = {column for each in explained.breakages for column in each.columns}
    trunk, end, breakages = observed.trunk, 0, []
    for start in observed.failed:
        # Nearly all are single failures that a pass follows.
        if start < end or trunk[start + 1 : start + 2] == b".":
            continue
        if not (match := _RED.match(trunk, start)):
            continue
        end = match.end()
        if end == start + 1 and trunk.find(PASSED, end) > 0:
            continue
        if any(each in known or each in flakes for each in range(start, end)):
            continue
        found = _breakage(observed, match)
        if (len(found.runs) > 1 or not found.passes_after) and _affects_trunk(observed, found.runs):
            breakages.append(found)
    return breakages


def _is_run_of_flakes(observed: _Observed, breakage: Breakage, flake_rate: float) -> bool:
    """The flake rate over all branches may explain a short breakage that the trunk's cannot."""
    in_incident = any(column in observed.in_incident for column in breakage.columns)
    if len(breakage.runs) >= LASTING_RUNS or in_incident:
        return False
    attempts = sum(3 if observed.trunk[column] == RETRIED else 1 for column in breakage.columns)
    return flake_rate**attempts >= UNLIKELY / 4


def _aligned(values: bytes, symbols: bytes) -> bytes:
    """Spreads one value for each result over the columns, leaving those with no result blank."""
    if len(values) == len(symbols):
        return values
    spread = np.frombuffer(symbols, np.uint8).copy()
    spread[spread != ABSENT] = np.frombuffer(values, np.uint8)
    return spread.tobytes()
