"""Mocha's JSON report. It lists the tests that ended, then lists them again by outcome."""

import re
from collections import Counter
from typing import Any, BinaryIO

from flaketui.model import Attempt, Environment, Report, Result, RunMetadata, Slot, Status, Test
from flaketui.readers.json_text import Scalar, Shape, read_json
from flaketui.readers.namesakes import distinct
from flaketui.readers.playwright_run import errors_text
from flaketui.readers.playwright_shapes import Error
from flaketui.readers.values import ABSOLUTE, MOST_RETRIES, duration, report_time, slashed


class _MochaTest(Shape):
    full_title: str
    file: str | None = None
    duration: Scalar = None
    current_retry: int | None = None
    err: dict[str, Any] | None = None

    @property
    def error(self) -> Error:
        message, stack = (str((self.err or {}).get(name) or "") for name in ("message", "stack"))
        return Error(message=message, stack=stack)

    @property
    def key(self) -> tuple[object, ...]:
        """Identifies the test in the report's other lists, where titles need not be unique."""
        return self.file, self.full_title, self.duration, self.current_retry, bool(self.err)


class _MochaStats(Shape):
    start: Scalar = None
    duration: Scalar = None


class _MochaReport(Shape):
    stats: _MochaStats
    tests: list[_MochaTest]
    pending: list[_MochaTest]
    failures: list[_MochaTest]


def recognises(head: str) -> bool:
    signs = (r'"stats"\s*:\s*\{[^{}]*"passes"\s*:', r'"(?:tests|failures)"\s*:\s*\[')
    # Mochawesome has the same stats, and more.
    found = all(re.search(sign, head) for sign in signs) and '"passPercent"' not in head
    return head.startswith("{") and found


def first_test(head: str) -> str | None:
    test = re.search(r'"fullTitle"\s*:\s*(".*?")', head)
    return test[1] if test else None


def read(stream: BinaryIO, keep_output: bool) -> Report:
    document = read_json(stream, _MochaReport, "a Mocha report")
    failures = Counter(each.key for each in document.failures)
    pending = Counter(each.key for each in document.pending)
    results = []
    for position, test in enumerate(document.tests):
        failed = bool(test.err) or _take(failures, test)
        if test.err:
            _take(failures, test)
        status: Status = "failed" if failed else "skipped" if _take(pending, test) else "passed"
        results.append(_result(test, status, Slot(position)))
    # What is left are hooks, and errors outside any test.
    results += [
        _result(each, "failed", None) for each in document.failures if _take(failures, each)
    ]
    start, warning = report_time(str(document.stats.start or ""))
    file = next((slashed(each.file) for each in document.tests if each.file), "")
    return Report(
        "mocha-json",
        "mocha",
        distinct(results),
        RunMetadata(started_at=start),
        duration(document.stats.duration),
        folder=file.rpartition("/")[0] or None,
        warnings=(warning,) if warning else (),
    )


def _take(unclaimed: Counter[tuple[object, ...]], test: _MochaTest) -> bool:
    unclaimed[test.key] -= 1
    return unclaimed[test.key] >= 0


def _result(entry: _MochaTest, status: Status, slot: Slot | None) -> Result:
    path = slashed(entry.file or "").removeprefix("./")
    # As from mocha-junit-reporter: the folders above a file differ from one checkout to the next.
    file = path.rpartition("/")[2] if ABSOLUTE.match(path) else path
    test = Test.named(file, entry.full_title, "mocha", None if file == path else path)
    retries = 0 if status == "skipped" else min(entry.current_retry or 0, MOST_RETRIES)
    message = errors_text([entry.error]) if status == "failed" else None
    last = Attempt(status, duration(entry.duration), message)
    return Result.of(test, Environment(), [*[Attempt("failed")] * max(retries, 0), last], slot=slot)
