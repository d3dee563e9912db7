"""What a test's stored history suggests to a hunt, and to a bisection."""

from collections import Counter, defaultdict

from flaketui.history.conditions import conditions_of
from flaketui.history.selection import TestRow
from flaketui.hunt.counts import Count
from flaketui.hunt.finding import Hints
from flaketui.model import FAILED, FLAKY, PASSED, SuiteExecution
from flaketui.store.timelines import parameters_of

_SEARCHES = {"after": "order", "beside": "parallel", "workers": "parallel", "hour": "clock"}


def hints_from(row: TestRow) -> Hints:
    conditions = conditions_of(row)
    failing = [each for each, mark in _results(row) if mark != PASSED]
    failing.sort(key=lambda each: each.run.ordered_at)
    earlier, parameters = _circumstances(row, failing[-1]) if failing else ((), {})
    stated = [each.value.rpartition("=")[::2] for each in conditions if each.kind == "seed"] + list(
        parameters.items()
    )
    numbers = [(name or "seed", int(value)) for name, value in stated if value.isdecimal()]
    first = [
        ("hash" if "hash" in each.value else "seed")
        if each.kind == "seed"
        else _SEARCHES[each.kind]
        for each in conditions
        if each.kind in (*_SEARCHES, "seed")
    ]
    named = [(each.kind, each.test.test_id) for each in conditions if each.test]
    projects = Counter(each.environment.project for each in failing)
    commits = [each.run.commit for each in failing if each.run.commit and not each.run.dirty]
    return Hints(
        first=tuple(first),
        orders=(*((test,) for kind, test in named if kind in ("after", "without")), earlier),
        neighbours=tuple(test for kind, test in named if kind == "beside"),
        seeds=tuple(value for name, value in numbers if name == "seed"),
        hash_seeds=tuple(value for name, value in numbers if name == "hash_seed" and value < 2**32),
        hours=tuple(int(each.value[:2]) for each in conditions if each.kind == "hour"),
        projects=tuple(name for name, _ in projects.most_common() if name),
        failing_commit=commits[-1] if commits else None,
    )


def counts_by_commit(row: TestRow) -> dict[str, Count]:
    counts: dict[str, Count] = defaultdict(Count)
    for execution, mark in _results(row):
        if (commit := execution.run.commit) and not execution.run.dirty:
            counts[commit] = counts[commit].plus(Count(int(mark != PASSED), 1))
    return counts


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
