"""A run's failures with a row for each test, however many environments it failed in."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from rich.text import Text

from flaketui.history.selection import Selection
from flaketui.model import Environment, SuiteExecution, Test
from flaketui.present import triage
from flaketui.present.leaderboard import NAME
from flaketui.present.table import Column
from flaketui.text import count
from flaketui.triage.failures import TriageRow
from flaketui.views.long_broken import was_long_broken

_WHERE_WIDTH = 14


class FailedTest(NamedTuple):
    failures: list[TriageRow]
    """The most urgent comes first, and supplies the row's status and cause."""

    @property
    def test(self) -> Test:
        return self.failures[0].test

    @property
    def execution(self) -> SuiteExecution:
        return self.failures[0].execution

    @property
    def environments(self) -> list[Environment]:
        return list(dict.fromkeys(each.execution.environment for each in self.failures))


def by_test(rows: Iterable[TriageRow]) -> list[FailedTest]:
    failures = defaultdict(list)
    for row in rows:
        failures[row.row.key].append(row)
    return list(map(FailedTest, failures.values()))


def is_old_failure(selection: Selection, row: FailedTest) -> bool:
    return all(was_long_broken(selection.history, each) for each in row.failures)


def _where(row: FailedTest) -> str:
    environments = row.environments
    if len(environments) == 1:
        return environments[0].label
    shared = set.intersection(*(set(each.label.split()) for each in environments))
    own = ", ".join(
        " ".join(w for w in each.label.split() if w not in shared) for each in environments
    )
    return own if len(own) <= _WHERE_WIDTH else count(len(environments), "environment")


def _of_first_failure(column: Column[TriageRow]) -> Callable[[FailedTest], Text | str]:
    return lambda row: column.cell(row.failures[0])


_CELLS = {column.header: _of_first_failure(column) for column in triage.COLUMNS}
_STATUS = Column("Status", _CELLS["Status"], 16)
_CAUSE = [
    Column("Likely cause", _CELLS["Likely cause"], 20, drop=1),
    Column("Sure", _CELLS["Sure"], 4, align="right", drop=3),
    Column("Owner", _CELLS["Owner"], 28, drop=5),
    Column("Evidence", _CELLS["Evidence"], 30, grow=4, drop=4),
]
# In a narrow terminal the cause is dropped before the name is cut: the pane below also gives it.
COLUMNS: list[Column[FailedTest]] = [
    _STATUS,
    replace(NAME, width=26),
    Column("Where", _where, _WHERE_WIDTH, drop=2),
    *_CAUSE,
]
ONE_TEST = [_STATUS, Column("Where", _where, 16, grow=1), *_CAUSE]


def elsewhere_lines(row: FailedTest) -> list[Text]:
    """The environments where the test failed, grouped by how it failed there."""
    if len(row.failures) == 1:
        return []
    alike = defaultdict(list)
    for each in row.failures:
        way = f"{each.status}, {each.label}", each.signature.text
        alike[way].append(each.execution.environment.label or "unnamed")
    return [
        Text.assemble(
            ("On ", "quiet"),
            ", ".join(dict.fromkeys(environments)),
            (f": {how}, {error}" if index else "", "quiet"),
        )
        for index, ((how, error), environments) in enumerate(alike.items())
    ]
