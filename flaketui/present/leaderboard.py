"""The leaderboard's columns. They need only a `VerdictRow`, so they can draw cached verdicts."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rich.text import Text

from flaketui.model import TREND_STEPS, VerdictRow, full_name
from flaketui.present import wording
from flaketui.present.grouping import GroupOfTests, verdict_row_of
from flaketui.present.table import Column
from flaketui.present.wording import NOTHING, duration, fraction, percent, short_name


def _name(row: Any) -> Text:
    listed = getattr(row, "quarantined", False)
    return Text.assemble(("[Q] ", "key") if listed else "", short_name(row.test))


def number(value: int, style: str = "") -> Text:
    return Text(f"{value:,}", style) if value else Text(NOTHING, "quiet")


def _flakes(row: VerdictRow) -> Text:
    style = "" if row.affected_flakes else "quiet"
    return Text(fraction(row.affected_flakes, row.affected_results), style)


def _rate(row: VerdictRow) -> Text:
    if not row.flakes:
        return Text(NOTHING, "quiet")
    return Text(percent(row.affected_flakes / row.affected_results))


def _lost(row: VerdictRow) -> Text:
    return Text(duration(row.wasted_ms)) if row.wasted_ms else Text(NOTHING, "quiet")


NAME: Column[Any] = Column(
    "Test", _name, 30, grow=3, keep_end=True, is_name=True, exported=lambda row: full_name(row.test)
)
ID: Column[Any] = Column("Id", lambda row: Text(row.test.test_id, "quiet"), 12, on_screen=False)
_OWNER: Column[VerdictRow] = Column(
    "Owner", lambda row: Text(" ".join(row.owners), "quiet"), 18, grow=1, drop=7
)
COLUMNS: list[Column[VerdictRow]] = [
    NAME,
    Column("Verdict", wording.verdict, 14),
    Column("Flakes", _flakes, 8, align="right", drop=1),
    Column("Rate", _rate, 4, align="right", drop=4),
    Column("Trend", lambda row: wording.sparkline(row.trend), TREND_STEPS, drop=3),
    Column("Lost", _lost, 5, align="right", drop=2),
    Column("Red runs", lambda row: number(row.red_runs), 8, align="right", drop=6),
    Column("Where", lambda row: row.where_label, 15, drop=5),
    _OWNER,
    ID,
]


def columns_for(has_owners: bool) -> list[Column[VerdictRow]]:
    return [each for each in COLUMNS if has_owners or each is not _OWNER]


def explorer_columns(has_owners: bool, by_file: bool = False) -> list[Column[Any]]:
    """For cached verdicts, live tests and groups of either."""

    def adapted(column: Column[Any]) -> Column[Any]:
        def cell(row: Any) -> Text | str:
            if isinstance(row, GroupOfTests) and column.header in _GROUP_CELLS:
                return _GROUP_CELLS[column.header](row)
            # The name is drawn from the live row, since its quarantine mark can change at any time.
            return column.cell(row if column.is_name else verdict_row_of(row))

        width = _FILE_VERDICTS_WIDTH if by_file and column.header == "Verdict" else column.width
        # A file's totals are the point of its row, so its name never displaces them.
        return replace(column, cell=cell, width=width, is_name=column.is_name and not by_file)

    return list(map(adapted, columns_for(has_owners)))


def _group_verdict(group: GroupOfTests) -> Text:
    """A function's row is among those of tests, where the column has no room for two counts."""
    if group.title and group.flaky and group.broken:
        return Text.assemble(("broken", "failed"), " + ", ("flaky", "flaky"))
    return group.verdicts


_FILE_VERDICTS_WIDTH = 20
_GROUP_CELLS: dict[str, Callable[[GroupOfTests], Text | str]] = {
    "Test": lambda group: group.name,
    "Verdict": _group_verdict,
    "Red runs": lambda _: "",  # its tests may have turned the same runs red
}
