"""Jest's JSON report, and Vitest's, which copies its shape but records retries in its own way."""

import re
from functools import lru_cache
from textwrap import dedent
from typing import BinaryIO

from flaketui.errors import ReportError
from flaketui.model import Attempt, Environment, Report, Result, RunMetadata, Slot, Status, Test
from flaketui.readers.json_text import Scalar, Shape, read_json
from flaketui.readers.namesakes import distinct
from flaketui.readers.values import (
    ABSOLUTE,
    MOST_RETRIES,
    UNLOADED,
    duration,
    line_number,
    moment,
    slashed,
    with_positions,
)
from flaketui.redaction import clean_message
from flaketui.text import ESCAPES

_STATUSES: dict[str, Status] = {
    "passed": "passed", "failed": "failed", "skipped": "skipped", "pending": "skipped",
    "todo": "skipped", "disabled": "skipped", "focused": "skipped",
}  # fmt: skip
_FRAME = re.compile(r"^\s+at .*", re.MULTILINE)
# Folders that hold checkouts. The `src` in these is not the project's own.
_ABOVE_CHECKOUTS = re.compile(r"(?:\w:)?/(?:(?:home|Users)/[^/]+|usr|root|go)/src(?=/)")
_TOP_FOLDERS = (
    re.compile(r".*/(?=(?:src|tests?|specs?|e2e|lib)/)"),
    re.compile(r".*/(?=__tests__/)"),
    re.compile(".*/"),
)


class _Location(Shape):
    line: Scalar = None


class _Assertion(Shape):
    title: str
    status: str
    ancestor_titles: list[str] | None = None
    duration: Scalar = None
    start_at: Scalar = None
    location: _Location | None = None
    failure_messages: list[str | None] | None = None
    invocations: int | None = None
    retry_reasons: list[str | None] | None = None
    tags: list[str] | None = None


class _JestFile(Shape):
    name: str
    assertion_results: list[_Assertion]
    status: str | None = None
    message: str | None = None
    start_time: Scalar = None
    end_time: Scalar = None


class _Failure(Shape):
    message: str | None = None


class _JestReport(Shape):
    test_results: list[_JestFile]
    start_time: Scalar = None
    seed: int | None = None
    run_exec_error: _Failure | None = None
    num_runtime_error_test_suites: int | None = None
    """Vitest writes neither this nor the next."""
    was_interrupted: bool | None = None


def recognises(head: str) -> bool:
    signs = r'"(?:numTotalTestSuites|numFailedTestSuites|assertionResults)"\s*:'
    return head.startswith("{") and bool(re.search(signs, head))


def first_test(head: str) -> str | None:
    test = re.search(r'"fullName"\s*:\s*(".*?")', head)
    return test[1] if test else None


def read(stream: BinaryIO, keep_output: bool) -> Report:
    document = read_json(stream, _JestReport, "a Jest or Vitest report")
    files = document.test_results
    by_jest = (
        document.num_runtime_error_test_suites is not None
        or document.was_interrupted is not None
        or any(test.invocations for file in files for test in file.assertion_results)
    )
    runner = "jest" if by_jest else "vitest"
    results = [result for file in files for result in _results(file, runner)]
    start = moment(document.start_time)
    end = max(filter(None, (moment(file.end_time) for file in files)), default=None)
    error = document.run_exec_error and clean_message(document.run_exec_error.message or "")
    return Report(
        f"{runner}-json",
        runner,
        distinct(with_positions(results)),
        RunMetadata(started_at=start),
        duration(end - start) if start and end else None,
        error=error or None,
        folder=slashed(files[0].name).rpartition("/")[0] or None if files else None,
        parameters=() if document.seed is None else (("seed", str(document.seed)),),
    )


@lru_cache(maxsize=2**12)
def _in_project(path: str) -> str:
    """The report gives whole paths and no root, so they are cut at the usual top folders."""
    if not ABSOLUTE.match(path):
        return path.removeprefix("./")
    above = _ABOVE_CHECKOUTS.match(path)
    path = path[above.end() :] if above else path
    return next(path[cut.end() :] for each in _TOP_FOLDERS if (cut := each.match(path)))


def _results(file: _JestFile, runner: str) -> list[Result]:
    path = slashed(file.name)
    test_file = _in_project(path)
    hint = None if test_file == path else path
    # As each runner's JUnit report joins them.
    separator = " " if runner == "jest" else " > "
    results = []
    for entry in file.assertion_results:
        title = separator.join(filter(None, (*(entry.ancestor_titles or ()), entry.title)))
        line = line_number(entry.location.line) if entry.location else None
        tags = " ".join(f"@{tag.removeprefix('@')}" for tag in entry.tags or ()) or None
        start = moment(entry.start_at)
        results.append(
            Result.of(
                Test.named(test_file, title or "(unnamed)", runner, hint, line, tags),
                Environment(),
                _attempts(entry, runner),
                slot=Slot(started_at=start) if start else None,
            )
        )
    # Jest's message repeats its tests' failures. Vitest gives none for a failed hook.
    _, heading, text = ESCAPES.sub("", file.message or "").rpartition(f"● {UNLOADED}")
    own_failure = heading if runner == "jest" else text
    if file.status == "failed" and (own_failure or all(r.outcome != "failed" for r in results)):
        attempt = Attempt("failed", None, clean_message(dedent(text)) or None)
        test = Test.named(test_file, UNLOADED, runner, hint)
        results.append(Result.of(test, Environment(), [attempt]))
    return results


def _attempts(entry: _Assertion, runner: str) -> list[Attempt]:
    word = entry.status.strip().lower()
    if word not in _STATUSES:
        raise ReportError(f"a test has the unknown status {word!r}: write the report again")
    status, errors = _STATUSES[word], list(filter(None, entry.failure_messages or ()))
    if status == "skipped":
        return [Attempt(status, duration(entry.duration), None, "todo" if word == "todo" else None)]
    if runner == "jest":
        retries = min(max((entry.invocations or 1) - 1, 0), MOST_RETRIES)
        # Jest gives the earlier errors only under logErrorsBeforeRetry.
        earlier = _by_attempt(list(filter(None, entry.retry_reasons or ())), retries)
        earlier = (earlier + [""] * retries)[:retries]
        last = "\n\n".join(errors)
    else:
        # Vitest gives no count of attempts, but keeps the errors of them all.
        earlier = _by_attempt(errors, len(errors) if status == "passed" else None)
        last = earlier.pop() if status == "failed" and earlier else ""
    message = clean_message(last) or None if status == "failed" else None
    return [
        *(Attempt("failed", None, clean_message(text) or None) for text in earlier),
        Attempt(status, duration(entry.duration), message),
    ]


def _by_attempt(errors: list[str], attempts: int | None) -> list[str]:
    """One attempt may raise several errors. The next begins where the first is raised again."""
    if attempts == len(errors):
        return errors
    frames = [match[0] if (match := _FRAME.search(error)) else error for error in errors]
    groups: list[list[str]] = []
    for error, frame in zip(errors, frames, strict=True):
        if frame == frames[0]:
            groups.append([])
        groups[-1].append(error)
    return ["\n\n".join(group) for group in groups]
