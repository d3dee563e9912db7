"""What the database keeps of a result's failed attempts."""

import re
from pathlib import PurePosixPath

from flaketui.store import files
from flaketui.store.database import Store
from flaketui.views.results import ResultRow

HOW_TO_KEEP = (
    'to keep it next time, put keep = ["output", "screenshots", "traces"] in flaketui.toml'
)


def kept_files(store: Store, row: ResultRow) -> dict[str, bytes]:
    """By a file name that is safe to write, whatever the report called the file."""
    found = {}
    for number, attempt in enumerate(row.result.attempts, 1):
        stem = f"{row.test.test_id}-attempt{number}"
        if attempt.output:
            found[f"{stem}-output.txt"] = f"{attempt.output}\n".encode()
        for index, each in enumerate(attempt.attachments, 1):
            if each.kept and (file := files.read(store, each.kept)):
                name = re.sub(r"[^\w.-]", "_", PurePosixPath(each.path or each.name).name)[-80:]
                found[f"{stem}-{index}-{name}"] = file.content
    return found
