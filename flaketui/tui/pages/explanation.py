"""The page behind `a`: the facts at once, the model's words once they pass the gate, and on
`enter` the experiment that tests them."""

import asyncio
import shlex
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import msgspec
from rich.text import Text

from flaketui.advice.explain import Explanation, explain
from flaketui.advice.fact import Facts
from flaketui.advice.model_client import Model
from flaketui.advice.output import fact_lines, lines_of, why_no_explanation
from flaketui.hunt.experiments import ExperimentResult
from flaketui.text import one_line
from flaketui.tui.page import TextPage


class ExplanationPage(TextPage):
    def __init__(self, facts: Facts, waiting_for: Model | None, why_not: str | None = None) -> None:
        super().__init__("Explanation", self._text)
        self._model = waiting_for
        self._explanation = Explanation(facts, why_not=why_not)
        self._process: asyncio.subprocess.Process | None = None
        self._progress = ""
        self.running = False

    async def ask(self) -> None:
        if self._model:
            self._show(await explain(self._explanation.facts, self._model))
            self._model = None

    def _show(self, explanation: Explanation) -> None:
        self._explanation = explanation
        # Enter is enabled only on a pane that has an `open`.
        self.panes = [replace(self.panes[0], open=(lambda _: None) if self._arguments else None)]

    @property
    def _arguments(self) -> list[str]:
        """Of the command that runs the experiment. Empty if there is none left to run."""
        test, draft = self._explanation.facts.test, self._explanation.draft
        if (
            not (test and draft and draft.experiment)
            or self._explanation.result.status != "untested"
        ):
            return []
        return ["explain", test.test_id, "--experiment", draft.experiment.as_json()]

    async def run(self, database: str, on_progress: Callable[[], None]) -> None:
        """In a subprocess, so that the explorer never waits for it."""
        self.running, self._progress = True, ""
        pipe = asyncio.subprocess.PIPE
        try:
            # -P keeps a folder of the project that is named flaketui off the import path.
            self._process = process = await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-m", "flaketui", *self._arguments, "--format=json",
                f"--db={database}", stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe,
            )  # fmt: skip
            on_progress()
            while process.stderr and (line := await process.stderr.readline()):
                self._progress = one_line(line.decode(errors="replace")) or self._progress
                on_progress()
            output, _ = await process.communicate()
        finally:  # Also when the user leaves the page, or quits.
            self.stop()
            self.running = False
            if self._process:
                await self._process.communicate()  # Unlike waiting, this also closes its pipes.
        try:
            result = msgspec.json.decode(output, type=ExperimentResult)
        except msgspec.DecodeError:
            result = ExperimentResult("untested", f"The experiment did not end: {self._progress}")
        self._show(replace(self._explanation, result=result))
        on_progress()

    def stop(self) -> None:
        if self._process and self._process.returncode is None:
            self._process.terminate()

    def _text(self) -> list[Text]:
        facts, draft = self._explanation.facts, self._explanation.draft
        lines = [(facts.subject, "heading")]
        if draft is None:
            # The status comes first, where a small terminal shows it.
            lines += [self._status(), ("", ""), *fact_lines(facts.listed)]
        else:
            lines += [*self._offer(), *lines_of(self._explanation)]
            # The facts that the model did not cite are shown too, since they may contradict it.
            others = [each for each in facts.listed if each not in draft.facts]
            if others and self._explanation.shown:
                lines += [("The other facts:", "heading"), *fact_lines(others, "quiet")]
            if self._arguments:
                lines += [("", ""), (shlex.join(["flaketui", *self._arguments]), "key")]
        return [Text(text, style) for text, style in lines]

    def _offer(self) -> list[tuple[str, str]]:
        if self.running:
            return [
                ("Running the experiment. enter or esc stops it.", "key"),
                (self._progress, "quiet"),
            ]
        if not self._arguments:
            return []
        how = f"in a copy of {Path.cwd()}, for up to 10 minutes"
        return [(f"Press enter to run the experiment {how}.", "key")]

    def _status(self) -> tuple[str, str]:
        if not self._model:
            return why_no_explanation(self._explanation), "heading"
        code = ", with source code," if self._explanation.facts.holds_source else ""
        return (
            f"Sending these facts{code} to {self._model.destination}. Press esc to cancel.",
            "flaky",
        )
