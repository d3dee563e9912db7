"""Runs the test at earlier commits, under the condition that makes it fail."""

from contextlib import suppress
from typing import NamedTuple

from flaketui.errors import UsageError
from flaketui.hunt.blame import Blame, weights_from
from flaketui.hunt.checkout import Checkout, checked_out, commit_named, git
from flaketui.hunt.counts import Count
from flaketui.hunt.finding import Finding
from flaketui.hunt.history import counts_by_commit
from flaketui.hunt.lab import OutOfTimeError
from flaketui.hunt.session import Session
from flaketui.hunt.verifying import prepared
from flaketui.runners.base import RunnerError
from flaketui.text import count, one_line

SURE = 0.97
# Three flakes in four come with the test's own first commit.
_ADDS_THE_TEST = 0.4


class Culprit(NamedTuple):
    commit: str | None
    probability: float | None
    """Of the answer: that this commit is to blame, or that none is."""
    runs: int
    words: str
    decided: bool = True
    suspects: tuple[tuple[str, float], ...] = ()


def commits_between(session: Session, good: str, bad: str) -> list[str]:
    """The good one, and then those up to the bad one. A merge counts as one commit."""
    root = session.project.root
    first, last = commit_named(root, good), commit_named(root, bad)
    if not first or not last:
        raise UsageError(
            f"git knows no commit {bad if first else good!r} in {root}: name a commit, a tag or a "
            "branch, and in a shallow clone run `git fetch --unshallow`"
        )
    later = git(root, "rev-list", "--reverse", "--first-parent", f"{first}..{last}").split()
    if not later:
        raise UsageError(f"--good: {good} is not older than {bad}")
    return [first, *later]


def bisect(session: Session, commits: list[str]) -> Culprit:
    finding = session.finding or session.hunt()
    if not finding.reproduced:
        words = f"Cannot tell: the test {finding.words}, so there is nothing to look for."
        return Culprit(None, None, 0, words, decided=False)
    blame, runs = Blame(_prior(session, commits), finding.failing), 0
    untestable: set[int] = set()
    with suppress(OutOfTimeError), checked_out(session, commits[-1]) as checkout:
        with session.lab.step(f"Checking out {commits[-1][:7]}"):
            checkout.lab_at(commits[-1])  # If this one cannot start, none will.
        while max(blame.chances) < SURE and (choice := blame.most_telling(untestable)):
            index = choice[0]
            with session.lab.step(f"At {commits[index][:7]}"):
                try:
                    outcomes = _run_at(checkout, commits[index], finding)
                except RunnerError:
                    if session.lab.seconds_left <= 0:
                        raise OutOfTimeError from None
                    outcomes = []
            if outcomes is None:
                blame.rule_out_up_to(index)
            if not outcomes:
                untestable.add(index)
            for failed in outcomes or ():
                blame.observe(index, failed)
                runs += 1
    return _answer(session, commits, blame.chances, runs)


def _run_at(checkout: Checkout, commit: str, finding: Finding) -> list[bool] | None:
    if not (lab := checkout.lab_at(commit)):
        return None
    runs = min(max(round(0.7 / finding.failing.rate), 1), 50)
    mode = "exact" if runs > 1 else "fresh"
    outcomes = lab.run([prepared(lab, finding)] * runs, mode, until=True)  # type: ignore[arg-type]
    return [each.failed for each in outcomes if each.failed is not None]


def _prior(session: Session, commits: list[str]) -> list[float]:
    stored: dict[str, Count] = {}
    for commit, results in (counts_by_commit(session.row) if session.row else {}).items():
        stored[commit[:7]] = results.plus(stored.get(commit[:7], Count()))
    weights = weights_from([stored.get(each[:7], Count()) for each in commits])
    target = session.lab.runner.target
    name = target.name_in_source
    adding = git(
        session.request.folder, "log", "--first-parent", "--format=%H", "--no-patch", f"-S{name}",
        f"{commits[0]}..{commits[-1]}", "--", target.file or ".",
    ).split()  # fmt: skip
    if adding:
        weights[commits.index(adding[-1]) - 1] += _ADDS_THE_TEST
    return weights


def _answer(session: Session, commits: list[str], chances: list[float], runs: int) -> Culprit:
    best = max(range(len(chances)), key=chances.__getitem__)
    sure = f"{min(chances[best], 0.99):.0%} sure, after {count(runs, 'run')}"
    if chances[best] < SURE:
        likely = sorted(zip(commits[1:], chances[1:], strict=True), key=lambda each: -each[1])[:5]
        suspects = tuple(each for each in likely if each[1] >= 0.02)
        why = "the budget ran out" if session.lab.seconds_left <= 0 else "some commits cannot run"
        listed = "".join(f"\n  {chance:4.0%}  {_title(session, each)}" for each, chance in suspects)
        words = f"Cannot tell after {count(runs, 'run')}: {why}.{listed}"
        return Culprit(None, None, runs, words, False, suspects)
    if not best:
        words = f"No commit is to blame: it fails as often at {commits[0][:7]} as since ({sure})."
        return Culprit(None, chances[best], runs, words)
    words = f"The flake came with {_title(session, commits[best])} ({sure})."
    return Culprit(commits[best], chances[best], runs, words)


def _title(session: Session, commit: str) -> str:
    title = git(session.project.root, "log", "-1", "--no-show-signature", "--format=%h %s", commit)
    return one_line(title)
