"""Numbered facts, and the part of them that a model may be sent."""

import json
from dataclasses import dataclass, field, replace
from typing import Literal

from flaketui.model import Test
from flaketui.triage.failures import NEEDS_REVIEW

CAUSES = {
    "timing": "a race, or a wait that is too short",
    "environment": "something about one browser or system",
    "code_change": "a change made at a known time",
    "shared_cause": "something that several tests depend on",
    "flaky_infrastructure": "the network, a third party, the browser or the machine",
    "actual_bug": "the product is wrong",
    "ui_drift": "the page changed, and the test's locator or wording is stale",
    "test_defect": "the test's own code or data is wrong",
    NEEDS_REVIEW: "the facts do not say",
}
MAX_BYTES = 5500
"""Of the facts in one request. Ollama's default context is 4,096 tokens, and must also hold the
rules, a rejected draft with its reasons, and the second draft."""
_MAX_FACT_BYTES = 1000

Kind = Literal["history", "evidence", "hunt", "source"]


@dataclass(frozen=True, slots=True)
class Fact:
    id: str
    text: str
    """A call log, source or a diff has several lines."""
    supports: tuple[str, ...]
    confidence: float | None = None
    """The confidence of the triage rule that found this fact, if one did."""
    kind: Kind = "history"

    def public(self) -> dict[str, str]:
        return {"id": self.id, "text": self.text}

    @property
    def size(self) -> int:
        return len(json.dumps(self.public(), ensure_ascii=False).encode())


@dataclass
class Facts:
    subject: str
    listed: list[Fact] = field(default_factory=list)
    test: Test | None = None
    """What an experiment would run. An error group has no one test."""
    other_tests: list[Test] = field(default_factory=list)
    """Those that an experiment may name."""

    def add(
        self,
        text: str,
        *supports: str | None,
        confidence: float | None = None,
        kind: Kind = "history",
    ) -> None:
        causes = tuple(dict.fromkeys(filter(None, supports)))
        if len(encoded := text.encode()) > _MAX_FACT_BYTES:
            text = f"{encoded[:_MAX_FACT_BYTES].decode(errors='ignore')}…"
        self.listed.append(Fact(f"F{len(self.listed) + 1}", text, causes, confidence, kind))

    @property
    def causes(self) -> dict[str, list[str]]:
        ids = {
            cause: [fact.id for fact in self.listed if cause in fact.supports] for cause in CAUSES
        }
        return {cause: each for cause, each in ids.items() if each}

    @property
    def holds_source(self) -> bool:
        return any(each.kind == "source" for each in self.listed)

    def allowed(self, with_source: bool) -> "Facts":
        kept = [each for each in self.listed if with_source or each.kind != "source"]
        return replace(self, listed=kept)

    def to_send(self, with_source: bool) -> "Facts":
        """Within `MAX_BYTES`. Each fact keeps its id, so a draft can be checked against them all.

        The first to go are counts that point to no cause. Next is whichever kind of fact takes the
        most room, from its end, where the least telling ones are.
        """
        first, *rest = self.allowed(with_source).listed
        while rest and first.size + sum(each.size for each in rest) > MAX_BYTES:
            idle = [each for each in rest if each.kind == "history" and not each.supports]
            by_kind = ([each for each in rest if each.kind == one.kind] for one in rest)
            largest = max(by_kind, key=lambda facts: sum(each.size for each in facts))
            rest.remove(min(idle, key=lambda each: each.size) if idle else largest[-1])
        return replace(self, listed=[first, *rest])

    def public(self) -> dict[str, object]:
        return {"facts": [fact.public() for fact in self.listed], "causes": self.causes}
