"""Why is this run red? Each failure against the history before it, with its likely cause."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial

from flaketui.analysis.builds import build_of, runs_of_build, turn_of
from flaketui.analysis.grid import positions
from flaketui.analysis.incidents import Incident
from flaketui.analysis.signatures import Signature, headline_of, signature_of
from flaketui.digest import Digest
from flaketui.errors import FlaketuiError
from flaketui.history.filters import Filter
from flaketui.history.history import History
from flaketui.history.hunt_results import HuntResult, hunt_of
from flaketui.history.results import ResultRow, results_of
from flaketui.history.selection import Selection
from flaketui.history.window import Since, Window
from flaketui.model import (
    FAILED,
    FLAKY,
    NOT_QUARANTINED,
    Attempt,
    Conclusion,
    Run,
    SuiteExecution,
    Test,
    same_commit,
)
from flaketui.store import labels, queries
from flaketui.times import as_datetime
from flaketui.triage.build_status import BuildStatus
from flaketui.triage.causes import Diagnosis, FailureCase, LikelyCause, diagnose, findings
from flaketui.triage.excuses import Status
from flaketui.triage.history_before import HistoryBefore
from flaketui.triage.judging import judge
from flaketui.triage.traced_attempts import ONLY_THE_PASS, TracedAttempts, only_the_pass_is_traced
from flaketui.workspace.quarantine import Quarantined

STATUSES: tuple[Status, ...] = ("new", "known-flaky", "already-broken", "outage")
NEEDS_REVIEW = "needs_review"
THRESHOLD = 0.6
TEAMS = {
    "actual_bug": "developers",
    "ui_drift": "locator owners",
    "flaky_infrastructure": "platform",
    "test_defect": "test author",
}


@dataclass
class TriageRow:
    row: ResultRow
    attempt: Attempt
    """The failed attempt that was judged."""
    status: Status
    history: str
    """Why it has that status."""
    change_chance: float
    incident: Incident | None
    case: FailureCase
    """The failures of one incident share this, and so their label."""
    threshold: float
    owners: tuple[str, ...]
    conclusion: Conclusion | None
    quarantine: Quarantined | None
    """Its entry, if that had not expired when the run began."""
    hunt: HuntResult | None = None
    """If it reproduced this error. The status stands, since the change may have added the cause."""

    @property
    def findings(self) -> list[LikelyCause]:
        """Only when asked, since most of a large suite's failures are old ones that stay folded."""
        if self.case.findings is None:
            self.case.findings = findings(self.case)
        return self.case.findings

    @cached_property
    def diagnosis(self) -> Diagnosis | None:
        return diagnose(self.case)

    @property
    def test(self) -> Test:
        return self.row.test

    @property
    def quarantined(self) -> bool:
        return self.quarantine is not None

    @property
    def execution(self) -> SuiteExecution:
        return self.row.execution

    @property
    def confidence(self) -> float:
        return round(self.findings[0].confidence, 2) if self.findings else 0

    @property
    def label(self) -> str:
        sure = self.findings and self.confidence >= self.threshold
        return self.findings[0].label if sure else NEEDS_REVIEW

    @property
    def evidence(self) -> str:
        evidence = self.findings[0].evidence if self.findings else headline_of(self.attempt.message)
        retried = self.row.result.outcome == "flaky" and "retry" not in evidence
        evidence = f"{evidence.removesuffix('.')}. A retry passed." if retried else evidence
        if only_the_pass_is_traced(self.row.result):
            return f"{evidence.removesuffix('.')}. {ONLY_THE_PASS}"
        return evidence

    @property
    def owner(self) -> str | None:
        team, named = TEAMS.get(self.label), " ".join(self.owners)
        return f"{team} ({named})" if team and named else team or named or None

    @property
    def trace(self) -> str | None:
        """Its path, unless the file there is now a later run's."""
        trace = self.attempt.trace
        if not trace or self.row.files.is_overwritten(trace):
            return None
        return trace.found or trace.path

    @property
    def signature(self) -> Signature:
        return signature_of(self.attempt.message)


def select_run(
    history: History,
    since: Since | str,
    terms: str,
    label: str | None = None,
    commit: str | None = None,
    build: str | None = None,
) -> tuple[Selection, Run]:
    """The newest run that fits, in a window that reaches the history before its build."""
    store = history.store
    stored = queries.all_runs(store)
    if until := isinstance(since, Since) and since.until:
        stored = Window.over(stored, Since.parse("all").ending(until)).runs
    runs = everything = list(filter(Filter.parse(terms).admits_run, stored))
    if label:
        # A re-run may have run no tests, and then the build stands as it did before.
        runs = [run for run in runs if run.label == label] or _before(runs, label)[-1:]
    if build:
        runs = [run for run in runs if build_of(run.label) == build]
    if commit:
        wanted = commit.lower()
        runs = [
            run
            for run in runs
            if run.commit and (run.commit.startswith(wanted) or same_commit(run.commit, wanted))
        ]
    if not runs:
        asked = f" {label}" if label else f" of commit {commit}" if commit else ""
        asked += f" of build {build}" if build else ""
        asked += f" that fits {terms!r}" if terms else ""
        asked += f" until {until.text}" if until else ""
        raise FlaketuiError(
            f"{store.name} has no run{asked}: import it first, "
            "or see `flaketui export runs --since all`"
        )
    runs = [run for run in runs if not run.future] or runs
    runs = [run for run in runs if run.kind != "experiment"] or runs
    selection = Selection.read(history, since, terms, reach=runs[-1])
    run = selection.history.newest_among(runs) or runs[-1]
    attempts = runs_of_build(everything, run)
    if not {each.key for each in attempts} <= {each.key for each in selection.history.window.runs}:
        selection = Selection.read(history, since, terms, reach=attempts[0])
    # A re-run of one small job can look like a burn-in, but is still the build's newest run.
    return selection, run if label else attempts[-1]


def _before(runs: list[Run], label: str) -> list[Run]:
    build = [run for run in runs if build_of(run.label) == build_of(label)]
    earlier = (run for run in build if turn_of(run.label) < turn_of(label))
    return sorted(earlier, key=lambda run: turn_of(run.label))


def triage_build(selection: Selection, run: Run, threshold: float = THRESHOLD) -> list[TriageRow]:
    """The run's failures, and those of its build's earlier runs that nothing has run again."""
    build = BuildStatus(selection.history, run)
    rows = (row for each in reversed(build.runs) for row in triage(selection, each, threshold))
    return _worst_first(row for row in rows if build.is_current(row.row))


def build_error(selection: Selection, run: Run | None = None) -> str | None:
    """What failed outside any test, in the run's build as it stands. By default, the newest."""
    run = run or newest_attempt(selection)
    return BuildStatus(selection.history, run).error if run else None


def triage(selection: Selection, run: Run, threshold: float = THRESHOLD) -> list[TriageRow]:
    """New failures first, and within a status those that turned the run red."""
    history = selection.history
    executions = history.executions_in(run)
    bad = {
        test
        for execution in executions
        for mark in (FAILED, FLAKY)
        for test in positions(execution.marks, mark)
    }
    # Only a filter on tests needs their present verdicts.
    wanted = bad & selection.by_key.keys() if selection.narrowed else bad
    failures = [
        row
        for row in results_of(history, executions, wanted)
        if row.result.outcome in ("failed", "flaky")
    ]
    before = HistoryBefore(history, run, failures)
    concluded = history.conclusions()
    traced = TracedAttempts(history)
    rows = []
    for row, judged in zip(failures, judge(before, failures), strict=True):
        failed = [each for each in row.result.attempts if each.status == "failed"]
        attempt = max(failed, key=lambda each: (bool(each.digest), bool(each.message)))
        digest = Digest.loads(attempt.digest) if attempt.digest else None
        case = FailureCase(
            attempt.message or (digest and digest.error) or "",
            digest,
            row.test.file,
            row.test.title,
            retry_passed=row.result.outcome == "flaky",
            failed_again=len(failed) > 1,
            passed_before=before.passed_without_flakes(row),
            red_for=before.red_for(row),
            passes_on=before.always_passes_on(row),
            in_outage=judged.status == "outage",
            in_breakage=bool(judged.incident and judged.incident.kind == "breakage"),
            proven_flake=judged.proven_flake,
            today=f"{as_datetime(run.started_at):%Y-%m-%d}" if run.started_at else None,
            compare=partial(traced.comparison, row, attempt),
            neighbours=partial(traced.neighbours, row),
        )
        owners = history.project.owners_of(row.test)
        conclusion = concluded.get((run.key, row.key))
        entry = history.quarantined.get(row.test.test_id)
        expired = entry and entry.expired(as_datetime(run.ordered_at).date())
        if expired or attempt.raw_status == NOT_QUARANTINED:
            entry = None
        hunt = hunt_of(history, row.key)
        if hunt and (hunt.verified or not hunt.reproduced(attempt.message)):
            hunt = None
        rows.append(
            TriageRow(
                row, attempt, judged.status, judged.reason, judged.change_chance, judged.incident,
                case, threshold, owners, conclusion, entry, hunt,
            )
        )  # fmt: skip
    _share_causes(rows)
    return _worst_first(r for r in rows if selection.has_wanted_error(r.execution, r.row.key))


def _share_causes(rows: list[TriageRow]) -> None:
    """One cause gets one label: that of a typical failure, traced if possible."""
    by_incident = defaultdict(list)
    for row in rows:
        if row.incident:
            by_incident[row.incident].append(row)
    for members in by_incident.values():
        ways = [(headline_of(row.attempt.message), row.status) for row in members]
        [(commonest, _)] = Counter(ways).most_common(1)
        typical = (row for row, way in zip(members, ways, strict=True) if way == commonest)
        case = max((row.case for row in typical), key=lambda each: each.digest is not None)
        for row in members:
            row.case = case


def _worst_first(rows: Iterable[TriageRow]) -> list[TriageRow]:
    return sorted(rows, key=lambda each: (STATUSES.index(each.status), each.row.result.outcome))


def conclude(history: History, row: TriageRow, label: str, now: int) -> None:
    conclusion = Conclusion(label, row.label, row.confidence, now)
    labels.conclude(history.store, row.execution.run.key, row.row.key, conclusion)


def latest_failure(selection: Selection) -> Run | None:
    for execution in reversed(selection.history.executions):
        if execution.run.kind == "experiment":
            continue
        marks = selection.marks_in(execution)
        if FAILED in marks or FLAKY in marks:
            return execution.run
    return None


def newest_attempt(selection: Selection) -> Run | None:
    run = selection.history.newest_run
    return run and runs_of_build(selection.history.runs, run)[-1]


def triage_newest(selection: Selection) -> list[TriageRow]:
    run = newest_attempt(selection)
    return triage_build(selection, run) if run else []
