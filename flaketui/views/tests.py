"""The leaderboard."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

from flaketui.analysis.reasons import reason_for
from flaketui.history.conditions import conditions_of
from flaketui.history.selection import Selection, TestRow
from flaketui.views.view import Json, View, share

# Worst or first at the top. Tests come in order of cost, and keep it where they tie.
SORTS: dict[str, Callable[[list[TestRow]], list[TestRow]]] = {
    "cost": lambda rows: rows,
    "rate": partial(sorted, key=attrgetter("assessment.rate_lower_bound"), reverse=True),
    "failures": partial(sorted, key=attrgetter("assessment.failures"), reverse=True),
    "recent": partial(sorted, key=attrgetter("assessment.last_trouble"), reverse=True),
    "name": partial(sorted, key=attrgetter("searchable")),
}


def sorted_by(selection: Selection, name: str) -> Selection:
    if name == "cost":  # So that a view which needs no verdicts never asks for them.
        return selection
    return selection.only(row.key for row in SORTS[name](selection.tests))


def companions(row: TestRow) -> list[Json]:
    tests = row.history.tests
    closest = row.history.co_failures.companions(row.key).closest if row.assessment.flakes else []
    return [{"test_id": tests[test].test_id, "runs": runs} for test, runs in closest]


def environments(row: TestRow) -> list[Json]:
    return [
        {
            "project": each.environment.project,
            "browser": each.environment.browser,
            "os": each.environment.os,
            "env": dict(each.environment.extra),
            "verdict": each.verdict,
            "results": each.results,
            "flakes": len(each.flakes),
            "failures": each.failures,
            "rate": share(len(each.flakes), each.results),
            "fail_chance": _rounded(each.evidence.fail_chance),
        }
        for each in row.assessment.environments
    ]


def _rounded(chance: float | None) -> float | None:
    return chance and round(chance, 4)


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
        "verdict": lambda row: row.assessment.verdict,
        "class": lambda row: row.assessment.verdict_class,
        "evidence": lambda row: row.assessment.flake_kinds,
        "results": lambda row: row.assessment.results,
        "flakes": lambda row: len(row.assessment.flakes),
        "failures": lambda row: row.assessment.failures,
        "rate": lambda row: share(*row.assessment.fraction),
        "wasted_ms": lambda row: row.assessment.wasted_ms,
        "red_runs": lambda row: len(row.assessment.red_runs),
        "proven": lambda row: row.assessment.proven,
        "reason": lambda row: reason_for(row.assessment),
        "where": lambda row: row.assessment.where and str(row.assessment.where),
        "clean_streak": lambda row: row.assessment.recovery and row.assessment.recovery.clean,
        "clean_needed": lambda row: row.assessment.recovery and row.assessment.recovery.needed,
        "burn_in": lambda row: row.burn_in if row.assessment.verdict == "flaky" else None,
        "fails_with": companions,
        "owners": lambda row: list(row.owners),
        "quarantined": lambda row: row.quarantined,
        "gone": lambda row: row.assessment.gone,
        "fail_chance": lambda row: _rounded(row.assessment.fail_chance),
        "environments": environments,
        "former_ids": lambda row: [test.test_id for test in row.former_tests],
        "conditions": lambda row: [each.public() for each in conditions_of(row)],
    },
)
