"""Go's subtests in gotestsum's JUnit report, which lists each one and its parents as cases."""

import re
from collections import Counter, defaultdict

from flaketui.model import Attempt, Result

_PROGRESS = re.compile(r"=== (?:RUN|PAUSE|CONT|NAME) +(\S+)|--- FAIL: (\S+) \([\d.]+s\)")


def with_parents_cleared(results: list[Result]) -> list[Result]:
    """A test that failed only because a subtest did is not a second failure."""
    parents = {
        result.test.title[: slash.start()]
        for result in results
        if result.outcome in ("failed", "flaky") and result.test.runner == "go"
        for slash in re.finditer("/", result.test.title)
    }
    return [_cleared(each) if each.test.title in parents else each for each in results]


def _cleared(parent: Result) -> Result:
    own = [each for each in parent.attempts if not _has_no_error(each, parent.test.title)]
    if len(own) == len(parent.attempts):
        return parent
    last = parent.attempts[-1]
    if _has_no_error(last, parent.test.title):
        own.append(Attempt("passed", last.duration_ms))
    return Result.of(parent.test, parent.environment, own, slot=parent.slot)


def _has_no_error(attempt: Attempt, title: str) -> bool:
    """Its output is only Go's lines for its start and its end. A timeout leaves out the end."""
    lines = [_PROGRESS.fullmatch(each.strip()) for each in (attempt.message or "").splitlines()]
    return (
        attempt.status == "failed"
        and all(line and title in line.groups() for line in lines)
        and any(line and line[2] for line in lines)
    )


def without_passes_of_reruns(results: list[Result]) -> list[Result]:
    """`--rerun-fails` runs a test once for each failed subtest. Only its first pass is kept."""
    if results[0].test.runner != "go":
        return results
    times: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        times[_function_of(result)][result.test.title] += 1
    failed = {_function_of(each) for each in results if each.outcome == "failed"}
    # -count repeats the functions that passed too, and all the subtests of one equally often.
    if any(times[function][function] > 1 for function in times.keys() - failed):
        return results
    rerun = {function for function in failed if len(set(times[function].values())) > 1}
    kept, passed = [], set()
    for result in results:
        if result.outcome == "passed" and _function_of(result) in rerun:
            if result.test.title in passed:
                continue
            passed.add(result.test.title)
        kept.append(result)
    return kept


def _function_of(result: Result) -> str:
    return result.test.title.partition("/")[0]
