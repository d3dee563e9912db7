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
from flaketui.hunt.verify import Verification, verify_against
from flaketui.hunt.working_copy import Overlay
from flaketui.redaction import REDACTED, clean_message, clean_name_and_values
from flaketui.runners.base import RunnerError
from flaketui.runners.conditions import After, Setup
from flaketui.runners.trials import Defect, Outcome

_WHOLE_SUITE_S = 10
_FOLLOW_UPS_S = 15
_MORE_TO_SEARCH = (
    "Not every other test has been tried as a polluter: `flaketui verify` does that once the patch "
    "is applied."
)


def with_state_and_patch(session: Session, found: Finding) -> Finding:
    session.trials.end_replay()
    found, defect, advice = locate(SearchContext(session.trials, session.hints), found)
    try:
        if defect and (patched := _with_first_that_passes(session, found, defect)):
            return patched
    except OutOfTimeError:
        advice = f"The budget ran out before a patch was tested. {advice}"
    return replace(found, notes=(*found.notes, clean_name_and_values(advice))) if advice else found


def _with_first_that_passes(session: Session, found: Finding, defect: Defect) -> Finding | None:
    folder, tried = session.request.folder.resolve(), set[str]()
    for files in session.runner.patches(defect, folder):
        if not (patch := _diff(folder, files)) or patch in tried:
            continue
        tried.add(patch)
        with session.trials.step(f"Trying patch {len(tried)}", shown=True):
            overlay = _overlay_of(session, folder, files)
        with suppress(RunnerError):
            new = session.trials_of(overlay)
            if new and (proof := _proof_of(session, found, new, list(files))):
                notes = [_MORE_TO_SEARCH] if proof.cut_short and defect.kind == "leak" else []
                return replace(found, patch=patch, notes=(*found.notes, *notes))
        if session.trials.seconds_left <= 0:
            raise OutOfTimeError
    return None


def _proof_of(
    session: Session, found: Finding, new: TrialRunner, edited: Sequence[str]
) -> Verification | None:
    old = TrialRunner(session.runner, session.copy, session.deadline, session.request.steps)
    new.usual_seconds = old.usual_seconds = session.trials.usual_seconds
    if new.runner.cases.keys() != old.runner.cases.keys():
        return None
    result = verify_against(session, found, new, old, _FOLLOW_UPS_S)
    return result if result.answer == "fixed" and not _breaks_others(new, old, edited) else None


def _breaks_others(new: TrialRunner, old: TrialRunner, edited: Sequence[str]) -> bool:
    """It runs the whole suite if that is quick, and else the tests that the edited files affect."""
    runner = old.runner
    tests = tuple(runner.cases)
    with old.step("The suite, without the patch"):
        old.reset_files()
        if not (before := old.run([Setup.of(After(tests))], seconds=_WHOLE_SUITE_S, strict=True)):
            old.current.cut_short = False
            tests = tuple(
                e for e in tests if _affects(edited, runner.cases[e].file, runner.test_files)
            )
            before = [_after(old, tests)]
    with new.step("The suite, with the patch"):
        # The test runs in its usual place too, where a later one may rely on it. A second try
        # allows for another test that is flaky.
        if not any(_troubled(_after(new, tests)) <= _troubled(before[0]) for _ in range(2)):
            return True
        others = tuple(each for each in tests if runner.cases[each] != runner.target)
        return _after(new, others).failed is not False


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
