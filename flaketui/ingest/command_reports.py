"""Collects the reports of a test command that has just ended: its adapters' logs, the reports that
it wrote itself, and its exit code."""

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from flaketui.errors import ReportError
from flaketui.ingest.ci import variable_names
from flaketui.ingest.discover import NOT_SEARCHED, ReportFile, ReportFinder
from flaketui.model import Attempt, Report, Result, Test
from flaketui.readers import ADAPTER_LOGS
from flaketui.redaction import clean_message
from flaketui.runners.process import Ended
from flaketui.times import SECOND

_SUFFIXES = (".xml", ".json", ".jsonl", ".trx")
# Reports round their times down to a second, and a file's modification time lags by up to one clock
# tick.
_ROUNDING, _TICK = 2 * SECOND, 20

_LAST_LINES = 30


class FreshReport(NamedTuple):
    source: ReportFile
    report: Report


class FreshReports(NamedTuple):
    reports: list[FreshReport]
    faults: list[str]
    """A message for each report that is damaged, or was copied from an earlier run."""


def fresh_reports(paths: Sequence[Path], since: int, keep_output: bool = False) -> FreshReports:
    """Reads the reports under the paths that were written at or after `since`."""
    found = FreshReports([], [])
    with ExitStack() as cleanup:
        finder = ReportFinder(cleanup)
        finder.find_among(file for path in paths for file in _written_since(path, since))
        found.faults.extend(f"{name}: {reason}" for name, reason in finder.refused)
        for source in finder.sources:
            try:
                reports = list(source.detected.format.read(source.files, keep_output))
            except (ReportError, OSError) as error:
                found.faults.append(f"{source.name}: {error}")
                continue
            if all(_began_since(report, since) for report in reports):
                found.reports.extend(FreshReport(source, report) for report in reports)
            else:
                found.faults.append(f"{source.name} is the report of an earlier run")
    return found


def _written_since(path: Path, since: int) -> Iterator[Path]:
    files = [path] if path.is_file() else []
    for parent, folders, names in os.walk(path):
        folders[:] = sorted(set(folders) - NOT_SEARCHED)
        files += (Path(parent, name) for name in sorted(names) if name.lower().endswith(_SUFFIXES))
    for file in files:
        with suppress(OSError):
            if file.stat().st_mtime_ns // 10**6 >= since - _TICK:
                yield file


def _began_since(report: Report, since: int) -> bool:
    """Allows for runners that write local time with no zone."""
    stated = report.metadata.started_at
    offset = min(time.localtime().tm_gmtoff * SECOND, 0)
    return stated is None or stated >= since + offset - _ROUNDING


def combined(
    logs: FreshReports, others: FreshReports, ended: Ended, variables: Mapping[str, str]
) -> FreshReports:
    """Merges the adapters' logs with `others`, the reports that the command wrote itself, so that
    each result appears once."""
    recorded = {name: variables[name] for name in variable_names() if name in variables}
    copies = [each.report for each in others.reports if _is_logged(each.report, logs)]
    reports = [each for each in others.reports if not any(each.report is one for one in copies)]
    for source, report in logs.reports:
        if report.format in ADAPTER_LOGS:
            source.name = f"{report.runner or 'the command'}'s log"
            # tox and the like hide CI's variables from the runner.
            report = replace(_with_crash(report, ended), variables=recorded)
        reports.append(FreshReport(source, _named_as_in(copies, report)))
    return FreshReports(reports, [*logs.faults, *others.faults])


def exit_report(words: Sequence[str], ended: Ended, folder: Path, began: int) -> list[FreshReport]:
    """A report of the exit code, for a command that failed although no test failure explains it. It
    is written to a log file first, since every stored report comes from a file."""
    program = Path(words[0]).name
    error = f"`{program}` exited with code {ended.code}\n{_last_lines(ended)}"
    header = {"flaketuiAdapter": 1, "runner": "", "start": began, "os": sys.platform}
    line = {"runnerError": error, "at": time.time_ns() // 10**6}
    log = folder / "exit.jsonl"
    log.write_text(f"{json.dumps(header)}\n{json.dumps(line)}\n")
    return fresh_reports([log], began).reports


def _is_logged(report: Report, logs: FreshReports) -> bool:
    """Whether an adapter's log covers the same tests. A script may run one suite with an adapter
    and another without."""
    titles = {each.test.title for each in report.results}
    logged = [each.report for each in logs.reports]
    shared = titles & {result.test.title for each in logged for result in each.results}
    # A reporter's templates can rename every test.
    alike = any(
        each.runner == report.runner and len(each.results) == len(report.results) for each in logged
    )
    return 2 * len(shared) > len(titles) or alike


def _named_as_in(copies: list[Report], log: Report) -> Report:
    """Gives the log's tests the names that they have in the command's own report, which are the
    names that the history and CI's artifacts use."""
    theirs = [each.test for copy in copies if copy.runner == log.runner for each in copy.results]
    if not theirs:
        return log
    by_title = {test.title: test for test in theirs}
    times = Counter(test.title for test in theirs)
    own_times = Counter(each.test.title for each in log.results)

    def renamed(test: Test) -> Test:
        if times[test.title] != 1 or own_times[test.title] != 1:
            return test
        other = by_title[test.title]
        if other.test_id == test.test_id:
            return test
        return test._replace(test_id=other.test_id, file=other.file, path=test.path or test.file)

    return replace(log, results=[each._replace(test=renamed(each.test)) for each in log.results])


def _with_crash(log: Report, ended: Ended) -> Report:
    """Fails the tests that were running when the runner died, unless the user stopped it."""
    if not log.unfinished or ended.cancelled:
        return log
    cause = log.error or _last_lines(ended)
    message = clean_message(f"The test runner died while this test was running.\n{cause}")
    failed = {each.test.test_id for each in log.results if each.outcome == "failed"}
    crashed = [
        Result.of(each.test, each.environment, [Attempt("failed", None, message)], slot=each.slot)
        for each in log.unfinished
        if each.test.test_id not in failed
    ]
    return replace(log, results=[*log.results, *crashed], error=None if crashed else log.error)


def _last_lines(ended: Ended) -> str:
    # All the output is redacted first, since a secret's name may be on an earlier line.
    return "\n".join(clean_message(ended.output).splitlines()[-_LAST_LINES:])
