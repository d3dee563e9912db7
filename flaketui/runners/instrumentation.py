"""A test command, as it is being prepared to load each runner's adapter."""

import json
import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from flaketui.workspace.quarantine_rules import Rule

RESULTS_VARIABLE = "FLAKETUI_RESULTS"
"""Names the folder that flaketui shares with the adapters:

- `quarantine.json`, which flaketui writes: the `Rule`s, as a list.
- `*.jsonl` and `*.xml`: the results, a file for each time that a runner starts.
- `excused` and `left-out`: a line with a test's name for each that an adapter treated so.

An adapter takes the variable out of its runner's environment, so that a runner which a test
starts is neither recorded nor excused.
"""

# It takes its own folder off the PATH, so that the program it starts is the one that the command
# would have found without it.
_SHIM = """#!/bin/sh
rest=$PATH: kept=
while [ -n "$rest" ]; do
  [ "${{rest%%:*}}" = {folder} ] || kept=$kept${{rest%%:*}}:
  rest=${{rest#*:}}
done
PATH=${{kept%:}}
"""
_SHIM_VARIABLE = """case ${name} in *{value}*) ;; *)
  export {name}="${{{name}:+${name}{separator}}}"{value}
esac
"""


class Instrumentation:
    def __init__(
        self,
        words: Sequence[str],
        variables: Mapping[str, str],
        scratch: Path,
        rules: Sequence[Rule] = (),
    ) -> None:
        self.words = list(words)
        self.variables = dict(variables)
        self.scratch = scratch
        """For files that last as long as the command."""
        self.rules = rules
        self.results = scratch / "results"
        self.results.mkdir(parents=True)
        (self.results / "quarantine.json").write_text(json.dumps([e.as_json() for e in rules]))
        self.variables[RESULTS_VARIABLE] = str(self.results)
        self._shims: dict[str, str] = {}

    def rules_for(self, runner: str) -> list[Rule]:
        return [each for each in self.rules if each.runner in (runner, None)]

    def append(self, name: str, value: str, separator: str = " ") -> None:
        """Adds to a variable that holds a list."""
        self.variables[name] = separator.join(filter(None, (self.variables.get(name), value)))

    def append_for(self, program: str, name: str, value: str, separator: str = " ") -> None:
        """Adds to a variable at the moment when the program starts, through a shim on the PATH.

        Scripts often set such a variable anew, as in `PYTHONPATH=src pytest`.
        """
        lines = _SHIM_VARIABLE.format(name=name, value=shlex.quote(value), separator=separator)
        self._add_to_shim(program, lines)

    def insert_for(self, program: str, *arguments: str) -> None:
        """Gives the program these arguments before its own, through a shim on the PATH."""
        self._add_to_shim(program, f'set -- {shlex.join(arguments)} "$@"\n')

    def _add_to_shim(self, program: str, lines: str) -> None:
        path, folder = self.variables.get("PATH", os.defpath), self.scratch / "bin"
        if os.name != "posix" or not shutil.which(program, path=path):
            return
        if not self._shims:
            folder.mkdir()
            self.variables["PATH"] = os.pathsep.join((str(folder), path))
        script = self._shims.get(program) or _SHIM.format(folder=shlex.quote(str(folder)))
        script += lines
        self._shims[program] = script
        (folder / program).write_text(f'{script}exec {program} "$@"\n')
        (folder / program).chmod(0o700)

    def preload_in_node(self, file: Path) -> None:
        option = f"--require {json.dumps(str(file), ensure_ascii=False)}"
        self.append("NODE_OPTIONS", option)
        self.append_for("node", "NODE_OPTIONS", option)

    @property
    def excused(self) -> list[str]:
        """Once the command has ended: the tests whose failures an adapter kept from counting."""
        return self._names_in("excused")

    @property
    def left_out(self) -> list[str]:
        """Once the command has ended: the tests that were not run."""
        return self._names_in("left-out")

    def _names_in(self, name: str) -> list[str]:
        file = self.results / name
        lines = file.read_text("utf-8", "replace").split("\n") if file.exists() else []
        return list(dict.fromkeys(filter(None, lines)))
