"""Drives RSpec, by an example's id: a one-liner has no description until it has run."""

import json
from contextlib import suppress
from pathlib import Path

from flaketui.model import Test
from flaketui.redaction import clean_name
from flaketui.runners.reported import ReportedDriver
from flaketui.runners.trials import Case, Command
from flaketui.text import TITLE_SEPARATOR


class RSpec(ReportedDriver):
    name = "RSpec"
    usual_command = ("rspec",)

    def discover(self, known: Test | None, deadline: float) -> list[Case]:
        if not known:
            return []
        report, examples = self.launcher.new_file(".json"), []
        file = f"./{self.source_of(known) or known.file}"
        ended = self.launcher.run(
            [*self._base, file, "--format", "json", "--out", str(report)], {}, deadline
        )
        with suppress(OSError, ValueError):
            examples = json.loads(report.read_bytes())["examples"]
        if not examples:
            raise self.could_not_start(ended, f"found no example in {file}")
        name = known.title.split(TITLE_SEPARATOR)[-1]
        fitting = [each["id"] for each in examples if clean_name(each["full_description"]) == name]
        if fitting:
            self.cases[known.test_id] = Case(known, fitting[0], file)
        return list(self.cases.values())

    def selecting(self) -> list[str]:
        return [*self._base, self.target.name]

    def reporting(self, folder: Path) -> Command:
        report = str(folder / "report.xml")
        return Command(["--format", "progress", "--format", "RspecJunitFormatter", "--out", report])

    def is_target(self, test: Test) -> bool:
        return True  # The id selects one example.

    @property
    def _base(self) -> list[str]:
        return [word for word in self.command if word.rstrip("/") != "spec"]
