"""From what the user typed to a runner that is aimed at one test."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from flaketui import runners
from flaketui.errors import UsageError
from flaketui.history.selection import named_among
from flaketui.hunt.project_files import holds_dependencies, walk
from flaketui.identity.edits import path_parts
from flaketui.ingest.command_reports import fresh_reports
from flaketui.model import Report, Test, full_name
from flaketui.redaction import clean_name_and_values
from flaketui.runners import choosing
from flaketui.runners.base import Runner
from flaketui.runners.trials import Case
from flaketui.text import TITLE_SEPARATOR


def runner_for(text: str, known: Test | None, command: Sequence[str], folder: Path) -> str:
    """Without history, only a runner that can list its tests is of use."""
    listing = {name: each for name, each in runners.all_runners().items() if each.test_name}
    by_name = [
        name for name, each in listing.items() if each.test_name and each.test_name.match(text)
    ]
    # A node id is exact, so history's guess at a test with those words does not count against it.
    if by_name and "::" in text:
        return by_name[0]
    if known and known.runner in runners.names():
        return known.runner or ""
    names = by_name or list(listing)
    used = choosing.used_among(names, text, folder)
    if fitting := choosing.started_among(names, command, folder) or (by_name and (used or by_name)):
        return choosing.likeliest(fitting, text, folder)
    if known and known.runner:
        raise UsageError(
            f"{full_name(known)} is run by {known.runner}, and flaketui drives only "
            f"{', '.join(each.name for each in runners.all_runners().values())}"
        )
    return choosing.likeliest(used, text, folder) if used else "pytest"


def command_for(name: str, given: Sequence[str], settings: Sequence[str]) -> Sequence[str]:
    """The settings' command is passed over if it plainly starts another runner."""
    started = runners.started_by(settings)
    usable = settings if not started or name in started else ()
    return given or usable or runners.named(name).usual_command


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


def loosely(text: str, cases: Sequence[Case], runner: Runner) -> Case:
    by_test = {each.test: each for each in cases}
    # A node id is exact, and a test whose name merely begins with it is another test.
    if text.partition("::")[0].endswith(".py"):
        found = [each for each in cases if each.name.startswith((f"{text}[", f"{text}::"))]
    else:
        found = [by_test[test] for test in named_among(list(by_test), text)]
    if len(found) > 1:
        listed = "".join(f"\n  {clean_name_and_values(each.name)}" for each in found[:10])
        raise UsageError(f"{len(found)} tests match {text!r}: name one in full{listed}")
    if found:
        return found[0]
    if runner.listing:
        raise runner.could_not_start(runner.listing, "could not load some of its tests")
    raise UsageError(
        f"`{shlex.join(runner.command)}` has no test that matches {text!r} in this folder: "
        "check the name, or give the right command with --command"
    )


def may_exist(case: Case, folder: Path, root: Path) -> bool:
    """Whether some version of the project has the test's file, or its name in a file of that type.
    Where it has neither, the runner need not be asked, and might not even start."""
    if not folder.is_dir():
        return False
    if not case.file or (folder / case.file).exists():
        return True
    entries = walk(root, lambda each: each.name != ".git" and not holds_dependencies(Path(each)))
    suffix, name = Path(case.file).suffix, case.name_in_source.encode()
    files = (Path(each) for _, each in entries if each.name.endswith(suffix) and each.is_file())
    return any(name in each.read_bytes() for each in files)


def read_reports(places: Sequence[Path], since: int) -> list[Report]:
    return [each.report for each in fresh_reports(places, since).reports]
