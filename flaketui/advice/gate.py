"""The grounding gate. One problem rejects the whole draft."""

import json
import re
import unicodedata
from dataclasses import dataclass

from flaketui.advice.agreement import Grounds
from flaketui.advice.facts import Fact, Facts
from flaketui.advice.figures import figures_in
from flaketui.advice.language import places_in
from flaketui.advice.numerals import with_digits
from flaketui.advice.places import with_places_listed, wrong_places
from flaketui.advice.proposals import is_proposed
from flaketui.advice.references import without_references
from flaketui.text import one_line

MAX_PROSE = 1200
_WORD = re.compile(r"(?<![\w\\])[^\W\d_]{2,}\b")
_NO_FIGURE = re.compile(
    r"\bF\d+\b|\b[45]xx\b|(?:^|(?<=[.:;] ))(?:[Ss]tep )?[1-9][.:](?= [A-Za-z])"
    r"|(?:^|(?<=[.:;,] )|(?<=and )|(?<=then ))\(?[1-9]\)(?= \w)"
)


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
    if len(explanation) + len(next_step) > MAX_PROSE:
        return [f"its explanation and next step are over {MAX_PROSE} characters together"]
    if len(_WORD.findall(explanation)) < 2 or not _WORD.search(next_step):
        return ["its explanation and next step must each say something, in words"]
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
    problems += _ungrounded(explanation, next_step, used, facts)
    return list(dict.fromkeys(map(one_line, problems))) or Draft(
        cause, used, explanation, next_step, confidence
    )


def _ungrounded(explanation: str, next_step: str, used: list[Fact], facts: Facts) -> list[str]:
    problems: list[str] = []
    told, proposed = (_plain(each, used, facts, problems) for each in (explanation, next_step))
    grounds = Grounds(facts, used, set(places_in(f"{told} {proposed}")))
    claims = [*figures_in(told), *(each for each in figures_in(proposed) if not is_proposed(each))]
    return [
        *problems,
        *(
            f'the figure "{claim.words}" is not in the cited facts with that meaning'
            for claim in claims
            if not grounds.state(claim)
        ),
        *wrong_places(told, facts, proposing=False),
        *wrong_places(proposed, facts, proposing=True),
    ]


def _plain(prose: str, used: list[Fact], facts: Facts, problems: list[str]) -> str:
    """Checks what the prose names, and leaves its figures and places in one spelling."""
    prose = unicodedata.normalize("NFKC", prose)
    problems.extend(
        f"it mentions {each}, which it does not cite"
        for each in re.findall(r"\bF\d+\b", prose)
        if each not in {fact.id for fact in used}
    )
    for fact in used:
        copied = re.escape(unicodedata.normalize("NFKC", fact.text).removesuffix("."))
        prose = re.sub(rf"(?i)(?:^|(?<=[.:] )){copied}(?=\.(?!\d)|$)", "_", prose)
    prose = without_references(_NO_FIGURE.sub("_", prose), facts, problems)
    return with_places_listed(with_digits(prose), facts)
