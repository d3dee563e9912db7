"""Chooses the passing results whose traces can explain a failure.

With `trace: 'on'` every test has a trace, and reading them all would make an import take minutes.
"""

from collections import defaultdict
from collections.abc import Sequence

from flaketui.model import Environment, Result, Test

_MOST_REPEATS = 2
_MOST_NEIGHBOURS = 6
_MOST_FLAKES = 20
"""With more flakes than this in one report, the neighbours of the later ones are not read."""


def worth_comparing(results: Sequence[Result], failing: Sequence[int]) -> list[int]:
    """The indexes of a failing test's passing repeats, and of the tests that ran beside a flake or
    just before it, since those may have changed its data."""
    if not failing:
        return []
    traced = [
        index
        for index, each in enumerate(results)
        if each.outcome == "passed" and any(attempt.trace for attempt in each.detail)
    ]
    repeats: dict[tuple[Test, Environment], list[int]] = defaultdict(list)
    for index in traced:
        repeats[results[index].test, results[index].environment].append(index)
    chosen, flakes = set(), []
    for result in (results[index] for index in failing):
        passes = repeats[result.test, result.environment]
        chosen.update(passes[:_MOST_REPEATS])
        if passes or result.outcome == "flaky":
            flakes.append(result)
    spans = {index: span for index in traced if (span := _span(results[index]))}
    for _, end in filter(None, map(_span, flakes[:_MOST_FLAKES])):
        begun = [index for index, (start, _) in spans.items() if start < end]
        chosen.update(sorted(begun, key=lambda index: spans[index][1])[-_MOST_NEIGHBOURS:])
    return sorted(chosen)


def _span(result: Result) -> tuple[int, int] | None:
    """When its first attempt began and ended."""
    start = result.slot and result.slot.started_at
    return (start, start + (result.attempts[0].duration_ms or 0)) if start else None
