"""The newest build's failures, as triage judged them."""

from flaketui.analysis.signatures import headline_of
from flaketui.triage.failures import TriageRow, triage_newest
from flaketui.views.tests import IDENTITY
from flaketui.views.view import View

VIEW: View[TriageRow] = View(
    "triage",
    triage_newest,
    {
        **IDENTITY,
        "project": lambda row: row.execution.environment.project,
        "browser": lambda row: row.execution.environment.browser,
        "os": lambda row: row.execution.environment.os,
        "outcome": lambda row: row.row.result.outcome,
        "status": lambda row: row.status,
        "history": lambda row: row.history,
        "label": lambda row: row.label,
        "confidence": lambda row: row.confidence,
        "evidence": lambda row: row.evidence,
        "owner": lambda row: row.owner,
        "trace": lambda row: row.trace,
        "error": lambda row: headline_of(row.attempt.message),
        "concluded": lambda row: row.conclusion and row.conclusion.label,
        "quarantined": lambda row: row.quarantine is not None,
        "run": lambda row: row.execution.run.label,
        "change_chance": lambda row: round(min(row.change_chance, 0.999), 3),
        "incident": lambda row: row.incident and row.incident.id,
        "diagnosis": lambda row: row.diagnosis and row.diagnosis.kind,
        "fix": lambda row: row.diagnosis and row.diagnosis.fix,
        "hunt": lambda row: row.hunt and row.hunt.public(),
    },
)
