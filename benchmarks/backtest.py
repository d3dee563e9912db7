"""Holds verdicts on Playwright's real nightly runs against the nights that came next.

Every two weeks the database is cut off, and what it says of each test in each browser is judged by
the following two weeks. The judging counts marks and uses no model. A case that counts cannot
settle is left out, and so is a browser in which most of the suite was broken at the time.
"""

import json
import lzma
import re
import tempfile
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks.baselines import baselines, recent_share
from flaketui.analysis.changes import rate_changes
from flaketui.analysis.verdicts import Assessment
from flaketui.history.history import History
from flaketui.history.selection import Selection
from flaketui.ingest import ImportOptions, import_paths
from flaketui.model import RunMetadata
from flaketui.store.database import Store
from flaketui.times import iso, parse_time
from flaketui.triage.failures import triage
from flaketui.workspace.project import Project

MONTH, FORTNIGHT, FIRST_CUT = 30, 14, 58
BROWSERS = {"chrome": "chromium", "firefox": "firefox"}
_CHILDREN = {".": "", "-": "<skipped/>", "x": '<failure message="Error: {}"/>'}
_BANDS = (0.02, 0.1, 0.3, 0.7, 0.9, 1)
Table = dict[str, Any]
Answers = tuple[list[Assessment], dict[str, str]]
"""With triage's status of the newest night's failures, by title."""


@dataclass
class Case:
    """One test in one browser at one cut. Its marks leave out the nights without a result."""

    assessment: Assessment
    past: str
    future: str
    changes: set[tuple[int, bool]]
    """Each reported change's place among the marks, and whether it is for the worse."""
    status: str | None
    times_seen: int
    """How often the latest night's error came in the month before it."""

    def judgements(self) -> Iterator[tuple[str, bool]]:
        past, marks, verdict = self.past, self.past + self.future, self.assessment.verdict
        month = [past[-MONTH:].encode()]
        streaks = [len(each) for each in re.findall(r"x+|\.+", past[-FIRST_CUT:] + self.future)]
        steady = all(each >= 5 for each in streaks[1:-1]) and min(streaks[0], streaks[-1]) > 1
        for rule, flaky in {"": verdict == "flaky", **baselines(month, month)}.items():
            suffix = f", by {rule}" if rule else ""
            if _flips(past[-MONTH:]) >= 4 and _flips(past[-1] + self.future) >= 2:
                yield f"unsteady tests called flaky{suffix}", flaky
            if flaky:
                yield f"flaky tests that were not steady{suffix}", not steady
        if verdict == "recovered":
            yield "recovered tests that stayed clean", self.future.count("x") <= 1
        for at, worse in self.changes:
            yield "changes that held", _holds(marks, at, worse)
        for step in re.finditer(r"(?<=\.{10})(?=x{10})|(?<=x{10})(?=\.{10})", marks):
            if 3 <= len(past) - step.start() <= MONTH - 3:
                found = (step.start(), marks[step.start()] == "x") in self.changes
                yield "clean steps found", found
        if self.status == "new":
            yield "new failures that were no old ones", self.times_seen < 3
        if past[-FIRST_CUT:].count("x") == 1 and self.status not in (None, "outage"):
            yield "first failures called new", self.status == "new"


def _flips(marks: str) -> int:
    return sum(one != other for one, other in pairwise(marks))


def _holds(marks: str, at: int, worse: bool) -> bool:
    """The fortnights on either side differ by 0.3, or it is an edge of a lone red streak."""
    sides = marks[max(at - FORTNIGHT, 0) : at], marks[at : at + FORTNIGHT]
    before, after = (side.count("x") / max(len(side), 1) for side in sides)
    if (after - before if worse else before - after) >= 0.3:
        return True
    lone = re.fullmatch(r"\.*xx+\.*", marks[max(at - 18, 0) : at + 18])
    return bool(lone) and marks[at - 1 : at + 1] == (".x" if worse else "x.")


def load(history: Path) -> Table:
    path = history / "playwright-nightly" / "outcomes.json.xz"
    return json.loads(lzma.decompress(path.read_bytes()))


def import_nights(table: Table, nights: range, store: Store, folder: Path) -> None:
    path, later = folder / "junit.xml", parse_time("2100-01-01")
    for night in nights:
        day, commit = table["nights"][night]
        for browser, tests in table["outcomes"].items():
            errors = table["errors"][browser]
            cases = "".join(
                f'<testcase classname="nightly" name="{name}">'
                f"{_CHILDREN[marks[night]].format(name in errors and errors[name][night])}"
                "</testcase>"
                for name, marks in tests.items()
                if marks[night] != " "
            )
            if cases:
                path.write_text(f'<testsuite timestamp="{day}T01:00:00Z">{cases}</testsuite>')
                flags = RunMetadata(day, commit=commit, branch="main", browser=BROWSERS[browser])
                import_paths(store, [str(path)], ImportOptions(flags, later, folder))


def cuts(table: Table) -> range:
    return range(FIRST_CUT, len(table["nights"]) - FORTNIGHT + 1, FORTNIGHT)


def answers(source: History, browser: str) -> Answers:
    selection = Selection.read(source, "30d", f"browser:{browser}")
    rows = triage(selection, selection.history.runs[-1])
    return selection.history.assessments, {row.test.title: row.status for row in rows}


def cases_at(table: Table, cut: int, ask: Callable[[str], Answers]) -> Iterator[Case]:
    """`ask` knows the nights before `cut`, and no later one."""
    days = [day for day, _ in table["nights"]]
    for browser, tests in table["outcomes"].items():
        around = zip(
            *(marks[cut - MONTH : cut + FORTNIGHT] for marks in tests.values()), strict=True
        )
        if any(night.count("x") > 0.4 * len(tests) for night in around):
            continue
        assessments, statuses = ask(BROWSERS[browser])
        for assessment in assessments:
            name = assessment.test.title
            if "x" not in (marks := tests[name][: cut + FORTNIGHT]) or marks[cut - 1] not in ".x":
                continue
            past, future = (re.sub("[ -]", "", part) for part in (marks[:cut], marks[cut:]))
            if len(past) < MONTH or len(future) < FORTNIGHT - 3:
                continue
            ran_on = [day for day, mark in zip(days, marks, strict=False) if mark in ".x"]
            changes = {
                (bisect_left(ran_on, iso(each.at.started_at)[:10]), each.kind in ("broke", "worse"))
                for each in rate_changes(assessment)
            }
            errors = table["errors"][browser][name]
            seen = errors[cut - MONTH - 1 : cut - 1].count(errors[cut - 1])
            yield Case(assessment, past, future, changes, statuses.get(name), seen)


def tally(cases: Iterator[Case]) -> Counter[tuple[str, str]]:
    score: Counter[tuple[str, str]] = Counter()
    for case in cases:
        for measure, right in case.judgements():
            score.update({(measure, "asked"): 1, (measure, "right"): right})
        if "x" in case.past[-MONTH:] and (chance := case.assessment.fail_chance) is not None:
            for rule, forecast in (("model", chance), ("baseline", recent_share(case.past))):
                score["Brier", rule] += sum((forecast - (m == "x")) ** 2 for m in case.future[:3])
            band = f"forecast up to {_BANDS[bisect_left(_BANDS, chance)]:.2f}"
            failed = case.future[0] == "x"
            score.update({(band, "made"): 1, (band, "sum"): chance, (band, "failed"): failed})
    return score


def score(history: Path) -> Counter[tuple[str, str]]:
    table, total, known = load(history), Counter[tuple[str, str]](), 0
    with tempfile.TemporaryDirectory() as folder, Store.temporary() as store:
        source = History(store, Project(Path(folder)))
        for cut in cuts(table):
            import_nights(table, range(known, known := cut), store, Path(folder))
            total.update(tally(cases_at(table, cut, partial(answers, source))))
    return total


def report(history: Path) -> None:
    found = score(history)
    print("\nPlaywright's nightly runs, judged by the next 14 nights")
    for name in sorted({name for name, _ in found}):
        if asked := found[name, "asked"]:
            right = found[name, "right"]
            print(f"  {name:<58} {right / asked:.3f} ({right}/{asked})")
        elif made := found[name, "made"]:
            mean, failed = found[name, "sum"] / made, found[name, "failed"] / made
            print(f"  {name}: mean {mean:.3f}, and {failed:.3f} of {made} failed the next night")
    ratio = found["Brier", "model"] / found["Brier", "baseline"]
    print(f"  Brier score, to that of a weighted recent share: {ratio:.3f}")
