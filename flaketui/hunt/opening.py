"""From what the user typed to a runner that is aimed at one test."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path, PurePath

from flaketui.errors import UsageError
from flaketui.identity.edits import path_parts
from flaketui.ingest.fresh import fresh_reports
from flaketui.model import Report, Test
from flaketui.runners.drivers import DRIVERS
from flaketui.runners.injecting import is_pytest
from flaketui.runners.launching import Launcher
from flaketui.runners.reported import ReportedDriver
from flaketui.runners.trials import Case, Driver
from flaketui.text import TITLE_SEPARATOR
from flaketui.views.selection import full_name, named_among

_PYTEST_NODE = re.compile(r"\S+\.py(::|$)")
_PLAYWRIGHT_NAME = re.compile(r"\S+\.[cm]?[jt]sx?(:\d+| [›>] )")


def runner_for(text: str, known: Test | None, command: Sequence[str], folder: Path) -> str:
    if _PYTEST_NODE.match(text):
        return "pytest"
    if known and known.runner in DRIVERS:
        return known.runner or ""
    if _PLAYWRIGHT_NAME.match(text) or _starts("playwright", command):
        return "playwright"
    if is_pytest(command):
        return "pytest"
    if known and known.runner:
        raise UsageError(
            f"{full_name(known)} is run by {known.runner}, and flaketui drives only "
            f"{', '.join(each.name for each in DRIVERS.values())}"
        )
    return "playwright" if any(folder.glob("playwright.config.*")) else "pytest"


def command_for(runner: str, given: Sequence[str], settings: Sequence[str]) -> Sequence[str]:
    """The settings' command is passed over if it plainly starts another runner."""
    others = (name for name in DRIVERS if name != runner and _starts(name, settings))
    return given or (settings if not any(others) else ()) or DRIVERS[runner].usual_command


def driver_for(runner: str, launcher: Launcher, command: Sequence[str]) -> Driver:
    kind = DRIVERS[runner]
    if issubclass(kind, ReportedDriver):
        return kind(launcher, command, _reports)
    return kind(launcher, command)


def exactly(text: str, cases: Sequence[Case]) -> Case | None:
    name = text.strip().removeprefix("./").replace(" > ", TITLE_SEPARATOR)
    for case in cases:
        test = case.test
        spellings = (f"{case.file}{TITLE_SEPARATOR}{test.title}", f"{case.file}:{test.line}")
        if text == case.name or name in (case.name, test.test_id, *spellings):
            return case
    return None


def same_as(known: Test, cases: Sequence[Case]) -> Case | None:
    """CI may have run from another folder, and so put more or less in front of the file's name."""
    if same := next((each for each in cases if each.test.test_id == known.test_id), None):
        return same
    theirs = set(path_parts(known.file))
    fitting = [
        each
        for each in cases
        if each.test.title == known.title
        and (theirs <= (ours := set(path_parts(each.test.file))) or ours <= theirs)
    ]
    return fitting[0] if len(fitting) == 1 else None


def loosely(text: str, cases: Sequence[Case], driver: Driver) -> Case:
    by_test = {each.test: each for each in cases}
    # A node id is exact, and a test whose name merely begins with it is another test.
    if _PYTEST_NODE.match(text):
        found = [each for each in cases if each.name.startswith((f"{text}[", f"{text}::"))]
    else:
        found = [by_test[test] for test in named_among(list(by_test), text)]
    if len(found) > 1:
        listed = "".join(f"\n  {each.name}" for each in found[:10])
        raise UsageError(f"{len(found)} tests match {text!r}: name one in full{listed}")
    if found:
        return found[0]
    if driver.listing:
        raise driver.could_not_start(driver.listing, "could not load some of its tests")
    raise UsageError(
        f"`{shlex.join(driver.command)}` has no test that matches {text!r} in this folder: "
        "check the name, or give the right command with --command"
    )


def _starts(runner: str, command: Sequence[str]) -> bool:
    return any(PurePath(word).stem == runner for word in command)


def _reports(places: Sequence[Path], since: int) -> list[Report]:
    return fresh_reports(places, since).reports
