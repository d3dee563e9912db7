"""Whether a test is fixed.

Passing now does not show a fix, because the cause may simply be absent. So the code that failed,
the control, runs in turns with the new code under the same condition, and has to fail again.
"""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import ceil
from pathlib import Path
from typing import Literal

from flaketui.analysis.error_matching import agree, is_among
from flaketui.errors import FlaketuiError
from flaketui.hunt import moved_lines
from flaketui.hunt.counts import NO_RUNS, Count, chance_of_passing, passes_needed, repeats_to_fail
from flaketui.hunt.edit_notes import assertion_notes
from flaketui.hunt.finding import Finding
from flaketui.hunt.hints import Hints
from flaketui.hunt.output import quoted_error
from flaketui.hunt.search import SEARCHES, completed, search
from flaketui.hunt.searches.context import DriftError, SearchContext
from flaketui.hunt.session import Session
from flaketui.hunt.trial_runner import OutOfTimeError, TrialRunner
from flaketui.hunt.versions import Version
from flaketui.hunt.working_copy import WORKING_TREE, Overlay
from flaketui.redaction import clean_message
from flaketui.runners.base import RunnerError
from flaketui.runners.conditions import ALONE, Seed, Setup
from flaketui.runners.trials import Case
from flaketui.store import hunts
from flaketui.workspace.git import Repository

RISK = 0.001
"""The greatest chance of calling a test fixed that still fails as often as the control."""
LEAST_RUNS, MOST_RUNS = 6, 20_000
_MOST_ROUNDS = 8
_UNCHANGED = "it passes now, but no source file has changed since it failed"
# A change may only have moved the failure: to another polluter, seed, date or request.
_FOLLOW_UPS = {
    "order": ("order",),
    "clock": ("clock",),
    "network": ("network",),
    "parallel": ("parallel",),
    "race": ("race",),
    "listing": ("listing",),
    "always": ("order", "seed", "network"),
}
_SOUGHT = {
    "order": "another polluter",
    "seed": "another seed",
    "hash": "another hash seed",
    "clock": "another time or date",
    "network": "another slow request",
    "parallel": "another test beside it",
    "race": "another line to pause at",
    "listing": "another order of listing",
}


@dataclass
class Verification:
    answer: Literal["fixed", "not fixed", "cannot tell"]
    reason: str
    finding: Finding | None = None
    """The condition that it ran under."""
    now: Count = NO_RUNS
    control: Count = NO_RUNS
    confidence: float = 0
    notes: list[str] = field(default_factory=list)
    cut_short: bool = False
    """The search for another cause of the same kind did not finish."""


class _NoProofError(Exception):
    """The message is the reason."""


def verify(session: Session) -> Verification:
    result = _verify(session)
    result.reason = clean_message(result.reason)
    result.notes = list(map(clean_message, result.notes))
    if result.answer != "cannot tell":
        now = time.time_ns() // 10**6
        proof = hunts.Verified(now, result.reason) if result.answer == "fixed" else None
        hunts.record_verification(session.store, session.test.test_id, proof)
    return result


def setup_for(trials: TrialRunner, finding: Finding) -> Setup:
    """Prepares trials of some version of the code, in which the finding's tests may be gone."""
    runner, setup = trials.runner, finding.setup
    trials.resets_files, runner.batches = finding.reset_files, finding.batches
    if trials.usual_seconds is None:
        trials.usual_seconds = finding.usual_seconds
    own = runner.target.test.test_id
    if finding.cause == "repeat" and setup.before:
        return setup.with_other_tests((own,))
    setup = moved_lines.followed(setup, finding.landmark, trials.source_of)
    if all(each in runner.cases for each in setup.other_tests):
        return setup
    # One of them may only have been renamed, so every test takes its place.
    return setup.with_other_tests(tuple(each for each in runner.cases if each != own))


def _verify(session: Session) -> Verification:
    finding = session.finding or _hunt_in_earlier_code(session)
    if not finding:
        finding = session.hunt()
        if finding.reproduced:
            return Verification("not fixed", f"it {finding.sentence}", finding, finding.failing)
        reason = "no condition is known that made it fail, and it did not fail in a hunt"
        runs = Count.of(session.trials.outcomes).runs
        return Verification("cannot tell", reason, now=Count(0, runs))
    result = _Comparison(session, finding, session.trials).run()
    if result.answer != "fixed":
        return result
    result = _with_follow_ups(session, session.trials, finding, result)
    if result.finding and result.finding is not finding:
        result.finding = replace(result.finding, version=session.versions.current)
        session.remember(result.finding)
    return result


def verify_against(
    session: Session, finding: Finding, new: TrialRunner, old: TrialRunner, follow_ups_s: float
) -> Verification:
    """The same check for two versions that are at hand. Nothing is stored."""
    result = _Comparison(session, finding, new, old).run()
    if result.answer != "fixed":
        return result
    deadline, new.deadline = new.deadline, min(new.deadline, time.monotonic() + follow_ups_s)
    try:
        return _with_follow_ups(session, new, finding, result)
    finally:
        new.deadline = deadline


class _Comparison:
    """The new code and the control, in turns."""

    def __init__(
        self, session: Session, finding: Finding, new: TrialRunner, old: TrialRunner | None = None
    ) -> None:
        """Without `old`, the control is the code that the hunt made fail."""
        self.session, self.finding, self._old = session, finding, old
        self.new, self.setup = new, setup_for(new, finding)
        self.control = NO_RUNS
        self.needed = max(passes_needed(finding.failing, RISK, MOST_RUNS), LEAST_RUNS)
        self.notes: list[str] = []

    @property
    def now(self) -> Count:
        return self.new.count(self.setup)

    @property
    def confidence(self) -> float:
        return 1 - chance_of_passing(self.control, self.now.runs) if self.control.failed else 0

    def run(self) -> Verification:
        try:
            self._compare()
            reason = f"the old code failed {self.control} runs, and the new code {self.now}"
            answer: Literal["fixed", "cannot tell"] = "fixed"
        except _NoProofError as error:
            answer, reason = "cannot tell", str(error)
        except OutOfTimeError:
            answer = "cannot tell"
            reason = (
                f"the budget ran out when the old code had failed {self.control} runs, and the new "
                f"code {self.now}; it takes about {self.needed:,} of each"
            )
        if self.now.failed:
            reason = f"it failed {self.finding.failing} before, {self.now} now"
            errors = self.new.errors(self.setup)
            if agree(errors, self.finding.errors) is False:
                reason += f", with another error: {quoted_error(errors[0])}"
            return Verification("not fixed", reason, self.finding, self.now, self.control)
        confidence = self.confidence if answer == "fixed" else 0
        return Verification(
            answer, reason, self.finding, self.now, self.control, confidence, self.notes
        )

    def _compare(self) -> None:
        """Returns if the fix is shown. The control has the last turn, so that a cause which went
        away by itself half-way through is noticed."""
        turn = ceil(self.needed / 2)
        self._run_new(turn)
        try:
            overlay, old = (WORKING_TREE, self._old) if self._old else self._open_control()
        except _NoProofError:
            self._run_new(self.needed - turn)  # One failure would still be an answer.
            raise
        aimed = [each for each in self.finding.errors if is_among(each, self.session.hints.errors)]
        old.wanted_errors = aimed or self.finding.errors
        old_setup = setup_for(old, self.finding)
        self._run_control(old, old_setup, turn)
        for _ in range(_MOST_ROUNDS):
            # Forks share what was decided at start-up, so some runs have a process of their own.
            self._run_new(turn, fresh=2 if self.new.runner.capabilities.cheap_trials else 0)
            self._run_control(old, old_setup, turn)
            if self.confidence >= 1 - RISK:
                break
            turn = max(turn, passes_needed(self.control, RISK, MOST_RUNS) // 3)
        else:
            raise _NoProofError(f"the old code now fails too seldom to compare: {self.control}")
        errors = old.errors(old_setup)
        target = self.new.runner.target
        root = self.session.copy.original
        self.notes += assertion_notes(overlay, root, target.name_in_source, errors)
        self._check_other_tests(old, old_setup)
        self._check_history(errors)

    def _run_new(self, runs: int, fresh: int = 0) -> None:
        new, setup = self.new, self.setup
        with new.step("The new code, under the condition"):
            new.run([setup] * (runs - fresh), until=True)
            if not self.now.failed:
                new.run([setup] * fresh, "fresh", until=True)
        if self.now.failed:
            raise _NoProofError("it failed")
        if len(new.seen(setup)) > self.now.runs:
            raise _NoProofError("it was skipped, or is marked as expected to fail")

    def _open_control(self) -> tuple[Overlay, TrialRunner]:
        session = self.session
        versions = session.versions
        if self.finding.version == versions.current:
            raise _NoProofError(_UNCHANGED)
        candidates = filter(None, (self.finding.version, *_earlier_versions(session, "HEAD~")))
        if not (overlay := next(filter(None, map(versions.overlay_for, candidates)), None)):
            raise _NoProofError(
                "the code that failed is not on this machine, so there is nothing to compare with; "
                "run `flaketui hunt` without the fix, and then `verify` with it"
            )
        if not (overlay.files or overlay.removed):
            raise _NoProofError(_UNCHANGED)
        try:
            with self.new.step("Listing the old code's tests"):
                old = session.trials_of(overlay)
        except RunnerError as error:
            raise self._did_not_start(error) from None
        if not old:
            raise _NoProofError("the old code has no such test")
        return overlay, old

    def _run_control(self, old: TrialRunner, setup: Setup, runs: int) -> None:
        before = len(old.outcomes)
        try:
            with old.step("The old code, under the condition"):
                failed = Count.of(old.run([setup] * runs)).failed
                if not failed:
                    more = 2 * repeats_to_fail(self.finding.failing)
                    failed = Count.of(old.run([setup] * more, until=True)).failed
        except RunnerError as error:
            raise self._did_not_start(error) from None
        finally:
            self.control = old.count(setup)
        if failed:
            return
        outcomes = old.outcomes[before:]
        if other := next((each for each in outcomes if each.failed), None):
            raise _NoProofError(
                f"the old code now fails with another error, {quoted_error(other.message)}"
            )
        if absent := next((test for each in outcomes for test in each.others_not_run), None):
            raise _NoProofError(f"`{old.runner.cases[absent].test.title}` did not run")
        self._run_new(max(self.needed - self.now.runs, 0))  # One failure would still be an answer.
        raise _NoProofError(
            f"the old code no longer fails either (0 of {len(outcomes):,} runs), so the cause may "
            "only be absent for now, or lie outside the project's source"
        )

    def _did_not_start(self, error: RunnerError) -> Exception:
        if self.new.seconds_left <= 0:
            return OutOfTimeError()
        self.notes.append(self.session.copy.outside(str(error)))
        return _NoProofError("the old code's tests do not start")

    def _check_other_tests(self, old: TrialRunner, old_setup: Setup) -> None:
        """A polluter that no longer gets to run has not been fixed."""
        runner = self.new.runner
        for test in self.finding.setup.other_tests:
            if test not in runner.cases and (case := old.runner.cases.get(test)):
                self._check_removed(case)
        # A test that was also skipped, or also failed, when the control failed changes nothing.
        controls = [each for each in old.seen(old_setup) if each.failed]
        idle = {test for each in controls for test in each.others_not_run}
        failing = {test for each in controls for test in each.others_failed}
        stand_ins = (old.runner.cases.keys() & self.setup.other_tests) - {*old_setup.other_tests}
        for outcome in self.new.seen(self.setup):
            if not_run := set(outcome.others_not_run) - idle - stand_ins:
                raise _NoProofError(f"`{runner.cases[min(not_run)].test.title}` did not run")
            if failed := set(outcome.others_failed) - failing - stand_ins:
                raise _NoProofError(
                    f"`{runner.cases[min(failed)].test.title}` now fails, so it may not get as far "
                    "as what made the test fail"
                )

    def _check_removed(self, case: Case) -> None:
        runner = self.new.runner
        title = f"`{case.test.title}`"
        if runner.listing:
            raise _NoProofError(f"{title} did not run, and some test files do not load")
        names = {each.name_in_source for each in runner.cases.values() if each.file == case.file}
        file = self.session.request.folder / case.file
        if case.name_in_source not in names and _mentions(file, case.name_in_source):
            raise _NoProofError(f"{title} is still in {case.file}, and did not run")
        self.notes.append(
            f"The edit removed or renamed {title}, which made it fail. All the other tests ran in "
            "its place."
        )

    def _check_history(self, errors: tuple[str, ...]) -> None:
        hints = self.session.hints
        if agree(errors, hints.errors) is False:
            raise _NoProofError(
                f"the edit ends {quoted_error(errors[0])}, but the error in its history is "
                f"{quoted_error(hints.errors[0])}, which no hunt has reproduced"
            )
        for other in (*hints.errors, *hints.rare_errors) if errors else ():
            if not is_among(other, errors):
                self.notes.append(
                    f"Its history also has {quoted_error(other)}, which this does not cover."
                )


def _mentions(file: Path, name: str) -> bool:
    pattern = rf"(?m)^(?!\s*(?:#|//)).*(?<!\w){re.escape(name)}(?!\w)"
    return file.is_file() and bool(re.search(pattern, file.read_text("utf-8", errors="replace")))


def _with_follow_ups(
    session: Session, trials: TrialRunner, finding: Finding, result: Verification
) -> Verification:
    names = list(_FOLLOW_UPS.get(finding.cause, ()))
    if finding.cause == "seed":
        names = ["seed" if finding.setup.get(Seed) else "hash"]
    names = [name for name in names if name in trials.runner.capabilities.conditions]
    finished: list[str] = []
    other, before = None, len(trials.outcomes)
    with suppress(OutOfTimeError, DriftError):
        other = _another_of_its_kind(trials, session.hints, names, finished) if names else None
    if other:
        reason = f"{result.reason}, but it still {other.sentence}"
        return Verification("not fixed", reason, other, other.failing, result.control)
    if (seen := Count.of(trials.outcomes[before:])).failed:
        reason = f"{result.reason}, but it failed in another setup"
        return Verification("not fixed", reason, finding, seen, result.control)
    if unfinished := [_SOUGHT[name] for name in names if name not in finished]:
        result.cut_short = True
        result.notes.append(
            f"The search for {' or '.join(unfinished)} did not finish: give it a larger --budget."
        )
    return result


def _another_of_its_kind(
    trials: TrialRunner, hints: Hints, names: list[str], finished: list[str]
) -> Finding | None:
    """Adds each search that ran to its end to `finished`."""
    with trials.step("Alone"):
        trials.run([ALONE] * (6 if trials.runner.capabilities.cheap_trials else 1), until=True)
    if trials.count().failed:
        other = search(trials, hints, efforts=[1])
        return other if other.reproduced else None
    context = SearchContext(trials, hints, seconds=max(trials.seconds_left / 10, 5))
    for name in names:
        context.effort, first_step = 3 if name == "hash" else 1, len(trials.steps)
        if found := SEARCHES[name](context):
            return completed(trials, found)
        if not any(step.cut_short for step in trials.steps[first_step:]):
            finished.append(name)
    return None


def _earlier_versions(session: Session, *last_resorts: str) -> Iterator[Version]:
    """Where the flake may still be: at its last failing commit, or before uncommitted changes."""
    repository = Repository(session.copy.original)
    for name in filter(None, (session.hints.failing_commit, "HEAD", *last_resorts)):
        commit = session.versions.head and repository.commit_named(name)
        if commit and Version(commit) != session.versions.current:
            yield Version(commit)


def _hunt_in_earlier_code(session: Session) -> Finding | None:
    version = next(_earlier_versions(session), None)
    overlay = version and session.versions.overlay_for(version)
    if not (version and version.commit and overlay):
        return None
    with suppress(FlaketuiError):
        title = f"Hunting at {version.commit[:7]}, where it is not yet fixed"
        with session.trials.step(title, shown=True):
            trials = session.trials_of(overlay)
        if trials:
            trials.deadline -= trials.seconds_left * 0.4
            found = replace(search(trials, session.hints, efforts=[1]), version=version)
            # What always fails there may only lack a dependency of that time.
            if found.reproduced and (
                found.cause != "always" or agree(found.errors, session.hints.errors)
            ):
                session.remember(found)
                return found
    return None
