"""The page behind `?`: the legends, keys, views, verdicts, filter terms and columns."""

from collections.abc import Iterable

from rich.text import Text

from flaketui.present.matrix import ONE_TEST, heat_legend
from flaketui.present.registry import VIEWS
from flaketui.present.styles import LEGEND
from flaketui.tui.bindings import BINDINGS, VIEW_KEYS
from flaketui.tui.page import TextPage

_VERDICTS = {
    "chronic": "flaky in at least one result of ten",
    "intermittent": "flaky now and then",
    "isolated": "flaked in one run only",
    "chronic?": "with ?, suspected from its pattern; without, proven by a retry or on one commit",
    "regressed": "broken: it passed, and now fails on the default branch",
    "always-failing": "broken: it has never passed in this window",
    "recovered": "was flaky or broken, and has been clean for long enough",
    "[Q]": "in quarantine",
}
_INCIDENTS = {
    "incident": "one cause that made many tests fail; it does not make them flaky",
    "! at the left": "one row for the whole incident: enter lists its tests",
    "open, ended": "whether a run has shown that it is over",
    "outage": "an incident that spoilt whole runs, which count in no rate",
}
_FILTERS = {
    "login !smoke": 'names that hold one word and not the other; "two words" in quotes',
    "browser:webkit": "also os: project: branch: commit: run: (these change the counts)",
    "verdict:flaky": "also a class, gone or quarantined; verdict:flaky,broken for either",
    "owner:payments": "from CODEOWNERS; also file: and tag:",
    "incident:ID": "an incident's tests; y on its row copies this term",
    "change:broke": "tests with such a change; also fixed, worse, better and slower",
    'error:"a b"': "tests whose error holds the text",
    "rate:>5%": "also flakes:>=3 failures:>0 results:<10 lost:>5m chance:>50%",
}


class HelpPage(TextPage):
    def __init__(self) -> None:
        super().__init__("Help", _help_lines)


def _help_lines() -> list[Text]:
    def section(title: str, entries: Iterable[tuple[str, str]]) -> list[Text]:
        rows = [Text.assemble((f"  {name:<16}", "key"), meaning) for name, meaning in entries]
        return [Text(title, "heading"), *rows, Text()]

    views = [(f"{each.key or ':'} {each.label}", each.help) for each in VIEWS.values()]
    keys = [(key.key_display or key.key, key.tooltip) for key in BINDINGS if key.group != VIEW_KEYS]
    return [
        Text.assemble(("History  ", "heading"), LEGEND),
        Text.assemble(("Shades   ", "heading"), heat_legend(ONE_TEST), ", for one test"),
        Text(),
        *section("Keys", keys),
        *section("Views", views),
        *section("Verdicts", _VERDICTS.items()),
        *section("Incidents", _INCIDENTS.items()),
        *section("Filter", _FILTERS.items()),
        *section(
            "Columns",
            [
                ("Flakes", "flake events, of all results outside outages"),
                ("Trend", "the share that failed or flaked, oldest first, on one scale for all"),
                ("Lost", "time spent in attempts that failed by a flake"),
                ("Red runs", "runs that were red from flakes alone"),
                ("Sure", "how likely it is that a change, or a likely cause, is real"),
                ("Trouble", "a run's failed and flaky results, on the scale of Trend"),
            ],
        ),
    ]
