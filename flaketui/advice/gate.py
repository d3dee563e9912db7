"""The grounding gate. One problem rejects the whole draft."""

import json
import re
import unicodedata
from dataclasses import dataclass

from flaketui.advice.facts import Fact, Facts
from flaketui.advice.figures import figures_in, is_stated, parts_of
from flaketui.advice.references import fact_prose, without_references, wrong_places
from flaketui.text import one_line

MAX_PROSE = 1200


@dataclass(frozen=True, slots=True)
class Draft:
    cause: str
    facts: list[Fact]
    explanation: str
    next_step: str
    confidence: float | None = None

    def public(self) -> dict[str, object]:
        return {
            "cause": self.cause,
            **({} if self.confidence is None else {"confidence": self.confidence}),
            "facts": [{"id": fact.id, "text": fact.text} for fact in self.facts],
            "explanation": self.explanation,
            "next_step": self.next_step,
        }


def schema(facts: Facts) -> dict[str, object]:
    prose = {"type": "string", "maxLength": MAX_PROSE // 3}
    ids = {"type": "string", "enum": [fact.id for fact in facts.listed]}
    properties = {
        "cause": {"type": "string", "enum": list(facts.causes)},
        "facts": {"type": "array", "items": ids, "minItems": 1, "maxItems": 6},
        "explanation": prose,
        "next_step": prose,
        **(
            {"confidence": {"type": "number", "minimum": 0, "maximum": 1}}
            if facts.rates_confidence
            else {}
        ),
    }
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def check(text: str | bytes, facts: Facts) -> Draft | list[str]:
    """The draft if it passes, else the reasons."""
    try:
        given = json.loads(text)
        cause, cited, *prose = (
            given[name] for name in ("cause", "facts", "explanation", "next_step")
        )
        if not isinstance(cited, list) or not all(
            isinstance(each, str) for each in (cause, *prose)
        ):
            raise TypeError
    except (ValueError, KeyError, TypeError, RecursionError):
        return ["it is not a JSON object with cause, facts (a list), explanation and next_step"]
    explanation, next_step = map(one_line, prose)
    if not explanation or not next_step or len(explanation) + len(next_step) > MAX_PROSE:
        return [
            f"its explanation and next step must each say something, in {MAX_PROSE} characters together"
        ]
    confidence = given.get("confidence") if facts.rates_confidence else None
    if confidence is not None and not (
        isinstance(confidence, int | float) and 0 <= confidence <= 1
    ):
        return ["its confidence is not a number from 0 to 1"]

    by_id = {fact.id: fact for fact in facts.listed}
    ids = list(dict.fromkeys(map(str, cited)))
    problems = [f"it cites {each[:20]}, which is not a fact" for each in ids if each not in by_id]
    used = [by_id[each] for each in ids if each in by_id]
    if not cited:
        problems.append("it cites no fact")
    elif not any(cause in fact.supports for fact in used):
        problems.append(f"no cited fact supports the cause {cause[:40]!r}")
    problems += _ungrounded(f"{explanation}\n{next_step}", used, facts)
    return list(dict.fromkeys(map(one_line, problems))) or Draft(
        cause, used, explanation, next_step, confidence
    )


def _ungrounded(prose: str, used: list[Fact], facts: Facts) -> list[str]:
    prose = unicodedata.normalize("NFKC", prose)
    problems = [
        f"it mentions {each}, which it does not cite"
        for each in re.findall(r"\bF\d+\b", prose)
        if each not in {fact.id for fact in used}
    ]
    for fact in used:
        prose = prose.replace(unicodedata.normalize("NFKC", fact.text).removesuffix("."), "_")
    prose = re.sub(r"\bF\d+\b|(?<!\S)\(?[1-3]\)|\be2e\b|\b[45]xx\b", "_", prose)
    prose = without_references(prose, facts, problems)
    stated = [
        part
        for fact in used
        for figure in figures_in(fact_prose(fact.text))
        for part in parts_of(figure)
    ]
    for figure in figures_in(prose):
        if not is_stated(figure, stated):
            problems.append(
                f'the figure "{figure.words}" is not in the cited facts with that meaning'
            )
    return [*problems, *wrong_places(prose, facts)]
