"""The page behind `a`: the facts at once, and the model's words only once they pass the gate."""

from rich.text import Text

from flaketui.advice.explain import Explanation, explain
from flaketui.advice.facts import Facts
from flaketui.advice.model_client import Model
from flaketui.advice.output import fact_line, lines_of, why_no_explanation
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
        facts, draft = self._explanation.facts, self._explanation.draft
        heading = Text(facts.subject, "heading")
        if draft is None:
            # The status comes first, where a small terminal shows it.
            return [
                heading,
                self._status(),
                Text(),
                *(Text(fact_line(each)) for each in facts.listed),
            ]
        lines = [heading, *(Text(text, style) for text, style in lines_of(self._explanation))]
        # The facts that the model did not cite are shown too, since they may contradict it.
        if others := [each for each in facts.listed if each not in draft.facts]:
            lines.append(Text("The other facts:", "heading"))
            lines += (Text(fact_line(each), "quiet") for each in others)
        return lines

    def _status(self) -> Text:
        if self._model:
            return Text(
                f"Sending these facts to {self._model.destination}. Press esc to cancel.", "flaky"
            )
        return Text(why_no_explanation(self._explanation), "heading")
