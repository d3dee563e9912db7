"""Whether a test is fixed: under the condition that made it fail, and under others of its kind."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from flaketui.errors import FlaketuiError
from flaketui.hunt.checkout import checked_out, commit_named
from flaketui.hunt.counts import Count, chance_of_passing, passes_needed
from flaketui.hunt.finding import Finding
from flaketui.hunt.inquiry import DriftError, Inquiry
from flaketui.hunt.lab import Lab, OutOfTimeError
from flaketui.hunt.search import SEARCHES, search
from flaketui.hunt.session import Session
from flaketui.runners.trials import ALONE, Setup
from flaketui.store import hunts
from flaketui.workspace.git import Repository

RISK = 0.001
"""Of passing a test that fails as often as it did."""
RISK_WITH_NO_CHANGE = 0.000001
LEAST_RUNS, MOST_RUNS = 6, 20_000
# A change may only have moved the failure: to another polluter, seed, date or request.
_SAME_KIND = {
    "order": ("order",),
    "seed": ("seed", "hash"),
    "clock": ("clock",),
    "network": ("network",),
    "parallel": ("parallel",),
    "always": ("order", "seed", "network"),
}


class Verdict(NamedTuple):
    fixed: bool
    words: str
    now: Count = Count()
    finding: Finding | None = None
    """The condition that it ran under."""
    confidence: float = 0


def verify(session: Session) -> Verdict:
    verdict = _verdict(session)
    if verdict.fixed or verdict.now.failed:
        proof = hunts.Verified(time.time_ns() // 10**6, verdict.words) if verdict.fixed else None
        hunts.record_verification(session.store, session.test.test_id, proof)
    return verdict


def prepared(lab: Lab, finding: Finding) -> Setup:
    """The finding's setup for this code, in which some of its tests may be gone."""
    runner, setup = lab.runner, finding.setup
    lab.tidy, runner.batches = finding.tidy, finding.batches
    if finding.cause == "repeat" and setup.before:
        return setup._replace(before=(runner.target.test.test_id,))
    before, beside = (
        tuple(filter(runner.cases.__contains__, ids)) for ids in (setup.before, setup.beside)
    )
    if before != setup.before:  # It may only have been renamed.
        before = tuple(each for each in runner.cases if each != runner.target.test.test_id)
    return setup._replace(before=before, beside=beside)


def _verdict(session: Session) -> Verdict:
    lab = session.lab
    finding = session.finding or _from_earlier_code(session)
    if not finding:
        finding = session.hunt()
        if finding.reproduced:
            return Verdict(False, f"it {finding.words}", finding.failing, finding)
        words = "no condition is known that made it fail, and it did not fail in a hunt"
        return Verdict(False, words, Count(0, Count.of(lab.outcomes).runs))

    risk = RISK_WITH_NO_CHANGE if finding.version == lab.files.version else RISK
    needed = max(passes_needed(finding.failing, risk, MOST_RUNS), LEAST_RUNS)
    setup, other = prepared(lab, finding), None
    with suppress(OutOfTimeError), lab.step("Under the condition that made it fail"):
        # Forks share what was decided at start-up, so some runs have a process of their own.
        fresh = 2 if lab.runner.capabilities.cheap_trials else 0
        for runs, mode in ((needed - fresh, "exact"), (fresh, "fresh")):
            if not lab.count(setup).failed:
                lab.run([setup] * runs, mode, until=True)  # type: ignore[arg-type]
    now = lab.count(setup)
    compared = f"it failed {finding.failing} before, {now} now"
    if now.failed:
        return Verdict(False, compared, now, finding)
    if len(lab.seen(setup)) > now.runs:
        return Verdict(False, "it was skipped, or is marked as expected to fail", now, finding)
    confidence = 1 - chance_of_passing(finding.failing, now.runs)
    if now.runs < needed:
        words = f"{compared}, and the budget ran out before the {needed:,} that it takes"
        return Verdict(False, words, now, finding, confidence)
    try:
        other = _another_of_its_kind(session, finding)
    except (OutOfTimeError, DriftError):
        if (seen := Count.of(lab.outcomes)).failed:
            return Verdict(False, f"{compared}, but it failed in another setup", seen, finding)
    if other:
        session.remember(other)
        return Verdict(False, f"{compared}, but it still {other.words}", other.failing, other)
    return Verdict(True, compared, now, finding, confidence)


def _another_of_its_kind(session: Session, finding: Finding) -> Finding | None:
    lab = session.lab
    names = [
        name
        for name in _SAME_KIND.get(finding.cause, ())
        if name in lab.runner.capabilities.conditions
    ]
    if finding.cause == "seed":
        names = ["seed" if finding.setup.seed is not None else "hash"]
    if not names:
        return None
    with lab.step("Alone"):
        lab.run([ALONE] * (6 if lab.runner.capabilities.cheap_trials else 1), until=True)
    if lab.count().failed:
        other = search(lab, session.hints, efforts=[1])
        return other if other.reproduced else None
    inquiry = Inquiry(lab, session.hints, seconds=lab.seconds_left / 10)
    for name in names:
        inquiry.effort = 3 if name == "hash" else 1
        if found := SEARCHES[name](inquiry):
            return replace(
                found, project=finding.project, version=lab.files.version,
                tidy=finding.tidy, batches=finding.batches,
            )  # fmt: skip
    return None


def _from_earlier_code(session: Session) -> Finding | None:
    """Hunts where the flake still is: at its last failing commit, or before uncommitted changes."""
    root = session.project.root
    if not (head := commit_named(root, "HEAD")):
        return None
    failing = session.hints.failing_commit
    commit = (failing and commit_named(root, failing)) or head
    if commit == head and not Repository(root).is_dirty():
        return None
    with suppress(FlaketuiError), checked_out(session, commit) as checkout:
        with session.lab.step(f"Checking out {commit[:7]}, to hunt where it is not yet fixed"):
            lab = checkout.lab_at(commit)
        if lab:
            lab.deadline -= lab.seconds_left * 0.4
            found = search(lab, session.hints, efforts=[1])
            # What always fails there may only lack a file that git does not track.
            if found.reproduced and found.cause != "always":
                session.remember(found)
                return found
    return None
