"""Has pytest load the adapter wherever the command starts it, with no change to the project."""

import os
import re
import shutil
from pathlib import Path

from flaketui.runners.instrumentation import Instrumentation

PLUGIN = Path(__file__).with_name("flaketui_pytest.py")
# Another name than that of a copy in the project, which may be of an older release.
_MODULE = "flaketui_adapter"
_ENTRY_POINTS = f"[pytest11]\n{_MODULE} = {_MODULE}\n[tox]\nflaketui_tox = flaketui_tox\n"


def inject(command: Instrumentation, position: int | None) -> None:
    """`position` is that of the word which starts pytest, if there is one.

    The adapter goes on the Python path as a distribution with an entry point. PYTEST_PLUGINS is
    kept for where that path is sure to arrive: pytest refuses to start if it cannot import one.
    """
    home = command.scratch / "python"
    (metadata := home / "flaketui_adapter-1.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text(
        "Metadata-Version: 2.1\nName: flaketui-adapter\nVersion: 1\n"
    )
    (metadata / "entry_points.txt").write_text(_ENTRY_POINTS)
    shutil.copyfile(PLUGIN, home / f"{_MODULE}.py")
    shutil.copyfile(PLUGIN.with_name("flaketui_tox.py"), home / "flaketui_tox.py")

    command.append("PYTHONPATH", str(home), os.pathsep)
    for program in ("pytest", "python", "python3", "uv", "poetry"):
        command.append_for(program, "PYTHONPATH", str(home), os.pathsep)
    # Entry points are passed over where the project turns the loading of plugins off.
    command.append_for("pytest", "PYTEST_PLUGINS", _MODULE, ",")
    if position is not None:
        own_path = (re.match(r"PYTHONPATH=|-[a-z]*[IE]$", e) for e in command.words[:position])
        if not any(own_path):
            command.append("PYTEST_PLUGINS", _MODULE, ",")
