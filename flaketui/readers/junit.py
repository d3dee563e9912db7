"""JUnit XML. Its producers disagree most on what a repeated test name means."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import chain, repeat
from operator import attrgetter
from typing import Any, BinaryIO

from flaketui.identity.names import browser_of
from flaketui.model import Environment, Pairs, Report, Result, RunMetadata, Slot, as_result
from flaketui.platforms import browser_in, system_in
from flaketui.readers import junit_browsers, junit_elements, junit_go
from flaketui.readers.junit_attempts import attempts_of, message_of
from flaketui.readers.junit_elements import SEED_NAMES, CaseElement, Suite
from flaketui.readers.junit_names import runner_of, suite_path, tests_of
from flaketui.readers.junit_retries import with_retries_joined
from flaketui.readers.namesakes import distinct, in_browser, repeats_a_test
from flaketui.readers.values import duration, durations_in_seconds, report_time, system_of
from flaketui.readers.xml_stream import restore, root_element
from flaketui.redaction import clean_name

# These list their tests by file or by outcome, whatever order they ran in.
_SORTS_ITS_TESTS = {"playwright", "jest", "vitest", "go"}

_ONLY_THE_LAST_ATTEMPT = (
    "{}'s JUnit report keeps only a test's last attempt. Turn retries off and run a failed job "
    "again instead: red and green on one commit proves a flake."
)
_RETRY_ADVICE = {
    "playwright": "Playwright's JUnit report shows a pass on retry as a plain pass. Import its "
    "JSON report (--reporter=json), or set includeRetries: true on the junit reporter.",
    **{runner.lower(): _ONLY_THE_LAST_ATTEMPT.format(runner) for runner in ("RSpec", "Cucumber")},
    **{
        runner.lower(): f"{runner}'s JUnit report shows a pass on retry as a plain pass. Import "
        f"its JSON report ({flags})."
        for runner, flags in (
            ("Jest", "--json --outputFile=FILE"),
            ("Vitest", "--reporter=json --outputFile=FILE"),
            ("Mocha", "--reporter json --reporter-option output=FILE"),
        )
    },
}
_STATE_ATTRIBUTES = frozenset(("status", "result", "ignored", "flaky", "expected-failure"))
_STRESS_ITERATION = re.compile(r"@stress-(\d{1,9})$")
# These stamp a suite as they write it.
_DATED_AT_THE_END = ("TestCafe Tests", "Testem Tests")
_browser_in = lru_cache(maxsize=2**10)(browser_in)


@lru_cache(maxsize=2**10)
def _start(stamp: str | None) -> int | None:
    return report_time(stamp)[0]


def recognises(head: str) -> bool:
    root = root_element(head) or ""
    return root.lower() in ("testsuites", "testsuite") or root == "testrun"


def first_test(head: str) -> str | None:
    case = re.search(r"<testcase\b[^>]*", head)
    if not case:
        return None
    names = re.findall(r"""name=(?:"[^"]*"|'[^']*')""", case[0])
    project = re.search(r'hostname="([^"]*)"', head[: case.start()])
    return f"{sorted(names)} {browser_in(project[1]) if project else None}"


def read(stream: BinaryIO, keep_output: bool) -> Report:
    suites = junit_elements.parse(stream, keep_output)
    found: list[tuple[Suite, list[Result]]] = []
    file = ""
    for suite in suites:
        if suite.name == "Root Suite":  # Cypress names the file only here
            file = suite.attributes.get("file", "")
        if suite.cases:
            found.append((suite, _results(suite, suite.inherited("file") or file)))
    results = list(chain.from_iterable(own for _, own in found))
    if repeats := repeats_a_test(results):
        found = [
            (suite, with_retries_joined(suite, junit_go.without_passes_of_reruns(own)))
            for suite, own in found
        ]
    if any(own[0].test.runner == "go" for _, own in found):
        found = [(suite, junit_go.with_parents_cleared(own)) for suite, own in found]
        results = list(chain.from_iterable(own for _, own in found))
    results = distinct(_with_suites_as_projects(found) if repeats else results)

    runner = results[0].test.runner if results else None
    has_retries = any(
        note.tag.startswith(("flaky", "rerun"))
        for suite in suites
        for case in suite.details.values()
        for note in case.notes
    )
    started_at, span, warning = _time_span(suites, results)
    playwright_format = "playwright-junit-retries" if has_retries else "playwright-junit"
    return Report(
        format=playwright_format if runner == "playwright" else "junit",
        runner=runner,
        results=results,
        metadata=RunMetadata(started_at=started_at),
        duration_ms=span,
        host=found[0][0].inherited("hostname") if found and runner != "playwright" else None,
        error=message_of([note for suite in suites for note in suite.notes]),
        in_order=runner not in _SORTS_ITS_TESTS and _is_in_document_order(suites),
        parameters=_parameters(suites),
        retry_advice=None if has_retries else _RETRY_ADVICE.get(runner or ""),
        warnings=(warning,) if warning else (),
    )


def _results(suite: Suite, suite_file: str) -> list[Result]:
    runner = runner_of(suite)
    environment = _environment(suite, runner)
    path = suite_path(suite)
    names = set[str]().union(*suite.cases)

    def column(name: str, default: Any = None) -> list[Any]:
        """Cases come by the million, and a column at a time keeps their loops in C."""
        if name not in names:
            return [default] * len(suite.cases)
        return list(map(dict.get, suite.cases, repeat(name), repeat(default)))

    titles = column("name", "")
    if environment.project:  # Playwright's includeProjectInTestName
        titles = [each.removeprefix(f"[{environment.project}] ") for each in titles]
    files, classnames = column("file", suite_file), column("classname", "")
    if junit_browsers.is_webdriverio(suite):
        classnames = junit_browsers.without_capabilities(suite, classnames)
    # nextest's --stress-count writes a suite for each iteration.
    stress = _STRESS_ITERATION.search(suite.name)
    iteration = int(stress[1]) if stress else 0
    tests = tests_of(runner, path, files, classnames, titles, column("line", ""))
    fields = zip(
        tests, repeat(environment), repeat("passed"), durations_in_seconds(column("time")),
        repeat(()), repeat(iteration), repeat(None), strict=False,
    )  # fmt: skip
    results = list(map(as_result, fields))
    details = suite.details
    if runner == "testcafe" or not _STATE_ATTRIBUTES.isdisjoint(names):
        details = {at: details.get(at) or CaseElement(case) for at, case in enumerate(suite.cases)}
    for at, detail in details.items():
        attempts = attempts_of(detail, suite, runner)
        results[at] = Result.of(results[at].test, environment, attempts, repeat=iteration)
    if "timestamp" in names:
        starts = (_start(case.get("timestamp")) for case in suite.cases)
        return [
            result._replace(slot=Slot(started_at=start)) if start else result
            for result, start in zip(results, starts, strict=True)
        ]
    return results


def _environment(suite: Suite, runner: str | None) -> Environment:
    project = suite.attributes.get("hostname") if runner == "playwright" else None
    project = clean_name(restore(project or "")) or None
    browser = project or suite.inherited("browser") or suite.inherited("browsername")
    system, own_name = system_of(suite.inherited("os.name"))
    system = system or system_in(suite.inherited("go.version"))
    environment = Environment(project, _browser_in(browser), system, own_name)
    environment = junit_browsers.with_browser_or_device(environment, suite)
    # Karma names its suite for the browser.
    named = browser_of(suite.name)
    return in_browser(environment, named) if named else environment


def _with_suites_as_projects(found: list[tuple[Suite, list[Result]]]) -> list[Result]:
    """One test under several suites: each suite is a browser, a device or the like."""
    projects = [(clean_name(restore(suite_path(suite))), own) for suite, own in found]
    seen: dict[tuple[str, Environment, int], set[str]] = defaultdict(set)
    for project, own in projects:
        for result in own:
            seen[result.test.test_id, result.environment, result.repeat].add(project)
    placed = []
    for project, own in projects:
        for result in own:
            where = result.environment
            if len(seen[result.test.test_id, where, result.repeat]) > 1:
                browser = where.browser or _browser_in(project)
                result = result._replace(
                    environment=where._replace(project=project, browser=browser)
                )
            placed.append(result)
    return placed


def _is_in_document_order(suites: list[Suite]) -> bool:
    """A suite's own cases are listed before those of the suites inside it, wherever they stood."""
    return not any(suite.parent and suite.parent.cases for suite in suites)


def _parameters(suites: list[Suite]) -> Pairs:
    seeds = (
        holder.get(name)
        for suite in suites[:2]
        for holder in (suite.attributes, suite.properties)
        for name in SEED_NAMES
    )
    seed = next(filter(None, seeds), None)
    return (("seed", clean_name(restore(seed))),) if seed else ()


def _time_span(
    suites: list[Suite], results: list[Result]
) -> tuple[int | None, int | None, str | None]:
    """The start, the length, and why there is no start."""
    stamps = dict.fromkeys(suite.attributes.get("timestamp") for suite in suites)
    readings = [report_time(stamp) for stamp in stamps]
    if not any(time for time, _ in readings):
        # Converters from Xcode's results date only the cases.
        stamps = dict.fromkeys(case.get("timestamp") for suite in suites for case in suite.cases)
        readings += map(report_time, stamps)
    times = [time for time, _ in readings if time is not None]
    span = duration(suites[0].attributes.get("time"), 1000)
    if span is None:
        span = sum(filter(None, map(attrgetter("duration_ms"), results)))
    if not times:
        return None, span, next((problem for _, problem in readings if problem), None)
    if suites[0].name.startswith(_DATED_AT_THE_END):
        return max(times) - span, span, None
    return min(times), max(span, max(times) - min(times)), None
