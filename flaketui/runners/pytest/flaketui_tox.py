"""A tox plugin that passes on what pytest needs to load the adapter. tox drops other variables."""

import os
from pathlib import Path
from typing import Any

from tox.plugin import impl  # type: ignore[import-not-found, unused-ignore]


@impl  # type: ignore[untyped-decorator, unused-ignore]
def tox_before_run_commands(tox_env: Any) -> None:
    if results := os.environ.get("FLAKETUI_RESULTS"):
        variables = tox_env.environment_variables
        path = [variables.get("PYTHONPATH"), str(Path(__file__).parent)]
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, path))
        variables["FLAKETUI_RESULTS"] = results
