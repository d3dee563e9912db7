"""flaketui hunt"""

from pathlib import Path

import click
import msgspec

from flaketui.cli import hunting
from flaketui.hunt.output import hunt_answer


@click.command("hunt")
@click.argument("test")
@hunting.experiment_options
def command(
    test: str, db: Path | None, budget: str, words: str | None, project: str | None, as_json: bool
) -> None:
    """Find what makes TEST fail, and a command that makes it fail on demand.

    TEST is an id or a part of a title, a pytest node id, or Playwright's `file › title`. The
    tests run in a disposable copy of the project. It exits 0 if it made the test fail, 1 if it did
    not, and 2 if the runner did not start.

    \b
    Example:
      flaketui hunt tests/test_cart.py::test_total
      flaketui hunt 'shows the cart' --budget 5m
    """
    request = hunting.request_for(test, db, budget, words, project)
    with hunting.running(request, "hunt") as session, session.recorded():
        found = session.hunt()
        answer = hunt_answer(session, found)
    document = msgspec.to_builtins(answer) if as_json else None
    hunting.answer(answer.lines(), document, found.reproduced)
