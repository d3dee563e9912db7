"""Stand-ins are entries that a runner reports only when they fail: a hook, or a file that did not
load."""

import re

from flaketui.model import Test

# Mocha and Cypress: the describe titles, then the hook.
HOOK = re.compile(r'(.*?)(?: › | )?"(?:before|after) (?:each|all)" hook')
# What runners call the set-up or the loading of a whole class, file or package.
WHOLE_FILE = re.compile(
    r"(?:.* › )?(?:initializationError|executionError|classMethod|\(unnamed\)|TestMain"
    r"|\[?(?:build|setup) failed\]?|(?:setUp|tearDown)(?:Class|Module)\b.*"
    r"|OneTime(?:SetUp|TearDown)"
    r"|(?:before|after)(?:All|Class|Suite)(?:\(\))?"
    # jest-junit adds the file's name, and WebdriverIO drops the quotes around a hook's kind.
    r"|Test suite failed to run(?: › .*)?|(?:before|after) (?:each|all) hook\b.*"
    r"|Test execution failure: .*|An uncaught error was detected outside of a test)",
    re.IGNORECASE,
)


def is_stand_in(test: Test) -> bool:
    """Whether the test's name marks it as a stand-in."""
    return bool(HOOK.match(test.title) or WHOLE_FILE.fullmatch(test.title))


def names_of_unloaded(test: Test) -> set[str]:
    """What the file, module or class would be called, if this entry says that it did not load."""
    return {test.file} if is_stand_in(test) else {test.title, f"{test.file}.{test.title}"}


def packages_of(file: str) -> list[str]:
    """The dotted name and all its prefixes."""
    return [*(file[: each.start()] for each in re.finditer(r"[.$]", file)), file]
