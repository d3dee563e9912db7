"""A run's failures with a row for each test, however many environments it failed in."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from flaketui.history.selection import Selection
from flaketui.model import Environment, SuiteExecution, Test
from flaketui.present import triage, wording
from flaketui.present.leaderboard import NAME
from flaketui.present.table import Column, as_text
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


def _short_label(environment: Environment) -> str:
    """A long project name gives way to the browser and the system, which say more than its end."""
    short = " ".join(filter(None, (environment.browser, environment.os)))
    return short if short and len(environment.label) > _WHERE_WIDTH else environment.label


def _where(row: FailedTest) -> str:
    labels = list(dict.fromkeys(map(_short_label, row.environments)))
    if len(labels) == 1:
        return labels[0]
    shared = set.intersection(*(set(each.split()) for each in labels))
    own = ", ".join(" ".join(w for w in each.split() if w not in shared) for each in labels)
    return own if len(own) <= _WHERE_WIDTH else count(len(row.environments), "environment")


def _of_first_failure(column: Column[TriageRow]) -> Callable[[FailedTest], Text | str]:
    return lambda row: column.cell(row.failures[0])


_CELLS = {column.header: _of_first_failure(column) for column in triage.COLUMNS}


def _cause(row: FailedTest) -> Text:
    """The longest label is shortened, to leave room for the name in 80 columns."""
    label = as_text(_CELLS["Likely cause"](row))
    return Text(label.plain.replace("flaky_infrastructure", "infrastructure"), label.style)


_STATUS = Column("Status", _CELLS["Status"], 16)
_CAUSE = [
    Column("Likely cause", _cause, 14),
    Column("Owner", _CELLS["Owner"], 28, drop=2),
    Column("Evidence", _CELLS["Evidence"], 30, grow=4, drop=1),
]
ONE_TEST = [_STATUS, Column("Where", _CELLS["Where"], 24), *_CAUSE]


def columns_for(rows: Iterable[FailedTest]) -> list[Column[FailedTest]]:
    """The name is cut before the environment or the cause is: the line below gives it whole."""
    widest = max((cell_len(_where(row)) for row in rows), default=0)
    where = Column("Where", _where, min(max(widest, len("Where")), _WHERE_WIDTH))
    return [_STATUS, replace(NAME, width=26), *([where] if widest else []), *_CAUSE]


def where_lines(row: FailedTest) -> list[Text]:
    """The environments where the test failed, grouped by how it failed there."""
    if len(row.failures) == 1 and not row.execution.environment.label:
        return []
    alike = defaultdict(list)
    for each in row.failures:
        way = f"{each.status}, {wording.plain(each.label)}", each.signature.text
        alike[way].append(each.execution.environment.label or "unnamed")
    return [
        Text.assemble(
            ("On ", "quiet"),
            ", ".join(dict.fromkeys(environments)),
            (f": {how}, {error}" if index else "", "quiet"),
        )
        for index, ((how, error), environments) in enumerate(alike.items())
    ]
