"""Incidents, with their tests and suspects. Those that are open come first, then the newest."""

from dataclasses import dataclass
from functools import cached_property

from flaketui.analysis.incidents import Incident
from flaketui.history.history import History
from flaketui.history.selection import Selection
from flaketui.model import Environment
from flaketui.text import count, shorten
from flaketui.times import day, iso
from flaketui.views.changes import commits_between, suspects_json
from flaketui.views.view import View
from flaketui.workspace.git import Commit

_LONGEST_ERROR = 200


@dataclass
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
    def sentence(self) -> str:
        incident, first, last = self.incident, self.incident.runs[0], self.incident.runs[-1]
        error = shorten(incident.error, _LONGEST_ERROR)
        commit = f" ({first.commit[:7]})" if first.commit and self.suspects else ""
        start, end = day(first.ordered_at), day(last.ordered_at)
        if incident.open:
            known = incident.last_good or not incident.on_trunk or incident.kind == "outage"
            when = f"Since {start}{commit}" if known else f"Since {start} or earlier"
        else:
            when = f"On {start}{commit}" if start == end else f"From {start}{commit} to {end}"
        if not incident.tests:
            return f"{when}, the runner {'fails' if incident.open else 'failed'}: {error}"
        where = f" on {self.where}" if self.where else ""
        if not incident.on_trunk and first.branch:
            where += f" in branch {first.branch}"
        tests = count(len(incident.tests), "test")
        if incident.kind == "wandering":
            verb = "have failed" if incident.open else "failed"
            return f"{when}, {tests} {verb}{where}, a different few in each run: {error}"
        outage = " in an outage" if incident.kind == "outage" else ""
        return f"{when}, {tests} {'fail' if incident.open else 'failed'}{where}{outage}: {error}"


def _browser_first(environment: Environment) -> list[tuple[str, str]]:
    return sorted(environment.pairs.items(), key=lambda pair: pair[0] != "browser")


def incidents(selection: Selection) -> list[IncidentRow]:
    history = selection.history
    found = [
        each
        for each in reversed(history.incidents)
        if not selection.narrowed or not each.tests.isdisjoint(selection.by_key)
    ]
    found.sort(key=lambda each: -len(each.tests) if each.open and each.on_trunk else 1)
    return [IncidentRow(history, each) for each in found]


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
