"""A model's answer: a cause, the facts that it cites, a hypothesis and a next step."""

import json
from dataclasses import dataclass

from flaketui.advice.facts import Fact, Facts
from flaketui.text import one_line

FIELDS = ("cause", "facts", "explanation", "next_step")
MAX_PROSE = 1200
RULES = """\
A draft is a JSON object. "cause" is one of the causes given. "facts" lists the ids that you rely \
on, and at least one of them must be listed under your cause. "explanation" is your hypothesis of \
the mechanism, in a plain English sentence or two. "next_step" is a sentence that tells an \
engineer what to do.
The reader sees the cited facts beside your words, so never restate them. Your words must hold no \
digit, no number or quantity word (such as one, once, half, all, only, most, more, often, never, \
rate), no date, commit, file, path, link, @mention or code, and no name of a browser or system. \
Point to a cited fact instead: "the browser in F3", "the commit in F5". Quotation marks are only \
for an error or locator copied exactly from a cited fact."""


@dataclass(frozen=True, slots=True)
class Draft:
    cause: str
    facts: list[Fact]
    explanation: str
    next_step: str

    @property
    def confidence(self) -> float | None:
        """The highest confidence among the cited triage rules for this cause, never the model's."""
        rated = (fact.confidence for fact in self.facts if self.cause in fact.supports)
        return max(filter(None, rated), default=None)

    def public(self) -> dict[str, object]:
        return {
            "cause": self.cause,
            "confidence": self.confidence,
            "facts": [{"id": fact.id, "text": fact.text} for fact in self.facts],
            "explanation": self.explanation,
            "next_step": self.next_step,
        }


def schema(facts: Facts) -> dict[str, object]:
    """A draft's JSON schema. It sets no length limits, because some servers reject those."""
    ids = {"type": "string", "enum": [fact.id for fact in facts.listed]}
    return {
        "type": "object",
        "properties": {
            "cause": {"type": "string", "enum": list(facts.causes)},
            "facts": {"type": "array", "items": ids},
            "explanation": {"type": "string"},
            "next_step": {"type": "string"},
        },
        "required": list(FIELDS),
        "additionalProperties": False,
    }


def read_draft(text: str | bytes, facts: Facts) -> Draft:
    """Raises ValueError, with the reason, unless the text has a draft's shape."""
    try:
        given = json.loads(text)
        cause, cited, explanation, next_step = (given[name] for name in FIELDS)
        texts = (cause, explanation, next_step, *cited)
        if not isinstance(cited, list) or not all(isinstance(each, str) for each in texts):
            raise TypeError
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ValueError(
            "it is not a JSON object with cause, facts (a list of ids), explanation and next_step"
        ) from None
    if len(explanation) + len(next_step) > MAX_PROSE:
        raise ValueError(f"its explanation and next step are over {MAX_PROSE} characters together")
    by_id = {fact.id: fact for fact in facts.listed}
    if unknown := [one_line(each[:20]) for each in cited if each not in by_id]:
        raise ValueError(f"it cites {unknown[0]}, which is not a fact")
    used = [by_id[each] for each in dict.fromkeys(cited)]
    return Draft(cause, used, one_line(explanation), one_line(next_step))
