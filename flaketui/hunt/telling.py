"""A finding in words, as a command, and as JSON."""

import shlex
import shutil
import sys

from flaketui.hunt.counts import Count
from flaketui.hunt.finding import Finding
from flaketui.hunt.lab import Step
from flaketui.hunt.session import Session


def sentence(session: Session, found: Finding) -> str:
    return f"`{session.test.title}` {found.words}."


def counts(found: Finding) -> str:
    if not found.control.runs:
        return f"It failed {found.failing} runs."
    if found.cause == "needs":
        return f"It failed {found.failing} runs alone, and {found.control} after."
    return f"It failed {found.failing} runs that way, and {found.control} otherwise."


def command(session: Session, found: Finding) -> str | None:
    runner, request, setup = session.lab.runner, session.request, found.setup
    if not found.reproduced or not runner.cases.keys() >= {*setup.before, *setup.beside}:
        return None
    if found.plain and (plain := runner.plain(setup)):
        return str(plain)
    listed = runner.test_name is not None
    options = [
        *(("--after", runner.cases[each].name) for each in setup.before),
        *(("--beside", runner.cases[each].name) for each in setup.beside),
        ("--seed", setup.seed),
        ("--hash-seed", setup.hash_seed),
        ("--load", setup.load or None),
        ("--clock", setup.clock),
        ("--hold", setup.hold or None),
        ("--zone", setup.zone),
        ("--delay", setup.request and f"{setup.request}={setup.delay_ms}"),
        ("--times", found.times if found.times > 1 else None),
        ("--project", runner.project or None),
        ("--command", shlex.join(request.command) or None),
        ("--db", None if listed or request.database.name == "flaketui.db" else request.database),
    ]
    program = ["flaketui"] if shutil.which("flaketui") else [sys.executable, "-m", "flaketui"]
    words = [*program, "reproduce", runner.target.name if listed else session.test.test_id]
    return shlex.join(
        words + [str(word) for pair in options if pair[1] is not None for word in pair]
    )


def lines(session: Session, found: Finding) -> list[str]:
    said = [sentence(session, found)]
    if line := command(session, found):
        lead = "Make it fail:"
        if found.times > 1:
            lead = f"Make it fail (it stops at the first failure, of up to {found.times:,} runs):"
        said += [counts(found), "", lead, f"  {line}"]
    else:
        said += ["", "Tried:", *(f"  {each}" for each in tried(session))]
    if session.unfinished(found):
        said += ["", "Not everything fitted in the budget. The same command goes on from here."]
    return said


def tried(session: Session) -> list[Step]:
    merged: dict[str, Step] = {}
    for step in session.request.steps:
        if step.count.runs or step.cut_short:
            whole = merged.setdefault(step.words, Step(step.words))
            whole.count = whole.count.plus(step.count)
            whole.cut_short |= step.cut_short
    return list(merged.values())


def as_json(session: Session, found: Finding) -> dict[str, object]:
    def counted(count: Count) -> dict[str, int]:
        return {"failed": count.failed, "runs": count.runs}

    return {
        "test_id": session.test.test_id,
        "reproduced": found.reproduced,
        "cause": found.cause,
        "culprits": list(found.culprits),
        "with": counted(found.failing),
        "without": counted(found.control),
        "command": command(session, found),
        "summary": sentence(session, found),
        "tried": [{"what": each.words, **counted(each.count)} for each in tried(session)],
        "launches": sum(each.launches for each in session.launchers),
    }
