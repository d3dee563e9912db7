"""Playwright's arguments that choose tests, or leave them out."""

import re
from collections.abc import Sequence

from flaketui.model import Test
from flaketui.redaction import REDACTED
from flaketui.runners.patterns import escaped
from flaketui.text import TITLE_SEPARATOR
from flaketui.workspace.quarantine_rules import Rule

# Playwright matches against "project file describe @tag title @tag".
_TAGS = r"(?: @\S+)*"
_MATCHES_NOTHING = "/(?!)/"
_MOST_FOLDERS = 6


def is_set_up(test: Test) -> bool:
    return bool(re.search(r"(?:^|[/.])(?:setup|teardown)\.[cm]?[jt]s$", test.file))


def arguments(patterns: Sequence[str], exclude: bool) -> list[str]:
    option = "--grep-invert" if exclude else "--grep"
    if not patterns:
        return [option, _MATCHES_NOTHING, *([] if exclude else ["--pass-with-no-tests"])]
    # Between slashes, because a bare pattern ignores letter case.
    return [option, f"/(?:^| )(?:{'|'.join(patterns)}){_TAGS}$/"]


def rule_pattern(rule: Rule) -> str:
    """Playwright names a file from its test folder, which only the config knows. So a file that
    the entry does not name in that way is matched by any end of its path."""
    test, path = rule.entry.test, rule.entry.path or rule.entry.test.file
    if rule.source and not rule.source.as_posix().endswith(f"/{path}"):
        path = "/".join(rule.source.parts[1:][-_MOST_FOLDERS:])  # It has moved.
    if rule.entry.group is None and f"/{path}".endswith(f"/{test.file}"):
        return pattern(test.file, test.title)
    parts = path.split("/")
    ends = (_file_pattern("/".join(parts[start:])) for start in range(len(parts)))
    file = f"(?:{'|'.join(ends)})"
    if rule.entry.group is None:
        return _joined(file, test.title.split(TITLE_SEPARATOR))
    return f"{_joined(file, rule.group)}.*"


def pattern(file: str, title: str) -> str:
    return _joined(_file_pattern(file), title.split(TITLE_SEPARATOR))


def _file_pattern(file: str) -> str:
    return r"[\\/]".join(map(escaped, file.split("/")))


def _joined(file: str, titles: Sequence[str]) -> str:
    # A line break or a tab in a title is stored as a space.
    parts = (escaped(title).replace(" ", r"\s") for title in titles)
    joined = rf"{_TAGS}\s+(?:›\s)?".join([file, *parts])
    return joined.replace(escaped(REDACTED), ".+") + r"(?=\s|$)\s*"
