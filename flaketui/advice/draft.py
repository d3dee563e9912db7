"""A model's answer: a cause, the facts that it cites, a hypothesis, a next step and perhaps
an experiment."""

import json
import re
from dataclasses import dataclass

import msgspec

from flaketui.advice import proposal
from flaketui.advice.fact import Fact, Facts
from flaketui.hunt.experiments import Experiment
from flaketui.text import one_line

FIELDS = ("cause", "facts", "explanation", "next_step")
MAX_PROSE = 1200
CITATION = re.compile(r"\bF\d+\b")
RULES = """\
A draft is a JSON object. "cause" is one of the causes given. "facts" lists the ids of all the \
facts that you use, and at least one of them must be listed under your cause. "explanation" is \
your hypothesis of the mechanism, in two or three plain sentences. "next_step" tells an engineer \
what to do, and may hold a short code snippet in backticks. "experiment" is null, or the one of \
the experiments given that would make the test fail if you are right, with one value in each field.
Every quotation, name from the code, path, figure, date, commit, link and browser must come from a \
fact that you list. Copy it exactly, and work out no figure of your own. You may also name the \
test runner's API. Never say that anything is confirmed, verified or fixed: a program decides \
that, by running your experiment."""


@dataclass(frozen=True, slots=True)
class Draft:
    cause: str
    facts: list[Fact]
    explanation: str
    next_step: str
    experiment: Experiment | None = None

    @property
    def confidence(self) -> float | None:
        """The highest confidence among the cited triage rules for this cause, never the model's."""
        rated = (fact.confidence for fact in self.facts if self.cause in fact.supports)
        return max(filter(None, rated), default=None)

    def public(self) -> dict[str, object]:
        return {
            "cause": self.cause,
            "confidence": self.confidence,
            "facts": [fact.public() for fact in self.facts],
            "explanation": self.explanation,
            "next_step": self.next_step,
            "experiment": msgspec.to_builtins(self.experiment),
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
            "experiment": proposal.schema(facts),
        },
        "required": [*FIELDS, "experiment"],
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
    cited += CITATION.findall(f"{explanation} {next_step}")
    if unknown := [one_line(each[:20]) for each in cited if each not in by_id]:
        raise ValueError(f"it cites {unknown[0]}, which is not a fact")
    used = [by_id[each] for each in dict.fromkeys(cited)]
    try:
        proposed = given.get("experiment")
        experiment = None if proposed is None else proposal.checked(proposed, facts)
    except ValueError as error:
        raise ValueError(f"its experiment cannot be run: {error}") from None
    return Draft(cause, used, _flowing(explanation), _flowing(next_step), experiment)


def _flowing(prose: str) -> str:
    """One line with single spaces, so that it cannot be laid out like flaketui's own lines."""
    unfenced = re.sub(r"```(?:\w+\n)?\s*(.*?)\s*```", r"`\1`", prose, flags=re.DOTALL)
    return " ".join(one_line(unfenced).split())
