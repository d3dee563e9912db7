"""What the explorer can show: a page is a list, and panes that follow its cursor.

A page stores database keys, never rows, so it stays valid after a reload or a change of window.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.text import Text

if TYPE_CHECKING:
    from flaketui.advice.fact import Facts
    from flaketui.history.results import ResultRow
    from flaketui.history.selection import Selection, TestRow
    from flaketui.model import SuiteExecution, Test
    from flaketui.present.table import Column
    from flaketui.triage.failures import TriageRow
    from flaketui.views.incidents import IncidentRow
    from flaketui.workspace.git import Commit


class Listing(NamedTuple):
    """The contents of a page's list."""

    title: str
    columns: Sequence[Column[Any]]
    rows: Sequence[Any]
    empty: str = ""
    note: str = ""
    length: int | None = None
    """Of the whole list, if `rows` are only its top."""
    first_row: int = 0
    """Where the cursor starts, if the rows above it are only headlines."""
    banner: Text | None = None
    """A line above the list."""


@dataclass(frozen=True)
class MessageRow:
    """A row that is one sentence across all the columns."""

    text: str

    def line(self, width: int) -> Text:
        return Text(self.text, "quiet")


@dataclass(frozen=True)
class IncidentLine(MessageRow):
    """Stands for an incident among rows of another kind."""

    word: Text
    about: IncidentRow
    page: ExplorerPage
    """Supplies the panes and keys in place of the list's own page."""

    def line(self, width: int) -> Text:
        lead = Text.assemble(("! ", self.word.style), self.word, "  ")
        text = self.text if lead.cell_len + len(self.text) <= width else self.about.brief
        return Text.assemble(lead, (text, "heading"))


class FoldRow(MessageRow):
    """Stands in for the rows about long-broken tests. `enter` lists them."""


class Cursor(NamedTuple):
    """The selected row and cell, with the data that they came from."""

    selection: Selection
    row: Any
    cell: int


class PaneContent(NamedTuple):
    lines: list[Text]
    title: str = ""
    footnote: str = ""


@dataclass(frozen=True)
class Pane:
    name: str
    draw: Callable[[Cursor, int, int], PaneContent]
    """Called in a worker, with the pane's width and height."""
    open: Callable[[Cursor], ExplorerPage | None] | None = None
    share: int = 1
    """Its width, relative to the panes beside it."""


class ExplorerPage:
    """The base of all pages. A subclass gives `listing`, and overrides what applies to it."""

    name = ""
    sorts: Sequence[str] = ()
    panes: Sequence[Pane] = ()
    scope = ""
    """Filter terms that apply here and on the pages opened from here."""
    has_few_rows = False
    """The list takes only the height that it needs, and the panes get the rest."""
    selects_cells = False
    """The cursor is on a cell, not on a row."""
    has_list = True
    searches_rows = False
    """Filter words that match no test are looked for in `searchable_text`."""
    has_summary = False
    """`summary` has something to copy, even where no test is selected."""
    row_noun = "test"
    """What the row that folds long-broken rows calls them."""
    takes_command = False
    """It runs the user's test command, which `c` can change."""
    groupings: Sequence[str] = ()
    """The ways in which `arranged` can group the rows. The first is the default."""
    fixed_text: Callable[[], list[Text]] | None = None
    """The page's whole content, if it needs no data and so need not wait for any."""

    def listing(self, selection: Selection, sort: str) -> Listing:
        raise NotImplementedError

    def arranged(self, selection: Selection, listing: Listing, state: PageState) -> Listing:
        """The listing with rows folded or grouped. Called in a worker."""
        return fold_long_broken(self, selection, listing, state.unfolded)

    def page_for_row(self, row: Any) -> ExplorerPage:
        """The page that supplies the panes and keys while the cursor is on this row."""
        return row.page if isinstance(row, IncidentLine) else self

    def identity(self, row: Any) -> object:
        """A value that identifies the row, so that the cursor can find it after a reload."""
        return None

    def long_broken_check(self, selection: Selection) -> Callable[[Any], bool]:
        """Returns a function that tells whether a row is only about long-broken tests."""
        return lambda _: False

    def searchable_text(self, row: Any) -> str:
        return ""

    def open(self, cursor: Cursor) -> ExplorerPage | None:
        return None

    def test(self, cursor: Cursor) -> Test | None:
        return getattr(cursor.row, "test", None)

    def tests(self, cursor: Cursor) -> list[Test]:
        """The tests that a key acts on, where it can act on several."""
        test = self.test(cursor)
        return [test] if test else []

    def suspects(self, cursor: Cursor) -> list[Commit]:
        """The commits whose diffs `d` shows, oldest first. Called in a worker."""
        from flaketui.views.suspects import suspects_of_failure, suspects_of_test

        row, execution = self.test_row(cursor), self.execution(cursor)
        if row and execution:
            return suspects_of_failure(row.history, execution, row.key)
        return suspects_of_test(row) if row else []

    def has_suspects(self, cursor: Cursor) -> bool:
        """Whether `suspects` is worth asking. It must be quick, since the footer asks."""
        return self.test(cursor) is not None

    def test_row(self, cursor: Cursor) -> TestRow | None:
        test = self.test(cursor)
        return cursor.selection.whole.by_id.get(test.test_id) if test else None

    def failure(self, cursor: Cursor) -> TriageRow | None:
        """The selected failure, or else the test's latest. Called in a worker."""
        from flaketui.triage.failures import latest_failure, triage

        row = self.test_row(cursor)
        only = cursor.selection.whole.only([row.key] if row else [])
        execution = self.execution(cursor)
        run = execution.run if execution else latest_failure(only)
        failures = triage(only, run) if run else []
        return next(
            (each for each in failures if not execution or each.execution.key == execution.key),
            None,
        )

    def result(self, cursor: Cursor) -> ResultRow | None:
        """The selected result, or else the latest that failed or flaked. Called in a worker."""
        failure = self.failure(cursor)
        return failure.row if failure else None

    def summary(self, cursor: Cursor) -> str | None:
        """The Markdown that `Y` copies. Called in a worker."""
        from flaketui.present.markdown import test_summary

        row = self.test_row(cursor)
        return test_summary(row) if row else None

    def facts(self, cursor: Cursor) -> Facts | None:
        from flaketui.advice.facts import about_failure, about_test

        if self.execution(cursor) and (failure := self.failure(cursor)):
            return about_failure(cursor.selection, failure)
        row = self.test_row(cursor)
        return about_test(cursor.selection, row) if row else None

    def can_explain(self, cursor: Cursor) -> bool:
        return self.test(cursor) is not None

    def execution(self, cursor: Cursor) -> SuiteExecution | None:
        return getattr(cursor.row, "execution", None)

    def url(self, cursor: Cursor) -> str | None:
        execution = self.execution(cursor)
        return execution.run.url if execution else None

    def copied(self, cursor: Cursor) -> str | None:
        """The text that `y` copies. Called in a worker."""
        test = self.test(cursor)
        return test.test_id if test else None


class TextPage(ExplorerPage):
    """One pane that fills the screen."""

    has_list = False

    def __init__(
        self,
        name: str,
        lines: Callable[[], list[Text]],
        about: ResultRow | None = None,
    ) -> None:
        self.name = name
        self.panes = [Pane(name, lambda *_: PaneContent(lines()))]
        self._lines, self._about = lines, about

    def listing(self, selection: Selection, sort: str) -> Listing:
        return Listing(self.name, (), [self.name])

    def test(self, cursor: Cursor) -> Test | None:
        return self._about.test if self._about else None

    def execution(self, cursor: Cursor) -> SuiteExecution | None:
        return self._about.execution if self._about else None

    def result(self, cursor: Cursor) -> ResultRow | None:
        return self._about

    def copied(self, cursor: Cursor) -> str | None:
        return "\n".join(line.plain for line in self._lines())


@dataclass
class PageState:
    """A page as the user left it."""

    page: ExplorerPage
    filter_text: str = ""
    sort: int = 0
    identity: object = None
    row_index: int = 0
    top: int = 0
    cell: int = 0
    pane: int | None = None
    single_pane: int = 0
    unfolded: bool = False
    """Only the long-broken rows are listed."""
    view: str = ""
    """The name of the view that opens with this page, if any."""
    grouping: int = 0
    selected: dict[object, list[Test]] = field(default_factory=dict)
    """The tests of the rows that the user has selected, by each row's identity."""

    def identify(self, row: Any) -> object:
        if isinstance(row, IncidentLine):
            return "incident", row.about.incident.id
        return None if row is None or isinstance(row, MessageRow) else self.page.identity(row)

    def find(self, listing: Listing, identity: object, otherwise: int) -> int:
        """The index of the row with this identity, or of the group that now holds it."""
        groups = []
        for index, row in enumerate(listing.rows):
            if self.identify(row) == identity:
                return index
            if members := getattr(row, "members", None):
                groups.append((index, members))
        holding = (at for at, members in groups if identity in map(self.identify, members))
        return next(holding, otherwise)

    @property
    def grouping_name(self) -> str:
        return self.page.groupings[self.grouping] if self.page.groupings else ""

    @property
    def selected_tests(self) -> list[Test]:
        return list({t.test_id: t for tests in self.selected.values() for t in tests}.values())

    @property
    def sort_name(self) -> str:
        return self.page.sorts[self.sort] if self.page.sorts else ""


def fold_row(label: str) -> FoldRow:
    return FoldRow(f"+ {label}: enter lists them")


def fold_long_broken(
    page: ExplorerPage, selection: Selection, listing: Listing, unfolded: bool
) -> Listing:
    """Replaces the long-broken rows with one row. With `unfolded`, keeps only those rows."""
    from flaketui.present.wording import folded
    from flaketui.views.long_broken import fold

    if selection.names_incident:
        return listing
    is_old = page.long_broken_check(selection)
    kept, long_broken = fold(
        listing.rows, lambda row: not isinstance(row, MessageRow) and is_old(row)
    )
    if not long_broken or len(kept) == listing.first_row:
        return listing
    label = folded(len(long_broken), page.row_noun)
    if unfolded:
        return listing._replace(title=label, rows=long_broken, first_row=0)
    last = max(at for at, row in enumerate(listing.rows) if row is long_broken[-1])
    kept.insert(last + 1 - len(long_broken), fold_row(label))
    return listing._replace(rows=kept, note=f"{len(long_broken):,} folded")
