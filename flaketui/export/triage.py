"""One run's triage, in each format."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

from flaketui.export.records import csv_lines, dumps, json_array
from flaketui.history.selection import Selection
from flaketui.model import Run, full_name
from flaketui.present import details, triage
from flaketui.present.failed_tests import FailedTest, by_test, is_old_failure
from flaketui.present.wording import folded
from flaketui.triage.failures import TriageRow, build_error
from flaketui.views import accuracy
from flaketui.views.long_broken import fold
from flaketui.views.triage import VIEW
from flaketui.views.view import window_json


def write(
    format_name: str, selection: Selection, run: Run, rows: list[TriageRow], unfolded: bool = False
) -> Iterator[str]:
    records, error = map(VIEW.record, rows), build_error(selection, run)
    tests, old = by_test(rows), list[FailedTest]()
    if format_name in ("txt", "md") and not unfolded:
        tests, old = fold(tests, partial(is_old_failure, selection))
    keys = {each.failures[0].row.key for each in tests}
    shown = [row for row in rows if row.row.key in keys]
    note = f"Not listed: {folded(len(old))}. `flaketui triage --all` lists them." if old else ""
    if format_name == "md":
        yield triage.comment(run, rows, error, shown, note)
    elif format_name == "csv":
        yield from csv_lines(VIEW.fields, records)
    elif format_name == "jsonl":
        yield from (f"{dumps(record)}\n" for record in records)
    elif format_name == "json":
        yield f'{{\n"view": "triage",\n"window": {dumps(window_json(selection.history))},\n'
        yield f'"run": {dumps(run.label)},\n'
        yield f'"outage": {dumps(run.key in selection.history.outages)},\n'
        yield f'"error": {dumps(error)},\n'
        yield from json_array("accuracy", accuracy.VIEW.records(selection))
        yield ",\n"
        yield from json_array("rows", records)
        yield "\n}\n"
    else:
        yield from (f"{line}\n" for line in _text(selection, run, rows, shown, note))


def _text(
    selection: Selection, run: Run, rows: list[TriageRow], shown: list[TriageRow], note: str
) -> Iterator[str]:
    error = build_error(selection, run)
    yield triage.headline(rows, error)
    yield from (line.plain for line in details.run_facts(run))
    yield from (line.plain for line in details.message_lines(error))
    yield from filter(None, [triage.carried_over(run, rows)])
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
