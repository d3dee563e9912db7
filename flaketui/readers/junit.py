"""JUnit XML. Its producers disagree most on what a repeated test name means."""

import re
from collections import defaultdict
from functools import lru_cache, partial
from itertools import chain
from typing import BinaryIO, NamedTuple

from flaketui.model import (
    Environment,
    Report,
    Result,
    RunMetadata,
    as_result,
    browser_in,
    system_in,
)
from flaketui.readers import junit_elements
from flaketui.readers.junit_attempts import attempts_of
from flaketui.readers.junit_elements import Case, Suite
from flaketui.readers.junit_names import runner_of, suite_path, test_of
from flaketui.readers.namesakes import numbered
from flaketui.readers.values import duration, report_time
from flaketui.readers.xml_stream import restore, root_element
from flaketui.redaction import clean_name

# These never write a retry as a second <testcase>.
_NEVER_REPEATS_RETRIES = {"playwright", "jest", "vitest", "mocha", "phpunit", "rspec", "nextest"}

_ONLY_THE_LAST_ATTEMPT = (
    "{}'s JUnit report keeps only a test's last attempt. Turn retries off and run a failed job "
    "again instead: red and green on one commit proves a flake."
)
_RETRY_ADVICE = {
    "playwright": "Playwright's JUnit report shows a pass on retry as a plain pass. Import its "
    "JSON report (--reporter=json), or set includeRetries: true on the junit reporter.",
    **{
        runner.lower(): _ONLY_THE_LAST_ATTEMPT.format(runner)
        for runner in ("Jest", "Vitest", "Mocha", "RSpec", "Cucumber")
    },
}
_STATE_ATTRIBUTES = frozenset(("status", "result", "ignored"))
_milliseconds = lru_cache(maxsize=2**14)(partial(duration, unit_ms=1000))


class _Entry(NamedTuple):
    """One <testcase>, before repeated names are settled."""

    result: Result
    suite: Suite


def recognises(head: str) -> bool:
    root = root_element(head) or ""
    return root.lower() in ("testsuites", "testsuite") or root == "testrun"


def opening(head: str) -> str | None:
    case = re.search(r"<testcase\b[^>]*", head)
    if not case:
        return None
    names = re.findall(r"""name=(?:"[^"]*"|'[^']*')""", case[0])
    project = re.search(r'hostname="([^"]*)"', head[: case.start()])
    return f"{sorted(names)} {browser_in(project[1]) if project else None}"


def read(stream: BinaryIO) -> Report:
    suites = junit_elements.parse(stream)
    results: list[Result] = []
    homes: list[Suite] = []
    file = ""
    for suite in suites:
        if suite.name == "Root Suite":  # Cypress names the file only here
            file = suite.attributes.get("file", "")
        if suite.cases:
            results += _results(suite, suite.inherited("file") or file)
            homes += [suite] * len(suite.cases)
    if len({result[0][0] for result in results}) < len(results):
        results = _settle_repeats(list(map(_Entry, results, homes)))

    runner = results[0].test.runner if results else None
    has_retries = any(
        note.tag.startswith(("flaky", "rerun"))
        for suite in suites
        for case in suite.details.values()
        for note in case.notes
    )
    started_at, span, warning = _time_span(suites, results)
    return Report(
        format=f"playwright-junit{'-retries' * has_retries}" if runner == "playwright" else "junit",
        runner=runner,
        results=results,
        metadata=RunMetadata(started_at=started_at),
        duration_ms=span,
        host=homes[0].inherited("hostname") if homes and runner != "playwright" else None,
        retry_advice=None if has_retries else _RETRY_ADVICE.get(runner or ""),
        warnings=(warning,) if warning else (),
    )


def _results(suite: Suite, suite_file: str) -> list[Result]:
    runner = runner_of(suite)
    environment = _environment(suite, runner)
    path = suite_path(suite)
    # Playwright's includeProjectInTestName.
    prefix = f"[{environment.project}] " if environment.project else ""
    results = [
        as_result((
            test_of(runner, path, case.get("file", suite_file), case.get("classname", ""),
                    case.get("name", "").removeprefix(prefix), case.get("line")),
            environment, "passed", _milliseconds(case.get("time")), (), 0, None,
        ))
        for case in suite.cases
    ]  # fmt: skip
    details = suite.details
    if not _STATE_ATTRIBUTES.isdisjoint(chain.from_iterable(suite.cases)):
        details = {at: details.get(at) or Case(case, [], []) for at, case in enumerate(suite.cases)}
    for at, detail in details.items():
        results[at] = Result.of(results[at].test, environment, attempts_of(detail, runner))
    return results


def _environment(suite: Suite, runner: str | None) -> Environment:
    project = suite.attributes.get("hostname") if runner == "playwright" else None
    project = clean_name(restore(project or "")) or None
    browser = project or suite.inherited("browser") or suite.inherited("browsername")
    system = suite.inherited("os.name") or suite.inherited("go.version")
    return Environment(project, browser_in(browser), system_in(system))


def _settle_repeats(entries: list[_Entry]) -> list[Result]:
    by_name: dict[tuple[str, Environment], list[_Entry]] = defaultdict(list)
    for entry in entries:
        by_name[entry.result.test.test_id, entry.result.environment].append(entry)
    results = []
    for namesakes in by_name.values():
        if len(namesakes) == 1:
            results.append(namesakes[0].result)
            continue
        by_suite: dict[str, list[_Entry]] = defaultdict(list)
        for entry in namesakes:
            by_suite[clean_name(restore(suite_path(entry.suite)))].append(entry)
        for path, group in by_suite.items():
            settled = numbered(_join_retries(group))
            if len(by_suite) > 1:
                # One test under several suites: each suite is a browser, a device or the like.
                where = group[0].result.environment
                where = Environment(path, where.browser or browser_in(path), where.os)
                settled = [result._replace(environment=where) for result in settled]
            results += settled
    return results


def _join_retries(entries: list[_Entry]) -> list[Result]:
    results = [entry.result for entry in entries]
    test, environment = results[0][:2]
    if test.runner == "pytest":
        by_session: dict[int, list[Result]] = defaultdict(list)
        for entry in entries:
            by_session[id(entry.suite)].append(entry.result)
        return [_pytest_reruns(session) for session in by_session.values()]
    # A runner retries only after a failure (TestNG writes it as a skip), and on the same machine.
    retried = (
        test.runner not in _NEVER_REPEATS_RETRIES
        and all(result.outcome in ("failed", "skipped") for result in results[:-1])
        and any(result.outcome != "skipped" for result in results)
        and len({entry.suite.attributes.get("hostname") for entry in entries}) == 1
        and len({result.test.line for result in results}) == 1
    )
    if not retried:
        return results
    return [Result.of(test, environment, [each for result in results for each in result.attempts])]


def _pytest_reruns(results: list[Result]) -> Result:
    """pytest's ids are unique, and pytest-rerunfailures writes a failed attempt as a bare case."""
    attempts = [attempt for result in results for attempt in result.attempts]
    last = attempts.pop()
    if attempts and attempts[-1].message and (last.message or "").startswith("failed on teardown"):
        # A test that fails, and then fails to clean up, is written twice.
        failure = attempts.pop()
        last = failure._replace(status="failed", message=f"{failure.message}\n\n{last.message}")
    reruns = [
        attempt._replace(status="failed", raw_status="rerun")
        if attempt.status == "passed"
        else attempt
        for attempt in attempts
    ]
    return Result.of(results[0].test, results[0].environment, [*reruns, last])


def _time_span(
    suites: list[Suite], results: list[Result]
) -> tuple[int | None, int | None, str | None]:
    """The start, the length, and why there is no start."""
    stamps = dict.fromkeys(suite.attributes.get("timestamp") for suite in suites)
    readings = [report_time(stamp) for stamp in stamps]
    times = [time for time, _ in readings if time is not None]
    span = duration(suites[0].attributes.get("time"), 1000)
    if span is None:
        span = sum(result.duration_ms or 0 for result in results)
    if not times:
        return None, span, next((problem for _, problem in readings if problem), None)
    return min(times), max(span, max(times) - min(times)), None
