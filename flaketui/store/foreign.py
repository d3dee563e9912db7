"""Other programs' databases, read and never written."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from flaketui.errors import NotAReportError, ReportError
from flaketui.store.database import is_ours

_COLUMNS = {
    "test_id",
    "title",
    "suite",
    "file",
    "status",
    "duration_ms",
    "browser",
    "os",
    "timestamp",
    "error",
    "retry",
}


def knowledge_graph_rows(path: Path) -> list[dict[str, Any]] | None:
    """flakiness-knowledge-graph-mcp's attempts, oldest first. None for a flaketui database."""
    with path.open("rb") as file:
        if is_ours(file.read(100)):
            return None
    # Unless its log holds the newest rows, SQLite need not even make its side files.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as sql:
            sql.row_factory = sqlite3.Row
            if not {row["name"] for row in sql.execute("PRAGMA table_info(test_runs)")} >= _COLUMNS:
                raise NotAReportError(
                    "a database, but neither flaketui's nor flakiness-knowledge-graph-mcp's"
                )
            return list(map(dict, sql.execute("SELECT * FROM test_runs ORDER BY timestamp, id")))
    except sqlite3.Error as error:
        raise ReportError(f"the database cannot be read ({error}): get a complete copy") from None
