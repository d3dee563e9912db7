"""The panes and keys of a row that stands for a file, or for a parametrized function."""

from collections.abc import Callable

from flaketui.model import Test
from flaketui.present import details, leaderboard
from flaketui.present.grouping import GroupOfTests
from flaketui.present.table import table_lines
from flaketui.tui.page import Cursor, ExplorerPage, Pane, PaneContent

_MOST_TESTS = 300


def _members(cursor: Cursor, width: int, _: int) -> PaneContent:
    group: GroupOfTests = cursor.row
    columns = leaderboard.explorer_columns(has_owners=False)
    lines = table_lines(columns, group.members[:_MOST_TESTS], width)
    if left := len(group.members[_MOST_TESTS:]):
        lines.append(details.quiet(f"and {left:,} more"))
    title = " · ".join(filter(None, (group.verdicts.plain, group.file)))
    return PaneContent(lines, title, "enter lists them")


class GroupPage(ExplorerPage):
    def __init__(self, opens: Callable[[GroupOfTests], ExplorerPage]) -> None:
        self._opens = opens
        self.panes = (Pane("Tests", _members, self.open),)

    def open(self, cursor: Cursor) -> ExplorerPage:
        return self._opens(cursor.row)

    def tests(self, cursor: Cursor) -> list[Test]:
        """Only those in trouble, if any are, so that one key does not quarantine sound tests."""
        members = cursor.row.members
        in_trouble = [
            row
            for row in members
            if row.quarantined or row.assessment.verdict in ("flaky", "broken")
        ]
        return [row.test for row in in_trouble or members]

    def copied(self, cursor: Cursor) -> str:
        return "\n".join(test.test_id for test in self.tests(cursor))
