"""Which runner wrote a JUnit suite, and which test each of its cases is."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat

from flaketui.model import Test
from flaketui.readers.junit_elements import Suite
from flaketui.readers.values import ABSOLUTE, SOURCE_FILE, line_number, slashed
from flaketui.readers.xml_stream import name_in, restore
from flaketui.text import TITLE_SEPARATOR

_ROOT_NAMES = {
    "pytest tests": "pytest",
    "jest tests": "jest",
    "vitest tests": "vitest",
    "mocha tests": "mocha",
    "nextest-run": "nextest",
    "rspec": "rspec",
    "cucumber": "cucumber",
}
# Gradle does not name itself in its reports, but always writes these attributes in this order.
_GRADLE_ATTRIBUTES = (
    "name", "tests", "skipped", "failures", "errors", "timestamp", "hostname", "time"
)  # fmt: skip
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_ENGINE = re.compile(r"chromium|firefox|webkit|(mobile|desktop|google) (chrome|safari)", re.I)


def runner_of(suite: Suite) -> str | None:
    root = suite.lineage()[-1]
    first = suite.cases[0]
    if suite.name == "pytest":
        return "pytest"
    if root.name.lower() in _ROOT_NAMES:
        return _ROOT_NAMES[root.name.lower()]
    if _ENGINE.fullmatch(suite.attributes.get("hostname", "")) or (
        _SCRIPT.search(suite.name)
        and suite.name == first.get("classname")
        and (
            "id" in root.attributes
            or any(TITLE_SEPARATOR in case.get("name", "") for case in suite.cases)
        )
    ):
        return "playwright"
    if any(each.name.startswith("TestCafe Tests") for each in suite.lineage()):
        return "testcafe"
    if root.name in ("All tests", "Selected tests") or root.name.endswith(".xctest"):
        return "xctest"
    if "go.version" in suite.properties:
        return "go"
    if "assertions" in first and ("class" in first or first.get("file", "").endswith("phpt")):
        return "phpunit"
    if "sun.java.command" in suite.properties or any(
        "surefire" in value for value in suite.attributes.values()
    ):
        return "maven"
    if tuple(suite.attributes) == _GRADLE_ATTRIBUTES or (
        suite.parent is None and any(case.get("name", "").endswith("()") for case in suite.cases)
    ):
        return "gradle"
    return None


def suite_path(suite: Suite) -> str:
    """The names of the suites around a case. A <testsuites> name is the run's, and left out."""
    lineage = suite.lineage()
    return TITLE_SEPARATOR.join(
        each.name for each in reversed(lineage[:-1] or lineage) if each.name
    )


class _SuiteCache:
    """The tests that each suite listed last time.

    A suite seldom changes between runs, and comparing all its names at once is several times
    faster than looking up each test.
    """

    MAX_TESTS = 2**16

    def __init__(self) -> None:
        self._suites: dict[tuple[str | None, str], tuple[list[str], tuple[Test, ...]]] = {}
        self._tests_added = 0

    def tests_of(
        self,
        runner: str | None,
        suite: str,
        files: Sequence[str],
        classnames: Sequence[str],
        names: Sequence[str],
        lines: Sequence[str],
    ) -> tuple[Test, ...]:
        """The test for each case. Each sequence holds one attribute of every case, in order."""
        columns = files, classnames, names, lines
        listing = ["\0".join(each) for each in columns]  # XML text cannot contain NUL
        previous, tests = self._suites.get((runner, suite), (None, ()))
        if listing != previous:
            tests = tuple(map(_test_of, repeat(runner), repeat(suite), *columns))
            self._tests_added += len(tests)
            if self._tests_added > self.MAX_TESTS:
                self._suites, self._tests_added = {}, 0
            else:
                self._suites[runner, suite] = listing, tests
        return tests


tests_of = _SuiteCache().tests_of


@lru_cache(maxsize=2**16)
def _test_of(
    runner: str | None, suite: str, file: str, classname: str, name: str, line: str
) -> Test:
    suite, file = restore(suite).strip(), restore(file).strip()
    classname, name = name_in(classname), name_in(name)
    name = name or "(unnamed)"
    if not file and SOURCE_FILE.search(suite) and TITLE_SEPARATOR not in suite:
        file = suite
    path = slashed(file).removeprefix("./")
    owner = slashed(classname) if SOURCE_FILE.search(classname) else classname
    # Jest and Mocha fill classname with the title, or a part of it.
    names_a_class = bool(owner) and not (name == classname or name.endswith(f" {classname}"))

    # pytest and Playwright write a file only under some options; the class name is always there.
    if owner and (not path or runner in ("pytest", "playwright")):
        test_file = owner
    elif not path:
        test_file = suite
    elif ABSOLUTE.match(path) and names_a_class:
        test_file = owner
    else:
        test_file = path
        if names_a_class and not _names_the_file(owner, path):
            name = f"{classname}{TITLE_SEPARATOR}{name}"
    if ABSOLUTE.match(test_file) and (test_file == path or SOURCE_FILE.search(test_file)):
        # The folders above a file differ from one checkout to the next.
        path, test_file = test_file, test_file.rpartition("/")[2]
    number = line_number(line)
    if number and runner == "pytest":
        number += 1  # pytest counts lines from 0
    return Test.named(test_file, name, runner, path if path and path != test_file else None, number)


def _names_the_file(classname: str, path: str) -> bool:
    stem = path.rpartition(".")[0]
    return classname == path or classname.rpartition(".")[2] == stem.rpartition("/")[2]
