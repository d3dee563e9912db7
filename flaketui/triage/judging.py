"""Is each of a run's failures the change's doing?

Each failure has a chance of happening without the change, from its excuse. The build's failures
together then give each its `change_chance`, and its status follows from that.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, islice
from math import prod
from statistics import median
from typing import NamedTuple

from flaketui.analysis.change_chance import NEW_FROM, Unexplained, change_chances
from flaketui.analysis.grid import positions
from flaketui.analysis.incidents import Incident
from flaketui.analysis.signatures import site_of
from flaketui.history.results import ResultRow
from flaketui.model import FAILED, FLAKY, PASSED, SuiteExecution
from flaketui.triage.excuses import Excuse, Excuses, Status
from flaketui.triage.history_before import RECENT, HistoryBefore

# The chance, before its result is known, that a change breaks a test whose own file it edits, or
# one that fails in a file which it edits.
_EDITED_TEST, _EDITED_CODE = 0.5, 0.1


class Judgement(NamedTuple):
    status: Status
    reason: str
    change_chance: float
    incident: Incident | None
    proven_flake: bool
    """The same code has passed, or did so when the test last failed this way."""


def judge(before: HistoryBefore, rows: Sequence[ResultRow]) -> list[Judgement]:
    incidents = [before.history.incident_of(row.execution, row.key) for row in rows]
    excuses = Excuses(before).for_all(rows, incidents)
    chances, remarks = [0.0] * len(rows), [""] * len(rows)
    if not all(each.is_certain for each in excuses):
        failures, remarks = _unexplained(before, rows, excuses, incidents)
        chances = change_chances(failures, *_files_and_usual(before))
    judgements = []
    for excuse, incident, chance, remark in zip(excuses, incidents, chances, remarks, strict=True):
        status, reason = excuse.status, excuse.reason
        if excuse.is_certain:
            chance = 0.0
        elif chance >= NEW_FROM and status != "new":
            status, reason = "new", f"{reason} {remark}"
        judgements.append(Judgement(status, reason, chance, incident, excuse.proven))
    return judgements


def _unexplained(
    before: HistoryBefore,
    rows: Sequence[ResultRow],
    excuses: list[Excuse],
    incidents: list[Incident | None],
) -> tuple[list[Unexplained], list[str]]:
    """With, for each, the sentence that says why its excuse is not enough, should it not be."""
    edited = _changed_files(before)
    red: dict[int, list[tuple[ResultRow, Excuse]]] = defaultdict(list)
    for row, excuse in zip(rows, excuses, strict=True):
        if row.result.outcome == "failed" and not excuse.is_certain:
            red[row.key].append((row, excuse))
    failures, remarks = [], []
    for row, excuse, incident in zip(rows, excuses, incidents, strict=True):
        anyway, least, remark = excuse.chance, 0.0, ""
        if not excuse.is_certain:
            # Each further failure of this change would be one more coincidence.
            streak = before.streak(row) if row.result.outcome == "failed" else 0
            elsewhere = [its.any_error for other, its in red[row.key] if other is not row]
            anyway *= excuse.any_error**streak * prod(elsewhere)
            least, remark = _edit_of(before, row, edited) or (0, _too_much(streak, len(elsewhere)))
        # The trunk's incident is one fault, and casts no doubt on the build's other failures.
        unit = incident if incident and incident.on_trunk else row.test.file
        failures.append(Unexplained(unit, anyway, excuse.status != "new", least))
        remarks.append(remark)
    return failures, remarks


def _changed_files(before: HistoryBefore) -> set[str]:
    run, trunk = before.run, before.whole.trunk
    if not run.commit or run.dirty:
        return set()
    commits = (each.commit for each in reversed(before.grid.runs) if trunk.owns(each))
    name = None if before.on_trunk else trunk.name
    return before.history.project.files_changed(run.commit, name, next(filter(None, commits), None))


def _edit_of(before: HistoryBefore, row: ResultRow, edited: set[str]) -> tuple[float, str] | None:
    if not edited:
        return None
    if edited.intersection(before.history.project.sources_of(row.test)):
        return _EDITED_TEST, "But this change edits its file."
    names = {each.rpartition("/")[2] for each in edited}
    sites = (site_of(each.message) for each in row.result.attempts if each.message)
    if site := next((each for each in sites if each in names), None):
        return _EDITED_CODE, f"But this change edits {site}, where it fails."
    return None


def _too_much(streak: int, elsewhere: int) -> str:
    if streak:
        return f"But it has now failed {streak + 1:,} runs of this change in a row."
    if elsewhere:
        return f"But it failed {elsewhere + 1:,} times in this run."
    return "But that is too seldom to explain this build's failures."


def _files_and_usual(before: HistoryBefore) -> tuple[int, float]:
    """How many files ran in this run, and how many have a failure in a typical earlier one."""
    tests = before.history.tests

    def files(executions: Iterable[SuiteExecution], *marks: int) -> int:
        keys = (key for each in executions for mark in marks for key in positions(each.marks, mark))
        return len({tests[key].file for key in keys if key in tests})

    by_run = groupby(reversed(before.grid.executions), lambda each: each.run)
    others = (executions for run, executions in by_run if not before.is_own(run))
    usual = [files(each, FAILED, FLAKY) for each in islice(others, RECENT)]
    own = (each for each in before.whole.executions if each.run.key == before.run.key)
    return files(own, PASSED, FLAKY, FAILED), median(usual) if usual else 0
