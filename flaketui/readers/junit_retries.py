"""What a name means when it comes twice in one <testsuite>.

It is a retry only from a runner that is known to write retries so, and only while nothing in the
suite shows that different tests share names. Otherwise the entries stay apart, so that a guess
never clears a failure.
"""

import re
from collections import defaultdict

from flaketui.model import Result
from flaketui.readers.junit_browsers import is_webdriverio
from flaketui.readers.junit_elements import Suite
from flaketui.readers.values import UNLOADED

_WRITES_EACH_ATTEMPT = {"gradle", "go", "xctest"}
_JVM_CLASS = re.compile(r"(?:\w+\.)+[A-Z][\w$]*")
# JUnit 5's default names for invocations leave out the method, and Xcode's template runs
# testLaunch once for each UI configuration.
_SHARED_BY_DESIGN = re.compile(r"\[\d+\]|repetition \d+ of \d+$|testLaunch\b")


def with_retries_joined(suite: Suite, results: list[Result]) -> list[Result]:
    """Joins each test's retries into one result, at the position of its first attempt."""
    indexes: dict[str, list[int]] = defaultdict(list)
    for at, result in enumerate(results):
        indexes[result.test.test_id].append(at)
    repeated = {each[0]: [results[at] for at in each] for each in indexes.values() if len(each) > 1}
    if not repeated:
        return results
    if suite.cases[0].get("classname") == UNLOADED:
        return results[:1]  # jest-junit repeats the error as a failure, often with only "{}"
    if is_webdriverio(suite):
        joined = {at: _webdriverio_retries(each) for at, each in repeated.items()}
    elif results[0].test.runner == "pytest":
        # pytest leaves reruns out of its count, so a full count means that it ran a test twice.
        counted = suite.attributes.get("tests") == str(len(results))
        joined = {at: _pytest_reruns(each, counted) for at, each in repeated.items()}
    else:
        collide = any(map(_shows_shared_names, repeated.values()))
        joined = {at: None if collide else _retries(suite, each) for at, each in repeated.items()}
    settled: list[Result | None] = list(results)
    for first, retried in joined.items():
        if retried:
            for at in indexes[retried.test.test_id]:
                settled[at] = retried if at == first else None
    return list(filter(None, settled))


def _shows_shared_names(entries: list[Result]) -> bool:
    """Whether the entries must be different tests with one name: no runner retries a test that
    passed, or writes retries in two ways at once."""
    if entries[0].test.runner == "go":
        # Go's names are unique, so this is -count. gotestsum repeats a parent for each subtest.
        return "/" not in entries[0].test.title and all(e.outcome == "passed" for e in entries)
    return any(each.outcome == "passed" for each in entries[:-1]) or any(
        len(each.attempts) > 1 for each in entries
    )


def _retries(suite: Suite, entries: list[Result]) -> Result | None:
    test, earlier = entries[0].test, {each.outcome for each in entries[:-1]}
    if (
        "passed" in earlier
        or all(each.outcome == "skipped" for each in entries)
        or len({(each.test.path, each.test.line) for each in entries}) > 1
        or _SHARED_BY_DESIGN.match(test.title)
    ):
        return None
    known = (
        test.runner in _WRITES_EACH_ATTEMPT
        # TestNG writes a retried attempt as a skip. A failure before a pass is two rows of data.
        or (earlier == {"skipped"} and suite.name and _JVM_CLASS.fullmatch(test.file))
        # Python's runners name a test by its class and function, which one line makes unique.
        or (test.line and (test.path or test.file).endswith(".py"))
    )
    attempts = [attempt for each in entries for attempt in each.attempts]
    return (
        Result.of(test, entries[0].environment, attempts, slot=entries[0].slot) if known else None
    )


def _webdriverio_retries(entries: list[Result]) -> Result | None:
    """WebdriverIO writes an attempt that failed and was retried as a skip."""
    *earlier, last = entries
    if last.outcome == "skipped" or any(each.outcome != "skipped" for each in earlier):
        return None
    retried = [each.attempts[0]._replace(status="failed", raw_status="rerun") for each in earlier]
    return Result.of(last.test, last.environment, [*retried, *last.attempts])


def _pytest_reruns(entries: list[Result], all_counted: bool) -> Result | None:
    """pytest-rerunfailures writes a failed attempt as a bare case, which looks like a pass."""
    attempts = [attempt for result in entries for attempt in result.attempts]
    last = attempts.pop()
    if attempts[-1].message and (last.message or "").startswith("failed on teardown"):
        # A test that fails, and then fails to clean up, is written twice.
        failure = attempts.pop()
        last = failure._replace(status="failed", message=f"{failure.message}\n\n{last.message}")
    if attempts and (all_counted or any(each.status != "passed" for each in attempts)):
        return None
    reruns = [each._replace(status="failed", raw_status="rerun") for each in attempts]
    return Result.of(entries[0].test, entries[0].environment, [*reruns, last])
