"""A build's current results. After "Re-run failed jobs", the other jobs keep their old ones."""

import re
from collections import defaultdict

from flaketui.analysis.builds import HOST_JOB, ON_MACHINE, runs_of_build, turn_of
from flaketui.history.history import History
from flaketui.history.results import ResultRow
from flaketui.model import FAILED, Environment, Run, SuiteExecution
from flaketui.store.queries import JobResult, results_by_job
from flaketui.store.reports import ReportTable
from flaketui.triage.history_before import may_be_same


class BuildStatus:
    """The build up to one of its runs."""

    def __init__(self, history: History, run: Run) -> None:
        runs = runs_of_build(history.window.runs, run)
        self.runs = runs[: runs.index(run) + 1]
        self._store = history.store
        self._executions_in = history.executions_in
        self._by_job: dict[int, tuple[dict[int, list[JobResult]], set[int]]] = {}

    @property
    def error(self) -> str | None:
        """A failure of the runner itself, in the last run or in a job that was not run again."""
        if not any(run.error for run in self.runs[:-1]):
            return self.runs[-1].error
        with self._store.reading() as sql:
            reports = [[e.record for e in ReportTable(sql).of_run(run.key)] for run in self.runs]
        errors: dict[str | None, str | None] = {}
        for run, records in zip(self.runs, reports, strict=True):
            # A failed job whose name changes between attempts is assumed to have been run again.
            errors[None] = None
            jobs = [_without_attempt(each.metadata.job, run) for each in records]
            errors |= dict.fromkeys(jobs)
            errors |= {job: e.error for job, e in zip(jobs, records, strict=True) if e.error}
        return next(filter(None, errors.values()), None)

    def is_current(self, row: ResultRow) -> bool:
        """No later run of the build has replaced this result."""
        later = self.runs[self.runs.index(row.execution.run) + 1 :]
        return not any(self._is_replaced(row, run) for run in later)

    def _is_replaced(self, row: ResultRow, later: Run) -> bool:
        again = self._holding(row, later)
        if not again:
            return False
        # Jobs that share a test and name no environment each have a copy of its result.
        if len(again) >= max(len(self._holding(row, run)) for run in self.runs):
            return True
        before, red_reports = self._jobs(row, row.execution.run)
        names = [each.job for each in self._jobs(row, later)[0]]
        own = [each.job for each in before if each.execution == row.execution.key]
        for name_of in (_as_given, _without_attempt):
            known = [name_of(each.job, row.execution.run) for each in before]
            repeated = {name_of(name, later) for name in names}
            if None not in known and len(set(known)) == len(known) and repeated <= set(known):
                return any(name_of(name, row.execution.run) in repeated for name in own)
        # With no names to go by, the jobs that were run again are taken to be the failed ones.
        red = [each for each in before if each.report in red_reports]
        return row.result.outcome == "failed" and 0 < len(red) <= len(again)

    def _holding(self, row: ResultRow, run: Run) -> list[SuiteExecution]:
        """The run's executions in which the test ran, in the row's environment."""
        ran = [
            each
            for each in self._executions_in(run)
            if not each.repeat and each.marks[row.key : row.key + 1].strip(b" -")
        ]
        wanted = row.execution.environment
        same = [each for each in ran if each.environment == wanted]
        return same or [each for each in ran if self._matches(each.environment, row.execution)]

    def _matches(self, environment: Environment, execution: SuiteExecution) -> bool:
        """Allows for missing keys: an import inside a job knows its OS, and a pull may not."""
        others = {each.environment for each in self._executions_in(execution.run)}
        return [each for each in others if may_be_same(each, environment)] == [
            execution.environment
        ]

    def _jobs(self, row: ResultRow, run: Run) -> tuple[list[JobResult], set[int]]:
        """The test's results in a run, and the reports of that run which hold any failure."""
        if run.key not in self._by_job:
            by_test, red = defaultdict(list), set()
            for each in results_by_job(self._store, run.key):
                by_test[each.test].append(each)
                if each.mark == FAILED:
                    red.add(each.report)
            self._by_job[run.key] = by_test, red
        results, red = self._by_job[run.key]
        executions = {each.key for each in self._holding(row, run)}
        return [each for each in results[row.key] if each.execution in executions], red


def _as_given(job: str | None, _: Run) -> str | None:
    # A job that is named after its machine may get another job's machine the next time.
    return None if not job or ON_MACHINE in job or job.startswith(HOST_JOB) else job


def _without_attempt(job: str | None, run: Run) -> str | None:
    """GitHub wants a new name for each attempt's artifact, so most end in its number."""
    name = _as_given(job, run)
    return name and re.sub(rf"\D{turn_of(run.label)[-1]}$", "", name)
