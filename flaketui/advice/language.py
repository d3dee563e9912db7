"""The little English that the gate reads: clauses, good and bad news, and names of places."""

import re
from typing import Literal

Sense = Literal["bad", "good", "total", "needed"]

SENTENCE_BREAK = re.compile(r"(?<!\bvs)(?<!e\.g)(?<!i\.e)[.!?;](?:\s+|$)|\n")
CLAUSE_BREAK = re.compile(
    rf"{SENTENCE_BREAK.pattern}|,? (?:but|while|whereas|although|though|yet) "
)

# A retry that passes is a flake, so it is bad news.
BAD = (
    r"(?:pass|succe|clear|recover|green)\w* (?:only )?(?:on|after|upon|when|with) "
    r"(?:an? |the |being |every |each )?(?:retr|re-?run|second)\w*"
    r"|(?:retr(?:y|ies)|second (?:attempt|try))(?: \w+)? (?:pass|succe)\w*"
    r"|flak\w+|fail\w*|red\b|brok\w+|break\w*|error\w*|tim(?:ed|es|ing)[ -]out|timeouts?\b"
    r"|retr(?:y|ies|ied)\b|struck|crash\w*|affect\w*|blam\w+|problem\w*|issue\w*|bug\w*"
    r"|unstable|unreliabl\w+|trouble\w*|regress\w+"
)
GOOD = (
    r"pass(?:e[sd]|ing)?\b|clean\w*|green\b|succe\w+|fine\b|stable\b|healthy\b|reliabl[ey]\b"
    r"|unaffected|works\b|recovered|solid\b|immune|(?:flake|failure|error)-free|free of \w+"
    r"|spotless|flawless\w*|smooth\w*|behaves\b|unscathed|untouched|spared"
)
NEGATION = r"(?:\b(?:not(?! only| just)|never|no|none|nothing|without|neither|nor|cannot)\b|n't)"
_NEWS = re.compile(rf"(?<![\w-])(?:(?P<bad>(?:{BAD})(?!\w*-free))|(?P<good>{GOOD}))")
_NEGATED = re.compile(rf"{NEGATION}(?: (?!and\b|fail|flak)[\w'%]+){{0,3}}? ?$")

BROWSERS = frozenset({"chromium", "firefox", "webkit"})
_PLACES = {
    "chromium": r"chromium|chrome|microsoft edge|(?<=\b[oi]n )edge(?! case)",
    "firefox": r"firefox|gecko",
    "webkit": r"webkit|safari",
    "linux": r"linux|ubuntu|debian",
    "macos": r"macos|mac ?os|os ?x|darwin|macs?",
    "windows": r"(?<!time )(?<!timing )(?<!popup )(?<!browser )(?<!\d )windows|win32",
    "android": r"android",
    "ios": r"ios|iphone|ipad",
}
PLACE = re.compile("|".join(rf"\b(?P<{name}>{pattern})\b" for name, pattern in _PLACES.items()))
_ANY_PLACE = rf"\b(?:{'|'.join(_PLACES.values())})\b"
# A list shares its verb and its figure: "chromium and firefox are fine".
PLACE_LIST = re.compile(
    rf"{_ANY_PLACE}(?:(?:(?:, {_ANY_PLACE})+,?)? (?:and|or|nor|as well as) {_ANY_PLACE}"
    rf"(?! \(\d)|/{_ANY_PLACE})*"
)
_LINKED = re.compile(
    r"(?: (?:of|the|its|is|are|was|were|has|have|had|been|does|do|did|not|never|\w+n't|no|\w+ly"
    rf"|also|always|all|runs?|results?|shows?|stays?|remains?|it|turned|a|on|{_ANY_PLACE}))* ?"
)


def places_in(text: str) -> list[str]:
    return [match.lastgroup or "" for match in PLACE.finditer(text)]


def peers(names: frozenset[str], among: set[str]) -> set[str]:
    """The browsers for a browser, and the systems for a system."""
    return {each for each in among if (each in BROWSERS) == bool(names & BROWSERS)}


def news_at(clause: str, start: int, end: int) -> tuple[Sense | None, str]:
    """Whether the words around a span report failing or passing, and the words that do."""
    gap = _LINKED.match(clause, end)
    news = _NEWS.match(clause, gap.end() if gap else end)
    if news is None:
        earlier = list(_NEWS.finditer(clause, 0, start))
        news = earlier[-1] if earlier else None
    if news is None:
        return None, ""
    negated = bool(_NEGATED.search(clause, 0, news.start()))
    if re.fullmatch(r" (?:did|does|do)(?: not|n't)", clause[end:]):
        negated = not negated  # "30 passed, and 10 did not."
    return "good" if bool(news["good"]) != negated else "bad", news[0]
