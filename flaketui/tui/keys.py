"""The one table of keys. The bindings, the footer, the help and the palette all come from it."""

from typing import NamedTuple


class Key(NamedTuple):
    keys: str
    """Textual's names for them."""
    shown: str
    action: str
    description: str
    footer: str = ""
    """Its word in the footer, which fills in the order of this table."""

    @property
    def name(self) -> str:
        action, _, argument = self.action.partition("(")
        return argument.strip("')") if action == "errand" else action


VIEW_NAMES = ("Tests", "Errors", "Matrix", "Runs", "Plan", "Slow", "Changes", "Visual")

KEYS = (
    # Typed before the terminal is ours, enter arrives as a line feed.
    Key("enter,ctrl+j", "enter", "open", "Open what is under the cursor", "Open"),
    Key("escape", "esc", "leave", "Close, else clear the filter, else go back", "Back"),
    Key("tab", "tab", "pane(1)", "Next pane", "Pane"),
    Key("slash", "/", "filter", "Filter", "Filter"),
    Key("s", "s", "sort", "Next sort order", "Sort"),
    Key("w", "w", "window", "Next time window: 7, 30 or 90 days, or all", "Window"),
    Key(
        "a",
        "a",
        "errand('explain')",
        "Show the facts, and ask the model for an explanation",
        "Explain",
    ),
    Key(
        "space",
        "space",
        "errand('quarantine')",
        "Put the test in quarantine, or release it",
        "Quarantine",
    ),
    Key("plus", "+", "zoom", "Zoom the pane", "Zoom"),
    Key("e", "e", "errand('edit')", "Open the test in your editor", "Edit"),
    Key("o", "o", "errand('link')", "Open the CI link (over SSH, copy it)", "Link"),
    Key(
        "y", "y", "errand('copy_id')", "Copy the test's id, or the error or commit in view", "Copy"
    ),
    Key("Y", "Y", "errand('copy_summary')", "Copy a Markdown summary of the test"),
    Key("b", "b", "errand('copy_burn_in')", "Copy the command that verifies a fix", "Verify"),
    Key("L", "L", "errand('label')", "Record what was really wrong with the failure", "Label"),
    Key("r", "r", "reload", "Reload from the database", "Reload"),
    *(
        Key(str(number), str(number), f"view({number - 1})", f"Go to {name}")
        for number, name in enumerate(VIEW_NAMES, 1)
    ),
    Key("j,down", "j", "move(1)", "Down"),
    Key("k,up", "k", "move(-1)", "Up"),
    Key("l,right", "l", "across(1)", "Right, in the matrix"),
    Key("h,left", "h", "across(-1)", "Left, in the matrix"),
    Key("pagedown,ctrl+d", "pagedown", "page(1)", "Down a page"),
    Key("pageup,ctrl+u", "pageup", "page(-1)", "Up a page"),
    Key("g,home", "g", "end(-1)", "First"),
    Key("G,end", "G", "end(1)", "Last"),
    Key("shift+tab", "shift+tab", "pane(-1)", "Previous pane"),
    Key("t", "t", "theme", "Next theme: dark, light or the terminal's"),
    Key("colon", ":", "command_palette", "Command palette"),
    Key("question_mark", "?", "help", "Help and legend", "Help"),
    Key("q", "q", "quit", "Quit", "Quit"),
)
