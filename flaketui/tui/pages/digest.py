"""The digest page: this period compared with the one before."""

from typing import Any

from rich.text import Text

from flaketui.history.selection import Selection
from flaketui.present import details, digest
from flaketui.present.registry import VIEWS
from flaketui.present.table import fit
from flaketui.text import count
from flaketui.tui.page import Cursor, ExplorerPage, Listing, MessageRow, Pane, PaneContent
from flaketui.tui.pages.results import HISTORY_PANE, open_results
from flaketui.tui.pages.tests import ByCausePage
from flaketui.views.digest import compare
from flaketui.views.incidents import IncidentRow

_MOST_LEADING = 3
_NO_OTHER_EVENTS = "No other test changed its state."


def _figures(cursor: Cursor, width: int, _: int) -> PaneContent:
    found = compare(cursor.selection)
    lines = digest.figure_lines(found)
    if peak := digest.peak_sentence(found):
        lines.append(Text(peak, "failed"))
    for name in digest.costliest(found, 3):
        lines.append(fit(details.labelled("Costly", name), width, keep_end=True))
    notes = [details.quiet(note) for note in digest.caveats(found)]
    return PaneContent(lines + notes, digest.heading(found))


def _owners(cursor: Cursor, *_: int) -> PaneContent:
    owners = digest.owner_lines(compare(cursor.selection))
    return PaneContent([Text.assemble((owner, "heading"), f"  {words}") for owner, words in owners])


def _history(cursor: Cursor, width: int, height: int) -> PaneContent:
    if isinstance(cursor.row, MessageRow):
        return PaneContent([details.quiet("No test is selected.")])
    return HISTORY_PANE.draw(cursor, width, height)


class DigestPage(ByCausePage):
    name = "Digest"
    has_few_rows = True
    has_summary = True

    def __init__(self, about: IncidentRow | None = None) -> None:
        super().__init__(about)
        self.panes = self._panes(with_owners=False)

    def _panes(self, with_owners: bool) -> list[Pane]:
        owners = [Pane("Owners", _owners)] if with_owners else []
        return [Pane("Figures", _figures), *owners, Pane("History", _history, self.open)]

    def listing(self, selection: Selection, sort: str) -> Listing:
        view, compared = VIEWS["digest"], compare(selection)
        found = compared.by_cause
        self.panes = self._panes(with_owners=bool(digest.owner_lines(compared)))
        if not selection.tests:
            return Listing(self.name, (), ())
        # The figures are the point of this page, so it has a row even when no test changed.
        rows, leading = self.rows_of(found), 0 if self.incident_id else len(found.causes)
        title = f"{count(len(rows) - leading, 'change')} of state"
        if len(rows) == leading:
            rows.append(MessageRow(_NO_OTHER_EVENTS if leading else view.empty))
        if leading:
            title = f"{count(leading, 'incident')} · {title} besides"
        # The cursor starts below the incidents, where the figures show, so only a few can lead.
        first = min(leading, _MOST_LEADING)
        rows = [*rows[:first], *rows[leading:], *rows[first:leading]]
        return Listing(title, view.columns, rows, first_row=first)

    def identity(self, row: Any) -> object:
        return None if isinstance(row, MessageRow) else (row.event, row.test.test_id)

    def open(self, cursor: Cursor) -> ExplorerPage | None:
        return None if isinstance(cursor.row, MessageRow) else open_results(cursor)

    def summary(self, cursor: Cursor) -> str:
        return "\n".join(digest.markdown(cursor.selection, None))
