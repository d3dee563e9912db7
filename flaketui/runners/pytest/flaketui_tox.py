"""A tox plugin that passes on what pytest needs to load the adapter. tox drops other variables."""

import os
from pathlib import Path
from typing import Any

from tox.plugin import impl  # type: ignore[import-not-found, unused-ignore]


@impl  # type: ignore[untyped-decorator, unused-ignore]
def tox_before_run_commands(tox_env: Any) -> None:
    variables = tox_env.environment_variables
    path = [variables.get("PYTHONPATH"), str(Path(__file__).parent)]
    if "FLAKETUI_PLAN" in os.environ:  # A hunt's path also leads imports to the disposable copy.
        path = [os.environ["PYTHONPATH"], variables.get("PYTHONPATH")]
        variables["PYTEST_PLUGINS"] = os.environ["PYTEST_PLUGINS"]
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, path))
    for name in {"FLAKETUI_RESULTS", "FLAKETUI_PLAN", "FLAKETUI_PYTEST_ACTIVE"} & os.environ.keys():
        variables[name] = os.environ[name]
