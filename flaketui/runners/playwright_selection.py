"""Playwright's arguments that choose tests, or leave them out."""

from collections.abc import Sequence

from flaketui.model import Test
from flaketui.redaction import REDACTED
from flaketui.runners.patterns import escaped
from flaketui.text import TITLE_SEPARATOR

# Playwright matches against "project file describe @tag title @tag".
_TAGS = r"(?: @\S+)*"
_MATCHES_NOTHING = "/(?!)/"


def arguments(tests: Sequence[Test], only: bool) -> list[str]:
    if not tests:
        return ["--grep", _MATCHES_NOTHING, "--pass-with-no-tests"] if only else []
    # Between slashes, because a bare pattern ignores letter case.
    pattern = f"/(?:^| )(?:{'|'.join(map(_pattern, tests))}){_TAGS}$/"
    return ["--grep" if only else "--grep-invert", pattern]


def _pattern(test: Test) -> str:
    file = r"[\\/]".join(map(escaped, test.file.split("/")))
    # A line break or a tab in a title is stored as a space.
    titles = (escaped(title).replace(" ", r"\s") for title in test.title.split(TITLE_SEPARATOR))
    pattern = rf"{_TAGS}\s+(?:›\s)?".join([file, *titles]) + r"\s*"
    return pattern.replace(escaped(REDACTED), ".+")
