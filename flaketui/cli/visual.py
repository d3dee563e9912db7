"""flaketui visual"""

import json
import os
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path
from typing import get_args

import click

from flaketui.cli import options, say
from flaketui.errors import FlaketuiError, UsageError
from flaketui.ingest.comparisons import ComparisonRecorder
from flaketui.screens import Screen, ScreenVerdict
from flaketui.text import count
from flaketui.visual import require_extra
from flaketui.visual.baseline import Pair, is_shared, pairs, promote, refuse_conflicts

_actual = click.argument("actual", type=click.Path(exists=True, path_type=Path))
_baseline = click.option(
    "--baseline",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder of expected images.",
)


@click.group("visual")
def command() -> None:
    """Compare screenshots with a baseline, and approve changes.

    \b
    Example:
      flaketui visual compare shots/ --baseline baseline/
    """


@command.command()
@_actual
@_baseline
@options.database
@click.option(
    "--tolerance",
    type=click.FloatRange(0, 1),
    default=0.1,
    show_default=True,
    help="How far a pixel's colour may be off: 1 is black for white.",
)
@click.option(
    "--allow",
    type=click.FloatRange(0, 1),
    default=0,
    show_default=True,
    metavar="SHARE",
    help="The share of pixels that may change: 0.01 is 1%.",
)
@click.option("--json", "as_json", is_flag=True, help="Print every image's verdict as JSON.")
def compare(
    actual: Path, baseline: Path, db: Path | None, tolerance: float, allow: float, as_json: bool
) -> None:
    """Compare ACTUAL, an image or a folder, by pixel. Exits 1 unless every image passed.

    What did not pass is kept in the database, for the explorer and the HTML report.

    \b
    Example:
      flaketui visual compare shots/ --baseline baseline/ --allow 0.001
    """
    require_extra()
    from concurrent.futures import ThreadPoolExecutor

    from flaketui.export.records import json_array
    from flaketui.present.wording import pixels
    from flaketui.views.screens import VIEW
    from flaketui.visual.comparing import ImageComparer

    record = ComparisonRecorder(options.database_path(db), baseline, say)
    comparison = ImageComparer(record.source, options.now(), tolerance, allow)
    found: list[Screen] = []
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        for screen, images in pool.map(comparison.of, pairs(actual, baseline)):
            found.append(screen)
            if screen.verdict != "passed":
                record.add(screen, images)
                line = f"{screen.verdict:<10} {screen.name}  {pixels(screen)}  {screen.note or ''}"
                click.echo(line.rstrip(), err=as_json)
    failing = {each.name for each in found if each.verdict != "passed"}
    record.forget(lambda name: name not in failing and (actual.is_dir() or name == found[0].name))
    counts = Counter(each.verdict for each in found)
    if as_json:
        totals = json.dumps({verdict: counts[verdict] for verdict in get_args(ScreenVerdict)})
        rows = json_array("rows", map(VIEW.record, found))
        options.emit([f'{{\n"totals": {totals},\n', *rows, "\n}\n"])
    step = " See them with `flaketui`, then 8; accept them with `flaketui visual approve`."
    summary = ", ".join(f"{number:,} {verdict}" for verdict, number in counts.most_common())
    say(f"{count(len(found), 'image')}: {summary}.{step if failing else ''}")
    if failing:
        raise click.exceptions.Exit(1)


@command.command()
@_actual
@click.argument("names", metavar="[NAME|GLOB]...", nargs=-1)
@_baseline
@options.database
@click.option("--all", "everything", is_flag=True, help="Approve every image, deletions too.")
def approve(
    actual: Path, names: tuple[str, ...], baseline: Path, db: Path | None, everything: bool
) -> None:
    """Make chosen images of ACTUAL the baseline. Choosing a deleted one removes it there.

    \b
    Example:
      flaketui visual approve shots/ --baseline baseline/ 'checkout/*.png'
    """
    require_extra()
    from flaketui.visual.comparing import read_image

    if not (names or everything or actual.is_file()):
        raise UsageError("choose images by name or glob, as `compare` lists them, or give --all")
    listed = pairs(actual, baseline)
    chosen = list(dict.fromkeys(pair for name in names for pair in _named(listed, name))) or listed
    if not names:
        shared = [pair for pair in chosen if not pair.actual and is_shared(pair, baseline)]
        for pair in shared:
            say(f"Kept {pair.shown}, which lies outside {baseline}: name it to remove it.")
        chosen = sorted(set(chosen) - set(shared), key=lambda pair: pair.name)
    # All are read first, so that one damaged image changes nothing.
    differing = [
        pair
        for pair in chosen
        if not pair.actual
        or read_image(pair.actual)[0] != (pair.expected and pair.expected.read_bytes())
    ]
    refuse_conflicts(differing, listed, baseline)
    for pair in differing:
        promote(pair, baseline)
        click.echo(f"{'approved' if pair.actual else 'removed':<10} {pair.shown}")
    ComparisonRecorder(options.database_path(db), baseline, say).forget(
        {pair.shown for pair in chosen}.__contains__
    )
    say(f"Updated {count(len(differing), 'image')} in {baseline}.")


def _named(listed: list[Pair], name: str) -> list[Pair]:
    exact = [pair for pair in listed if name == pair.name or Path(name) == pair.actual]
    if found := exact or [pair for pair in listed if fnmatchcase(pair.name, name)]:
        return found
    raise FlaketuiError(f"no image is called {name!r}: `flaketui visual compare` lists them")
