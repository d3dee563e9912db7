"""The page behind `a`: the facts at once, and the model's words only once they pass the gate."""

from rich.text import Text

from flaketui.advice.explain import Explanation, explain
from flaketui.advice.facts import Facts
from flaketui.advice.model_client import Model
from flaketui.advice.output import lines_of
from flaketui.tui.page import TextPage


class ExplanationPage(TextPage):
    def __init__(self, facts: Facts, waiting_for: Model | None, why_not: str | None = None) -> None:
        super().__init__("Explanation", self._text)
        self._model = waiting_for
        self._explanation = Explanation(facts, why_not=why_not)

    async def ask(self) -> None:
        if self._model:
            self._explanation = await explain(self._explanation.facts, self._model)
            self._model = None

    def _text(self) -> list[Text]:
        lines = [Text(text, style) for text, style in lines_of(self._explanation)]
        if self._model:
            lines[-1] = Text(
                f"Sending these facts to {self._model.destination}. Press esc to cancel.", "flaky"
            )
        if draft := self._explanation.draft:
            # What a model leaves out may speak against it.
            if others := [
                each for each in self._explanation.facts.listed if each not in draft.facts
            ]:
                lines.append(Text("The other facts:", "heading"))
                lines += (Text(f"{each.id}  {each.text}", "quiet") for each in others)
        else:
            lines = [lines[-1], Text(), *lines[:-2]]  # first, where a small terminal shows it
        return [Text(self._explanation.facts.subject, "heading"), *lines]
