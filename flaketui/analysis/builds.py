"""A CI build is several runs once its jobs are run again: 123, 123.2, 123.3."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from flaketui.model import Run, agree, same_commit

HOST_JOB = "host "
"""Starts a `job` that is only a hash of the machine's name."""
ON_MACHINE = " on machine "
"""In a job's name where only its machine tells it from the others. A re-run may get any machine."""

# Azure numbers the attempts of a stage as well.
_LABEL = re.compile(r"(.*?)(?:\.([2-9]|[1-9]\d))?(?:-stage(\d+))?", re.DOTALL)


class _Label(NamedTuple):
    build: str
    stage_attempt: int
    attempt: int


def _parse(label: str) -> _Label:
    match = _LABEL.fullmatch(label)
    assert match
    attempt = int(match[2] or 1)
    return _Label(match[1], int(match[3] or attempt), attempt)


def build_of(label: str) -> str:
    return _parse(label).build


def turn_of(label: str) -> tuple[int, int]:
    """Orders a build's runs. The last number is the attempt."""
    parsed = _parse(label)
    return parsed.stage_attempt, parsed.attempt


def runs_of_build(runs: Iterable[Run], run: Run) -> list[Run]:
    """The run and the other attempts at the same build of the same code, in their order."""
    build = build_of(run.label)
    others = [
        each
        for each in runs
        if each.label.startswith(build)
        and each.label != run.label
        and build_of(each.label) == build
        and (each.kind == "experiment") == (run.kind == "experiment")
        and agree(each.workflow, run.workflow)
        # A pull request's head stands for whichever merge commit its build made.
        and (same_commit(each.commit, run.commit) or each.merged != run.merged)
    ]
    return sorted([run, *others], key=lambda each: turn_of(each.label))
