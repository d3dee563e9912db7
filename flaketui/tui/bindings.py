"""The explorer's keys. The footer, the help, the command palette and the manual all list these.

Each is a Textual binding to an `action_` method of `Explorer`. Its `description` is the word in the
footer, and its `tooltip` is the sentence in the help and the palette.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual.binding import Binding

if TYPE_CHECKING:
    from flaketui.present.registry import ViewSpec

MOVEMENT = Binding.Group("Movement")
VIEW_KEYS = Binding.Group("Views")


def _bind(
    keys: str,
    action: str,
    tooltip: str,
    footer: str = "",
    shown_as: str | None = None,
    group: Binding.Group | None = None,
) -> Binding:
    # Textual runs a priority binding as soon as it is given the key. Any other binding first
    # travels through the widgets' message queues, where the next key could overtake it.
    return Binding(
        keys,
        action,
        footer,
        show=bool(footer),
        key_display=shown_as or keys.partition(",")[0],
        priority=True,
        tooltip=tooltip,
        group=group,
    )


HELP = _bind("question_mark", "toggle_help", "Help and legend", "Help", "?")
QUIT = _bind("q", "quit", "Quit", "Quit")
PALETTE = _bind("colon", "command_palette", "Command palette", shown_as=":")
NEWEST_RUN = _bind("n", "go_to_view('triage')", "Go to Triage of the newest run", "Newest")
BACK = _bind(
    "escape",
    "back",
    "Close, else clear the filter, else the selection, else go back",
    "Back",
    "esc",
)

# The footer takes as many as fit, in this order.
BINDINGS = (
    # Typed before the explorer has set up the terminal, enter arrives as ctrl+j.
    _bind("enter,ctrl+j", "open", "Open what is under the cursor", "Open"),
    BACK,
    _bind("u", "undo", "Undo the last change to the quarantine list", "Undo"),
    _bind("c", "change_command", "Change the command of a hunt or a rerun", "Change command"),
    _bind("tab", "next_pane(1)", "Next pane", "Pane"),
    _bind("slash", "filter", "Filter", "Filter", "/"),
    _bind("v", "evidence", "View the failure's output, screenshots and trace", "Evidence"),
    _bind("s", "next_sort", "Next sort order", "Sort"),
    _bind("w", "next_window", "Next time window: 7, 30 or 90 days, or all", "Window"),
    _bind("a", "explain", "Show the facts, and ask the model for an explanation", "Explain"),
    _bind("space", "quarantine", "Put the test in quarantine, or release it", "Quarantine"),
    _bind("d", "diff", "Show the diff of the suspect commit", "Diff"),
    _bind("R", "rerun", "Run the test again, after showing the command", "Rerun"),
    _bind("x", "select", "Select the row, so that a key acts on several tests", "Select"),
    _bind("f", "next_grouping", "Group tests by function, by file, or not at all", "Group"),
    _bind("plus", "zoom", "Zoom the pane", "Zoom", "+"),
    _bind("e", "edit", "Open the test in your editor", "Edit"),
    _bind("o", "open_ci_link", "Open the CI link (over SSH, copy it)", "Link"),
    _bind("y", "copy", "Copy the test's id, or the error or commit in view", "Copy"),
    _bind("Y", "copy_summary", "Copy a Markdown summary of the test, or of the digest"),
    _bind("H", "hunt", "Hunt for what makes the test fail, after showing the command", "Hunt"),
    _bind("b", "copy_verify_command", "Copy the command that verifies a fix", "Verify"),
    _bind("L", "label", "Record what was really wrong with the failure", "Label"),
    _bind("r", "reload", "Reload from the database", "Reload"),
    # The view registry is too slow to import before the first paint, so these do not name their
    # views. `documented_bindings` does.
    *(_bind(number, f"go_to_tab('{number}')", "", group=VIEW_KEYS) for number in "123456789"),
    NEWEST_RUN,
    _bind("j,down", "move(1)", "Down", group=MOVEMENT),
    _bind("k,up", "move(-1)", "Up", group=MOVEMENT),
    _bind("l,right", "move_across(1)", "Right, in the matrix", group=MOVEMENT),
    _bind("h,left", "move_across(-1)", "Left, in the matrix", group=MOVEMENT),
    _bind("pagedown,ctrl+d", "move_page(1)", "Down a page", group=MOVEMENT),
    _bind("pageup,ctrl+u", "move_page(-1)", "Up a page", group=MOVEMENT),
    _bind("g,home", "move_to_first", "First", group=MOVEMENT),
    _bind("G,end", "move_to_last", "Last", group=MOVEMENT),
    _bind("shift+tab", "next_pane(-1)", "Previous pane"),
    _bind("t", "next_theme", "Next theme: dark, light or the terminal's"),
    PALETTE,
    HELP,
    QUIT,
)
_BY_KEY = {key: binding for binding in BINDINGS for key in binding.key.split(",")}


_FOR_SELECTED_ROWS = ("select", "quarantine", "rerun", "copy", "copy_verify_command", "back")


def for_selected_rows() -> list[Binding]:
    """The footer offers these while rows are selected."""
    return [each for each in BINDINGS if each.action in _FOR_SELECTED_ROWS]


def needs_loaded_page(key: str) -> bool:
    """Whether this key acts on the page, and so must wait until the page has loaded."""
    binding = _BY_KEY.get(key)
    if binding is None or binding.group == VIEW_KEYS:
        return False
    return binding not in (BACK, QUIT, NEWEST_RUN, HELP) and binding.action != "next_theme"


def action_of(key: str) -> str:
    return _BY_KEY[key].action


def documented_bindings() -> list[Binding]:
    """`BINDINGS`, with each number key named after its view."""
    from flaketui.present.registry import TABS

    views = {view.key: view for view in TABS}
    documented = []
    for binding in BINDINGS:
        if binding.group != VIEW_KEYS:
            documented.append(binding)
        elif binding.key in views:
            documented.append(_go_to(views[binding.key]))
    return documented


def palette_bindings() -> list[Binding]:
    """The commands that the palette offers, which include the views that have no key."""
    from flaketui.present.registry import VIEWS

    keys = [each for each in documented_bindings() if each.group != MOVEMENT and each != PALETTE]
    others = (_go_to(view) for view in VIEWS.values() if not view.key)
    return keys + [each for each in others if each.action != NEWEST_RUN.action]


def _go_to(view: ViewSpec) -> Binding:
    return _bind(view.key, f"go_to_view('{view.name}')", f"Go to {view.label}", group=VIEW_KEYS)
