"""A run's triage in a few lines, to follow the runner's own output."""

from flaketui.history.history import History
from flaketui.model import full_name
from flaketui.present.failed_together import by_incident
from flaketui.present.triage import headline
from flaketui.triage.failures import TriageRow

MOST_TESTS = 10


def brief_lines(history: History, rows: list[TriageRow], error: str | None) -> list[str]:
    incidents, others = by_incident(history, rows)
    # A test's rows come worst first, and one line a test is enough here.
    tests = list({row.test: row for row in reversed(others)}.values())[::-1]
    lines = [f"flaketui: {headline(rows, error)}"]
    lines += (f"  ! {each.failures[0].status:<14} {each.incident.sentence}" for each in incidents)
    for row in tests[:MOST_TESTS]:
        mark = "~" if row.row.result.outcome == "flaky" else "x"
        listed = " [quarantined]" if row.quarantine else ""
        lines.append(f"  {mark} {row.status:<14} {full_name(row.test)}{listed}. {row.history}")
    if len(tests) > MOST_TESTS:
        lines.append(f"  … and {len(tests) - MOST_TESTS:,} more.")
    return [*lines, "  Causes and evidence: flaketui triage"] if rows or error else lines
