"""A finding as JSON, as a command, and in words."""

import re
import shlex
import shutil
import sys
from itertools import takewhile

from msgspec import Struct, field
from msgspec.structs import astuple

from flaketui.analysis.error_matching import agree, is_among
from flaketui.analysis.signatures import headline_of
from flaketui.history.hunt_results import counts_sentence
from flaketui.hunt.counts import Count
from flaketui.hunt.finding import Cause, Finding, LeakedState
from flaketui.hunt.session import Session
from flaketui.hunt.trial_runner import Step, timeout_for
from flaketui.redaction import clean_name_and_values
from flaketui.runners.trials import Case
from flaketui.text import listed

_LONGEST_ERROR = 160
_MOST_NAMED = 4


class Tried(Struct):
    what: str
    failed: int
    runs: int
    cut_short: bool


class HuntAnswer(Struct):
    """The document that `hunt --json` prints."""

    test_id: str
    reproduced: bool
    cause: Cause
    culprits: list[str]
    failing: Count = field(name="with")
    control: Count = field(name="without")
    error: str | None
    same_error: bool | None
    stacks: list[str]
    state: list[LeakedState]
    restored: Count | None
    not_restored: Count | None
    other_culprits: list[str]
    patch: str | None
    command: str | None
    times: int
    summary: str
    notes: list[str]
    tried: list[Tried]
    launches: int

    def lines(self) -> list[str]:
        lines = [self.summary]
        if self.reproduced:
            lines.append(counts_sentence(self.cause, astuple(self.failing), astuple(self.control)))
        if self.restored:
            what = "that value" if len({each.name for each in self.state}) == 1 else "those"
            lines.append(
                f"With {what} restored it failed {self.restored} runs, against {self.not_restored}."
            )
        if others := self.other_culprits:
            more = [f"{len(others) - _MOST_NAMED:,} more"] if others[_MOST_NAMED:] else []
            names = [f"`{each.rpartition('::')[2]}`" for each in others[:_MOST_NAMED]]
            lines.append(f"The same leak is in {listed([*names, *more])}.")
        if self.error:
            lines.append(
                f"The error{', as in its history' if self.same_error else ''}: {self.error}"
            )
        lines += (*self.stacks, *self.notes)
        if not self.command:
            steps = (
                Step(e.what, Count(e.failed, e.runs), cut_short=e.cut_short) for e in self.tried
            )
            return [*lines, "", "Tried:", *(f"  {each}" for each in steps)]
        lead = "Make it fail:"
        if self.times > 1:
            lead = f"Make it fail (it stops at the first failure, of up to {self.times:,} runs):"
        lines += ("", lead, f"  {self.command}")
        if self.patch:
            lead = "This patch passed `verify` in a copy of the project, and is not applied:"
            lines += ("", lead, "", *self.patch.splitlines())
        return lines


def hunt_answer(session: Session, found: Finding) -> HuntAnswer:
    history, notes = session.hints.errors, session.notes
    errors = [each for each in found.errors if is_among(each, history)] or found.errors
    same_error = agree(errors, history)
    if same_error is False:
        notes.append(
            f"Its history has another error, which was not reproduced: {_headline(history[0])}"
        )
    notes += found.notes
    if session.unfinished(found):
        notes.append("Not everything fitted in the budget. The same command goes on from here.")
    return HuntAnswer(
        test_id=session.test.test_id,
        reproduced=found.reproduced,
        cause=found.cause,
        culprits=list(map(clean_name_and_values, found.culprits)),
        failing=found.failing,
        control=found.control,
        error=_headline(errors[0]) if errors else None,
        same_error=same_error,
        stacks=_stacks(errors[0]) if errors and found.usual_seconds is not None else [],
        state=list(found.state),
        restored=found.restored if found.state else None,
        not_restored=found.not_restored if found.state else None,
        other_culprits=list(found.other_culprits),
        patch=found.patch,
        command=failing_command(session, found),
        times=found.times,
        summary=clean_name_and_values(f"`{session.test.title}` {found.sentence}."),
        notes=notes,
        tried=_tried(session.request.steps),
        launches=sum(each.launches for each in session.launchers),
    )


def quoted_error(message: str | None) -> str:
    return f"`{_headline(message)}`"


def failing_command(session: Session, found: Finding) -> str | None:
    runner, request, setup = session.runner, session.request, found.setup
    if not found.reproduced or not runner.cases.keys() >= set(setup.other_tests):
        return None
    cases = [runner.target, *map(runner.cases.__getitem__, setup.other_tests)]
    plain = runner.plain(setup) if found.plain and not any(map(_holds_a_secret, cases)) else None
    if plain:
        words = [clean_name_and_values(session.copy.outside(each)) for each in plain.words]
        return str(plain._replace(words=words))

    def name_of(test_id: str) -> str:
        return test_id if _holds_a_secret(case := runner.cases[test_id]) else case.name

    lists_tests = runner.test_name is not None
    words = ["flaketui"] if shutil.which("flaketui") else [sys.executable, "-m", "flaketui"]
    own = name_of(runner.target.test.test_id) if lists_tests else session.test.test_id
    words += ["reproduce", own, *map(clean_name_and_values, setup.options(name_of))]
    if found.times > 1:
        words += ["--times", str(found.times)]
    if found.usual_seconds is not None:
        words += ["--timeout", f"{timeout_for(found.usual_seconds).seconds:.0f}"]
    if runner.project:
        words += ["--project", runner.project]
    if not session.is_default_command:
        words += ["--command", shlex.join(map(clean_name_and_values, session.command))]
    if not lists_tests and request.database.name != "flaketui.db":
        words += ["--db", str(request.database)]
    return shlex.join(words)


def _holds_a_secret(case: Case) -> bool:
    """Such a test is named by its id, since a redacted name would select nothing."""
    return clean_name_and_values(case.name) != case.name


def _headline(message: str | None) -> str:
    headline = headline_of(message)
    return f"{headline[: _LONGEST_ERROR - 1]}…" if len(headline) > _LONGEST_ERROR else headline


def _stacks(message: str) -> list[str]:
    """They follow the first line of a hang's message."""
    return list(takewhile(lambda e: re.match(r"Stack of |  \S", e), message.splitlines()[1:]))


def _tried(steps: list[Step]) -> list[Tried]:
    by_title: dict[str, Tried] = {}
    for step in steps:
        if step.count.runs or step.cut_short:
            whole = by_title.setdefault(step.title, Tried(step.title, 0, 0, False))
            whole.failed += step.count.failed
            whole.runs += step.count.runs
            whole.cut_short |= step.cut_short
    return list(by_title.values())
