"""The one table of keys. What a key does, the footer, the help and the palette all come from it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from flaketui.present.registry import TABS, VIEWS, ViewSpec
from flaketui.tui.row_actions import RowActions, UiUpdate

if TYPE_CHECKING:
    from flaketui.tui.app import Explorer


def _always(_: Explorer) -> bool:
    return True


class Key(NamedTuple):
    keys: str
    """Textual's names for them."""
    shown: str
    run: Callable[[Explorer], object]
    description: str
    footer: str = ""
    """Its word in the footer, which fills in the order of this table."""
    works: Callable[[Explorer], bool] = _always
    waits: bool = True
    """It acts on a page, so typed ahead it waits until that has loaded."""
    in_palette: bool = True


def _on_row(app: Explorer) -> bool:
    return app.cursor is not None


def _on_test(app: Explorer) -> bool:
    return bool((cursor := app.cursor) and app.state.page.test(cursor))


def _huntable(app: Explorer) -> bool:
    return _on_test(app) or (_on_row(app) and app.hunt is not None)


def _on_link(app: Explorer) -> bool:
    return bool((cursor := app.cursor) and app.state.page.url(cursor))


def _explainable(app: Explorer) -> bool:
    return bool((cursor := app.cursor) and app.state.page.explains(cursor))


def _summarisable(app: Explorer) -> bool:
    return _on_test(app) or (_on_row(app) and app.state.page.has_summary)


def _in_list(app: Explorer) -> bool:
    return app.state.page.has_list


def _has_panes(app: Explorer) -> bool:
    return _in_list(app) and _on_row(app)


def _sortable(app: Explorer) -> bool:
    return bool(app.state.page.sorts and app.page_view.rows.row)


def _action(
    key: str,
    action: Callable[[RowActions], UiUpdate],
    description: str,
    footer: str = "",
    works: Callable[[Explorer], bool] = _on_test,
) -> Key:
    return Key(key, key, lambda app: app.act(action), description, footer, works)


def _movement(keys: str, run: Callable[[Explorer], object], description: str) -> Key:
    return Key(keys, keys.partition(",")[0], run, description, in_palette=False)


def _go_to(view: ViewSpec) -> Key:
    return Key(view.key, view.key, lambda app: app.show(view), f"Go to {view.label}", waits=False)


# Typed before the terminal is ours, enter arrives as a line feed.
OPEN = Key("enter,ctrl+j", "enter", lambda app: app.open(), "Open what is under the cursor", "Open",
           lambda app: app.can_open)  # fmt: skip
LEAVE = Key("escape", "esc", lambda app: app.leave(), "Close, else clear the filter, else go back",
            "Back", lambda app: app.can_leave, waits=False)  # fmt: skip
HELP = Key("question_mark", "?", lambda app: app.toggle_help(), "Help and legend", "Help")
QUIT = Key("q", "q", lambda app: app.exit(), "Quit", "Quit", waits=False)
VIEW_KEYS = tuple(map(_go_to, TABS))

KEYS = (
    OPEN,
    LEAVE,
    Key("tab", "tab", lambda app: app.next_pane(1), "Next pane", "Pane", _has_panes),
    Key("slash", "/", lambda app: app.open_filter(), "Filter", "Filter", _in_list),
    _action(
        "v", RowActions.evidence, "View the failure's output, screenshots and trace", "Evidence"
    ),
    Key("s", "s", lambda app: app.next_sort(), "Next sort order", "Sort", _sortable),
    Key(
        "w",
        "w",
        lambda app: app.next_window(),
        "Next time window: 7, 30 or 90 days, or all",
        "Window",
        _in_list,
    ),
    _action(
        "a",
        RowActions.explain,
        "Show the facts, and ask the model for an explanation",
        "Explain",
        _explainable,
    ),
    _action(
        "space", RowActions.quarantine, "Put the test in quarantine, or release it", "Quarantine"
    ),
    Key("plus", "+", lambda app: app.zoom(), "Zoom the pane", "Zoom", _has_panes),
    _action("e", RowActions.edit, "Open the test in your editor", "Edit"),
    _action("o", RowActions.link, "Open the CI link (over SSH, copy it)", "Link", _on_link),
    _action(
        "y",
        RowActions.copy_id,
        "Copy the test's id, or the error or commit in view",
        "Copy",
        _on_row,
    ),
    _action(
        "Y",
        RowActions.copy_summary,
        "Copy a Markdown summary of the test, or of the digest",
        works=_summarisable,
    ),
    _action(
        "H",
        RowActions.hunt,
        "Hunt for what makes the test fail, after showing the command",
        "Hunt",
        _huntable,
    ),
    _action("b", RowActions.copy_burn_in, "Copy the command that verifies a fix", "Verify"),
    _action("L", RowActions.label, "Record what was really wrong with the failure", "Label"),
    Key("r", "r", lambda app: app.reload(), "Reload from the database", "Reload"),
    *VIEW_KEYS,
    _movement("j,down", lambda app: app.page_view.current.move(1), "Down"),
    _movement("k,up", lambda app: app.page_view.current.move(-1), "Up"),
    _movement("l,right", lambda app: app.page_view.rows.move_across(1), "Right, in the matrix"),
    _movement("h,left", lambda app: app.page_view.rows.move_across(-1), "Left, in the matrix"),
    _movement("pagedown,ctrl+d", lambda app: app.page_view.current.turn(1), "Down a page"),
    _movement("pageup,ctrl+u", lambda app: app.page_view.current.turn(-1), "Up a page"),
    _movement("g,home", lambda app: app.page_view.current.move(-(10**9)), "First"),
    _movement("G,end", lambda app: app.page_view.current.move(10**9), "Last"),
    Key("shift+tab", "shift+tab", lambda app: app.next_pane(-1), "Previous pane", "", _has_panes),
    Key("t", "t", lambda app: app.next_theme(), "Next theme: dark, light or the terminal's"),
    Key("colon", ":", lambda app: app.open_palette(), "Command palette", in_palette=False),
    HELP,
    QUIT,
)
BY_NAME = {name: key for key in KEYS for name in key.keys.split(",")}
COMMANDS = (
    *(key for key in KEYS if key.in_palette),
    *(_go_to(view) for view in VIEWS.values() if not view.key),
)
"""What the palette offers."""
