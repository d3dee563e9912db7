"""flaketui verify"""

from pathlib import Path

import click

from flaketui.cli import hunting
from flaketui.hunt import telling
from flaketui.hunt.verifying import verify


@click.command("verify")
@click.argument("test")
@hunting.experiment_options
def command(
    test: str, db: Path | None, budget: str, words: str | None, project: str | None, as_json: bool
) -> None:
    """Prove that TEST is fixed, by running it under the condition that made it fail.

    With no such condition known, it hunts first. It exits 0 only if the test is shown fixed.

    \b
    Example:
      flaketui verify tests/test_cart.py::test_total
    """
    request = hunting.request_for(test, db, budget, words, project)
    with hunting.running(request, "verify") as session, session.recorded():
        verdict = verify(session)
        line = telling.command(session, verdict.finding) if verdict.finding else None
    name, failed = f"`{session.test.title}`", verdict.now.failed
    lead = f"{name} is {'not ' * (not verdict.fixed)}fixed"
    if not verdict.fixed and not failed:
        lead = f"Cannot tell whether {name} is fixed"
    lines = [f"{lead}: {verdict.words}."]
    if failed:
        renamed = ["The tests that made it fail have changed: `flaketui hunt` finds them again."]
        lines += ["", *(["Make it fail:", f"  {line}"] if line else renamed)]
    document: dict[str, object] = {
        "test_id": session.test.test_id,
        "fixed": verdict.fixed,
        "failed": failed,
        "runs": verdict.now.runs,
        "confidence": round(verdict.confidence, 6),
        "cause": verdict.finding.cause if verdict.finding else "unknown",
        "command": line,
        "summary": lines[0],
    }
    hunting.answer(lines, document if as_json else None, verdict.fixed)
