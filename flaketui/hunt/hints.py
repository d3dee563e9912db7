"""What a test's stored history suggests to a hunt, and to a bisection."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from flaketui.analysis.error_matching import grouped, is_among, main_errors
from flaketui.analysis.signatures import headline_of
from flaketui.history.conditions import conditions_of
from flaketui.history.selection import TestRow
from flaketui.hunt.counts import Count
from flaketui.model import FAILED, FLAKY, PASSED, SuiteExecution
from flaketui.store import queries
from flaketui.store.timelines import parameters_of
from flaketui.triage.race_summary import requests_to_delay

_SEARCHES = {
    "after": "order", "beside": "parallel", "workers": "parallel", "hour": "clock", "seed": "seed",
}  # fmt: skip
_RECENT_FAILURES = 20
_SIGNS_IN_ERRORS = {
    "clock": re.compile(r"\b\d{4}-\d\d-\d\d|\bdate(?:time)?\(\d|\bday is out of range|\bDate\("),
    "parallel": re.compile(r"(?i)already in use|EADDRINUSE|database is locked|deadlock detected"),
}
_MOST_COMPANIONS = 5


@dataclass(frozen=True)
class Hints:
    """Other tests are named by their ids."""

    asked: tuple[str, ...] = ()
    """The searches that the user wants first."""
    first: tuple[str, ...] = ()
    """Those that the history's conditions suggest."""
    orders: tuple[tuple[str, ...], ...] = ()
    neighbours: tuple[str, ...] = ()
    seeds: tuple[int, ...] = ()
    hash_seeds: tuple[int, ...] = ()
    hours: tuple[int, ...] = ()
    """In UTC."""
    requests: tuple[str, ...] = ()
    """Those that came late in a failing trace, likeliest first, as `Delay` names them."""
    projects: tuple[str, ...] = ()
    failing_commit: str | None = None
    errors: tuple[str, ...] = ()
    """The messages with which it has mostly failed of late. A hunt aims at these."""
    rare_errors: tuple[str, ...] = ()
    mean_seconds: float = 0


def hints_from(row: TestRow) -> Hints:
    conditions = conditions_of(row)
    failing = [each for each, mark in _results(row) if mark != PASSED]
    failing.sort(key=lambda each: each.run.ordered_at)
    earlier, parameters = _circumstances(row, failing[-1]) if failing else ((), {})
    seeds = [each.value for each in conditions if each.kind == "seed"]
    stated = [(name, value) for name, _, value in (each.rpartition("=") for each in seeds)]
    numbers = [
        (name or "seed", int(value))
        for name, value in (*stated, *parameters.items())
        if value.isdecimal()
    ]
    first = [
        "hash" if each.kind == "seed" and "hash" in each.value else _SEARCHES[each.kind]
        for each in conditions
        if each.kind in _SEARCHES
    ]
    named = [(each.kind, each.test.test_id) for each in conditions if each.test]
    # Tests that flake in the same runs may be getting in each other's way.
    closest = row.history.co_failures.companions(row.key).closest if row.assessment.flakes else []
    companions = [row.history.tests[each.test].test_id for each in closest[:_MOST_COMPANIONS]]
    first += ("order", "parallel") if companions else ()
    timing = row.history.timings.get(row.key)
    projects = Counter(each.environment.project for each in failing)
    commits = [each.run.commit for each in failing if each.run.commit and not each.run.dirty]
    messages = _recent_messages(row, failing)
    errors = main_errors(messages)
    requests = requests_to_delay(row.history, row.key, failing[-_RECENT_FAILURES:])
    return Hints(
        first=tuple(first),
        requests=requests,
        orders=(
            *((test,) for kind, test in named if kind in ("after", "without")),
            earlier,
            *((test,) for test in companions),
        ),
        neighbours=(*(test for kind, test in named if kind == "beside"), *companions),
        seeds=tuple(value for name, value in numbers if name == "seed"),
        hash_seeds=tuple(value for name, value in numbers if name == "hash_seed" and value < 2**32),
        hours=tuple(int(each.value[:2]) for each in conditions if each.kind == "hour"),
        projects=tuple(name for name, _ in projects.most_common() if name),
        failing_commit=commits[-1] if commits else None,
        errors=errors,
        rare_errors=tuple(each[0] for each in grouped(messages) if not is_among(each[0], errors)),
        mean_seconds=timing.total_ms / timing.results / 1000 if timing else 0,
    )


def suggested_by(errors: Iterable[str]) -> list[str]:
    """The searches that the words of these errors point to."""
    headlines = "\n".join(map(headline_of, errors))
    return [name for name, sign in _SIGNS_IN_ERRORS.items() if sign.search(headlines)]


def counts_by_commit(row: TestRow) -> dict[str, Count]:
    counts: dict[str, Count] = defaultdict(Count)
    for execution, mark in _results(row):
        if (commit := execution.run.commit) and not execution.run.dirty:
            counts[commit] += Count(int(mark != PASSED), 1)
    return counts


def _recent_messages(row: TestRow, failing: list[SuiteExecution]) -> list[str]:
    """The newest first. An outage or a past breakage does not speak for a test that flakes."""
    flaked = {each.execution.key for each in row.assessment.flakes}
    recent = ([each for each in failing if each.key in flaked] or failing)[-_RECENT_FAILURES:]
    store = row.history.store
    failures = row.history.failures_in(recent, [row.key])
    keys = {each.execution: each.message for each in failures if each.message is not None}
    texts = queries.texts(store, keys.values())
    return [texts[keys[each.key]] for each in reversed(recent) if each.key in keys]


def _results(row: TestRow) -> list[tuple[SuiteExecution, int]]:
    return [
        (execution, mark)
        for history, marks in row.history.grid.rows(row.key)
        for execution, mark in zip(history.executions, marks, strict=True)
        if mark in (PASSED, FLAKY, FAILED) and execution.run.kind != "experiment"
    ]


def _circumstances(row: TestRow, failing: SuiteExecution) -> tuple[tuple[str, ...], dict[str, str]]:
    """The tests that ran before it on its worker, and how the runner was started."""
    store, tests = row.history.store, row.history.tests
    for timeline in row.history.timelines_of([failing]):
        slots = timeline.slots()
        if (own := slots.get(row.key)) is not None:
            earlier = sorted(
                (slot.position or 0, key)
                for key, slot in slots.items()
                if slot.worker == own.worker and (slot.position or 0) < (own.position or 0)
            )
            parameters = parameters_of(store, [timeline]).get(timeline.report, ())
            return tuple(tests[key].test_id for _, key in earlier if key in tests), dict(parameters)
    return (), {}
