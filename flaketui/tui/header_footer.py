"""The header's two lines and the footer's line of keys, fitted to the terminal's width."""

from collections.abc import Iterable

from rich.text import Text
from textual.binding import Binding

from flaketui.present.registry import TABS
from flaketui.present.table import fit
from flaketui.tui.bindings import HELP, QUIT

_ALWAYS_SHOWN = (HELP, QUIT)


def header(
    view: str,
    crumbs: list[str],
    filter_text: str,
    window: str,
    short_window: str,
    database: str,
    width: int,
) -> list[Text]:
    """The tabs, and under them the breadcrumbs, the filter and the window."""
    labels_width = sum(len(each.label) + 3 for each in TABS) + 1
    padded = width >= labels_width + len(TABS)
    tabs = Text(" flaketui " if width >= labels_width + len(TABS) + 10 else "", "heading")
    for each in TABS:
        label = f" {each.label}" if width >= labels_width or each.name == view else ""
        tab = Text.assemble(" ", (each.key, "key"), label, " " if padded else "")
        if each.name == view:
            tab.stylize("cursor", 0 if padded else 1)
        tabs = Text.assemble(tabs, tab)
    trail = Text(" › ".join(crumbs), "heading")
    terms = Text(f"  / {filter_text}" if filter_text else "", "flaky")
    if trail.cell_len + terms.cell_len + len(window) + 3 > width:
        window = short_window
    room = width - len(window) - 4
    left = Text.assemble(" ", fit(trail, max(room - terms.cell_len, 8), keep_end=True), terms)
    return [
        _justify(
            tabs,
            Text(database if tabs.cell_len + len(database) + 2 < width else "", "quiet"),
            width,
        ),
        _justify(fit(left, max(room + 1, width // 2)), Text(window, "quiet"), width),
    ]


def _justify(left: Text, right: Text, width: int) -> Text:
    return Text.assemble(left, " " * max(width - left.cell_len - right.cell_len - 1, 1), right)


def footer(enabled: Iterable[Binding], width: int) -> Text:
    """As many keys as fit. Help and Quit always keep their place at the end."""

    def entry(key: Binding) -> Text:
        return Text.assemble(" ", (key.key_display or key.key, "key"), f" {key.description} ")

    last = Text.assemble(*(entry(key) for key in _ALWAYS_SHOWN))
    line = Text()
    for key in enabled:
        fits = line.cell_len + entry(key).cell_len + last.cell_len <= width
        if key.show and key not in _ALWAYS_SHOWN and fits:
            line.append_text(entry(key))
    return Text.assemble(line, last)
