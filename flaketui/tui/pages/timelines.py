"""A failing attempt's timeline beside a passing one's."""

from rich.text import Text

from flaketui.history.results import ResultRow
from flaketui.present import timelines
from flaketui.triage.causes import diagnose
from flaketui.triage.race_summary import race_sentences
from flaketui.tui.page import Cursor, Pane, PaneContent, TextPage

_OUTSIDE = "This failure is outside the window: widen it with w."


class TimelinesPage(TextPage):
    def __init__(self, result: ResultRow) -> None:
        super().__init__("Timelines", list, result)
        self.panes = [Pane(self.name, self._draw)]

    def _draw(self, cursor: Cursor, width: int, _: int) -> PaneContent:
        if not (failure := self.failure(cursor)):
            return PaneContent([Text(_OUTSIDE, "quiet")])
        lines = [
            *timelines.diagnosis_lines(failure.case),
            *timelines.timeline_lines(failure.case, width),
            Text(),
            *timelines.difference_lines(failure.case),
        ]
        return PaneContent(lines, footnote=timelines.LEGEND)

    def preview(self, cursor: Cursor, width: int) -> list[Text]:
        """In a pane of a few lines, the first difference has to be near the top."""
        if not (failure := self.failure(cursor)):
            return [Text(_OUTSIDE, "quiet")]
        race = diagnose(failure.case)
        lead = [Text.assemble((race.kind, "heading"), f"  {race.place}")] if race else []
        return [
            *lead,
            *timelines.timeline_lines(failure.case, width, lead_in=1),
            Text(),
            *timelines.diagnosis_lines(failure.case),
        ]

    def copied(self, cursor: Cursor) -> str | None:
        failure = self.failure(cursor)
        return "\n".join(race_sentences(failure.case)) if failure else None
