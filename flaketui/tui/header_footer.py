"""The words around the panes: the header, the footer and the help."""

from collections.abc import Iterable

from rich.text import Text

from flaketui.present.matrix import ONE_TEST, heat_legend
from flaketui.present.registry import TABS, VIEWS
from flaketui.present.styles import LEGEND
from flaketui.present.table import fit
from flaketui.tui.bindings import HELP, KEYS, QUIT, VIEW_KEYS, Key

_ALWAYS = (HELP, QUIT)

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
_FILTERS = {
    "login !smoke": 'names that hold one word and not the other; "two words" in quotes',
    "browser:webkit": "also os: project: branch: commit: run: (these change the counts)",
    "verdict:flaky": "also a class, gone or quarantined; verdict:flaky,broken for either",
    "owner:payments": "from CODEOWNERS; also file: and tag:",
    "rate:>5%": "also flakes:>=3 failures:>0 results:<10 lost:>5m chance:>50%",
}


def header(
    view: str, crumbs: list[str], filter_text: str, window: str, database: str, width: int
) -> list[Text]:
    labels = sum(len(each.label) + 3 for each in TABS) + 1
    airy = width >= labels + len(TABS)
    tabs = Text(" flaketui " if width >= labels + len(TABS) + 10 else "", "heading")
    for each in TABS:
        label = f" {each.label}" if width >= labels or each.name == view else ""
        tab = Text.assemble(" ", (each.key, "key"), label, " " * airy)
        if each.name == view:
            tab.stylize("cursor", 0 if airy else 1)
        tabs = Text.assemble(tabs, tab)
    trail = Text(" › ".join(crumbs), "heading")
    terms = Text(f"  / {filter_text}" if filter_text else "", "flaky")
    if trail.cell_len + terms.cell_len + len(window) + 3 > width:
        window = " · ".join(window.split(" · ")[::2]).replace("newest ", "")
    room = width - len(window) - 4
    left = Text.assemble(" ", fit(trail, max(room - terms.cell_len, 8), keep_end=True), terms)
    return [
        _spread(
            tabs,
            Text(database if tabs.cell_len + len(database) + 2 < width else "", "quiet"),
            width,
        ),
        _spread(fit(left, max(room + 1, width // 2)), Text(window, "quiet"), width),
    ]


def _spread(left: Text, right: Text, width: int) -> Text:
    return Text.assemble(left, " " * max(width - left.cell_len - right.cell_len - 1, 1), right)


def footer(working: Iterable[Key], width: int) -> Text:
    """As many keys as fit, and always Help and Quit."""

    def entry(key: Key) -> Text:
        return Text.assemble(" ", (key.shown, "key"), f" {key.footer} ")

    last = Text.assemble(*(entry(key) for key in _ALWAYS))
    line = Text()
    for key in working:
        fits = line.cell_len + entry(key).cell_len + last.cell_len <= width
        if key.footer and key not in _ALWAYS and fits:
            line.append_text(entry(key))
    return Text.assemble(line, last)


def help_lines() -> list[Text]:
    def section(title: str, entries: Iterable[tuple[str, str]]) -> list[Text]:
        rows = [Text.assemble((f"  {name:<16}", "key"), meaning) for name, meaning in entries]
        return [Text(title, "heading"), *rows, Text()]

    views = [(f"{each.key or ':'} {each.label}", each.help) for each in VIEWS.values()]
    keys = [(key.shown, key.description) for key in KEYS if key not in VIEW_KEYS]
    return [
        Text.assemble(("History  ", "heading"), LEGEND),
        Text.assemble(("Shades   ", "heading"), heat_legend(ONE_TEST), ", for one test"),
        Text(),
        *section("Keys", keys),
        *section("Views", views),
        *section("Verdicts", _VERDICTS.items()),
        *section("Filter", _FILTERS.items()),
        *section(
            "Columns",
            [
                ("Flakes", "flake events, of all results outside outages"),
                ("Trend", "the share that failed or flaked, oldest first, on one scale for all"),
                ("Lost", "time spent in attempts that failed by a flake"),
                ("Red runs", "runs that were red from flakes run_query"),
                ("Sure", "how likely it is that a change, or a likely cause, is real"),
                ("Trouble", "a run's failed and flaky results, on the scale of Trend"),
            ],
        ),
    ]
