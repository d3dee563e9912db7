"""Gives each result of a report a unique name that is the same in every run."""

from collections import Counter

from flaketui.identity.names import NamedBrowser, browser_of, may_change, steady
from flaketui.model import Environment, Result, Test
from flaketui.platforms import system_in
from flaketui.readers.values import browser_named

# With these a repeated name is the same test executed again (--repeat-each, -count).
_REPEATS_TESTS = {"playwright", "go"}


def distinct(results: list[Result]) -> list[Result]:
    """Numbers repeated names, and masks the parts of names that vary between runs. It keeps the
    order. Every reader calls it last, after joining retries."""
    if namesakes := _has_namesakes(results):
        results = _with_repeats(results)
    tests = [each.test for each in results]
    if may_change({each.file for each in tests}) or may_change([each.title for each in tests]):
        results, namesakes = list(map(_steadied, results)), True
    return _numbered(results) if namesakes and _has_namesakes(results) else results


def repeats_a_test(results: list[Result]) -> bool:
    return len({each.test.test_id for each in results}) < len(results)


def in_browser(environment: Environment, browser: NamedBrowser) -> Environment:
    project, engine = browser_named(browser.name)
    return environment._replace(
        project=environment.project or project,
        browser=environment.browser or engine,
        os=environment.os or system_in(browser.system),
    )


def _has_namesakes(results: list[Result]) -> bool:
    if not repeats_a_test(results):
        return False
    return len({(e.test.test_id, e.environment, e.repeat) for e in results}) < len(results)


def _steadied(result: Result) -> Result:
    test, environment = result.test, result.environment
    if (steadier := steady(test)) is test:
        return result
    if browser := browser_of(test.file, test.title):
        environment = in_browser(environment, browser)
    return result._replace(test=steadier, environment=environment)


def _with_repeats(results: list[Result]) -> list[Result]:
    """Two tests of one name on different lines are not repeats."""
    seen: Counter[tuple[str, int | None, Environment]] = Counter()
    counted = []
    for result in results:
        if result.test.runner in _REPEATS_TESTS:
            name = result.test.test_id, result.test.line, result.environment
            if seen[name] != result.repeat:
                result = result._replace(repeat=seen[name])
            seen[name] += 1
        counted.append(result)
    return counted


def _numbered(results: list[Result]) -> list[Result]:
    real_names = {each.test.test_id for each in results}
    seen: set[tuple[str, Environment, int]] = set()
    # By title, because redaction can leave two ids with one title.
    numbers: Counter[tuple[str, str, Environment, int]] = Counter()
    numbered = list(results)
    # Files with the same name finish in any order, so sort by path to keep the numbers stable.
    for at in sorted(range(len(results)), key=lambda at: results[at].test.path or ""):
        test, environment, repeat = results[at].test, results[at].environment, results[at].repeat
        if (test.test_id, environment, repeat) not in seen:
            seen.add((test.test_id, environment, repeat))
            continue
        name, test_id = (test.file, test.title, environment, repeat), test.test_id
        while test_id in real_names:
            numbers[name] += 1
            title = f"{test.title} #{numbers[name] + 1}"
            test_id = Test.named(test.file, title).test_id
        numbered[at] = results[at]._replace(test=test._replace(test_id=test_id, title=title))
    return numbered
