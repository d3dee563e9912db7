"""flaketui trace"""

import json
from pathlib import Path

import click

from flaketui.cli import options
from flaketui.errors import FlaketuiError, ReportError


@click.command("trace")
@click.argument("path", metavar="TRACE.zip", type=click.Path(path_type=Path))
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["txt", "json", "md"]),
    default="txt",
    show_default=True,
)
def command(path: Path, format_name: str) -> None:
    """Print what matters in a Playwright trace, without its secrets.

    \b
    Example:
      flaketui trace test-results/login-chromium/trace.zip
    """
    from flaketui.traces import digest_trace

    try:
        digest = digest_trace(path).digest
    except ReportError as error:
        raise FlaketuiError(f"{path}: {error}") from None
    except OSError as error:
        raise FlaketuiError(f"{path}: {error.strerror}: give the path of a trace.zip") from None
    if format_name == "json":
        options.emit([json.dumps(digest.public(), ensure_ascii=False, indent=2), "\n"])
        return
    from flaketui.present.markdown import escape
    from flaketui.present.triage import digest_lines

    lines = [
        *(digest.error or "Nothing failed in this trace.").split("\n"),
        "",
        *(each.plain for each in digest_lines(digest)),
    ]
    options.emit(
        f"{line}\n" if format_name == "txt" else f"{escape(line.strip())}  \n" for line in lines
    )
