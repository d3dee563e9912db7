"""What makes a flake likelier, from its history alone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from statistics import median
from typing import Any, Literal, NamedTuple, TypeVar

from flaketui.analysis.conditions import FALSE_ALARMS, Association, CandidateCounts, strongest
from flaketui.history.schedules import TestPosition
from flaketui.history.selection import TestRow
from flaketui.model import PASSED, SuiteExecution, Test
from flaketui.times import HOUR

Kind = Literal["after", "without", "beside", "hour", "seed", "workers", "shard", "env"]
Value = TypeVar("Value", bound=Hashable)
LEAST_FLAKES = 3
MOST_RESULTS = 300
"""The newest of a test's results in each environment. More would add time and little else."""
_HOUR_SPANS = (1, 3, 6)
# Order has by far the most candidates, so it gets the largest part of the risk.
_ORDER_SHARE = 0.4


class ObservedCondition(NamedTuple):
    kind: Kind
    value: str
    present: tuple[int, int]
    absent: tuple[int, int]
    """The flakes and the results, with the condition and without it."""
    chance: float
    """The chance of so uneven a split if the condition had no effect."""
    phrase: str
    test: Test | None = None

    def __str__(self) -> str:
        counts = (f"{flakes:,} of {results:,}" for flakes, results in (self.present, self.absent))
        return f"Fails {self.phrase}: {', against '.join(counts)}."

    def public(self) -> dict[str, object]:
        names = ("failed", "results")
        return {
            "kind": self.kind,
            "value": self.value,
            "test_id": self.test and self.test.test_id,
            "with": dict(zip(names, self.present, strict=True)),
            "without": dict(zip(names, self.absent, strict=True)),
            "text": str(self),
        }


class _Observation(NamedTuple):
    failed: bool
    execution: SuiteExecution
    placement: TestPosition | None


class _Search(NamedTuple):
    counts: dict[Any, tuple[int, int]]
    results: tuple[int, int]
    describe: Callable[[list[Association[Any]]], ObservedCondition]
    is_order: bool = False


def conditions_of(row: TestRow) -> list[ObservedCondition]:
    """The strongest of each kind, strongest first."""
    if len(row.assessment.flakes) < LEAST_FLAKES:
        return []
    everywhere, affected = _results(row)
    searches = [
        each
        for each in (*_order(row, affected), _beside(row, affected), _hours(affected),
                     *_parameters(affected), _environments(everywhere))
        if each.counts
    ]  # fmt: skip
    weights = [
        _ORDER_SHARE / (1 - _ORDER_SHARE) * max(len(searches) - 1, 1) if each.is_order else 1
        for each in searches
    ]
    found: dict[Kind, ObservedCondition] = {}
    for search, weight in zip(searches, weights, strict=True):
        if best := strongest(search.counts, search.results, FALSE_ALARMS * weight / sum(weights)):
            condition = search.describe(best)
            if condition.kind not in found or condition.chance < found[condition.kind].chance:
                found[condition.kind] = condition
    return sorted(found.values(), key=lambda each: each.chance)


def _results(row: TestRow) -> tuple[list[_Observation], list[_Observation]]:
    """Its flakes and passes in all environments, and in those where it flakes."""
    history, assessment = row.history, row.assessment
    flakes = {flake.execution.key for flake in assessment.flakes}
    flaky_in = {each.environment for each in assessment.affected}
    everywhere: list[_Observation] = []
    affected: list[_Observation] = []
    for place, marks in history.grid.rows(row.key):
        executions = [
            each
            for each, mark in zip(place.executions, marks, strict=True)
            if mark == PASSED or each.key in flakes
        ][-MOST_RESULTS:]
        everywhere += [_Observation(each.key in flakes, each, None) for each in executions]
        if place.environment in flaky_in:
            placement = history.schedules.of(executions, row.key)
            affected += map(
                _Observation, (each.key in flakes for each in executions), executions, placement
            )
    return everywhere, affected


def _order(row: TestRow, seen: list[_Observation]) -> Iterator[_Search]:
    if len({id(each.placement.queue) for each in seen if each.placement}) < 2:
        return
    orders = Counter(
        (each.failed, earlier)
        for each in seen
        if each.placement and (earlier := each.placement.earlier) is not None
    )
    if len({earlier for _, earlier in orders}) < 2:
        return
    anywhere: CandidateCounts[int] = CandidateCounts()
    last: CandidateCounts[int] = CandidateCounts()
    for (failed, earlier), times in orders.items():
        anywhere.add(failed, earlier, times)
        last.add(failed, earlier[-1:], times)

    def naming(kind: Kind, phrase: str) -> Callable[[list[Association[int]]], ObservedCondition]:
        def describe(tied: list[Association[int]]) -> ObservedCondition:
            # Of tests that always come together, the nearest is the likeliest culprit.
            latest = next((earlier for failed, earlier in reversed(orders) if failed), ())
            nearness = {test: index for index, test in enumerate(latest)}
            best = max(tied, key=lambda each: (nearness.get(each.candidate, -1), each.candidate))
            return _about_test(row, kind, phrase, best, len(tied))

        return describe

    counts, (passes, failures) = anywhere.varying(), anywhere.results
    yield _Search(counts, anywhere.results, naming("after", "after {}"), is_order=True)
    yield _Search(last.varying(), last.results, naming("after", "right after {}"))
    lacking = {
        test: (failures - failed, passes - passed) for test, (failed, passed) in counts.items()
    }
    yield _Search(lacking, anywhere.results, naming("without", "unless {} ran before it"))


def _beside(row: TestRow, seen: list[_Observation]) -> _Search:
    # A failure often lasts longer than a pass, and would meet more tests for that alone.
    passes = [each.placement.duration_ms for each in seen if each.placement and not each.failed]
    length = round(median(passes)) if passes else 0
    tally: CandidateCounts[int] = CandidateCounts()
    for failed, _, placement in seen:
        if placement and (others := placement.beside(length)) is not None:
            tally.add(failed, others)
    return _Search(
        tally.varying(),
        tally.results,
        lambda tied: _about_test(row, "beside", "while {} runs", min(tied), len(tied)),
    )


def _about_test(
    row: TestRow, kind: Kind, phrase: str, best: Association[int], tied: int
) -> ObservedCondition:
    test = row.history.tests[best.candidate]
    name = f"`{test.title}`" + (
        f" (or one of {tied - 1:,} more that always go with it)" if tied > 1 else ""
    )
    return _condition(kind, test.title, best, phrase.replace("{}", name), test)


def _by_run(
    seen: Iterable[tuple[_Observation, Value]], held_by: Callable[[Value], list[Any]]
) -> CandidateCounts[Any]:
    """Results of one run that share their circumstances may fail together, so they count once."""
    once = dict.fromkeys((each.failed, value, each.execution.run.key) for each, value in seen)
    tally: CandidateCounts[Any] = CandidateCounts()
    for (failed, value), times in Counter((failed, value) for failed, value, _ in once).items():
        tally.add(failed, held_by(value), times)
    return tally


def _hours(seen: list[_Observation]) -> _Search:
    times = (
        (each, (each.placement and each.placement.started_at) or each.execution.run.started_at)
        for each in seen
    )
    tally = _by_run(
        ((each, time // HOUR % 24) for each, time in times if time),
        lambda hour: [(span, (hour - back) % 24) for span in _HOUR_SPANS for back in range(span)],
    )

    def describe(tied: list[Association[tuple[int, int]]]) -> ObservedCondition:
        span, start = (best := min(tied)).candidate
        first, last = f"{start:02}:00", f"{(start + span) % 24:02}:00"
        return _condition("hour", f"{first}-{last}", best, f"between {first} and {last} UTC")

    return _Search(tally.varying(), tally.results, describe)


def _parameters(seen: list[_Observation]) -> Iterator[_Search]:
    by_name: dict[str, list[tuple[_Observation, tuple[str, ...]]]] = defaultdict(list)
    for each in seen:
        stated = each.placement.parameters if each.placement else {}
        for name, value in stated.items():
            parallel = name == "workers" and value not in ("0", "1")
            by_name[name].append((each, (value, "2 or more") if parallel else (value,)))
    for name, values in sorted(by_name.items()):
        tally = _by_run(values, list)
        yield _Search(tally.varying(), tally.results, partial(_about_parameter, name))


def _about_parameter(name: str, tied: list[Association[str]]) -> ObservedCondition:
    value = (best := min(tied)).candidate
    if name == "workers":
        noun = "worker" if value == "1" else "workers"
        return _condition("workers", value, best, f"with {value} {noun}")
    if name == "shard":
        return _condition("shard", value, best, f"in shard {value}")
    phrase = f"with {name.replace('_', ' ')} {value}"
    return _condition("seed", value if name == "seed" else f"{name}={value}", best, phrase)


def _condition(
    kind: Kind, value: str, best: Association[Any], phrase: str, test: Test | None = None
) -> ObservedCondition:
    return ObservedCondition(kind, value, best.present, best.absent, best.chance, phrase, test)


def _environments(seen: list[_Observation]) -> _Search:
    tally: CandidateCounts[tuple[str, str]] = CandidateCounts()
    for (failed, environment), times in Counter(
        (each.failed, each.execution.environment) for each in seen
    ).items():
        tally.add(failed, environment.pairs.items(), times)

    def describe(tied: list[Association[tuple[str, str]]]) -> ObservedCondition:
        key, value = (best := min(tied)).candidate
        place = value if key in ("project", "browser", "os", "os_name") else f"{key}={value}"
        return _condition("env", f"{key}={value}", best, f"on {place}")

    return _Search(tally.varying(), tally.results, describe)
