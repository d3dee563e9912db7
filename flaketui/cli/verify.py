"""flaketui verify"""

from pathlib import Path

import click

from flaketui.cli import hunting
from flaketui.hunt.output import failing_command
from flaketui.hunt.verify import verify
from flaketui.redaction import clean_name_and_values

_LEADS = {
    "fixed": "`{}` is fixed",
    "not fixed": "`{}` is not fixed",
    "cannot tell": "Cannot tell whether `{}` is fixed",
}


@click.command("verify")
@click.argument("test")
@hunting.experiment_options
def command(
    test: str, db: Path | None, budget: str, words: str | None, project: str | None, as_json: bool
) -> None:
    """Prove that TEST is fixed, under the condition that made it fail.

    The old and the new code run in turns: the old must fail again, with the same error, and the new
    must pass. With no condition known, it hunts first. It exits 0 only if the test is shown fixed.

    \b
    Example:
      flaketui verify tests/test_cart.py::test_total
    """
    request = hunting.request_for(test, db, budget, words, project)
    with hunting.running(request, "verify") as session, session.recorded():
        result = verify(session)
        line = failing_command(session, result.finding) if result.finding else None
        notes = [*result.notes, *session.notes]
        title = clean_name_and_values(session.test.title)
    summary = f"{_LEADS[result.answer].format(title)}: {result.reason}."
    lines, fixed = [summary, *notes], result.answer == "fixed"
    if result.answer == "not fixed":
        renamed = ["The tests that made it fail have changed: `flaketui hunt` finds them again."]
        lines += ["", *(["Make it fail:", f"  {line}"] if line else renamed)]
    document: dict[str, object] = {
        "test_id": session.test.test_id,
        "fixed": fixed,
        "failed": result.now.failed,
        "runs": result.now.runs,
        "control": {"failed": result.control.failed, "runs": result.control.runs},
        "confidence": round(result.confidence, 6),
        "cause": result.finding.cause if result.finding else "unknown",
        "command": line,
        "summary": " ".join([summary, *notes]),
        "notes": notes,
    }
    hunting.answer(lines, document if as_json else None, fixed)
