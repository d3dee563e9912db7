"""Infers passes for stand-ins: hooks and files that a runner reports only when they fail.

A stand-in passed in each execution that does not list it but ran the tests that it covers.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property, reduce
from operator import and_, or_

from flaketui.identity.masks import keys_in, mask_of
from flaketui.identity.stand_ins import HOOK, WHOLE_FILE, is_stand_in, packages_of
from flaketui.model import ABSENT, FAILED, FLAKY, PASSED, SuiteExecution, Test
from flaketui.text import TITLE_SEPARATOR

_NAMED_IN_BRACKETS = re.compile(r" \((?P<owner>[\w.]+)\)$")
_JEST_FILE_ERROR = re.compile("Test suite failed to run|Test execution failure: ")
_MAY_BE_JEST = ("jest", None)  # with a name of its own, a report does not say
_NEARLY_ALL = 0.9
_RAN = (PASSED, FLAKY, FAILED)
_GROUP_SEPARATORS = (TITLE_SEPARATOR, " > ")


def with_implied_passes(
    executions: list[SuiteExecution], tests: Mapping[int, Test]
) -> list[SuiteExecution]:
    failed, passed = mask_of(executions, FAILED), mask_of(executions, PASSED)
    index = _Index(tests, passed)
    only_failing = [key for key in keys_in(failed & ~passed) if key in tests]
    scopes = {key: scope for key in only_failing if (scope := index.scope_of(key))}
    unplaced = [key for key in only_failing if key not in scopes and _is_of_jest(tests[key])]
    if not scopes and not unplaced:
        return executions
    passes = _passes_in_full_runs(unplaced, executions, tests)
    return [_implied(each, scopes, own) for each, own in zip(executions, passes, strict=True)]


def _is_of_jest(test: Test) -> bool:
    return test.runner in _MAY_BE_JEST and bool(_JEST_FILE_ERROR.search(test.title))


def _passes_in_full_runs(
    stand_ins: list[int], executions: list[SuiteExecution], tests: Mapping[int, Test]
) -> list[list[int]]:
    """For each execution, which of these stand-ins passed, where no test says what file it is in.

    By default jest-junit names a file only when it fails. The file passed in an execution that ran
    nearly all the tests that run beside its failures, so not in another shard. If it had failed
    to load, the execution must also have a test that never ran beside them.
    """
    passes: list[list[int]] = [[] for _ in executions]
    if not stand_ins:
        return passes
    of_jest = sum(1 << key for key, test in tests.items() if test.runner in _MAY_BE_JEST)
    listed = [mask_of([each]) & of_jest for each in executions]
    for key in stand_ins:
        itself = 1 << key
        failing = [each for each in listed if each & itself]
        always, ever = reduce(and_, failing) & ~itself, reduce(or_, failing)
        needs_new_test = "failed to run" in tests[key].title
        for own, mask in zip(passes, listed, strict=True):
            is_full = (mask & always).bit_count() >= _NEARLY_ALL * always.bit_count()
            if is_full and not mask & itself and (mask & ~ever or not needs_new_test):
                own.append(key)
    return passes


def _implied(
    execution: SuiteExecution, scopes: Mapping[int, list[int]], also: list[int]
) -> SuiteExecution:
    marks, width = execution.marks, len(execution.marks)
    implied = tuple(
        key
        for key, scope in scopes.items()
        if (key >= width or marks[key] == ABSENT)
        and any(each < width and marks[each] in _RAN for each in scope)
    ) + tuple(also)
    if not implied:
        return execution
    filled = bytearray(marks.ljust(max(implied) + 1))
    for key in implied:
        filled[key] = PASSED
    return execution._replace(marks=bytes(filled), implied=implied)


class _Index:
    def __init__(self, tests: Mapping[int, Test], passed: int) -> None:
        self._tests = tests
        self._passed = passed

    @cached_property
    def _passing_files(self) -> set[str]:
        """The files that have a passing test. pytest reports a module that did not load under the
        suite's name, which a project may choose. Unlike a real file, that name never has a pass."""
        return {self._tests[key].file for key in keys_in(self._passed) if key in self._tests}

    @cached_property
    def _by_file(self) -> dict[str, list[int]]:
        by_file = defaultdict(list)
        for key, test in self._tests.items():
            by_file[test.file].append(key)
        return dict(by_file)

    @cached_property
    def _by_package(self) -> dict[str, list[str]]:
        """The files and classes under each dotted name, such as a module's classes."""
        below = defaultdict(list)
        for file in self._by_file:
            for package in packages_of(file):
                below[package].append(file)
        return dict(below)

    @cached_property
    def _by_title(self) -> list[tuple[str, int]]:
        return sorted(
            (test.title, key) for key, test in self._tests.items() if not is_stand_in(test)
        )

    def _starting_with(self, words: str) -> list[int]:
        start = bisect_left(self._by_title, (words,))
        end = bisect_right(self._by_title, words, start, key=lambda each: each[0][: len(words)])
        return [key for _, key in self._by_title[start:end]]

    def scope_of(self, key: int) -> list[int]:
        """The keys of the tests that a stand-in covers. Empty for an ordinary test."""
        test = self._tests[key]
        if hook := HOOK.match(test.title):
            # With no file in the report, Mocha's class name is the hook's own title.
            if '" hook' in test.file:
                return self._starting_with(hook[1])
            return self._real([test.file], lambda each: each.title.startswith(hook[1]))
        if WHOLE_FILE.fullmatch(test.title):
            named = _NAMED_IN_BRACKETS.search(test.title)
            return self._real(self._by_package.get(named["owner"] if named else test.file, []))
        # pytest, unittest, Vitest, Jest and Surefire give the name of the module, file or class.
        if (named_files := self._by_package.get(test.title)) and (
            test.file in (test.title, "pytest", "")
            or "_FailedTest" in test.file
            or test.file not in self._passing_files
        ):
            return [each for each in self._real(named_files) if each != key]
        # pytest gives a class by its module and its name.
        if named_files := self._by_package.get(f"{test.file}.{test.title}"):
            return self._real(named_files)
        if test.runner in ("vitest", "jest"):  # a describe block, whose beforeAll failed
            groups = tuple(test.title + each for each in _GROUP_SEPARATORS)
            return self._real([test.file], lambda each: each.title.startswith(groups))
        return []

    def _real(self, files: list[str], wanted: Callable[[Test], bool] = bool) -> list[int]:
        return [
            key
            for file in files
            for key in self._by_file[file]
            if wanted(test := self._tests[key]) and not is_stand_in(test)
        ]
