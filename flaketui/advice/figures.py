"""The figures in a sentence, each with what it means. Facts and drafts are read the same way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from flaketui.advice.language import BROWSERS, CLAUSE_BREAK, PLACE_LIST, Sense, news_at, places_in
from flaketui.advice.nouns import noun_of

Kind = Literal["count", "ratio", "percent", "duration", "named", "multiple", "always", "most"]
Side = Literal["before", "after", "expected", "received"]
OVERALL = frozenset({"overall"})

_NUMBER = r"(?<![\w.])\d+(?:\.\d+)?"
_FILLER = (
    r"(?:(?:the|its|their|these|those|all|last|past|latest|recent|earlier|total|a total of) )*"
)
_ABOUT = r"(?:about |roughly |around |an? )?$"
_UNITS = {
    "ms": 1, "millisecond": 1, "s": 1000, "sec": 1000, "second": 1000, "m": 60_000, "min": 60_000,
    "minute": 60_000, "h": 3_600_000, "hr": 3_600_000, "hour": 3_600_000, "day": 86_400_000,
    "week": 604_800_000, "month": 2_592_000_000,
}  # fmt: skip
_UNIT = "|".join(_UNITS)
_RUN = r"(?:\w+ )?(?:run|time|build|result)"
_VERB = r"(?:fail|flak|pass)(?:e?s|ed|ing)?\b"
_FIGURE = re.compile(
    rf"(?P<part>{_NUMBER})(?:"
    rf"(?P<between>(?: (?!and\b|instead|(?:{_UNIT})s?\b)[a-z]+){{0,3}}?,? "
    rf"(?:out of|of|in|across|over|among) {_FILLER}"
    rf"(?:\w+'s )?| ?/ ?)(?P<whole>{_NUMBER})(?![\d.]*\d| ?%| ?(?:{_UNIT})s?\b)"
    r"|(?P<percent> ?(?:%|per ?cent\b))"
    rf"|[ -]?(?P<unit>{_UNIT})s?\b"
    r"|(?P<multiple> ?[x×](?= (?:as|more|less|higher|slower))|[ -]?fold\b"
    r"| times (?:as(?! well| it| the)|more|less|higher|lower|slower|faster|the(?= \w* ?rate))\b))?"
    rf"|\b(?P<always>always(?= {_VERB})|(?:every|each) {_RUN}\b(?! (?:it|the|that|an?|with)\b))"
    rf"|\b(?P<most>usually(?= {_VERB})|(?:most|majority)(?: of)?(?: the| its)?"
    rf" (?!recent){_RUN}s?\b)"
)
_NAMING = re.compile(
    r"(?:(#|\b(?:pr|pull request|issue|ticket))|\b(line|port|version|release|build|run|shard"
    r"|worker))(?: number| no\.?)? ?#?$"
)
_STREAK = re.compile(
    r"(?: [a-z]+){0,3}? (?:in a row|consecutive\w*|straight|running|in succession)"
)
_FLAKE = re.compile(r"flak|pass.* retr|retr.* pass")
_PER_RUN = re.compile(r" (?:retries|attempts|tries) (?:to (?:pass|succeed|go)|before|each|per)\b")
_WASTE = re.compile(r"\b(?:(wast\w+|cost\w*|lost|burn\w+|ci time)|time[sd]?[ -]?out\w*|limit)\b")
_SIDES: tuple[tuple[Side, str, str], ...] = (
    (
        "expected",
        r"\b(?:expect\w*|want\w*|should (?:be|have|\w+)|instead of|rather than)"
        r"(?: to \w+| a \w+ of| value(?: of| is| was)?| the)?:? $",
        r"(?: \w+)? (?:(?:was|were|is|are) expected|(?:that )?(?:it|the test) expect)",
    ),
    (
        "received",
        r"\b(?:got|gets?|receiv\w+|return\w*|yield\w*|found|finds|shows|saw|actual"
        r"|list(?:s|ed)|display\w*|produc(?:es|ed)|contains)"
        r"(?: only| just| back| a \w+ of| value(?: of| is| was)?)?:? $",
        r"(?: \w+)? (?:instead of|rather than|(?:was|were|is|are) (?:received|returned|found))",
    ),
)
_OWN_WORDS_END = re.compile(
    r"\d|[,:)]| (?:and|versus|vs|against|compared|unlike|than|not|never|none|so|because|which)\b"
)


@dataclass(frozen=True, slots=True)
class Figure:
    kind: Kind
    value: float
    whole: float | None = None
    noun: str | None = None
    sense: Sense | None = None
    side: Side | None = None
    places: frozenset[str] = frozenset()
    loosely_placed: bool = False
    """The place comes earlier in the sentence, and the figure may not be said of it."""
    streak: bool = False
    flaked: bool = False
    derived: bool = False
    words: str = ""
    before: str = ""
    after: str = ""
    """The rest of its clause."""


def figures_in(text: str) -> Iterator[Figure]:
    """The text has been through `with_digits`."""
    for clause in CLAUSE_BREAK.split(text):
        previous: Figure | None = None
        for match in _FIGURE.finditer(clause):
            figure = _read(clause, match)
            if figure is None:
                continue
            if (
                figure.kind in ("percent", "ratio")
                and previous
                and previous.kind in ("percent", "ratio", "count")
                and re.fullmatch(rf"[^,(]*(?:\(|, or |, ){_ABOUT}", _gap(previous, figure))
                and re.match(r"[),]|$", figure.after)
            ):
                # It restates the figure before it.
                sense = previous.sense if previous.sense != "total" else figure.sense
                figure = replace(figure, sense=sense)
                if previous.places and not previous.loosely_placed:
                    figure = replace(figure, places=figure.places or previous.places)
            yield (previous := figure)


def _gap(first: Figure, second: Figure) -> str:
    return first.after.removesuffix(second.after)[: -len(second.words) or None]


def _read(clause: str, match: re.Match[str]) -> Figure | None:
    before, after = clause[: match.start()], clause[match.end() :]
    noun, said, shown = noun_of(after) if match.lastgroup in ("part", "whole") else (None, None, "")
    sense, news = news_at(clause, match.start(), match.end() + len(shown))
    if sense == "good" and re.search(r"(?:\(|[:,] |with )0$", before + (match["part"] or "")):
        sense = None  # "Clean (0 of 40)" counts the failures.
    places, loosely = _place_of(before, f" {match[0]}{after}" if not match["part"] else after)
    figure = Figure(
        "count",
        float(match["part"] or 100),
        noun=noun,
        sense=said or sense,
        places=places,
        loosely_placed=loosely,
        flaked=bool(_FLAKE.search(shown if said else news)) and " or flak" not in clause,
        words=match[0] + shown,
        before=before,
        after=after[len(shown) :],
    )
    if not match["part"]:
        return _share_in_words(figure, "always" if match["always"] else "most", news)
    if match["multiple"]:
        return replace(figure, kind="multiple")
    if match["unit"]:
        value = figure.value * _UNITS[match["unit"]]
        return replace(figure, kind="duration", value=value, noun=_spent_on(figure), sense=None)
    if match["percent"]:
        return _percent(figure)
    if match["whole"]:
        if figure.value == float(match["whole"]) and said == "bad":
            return figure
        if figure.value == 1 and noun in ("test", "commit", "browser", "engine"):
            return replace(figure, value=float(match["whole"]), sense=None)  # one of three tests
        sense = noun_of(match["between"])[1] or sense
        return replace(figure, kind="ratio", whole=float(match["whole"]), sense=sense)
    return None if noun == "idea" else _count(figure, said, after)


def _share_in_words(figure: Figure, kind: Kind, news: str) -> Figure | None:
    """It is a rate only beside a plain verb: "a retry passes every time" gives none."""
    before, after = figure.before, figure.after
    beside = re.search(
        rf"\b{_VERB}(?: (?:on|in) \w+| \w+ly)?(?: on| in)?(?: the| almost| nearly)? $", before
    ) or re.match(rf"(?: has| have)? {_VERB}", after)
    how = re.match(r"(?: \w+)?(?: with| at| because| when| (?:\w+ )?the same)\b", after)
    if (
        not beside
        or how
        or not re.fullmatch(_VERB, news)
        or re.search(r"\bretr|n't|\bnot ", before)
    ):
        return None
    return replace(figure, kind=kind, side=_era(before, after))


def _percent(figure: Figure) -> Figure:
    before, after = figure.before, figure.after
    figure = replace(figure, kind="percent")
    if re.match(r" (?:confiden|sure|certain)", after) or re.search(r"confidence \w+ $", before):
        return replace(figure, noun="confidence", sense=None)
    noun = noun_of(re.sub(r"^ of(?: the| all)*", "", after))[0] if after[:4] == " of " else None
    noun = noun if noun in ("test", "commit", "user") else None
    return replace(figure, noun=noun, side=_era(before, after))


def _count(figure: Figure, said: Sense | None, after: str) -> Figure:
    before, noun, sense = figure.before, figure.noun, figure.sense
    naming = _NAMING.search(before)
    if naming and (naming[1] or naming[2] in ("port", "line") or not noun):
        name = "#" if naming[1] else naming[2]
        return replace(figure, kind="named", noun=name, sense=None, words=naming[0] + figure.words)
    if _PER_RUN.match(after) or re.search(
        r"\b(?:needs|takes|requires|pass\w* after)(?: up to)? [\d.]+ (?:retries|attempts|tries)",
        before + figure.words,
    ):
        return replace(figure, noun="tries in one run")
    if noun not in ("result", None) or not (said or re.search(r" (?:run|time)", figure.words)):
        for side, lead, tail in _SIDES:
            if re.search(lead, before) or re.match(tail, after):
                return replace(figure, side=side, sense=None)
    if noun not in ("result", None):
        return replace(figure, sense=None)
    more = re.match(r" (?:more|further|additional)\b", after) or before.endswith("another ")
    if (more and not re.search(r"(?:fail|flak)\w+ (?:another )?$", before) and said != "bad") or (
        said == "good" and re.search(r"\b(?:needs?|requires?) $", before)
    ):
        return replace(figure, sense="needed")
    if not said and re.search(
        rf"\b(?:(?<!streak )of|across|over|among|ran|executed) {_FILLER}$", before
    ):
        # "Over its last 6 runs" may be a streak as well as a total.
        return replace(figure, sense=None if re.search(r"(?:last|past) $", before) else "total")
    if not said and re.fullmatch(rf"\W*in {_FILLER}", before) and re.search(r"\d", after):
        return replace(figure, sense="total")
    latest = re.search(r"\b(?:last|past|latest) $", before) or " most recent" in figure.words
    streak = (
        _STREAK.match(after) or before.endswith("streak of ") or (latest and sense and not said)
    )
    return replace(figure, streak=bool(streak))


def _spent_on(figure: Figure) -> str | None:
    """Whether a duration is a limit, all the time wasted, or the time wasted by one flake."""
    at, clause = len(figure.before), f"{figure.before} {figure.after}"
    cue = min(
        _WASTE.finditer(clause),
        key=lambda each: max(each.start() - at, at - each.end()),
        default=None,
    )
    if re.search(r"\b(?:each|every) \w+ (?:wast|cost|tak|burn|add)[\w ]*$", figure.before) or (
        re.match(r"(?: of ci time)? (?:each|per|apiece|every)\b", figure.after)
    ):
        return "limit"
    return cue and ("waste" if cue[1] else "limit")


def _place_of(before: str, after: str) -> tuple[frozenset[str], bool]:
    """The places that a figure is said of: those right after it, else the last before it."""
    own = _OWN_WORDS_END.split(PLACE_LIST.sub(_hyphenated, re.sub(r" ?\([^)]*\)", "", after)))[0]
    if named := places_in(" ".join(own.split()[:8])):
        return frozenset(BROWSERS.intersection(named) or named), False
    earlier = list(PLACE_LIST.finditer(before))
    gap = before[earlier[-1].end() :] if earlier else before
    if re.search(r"\boverall\b", f"{re.split(r'[0-9]', gap)[-1]} {own}") or "of all " in own:
        return OVERALL, False
    if not earlier:
        return frozenset(), False
    last = earlier[-1]
    if len(earlier) > 1 and before[earlier[-2].end() : last.start()] in (" on ", " "):
        last = earlier[-2]
    opens = re.fullmatch(r"\W*(?:on|in|under|for) ", before[: last.start()])
    apart = re.search(r"[,:(—]|\b(?:and|so)\b", re.sub(r"^(?: ?[:(])", "", gap))
    return frozenset(places_in(f"on {last[0]}")), bool(
        apart and (not opens or re.search(r"\d", gap))
    )


def _hyphenated(match: re.Match[str]) -> str:
    return "-".join(places_in(f"on {match[0]}"))


def _era(before: str, after: str) -> Side | None:
    if re.search(rf"\bfrom {_ABOUT}", before) or re.match(r"\s*(?:→|->|to [\d.]+ ?%)", after):
        return "before"
    if re.search(rf"(?:(?<!up )\bto|→|->|\bnow) ?{_ABOUT}", before):
        return "after"
    for words in (re.split(r"\d|,| and ", after)[0], re.split(r"\d| and ", before)[-1]):
        if re.search(r"\b(?:before|until|earlier|previously|prior|used to)\b", words):
            return "before"
        if re.search(r"\b(?:after(?! a retr)|afterwards?|now|since)\b", words):
            return "after"
    return None
