"""What flakes cost in a window: the builds that they turned red, and the time that they took."""

from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

from flaketui.analysis.builds import build_of, runs_of_build
from flaketui.history.history import History
from flaketui.history.selection import Selection
from flaketui.model import FAILED, Run


class Costs(NamedTuple):
    builds: int
    red_builds: int
    """Those with a failure in any of their runs, whatever its cause."""
    red_by_flakes: int
    reruns: int
    """The runs that repeated one which flakes alone had turned red."""
    attempts_ms: int
    """Spent in attempts that failed by a flake, outside those re-runs."""
    reruns_ms: int
    by_test: dict[int, int]
    """Both together. The tests that turned a run red share its re-run equally."""

    @property
    def lost_ms(self) -> int:
        return self.attempts_ms + self.reruns_ms


def costs_of(selection: Selection, in_ci: bool) -> Costs:
    """With `in_ci`, local runs do not count as builds."""
    history = selection.history
    culprits = defaultdict(list)
    for row in selection.whole.troubled:
        for key in row.assessment.red_runs:
            culprits[key].append(row.key)
    flaked = {
        (flake.execution.key, row.key): flake.execution.run.key
        for row in selection.whole.troubled
        for flake in row.assessment.flakes
    }
    by_test: Counter[int] = Counter()
    by_run: Counter[int] = Counter()
    for execution, test, duration, _ in history.failures_of_flaky_tests:
        if duration and (execution, test) in flaked and test in selection.by_key:
            by_test[test] += duration
            by_run[flaked[execution, test]] += duration

    def blamed(run: Run) -> list[int]:
        return [test for test in culprits.get(run.key, ()) if test in selection.by_key]

    builds, reruns, reruns_ms = _builds(history, in_ci), 0, 0
    for red, again in (pair for runs in builds for pair in pairwise(runs)):
        if tests := blamed(red):
            # The re-run's own flaky attempts are part of its length, and count only once.
            own = by_run.pop(again.key, 0)
            each = max(_length(history, again) - own, 0) // len(culprits[red.key])
            by_test.update(dict.fromkeys(tests, each))
            reruns, reruns_ms = reruns + 1, reruns_ms + own + each * len(tests)
    failed = {each.run.key for each in history.executions if FAILED in selection.marks_in(each)}
    return Costs(
        len(builds),
        sum(any(run.key in failed for run in runs) for runs in builds),
        sum(any(map(blamed, runs)) for runs in builds),
        reruns,
        by_run.total(),
        reruns_ms,
        dict(by_test),
    )


def _builds(history: History, in_ci: bool) -> list[list[Run]]:
    """Each build's runs, in their order. Burn-ins do not count as builds."""
    by_build = defaultdict(list)
    for run in history.runs:
        if run.kind == "ci" or (run.kind == "local" and not in_ci):
            by_build[build_of(run.label)].append(run)
    builds = []
    for runs in by_build.values():
        while runs:
            builds.append(runs_of_build(runs, runs[0]))
            runs = [run for run in runs if run not in builds[-1]]
    burn_ins = history.grid.trunk.burn_ins
    return [runs for runs in builds if any(run.key not in burn_ins for run in runs)]


def _length(history: History, run: Run) -> int:
    """From its first report's start to its last one's end, or else the sum of its tests."""
    if run.started_at and run.ended_at and run.ended_at > run.started_at:
        return run.ended_at - run.started_at
    durations = history.durations_in(history.executions_in(run))
    return sum(max(duration, 0) for _, each in durations for duration in each)
