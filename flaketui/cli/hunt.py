"""flaketui hunt"""

import shlex
from functools import partial
from pathlib import Path

import click
import msgspec

from flaketui.cli import hunting, say
from flaketui.errors import UsageError
from flaketui.files import replace_file
from flaketui.hunt.output import hunt_answer
from flaketui.hunt.patching import with_state_and_patch

# The searches that may find each cause.
_SEARCHES = {
    "order": ("order",), "needs": ("order",), "repeat": ("repeat",), "seed": ("seed", "hash"),
    "clock": ("clock",), "race": ("race",), "listing": ("listing",), "load": ("load",),
    "parallel": ("parallel",), "network": ("network",),
}  # fmt: skip


@click.command("hunt")
@click.argument("test")
@hunting.experiment_options
@click.option(
    "--try", "causes", multiple=True, type=click.Choice(list(_SEARCHES), case_sensitive=False),
    metavar="CAUSE", help=f"Search for this first: {', '.join(_SEARCHES)}.",
)  # fmt: skip
@click.option(
    "--patch", "patch_file", type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE", help="Also write the patch there, if there is one.",
)  # fmt: skip
def command(
    test: str,
    db: Path | None,
    budget: str,
    words: str | None,
    project: str | None,
    as_json: bool,
    causes: tuple[str, ...],
    patch_file: Path | None,
) -> None:
    """Find what makes TEST fail, the line behind it, and a tested patch.

    TEST is an id or a part of a title, a pytest node id, or Playwright's `file › title`. The
    tests run in a disposable copy of the project. It exits 0 if it made the test fail, 1 if it did
    not, and 2 if the runner did not start.

    \b
    Example:
      flaketui hunt tests/test_cart.py::test_total
      flaketui hunt 'shows the cart' --budget 5m --try network
      flaketui hunt test_total --patch fix.patch
    """
    request = hunting.request_for(test, db, budget, words, project)
    request.first = [search for cause in causes for search in _SEARCHES[cause]]
    if patch_file:
        _check_patch_file(patch_file)
    with hunting.running(request, "hunt") as session, session.recorded():
        found = session.hunt(partial(with_state_and_patch, session))
        answer = hunt_answer(session, found)
    if patch_file and answer.patch:
        replace_file(patch_file, [answer.patch.encode()])
        say(f"Apply it with: patch -p1 < {shlex.quote(str(patch_file))}")
    elif patch_file:
        say(f"There is no patch, so {patch_file} was not written.")
    document = msgspec.to_builtins(answer) if as_json else None
    hunting.answer(answer.lines(), document, found.reproduced)


def _check_patch_file(file: Path) -> None:
    """Before the hunt, which takes minutes. The option may be mistaken for "the file to patch"."""
    if not file.parent.is_dir():
        raise UsageError(f"--patch: there is no folder {file.parent}: create it, or name another")
    if (
        file.is_file()
        and file.stat().st_size
        and not file.read_bytes().startswith((b"--- ", b"diff"))
    ):
        raise UsageError(f"--patch: {file} exists and is not a patch: name a new file to write")
