"""Files that run inside a project's own test runner, and so can import nothing of flaketui."""

import json
import textwrap
from collections.abc import Iterable
from importlib.resources import files

PYTEST_PLUGIN = "flaketui_pytest.py"
PLAYWRIGHT_REPORTER = "flaketui-reporter.cjs"
RESULTS_VARIABLE = "FLAKETUI_RESULTS"
"""Names a folder for their logs. They then leave importing to whoever set it."""
EXCUSED_VARIABLE = "FLAKETUI_EXCUSED"
"""Names a JSON list of the ids of tests whose failures are not to fail the run."""


def source_of(name: str, variables: Iterable[str]) -> str:
    """`variables` are the names of those that it is to record."""
    indent = "    " if name.endswith(".py") else "  "
    names = textwrap.fill(
        json.dumps(list(variables))[1:-1], 100, initial_indent=indent, subsequent_indent=indent
    )
    return files(__name__).joinpath(name).read_text("utf-8").replace('["NAMES"]', f"[\n{names},\n]")
