"""What the HTML report's template draws on: the explorer's views, cut to the room there is."""

import base64
from collections.abc import Iterator
from functools import cache, cached_property
from math import floor, sqrt
from typing import NamedTuple

from rich.text import Text

from flaketui.export.request import Request
from flaketui.present import details, triage
from flaketui.present.sections import Section, section, why_empty
from flaketui.screens import Screen, media_type
from flaketui.store.screens import images_of
from flaketui.views import errors, runs, tests
from flaketui.views.catalogue import VIEWS
from flaketui.views.selection import TestRow
from flaketui.views.trend import spark
from flaketui.views.triage import TriageRow

_PARTS = {
    "runs": "Runs", "triage": "Newest run", "tests": "Tests", "heatmap": "Environments",
    "errors": "Errors", "changes": "Changes", "screens": "Screenshots", "slow": "Slow",
    "plan": "Plan",
}  # fmt: skip
_SPARK_STEPS, _HISTORY_WIDTH, _HISTORY_LINES = 16, 74, 8
MOST_BARS, MOST_IMAGE_BYTES = 300, 20 * 2**20


class Room(NamedTuple):
    tests: int = 5000
    histories: int = 1500
    rows: int = 100

    @classmethod
    def of(cls, request: Request) -> "Room":
        return cls(*[request.limit] * 3) if request.limit else cls()

    def smaller(self) -> "Room":
        if self.histories > 100:
            return self._replace(histories=self.histories * 2 // 3)
        return Room(*(max(each * 2 // 3, 1) for each in self))


class Picture(NamedTuple):
    screen: Screen
    images: dict[str, str | None] | None
    """Data URLs by side. None where there was no room."""


class Page:
    def __init__(self, request: Request) -> None:
        self.selection = request.selection
        self.snapshot = request.selection.snapshot
        self.filter_text = request.filter_text
        self.view = request.view
        self.totals = tests.totals(self.selection)
        self.empty = why_empty(self.selection)
        self.history = cache(self._history)
        self.spark = cache(self._spark)

    @cached_property
    def parts(self) -> dict[str, str]:
        if not self.snapshot.runs:
            return {"screens": _PARTS["screens"]} if self.pictures else {}
        if self.view != "summary":
            return {self.view: _PARTS.get(self.view, self.view.capitalize())}
        return {name: title for name, title in _PARTS.items() if name != "screens" or self.pictures}

    def section(self, name: str, limit: int) -> Section:
        return section(name, self.selection, limit)

    @cached_property
    def runs(self) -> list[runs.RunRow]:
        """Oldest first."""
        return runs.runs(self.selection)[:MOST_BARS][::-1]

    @cached_property
    def lowest_rate(self) -> float:
        """Where the chart's axis starts. An outage may go below it."""
        rates = [row.pass_rate for row in self.runs if not row.outage and row.pass_rate is not None]
        return min(floor(min(rates, default=1) * 20 - 0.01), 19) / 20 if all(rates) else 0

    @cached_property
    def failures(self) -> list[TriageRow]:
        return list(VIEWS["triage"].rows(self.selection))

    @cached_property
    def folded_failures(self) -> list[tuple[TriageRow, str]]:
        """One for all the environments in which a test failed alike, with their names."""
        alike: dict[object, list[TriageRow]] = {}
        for row in self.failures:
            alike.setdefault((row.test, row.status, row.label, row.signature), []).append(row)
        return [
            (rows[0], ", ".join(dict.fromkeys(row.execution.environment.label for row in rows)))
            for rows in alike.values()
        ]

    @property
    def failures_headline(self) -> str:
        return triage.headline(self.failures)

    @cached_property
    def families(self) -> list[errors.Group]:
        return errors.families(self.selection)

    @cached_property
    def clean(self) -> list[TestRow]:
        return [row for row in self.selection.tests if not row.troubled]

    def _spark(self, row: TestRow) -> str:
        """An SVG path of bars, on the explorer's square-root scale."""
        rates = spark(row.assessment, _SPARK_STEPS)
        bars = ((4 * step + 2, rate) for step, rate in enumerate(rates) if rate)
        return "".join(f"M{x} 16v-{max(round(15 * sqrt(rate)), 2)}" for x, rate in bars)

    def _history(self, row: TestRow) -> tuple[list[Text], list[Text]]:
        strips = details.strips(row, _HISTORY_WIDTH)
        if (more := len(strips) - _HISTORY_LINES) > 0:
            strips[_HISTORY_LINES:] = [details.quiet(f"… and {more} more environments")]
        return [*details.verdict_lines(row), details.identity_line(row)], strips

    @staticmethod
    def pieces(text: Text) -> Iterator[tuple[str, str]]:
        """Each stretch with its style's name, which the style sheet has as a class."""
        position = 0
        for start, end, style in sorted(text.spans, key=lambda span: span.start):
            if start >= position and style not in ("passed", "skipped"):
                yield text.plain[position:start], str(text.style)
                yield text.plain[start:end], str(style)
                position = end
        yield text.plain[position:], str(text.style)

    @cached_property
    def pictures(self) -> list[Picture]:
        pictures, size = [], 0
        for screen in VIEWS["screens"].rows(self.selection):
            urls = None
            if size < MOST_IMAGE_BYTES:
                images = images_of(self.snapshot.source.store, screen)
                size += sum(len(each or b"") for each in images)
                urls = {side: _data_url(each) for side, each in images._asdict().items()}
            pictures.append(Picture(screen, urls))
        return pictures


def _data_url(image: bytes | None) -> str | None:
    kind = image and media_type(image)
    return f"data:{kind};base64,{base64.b64encode(image).decode()}" if image and kind else None
