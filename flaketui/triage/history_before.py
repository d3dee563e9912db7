"""What was known of a run's failing tests before its build."""

from functools import cached_property
from itertools import takewhile

from flaketui.analysis.assess import REMEMBERED, assess
from flaketui.analysis.builds import runs_of_build
from flaketui.analysis.evidence import weigh
from flaketui.analysis.grid import Grid, ran
from flaketui.analysis.runs import code_ids
from flaketui.analysis.verdicts import Assessment, EnvironmentVerdict
from flaketui.history.history import History
from flaketui.history.results import ResultRow
from flaketui.model import FAILED, FLAKY, PASSED, Environment, Run, Test

RECENT = 30
"""How many of a test's latest results show what it usually does."""
STEADY_PASSES = 3
"""It takes this many results to say that a test always passes in an environment."""


class HistoryBefore:
    """On every branch and in every environment, whatever the filter and the window."""

    def __init__(self, history: History, run: Run, failures: list[ResultRow]) -> None:
        self.history, self.run = history, run
        self.whole = whole = history.unfiltered
        tests = {row.key: row.test for row in failures}
        earlier = whole.runs[: whole.order[run.key]]
        # Running a red build again does not make its failures old ones.
        self.attempts = runs_of_build(earlier, run)
        own = {each.key for each in self.attempts}
        runs = [each for each in earlier if each.key not in own]
        self._runs, self._tests = runs, tests
        self.grid, self._before = self._assessed(runs, tests)
        trunk = whole.trunk
        self.on_trunk = trunk.owns(run) or (
            trunk.includes(run) and run.branch in (None, trunk.name)
        )
        self.trunk_name = trunk.name or "the default branch"
        self.code = dict(zip(whole.order, code_ids(whole.runs), strict=True))

    def _assessed(
        self, runs: list[Run], tests: dict[int, Test]
    ) -> tuple[Grid, dict[int, Assessment]]:
        history = self.history
        counted = {each.key for each in runs} - history.outages.keys() if tests else set()
        executions = [each for each in self.whole.executions if each.run.key in counted]
        grid = Grid(runs, executions, self.whole.trunk)
        evidence = weigh(grid, history.failed_twice, history.in_incidents, tests)
        assessments = assess(grid, grid, evidence, tests, self.run.ordered_at - REMEMBERED)
        return grid, {each.key: each for each in assessments}

    @cached_property
    def _with_this_run(self) -> dict[int, Assessment]:
        """Of the tests whose latest failures had so far passed for flakes."""
        undecided = {
            key: self._tests[key]
            for key, each in self._before.items()
            if any(e.evidence.red_now and e.verdict != "broken" for e in each.environments)
        }
        return self._assessed([*self._runs, self.run], undecided)[1] if undecided else {}

    def red_for(self, row: ResultRow) -> int:
        """How many of the trunk's earlier runs it has failed in a row, with no flake to explain
        them. On the trunk, this run's failure may be the one that shows that."""
        places = self.here(row)
        if self.on_trunk and all(each.verdict != "broken" for each in places):
            now = self._with_this_run.get(row.key)
            environment = row.execution.environment
            places = [e for e in now.environments if e.environment == environment] if now else []
        breakages = (each.breakage for each in places if each.verdict == "broken")
        return max(
            (
                sum(run.key != self.run.key for run in each.runs)
                for each in breakages
                if each and not each.passes_after
            ),
            default=0,
        )

    def passed_without_flakes(self, row: ResultRow) -> bool:
        before = self._before.get(row.key)
        return bool(before and before.results > before.failures and not before.flakes)

    def always_passes_on(self, row: ResultRow) -> str | None:
        """An environment in which it has lately passed every time."""
        for each in self.elsewhere(row):
            latest = each.evidence.row.translate(None, b" -")[-RECENT:]
            if ran(latest) == latest.count(PASSED) >= STEADY_PASSES:
                return each.environment.label or "another environment"
        return None

    def here(self, row: ResultRow) -> list[EnvironmentVerdict]:
        """In the same environment, or else in those that nothing tells from it."""
        before, wanted = self._before.get(row.key), row.execution.environment
        places = before.environments if before else []
        same = [each for each in places if each.environment == wanted]
        return same or [each for each in places if may_be_same(each.environment, wanted)]

    def elsewhere(self, row: ResultRow) -> list[EnvironmentVerdict]:
        before, here = self._before.get(row.key), self.here(row)
        return [each for each in before.environments if each not in here] if before else []

    def is_own(self, run: Run) -> bool:
        """It tested this build's change too. The trunk's earlier runs did not."""
        if self.code[run.key] == self.code[self.run.key] and not self.on_trunk:
            return True
        off_trunk = not (self.on_trunk or self.whole.trunk.owns(run))
        return off_trunk and run.branch == self.run.branch

    def streak(self, row: ResultRow) -> int:
        """How many runs of this change in a row it had failed before this one."""
        attempts, end = {each.key for each in self.attempts}, self.whole.order[self.run.key]
        marks = [
            mark
            for history, own in self.whole.rows(row.key)
            if history.environment == row.execution.environment
            for order, run, mark in zip(history.order, history.runs, own, strict=True)
            if order < end
            and mark in (PASSED, FLAKY, FAILED)
            and run.key not in self.history.outages
            and (run.key in attempts or self.is_own(run))
        ]
        return len(list(takewhile(lambda mark: mark == FAILED, reversed(marks))))


def may_be_same(one: Environment, other: Environment) -> bool:
    return all(other.pairs.get(key, value) == value for key, value in one.pairs.items())
