"""flaketui export"""

import re
from pathlib import Path

import click

from flaketui.cli import options, say
from flaketui.errors import UsageError
from flaketui.export import WRITERS
from flaketui.export.request import ExportRequest
from flaketui.history import cache
from flaketui.history.window import Since
from flaketui.present.registry import VIEWS
from flaketui.views.tests import SORTS, sorted_by

VIEW_NAMES = ("summary", *VIEWS)
FORMATS = (*WRITERS, "svg")
_OTHER_SUFFIXES = {"": "txt", "text": "txt", "markdown": "md", "htm": "html", "ndjson": "jsonl"}


class _Export(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Views"):
            formatter.write_dl([(view.name, view.help) for view in VIEWS.values()])
        super().format_options(ctx, formatter)


@click.command("export", cls=_Export)
@click.argument("view", metavar="[VIEW]", default="summary", type=click.Choice(VIEW_NAMES, False))
@options.database
@options.since
@options.filter_
@click.option(
    "--format",
    "format_name",
    type=click.Choice(FORMATS, False),
    help="[default: -o's suffix, else txt]",
)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Write to a file.")
@click.option("--test", metavar="ID_OR_TEXT", help="Only the test with this id or name.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help="At most N rows. Machine formats have no limit of their own.",
)
@click.option(
    "--sort",
    type=click.Choice(list(SORTS)),
    default="cost",
    show_default=True,
    help="The order of tests.",
)
@click.option(
    "--size",
    default="120x36",
    show_default=True,
    metavar="COLSxROWS",
    help="The terminal size of an SVG.",
)
@options.explain
def command(
    view: str,
    db: Path | None,
    since: Since,
    filter_text: str,
    format_name: str | None,
    output: Path | None,
    test: str | None,
    limit: int | None,
    sort: str,
    size: str,
    explain: bool,
) -> None:
    """Print or save a view. The same data and options give the same bytes.

    With no VIEW it prints a summary of the main ones.

    \b
    Example:
      flaketui export tests --filter verdict:flaky --limit 10
      flaketui export history --test 'user login'
      flaketui export digest --format md
      flaketui export -o report.html
      flaketui export results --since all -o results.jsonl
    """
    format_name = format_name or _format_of(output)
    selection = options.select(db, since, filter_text)
    if test:
        selection = selection.named(test)
    if format_name == "svg":
        from flaketui.tui.svg_export import screenshot

        if test:
            filter_text += f" id:{','.join(row.test.test_id for row in selection.tests)}"
        pieces = iter([screenshot(selection, view, filter_text.strip(), sort, _size(size))])
    else:
        request = ExportRequest(view, sorted_by(selection, sort), limit, filter_text, test, sort)
        pieces = WRITERS[format_name](request)
    if explain:
        from flaketui.advice.facts import about_test
        from flaketui.cli.explain import MOST_EXPLAINED, advisor

        troubled = selection.troubled
        advised = advisor(
            [about_test(selection, row) for row in troubled[: min(limit or 3, MOST_EXPLAINED)]]
        )
        pieces = iter([advised("".join(pieces), format_name)])
    options.emit(pieces, output)
    if output and str(output) != "-":
        say(f"Wrote {output}")
    if view in ("summary", "tests") and format_name != "ctrf":
        cache.refresh(selection)


def _format_of(output: Path | None) -> str:
    if output and output.name.lower().endswith(".ctrf.json"):
        return "ctrf"
    suffix = output.suffix.lower().removeprefix(".") if output else ""
    name = _OTHER_SUFFIXES.get(suffix, suffix)
    if name not in FORMATS:
        raise UsageError(
            f"{output}: no format goes with .{suffix}: add --format {'|'.join(FORMATS)}"
        )
    return name


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([1-9]\d{1,2})x([1-9]\d{1,2})", text.lower())
    if not match:
        raise UsageError(f"--size {text}: write columns and rows from 10 to 999, as in 120x36")
    return int(match[1]), int(match[2])
