"""Whether the facts state a figure with the meaning that a draft gives it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from flaketui.advice.facts import Fact, Facts
from flaketui.advice.figures import OVERALL, Figure, figures_in
from flaketui.advice.language import BROWSERS, peers
from flaketui.advice.numerals import with_digits
from flaketui.advice.references import fact_prose

_COUNTED = ("result", "test", "other test", "commit", "tries in one run")


@dataclass(frozen=True)
class Grounds:
    facts: Facts
    cited: list[Fact]
    places_named: set[str]
    """Anywhere in the draft."""

    def state(self, claim: Figure) -> bool:
        if claim.flaked and claim.sense == "bad" and self.facts.flakes == "none":
            return claim.value == 0
        if claim.noun in ("browser", "engine"):
            counts = {len(each & BROWSERS) for each in (self.facts.ran_on, self.facts.failed_on)}
            return claim.value in counts
        # "Always" and "most" quote no number, so they need to be true but not to be cited.
        sources = self.facts.listed if claim.kind in ("always", "most") else self.cited
        stated = [figure for fact in sources for figure in self._stated_by(fact)]
        apiece = [replace(claim, places=frozenset({name})) for name in claim.places]
        return self._among(claim, stated) or (
            len(apiece) > 1 and all(self._among(each, stated) for each in apiece)
        )

    def _stated_by(self, fact: Fact) -> Iterator[Figure]:
        for figure in figures_in(with_digits(fact_prose(fact.text))):
            yield figure
            yield from _implied(figure)
            # What did not flake may have failed outright.
            rest_passed = not figure.flaked or self.facts.flakes == "all"
            if figure.sense == "bad" and figure.kind in ("ratio", "percent") and rest_passed:
                rest = (figure.whole or 100) - figure.value
                passed = replace(figure, value=rest, sense="good", derived=True)
                yield passed
                yield from _implied(passed)

    def _among(self, claim: Figure, stated: list[Figure]) -> bool:
        if any(_agrees(claim, fact) and self._same_place(claim, fact) for fact in stated):
            return True
        if claim.kind != "ratio" or not claim.whole:
            return False
        part, whole, share = _implied(claim)
        if claim.value == 1 and claim.whole <= 20 and self._among(share, stated):
            return True  # "One in four" is a way to say 25%.
        # Two figures that are stated apart may be set side by side: 7 retries in 40 runs.
        singles = [fact for fact in stated if not fact.derived and not fact.streak]
        return (
            claim.value < claim.whole
            and self._among(replace(part, sense=part.sense or "bad"), singles)
            and self._among(whole, stated)
        )

    def _same_place(self, claim: Figure, fact: Figure) -> bool:
        if claim.places == fact.places:
            return True
        if fact.places:
            alone = peers(fact.places, self.facts.ran_on) <= fact.places
            if not claim.places or claim.places == OVERALL:
                return alone or (not claim.places and fact.places <= self.places_named)
            return alone and claim.loosely_placed
        if claim.places in (frozenset(), OVERALL) or claim.loosely_placed:
            return True
        # A rate of the whole is a place's rate only if the test ran nowhere else.
        is_rate = claim.kind in ("ratio", "percent", "always", "most") and not fact.side
        everywhere = is_rate or fact.sense == "total" or (fact.derived and fact.sense == "good")
        if everywhere:
            return peers(claim.places, self.facts.ran_on) <= claim.places
        if claim.kind == "count" and fact.sense == "bad" and not fact.streak:
            return peers(claim.places, self.facts.failed_on) <= claim.places
        return True


def _implied(figure: Figure) -> list[Figure]:
    """10 of 40 also states 10 bad results, 40 results in all, and 25%."""
    figure = replace(figure, derived=True)
    if figure.noun == "other test":
        return [replace(figure, noun="test", value=figure.value + this) for this in (0, 1)]
    if figure.kind != "ratio" or not figure.whole:
        return []
    count = replace(figure, kind="count", whole=None, noun=figure.noun or "result")
    share = replace(count, kind="percent", value=100 * figure.value / figure.whole, noun=None)
    return [count, replace(count, value=figure.whole, sense="total"), share]


def _agrees(claim: Figure, fact: Figure) -> bool:
    if claim.kind == "count" and not claim.noun and fact.noun == "port":
        return claim.value == fact.value
    if claim.kind == "always" and fact.streak:
        return claim.sense == fact.sense == "bad" and claim.side != "before"
    if claim.whole != fact.whole or not _same_value(claim, fact):
        return False
    if claim.sense and fact.sense and claim.sense != fact.sense:
        return False
    if fact.derived and fact.sense == "good" and claim.sense != "good":
        return False
    # A clean place's results are all in a row; no other total is.
    if claim.streak and not fact.streak and not (fact.sense == "good" and _is_spotless(fact)):
        return False
    return _same_side(claim, fact) and _same_noun(claim, fact)


def _is_spotless(fact: Figure) -> bool:
    return fact.words.startswith("0 of ")


def _same_value(claim: Figure, fact: Figure) -> bool:
    if claim.kind in ("always", "most"):
        enough = fact.value == 100 if claim.kind == "always" else fact.value > 50
        return fact.kind == "percent" and enough
    if claim.kind != fact.kind:
        return False
    if claim.kind == "percent":  # 27.5% may be said as 27% or 28%
        rounded = claim.value.is_integer() and claim.value % 100
        return abs(claim.value - fact.value) <= (0.5 if rounded else 0.051)
    return abs(claim.value - fact.value) < 1e-6


def _same_side(claim: Figure, fact: Figure) -> bool:
    if claim.side and fact.side:
        return claim.side == fact.side
    if claim.side in ("expected", "received"):
        return fact.noun != "result"
    # A rate that has since changed is not the rate.
    return fact.side != "before" or bool(re.search(r"\b(?:was|were|had)\b", claim.before))


def _same_noun(claim: Figure, fact: Figure) -> bool:
    if claim.kind == "duration":
        return not claim.noun or not fact.noun or claim.noun == fact.noun
    if claim.kind not in ("count", "ratio"):
        return claim.noun == fact.noun
    if fact.side and claim.side:
        return True
    if fact.noun is None:
        # A bare number in a fact, such as a status, may be followed by any word in a draft.
        is_status = claim.value >= 400 and claim.sense == "bad"
        return claim.noun not in _COUNTED or is_status or fact.sense == claim.sense == "needed"
    return claim.noun in (None, fact.noun)
