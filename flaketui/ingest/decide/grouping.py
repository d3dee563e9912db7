"""Puts reports into runs, going through them in time order."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import compress
from math import inf
from typing import NamedTuple

from flaketui.ingest.decide import overlap
from flaketui.ingest.decide.pending import PendingReport
from flaketui.ingest.decide.report_index import ReportIndex
from flaketui.model import RunMetadata, agree, same_commit
from flaketui.text import count
from flaketui.times import MINUTE

CLOSE_IN_TIME = 20 * MINUTE
RUNS_TRIED = 12
"""A report with no id is tried against this many of the runs before it, which bounds the work."""
MOST_ATTEMPTS = 50
"""The same limit for the runs of one build. Only a burn-in loop has more."""


class Namesakes(NamedTuple):
    """Two reports of a run hold the same tests, and neither is a rerun of the other."""

    one: PendingReport
    other: PendingReport
    tests: int


@dataclass(eq=False)
class _TwinGroup:
    """A report and its twins, the richest first. They always go into one run."""

    reports: list[PendingReport]

    @cached_property
    def metadata(self) -> RunMetadata:
        return reduce(RunMetadata.over, dict.fromkeys(each.metadata for each in self.reports))

    @property
    def main(self) -> PendingReport:
        return self.reports[0]


@dataclass(eq=False)
class PlannedRun:
    """The reports that will be stored as one run."""

    metadata: RunMetadata
    reports: list[PendingReport] = field(default_factory=list)
    """A rerun comes after the report whose failures it ran again."""
    reasons: dict[object, str] = field(default_factory=dict)
    """Why each report, by its identity, is in this run."""
    reruns: dict[object, list[PendingReport]] = field(default_factory=dict)
    """The reports whose failures each one ran again."""
    namesakes: list[Namesakes] = field(default_factory=list)
    errors: list[PendingReport] = field(default_factory=list)
    """Those of its reports in which the runner itself failed."""
    ends: int = 0
    places: set[str] = field(default_factory=set)

    @cached_property
    def _index(self) -> ReportIndex:
        return ReportIndex(self.reports)

    def rerun_by(self, report: PendingReport, last: list[PendingReport]) -> bool:
        """Whether `report` reruns the failures of `last`, the latest reports with its tests."""
        if all(overlap.is_bazel_retry(each, report) for each in last):
            return True
        # Without a run or build id, the code may have changed between the two reports.
        named = self.metadata.run_id or self.metadata.build
        of_reruns = all(each.identity in self.reruns for each in last)
        return bool(named) and overlap.is_rerun(report, last, of_reruns)

    def add(self, part: _TwinGroup, reason: str) -> None:
        report = part.main
        last = self._index.last(report)
        if last and self.rerun_by(report, last):
            self.reruns[report.identity] = last
            reason += f"; it runs again what failed in {last[-1].name}, so it adds attempts"
        elif last:
            shared = report.tests_shared_with(last[-1])
            self.namesakes.append(Namesakes(last[-1], report, shared))
            why = overlap.why_different_jobs(last[-1], report, True) or "nothing shows a rerun"
            reason += (
                f"; it shares {count(shared, 'test')} with {last[-1].name}, kept apart as {why}"
            )
        self.metadata = self.metadata.over(part.metadata)
        self.ends = max(self.ends, *(each.record.ends for each in part.reports))
        self.places.add(report.record.place)
        self.reports += part.reports
        self.errors += (each for each in part.reports if each.record.error)
        self.reasons.update((each.identity, reason) for each in part.reports)

    def objection(self, part: _TwinGroup) -> str | None:
        """Why a report with no run id cannot join this run, judging by its tests, or None if it
        can."""
        report, stated = part.main, part.metadata
        sharing = self._index.sharing(report)
        if sharing and self.rerun_by(report, self._index.last(report)):
            return None
        if stated.build and any(overlap.is_job_retry(each, report) for each in self.errors):
            return "its job failed outside any test, and has been run again"
        load_failures = self._index.load_failure_matches(report)
        same_code = bool(stated.build or (stated.commit and self.metadata.commit))
        earliest = -inf if stated.build else report.record.begins - CLOSE_IN_TIME

        def is_repeated_by_report(other: PendingReport, shared: int) -> bool:
            if other.record.ends < earliest:
                return True
            # Check this first: it is cheap, and thousands of shards may share one set-up test.
            different = overlap.are_different_suites(other.tests, report.tests, shared)
            if different and other not in load_failures:
                return False
            return not overlap.why_different_jobs(other, report, same_code)

        met = sharing or dict.fromkeys(load_failures, 0)
        repeated = compress(met, map(is_repeated_by_report, met, met.values()))
        rival = min(repeated, key=lambda each: each.order, default=None)
        return f"it runs the tests of {rival.name} again" if rival else None


def into_runs(groups: list[list[PendingReport]]) -> list[PlannedRun]:
    parts = sorted(map(_TwinGroup, groups), key=_grouping_order)
    grouper = _Grouper()
    for part in parts:
        if part.metadata.run_id:
            grouper.by_id(part)
        elif part.metadata.build:
            grouper.by_build(part)
        else:
            grouper.by_time(part)
    return grouper.runs


def _grouping_order(part: _TwinGroup) -> tuple[object, ...]:
    """Reports with a run id go first, so that those with only a build id can join their runs."""
    return not part.metadata.run_id, part.main.order


def _same_code(one: RunMetadata, other: RunMetadata) -> bool:
    """Whether they tested the same code. A pull request's head commit matches any merge commit that
    its build made."""
    return same_commit(one.commit, other.commit) or bool(one.merged) != bool(other.merged)


class _Grouper:
    def __init__(self) -> None:
        self.runs: list[PlannedRun] = []
        self._listed: dict[tuple[object, ...], list[PlannedRun]] = defaultdict(list)

    def by_id(self, part: _TwinGroup) -> None:
        stated = part.metadata
        named = self._runs_with(part, "id", stated.run_id)
        fitting = [run for run in named if _same_code(run.metadata, stated)]
        if fitting:
            fitting[-1].add(part, f"it has the run id {stated.run_id}")
        else:
            but = ", but another commit than that run so far" if named else ""
            run = self._start(part, f"it has the run id {stated.run_id}{but}")
            named.append(run)
            if stated.build:
                self._runs_with(part, "build", stated.build).append(run)

    def by_build(self, part: _TwinGroup) -> None:
        """A build id does not show whether a job was run again, so compare tests and times."""
        stated, begins = part.metadata, part.main.record.begins
        runs = self._runs_with(part, "build", stated.build)

        def preference(run: PlannedRun) -> tuple[bool, int]:
            # Prefer the run with an id that is nearest in time. Among runs with no id, a job's
            # first attempt belongs to the first.
            if not run.metadata.run_id:
                return True, 0
            return False, abs(run.reports[0].record.begins - begins)

        reason, objection = f"it is of build {stated.build}", None
        for run in sorted(runs[-MOST_ATTEMPTS:], key=preference):
            if _same_code(run.metadata, stated) and not (objection := run.objection(part)):
                run.add(part, reason)
                return
        runs.append(self._start(part, f"{reason}, but {objection}" if objection else reason))

    def by_time(self, part: _TwinGroup) -> None:
        report, stated = part.main, part.metadata
        # An undated report has only its modification time, which a checkout or a download sets.
        lists = [self._runs_with(part, "place", report.record.place)]
        if stated.commit or report.dated:
            lists.append(self._runs_with(part, "commit", (stated.commit or "")[:7]))
        recent = {run for each in lists for run in each[-RUNS_TRIED:]}
        objections = []
        for run in sorted(recent, key=lambda each: each.reports[-1].order, reverse=True):
            if not _may_join(part, run):
                continue
            if objection := run.objection(part):
                objections.append(objection)
                continue
            minutes = count(CLOSE_IN_TIME // MINUTE, "minute")
            run.add(part, f"it has no run id, and ran within {minutes} of {run.reports[-1].name}")
            break
        else:
            objections.append("no earlier report is of the same time and commit")
            run = self._start(part, f"it has no run id, and {objections[0]}")
        for each in lists:
            if run not in each[-RUNS_TRIED:]:
                each.append(run)

    def _runs_with(self, part: _TwinGroup, *name: object) -> list[PlannedRun]:
        return self._listed[(part.metadata.kind == "experiment", *name)]

    def _start(self, part: _TwinGroup, reason: str) -> PlannedRun:
        self.runs.append(run := PlannedRun(part.metadata))
        run.add(part, reason)
        return run


def _may_join(part: _TwinGroup, run: PlannedRun) -> bool:
    mine, theirs = part.metadata, run.metadata
    return (
        part.main.record.begins - run.ends <= CLOSE_IN_TIME
        and same_commit(mine.commit, theirs.commit)
        and agree(mine.branch, theirs.branch)
        and (bool(mine.commit) == bool(theirs.commit) or part.main.record.place in run.places)
    )
