"""One run's triage, in each format."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import groupby

from flaketui.analysis.signatures import headline_of
from flaketui.export.records import csv_lines, dumps, json_array
from flaketui.history.selection import Selection
from flaketui.model import Run, full_name
from flaketui.present import details, triage
from flaketui.present.failed_tests import FailedTest, by_test, is_old_failure
from flaketui.present.failed_together import STATUS_WORDS, FailedTogether, by_incident
from flaketui.present.wording import folded
from flaketui.text import shorten
from flaketui.triage.failures import STATUSES, TriageRow, build_error
from flaketui.views import accuracy
from flaketui.views.long_broken import fold
from flaketui.views.triage import VIEW
from flaketui.views.view import window_json

_MOST_IN_FULL = 12
"""With more new failures than this, each gets one line."""
_MOST_LISTED = 8
"""How many tests the text lists for each status other than `new`."""


def write(
    format_name: str, selection: Selection, run: Run, rows: list[TriageRow], unfolded: bool = False
) -> Iterator[str]:
    records, error = map(VIEW.record, rows), build_error(selection, run)
    if format_name in ("txt", "md"):
        incidents, others = by_incident(selection.history, rows)
        shown, note = (rows, "") if unfolded else _listed(selection, others, format_name)
        if format_name == "md":
            yield triage.comment(run, rows, error, incidents, shown, note)
        else:
            yield from (
                f"{line}\n"
                for line in _text(selection, run, rows, error, incidents, shown, note, unfolded)
            )
    elif format_name == "csv":
        yield from csv_lines(VIEW.fields, records)
    elif format_name == "jsonl":
        yield from (f"{dumps(record)}\n" for record in records)
    else:
        yield f'{{\n"view": "triage",\n"window": {dumps(window_json(selection.history))},\n'
        yield f'"run": {dumps(run.label)},\n'
        yield f'"outage": {dumps(run.key in selection.history.outages)},\n'
        yield f'"error": {dumps(error)},\n'
        yield from json_array("accuracy", accuracy.VIEW.records(selection))
        yield ",\n"
        yield from json_array("rows", records)
        yield "\n}\n"


def _listed(
    selection: Selection, rows: list[TriageRow], format_name: str
) -> tuple[list[TriageRow], str]:
    """The failures to list one by one, and a note on the rest. A new one is always listed."""
    tests, old = fold(by_test(rows), partial(is_old_failure, selection))
    left_out = [folded(len(old))] if old else []
    for status in STATUSES[1:] if format_name == "txt" else ():
        alike = [each for each in tests if each.failures[0].status == status]
        if len(alike) > _MOST_LISTED + 1:
            hidden = {each.test for each in alike[_MOST_LISTED:]}
            tests = [each for each in tests if each.test not in hidden]
            left_out.append(f"{len(hidden):,} more {STATUS_WORDS[status]}")
    keys = {each.failures[0].row.key for each in tests}
    note = left_out and f"Not listed: {', '.join(left_out)}. `flaketui triage --all` lists them."
    return [row for row in rows if row.row.key in keys], note or ""


def _text(
    selection: Selection,
    run: Run,
    rows: list[TriageRow],
    error: str | None,
    incidents: list[FailedTogether],
    shown: list[TriageRow],
    note: str,
    unfolded: bool,
) -> Iterator[str]:
    yield triage.headline(rows, error)
    yield from (line.plain for line in details.run_facts(run))
    yield from (line.plain for line in details.message_lines(error))
    yield from filter(None, [triage.carried_over(run, rows)])
    for incident in incidents:
        yield f"\n{incident.incident.sentence}"
        yield from (f"  {line.plain}" for line in triage.incident_lines(incident))
    if not unfolded and len(new := by_test(e for e in shown if e.status == "new")) > _MOST_IN_FULL:
        yield from _by_error(new)
        shown = [row for row in shown if row.status != "new"]
    # One test that failed in one way in several environments is one entry.
    for _, group in groupby(
        shown,
        key=lambda row: (row.test, row.status, row.label, row.signature, row.row.result.outcome),
    ):
        members = list(group)
        places = ", ".join(filter(None, (row.execution.environment.label for row in members)))
        yield f"\n{full_name(members[0].test)}{f' [{places}]' if places else ''}"
        yield from (f"  {line.plain}" for line in triage.finding_lines(members[0]))
    if note:
        yield f"\n{note}"
    if (scores := accuracy.scores(selection)) and scores[0].by == "all":
        agreed = f"{scores[0].right} of your {scores[0].concluded} conclusions"
        yield f"\nTriage agreed with {agreed}: flaketui export accuracy"


def _by_error(tests: list[FailedTest]) -> Iterator[str]:
    by_family = defaultdict(list)
    for each in tests:
        by_family[each.failures[0].signature.family].append(each)
    yield f"\n{len(tests):,} tests are new, by error (`flaketui triage --all` gives the evidence):"
    for members in sorted(by_family.values(), key=len, reverse=True):
        yield f"  {shorten(headline_of(members[0].failures[0].attempt.message), 160)}"
        for each in members:
            places = ", ".join(filter(None, (place.label for place in each.environments)))
            yield f"    {full_name(each.test)}{f' [{places}]' if places else ''}"
