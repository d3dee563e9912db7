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
from flaketui.views.digest import compare


def _figures(cursor: Cursor, width: int, _: int) -> PaneContent:
    found = compare(cursor.selection)
    lines = digest.figure_lines(found)
    for name in digest.costliest(found, 3):
        lines.append(fit(details.labelled("Costly", name), width, keep_end=True))
    notes = [details.quiet(note) for note in digest.caveats(found)]
    return PaneContent(lines + notes, digest.heading(found))


def _owners(cursor: Cursor, *_: int) -> PaneContent:
    owners = digest.owner_lines(compare(cursor.selection))
    lines = [Text.assemble((owner, "heading"), f"  {words}") for owner, words in owners]
    owned = cursor.selection.history.project.has_owners
    why = "Nothing to tell any owner." if owned else "Owners come from a CODEOWNERS file."
    return PaneContent(lines or [details.quiet(why)])


def _history(cursor: Cursor, width: int, height: int) -> PaneContent:
    if isinstance(cursor.row, MessageRow):
        return PaneContent([details.quiet("No test is selected.")])
    return HISTORY_PANE.draw(cursor, width, height)


class DigestPage(ExplorerPage):
    name = "Digest"
    has_few_rows = True
    has_summary = True

    def __init__(self) -> None:
        self.panes = (
            Pane("Figures", _figures),
            Pane("Owners", _owners),
            Pane("History", _history, self.open),
        )

    def listing(self, selection: Selection, sort: str) -> Listing:
        view, events = VIEWS["digest"], compare(selection).events
        if not selection.tests:
            return Listing(self.name, (), ())
        # The figures are the point of this page, so it has a row even when no test changed.
        title = f"{count(len(events), 'change')} of state"
        return Listing(title, view.columns, events or [MessageRow(view.empty)])

    def identity(self, row: Any) -> object:
        return None if isinstance(row, MessageRow) else (row.event, row.test.test_id)

    def open(self, cursor: Cursor) -> ExplorerPage | None:
        return None if isinstance(cursor.row, MessageRow) else open_results(cursor)

    def summary(self, cursor: Cursor) -> str:
        return "\n".join(digest.markdown(cursor.selection, None))
