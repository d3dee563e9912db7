"""This period against the one before."""

from typing import Any

from rich.text import Text

from flaketui.present import details, digest
from flaketui.present.registry import VIEWS
from flaketui.present.table import fit
from flaketui.text import count
from flaketui.tui.page import Drawing, Listing, Page, Pane, Remark, Spot
from flaketui.tui.result_pages import HISTORY_PANE, open_results
from flaketui.views.digest import compare
from flaketui.views.selection import Selection


def _figures(spot: Spot, width: int, _: int) -> Drawing:
    found = compare(spot.selection)
    lines = digest.figure_lines(found)
    for title, names in digest.lists(found, 3):
        if title == "Costliest":
            lines += [fit(details.labelled("Costly", name), width, True) for name in names]
    notes = [details.quiet(note) for note in digest.notes(found) if note != digest.NO_EVENTS]
    return Drawing(lines + notes, digest.heading(found))


def _owners(spot: Spot, *_: int) -> Drawing:
    owners = digest.owner_lines(compare(spot.selection))
    lines = [Text.assemble((owner, "heading"), f"  {words}") for owner, words in owners]
    owned = spot.selection.snapshot.source.project.has_owners
    why = "Nothing to tell any owner." if owned else "Owners come from a CODEOWNERS file."
    return Drawing(lines or [details.quiet(why)])


def _history(spot: Spot, width: int, height: int) -> Drawing:
    if isinstance(spot.row, Remark):
        return Drawing([details.quiet("No test is selected.")])
    return HISTORY_PANE.draw(spot, width, height)


class DigestPage(Page):
    name = "Digest"
    short = True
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
        return Listing(title, view.columns, events or [Remark(view.empty)])

    def identity(self, row: Any) -> object:
        return None if isinstance(row, Remark) else (row.event, row.test.test_id)

    def open(self, spot: Spot) -> Page | None:
        return None if isinstance(spot.row, Remark) else open_results(spot)

    def summary(self, spot: Spot) -> str:
        return "\n".join(digest.markdown(spot.selection, None))
