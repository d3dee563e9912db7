"""RSpec. A hunt selects an example by its id: a one-liner has no description until it has run."""

import json
import shlex
from contextlib import suppress
from pathlib import Path

from flaketui.model import Test
from flaketui.redaction import clean_name
from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.reported import ReportedRunner
from flaketui.runners.trials import Case
from flaketui.text import TITLE_SEPARATOR

# The options whose value may be a word of its own, from RSpec's option parser.
_TAKE_A_VALUE = frozenset((
    "-I", "-r", "--require", "-O", "--options", "--order", "--seed", "--failure-exit-code",
    "--error-exit-code", "--drb-port", "-f", "--format", "-o", "--out", "--deprecation-out", "-P",
    "--pattern", "--exclude-pattern", "-e", "--example", "-E", "--example-matches", "-t", "--tag",
    "--default-path",
))  # fmt: skip


class RSpec(ReportedRunner):
    name = "RSpec"
    programs = ("rspec",)
    usual_command = ("rspec",)

    @classmethod
    def instrument(cls, command: Instrumentation) -> None:
        adapter = Path(__file__).with_name("adapter.rb")
        command.append("SPEC_OPTS", f"--require {shlex.quote(adapter.as_posix())}")

    def list_tests(self, known: Test | None, deadline: float) -> list[Case]:
        if not known:
            return []
        report, examples = self.launcher.new_file(".json"), []
        file = f"./{self.source_of(known) or known.file}"
        ended = self.launcher.run(
            [*self._without_paths, file, "--format", "json", "--out", str(report)], {}, deadline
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
        return [*self._without_paths, self.target.name]

    def is_target(self, test: Test) -> bool:
        # A one-liner's description comes from its matcher, so a fix may change it. A script may
        # add files of its own, though.
        return super().is_target(test) or (
            self.detect(self.command) and f"./{test.file}" == self.target.file
        )

    @property
    def _without_paths(self) -> list[str]:
        """Paths add to RSpec's selection, so the command's own would run beside the example."""
        if (start := self.position_in(self.command)) is None:
            return self.command
        words = self.command[: start + 1]
        for word in self.command[start + 1 :]:
            if word.startswith("-") or words[-1] in _TAKE_A_VALUE:
                words.append(word)
        return words


RUNNER = RSpec
