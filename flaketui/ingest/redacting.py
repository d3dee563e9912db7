"""Hides known secret values in every part of a report that is stored."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from operator import attrgetter
from pathlib import Path

from flaketui.ingest.decide.pending import PendingReport
from flaketui.model import Attempt, Pairs, ReportRecord, Result, RunMetadata, Test
from flaketui.redaction import REDACTED, Secrets, clean_message, clean_name, hidden_in, in_json
from flaketui.redaction.looks import is_secret, kind_of

Hide = Callable[[str], str]
# Properties and settings come first in a report. Reading all of a large one would double the work.
_HEAD_BYTES = 2**17
# These are most of a JUnit file, and its reader cleans their names anyway.
_TEST_TAG = re.compile(rb"<testcase [^>]*+>(?:\s*+<testcase [^>]*+>)*+")
# Nearly every result in a JSON report has this word, and each would be tried as a password's name.
_PASSED = b'"passed"'


def learn_from_files(files: Iterable[Path], secrets: Secrets) -> None:
    for path in files:
        with path.open("rb") as file:
            head = _TEST_TAG.sub(b"", file.read(_HEAD_BYTES)).replace(_PASSED, b'""')
        secrets.learn_from(head.decode(errors="replace"))


def redacted(report: PendingReport, secrets: Secrets) -> PendingReport:
    """A copy with the secrets hidden. Ids, commits and environments are left alone, because
    different ones could become equal once redacted."""
    record = report.record
    secrets.learn(value for name, value in record.parameters if _is_secret(name, value))
    secrets.learn(hidden_in(each.test.title for each in report.results))
    hide = cache(secrets.hide)
    record = replace(
        record,
        source=hide(record.source),
        error=record.error and hide(record.error),
        metadata=_metadata(record.metadata, hide),
        parameters=_pairs(record.parameters, hide),
    )
    results = report.results
    if not secrets.is_empty:
        # One search of all the names costs far less than one for each, and seldom finds anything.
        tests = map(attrgetter("test"), results)
        names = "\n".join(
            [f"{each.file}\n{each.title}\n{each.path}\n{each.tags}" for each in tests]
        )
        in_names = secrets.hide(names) != names
        results = [_result(each, hide) if in_names or each.detail else each for each in results]
    return replace(report, record=record, results=results, claims=_metadata(report.claims, hide))


class CurrentRedactionRules:
    """Applies the redaction rules to reports that no reader has just cleaned."""

    def __init__(self) -> None:
        self._tests: dict[Test, Test] = {}
        """Most runs list the same tests, so each is cleaned once."""

    def record(self, record: ReportRecord) -> ReportRecord:
        metadata = record.metadata
        return replace(
            record,
            source=clean_name(record.source),
            error=record.error and clean_message(record.error),
            metadata=replace(
                _metadata(metadata, clean_name), url=metadata.url and clean_message(metadata.url)
            ),
            parameters=_pairs(record.parameters, clean_message),
        )

    def results(self, results: list[Result]) -> list[Result]:
        return [
            self._result(each) if each.detail or self._tests.get(each.test) != each.test else each
            for each in results
        ]

    def _result(self, result: Result) -> Result:
        if result.test not in self._tests:
            self._tests[result.test] = redacted_test(result.test, clean_name)
        detail = tuple(_attempt(each, clean_message, clean_name) for each in result.detail)
        return result._replace(test=self._tests[result.test], detail=detail)


def redacted_test(test: Test, hide: Hide) -> Test:
    return test._replace(
        file=hide(test.file),
        title=hide(test.title),
        path=test.path and hide(test.path),
        tags=test.tags and hide(test.tags),
    )


def _result(result: Result, hide: Hide) -> Result:
    detail = tuple(_attempt(each, hide, hide) for each in result.detail)
    return result._replace(test=redacted_test(result.test, hide), detail=detail)


def _attempt(attempt: Attempt, hide: Hide, hide_in_name: Hide) -> Attempt:
    attachments = tuple(
        each._replace(
            name=hide_in_name(each.name),
            path=each.path and hide_in_name(each.path),
            found=each.found and hide_in_name(each.found),
        )
        for each in attempt.attachments
    )
    return attempt._replace(
        message=attempt.message and hide(attempt.message),
        output=attempt.output and hide(attempt.output),
        digest=attempt.digest and in_json(attempt.digest, hide),
        timeline=attempt.timeline and in_json(attempt.timeline, hide),
        attachments=attachments,
    )


def _metadata(metadata: RunMetadata, hide: Hide) -> RunMetadata:
    return replace(
        metadata,
        branch=metadata.branch and hide(metadata.branch),
        url=metadata.url and hide(metadata.url),
        subject=metadata.subject and hide(metadata.subject),
        author=metadata.author and hide(metadata.author),
        workflow=metadata.workflow and hide(metadata.workflow),
        extra=_pairs(metadata.extra, hide),
    )


def _pairs(pairs: Pairs, hide: Hide) -> Pairs:
    return tuple((key, REDACTED if _is_secret(key, value) else hide(value)) for key, value in pairs)


def _is_secret(name: str, value: str) -> bool:
    kind = kind_of(name)
    return kind is not None and is_secret(kind, value)
