"""The pages behind `a`: the facts at once, the model's words once they pass the gate, and on
`enter` the experiment that tests them."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import msgspec
from rich.text import Text

from flaketui.advice.explain import Explanation, explain
from flaketui.advice.fact import Facts
from flaketui.advice.model_client import Model
from flaketui.advice.output import fact_lines, lines_of, why_no_explanation
from flaketui.errors import FlaketuiError
from flaketui.history.history import History
from flaketui.hunt.experiments import ExperimentResult
from flaketui.tui.page import Cursor, TextPage
from flaketui.tui.pages.command import CommandPage


def _with_draft(explanation: Explanation, notices: list[Text]) -> list[Text]:
    facts, draft, lines = explanation.facts, explanation.shown, lines_of(explanation)
    # The facts that the model did not cite are shown too, since they may contradict it.
    if draft and (others := [each for each in facts.listed if each not in draft.facts]):
        lines += [("The other facts:", "heading"), *fact_lines(others, "quiet")]
    return [Text(facts.subject, "heading"), *notices, *(Text(*each) for each in lines)]


class ExplanationPage(TextPage):
    def __init__(self, facts: Facts, waiting_for: Model | None, why_not: str | None = None) -> None:
        super().__init__("Explanation", self._text)
        self._model = waiting_for
        self.explanation = Explanation(facts, why_not=why_not)

    async def ask(self) -> None:
        if self._model:
            self.explanation = await explain(self.explanation.facts, self._model)
            self._model = None
        if self.explanation.draft and self.explanation.draft.experiment:
            # Enter is enabled only on a pane that has an `open`.
            self.panes = [replace(self.panes[0], open=lambda _: None)]

    def _text(self) -> list[Text]:
        facts, draft = self.explanation.facts, self.explanation.draft
        if draft is None:
            # The status comes first, where a small terminal shows it.
            listed = (Text(*each) for each in fact_lines(facts.listed))
            return [Text(facts.subject, "heading"), self._status(), Text(), *listed]
        offer = (
            f"Press enter to run the experiment in a copy of {Path.cwd()}, for up to 10 minutes."
        )
        return _with_draft(self.explanation, [Text(offer, "key")] if draft.experiment else [])

    def _status(self) -> Text:
        if not self._model:
            return Text(why_no_explanation(self.explanation), "heading")
        code = ", with source code," if self.explanation.facts.holds_source else ""
        destination = self._model.destination
        return Text(f"Sending these facts{code} to {destination}. Press esc to cancel.", "flaky")


class ExperimentPage(CommandPage):
    """The subprocess is given the experiment as data, and none of the model's words."""

    key = "a"
    status = "Experimenting: a shows it"

    def __init__(self, explanation: Explanation, history: History, edited: dict[str, str]) -> None:
        test, draft = explanation.facts.test, explanation.draft
        if not (test and draft and draft.experiment):
            raise FlaketuiError("This explanation proposes no experiment.")
        super().__init__("Explanation", [test], history, edited)
        self._explanation = explanation
        self._arguments = ["explain", test.test_id, "--experiment", draft.experiment.as_json()]
        self.is_unread = False
        """It has ended, and its page has not been drawn since."""

    @property
    def conclusion(self) -> str:
        return f"The explanation is {self._explanation.result.status}."

    def copied(self, cursor: Cursor) -> str | None:
        return shlex.join(["flaketui", *self._arguments, *self._command_options()])

    async def run(self, on_progress: Callable[[], None]) -> None:
        try:
            arguments = [*self._arguments, "--format=json"]
            _, output = await self._run_flaketui(arguments, on_progress, answers=True)
        finally:
            self.running = False
        if output:
            result = msgspec.json.decode(output, type=ExperimentResult)
        else:
            fault = "was stopped." if self._stopped else f"failed: {''.join(self._output[-1:])}"
            result = ExperimentResult("untested", f"The experiment {fault}")
        self._explanation, self.is_unread = replace(self._explanation, result=result), True
        if result.status != "untested":
            # Running it again until the answer changes would make the answer meaningless.
            self.panes, self.takes_command = [replace(self.panes[0], open=None)], False
        on_progress()

    def _text(self) -> list[Text]:
        self.is_unread, notices = False, []
        if self.running:
            state = "Running the experiment. esc goes on browsing, and enter stops it."
            notices = [Text(state, "key"), Text("".join(self._output[-1:]), "quiet")]
        elif self._explanation.result.status == "untested":
            notices = [Text("Press enter to try again, or c to change the command.", "key")]
            notices += self._command_lines("in a copy of the project.")
        return _with_draft(self._explanation, notices)
