"""Incidents, with their tests and suspects. Those that are open come first, then the newest."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from flaketui.analysis.incidents import Incident
from flaketui.history.history import History
from flaketui.history.selection import Selection, TestRow
from flaketui.model import Environment
from flaketui.text import count, shorten
from flaketui.times import day, iso
from flaketui.views.changes import commits_between, suspects_json
from flaketui.views.view import View
from flaketui.workspace.git import Commit

_LONGEST_ERROR = 200
_MOST_HEADLINES = 3


@dataclass(eq=False)
class IncidentRow:
    history: History
    incident: Incident

    @cached_property
    def suspects(self) -> list[Commit]:
        """Oldest first. An outage has none, and nor has what was there from the first run."""
        incident, first = self.incident, self.incident.runs[0]
        if incident.kind == "outage":
            return []
        if not incident.on_trunk:
            return [Commit(first.commit, first.subject, first.author)] if first.commit else []
        good = incident.last_good
        return commits_between(self.history, good, first) if good else []

    @property
    def state(self) -> str:
        return "open" if self.incident.open else "ended"

    @property
    def is_open_on_trunk(self) -> bool:
        return self.incident.open and self.incident.on_trunk

    @property
    def is_news(self) -> bool:
        """It was seen to begin or to end in the window."""
        incident, shown = self.incident, self.history.grid.order
        return not incident.open or bool(incident.last_good and incident.runs[0].key in shown)

    @cached_property
    def where(self) -> str:
        """Such as "chromium". Empty if it struck in every environment."""
        struck = self.incident.environments
        others = [e.environment for e in self.history.unfiltered.histories]
        if not struck or not (others := [each for each in others if each not in struck]):
            return ""
        for key, value in _browser_first(struck[0]):
            if all(each.pairs.get(key) == value for each in struck) and any(
                each.pairs.get(key) != value for each in others
            ):
                return value
        labels = [each.label for each in struck]
        if len(labels) <= 2 and all(labels):
            return " and ".join(labels)
        return count(len(labels), "environment")

    @property
    def is_out_of_sight(self) -> bool:
        """It is open, yet the trunk has since run without it: a worse failure may hide it."""
        incident, grid = self.incident, self.history.unfiltered
        later = grid.order[incident.runs[-1].key] + 1
        runs = {run.key for run in grid.runs[later:] if grid.trunk.includes(run)}
        if not (self.is_open_on_trunk and runs):
            return False
        places = set(incident.environments)
        return any(each.run.key in runs and each.environment in places for each in grid.executions)

    @property
    def brief(self) -> str:
        """For a narrow terminal, where the sentence would be cut before its error."""
        incident = self.incident
        when = "since" if incident.open else "from" if len(incident.runs) > 1 else "on"
        what = count(len(incident.tests), "test") if incident.tests else "The runner"
        error = shorten(incident.error, _LONGEST_ERROR)
        dates = day(incident.runs[0].ordered_at)
        dates += " or earlier" if incident.open and not self._start_is_known else ""
        dates += f", last seen {day(incident.runs[-1].ordered_at)}" if self.is_out_of_sight else ""
        return f"{what} {when} {dates}: {error}"

    @property
    def _start_is_known(self) -> bool:
        incident = self.incident
        return bool(incident.last_good or not incident.on_trunk or incident.kind == "outage")

    @cached_property
    def sentence(self) -> str:
        incident, first, last = self.incident, self.incident.runs[0], self.incident.runs[-1]
        error = shorten(incident.error, _LONGEST_ERROR)
        commit = f" ({first.commit[:7]})" if first.commit and self.suspects else ""
        start, end = day(first.ordered_at), day(last.ordered_at)
        if incident.open:
            when = f"Since {start}{commit}" if self._start_is_known else f"Since {start} or earlier"
        else:
            when = f"On {start}{commit}" if start == end else f"From {start}{commit} to {end}"
        if not incident.tests:
            return f"{when}, the runner {'fails' if incident.open else 'failed'}: {error}"
        where = f" on {self.where}" if self.where else ""
        if not incident.on_trunk and first.branch:
            where += f" in branch {first.branch}"
        if self.is_out_of_sight:
            where += f" (last seen {end})"
        tests = count(len(incident.tests), "test")
        if incident.kind == "wandering":
            verb = "have failed" if incident.open else "failed"
            return f"{when}, {tests} {verb}{where}, different ones in each run: {error}"
        outage = " in an outage" if incident.kind == "outage" else ""
        return f"{when}, {tests} {'fail' if incident.open else 'failed'}{where}{outage}: {error}"


def _browser_first(environment: Environment) -> list[tuple[str, str]]:
    return sorted(environment.pairs.items(), key=lambda pair: pair[0] != "browser")


def incident_row(history: History, incident: Incident) -> IncidentRow:
    rows = _rows_of(history)
    if incident not in rows:
        rows[incident] = IncidentRow(history, incident)
    return rows[incident]


@lru_cache(maxsize=2)
def _rows_of(_: History) -> dict[Incident, IncidentRow]:
    """Remembered, since thousands of tests may name one incident, whose suspects come from git."""
    return {}


def incidents(selection: Selection) -> list[IncidentRow]:
    history = selection.history
    found = [each for each in reversed(history.incidents) if _is_wanted(selection, each)]
    found.sort(key=lambda each: -len(each.tests) if each.open and each.on_trunk else 1)
    return [incident_row(history, each) for each in found]


def _is_wanted(selection: Selection, incident: Incident) -> bool:
    named = selection.picked_by.asked_for("incident")
    if named and incident.id not in named:
        return False
    if named and not incident.tests:  # the runner failed
        return True
    if selection.picked_by.asked_for("error"):
        return any(
            test in selection.by_key and selection.has_wanted_error(execution, test)
            for execution, tests in incident.failures.items()
            for test in tests
        )
    return not selection.narrowed or not incident.tests.isdisjoint(selection.by_key)


def news_first(rows: Iterable[IncidentRow]) -> list[IncidentRow]:
    """The trunk's come first, so that one branch's trouble does not lead everyone's view."""
    return sorted(
        rows,
        key=lambda row: (
            not row.incident.on_trunk,
            not row.is_news,
            not row.incident.open,
            -len(row.incident.tests),
        ),
    )


def headlines(selection: Selection) -> list[IncidentRow]:
    """The few open incidents that a first screen has room for: the largest, and any new ones."""
    rows = [each for each in incidents(selection) if each.is_open_on_trunk]
    return [*rows[:1], *(each for each in rows[1:] if each.is_news)][:_MOST_HEADLINES]


def incidents_of_test(row: TestRow) -> list[IncidentRow]:
    """Those that are open come first, and then the one that struck last."""
    found = [each for each in row.history.incidents if row.key in each.tests]
    found.sort(key=lambda each: (not each.open, -each.runs[-1].ordered_at, -len(each.tests)))
    return [incident_row(row.history, each) for each in found]


def struck_tests(selection: Selection, incident: Incident) -> list[TestRow]:
    return [row for row in selection.tests if row.key in incident.tests]


VIEW: View[IncidentRow] = View(
    "incidents",
    incidents,
    {
        "id": lambda row: row.incident.id,
        "error": lambda row: row.incident.error,
        "tests": lambda row: len(row.incident.tests),
        "environments": lambda row: [
            each.label for each in row.incident.environments if each.label
        ],
        "started_at": lambda row: iso(row.incident.runs[0].started_at),
        "ended_at": lambda row: (
            None if row.incident.open else iso(row.incident.runs[-1].started_at)
        ),
        "open": lambda row: row.incident.open,
        "suspects": lambda row: suspects_json(row.suspects),
        "kind": lambda row: row.incident.kind,
        "branch": lambda row: row.incident.runs[0].branch,
        "first_run": lambda row: row.incident.runs[0].label,
        "last_run": lambda row: row.incident.runs[-1].label,
        "summary": lambda row: row.sentence,
    },
)
