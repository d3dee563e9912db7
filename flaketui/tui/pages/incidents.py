"""The row that stands for an incident in a list, with the panes and keys that go with it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from rich.text import Text

from flaketui.present import details, incidents, wording
from flaketui.present.markdown import escape
from flaketui.present.table import fit
from flaketui.text import count
from flaketui.tui.page import Cursor, ExplorerPage, IncidentLine, Pane, PaneContent
from flaketui.views.incidents import IncidentRow, struck_tests
from flaketui.workspace.git import Commit

if TYPE_CHECKING:
    from flaketui.advice.fact import Facts

_MOST_TESTS = 300


def _about(cursor: Cursor) -> IncidentRow:
    row: IncidentRow = cursor.row.about if isinstance(cursor.row, IncidentLine) else cursor.row
    return row


def _tests(cursor: Cursor, width: int, _: int) -> PaneContent:
    tests = struck_tests(cursor.selection, _about(cursor).incident)
    names = (Text(wording.short_name(row.test)) for row in tests[:_MOST_TESTS])
    lines = [fit(name, width, keep_end=True) for name in names]
    if len(tests) > _MOST_TESTS:
        lines.append(details.quiet(f"and {len(tests) - _MOST_TESTS:,} more: enter lists them"))
    return PaneContent(lines or [details.quiet("No test ran.")], count(len(tests), "test"))


class AboutIncident(ExplorerPage):
    """What the panes and keys do while the cursor is on an incident."""

    has_summary = True

    def __init__(
        self, opens: Callable[[IncidentRow], ExplorerPage], notes: Callable[[], list[Text]] = list
    ) -> None:
        """`notes` say what the incident means in the view that lists it."""
        self._opens, self._notes = opens, notes
        self.panes = (
            Pane("Incident", self._details, self.open),
            Pane("Tests", _tests, self.open),
        )

    def _details(self, cursor: Cursor, *_: int) -> PaneContent:
        sentence, *facts = incidents.detail_lines(_about(cursor))
        return PaneContent([sentence, *self._notes(), *facts], _about(cursor).incident.id)

    def open(self, cursor: Cursor) -> ExplorerPage | None:
        return self._opens(_about(cursor)) if _about(cursor).incident.tests else None

    def has_suspects(self, cursor: Cursor) -> bool:
        return _about(cursor).incident.kind != "outage"

    def suspects(self, cursor: Cursor) -> list[Commit]:
        return _about(cursor).suspects

    def can_explain(self, cursor: Cursor) -> bool:
        return True

    def facts(self, cursor: Cursor) -> "Facts":
        from flaketui.tui.pages.incident_facts import about_incident

        return about_incident(cursor.selection, _about(cursor))

    def url(self, cursor: Cursor) -> str | None:
        return _about(cursor).incident.runs[0].url

    def copied(self, cursor: Cursor) -> str:
        return incidents.filter_for(_about(cursor))

    def summary(self, cursor: Cursor) -> str:
        return escape(incidents.naming(_about(cursor)).plain)


def incident_line(
    about: IncidentRow,
    word: Text,
    opens: Callable[[IncidentRow], ExplorerPage],
    notes: Callable[[], list[Text]] = list,
) -> IncidentLine:
    return IncidentLine(about.sentence, word, about, AboutIncident(opens, notes))


def crumb(about: IncidentRow) -> str:
    return f"Incident {about.incident.id}"
