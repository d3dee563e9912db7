"""What one test command did, from its adapters' logs, its own reports and the way that it ended."""

import json
import sys
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from flaketui.ingest.ci import variable_names
from flaketui.ingest.fresh import Fresh, FreshReport, fresh_reports
from flaketui.model import Attempt, Report, Result, Test
from flaketui.readers import ADAPTER_LOGS
from flaketui.redaction import clean_message
from flaketui.runners.process import Ended

_LAST_LINES = 30


def combined(logs: Fresh, others: Fresh, ended: Ended, variables: Mapping[str, str]) -> Fresh:
    """Each result once. `others` are the reports that the command was already set up to write."""
    recorded = {name: variables[name] for name in variable_names() if name in variables}
    copies = [each.report for each in others.reports if _is_logged(each.report, logs)]
    reports = [each for each in others.reports if not any(each.report is one for one in copies)]
    for source, report in logs.reports:
        if report.format in ADAPTER_LOGS:
            source.name = f"{report.runner or 'the command'}'s log"
            # tox and the like hide CI's variables from the runner.
            report = replace(_with_crash(report, ended), variables=recorded)
        reports.append(FreshReport(source, _named_as_in(copies, report)))
    return Fresh(reports, [*logs.faults, *others.faults])


def exit_report(words: Sequence[str], ended: Ended, folder: Path, began: int) -> list[FreshReport]:
    """For a command that failed although no test's failure counted. It is written as a log, since
    every stored report has a file behind it."""
    program = Path(words[0]).name
    error = f"`{program}` exited with code {ended.code}\n{_last_lines(ended)}"
    header = {"flaketuiAdapter": 1, "runner": "", "start": began, "os": sys.platform}
    line = {"runnerError": error, "at": time.time_ns() // 10**6}
    log = folder / "exit.jsonl"
    log.write_text(f"{json.dumps(header)}\n{json.dumps(line)}\n")
    return fresh_reports([log], began).reports


def _is_logged(report: Report, logs: Fresh) -> bool:
    """A script may run one suite with an adapter, and another without."""
    titles = {each.test.title for each in report.results}
    logged = [each.report for each in logs.reports]
    shared = titles & {result.test.title for each in logged for result in each.results}
    # A reporter's templates can rename every test.
    alike = any(
        each.runner == report.runner and len(each.results) == len(report.results) for each in logged
    )
    return 2 * len(shared) > len(titles) or alike


def _named_as_in(copies: list[Report], log: Report) -> Report:
    """The history, and CI's artifacts, know the tests by the names in the command's own report."""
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
    """The tests that were running when the runner died have failed, unless a person stopped it."""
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
