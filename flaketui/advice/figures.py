"""The figures in a sentence, each with what it means. Facts and drafts are read the same way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from flaketui.advice.language import CLAUSE_BREAK, Sense, places_in, sense_at, with_digits

Kind = Literal["count", "ratio", "percent", "duration", "named", "multiple"]

_NUMBER = r"(?<![\w.])\d+(?:\.\d+)?"
_FILLER = (
    r"(?:(?:the|its|their|these|those|all|last|past|latest|recent|earlier|total|a total of) )*"
)
_ADJECTIVES = {
    "flaky", "failed", "failing", "clean", "passing", "green", "red", "recent", "consecutive", "separate",
    "different", "other", "ci", "total", "more", "earlier", "recorded", "observed", "suspect", "distinct",
    "straight", "additional", "further", "successful", "nightly", "brief", "such", "possible", "candidate",
}  # fmt: skip
_NOT_NOUNS = re.compile(
    r"(?:in|on|of|to|and|or|but|for|with|since|before|after|so|which|that|when|while|was|were|is|are|had|has|have|"
    r"it|the|a|an|as|at|by|from|under|across|over|out|there|overall|then|because|yet|\w+ed|\w+ly)$"
)
_RESULTS = {
    "result",
    "run",
    "build",
    "execution",
    "attempt",
    "job",
    "time",
    "occasion",
    "case",
    "try",
    "trie",
}
_EVENTS: dict[str, Sense] = {
    "flake": "bad", "failure": "bad", "fail": "bad", "retry": "bad", "retrie": "bad", "timeout": "bad",
    "error": "bad", "occurrence": "bad", "passe": "good", "pass": "good", "successe": "good",
}  # fmt: skip
_UNITS = {
    "ms": 1, "millisecond": 1, "s": 1000, "sec": 1000, "second": 1000, "m": 60_000, "min": 60_000,
    "minute": 60_000, "h": 3_600_000, "hr": 3_600_000, "hour": 3_600_000, "day": 86_400_000,
    "week": 604_800_000, "month": 2_592_000_000,
}  # fmt: skip
_NAMING = re.compile(
    r"(?:(#)|\b(pr|pull request|issue|ticket|line|port|version|v|build|run|shard|worker)(?: number| no\.?)? #?)$"
)
_FIGURE = re.compile(
    rf"(?P<part>{_NUMBER})(?:(?P<between>(?: [a-z]+){{0,3}}?,? (?:out of|of|in|across|over|among) {_FILLER}| ?/ ?)"
    rf"(?P<whole>{_NUMBER})(?![\d.]*\d| ?%| ?(?:{'|'.join(_UNITS)})s?\b)"
    r"|(?P<percent> ?(?:%|per ?cent\b))"
    rf"|[ -]?(?P<unit>{'|'.join(_UNITS)})s?\b"
    r"|(?P<multiple> ?[x×]\b(?= (?:as|more|less|higher|slower))|[ -]?fold\b| times (?:as|more|less|higher|lower|slower|faster|the)\b))?"
)


@dataclass(frozen=True, slots=True)
class Figure:
    kind: Kind
    value: float
    whole: float | None = None
    noun: str | None = None
    sense: Sense | None = None
    places: frozenset[str] = frozenset()
    era: Literal["before", "after"] | None = None
    words: str = field(default="", compare=False)


def figures_in(text: str) -> Iterator[Figure]:
    for clause in CLAUSE_BREAK.split(with_digits(text)):
        previous: Figure | None = None
        for match in _FIGURE.finditer(clause):
            figure = _read(clause, match)
            if (
                figure.kind == "percent"
                and previous
                and re.search(r"(?:\(|, or |, )(?:about |roughly |an? )?$", clause[: match.start()])
            ):
                figure = replace(
                    figure, sense=previous.sense, places=previous.places
                )  # it restates the ratio
            yield (previous := figure)


def _read(clause: str, match: re.Match[str]) -> Figure:
    before, after = clause[: match.start()], clause[match.end() :]
    value, words = float(match["part"]), match[0].strip()
    places = _place_of(before, after)
    if match["multiple"]:
        return Figure("multiple", value, words=words)
    if match["unit"]:
        return Figure("duration", value * _UNITS[match["unit"]], words=words)
    if match["percent"]:
        if re.match(r" (?:confiden|sure|certain)", after):
            return Figure("percent", value, noun="confidence", words=words)
        noun = (
            _noun(after.removeprefix(" of").replace(" the ", " ").replace(" all ", " "))[0]
            if after.startswith(" of ")
            else None
        )
        sense = sense_at(clause, match.start(), match.end())
        return Figure(
            "percent",
            value,
            None,
            noun if noun in ("test", "commit") else None,
            sense,
            places,
            _era(before, after),
            words,
        )
    noun, said, shown = _noun(after)
    if match["whole"]:
        sense = _noun(match["between"])[1] or sense_at(
            clause, match.start(), match.end() + len(shown)
        )
        return Figure(
            "ratio", value, float(match["whole"]), noun, sense, places, words=words + shown
        )
    naming = _NAMING.search(before)
    if naming and (naming[1] or not noun):
        name = (
            "#"
            if naming[1] or naming[2] in ("pr", "pull request", "issue", "ticket")
            else naming[2]
        )
        return Figure("named", value, noun=name, words=f"{naming[0]}{words}")
    if re.search(rf"\b(?:of|across|over|among|ran|executed) {_FILLER}$", before) and not said:
        said = "total"
    sense = said or sense_at(clause, match.start(), match.end() + len(shown))
    if noun not in ("result", None):
        sense = None
    return Figure("count", value, None, noun, sense, places, words=words + shown)


def _noun(after: str) -> tuple[str | None, Sense | None, str]:
    """What is counted, what the words themselves say of it, and those words."""
    words = re.match(r"(?:[ -][a-z]+){0,4}", after)
    listed = re.findall("[a-z]+", words[0]) if words else []
    sense: Sense | None = None
    for index, word in enumerate(listed):
        stem = word if word == "pass" else word.removesuffix("s")
        shown = " " + " ".join(listed[: index + 1])
        following = listed[index + 1].removesuffix("s") if index + 1 < len(listed) else ""
        if (
            word in _ADJECTIVES
            or places_in(word)
            or (stem == "test" and (following in _RESULTS or following in _EVENTS))
        ):
            sense = {
                "flaky": "bad",
                "failed": "bad",
                "failing": "bad",
                "red": "bad",
                "clean": "good",
                "passing": "good",
                "green": "good",
            }.get(word, sense)  # type: ignore[assignment]
        elif stem in _EVENTS:
            retried = re.match(r" (?:on|after) (?:a )?retr", after[len(shown) :])
            return "result", "bad" if retried else _EVENTS[stem], shown
        elif stem in _RESULTS:
            return "result", sense, shown
        else:
            return (None, sense, "") if _NOT_NOUNS.match(word) else (stem, sense, shown)
    return None, sense, ""


def _place_of(before: str, after: str) -> frozenset[str]:
    """The browser or system that a figure is said of: the one right after it, else the last before."""
    own = re.split(r"\d|,| and | versus | vs| against | compared", re.sub(r"\([^)]*\)", "", after))[
        0
    ]
    if re.match(r"(?: [a-z-]+){0,3}? +(?:on|in|under|for|with) +\w+|^ \w+", own) and (
        named := places_in(" ".join(own.split()[:5]))
    ):
        return frozenset(named[:1])
    return frozenset(places_in(re.split(r"\d(?! [a-z]+ \()", before)[-1])[-1:])


def _era(before: str, after: str) -> Literal["before", "after"] | None:
    if re.search(r"\bfrom (?:about |roughly |around |an? )?$", before) or re.match(
        r" (?:before|earlier|previously)|\s*(?:→|->)", after
    ):
        return "before"
    if re.search(r"(?:\bto|→|->|\bnow) ?(?:about |roughly |around |an? )?$", before) or re.match(
        r" (?:after|afterwards|now)\b", after
    ):
        return "after"
    return None


def parts_of(figure: Figure) -> list[Figure]:
    """10 of 40 also states 10 bad results, 40 results in all, and 25%."""
    if figure.kind != "ratio" or not figure.whole:
        return [figure]
    count = replace(figure, kind="count", whole=None, noun=figure.noun or "result")
    share = replace(
        figure, kind="percent", value=100 * figure.value / figure.whole, whole=None, noun=None
    )
    return [figure, count, replace(count, value=figure.whole, sense="total"), share]


def is_stated(claim: Figure, facts: list[Figure]) -> bool:
    if claim.kind == "ratio" and claim.value == 1 and claim.whole and claim.whole <= 20:
        # "One in four" is a way to say 25%.
        as_share = replace(claim, kind="percent", value=100 / claim.whole, whole=None, noun=None)
        if any(_agrees(as_share, fact) for fact in facts):
            return True
    if claim.kind == "ratio" and claim.whole and not any(_agrees(claim, fact) for fact in facts):
        # Two figures that are stated apart may be set side by side: 7 retries in 40 runs.
        _, part, whole, _ = parts_of(claim)
        apart = [fact for fact in facts if fact.places == claim.places or not fact.places]
        singles = [fact for fact in apart if fact.words and " of " not in fact.words]
        return (
            claim.value < claim.whole
            and any(_agrees(part, fact) for fact in singles)
            and any(_agrees(whole, fact) for fact in apart if not fact.places)
        )
    return any(_agrees(claim, fact) for fact in facts)


def _agrees(claim: Figure, fact: Figure) -> bool:
    if claim.kind != fact.kind or claim.whole != fact.whole or not _same_value(claim, fact):
        return False
    if claim.kind in ("named", "percent"):
        nouns_fit = claim.noun == fact.noun
    else:
        # A bare number in a fact, such as a status, may be followed by any word in a draft.
        bare = fact.noun is None and (
            claim.noun not in ("result", "test", "commit")
            or fact.sense == "good"
            or (claim.value >= 400 and claim.sense == "bad")
        )
        nouns_fit = claim.noun in (None, fact.noun) or bare
    senses_fit = claim.sense is None or fact.sense is None or claim.sense == fact.sense
    eras_fit = claim.era is None or fact.era is None or claim.era == fact.era
    places_fit = not claim.places or not fact.places or claim.places == fact.places
    return nouns_fit and senses_fit and eras_fit and places_fit


def _same_value(claim: Figure, fact: Figure) -> bool:
    if claim.kind == "percent":  # 27.5% may be said as 27% or 28%
        return abs(claim.value - fact.value) <= (
            0.5 if claim.value.is_integer() and claim.value % 100 else 0.051
        )
    return abs(claim.value - fact.value) < 1e-6
