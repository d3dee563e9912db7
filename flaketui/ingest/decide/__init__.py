"""From reports to runs, as a pure function: the same reports give the same runs in any order.

It takes the new reports and the stored ones around them, and goes in four steps:

1. `duplicates`: a report that is there already counts once.
2. `twins`: one execution in several formats counts once.
3. `grouping`: the rest become runs, with `overlap` saying what a repeated test means.
4. `layout`: each result gets its place in its run.
"""

from collections.abc import Iterable
from typing import NamedTuple

from flaketui.ingest.decide.duplicates import without_duplicates
from flaketui.ingest.decide.grouping import PlannedRun, into_runs
from flaketui.ingest.decide.pending import PendingReport
from flaketui.ingest.decide.twins import join_twins


class Decision(NamedTuple):
    report: PendingReport
    """A new report. For a duplicate, as it came in."""
    run: PlannedRun
    reason: str
    new_results: int
    duplicate: bool


class ImportPlan(NamedTuple):
    runs: list[PlannedRun]
    decisions: list[Decision]


def decide(reports: Iterable[PendingReport]) -> ImportPlan:
    distinct, duplicates = without_duplicates(reports)
    groups, twins = join_twins(distinct)
    runs = into_runs(groups)
    run_of = {report.identity: run for run in runs for report in run.reports}
    decisions = []
    for run in runs:
        for report in run.reports:
            if not report.stored:
                reason, results = twins.get(report.identity) or ("", len(report.results))
                nothing_new = bool(reason) and not results
                reason = reason or run.reasons[report.identity]
                decisions.append(Decision(report, run, reason, results, nothing_new))
    for report, original, reason in duplicates:
        decisions.append(Decision(report, run_of[original.identity], reason, 0, True))
    return ImportPlan(runs, decisions)
