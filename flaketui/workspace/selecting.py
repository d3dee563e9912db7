"""Which quarantined tests a runner's arguments can name, and what to say of the others."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from flaketui.model import Test
from flaketui.redaction import REDACTED
from flaketui.workspace.project import Project, pytest_parts

_SET_UP = re.compile(r"(?:^|[/.])(?:setup|teardown)\.[cm]?[jt]s$")


class Selectable(NamedTuple):
    tests: list[Test]
    notes: list[str]


def selectable(tests: Iterable[Test], only: bool, project: Project) -> Selectable:
    """With `only` the tests are to run, and else to be left out."""
    found = Selectable([], [])
    for test in tests:
        name, test = f"{test.file} › {test.title}", _as_in_source(test, project)
        if REDACTED in test.title and not only:
            found.notes.append(
                f"{name} still runs: without the redacted part of its name, its siblings would be "
                "left out too. `flaketui run` tells them apart."
            )
            continue
        if _is_missing(test, project):
            found.notes.append(
                f"{name} is in no file here: if it has moved, follow it with `flaketui rename`."
            )
            if only:  # one unknown file makes pytest run nothing
                continue
        if test.runner == "playwright" and _SET_UP.search(test.file) and not only:
            found.notes.append(
                f"{name} still runs if other projects depend on it: Playwright filters no set-up."
            )
        found.tests.append(test)
    return found


def _as_in_source(test: Test, project: Project) -> Test:
    """The id is a hash of the whole name, so it confirms a value that the test's file holds."""
    source = project.source_of(test) if test.title.count(REDACTED) == 1 else None
    text = source.read_text(errors="replace") if source else ""
    for value in dict.fromkeys(re.findall(r"[\w.+/-]+", text) + re.findall(r"""[^\s"'`]+""", text)):
        title = test.title.replace(REDACTED, value)
        if Test.named(test.file, title).test_id == test.test_id:
            return test._replace(title=title)
    return test


def _is_missing(test: Test, project: Project) -> bool:
    """Only where the project's other tests are at hand, since a list may be printed anywhere."""
    path = pytest_parts(test.file)[0] if test.runner == "pytest" else test.path or test.file
    at_hand = (project.root / ".git").exists() or (project.root / path.partition("/")[0]).is_dir()
    return at_hand and not project.source_of(test) and not os.path.exists(path)  # noqa: PTH110
