"""The page behind `?`: the legends, keys, views, verdicts, filter terms and columns."""

from collections.abc import Iterable

from rich.text import Text

from flaketui.present.matrix import ONE_TEST, heat_legend
from flaketui.present.registry import VIEWS
from flaketui.present.styles import LEGEND
from flaketui.tui.bindings import BINDINGS, NEWEST_RUN, VIEW_KEYS
from flaketui.tui.page import TextPage

_VERDICTS = {
    "stable": "no sign of a flake or a breakage",
    "chronic": "flaky in at least one result of ten",
    "intermittent": "flaky now and then",
    "flaked once": "flaky in one run only; filters and JSON call it isolated",
    "chronic?": "with ?, suspected from its pattern; without, proven by a retry or on one commit",
    "regressed": "broken: it passed, and now fails on the default branch (the trunk)",
    "always-failing": "broken, and it has never passed where it is broken",
    "broken + flaky": "broken in one environment, and flaky in another",
    "recovered": "was flaky or broken, and has been clean for long enough",
    "skipped": "it has no result that counts",
    "no longer runs": "recent runs do not have it; filters call it gone",
    "[Q]": "in quarantine: its failures do not fail `flaketui run`",
    "12 tests": "one row for a parametrized function or a file: enter lists them",
    "* at the left": "selected: space, R, y, Y and b act on every selected row",
}
_STATUSES = {
    "new": "nothing in its history explains this failure, so look at the change",
    "known-flaky": "it has flaked like this before",
    "already-broken": "it was failing on the trunk before this run",
    "outage": "it failed with many others, for one outside cause",
}
_CAUSES = {
    "actual_bug": "the product is wrong",
    "ui_drift": "the page changed, and the test's locator or wording is stale",
    "infrastructure": "flaky_infrastructure: the network, a third party, a browser or a machine",
    "test_defect": "the test's own code or data is wrong",
    "cause unclear": "the error does not say, so a person should look; JSON calls it needs_review",
    "= actual_bug": "with =, the cause that you recorded with L",
}
_RACES = {
    "overlay": "something covered the target",
    "not_ready": "the action came before the script that handles it",
    "stale_response": "an older answer arrived last",
    "fixed_sleep": "the test slept for a fixed time, which was too short",
    "no_wait": "the test read a value once, and did not retry",
    "rerender": "a late render undid the action",
    "shared_state": "another test changed the same data",
}
_CHANGES = {
    "broke, fixed": "it began to fail every time, or stopped doing so",
    "worse, better": "it fails or flakes more often, or less often",
    "slower": "it takes clearly longer",
    "became flaky": "in the digest: it is flaky now, and was not in the period before",
    "may have broken": "in the digest: it has begun to fail, too recently to be sure",
    "new and failing": "in the digest: it was added in the period, and has never passed",
}
_ACTIONS = {
    "quarantine": "its flakes fail builds, or are too frequent to trust it",
    "release": "it is in quarantine, and has passed for long enough to come back",
    "fix": "it needs a repair, and quarantine would not help",
    "watch": "there is too little evidence to act on, or a fix is still being proved",
}
_SCREENSHOTS = {
    "changed": "it differs from the expected image",
    "new, deleted": "only the actual image exists, or only the expected one",
    "unreadable": "the file is not an image that flaketui can read",
}
_COLUMNS = {
    "Flakes, Rate": "results that flaked, of all results where the test flakes, outside outages",
    "Trend": "the share that failed or flaked, oldest first, on one scale for all",
    "Lost": "time spent in attempts that failed by a flake",
    "Red runs": "runs that were red from flakes alone",
    "Where": "the environment of a failure, or of most of a test's trouble",
    "Owner": "from CODEOWNERS; in triage, also the team that the likely cause points to",
    "Next run": "the chance that it fails its next trunk run; shown from ten results",
    "Kinds": "how many different messages an error has",
    "Pass": "the share of a run's results that passed, with or without a retry",
    "Trouble": "a run's failed and flaky results, on the scale of Trend",
    "p95": "19 of 20 results were faster than this",
    "From → to": "the failure rate or the duration, before and after a change",
    "Sure": "how likely it is that a change is real, and not luck",
    "Suspects": "the commits between the last run before a change and the first after it",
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
        self.fixed_text = _help_lines


def _help_lines() -> list[Text]:
    def section(title: str, entries: Iterable[tuple[str, str]]) -> list[Text]:
        rows = [Text.assemble((f"  {name:<15}  ", "key"), meaning) for name, meaning in entries]
        return [Text(title, "heading"), *rows, Text()]

    keys_of = {"triage": NEWEST_RUN.key}
    views = [
        (f"{each.key or keys_of.get(each.name, ':')} {each.label}", each.help)
        for each in VIEWS.values()
    ]
    keys = [(key.key_display or key.key, key.tooltip) for key in BINDINGS if key.group != VIEW_KEYS]
    return [
        Text.assemble(("History  ", "heading"), LEGEND),
        Text.assemble(("Shades   ", "heading"), heat_legend(ONE_TEST), ", for one test"),
        Text(),
        *section("Keys", keys),
        *section("Views", views),
        *section("Verdicts", _VERDICTS.items()),
        *section("A failure's status", _STATUSES.items()),
        *section("Likely causes", _CAUSES.items()),
        *section("Races that a trace shows", _RACES.items()),
        *section("Incidents", _INCIDENTS.items()),
        *section("Changes", _CHANGES.items()),
        *section("Plan", _ACTIONS.items()),
        *section("Screenshots", _SCREENSHOTS.items()),
        *section("Filter", _FILTERS.items()),
        *section("Columns", _COLUMNS.items()),
    ]
