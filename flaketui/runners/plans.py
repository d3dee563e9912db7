"""How a hunt talks to the file that it injects: a plan goes in, and lines of JSON come back."""

import json
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from flaketui.runners.launching import Launcher

Line = dict[str, Any]


def installed(launcher: Launcher, files: Iterable[Path]) -> Path:
    """A folder with only these files, so that nothing else of flaketui lands on an import path."""
    home = launcher.new_file("-plugins")
    home.mkdir()
    for file in files:
        shutil.copyfile(file, home / file.name)
    return home


class Plan:
    def __init__(self, launcher: Launcher, content: Mapping[str, object]) -> None:
        self.file, self.log, self.begun = map(launcher.new_file, (".json", ".jsonl", ".begun"))
        places = {"log": self.log, "begun": self.begun, "folder": launcher.folder}
        places["root"] = launcher.root or launcher.folder
        self.file.write_text(json.dumps({**content, **places}, default=str))
        self.log.touch()
        self.variables = {"FLAKETUI_PLAN": str(self.file)}

    def answers(self) -> list[Line]:
        lines = []
        for text in self.log.read_bytes().splitlines():
            with suppress(ValueError):  # A process that is killed may leave half a line.
                lines.append(json.loads(text))
        return lines
