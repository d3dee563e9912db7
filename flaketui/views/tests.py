"""The leaderboard, and the totals above it."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any, NamedTuple

from flaketui.analysis.reasons import reason_for
from flaketui.views.selection import Selection, TestRow
from flaketui.views.view import Json, View, share

# Worst or first at the top. Tests come in order of cost, and keep it where they tie.
SORTS: dict[str, Callable[[list[TestRow]], list[TestRow]]] = {
    "cost": lambda rows: rows,
    "rate": partial(sorted, key=attrgetter("found.bound"), reverse=True),
    "failures": partial(sorted, key=attrgetter("found.failures"), reverse=True),
    "recent": partial(sorted, key=attrgetter("found.last_trouble"), reverse=True),
    "name": partial(sorted, key=attrgetter("searchable")),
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


@lru_cache(maxsize=1)
def totals(selection: Selection) -> Totals:
    found = [row.found for row in selection.troubled]
    verdicts = Counter(map(attrgetter("verdict"), found))
    snapshot = selection.snapshot
    return Totals(
        len(selection.tests),
        verdicts["flaky"],
        verdicts["broken"],
        verdicts["recovered"],
        len(snapshot.runs),
        sum(run.key in snapshot.outages for run in snapshot.runs),
        sum(filter(None, map(attrgetter("wasted_ms"), found))),
        len(set().union(*map(attrgetter("red_runs"), found))),
    )


def sorted_by(selection: Selection, name: str) -> Selection:
    return Selection(selection.snapshot, SORTS[name](selection.tests), selection.whole)


def companions(row: TestRow) -> list[Json]:
    tests = row.snapshot.tests
    found = row.snapshot.together.companions(row.key) if len(row.found.flakes) > 2 else []
    found.sort(key=lambda each: (-each.shared_runs, tests[each.test].test_id))
    return [{"test_id": tests[test].test_id, "runs": runs} for test, runs in found]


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
        "former_ids": lambda row: [test.test_id for test in row.former_tests],
    },
)
