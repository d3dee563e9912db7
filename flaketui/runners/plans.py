"""How a driver talks to the file that it injects: a plan goes in, and lines of JSON come back."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from flaketui.runners import plugins
from flaketui.runners.launching import Launcher

Line = dict[str, Any]


def installed(launcher: Launcher, names: Iterable[str]) -> Path:
    """A folder with only these files, so that nothing else of flaketui lands on an import path."""
    home = launcher.new_file("-plugins")
    home.mkdir()
    for name in names:
        (home / name).write_bytes(files(plugins).joinpath(name).read_bytes())
    return home


class Plan:
    def __init__(self, launcher: Launcher, content: Mapping[str, object]) -> None:
        self.file, self.log, self.begun = map(launcher.new_file, (".json", ".jsonl", ".begun"))
        places = {"log": self.log, "begun": self.begun, "folder": launcher.folder}
        self.file.write_text(json.dumps({**content, **places}, default=str))
        self.log.touch()
        self.variables = {"FLAKETUI_PLAN": str(self.file)}

    def answers(self) -> list[Line]:
        lines = []
        for text in self.log.read_bytes().splitlines():
            with suppress(ValueError):  # A process that is killed may leave half a line.
                lines.append(json.loads(text))
        return lines
