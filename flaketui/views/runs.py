"""Runs with their pass rate and incidents, newest first. An outage comes with its shared error."""

from collections import Counter, defaultdict
from typing import NamedTuple

from flaketui.analysis.incidents import Incident
from flaketui.analysis.outages import Outage
from flaketui.analysis.signatures import headline_of
from flaketui.history.selection import Selection
from flaketui.model import Run
from flaketui.times import iso
from flaketui.views.counts import Counts, count_by
from flaketui.views.errors import families
from flaketui.views.view import View, share


class RunRow(NamedTuple):
    run: Run
    counts: Counts
    outage: Outage | None
    error: str | None
    incidents: dict[Incident, int]
    """With the number of results that each struck here, largest first."""

    @property
    def main_incident(self) -> Incident | None:
        """One that began in this run, or that accounts for most of what went wrong in it."""
        for incident, struck in self.incidents.items():
            began = incident.last_good and incident.runs[0].key == self.run.key
            if began or 2 * struck > self.counts.bad:
                return incident
        return None

    @property
    def pass_rate(self) -> float | None:
        return self.counts.pass_rate


def runs(selection: Selection) -> list[RunRow]:
    history = selection.history
    counted = count_by(
        selection,
        history.listed_executions,
        lambda execution: execution.run.key,
        with_implied=False,
    )
    struck = _incidents_by_run(selection)
    return [
        RunRow(
            run,
            counted.get(run.key, Counts()),
            history.outages.get(run.key),
            _error(selection, run),
            dict(struck[run.key].most_common()),
        )
        for run in reversed(history.listed_runs)
        if run.key in counted or not selection.narrowed
    ]


def _incidents_by_run(selection: Selection) -> defaultdict[int, Counter[Incident]]:
    history = selection.history
    shown = selection.by_key if selection.narrowed else None
    found: defaultdict[int, Counter[Incident]] = defaultdict(Counter)
    for incident in history.incidents:
        for run in incident.outages if shown is None else ():
            found[run][incident] = 0  # a runner that fails strikes no test
        for execution, tests in incident.failures.items():
            struck = len(tests) if shown is None else sum(test in shown for test in tests)
            if struck and execution.key in history.run_of:
                found[execution.run.key][incident] += struck
    return found


def trouble_rates(selection: Selection, around: Run, most: int) -> list[tuple[Run, float | None]]:
    """The share that failed or flaked in the newest runs, or those around an older one.

    Oldest first. An outage has none, since it would flatten every other run.
    """
    history = selection.history
    # A hunt has no place among the counted runs, so the newest are shown for it.
    position = history.grid.order.get(around.key, len(history.runs))
    start = max(min(position - most // 2, len(history.runs) - most), 0)
    shown = {run.key: run for run in history.runs[start : start + most]}
    executions = [execution for execution in history.grid.executions if execution.run.key in shown]
    counted = count_by(selection, executions, lambda execution: execution.run.key)
    counts = ((run, counted.get(key, Counts())) for key, run in shown.items())
    return [(run, share(each.bad, each.results)) for run, each in counts]


def _error(selection: Selection, run: Run) -> str | None:
    outage = selection.history.outages.get(run.key)
    if outage and (shared := families(selection.whole.only(outage.tests), run)):
        return shared[0].name
    return headline_of(run.error) if run.error else None


VIEW: View[RunRow] = View(
    "runs",
    runs,
    {
        "run": lambda row: row.run.label,
        "commit": lambda row: row.run.commit,
        "branch": lambda row: row.run.branch,
        "url": lambda row: row.run.url,
        "started_at": lambda row: iso(row.run.started_at),
        "passed": lambda row: row.counts.passed,
        "flaky": lambda row: row.counts.flaky,
        "failed": lambda row: row.counts.failed,
        "skipped": lambda row: row.counts.skipped,
        "outage": lambda row: row.outage is not None,
        "pass_rate": lambda row: row.pass_rate,
        "error": lambda row: row.error,
        "dirty": lambda row: bool(row.run.dirty),
        "subject": lambda row: row.run.subject,
        "author": lambda row: row.run.author,
        "kind": lambda row: row.run.kind,
        "incidents": lambda row: [each.id for each in row.incidents],
    },
)
