"""flaketui mcp"""

from importlib.util import find_spec
from pathlib import Path

import click

from flaketui.cli import options
from flaketui.errors import MissingExtraError


@click.command("mcp")
@options.database
def command(db: Path | None) -> None:
    """Serve the views to an agent, read-only, by the Model Context Protocol over stdio.

    \b
    Example:
      flaketui mcp --db /srv/ci/flaketui.db
    """
    if not find_spec("mcp"):
        raise MissingExtraError("the MCP server", "mcp")
    from flaketui.mcp.server import build_server

    build_server(options.database_path(db), Path.cwd()).run("stdio")
