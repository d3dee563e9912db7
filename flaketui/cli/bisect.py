"""flaketui bisect"""

from pathlib import Path

import click

from flaketui.cli import hunting
from flaketui.hunt.bisect import bisect, commits_between


@click.command("bisect")
@click.argument("test")
@click.option("--good", required=True, metavar="REV", help="A commit from before the flake.")
@click.option("--bad", default="HEAD", show_default=True, metavar="REV", help="One that has it.")
@hunting.experiment_options
def command(
    test: str,
    good: str,
    bad: str,
    db: Path | None,
    budget: str,
    words: str | None,
    project: str | None,
    as_json: bool,
) -> None:
    """Find the commit that made TEST flaky, in a disposable copy of the project.

    It runs the test under the condition that a hunt found, and hunts first if none has. It exits 0
    with an answer, which may be that no commit is to blame, and 1 if it cannot tell.

    \b
    Example:
      flaketui bisect tests/test_cart.py::test_total --good v1.4
    """
    request = hunting.request_for(test, db, budget, words, project)
    with hunting.running(request, "bisect") as session, session.recorded():
        result = bisect(session, commits_between(session, good, bad))
    document: dict[str, object] = {
        "test_id": session.test.test_id,
        "commit": result.commit,
        "probability": result.probability and round(result.probability, 4),
        "runs": result.runs,
        "suspects": [{"commit": each, "probability": round(p, 4)} for each, p in result.suspects],
        "summary": result.summary,
    }
    hunting.answer([result.summary, *session.notes], document if as_json else None, result.decided)
