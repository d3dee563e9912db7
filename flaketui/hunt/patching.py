"""Finds a patch that passes `verify` in the disposable copy, and breaks no other test there."""

import difflib
import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from flaketui.hunt.defects import locate
from flaketui.hunt.finding import Finding
from flaketui.hunt.searches.context import SearchContext
from flaketui.hunt.session import Session
from flaketui.hunt.trial_runner import OutOfTimeError, TrialRunner
from flaketui.hunt.verify import verify_against
from flaketui.hunt.working_copy import Overlay
from flaketui.redaction import REDACTED, clean_message, clean_name_and_values
from flaketui.runners.base import RunnerError
from flaketui.runners.conditions import After, Setup
from flaketui.runners.trials import Case, Defect, Outcome

_WHOLE_SUITE_S = 10
_FOLLOW_UPS_S = 15
_MORE_TO_SEARCH = (
    "Not every other test has been tried as a polluter: `flaketui verify` does that once the patch "
    "is applied."
)


def with_state_and_patch(session: Session, found: Finding) -> Finding:
    session.trials.end_replay()
    found, defect, advice = locate(SearchContext(session.trials, session.hints), found)
    broken: list[Case] = []
    try:
        if defect and (patched := _with_first_that_passes(session, found, defect, broken)):
            return patched
    except OutOfTimeError:
        advice = f"The budget ran out before a patch was tested. {advice}"
    if broken:
        advice = f"{advice} A patch that did so made `{broken[0].test.title}` fail."
    return replace(found, notes=(*found.notes, clean_name_and_values(advice))) if advice else found


def _with_first_that_passes(
    session: Session, found: Finding, defect: Defect, broken: list[Case]
) -> Finding | None:
    """Adds to `broken` the tests that a patch made fail, although it fixed the hunted one."""
    folder, tried, runner = session.request.folder.resolve(), set[str](), session.runner
    for files in runner.patches(defect, folder):
        if not (patch := _diff(folder, files)) or patch in tried:
            continue
        tried.add(patch)
        with session.trials.step(f"Trying patch {len(tried)}", shown=True):
            overlay = _overlay_of(session, folder, files)
        with suppress(RunnerError):
            new = session.trials_of(overlay)
            if not new or new.runner.cases.keys() != runner.cases.keys():
                continue
            old = TrialRunner(runner, session.copy, session.deadline, session.request.steps)
            new.usual_seconds = old.usual_seconds = session.trials.usual_seconds
            proof = verify_against(session, found, new, old, _FOLLOW_UPS_S)
            if proof.answer == "fixed" and not (failing := _newly_failing(new, old, list(files))):
                notes = [_MORE_TO_SEARCH] if proof.cut_short and defect.kind == "leak" else []
                return replace(found, patch=patch, notes=(*found.notes, *notes))
            if proof.answer == "fixed":
                others = (case for key, case in runner.cases.items() if key in failing)
                broken += (each for each in others if each != runner.target)
        if session.trials.seconds_left <= 0:
            raise OutOfTimeError
    return None


def _newly_failing(new: TrialRunner, old: TrialRunner, edited: Sequence[str]) -> set[str]:
    """It runs the whole suite if that is quick, and else the tests that the edited files affect."""
    runner = old.runner
    tests, own = tuple(runner.cases), runner.target.test.test_id
    with old.step("The suite, without the patch"):
        old.reset_files()
        if not (before := old.run([Setup.of(After(tests))], seconds=_WHOLE_SUITE_S, strict=True)):
            old.current.cut_short = False
            files = {key: case.file for key, case in runner.cases.items()}
            tests = tuple(e for e in tests if _affects(edited, files[e], runner.test_files))
            before = [_after(old, tests)]
    with new.step("The suite, with the patch"):
        # The test runs in its usual place too, where a later one may rely on it.
        for _ in range(2):  # Another test may be flaky too.
            if not (failing := _troubled(_after(new, tests)) - _troubled(before[0])):
                last = _after(new, tuple(each for each in tests if each != own))
                return set() if last.failed is False else {own}
    return failing


def _after(trials: TrialRunner, tests: tuple[str, ...]) -> Outcome:
    trials.reset_files()
    return trials.run([Setup.of(After(tests))])[0]


def _troubled(outcome: Outcome) -> set[str]:
    crashed = {""} if outcome.failed is None else set()
    return {*outcome.others_failed, *outcome.others_not_run, *crashed}


def _affects(edited: Sequence[str], file: str, test_files: Sequence[str]) -> bool:
    def reaches(name: PurePosixPath) -> bool:
        if name.name == "conftest.py":
            return name.parent in PurePosixPath(file).parents
        return str(name) == file or str(name) not in test_files

    return any(map(reaches, map(PurePosixPath, edited)))


def _overlay_of(session: Session, folder: Path, files: Mapping[str, bytes]) -> Overlay:
    store, placed = Path(tempfile.mkdtemp(dir=session.scratch)), {}
    for number, (name, content) in enumerate(files.items()):
        (path := store / str(number)).write_bytes(content)
        placed[Path(os.path.relpath(folder / name, session.copy.original)).as_posix()] = path
    return Overlay(files=placed)


def _diff(folder: Path, files: Mapping[str, bytes]) -> str | None:
    """For `patch -p1` in the folder. None if it cannot be shown as it is."""
    if any(name.startswith("../") for name in files):  # `patch` refuses such a name.
        return None
    # A secret in the lines around the edit is kept out by showing fewer of them.
    for context in (3, 1, 0):
        with suppress(UnicodeError):
            patch = "".join(_diff_of(folder, *each, context) for each in files.items())
            if clean_message(patch).count(REDACTED) == patch.count(REDACTED):
                return patch
    return None


def _diff_of(folder: Path, name: str, content: bytes, context: int) -> str:
    exists = (path := folder / name).exists()
    old, new = (
        e.splitlines(keepends=True) for e in (path.read_bytes() if exists else b"", content)
    )
    # Only a tab shows where a name with a space in it ends.
    end = "\t" * (" " in name)
    names = (f"a/{name}{end}" if exists else "/dev/null").encode(), f"b/{name}{end}".encode()
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, *names, n=context)
    whole = (e if e.endswith(b"\n") else e + b"\n\\ No newline at end of file\n" for e in lines)
    return b"".join(whole).decode()
