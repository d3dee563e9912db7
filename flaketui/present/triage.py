"""Triage for people: a table, a failure's details, and the pull-request comment."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence

from rich.text import Text

from flaketui.analysis.outages import STOPPED_ON_PURPOSE
from flaketui.analysis.signatures import headline_of
from flaketui.digest import Digest
from flaketui.history.results import ResultRow
from flaketui.model import Attachment, Attempt, Run, full_name
from flaketui.present import wording
from flaketui.present.failed_together import STATUS_WORDS, FailedTogether
from flaketui.present.markdown import escape, link, table
from flaketui.present.table import Column
from flaketui.text import count
from flaketui.triage.causes.case import quoted
from flaketui.triage.failures import NEEDS_REVIEW, STATUSES, TriageRow
from flaketui.views.accuracy import Score

MARKER = "<!-- flaketui triage -->"
# GitHub takes 65,536 characters, and the advisory block may follow.
MOST_BYTES = 50_000
_ERROR_LINES = 31
_STATUS_STYLES = {
    "new": "failed",
    "known-flaky": "flaky",
    "already-broken": "quiet",
    "outage": "outage",
}
_HEADINGS = {
    "new": "New",
    "known-flaky": "Known flaky",
    "already-broken": "Already broken",
    "outage": "Outage",
}


def _status(row: TriageRow) -> Text:
    return Text(row.status, _STATUS_STYLES[row.status])


def _label(row: TriageRow) -> Text:
    if row.conclusion:
        return Text(f"= {row.conclusion.label}", "good")
    return Text(wording.plain(row.label), "quiet" if row.label == NEEDS_REVIEW else "")


def _mark(row: TriageRow) -> str:
    return "~" if row.row.result.outcome == "flaky" else "x"


COLUMNS: list[Column[TriageRow]] = [
    Column("Status", lambda row: Text.assemble(wording.marks(_mark(row)), " ", _status(row)), 16),
    Column(
        "Test",
        lambda row: wording.short_name(row.test),
        22,
        grow=2,
        keep_end=True,
        exported=lambda row: full_name(row.test),
    ),
    Column("Where", lambda row: row.execution.environment.label, 14, drop=1),
    Column("Likely cause", _label, 20),
    Column("Owner", lambda row: row.owner or "", 28, drop=4),
    Column("Evidence", lambda row: row.evidence, 30, grow=4, drop=3),
]
ACCURACY: list[Column[Score]] = [
    Column("By", lambda row: row.by, 10),
    Column("Triage said", lambda row: wording.plain(row.group), 20),
    Column(
        "Right",
        lambda row: wording.NOTHING if row.right is None else f"{row.right}/{row.concluded}",
        9,
        align="right",
    ),
    Column(
        "",
        lambda row: (
            f"{row.concluded} unlabelled"
            if row.right is None
            else wording.percent(row.right, row.concluded)
        ),
        14,
    ),
]


def headline(rows: list[TriageRow], error: str | None) -> str:
    """`error` is a failure outside any test. It comes first, unless the failures explain it."""
    counts = _counts(rows)
    if not error or (rows and STOPPED_ON_PURPOSE.search(error)):
        return counts
    lead = f"Failed outside any test: {quoted(error.strip().splitlines()[0], 120)}"
    return f"{lead} · {counts}" if rows else lead


def _counts(rows: list[TriageRow]) -> str:
    red = Counter(row.status for row in rows if row.row.result.outcome == "failed")
    parts = [
        f"{red[status]:,} {STATUS_WORDS[status]}"
        for status in STATUSES
        if red[status] or status == "new"
    ]
    sentence = f"{count(red.total(), 'failure')}: {', '.join(parts)}" if red else "No failures"
    if listed := sum(bool(row.quarantine) for row in rows if row.row.result.outcome == "failed"):
        sentence += f" · {listed:,} quarantined"
    retried = len(rows) - red.total()
    return f"{sentence} · {retried:,} passed on retry" if retried else sentence


def carried_over(run: Run, rows: list[TriageRow]) -> str:
    """A sentence on the failures that an earlier attempt of the build left standing."""
    earlier = [row.execution.run for row in rows if row.execution.run != run]
    labels = " and ".join(sorted({quoted(each.label) for each in earlier}))
    were = "was" if len(earlier) == 1 else "were"
    return labels and f"{len(earlier):,} of these {were} not run again since run {labels}."


def cause_line(row: TriageRow) -> Text:
    unsure = row.findings and row.label == NEEDS_REVIEW
    guess = f" (perhaps {row.findings[0].label})" if unsure else ""
    return Text.assemble((wording.plain(row.label), "heading"), f"{guess}  {row.evidence}")


def finding_lines(row: TriageRow) -> list[Text]:
    lines = [
        Text.assemble(_status(row), f"  {row.history}"),
        cause_line(row),
    ]
    if row.diagnosis:
        lines.append(Text.assemble((f"Fix ({row.diagnosis.kind}): ", "quiet"), row.diagnosis.fix))
    if row.hunt:
        lines.append(Text(row.hunt.summary, "flaky"))
    if row.quarantine:
        lines.append(Text(f"Quarantined{_ticket(row)}.", "key"))
    if row.conclusion:
        lines.append(Text(f"You concluded {row.conclusion.label}.", "good"))
    if row.owner:
        lines.append(Text.assemble(("Owner: ", "quiet"), row.owner))
    if trace := row.attempt.trace:
        lines.append(Text.assemble(("Trace: ", "quiet"), _how_to_open(trace, row.row)))
    return lines


def _how_to_open(trace: Attachment, row: ResultRow) -> str:
    if not row.files.is_overwritten(trace):
        return show_trace(trace.found or trace.path or "")
    if not trace.kept:
        return "overwritten by a later run"
    command = ["flaketui", "evidence", row.test.test_id, "--run", row.execution.run.label]
    return f"overwritten by a later run; for the kept copy, run {shlex.join(command)}"


def _ticket(row: TriageRow) -> str:
    return f": {row.quarantine.ticket}" if row.quarantine and row.quarantine.ticket else ""


def show_trace(path: str) -> str:
    return f"npx playwright show-trace {shlex.quote(f'./{path}' if path.startswith('-') else path)}"


def digest_lines(digest: Digest) -> list[Text]:
    parts: dict[str, Sequence[str | None]] = {
        "Action": [digest.failing_action],
        "Page": [digest.page_url],
        "Console": [each.text for each in digest.console_errors],
        "Request": [f"{each} {each.body or ''}" for each in digest.bad_requests],
        "Alike": [digest.lookalike.element] if digest.lookalike else [],
        "Excerpt": [digest.dom_excerpt],
    }
    return [
        Text.assemble((f"{name:<9}", "quiet"), " ".join(text.split()))
        for name, texts in parts.items()
        for text in texts
        if text
    ]


def trace_lines(attempt: Attempt, row: ResultRow) -> list[Text]:
    lines = digest_lines(Digest.loads(attempt.digest)) if attempt.digest else []
    if attempt.trace:
        lines.append(Text.assemble(("Open     ", "quiet"), _how_to_open(attempt.trace, row)))
    return [Text("Trace", "heading"), *lines, Text()] if lines else []


def comment(
    run: Run,
    rows: list[TriageRow],
    error: str | None,
    incidents: list[FailedTogether],
    listed: list[TriageRow],
    note: str,
) -> str:
    """It counts all `rows`, and shows the incidents, as many of `listed` as fit, and the note."""
    most = 200
    while (
        len((text := _comment(run, rows, error, incidents, listed, most)).encode()) > MOST_BYTES
        and most > 1
    ):
        most = most * 2 // 3
    return f"{text}\n{note}\n" if note else text


def _comment(
    run: Run,
    rows: list[TriageRow],
    error: str | None,
    incidents: list[FailedTogether],
    listed: list[TriageRow],
    most: int,
) -> str:
    facts = [
        link(f"Run {quoted(run.label)}", run.url),
        *(escape(each) for each in ((run.commit or "")[:7], quoted(run.branch)) if each),
    ]
    title = escape(headline(rows, error)) if error else headline(rows, None)
    parts = [f"{MARKER}\n### {title}\n\n{' · '.join(facts)}\n"]
    if error:
        lines = [line for line in error.splitlines() if line.strip()][:_ERROR_LINES]
        parts.append(f"> {'<br>'.join(escape(quoted(line, 300)) for line in lines)}\n")
    if carried := carried_over(run, rows):
        parts.append(f"{escape(carried)}\n")
    parts += (_incident_block(each, most // 10 + 1) for each in incidents[:most])
    for status in STATUSES:
        members = [row for row in listed if row.status == status]
        if not members:
            continue
        folded: dict[tuple[object, ...], list[TriageRow]] = defaultdict(list)
        for row in members:
            answers = row.hunt and row.hunt.summary, row.diagnosis and row.diagnosis.fix
            folded[row.signature.text, row.label, *answers].append(row)
        shown = list(folded.values())[: most if status == "new" else most // 4 + 1]
        body = table(
            [(name, "left") for name in ("Test", "Error", "Likely cause", "Owner")],
            (_folded_row(each) for each in shown),
        )
        if left := len(members) - sum(map(len, shown)):
            body += f"\n… and {left:,} more: run `flaketui triage` for all.\n"
        title = f"{_HEADINGS[status]} ({len(members):,})"
        parts.append(
            f"#### {title}\n\n{body}"
            if status == "new"
            else f"<details><summary>{title}</summary>\n\n{body}\n</details>\n"
        )
    return "\n".join(parts)


def _incident_block(group: FailedTogether, most: int) -> str:
    first = group.failures[0]
    names = list(dict.fromkeys(wording.short_name(row.test) for row in group.failures))
    listed = "".join(f"- {escape(quoted(name, 200))}\n" for name in names[:most])
    if len(names) > most:
        listed += f"- … and {len(names) - most:,} more: run `{_opening_command(group)}`\n"
    cause = "" if first.label == NEEDS_REVIEW else f" · {first.label}"
    return (
        f"**{escape(quoted(group.incident.sentence, 400))}**\n\n"
        f"<details><summary>{group.counts}{cause}</summary>\n\n{listed}\n</details>\n"
    )


def incident_lines(group: FailedTogether) -> list[Text]:
    first = group.failures[0]
    lines = [Text.assemble(_status(first), f"  {group.counts}. Tests: {_opening_command(group)}")]
    if first.label != NEEDS_REVIEW:
        lines.append(cause_line(first))
    return lines


def _opening_command(group: FailedTogether) -> str:
    return f"flaketui triage --filter incident:{group.incident.incident.id}"


def _folded_row(rows: list[TriageRow]) -> list[str]:
    first, url = rows[0], rows[0].execution.run.url
    places: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        retried = " (passed on retry)" if row.row.result.outcome == "flaky" else ""
        listed = f" (quarantined{_ticket(row)})" if row.quarantine else ""
        places[wording.short_name(row.test) + listed].append(
            f"{row.execution.environment.label}{retried}".strip()
        )
    names = [
        escape(quoted(f"{name} · {', '.join(where)}" if any(where) else name, 200))
        for name, where in list(places.items())[:5]
    ]
    if len(places) > len(names):
        names.append(f"and {count(len(places) - len(names), 'more test')}")
    error = headline_of(first.attempt.message)
    evidence = (
        "" if first.evidence.startswith(error) else f"<br>{escape(quoted(first.evidence, 260))}"
    )
    if first.hunt:
        evidence += f"<br>{escape(quoted(first.hunt.summary, 400))}"
    trace = (
        f"<br>{link('Trace', url)}: {escape('/'.join(first.trace.split('/')[-2:])[-160:])}"
        if first.trace
        else ""
    )
    cause = wording.plain(first.label) if first.label == NEEDS_REVIEW else f"**{first.label}**"
    if race := first.diagnosis:
        evidence += f"<br>Fix ({escape(race.kind)}): {escape(quoted(race.fix, 260))}"
    return [
        "<br>".join(names),
        escape(quoted(error, 200)) + trace,
        cause + evidence,
        escape(quoted(first.owner)),
    ]
