"""Assigns each result of a run to an execution, so that no result overwrites another."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from flaketui.ingest.decide.grouping import PlannedRun
from flaketui.ingest.decide.overlap import is_bazel_retry
from flaketui.ingest.decide.pending import PendingReport, Setting
from flaketui.model import MARKS, WORST_FIRST, Result, outcome_of


class Placement(NamedTuple):
    """The results of a report that go into one execution.

    Results for the same test and setting get different `copy` numbers, except that a rerun shares
    the number of the result that it retries.
    """

    report: PendingReport
    setting: Setting
    copy: int
    indexes: Sequence[int]
    contested: bool
    """Another result of the run has the name of one of these."""


class _ResultRef(NamedTuple):
    report: PendingReport
    at: int
    """Its index among the report's results."""

    @property
    def result(self) -> Result:
        return self.report.results[self.at]


def lay_out(run: PlannedRun) -> list[Placement]:
    """The run's placements, grouped by setting and then by report."""
    by_setting: dict[Setting, list[PendingReport]] = defaultdict(list)
    for report in run.reports:
        for setting in report.indexes:
            by_setting[setting].append(report)
    return [
        each
        for setting, reports in by_setting.items()
        for each in _lay_out_setting(run, setting, reports)
    ]


def _lay_out_setting(
    run: PlannedRun, setting: Setting, reports: list[PendingReport]
) -> list[Placement]:
    first, *others = (each.test_ids[setting] for each in reports)
    distinct = first.union(*others) if others else first
    if len(distinct) == sum(len(each.indexes[setting]) for each in reports):
        return [Placement(each, setting, 0, each.indexes[setting], False) for each in reports]

    ids = [
        [each.results[index].test.test_id for index in each.indexes[setting]] for each in reports
    ]
    times = Counter(test for each in ids for test in each)
    chains: dict[str, list[list[_ResultRef]]] = defaultdict(list)
    placed: dict[PendingReport, dict[int, list[int]]] = {
        each: defaultdict(list) for each in reports
    }
    for report, tests in zip(reports, ids, strict=True):
        for index, test in zip(report.indexes[setting], tests, strict=True):
            if times[test] == 1:
                placed[report][0].append(index)
                continue
            this = _ResultRef(report, index)
            earlier = chains[test] if report.identity in run.reruns else ()
            chain = next((each for each in earlier if _continues(run, each[-1], this)), None)
            if chain:
                chain.append(this)
            else:
                chains[test].append([this])
    contested = set()
    for namesakes in chains.values():
        # Sort the worst outcome first, so that copy 0 has the failure if any job failed.
        for copy, chain in enumerate(sorted(namesakes, key=_severity)):
            for report, index in chain:
                placed[report][copy].append(index)
                contested.add(report)
    return [
        Placement(report, setting, copy, sorted(indexes), report in contested)
        for report, copies in placed.items()
        for copy, indexes in sorted(copies.items())
    ]


def _continues(run: PlannedRun, earlier: _ResultRef, later: _ResultRef) -> bool:
    if earlier.report not in run.reruns.get(later.report.identity, ()):
        return False
    # Bazel reruns passing tests too. One that fails only in the rerun fails the build, so it is not
    # a retry of its earlier pass.
    return earlier.result.outcome == "failed" or (
        is_bazel_retry(earlier.report, later.report) and later.result.outcome != "failed"
    )


def _severity(chain: list[_ResultRef]) -> int:
    statuses = (attempt.status for each in chain for attempt in each.result.attempts)
    return WORST_FIRST.index(MARKS[outcome_of(statuses)])
