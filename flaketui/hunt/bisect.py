"""Runs the test at earlier commits, under the condition that makes it fail."""

from contextlib import suppress
from functools import cache
from typing import NamedTuple

from flaketui.errors import UsageError
from flaketui.hunt.bisect_model import BisectionModel, weights_from
from flaketui.hunt.counts import NO_RUNS, Count
from flaketui.hunt.finding import Finding
from flaketui.hunt.hints import counts_by_commit
from flaketui.hunt.session import Session
from flaketui.hunt.trial_runner import OutOfTimeError, TrialRunner
from flaketui.hunt.verify import setup_for
from flaketui.runners.base import RunnerError
from flaketui.runners.trials import Mode
from flaketui.text import count
from flaketui.workspace.git import Repository

SURE = 0.97
# Three flakes in four come with the test's own first commit.
_ADDS_THE_TEST = 0.4


class Bisection(NamedTuple):
    commit: str | None
    probability: float | None
    """Of the answer: that this commit is to blame, or that none is."""
    runs: int
    summary: str
    decided: bool = True
    suspects: tuple[tuple[str, float], ...] = ()


def commits_between(session: Session, good: str, bad: str) -> list[str]:
    """The good one, and then those up to the bad one. A merge counts as one commit."""
    root = session.project.root
    repository = Repository(root)
    first, last = repository.commit_named(good), repository.commit_named(bad)
    if not first or not last:
        raise UsageError(
            f"git knows no commit {bad if first else good!r} in {root}: name a commit, a tag or a "
            "branch, and in a shallow clone run `git fetch --unshallow`"
        )
    later = repository.commits_after(first, last)
    if not later:
        raise UsageError(f"--good: {good} is not older than {bad}")
    return [first, *later]


def bisect(session: Session, commits: list[str]) -> Bisection:
    finding = session.finding or session.hunt()
    if not finding.reproduced:
        summary = f"Cannot tell: the test {finding.sentence}, so there is nothing to look for."
        return Bisection(None, None, 0, summary, decided=False)
    model, runs = BisectionModel(_prior(session, commits), finding.failing), 0
    untestable: set[int] = set()

    @cache
    def trials_at(commit: str) -> TrialRunner | None:
        """None if the commit has no such test."""
        if not (overlay := session.versions.clean_checkout_of(commit)):
            raise RunnerError(f"git cannot check out {commit[:7]}: fetch it, and try again")
        return session.trials_of(overlay)

    with suppress(OutOfTimeError):
        with session.trials.step(f"Checking out {commits[-1][:7]}"):
            trials_at(commits[-1])  # If this one cannot start, none will.
        while max(model.chances) < SURE and (choice := model.most_informative(untestable)):
            index, _ = choice
            try:
                trials = trials_at(commits[index])
                if not trials:
                    model.rule_out_up_to(index)
                outcomes = _run_at(trials, commits[index], finding) if trials else []
            except RunnerError:
                if session.trials.seconds_left <= 0:
                    break
                outcomes = []
            if not outcomes:
                untestable.add(index)
            for failed in outcomes:
                model.observe(index, failed)
            runs += len(outcomes)
    return _answer(session, commits, model.chances, runs)


def _run_at(trials: TrialRunner, commit: str, finding: Finding) -> list[bool]:
    """Whether each run failed. Empty where the condition's other tests may have failed to load."""
    runs = min(max(round(0.7 / finding.failing.rate), 1), 50)
    mode: Mode = "exact" if runs > 1 else "fresh"
    setup, needed = setup_for(trials, finding), set(finding.setup.other_tests)
    if trials.runner.listing and not needed <= trials.runner.cases.keys():
        return []
    with trials.step(f"At {commit[:7]}"):
        outcomes = trials.run([setup] * runs, mode, until=True)
    return [each.failed for each in outcomes if each.failed is not None]


def _prior(session: Session, commits: list[str]) -> list[float]:
    stored: dict[str, Count] = {}
    for commit, results in (counts_by_commit(session.row) if session.row else {}).items():
        stored[commit[:7]] = results + stored.get(commit[:7], NO_RUNS)
    weights = weights_from([stored.get(each[:7], NO_RUNS) for each in commits])
    target = session.runner.target
    repository = Repository(session.request.folder)
    adding = repository.commits_after(commits[0], commits[-1], target.name_in_source, target.file)
    if adding:
        weights[commits.index(adding[0]) - 1] += _ADDS_THE_TEST
    return weights


def _answer(session: Session, commits: list[str], chances: list[float], runs: int) -> Bisection:
    best = max(range(len(chances)), key=chances.__getitem__)
    sure = f"{min(chances[best], 0.99):.0%} sure, after {count(runs, 'run')}"
    if chances[best] < SURE:
        likeliest = sorted(range(1, len(commits)), key=chances.__getitem__, reverse=True)[:5]
        suspects = tuple((commits[at], chances[at]) for at in likeliest if chances[at] >= 0.02)
        out_of_time = session.trials.seconds_left <= 0
        why = "the budget ran out" if out_of_time else "some commits cannot run"
        listed = "".join(f"\n  {chance:4.0%}  {_title(session, each)}" for each, chance in suspects)
        summary = f"Cannot tell after {count(runs, 'run')}: {why}.{listed}"
        return Bisection(None, None, runs, summary, False, suspects)
    if not best:
        summary = f"No commit is to blame: it fails as often at {commits[0][:7]} as since ({sure})."
        return Bisection(None, chances[best], runs, summary)
    summary = f"The flake came with {_title(session, commits[best])} ({sure})."
    return Bisection(commits[best], chances[best], runs, summary)


def _title(session: Session, commit: str) -> str:
    return f"{commit[:7]} {Repository(session.project.root).subject_of(commit)}"
