"""The columns of each view's table."""

from math import ceil, sqrt
from typing import Any, NamedTuple

from rich.text import Text

from flaketui.analysis.signatures import headline_of
from flaketui.history.results import ResultRow
from flaketui.model import MARKS, Attempt
from flaketui.present import wording
from flaketui.present.leaderboard import ID, NAME, number
from flaketui.present.table import Column
from flaketui.present.wording import NOTHING, duration, percent
from flaketui.screens import Screen
from flaketui.text import shorten
from flaketui.times import as_datetime, day
from flaketui.views.changes import ChangeRow
from flaketui.views.errors import ErrorGroup
from flaketui.views.incidents import IncidentRow
from flaketui.views.plan import PlanRow
from flaketui.views.runs import RunRow
from flaketui.views.slow import SlowRow
from flaketui.views.trend import Day

_BAR_WIDTH = 10
_ACTION_STYLES = {"quarantine": "failed", "fix": "flaky", "release": "good", "watch": "quiet"}
_CHANGE_STYLES = {"broke": "failed", "worse": "flaky", "slower": "flaky"}


def outcome(name: Any) -> Text:
    return Text(f"{chr(MARKS[name])} {name}", name)


def _result_note(row: ResultRow) -> Text:
    note = Text("outage  " if row.outage else "", "outage")
    return Text.assemble(note, headline_of(row.message) if row.message else "")


_WHEN: Column[ResultRow] = Column(
    "Time (UTC)", lambda row: wording.moment(row.execution.run.started_at), 12
)
_OUTCOME: Column[ResultRow] = Column("Outcome", lambda row: outcome(row.result.outcome), 9)
_ENVIRONMENT: Column[ResultRow] = Column(
    "Environment", lambda row: row.execution.environment.label, 16, drop=1
)
_TOOK: Column[ResultRow] = Column(
    "Took", lambda row: duration(row.result.duration_ms), 5, align="right", drop=4
)
_NOTE: Column[ResultRow] = Column("Error", _result_note, 20, grow=3)
HISTORY: list[Column[ResultRow]] = [
    _WHEN,
    _OUTCOME,
    _ENVIRONMENT,
    Column("Commit", lambda row: wording.commit(row.execution.run), 8, drop=2),
    Column("Branch", lambda row: row.execution.run.branch or NOTHING, 14, grow=1, drop=3),
    _TOOK,
    _NOTE,
]
RESULTS: list[Column[ResultRow]] = [NAME, *HISTORY]
RUN_RESULTS: list[Column[ResultRow]] = [NAME, _OUTCOME, _ENVIRONMENT, _TOOK, _NOTE]


class NumberedAttempt(NamedTuple):
    number: int
    attempt: Attempt


ATTEMPTS: list[Column[NumberedAttempt]] = [
    Column("Attempt", lambda row: str(row.number), 7, align="right"),
    Column("Status", lambda row: outcome(row.attempt.status), 9),
    Column("Took", lambda row: duration(row.attempt.duration_ms), 5, align="right"),
    Column(
        "Error",
        lambda row: headline_of(row.attempt.message) if row.attempt.message else "",
        20,
        grow=1,
    ),
]


def _group_name(group: ErrorGroup) -> Text:
    outage = group.in_outages == group.failures
    return Text.assemble(("outage  ", "outage") if outage else "", group.name)


ERRORS: list[Column[ErrorGroup]] = [
    Column("Failures", lambda group: f"{group.failures:,}", 8, align="right"),
    Column("Tests", lambda group: f"{len(group.tests):,}", 5, align="right"),
    Column("Runs", lambda group: f"{len(group.runs):,}", 4, align="right", drop=2),
    Column("Kinds", lambda group: str(len(group.members) or 1), 5, align="right"),
    Column("Error", _group_name, 40, grow=1),
    Column("First", lambda group: wording.date(group.seen(last=False)), 6, drop=3),
    Column("Last", lambda group: wording.date(group.seen(last=True)), 6, drop=1),
]


def _trouble_bar(row: RunRow) -> Text:
    """The failed and flaky shares of a run, on the same square-root scale as the sparklines."""
    counts = row.counts
    failed, bad = (
        ceil(sqrt(n / (counts.results or 1)) * _BAR_WIDTH) for n in (counts.failed, counts.bad)
    )
    return Text.assemble(
        ("▇" * failed, "outage" if row.outage else "failed"),
        ("▃" * (bad - failed), "flaky"),
        ("·" * (_BAR_WIDTH - bad), "quiet"),
    )


def _run_note(row: RunRow) -> Text:
    if row.outage:
        return Text.assemble(("outage ", "outage"), row.error or "")
    if incident := row.main_incident:
        struck = f"{row.incidents[incident]:,} in an incident: "
        return Text.assemble((struck, "failed"), shorten(incident.error, 200))
    return Text(row.error, "failed") if row.error else Text(row.run.subject or "", "quiet")


RUNS: list[Column[RunRow]] = [
    Column("Time (UTC)", lambda row: wording.moment(row.run.started_at), 12),
    Column("Run", lambda row: row.run.label, 20, drop=6, keep_end=True),
    Column("Branch", lambda row: row.run.branch or NOTHING, 12, grow=1, drop=1),
    Column("Commit", lambda row: wording.commit(row.run), 8, drop=4),
    Column("Pass", lambda row: percent(row.pass_rate), 4, align="right"),
    Column("Trouble", _trouble_bar, _BAR_WIDTH, drop=2),
    Column("Passed", lambda row: number(row.counts.passed), 6, align="right", drop=5),
    Column("Flaky", lambda row: number(row.counts.flaky, "flaky"), 5, align="right", drop=3),
    Column("Failed", lambda row: number(row.counts.failed, "failed"), 6, align="right"),
    Column("Note", _run_note, 14, grow=3),
]

SLOW: list[Column[SlowRow]] = [
    NAME,
    Column("Mean", lambda row: duration(row.mean_ms), 6, align="right"),
    Column("p95", lambda row: duration(row.p95_ms), 6, align="right"),
    Column("Max", lambda row: duration(row.max_ms), 6, align="right"),
    Column("Total", lambda row: duration(row.total_ms), 6, align="right", drop=2),
    Column("Results", lambda row: f"{row.results:,}", 7, align="right", drop=1),
]

CHANGES: list[Column[ChangeRow]] = [
    Column("Date", lambda row: wording.date(row.run.started_at), 6),
    NAME,
    Column(
        "Change", lambda row: Text(row.change.kind, _CHANGE_STYLES.get(row.change.kind, "good")), 6
    ),
    Column("From → to", wording.shift, 13),
    Column("Sure", wording.sureness, 4, align="right", drop=1),
    Column("Suspects", wording.suspects, 16, grow=3, drop=2),
]

PLAN: list[Column[PlanRow]] = [
    Column("Action", lambda row: Text(row.action, _ACTION_STYLES[row.action]), 10),
    NAME,
    Column("Why", lambda row: row.reason, 24, grow=5, drop=1),
    ID,
]

DAYS: list[Column[Day]] = [
    Column("Day", lambda row: f"{as_datetime(row.start):%Y-%m-%d}" if row.start else "undated", 10),
    Column("Results", lambda row: f"{row.counts.results:,}", 7, align="right"),
    Column("Flakes", lambda row: number(row.counts.flakes), 6, align="right"),
    Column("Rate", lambda row: percent(row.counts.flakes, row.counts.results), 5, align="right"),
    Column("Failures", lambda row: number(row.counts.failed), 8, align="right"),
]

SCREENS: list[Column[Screen]] = [
    Column(
        "Status", lambda row: Text(row.verdict, "good" if row.verdict == "new" else "failed"), 10
    ),
    Column("Changed", lambda row: wording.pixels(row) or NOTHING, 19, align="right"),
    Column("Image", lambda row: row.name, 16, grow=1, keep_end=True),
    Column("From", lambda row: row.source, 20, grow=3, keep_end=True),
    Column("Time (UTC)", lambda row: wording.moment(row.at), 12, drop=1),
    Column("Note", lambda row: row.note or "", 26, drop=2),
]

INCIDENTS: list[Column[IncidentRow]] = [
    Column("Id", lambda row: row.incident.id, 8, drop=2),
    Column("Began", lambda row: day(row.incident.runs[0].ordered_at), 6),
    Column(
        "Ended",
        lambda row: "open" if row.incident.open else day(row.incident.runs[-1].ordered_at),
        6,
    ),
    Column("Tests", lambda row: f"{len(row.incident.tests):,}", 6, align="right"),
    Column("Where", lambda row: row.where, 14, drop=1),
    Column("Error", lambda row: row.incident.error, 44, grow=4),
]
