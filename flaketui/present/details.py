"""The text that explains one test, group, run or attempt. The explorer's panes show it."""

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from flaketui.analysis.grid import ran
from flaketui.analysis.reasons import progress, reason_for
from flaketui.analysis.recovery import MIN_TO_ESTIMATE
from flaketui.analysis.verdicts import Assessment, EnvironmentVerdict
from flaketui.history.conditions import LEAST_FLAKES, conditions_of
from flaketui.history.results import ResultRow
from flaketui.history.selection import Selection, TestRow
from flaketui.model import MARKS, Attempt, Run, full_name
from flaketui.present import hunts, incidents, wording
from flaketui.present.history_lines import history_lines
from flaketui.present.table import fit
from flaketui.present.triage import trace_lines
from flaketui.text import count
from flaketui.views.attribution import sole_incident
from flaketui.views.changes import ChangeRow, changes_of
from flaketui.views.errors import ErrorGroup, families
from flaketui.views.incidents import incidents_of_test
from flaketui.views.runs import RunRow

_MOST_INCIDENTS = 2


def quiet(text: str) -> Text:
    return Text(text, "quiet")


def labelled(label: str, value: Text | str) -> Text:
    return Text.assemble((f"{label:<9}", "quiet"), value)


def verdict_lines(row: TestRow) -> list[Text]:
    found, recovery = row.assessment, row.assessment.recovery
    word = Text(found.verdict.capitalize(), wording.VERDICT_STYLES.get(found.verdict, "heading"))
    lines = [Text.assemble(word, ". ", reason_for(found))]
    if found.verdict == "broken" and row.is_hunted_flake:
        lines.append(Text("But a hunt has shown that the same code can pass.", "flaky"))
    named = [each for each in incidents_of_test(row)[:1] if each.incident.open]
    lines += map(incidents.naming, named)
    # The incident's line already says when that change came, and in which commit.
    told = {each.incident for each in named}
    changes = [each for each in changes_of(row)[-2:] if each.incident not in told]
    lines += [Text(wording.change(change), "heading") for change in changes]
    if found.may_be_fixed and found.flakes and recovery:
        lines.append(Text(f"Fixed? {progress(recovery)}."))
    if entry := row.quarantine:
        lines.append(
            Text(f"Quarantined{f' until {entry.expires}' if entry.expires else ''}.", "key")
        )
    return lines


def identity_line(row: TestRow) -> Text:
    place = f"{row.test.file}{f':{row.test.line}' if row.test.line else ''}"
    return quiet(" · ".join(filter(None, (" ".join(row.owners), place, row.test.test_id))))


def why_lines(row: TestRow) -> list[Text]:
    """What makes the test fail, and each environment's verdict and chance of failing next."""
    found = row.assessment
    lines = [Text(str(each), "flaky") for each in conditions_of(row)]
    if row.hunt:
        lines[:0] = hunts.answer_lines(row)
    elif lines:
        lines.append(quiet("That is an association. A hunt confirms it by experiment."))
    elif len(found.flakes) >= LEAST_FLAKES:
        lines.append(quiet("No order, neighbour, hour, seed or environment stands out."))
    elif found.verdict == "flaky":
        lines.append(quiet(f"It takes {LEAST_FLAKES} flakes to look for a condition."))
    sole = sole_incident(row)
    if struck := [e for e in incidents_of_test(row) if e.incident.open or e.incident is sole]:
        apart = [Text("Its own flakes, outside incidents:", "heading")] if lines else []
        lines[:0] = [*map(incidents.naming, struck[:_MOST_INCIDENTS]), *apart]
    if (chance := _forecast(found)) is not None:
        lines.append(Text(f"{_chance(chance)} to fail its next trunk run."))
    forecasts = [_forecast_in(each) for each in found.environments]
    if len(forecasts) > 1 and row.troubled and any(each is not None for each in forecasts):
        width = max(cell_len(each.environment.label) for each in found.environments) + 2
        lines.append(Text(f"{'Where':<{width}}{'Verdict':<10}Next run", "heading"))
        lines += [
            Text.assemble(
                quiet(set_cell_size(each.environment.label, width)),
                (f"{each.verdict:<10}", wording.VERDICT_STYLES.get(each.verdict, "quiet")),
                f"{_chance(_forecast_in(each)):>8}",
            )
            for each in found.environments
        ]
    return lines or [quiet("It has not flaked in this window.")]


def _forecast_in(place: EnvironmentVerdict) -> float | None:
    return place.evidence.fail_chance if ran(place.evidence.row) >= MIN_TO_ESTIMATE else None


def _forecast(found: Assessment) -> float | None:
    """None if the environment that gives the test's chance has too few results."""
    return found.fail_chance if found.fail_chance in map(_forecast_in, found.environments) else None


def _chance(chance: float | None) -> str:
    return wording.percent(chance and min(chance, 0.99))


def error_lines(selection: Selection, width: int, height: int) -> list[Text]:
    """One test's errors, and the tests that fail with it."""
    row = selection.tests[0]
    tests_by_family = row.history.tests_by_family
    lines = []
    found = families(selection)
    for family in found:
        others = len(tests_by_family[family.name]) - 1
        note = (
            "outage"
            if family.in_outages == family.failures
            else f"+{count(others, 'test')}"
            if others
            else "only here"
        )
        for group in family.members:
            text = fit(Text(group.name), max(width - len(note) - 8, 8))
            lines.append(
                Text.assemble((f"{group.failures:>3}× ", "flaky"), text, quiet(f" · {note}"))
            )
    tests = row.history.tests
    total, closest = row.history.co_failures.companions(row.key)
    if total:
        lines.append(Text(f"Fails in the same runs as {count(total, 'other test')}:", "heading"))
        named = sorted((-runs, wording.short_name(tests[test])) for test, runs in closest)
        lines += [fit(Text(f"{-runs:>3}× {name}"), width) for runs, name in named]
    if found and len(lines) + 3 <= height:
        example = [
            fit(quiet(line.plain), width) for line in message_lines(found[0].example) if line
        ]
        lines += [Text(), *example[: height - len(lines) - 1]]
    return lines or [quiet("No failures in this window.")]


def group_lines(group: ErrorGroup, width: int) -> list[Text]:
    """An error group's tests, and whether they seem to share a cause."""
    lines = []
    if len(group.members) > 1:
        lines.append(Text(f"{len(group.members)} kinds of error, which may have different causes."))
    elif group.shared_runs:
        runs = f"{group.shared_runs} of its {count(len(group.runs), 'run')}"
        together = f"Strikes several tests at once in {runs}."
        lines.append(Text(together, "heading"))
    tests = group.history.tests
    return lines + [
        Text.assemble(
            (f"{failures:>4}× ", "flaky"),
            fit(Text(wording.short_name(tests[test])), width - 6, keep_end=True),
        )
        for test, failures in list(group.tests.items())[:500]
    ]


def signature_lines(family: ErrorGroup, width: int) -> list[Text]:
    return [
        Text.assemble(
            (f"{group.failures:>4}× ", "flaky"),
            fit(Text(group.name.removeprefix(f"{family.name} · ")), width - 6, keep_end=True),
        )
        for group in family.members[:500] or [family]
    ]


def run_facts(run: Run) -> list[Text]:
    commit = " ".join(filter(None, (run.commit and wording.commit(run), run.subject)))
    facts = {
        "Run": f"{run.label}, {wording.moment(run.started_at)}{' UTC' if run.started_at else ''}",
        "Commit": commit + (" (with uncommitted changes)" if run.dirty else ""),
        "Author": run.author,
        "Branch": run.branch,
        "Link": run.url,
    }
    return [labelled(name, value) for name, value in facts.items() if value]


def run_lines(row: RunRow) -> list[Text]:
    counts = row.counts
    totals = ", ".join(f"{getattr(counts, outcome):,} {outcome}" for outcome in MARKS)
    lines = [Text(totals, "heading"), *run_facts(row.run)]
    return lines + message_lines(row.run.error)


def outage_lines(row: RunRow) -> list[Text]:
    if not row.outage:
        return []
    tests = row.outage.tests
    cause = (
        f"{count(len(tests), 'normally passing test')} failed together"
        if tests
        else "the runner failed"
    )
    lines = [Text(f"Outage: {cause}. It is left out of every test's rate.", "outage")]
    return lines if tests else lines + message_lines(row.run.error)


def attempt_lines(attempt: Attempt, row: ResultRow) -> list[Text]:
    lines, execution = message_lines(attempt.message), row.execution
    if attempt.status == "failed" and not lines:
        lines = [quiet("The report holds no message for this attempt.")]
    if lines:
        lines.append(Text())
    lines += trace_lines(attempt, row)
    raw = f" (reported as {attempt.raw_status})" if attempt.raw_status else ""
    took = "" if attempt.duration_ms is None else f" in {wording.duration(attempt.duration_ms)}"
    lines.append(labelled("Status", f"{attempt.status}{raw}{took}"))
    if execution.environment.label:
        lines.append(labelled("Where", execution.environment.label))
    lines += run_facts(execution.run)
    for each in attempt.attachments:
        if row.files.is_overwritten(each):
            lines.append(labelled("File", f"{each.name}, overwritten by a later run"))
        else:
            lines.append(labelled("File", each.found or each.path or each.name))
    return lines


def message_lines(message: str | None) -> list[Text]:
    return [Text(line.expandtabs(4)) for line in message.split("\n")] if message else []


def change_lines(row: ChangeRow) -> list[Text]:
    change = row.change
    since = f"{row.where} since {wording.moment(row.run.started_at)}"
    likely = f" · {wording.sureness(row)} likely"
    lines = [Text.assemble((f"{wording.shift(row)}{since}", "heading"), quiet(likely))]
    if not change.durations_ms:
        before, after = wording.fraction(*change.before), wording.fraction(*change.after)
        lines.append(Text(f"Failed or flaked in {before} results before, and {after} after."))
    lines += [
        Text.assemble(
            (f"{commit.id[:7]} ", "key"), commit.subject or "", quiet(f"  {commit.author or ''}")
        )
        for commit in row.suspects
    ]
    return lines if row.suspects else [*lines, quiet(f"{wording.suspects(row).capitalize()}.")]


def about_test(row: TestRow, width: int) -> list[Text]:
    """Everything that the text export says of one test."""
    lines = [Text(full_name(row.test), "heading"), identity_line(row), *verdict_lines(row)]
    lines += [labelled("Hunt", each) for each in hunts.answer_lines(row)]
    lines += [labelled("Why", str(each)) for each in conditions_of(row)]
    if row.assessment.verdict == "flaky" and row.burn_in:
        lines.append(labelled("Verify", row.burn_in))
    if row.troubled and (chance := _forecast(row.assessment)) is not None:
        lines.append(labelled("Forecast", f"{wording.percent(chance)} to fail its next trunk run"))
    return lines + history_lines(row, width).lines
