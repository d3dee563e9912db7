"""A test's details in the HTML report: its history, environments, errors and newest evidence."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from rich.text import Text

from flaketui.analysis.grid import positions
from flaketui.digest import Digest
from flaketui.history.conditions import conditions_of
from flaketui.history.selection import Selection, TestRow
from flaketui.model import FAILED, FLAKY, Attempt, Environment, SuiteExecution
from flaketui.present import details, hunts, triage, wording
from flaketui.present.history_lines import symbols_of
from flaketui.views.errors import ErrorGroup

_MOST_FAILURES, _MOST_ENVIRONMENTS, _MOST_COLUMNS = 5, 24, 300
_DATE_WIDTH = len("28 Dec ") + 3


class BadResult(NamedTuple):
    """A result that failed or flaked."""

    execution: SuiteExecution
    retry_passed: bool
    outage: bool


class ErrorOfTest(NamedTuple):
    number: int
    """The family's position in the report's list of errors."""
    family: ErrorGroup
    failures: int


class DetailsIndex:
    """Every test's errors and bad results, collected once for all the `TestDetails`."""

    def __init__(self, selection: Selection, families: Sequence[ErrorGroup]) -> None:
        self.history = history = selection.history
        self.errors: dict[int, list[ErrorOfTest]] = defaultdict(list)
        """By test."""
        for number, family in enumerate(families):
            for test, failures in family.by_test.items():
                self.errors[test].append(ErrorOfTest(number, family, failures))
        self.bad_results: dict[int, list[BadResult]] = defaultdict(list)
        """By test, newest first."""
        for execution in reversed([e for e in history.executions if e.run.kind != "experiment"]):
            outage = execution.run.key in history.outages
            for mark in (FAILED, FLAKY):
                bad_result = BadResult(execution, mark == FLAKY, outage)
                for test in positions(execution.marks, mark):
                    self.bad_results[test].append(bad_result)


class TestDetails:
    def __init__(self, shared: DetailsIndex, row: TestRow) -> None:
        self._shared = shared
        self.row = row
        self.verdict = details.verdict_lines(row)
        self.identity = details.identity_line(row)
        self.hunt = hunts.answer_lines(row)
        self.patch = hunts.patch_lines(row.hunt) if row.hunt else []
        self.conditions = conditions_of(row)
        self.environments = row.assessment.environments[:_MOST_ENVIRONMENTS]
        self.errors = sorted(shared.errors.get(row.key, ()), key=lambda each: -each.failures)
        self.all_bad_results = shared.bad_results.get(row.key, [])
        self.bad_results = self.all_bad_results[:_MOST_FAILURES]

    @cached_property
    def history(self) -> tuple[str, dict[Environment, Text]]:
        """Dates, and below them each environment's line."""
        symbols, runs = symbols_of(self.row), self.row.history.grid.runs
        columns = sorted({column for marks in symbols.values() for column in marks})[
            -_MOST_COLUMNS:
        ]
        lines = {
            each.environment: wording.marks("".join(marks.get(column, " ") for column in columns))
            for each in self.environments
            if (marks := symbols.get(each.environment))
        }
        return _axis(tuple(runs[run].started_at for run, _ in columns)), lines

    @cached_property
    def newest(self) -> tuple[BadResult, Attempt] | None:
        """The newest bad result, outside outages if possible, and its most telling attempt."""
        if not (
            bad_result := min(self.all_bad_results, key=lambda each: each.outage, default=None)
        ):
            return None
        found = self._shared.history.results_in([bad_result.execution], {self.row.key})
        failed = [one for each in found for one in each.result.attempts if one.status == "failed"]
        return bad_result, max(failed, key=lambda each: (bool(each.digest), bool(each.message)))

    @property
    def trace(self) -> list[Text]:
        if self.newest is None:
            return []
        _, attempt = self.newest
        return triage.digest_lines(Digest.loads(attempt.digest)) if attempt.digest else []


@lru_cache(maxsize=64)
def _axis(times: tuple[int | None, ...]) -> str:
    """A date wherever a day begins and there is room, starting from the newest."""
    line, days = [" "] * (len(times) + _DATE_WIDTH), list(map(wording.date, times))
    free = len(line)
    for column in reversed(range(len(days))):
        begins = not column or days[column] != days[column - 1]
        if begins and times[column] and column + _DATE_WIDTH <= free:
            line[column : column + len(days[column]) + 1] = f"╷{days[column]}"
            free = column
    return "".join(line).rstrip()
