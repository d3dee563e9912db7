"""Small phrases and glyph strings."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from math import ceil, sqrt
from typing import TYPE_CHECKING, Protocol

from rich.text import Text

from flaketui.model import LONG_BROKEN_DAYS, OUTCOMES, Run, Test, Totals, VerdictRow, full_name
from flaketui.present.styles import BLOCKS
from flaketui.text import TITLE_SEPARATOR, count
from flaketui.times import DAY, HOUR, MINUTE, as_datetime, day, span

# The explorer draws cached verdicts with this module, before it loads the analysis.
if TYPE_CHECKING:
    from flaketui.analysis.verdicts import Assessment
    from flaketui.history.history import History
    from flaketui.history.selection import Selection, TestRow
    from flaketui.screens import Screen
    from flaketui.views.changes import ChangeRow

NOTHING = "-"
VERDICT_STYLES = {"flaky": "flaky", "broken": "failed", "recovered": "good"}
_PLAIN_WORDS = {"needs_review": "cause unclear", "isolated": "flaked once"}
_SUFFIX = re.compile(r"(\.(spec|test|cy))?\.[cm]?[jt]sx?$|\.(py|rb|php)$")


class HasTest(Protocol):
    @property
    def test(self) -> Test: ...


def plain(label: str) -> str:
    """A cause or a class for people to read. The machine formats keep the label itself."""
    return _PLAIN_WORDS.get(label, label)


def percent(part: float | None, whole: float = 1) -> str:
    if part is None or not whole:
        return NOTHING
    value = 100 * part / whole
    # Never 0% for something that happened, nor 100% for something that did not always.
    if 0 < value < 0.95:
        return f"{max(value, 0.1):.1f}%"
    return f"{min(round(value), 99) if value < 100 else 100}%"


def pixels(screen: Screen) -> str:
    """The number of changed pixels, with their share unless it is under 0.1%."""
    if screen.changed_pixels is None:
        return ""
    part = f" ({percent(screen.share)})" if (screen.share or 0) >= 0.001 else ""
    return count(screen.changed_pixels, "pixel") + part


def fraction(part: int, whole: int) -> str:
    return f"{part}/{whole}"


def duration(milliseconds: int | None) -> str:
    return NOTHING if milliseconds is None else span(milliseconds)


@lru_cache(maxsize=1024)
def moment(time: int | None) -> str:
    return "undated" if time is None else f"{day(time)} {as_datetime(time):%H:%M}"


@lru_cache(maxsize=1024)
def date(time: int | None) -> str:
    return NOTHING if time is None else day(time)


def commit(run: Run) -> str:
    return f"{run.commit[:7]}{'+' if run.dirty else ''}" if run.commit else NOTHING


@lru_cache(maxsize=2**13)
def short_name(test: Test) -> str:
    """auth › user login, for tests/auth.spec.ts."""
    if full_name(test) == test.title:
        return test.title
    stem, is_file = _SUFFIX.subn("", test.file)
    if not is_file:
        stem = re.split(r"[./\\](?=[^./\\]+$)", stem)[-1] if " " not in stem else stem
    if test.title.casefold().startswith(f"{stem.casefold()}{TITLE_SEPARATOR}"):
        return test.title
    return f"{stem}{TITLE_SEPARATOR}{test.title}"


def verdict(assessment: Assessment | VerdictRow) -> Text:
    if assessment.gone:
        return Text("no longer runs", "quiet")
    word = plain(assessment.verdict_class or assessment.verdict)
    suspected = assessment.verdict == "flaky" and not assessment.proven
    if assessment.verdict == "broken" and assessment.flaky_somewhere:
        return Text.assemble(("broken", "failed"), " + ", ("flaky", "flaky"))
    return Text(
        f"{word}{'?' if suspected else ''}", VERDICT_STYLES.get(assessment.verdict, "quiet")
    )


def sparkline(rates: Iterable[float | None]) -> Text:
    """All sparklines share a square-root scale, so that 3% is still visible beside 100%."""
    line = Text()
    for rate in rates:
        if rate is None:
            line.append(" ")
        else:
            style = "quiet" if not rate else "flaky" if rate < 0.5 else "failed"
            line.append(BLOCKS[ceil(sqrt(rate) * (len(BLOCKS) - 1))], style)
    return line


def marks(symbols: str) -> Text:
    styles = {chr(mark): outcome for mark, outcome in OUTCOMES.items()} | {
        "!": "outage",
        "|": "key",
    }
    line = Text()
    for match in re.finditer(r"(.)\1*", symbols):
        line.append(match[0], styles.get(match[1], ""))
    return line


def folded(number: int, noun: str = "test") -> str:
    return f"{count(number, noun)} red for {LONG_BROKEN_DAYS} days or more"


def headline(total: Totals, with_size: bool = True) -> str:
    parts = [f"{total.flaky:,} flaky", f"{total.broken:,} broken"]
    if total.wasted_ms:
        parts.append(f"{span(total.wasted_ms)} lost")
    if total.red_runs:
        parts.append(f"{count(total.red_runs, 'run')} red by flakes")
    if total.outages:
        parts.append(count(total.outages, "outage"))
    return " · ".join([count(total.tests, "test"), *parts] if with_size else parts)


def window(history: History, now: int | None = None, short: bool = False) -> str:
    """The window, its number of runs and its end. With `now`, the end is given as an age."""
    since, end = history.window.since, history.window.end
    parts = [since.label] if short else [since.label, count(len(history.runs), "run")]
    if end is not None:
        dated = f"{day(end)} {as_datetime(end).year}"
        if since.until:
            parts.append(f"until {dated}")
        else:
            when = dated if now is None or now < end - HOUR else _age(now - end)
            parts.append(when if short else f"newest {when}")
    return " · ".join(parts)


def _age(milliseconds: int) -> str:
    for unit, size, least in (("days", DAY, 2), ("h", HOUR, 1), ("min", MINUTE, 1)):
        if milliseconds >= least * size:
            return f"{milliseconds // size} {unit} ago"
    return "just now"


def broken_since(row: TestRow) -> str:
    """The date of the breakage that the verdict's sentence tells of."""
    if not (run := row.assessment.broken_since):
        return ""
    if run.started_at is None:
        return f"run {run.label}"
    is_oldest = row.history.unfiltered.order[run.key] == 0
    return f"{day(run.started_at)} or earlier" if is_oldest else day(run.started_at)


def older_breakages(selection: Selection) -> str:
    """Counts tests that never passed. They have no change, yet people look for them there."""
    broken = [row.assessment for row in selection.troubled if row.assessment.verdict == "broken"]
    never = sum(each.never_passed for each in broken)
    return f" · {count(never, 'broken test')} never passed anywhere" if never else ""


def shift(row: ChangeRow) -> str:
    if row.change.durations_ms:
        return " → ".join(map(span, row.change.durations_ms))
    return f"{percent(*row.change.before)} → {percent(*row.change.after)}"


def sureness(row: ChangeRow) -> str:
    return percent(min(row.change.probability, 0.99))


def suspects(row: ChangeRow) -> str:
    commits = row.suspects
    if not commits:
        if row.run.dirty:
            return "uncommitted changes"
        return "no new commit" if row.run.commit else "commit unknown"
    if len(commits) == 1:
        return f"{commits[0].id[:7]} {commits[0].subject or ''}".strip()
    return f"{len(commits)} commits, {commits[0].id[:7]} to {commits[-1].id[:7]}"


def change(row: ChangeRow) -> str:
    when = (
        f"since {day(row.run.started_at)}" if row.run.started_at else f"since run {row.run.label}"
    )
    return f"{shift(row)}{row.where} {when}: {suspects(row)}"
