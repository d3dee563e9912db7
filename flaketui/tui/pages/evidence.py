"""The page behind `v`: what a result's failed attempts printed, showed and traced."""

from typing import Any

from rich.text import Text

from flaketui.digest import Digest
from flaketui.history.results import ResultRow
from flaketui.history.selection import Selection
from flaketui.model import SuiteExecution, Test
from flaketui.present import details, wording
from flaketui.present.table import Column
from flaketui.present.triage import digest_lines
from flaketui.tui.page import Cursor, ExplorerPage, Listing, Pane, PaneContent, TextPage
from flaketui.tui.pages.timelines import TimelinesPage
from flaketui.views.evidence import Piece, error_context, pieces_of

_COLUMNS: list[Column[Piece]] = [
    Column("Attempt", lambda row: str(row.number), 7, align="right"),
    Column("What", lambda row: row.kind, 10),
    Column("Name", lambda row: row.name, 20, grow=1, keep_end=True),
    Column("Is", lambda row: Text(row.state, "good" if row.is_here else "failed"), 11),
]


class EvidencePage(ExplorerPage):
    name = "Evidence"
    has_few_rows = True

    def __init__(self, result: ResultRow) -> None:
        self._result = result
        self.panes = (Pane("Preview", self._preview, self.open),)

    def _preview(self, cursor: Cursor, width: int, height: int) -> PaneContent:
        piece: Piece = cursor.row
        lines = [] if piece.is_here else [Text(piece.why_gone, "flaky")]
        if piece.kind == "timelines":
            lines = TimelinesPage(self._result).preview(cursor, width)
        elif piece.kind == "trace" and piece.attempt.digest:
            lines += digest_lines(Digest.loads(piece.attempt.digest))
        elif piece.kind == "output":
            printed = details.message_lines(piece.attempt.output)
            lines += printed or [Text(), *details.message_lines(piece.attempt.message)]
        elif piece.kind == "context" and piece.is_here:
            lines = details.message_lines(self._text(cursor))
        hint = "enter opens it" if piece.is_here else ""
        return PaneContent(
            lines or [details.quiet(str(piece.file or piece.name))], piece.name, hint
        )

    def _text(self, cursor: Cursor) -> str | None:
        piece: Piece = cursor.row
        if piece.kind == "context":
            return error_context(cursor.selection.history, self._result, piece)
        return piece.attempt.output

    def listing(self, selection: Selection, sort: str) -> Listing:
        execution = self._result.execution
        facts = wording.moment(execution.run.started_at), execution.environment.label
        title = " · ".join(filter(None, (f"Run {execution.run.label}", *facts)))
        return Listing(title, _COLUMNS, pieces_of(selection.history.store, self._result))

    def identity(self, row: Any) -> object:
        return row.number, row.kind, row.name

    def open(self, cursor: Cursor) -> ExplorerPage:
        """Only text has a page. The explorer hands other files to other programs."""
        piece: Piece = cursor.row
        if piece.kind == "timelines":
            return TimelinesPage(self._result)
        lines = details.message_lines(self._text(cursor))
        name = "Output" if piece.kind == "output" else piece.name
        return TextPage(name, lambda: lines, self._result)

    def test(self, cursor: Cursor) -> Test:
        return self._result.test

    def execution(self, cursor: Cursor) -> SuiteExecution:
        return self._result.execution

    def result(self, cursor: Cursor) -> ResultRow:
        return self._result

    def copied(self, cursor: Cursor) -> str | None:
        piece: Piece = cursor.row
        if piece.kind == "timelines":
            return TimelinesPage(self._result).copied(cursor)
        if piece.kind == "output":
            return piece.attempt.output
        return str(piece.file) if piece.file else None
