"""The digest for people: as text, and as Markdown that is short enough to post."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text

from flaketui.analysis.reasons import reason_for
from flaketui.history.selection import Selection
from flaketui.present import wording
from flaketui.present.incidents import filter_for
from flaketui.present.leaderboard import NAME
from flaketui.present.markdown import escape, table
from flaketui.present.table import Column, fit
from flaketui.text import count
from flaketui.times import DAY, as_datetime, day, span
from flaketui.views.by_cause import Cause
from flaketui.views.digest import WEEK, Event, EventRow, OwnerRow, Period, PeriodComparison, compare
from flaketui.views.peak import SAME_WITHIN

NO_EVENTS = "No test became flaky, broke, was fixed, quarantined or released."
_NO_GIT = "What was quarantined or released is unknown: it takes the list's git history."
_WORDS: dict[Event, str] = {
    "became-flaky": "became flaky", "broke": "broke", "maybe-broke": "may have broken",
    "new-failing": "new and failing", "fixed": "fixed",
    "quarantined": "quarantined", "released": "released",
}  # fmt: skip
_STYLES = {
    "became-flaky": "flaky", "broke": "failed", "maybe-broke": "failed", "new-failing": "failed",
    "quarantined": "key",
}  # fmt: skip
_OUTLOOKS = {
    (): "About the same as",
    ("better",): "Better than",
    ("worse",): "Worse than",
    ("better", "worse"): "Partly better, partly worse than",
}
_TESTS_NAMED, _NAME_LENGTH = 3, 90
_FAILURES, _AT_PEAK = "Failures in last run", "at the peak"


class Figure(NamedTuple):
    name: str
    now: str
    before: str
    trend: str


class _Measured(NamedTuple):
    words: str
    value: float | None
    slack: float = 0
    """A difference up to this is about the same, however small the figures."""


def _evidence(row: EventRow) -> str:
    if row.change:
        return wording.change(row.change)
    return reason_for(row.row.assessment) if row.row else "It has no result in this period."


EVENTS: list[Column[EventRow]] = [
    Column("What", lambda row: Text(_WORDS[row.event], _STYLES.get(row.event, "good")), 15),
    NAME,
    Column("Lost", lambda row: wording.duration(row.lost_ms or None), 5, align="right", drop=1),
    Column("Owner", lambda row: Text(" ".join(row.owners), "quiet"), 18, drop=3),
    Column("Evidence", _evidence, 30, grow=3, drop=2),
]


def dates(period: Period) -> str:
    if period.start % DAY or (period.end + 1) % DAY:
        return f"{wording.moment(period.start)} to {wording.moment(period.end)}"
    return " to ".join(dict.fromkeys((day(period.start), day(period.end))))


def heading(found: PeriodComparison) -> str:
    this = f"{dates(found.now)} {as_datetime(found.now.end).year}"
    if not found.before.selection.history.runs:
        return f"{this}, with no run in the period before"
    return f"{this}, against {dates(found.before)}"


def _measurements(period: Period) -> dict[str, _Measured]:
    costs = period.costs
    unknown = _Measured(wording.NOTHING, None)

    def builds(part: int) -> _Measured:
        words = f"{part:,} of {costs.builds:,} ({wording.percent(part, costs.builds)})"
        return _Measured(words, part / costs.builds) if costs.builds else unknown

    def amount(words: str, value: int) -> _Measured:
        return _Measured(words, value) if period.selection.history.runs else unknown

    def tests(state: str) -> _Measured:
        """The header's figure. Its trend goes by the tests that still run."""
        total = getattr(period.standing.totals, state)
        found = (row.assessment for row in period.standing.troubled)
        gone = sum(each.gone and state in each.states for each in found)
        return amount(f"{total:,} ({gone:,} gone)" if gone else f"{total:,}", total - gone)

    lost = _time(costs.lost_ms)
    if costs.reruns:
        lost += f" ({_time(costs.reruns_ms)} in {count(costs.reruns, 're-run')})"
    failures = period.failures
    return {
        "Builds red by flakes": builds(costs.red_by_flakes),
        "Builds red at all": builds(costs.red_builds),
        "Time lost": amount(lost, costs.lost_ms),
        "Tests that flaked": amount(f"{period.flaked:,}", period.flaked),
        # A flaky verdict lasts for weeks, so this figure is not judged as better or worse.
        "Flaky tests": tests("flaky")._replace(value=None),
        "Broken tests": tests("broken"),
        _FAILURES: unknown if failures is None else _Measured(f"{failures:,}", failures, slack=1),
    }


def figures(found: PeriodComparison) -> list[Figure]:
    before = _measurements(found.before)
    rows = [
        Figure(
            name, now.words, before[name].words, _trend(now.value, before[name].value, now.slack)
        )
        for name, now in _measurements(found.now).items()
    ]
    return list(map(_at_peak, rows)) if found.peak else rows


def _at_peak(figure: Figure) -> Figure:
    """A test that always fails cannot flake, so a figure that falls or stays is no good news."""
    if figure.trend == "worse":
        return figure
    return figure._replace(trend=_AT_PEAK if figure.name == _FAILURES else "")


def peak_sentence(found: PeriodComparison) -> str | None:
    if not found.peak:
        return None
    newest, low = found.peak
    return (
        f"Failures stand at their peak: {newest.failures:,} in the newest trunk run, "
        f"up from {low.failures:,} on {day(low.run.ordered_at)}."
    )


def outlook(found: PeriodComparison) -> str | None:
    """One phrase that sums up the figures, or None if either period has no builds."""
    if not (found.now.costs.builds and found.before.costs.builds):
        return None
    moves = tuple(sorted({each.trend for each in figures(found)} & {"better", "worse"}))
    if found.peak and not moves:
        return "Failures stand at their peak"
    period = "week" if found.now.start - found.before.start == WEEK else "period"
    return f"{_OUTLOOKS[moves]} the {period} before"


def _time(milliseconds: int) -> str:
    return span(milliseconds) if milliseconds else "none"


def _trend(now: float | None, before: float | None, slack: float) -> str:
    if now is None or before is None:
        return ""
    if abs(now - before) <= max(SAME_WITHIN * before, slack):
        return "same" if now == before else "about the same"
    return "worse" if now > before else "better"


def figure_lines(found: PeriodComparison) -> list[Text]:
    rows = [Figure("", "Now", "Before", ""), *figures(found)]
    widths = [max(len(row[index]) for row in rows) + 2 for index in range(3)]
    styles = {"worse": "flaky", "better": "good", _AT_PEAK: "failed"}
    return [
        Text.assemble(
            *(cell.ljust(width) for cell, width in zip(row, widths, strict=False)),
            (row.trend, styles.get(row.trend, "quiet")),
            style="" if row.name else "heading",
        )
        for row in rows
    ]


def owner_line(row: OwnerRow, compared: bool) -> tuple[str, str]:
    """The owner, and what to tell them."""
    flaky = f"{row.flaky:,} flaky"
    lost = f"{span(row.lost_ms) if row.lost_ms else 'no time'} lost"
    if compared and row.flaky != row.flaky_before:
        flaky += f" (was {row.flaky_before:,})"
    if compared and row.lost_ms != row.lost_before_ms:
        lost += f" (was {_time(row.lost_before_ms)})"
    parts = [flaky, lost]
    if row.broken:
        parts.append(f"{row.broken:,} broken")
    events = [f"{times:,} {_WORDS[event]}" for event, times in row.events.items() if times]
    return row.owner or "No owner", "; ".join(filter(None, map(", ".join, (parts, events))))


def owner_lines(found: PeriodComparison) -> list[tuple[str, str]]:
    return [owner_line(row, bool(found.before.selection.history.runs)) for row in found.owners]


def costliest(found: PeriodComparison, most: int) -> list[str]:
    return [f"{_name(row)}: {span(lost)}" for row, lost in found.costliest[:most]]


def lists(found: PeriodComparison, most: int) -> Iterator[tuple[str, list[str]]]:
    """Headings, each with its first few incidents or the names of its first few tests."""
    if causes := found.by_cause.causes:
        lines = [_incident_line(each) for each in causes[:most]]
        if len(causes) > most:
            lines.append(f"and {len(causes) - most:,} more")
        yield f"Incidents ({len(causes):,})", lines
    if names := costliest(found, most):
        yield "Costliest", names
    for event, words in _WORDS.items():
        if rows := [row for row in found.by_cause.rows if row.event == event]:
            names = [_name(row) + _when(row) for row in rows[:most]]
            if len(rows) > most:
                names.append(f"and {len(rows) - most:,} more")
            yield f"{words.capitalize()} ({len(rows):,})", names


def _incident_line(cause: Cause) -> str:
    """It counts the tests that it stands for, since they are not named under their events."""
    events = Counter(row.event for row in cause.rows)
    moves = ", ".join(f"{events[each]:,} {words}" for each, words in _WORDS.items() if events[each])
    line = f"{cause.about.sentence} ({filter_for(cause.about)})"
    return f"{line}; in this period {moves}" if moves else line


def _when(row: EventRow) -> str:
    if row.change:
        return f": {day(row.change.run.ordered_at)}{row.change.where}"
    return f": now {row.row.assessment.verdict}" if row.event == "fixed" and row.row else ""


def _name(row: wording.HasTest) -> str:
    return fit(Text(wording.short_name(row.test)), _NAME_LENGTH, keep_end=True).plain


def caveats(found: PeriodComparison) -> list[str]:
    listed = found.now.selection.history.quarantine.path.exists()
    return [_NO_GIT] if listed and not found.quarantine_known else []


def notes(found: PeriodComparison) -> list[str]:
    return caveats(found) if found.events else [NO_EVENTS, *caveats(found)]


def text(selection: Selection, limit: int | None) -> Iterator[str]:
    found = compare(selection)
    yield f"Flaky tests, {heading(found)}"
    if peak := peak_sentence(found):
        yield peak
    yield from ("", *(line.plain.rstrip() for line in figure_lines(found)))
    for title, names in lists(found, limit or _TESTS_NAMED):
        yield from ("", title, *(f"  {name}" for name in names))
    for note in notes(found):
        yield from ("", note)
    if owners := owner_lines(found):
        width = max(len(owner) for owner, _ in owners)
        yield from ("", "Owners", *(f"  {owner:<{width}}  {words}" for owner, words in owners))


def markdown(selection: Selection, limit: int | None) -> Iterator[str]:
    found = compare(selection)
    yield f"### Flaky tests, {heading(found)}\n"
    if peak := peak_sentence(found):
        yield f"**{peak}**\n"
    yield table([(name, "left") for name in ("", "Now", "Before", "")], figures(found))
    for title, names in lists(found, limit or _TESTS_NAMED):
        yield from (f"**{title}**", *(f"- {escape(name)}" for name in names), "")
    yield from (f"{note}\n" for note in notes(found))
    if owners := owner_lines(found):
        yield "**Owners**"
        yield from (f"- {escape(owner)}: {words}" for owner, words in owners)
