"""A run's failures with a row for each test, however many environments it failed in."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from rich.text import Text

from flaketui.model import Environment, SuiteExecution, Test
from flaketui.present import columns, triage
from flaketui.present.table import Column
from flaketui.text import count
from flaketui.views.long_broken import was_long_broken
from flaketui.views.selection import Selection
from flaketui.views.triage import TriageRow

_WHERE_WIDTH = 14


class FailedTest(NamedTuple):
    failures: list[TriageRow]
    """The one that most needs attention comes first, and speaks for the rest."""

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
    return all(was_long_broken(selection.snapshot, each) for each in row.failures)


def _where(row: FailedTest) -> str:
    places = row.environments
    if len(places) == 1:
        return places[0].label
    shared = set.intersection(*(set(each.label.split()) for each in places))
    own = ", ".join(" ".join(w for w in each.label.split() if w not in shared) for each in places)
    return own if len(own) <= _WHERE_WIDTH else count(len(places), "environment")


def _first(cell: Callable[[TriageRow], Text | str]) -> Callable[[FailedTest], Text | str]:
    return lambda row: cell(row.failures[0])


_STATUS, _, _, _CAUSE, _SURE, _OWNER, _EVIDENCE = (_first(each.cell) for each in triage.COLUMNS)
# The pane below gives the cause in full, so in a narrow terminal it gives way to the name.
COLUMNS: list[Column[FailedTest]] = [
    Column("Status", _STATUS, 16),
    replace(columns.NAME, width=26),
    Column("Where", _where, _WHERE_WIDTH, drop=2),
    Column("Likely cause", _CAUSE, 20, drop=1),
    Column("Sure", _SURE, 4, align="right", drop=3),
    Column("Owner", _OWNER, 28, drop=5),
    Column("Evidence", _EVIDENCE, 30, grow=4, drop=4),
]
ONE_TEST = [COLUMNS[0], Column("Where", _where, 16, grow=1), *COLUMNS[3:]]


def elsewhere_lines(row: FailedTest) -> list[Text]:
    """Where it failed, and how, if that differs from its first failure."""
    if len(row.failures) == 1:
        return []
    alike = defaultdict(list)
    for each in row.failures:
        way = f"{each.status}, {each.label}", each.signature.text
        alike[way].append(each.execution.environment.label or "unnamed")
    return [
        Text.assemble(
            ("On ", "quiet"),
            ", ".join(dict.fromkeys(places)),
            (f": {how}, {error}" if index else "", "quiet"),
        )
        for index, ((how, error), places) in enumerate(alike.items())
    ]
