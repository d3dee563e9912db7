"""The facts that `a` shows for an incident."""

from flaketui.advice.fact import Facts
from flaketui.history.selection import Selection
from flaketui.text import count
from flaketui.triage.causes.case import quoted
from flaketui.triage.failures import NEEDS_REVIEW
from flaketui.views.incidents import IncidentRow, struck_tests

_MOST_NAMED = 5


def about_incident(selection: Selection, row: IncidentRow) -> Facts:
    incident = row.incident
    facts = Facts(f"Incident {incident.id}")
    facts.add(
        f"An incident is one cause that made many tests fail. {row.sentence}",
        "shared_cause",
        "flaky_infrastructure" if incident.kind == "outage" else None,
        NEEDS_REVIEW,
        kind="evidence",
    )
    state = "is still open" if incident.open else "has ended"
    facts.add(f"It struck in {count(len(incident.runs), 'run')}, and {state}.")
    if row.where:
        facts.add(f"It struck only on {row.where}.", "environment")
    if commits := row.suspects:
        named = "; ".join(
            f"{each.id[:7]} ({quoted(each.subject, 80)})" if each.subject else each.id[:7]
            for each in commits[:_MOST_NAMED]
        )
        facts.add(f"{count(len(commits), 'commit')} under suspicion: {named}.", "code_change")
    if files := {each.test.file for each in struck_tests(selection.whole, incident)}:
        facts.add(f"Its tests are in {count(len(files), 'file')}.")
    return facts
