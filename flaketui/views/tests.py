"""The leaderboard, and the totals above it."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from flaketui.analysis.reasons import reason_for
from flaketui.views.selection import Selection, TestRow
from flaketui.views.view import Json, View, share

SORTS: dict[str, Callable[[TestRow], Any] | None] = {
    "cost": None,  # the order in which tests come
    "rate": lambda row: -row.found.bound,
    "failures": lambda row: -row.found.failures,
    "recent": lambda row: -_last_trouble(row),
    "name": lambda row: (row.test.file, row.test.title),
}


class Totals(NamedTuple):
    tests: int
    flaky: int
    broken: int
    recovered: int
    runs: int
    outages: int
    wasted_ms: int
    red_runs: int


def totals(selection: Selection) -> Totals:
    found = [row.found for row in selection.tests]
    verdicts = Counter(each.verdict for each in found)
    snapshot = selection.snapshot
    return Totals(
        len(found),
        verdicts["flaky"],
        verdicts["broken"],
        verdicts["recovered"],
        len(snapshot.runs),
        sum(run.key in snapshot.outages for run in snapshot.runs),
        sum(each.wasted_ms or 0 for each in found),
        len({run for each in found for run in each.red_runs}),
    )


def sorted_by(selection: Selection, name: str) -> Selection:
    key = SORTS[name]
    if key is None:
        return selection
    return Selection(selection.snapshot, sorted(selection.tests, key=key), selection.whole)


def companions(row: TestRow) -> list[Json]:
    tests = row.snapshot.tests
    found = row.snapshot.together.companions(row.key) if len(row.found.flakes) > 2 else []
    found.sort(key=lambda each: (-each.shared_runs, tests[each.test].test_id))
    return [{"test_id": tests[test].test_id, "runs": runs} for test, runs in found]


def _last_trouble(row: TestRow) -> int:
    flakes = (flake.run for flake in row.found.flakes[-1:])
    return max((*flakes, *(streak.runs[-1] for streak in row.found.other_failures)), default=-1)


IDENTITY: dict[str, Callable[[Any], object]] = {
    "test_id": lambda row: row.test.test_id,
    "file": lambda row: row.test.file or None,
    "title": lambda row: row.test.title,
}

VIEW: View[TestRow] = View(
    "tests",
    lambda selection: selection.tests,
    {
        **IDENTITY,
        "verdict": lambda row: row.found.verdict,
        "class": lambda row: row.found.verdict_class,
        "evidence": lambda row: row.found.evidence,
        "results": lambda row: row.found.results,
        "flakes": lambda row: len(row.found.flakes),
        "failures": lambda row: row.found.failures,
        "rate": lambda row: share(len(row.found.flakes), row.found.results),
        "wasted_ms": lambda row: row.found.wasted_ms,
        "red_runs": lambda row: len(row.found.red_runs),
        "proven": lambda row: row.found.proven,
        "reason": lambda row: reason_for(row.found),
        "where": lambda row: row.found.where and str(row.found.where),
        "clean_streak": lambda row: row.found.recovery and row.found.recovery.clean,
        "clean_needed": lambda row: row.found.recovery and row.found.recovery.needed,
        "burn_in": lambda row: row.burn_in if row.found.verdict == "flaky" else None,
        "fails_with": companions,
        "owners": lambda row: list(row.owners),
        "quarantined": lambda row: row.quarantine is not None,
        "gone": lambda row: row.found.gone,
    },
)
