"""flaketui trace"""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flaketui.cli import options
from flaketui.errors import FlaketuiError, ReportError

if TYPE_CHECKING:
    from flaketui.traces import Digested


@click.command("trace")
@click.argument("failing", type=click.Path(path_type=Path))
@click.argument("passing", type=click.Path(path_type=Path), required=False)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["txt", "json", "md"]),
    default="txt",
    show_default=True,
)
def command(failing: Path, passing: Path | None, format_name: str) -> None:
    """Print what matters in a Playwright trace, without its secrets.

    Given the trace of a passing attempt too, print what happened in a different order.

    \b
    Example:
      flaketui trace test-results/login/trace.zip
      flaketui trace test-results/login/trace.zip test-results/login-retry1/trace.zip
    """
    from flaketui.export import traces

    first, second = _read(failing), _read(passing) if passing else None
    width = min(max(shutil.get_terminal_size((120, 0)).columns, 60), 160)
    options.emit(traces.write(format_name, first, second, width))


def _read(path: Path) -> "Digested":
    from flaketui.traces import digest_trace

    try:
        return digest_trace(path)
    except ReportError as error:
        raise FlaketuiError(f"{path}: {error}") from None
    except OSError as error:
        raise FlaketuiError(f"{path}: {error.strerror}: give the path of a trace.zip") from None
