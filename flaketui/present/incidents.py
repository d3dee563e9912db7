"""Incidents in words: the line that leads a view, and the details behind it."""

from collections.abc import Iterable

from rich.text import Text

from flaketui.present import wording
from flaketui.text import count
from flaketui.views.by_cause import Cause
from flaketui.views.incidents import IncidentRow

_STYLES = {
    "open": "failed", "broke": "failed", "fix": "failed", "worse": "flaky",
    "fixed": "good", "better": "good",
}  # fmt: skip
_KINDS = {
    "breakage": "One cause made these tests fail, so it does not make them flaky.",
    "wandering": "One error strikes different tests in each run, and does not make them flaky.",
    "outage": "It spoilt whole runs, which are left out of every test's rate.",
}
_MOST_SUSPECTS = 50


def word(cause: Cause) -> Text:
    return Text(cause.word, _STYLES.get(cause.word, "quiet"))


def filter_for(row: IncidentRow) -> str:
    return f"incident:{row.incident.id}"


def naming(row: IncidentRow) -> Text:
    """The line that names an incident beside one of its tests."""
    style = "failed" if row.incident.open else "quiet"
    return Text.assemble((f"Incident {row.incident.id}", style), f". {row.sentence}")


def opening_hint(view: str, causes: Iterable[Cause]) -> str:
    """A command that lists what the incidents of this view stand for."""
    view = view if any(each.rows for each in causes) else "tests"
    return f"flaketui export {view} --filter incident:ID"


def detail_lines(row: IncidentRow) -> list[Text]:
    incident, first, last = row.incident, row.incident.runs[0], row.incident.runs[-1]
    facts = {
        "Runs": f"{len(incident.runs):,}, the last on {wording.moment(last.started_at)}",
        "Began": f"{wording.moment(first.started_at)}, in run {first.label}",
        "Where": ", ".join(filter(None, (each.label for each in incident.environments))),
        "Filter": filter_for(row),
    }
    lines = [Text(row.sentence, "heading")]
    if commits := row.suspects:
        lines.append(Text(f"{count(len(commits), 'commit')} to suspect:"))
        lines += [
            Text.assemble(
                (f"{each.id[:7]} ", "key"), each.subject or "", (f"  {each.author or ''}", "quiet")
            )
            for each in commits[:_MOST_SUSPECTS]
        ]
        if len(commits) > _MOST_SUSPECTS:
            lines.append(Text(f"and {len(commits) - _MOST_SUSPECTS:,} more", "quiet"))
    lines += [Text.assemble((f"{name:<9}", "quiet"), text) for name, text in facts.items() if text]
    return [*lines, Text(_KINDS[incident.kind], "quiet")]
