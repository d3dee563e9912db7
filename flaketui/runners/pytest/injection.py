"""Has pytest load the adapter wherever the command starts it, with no change to the project."""

import os
import re
import shutil
from pathlib import Path

from flaketui.runners.instrumentation import Instrumentation

PLUGIN = Path(__file__).with_name("flaketui_pytest.py")
# Another name than that of a copy in the project, which may be of an older release.
_MODULE = "flaketui_adapter"


def install_plugins(home: Path, with_adapter: bool) -> None:
    """As a distribution with entry points. The plugin for tox is always among them."""
    (metadata := home / "flaketui_adapter-1.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text(
        "Metadata-Version: 2.1\nName: flaketui-adapter\nVersion: 1\n"
    )
    entry_points = "[tox]\nflaketui_tox = flaketui_tox\n"
    shutil.copyfile(PLUGIN.with_name("flaketui_tox.py"), home / "flaketui_tox.py")
    if with_adapter:
        entry_points += f"[pytest11]\n{_MODULE} = {_MODULE}\n"
        shutil.copyfile(PLUGIN, home / f"{_MODULE}.py")
    (metadata / "entry_points.txt").write_text(entry_points)


def inject(command: Instrumentation, position: int | None) -> None:
    """`position` is that of the word which starts pytest, if there is one.

    The adapter goes on the Python path. PYTEST_PLUGINS is kept for where that path is sure to
    arrive: pytest refuses to start if it cannot import one.
    """
    home = command.scratch / "python"
    install_plugins(home, with_adapter=True)
    command.append("PYTHONPATH", str(home), os.pathsep)
    for program in ("pytest", "python", "python3", "uv", "poetry"):
        command.append_for(program, "PYTHONPATH", str(home), os.pathsep)
    # Entry points are passed over where the project turns the loading of plugins off.
    command.append_for("pytest", "PYTEST_PLUGINS", _MODULE, ",")
    if position is not None:
        own_path = (re.match(r"PYTHONPATH=|-[a-z]*[IE]$", e) for e in command.words[:position])
        if not any(own_path):
            command.append("PYTEST_PLUGINS", _MODULE, ",")
