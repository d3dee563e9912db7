"""What a draft says of a browser or a system. Naming one is fine; blaming a clean one is not."""

import re
from collections.abc import Iterator
from typing import Literal

from flaketui.advice.facts import Facts
from flaketui.advice.language import (
    BAD,
    BROWSERS,
    GOOD,
    NEGATION,
    PLACE_LIST,
    SENTENCE_BREAK,
    peers,
    places_in,
)

Stance = Literal["blamed", "cleared", "compared"]

_FAULT = (
    r"(?:not|never|\w+n't|cannot) (?:\w+ )?(?:render|load|read|click|visib|respon|finish|handl"
    r"|support|work|connect|find|wait)\w*|culprit|caus\w+|fault\w*|responsible|due to|specific\b"
    r"|slow\w*|late\b|lag\w*|delay\w*|drop\w*|hang\w*|stall\w*|refus\w+|quirk\w*|rac(?:e|es|y)\b"
    r"|happen\w*|occur\w*|reproduc\w+|seen|observed|suffer\w*|struggl\w+|intermittent\w*|worse"
)
_NEWS = re.compile(rf"\b(?:(?P<bad>(?:{BAD}|{_FAULT})(?!\w*-free))|(?P<good>{GOOD}))")
_PHRASE_BREAK = re.compile(
    r"[,:()—–]| - | (?=(?:and|but|while|whereas|although|though|yet|so|because|since|when|which"
    r"|where|unlike|than|versus|vs|against|except|compared|instead|rather|with no|with 0)\b)"
)
_COMPARING = re.compile(
    r"\b(?:unlike|except|than|versus|vs|against|compar\w+|contrast\w*|instead|opposed|relative"
    r"|between|baseline|rul\w+ out|whether|(?:see|check|test) if|differ\w* from|would)\b"
)
_FUNCTION_WORDS = re.compile(
    rf"{NEGATION}|\b(?:and|but|while|whereas|so|yet|on|in|under|for|with|also|too|as|well|at|all"
    r"|does|do|did|is|was|are|were|has|had|have|it|the|once|sometimes|occasionally|even|same)"
    r"(?:n't)?\b|\W"
)
# "Compare the chromium failures" takes it for granted that there are some.
_TAKEN_AS_FAILING = re.compile(
    r"\bthe (?:(?:failing|failed|flaky) @|@ (?:failures?|flakes?|bug)\b(?! rate))"
)
_LIKEWISE = re.compile(r"\b(?:also|too$|as well|likewise|behind|followed by|along with|lesser)")
_ZERO = re.compile(r"(?<![\d.])0(?:\.0)?(?![\d.])")
_SINGLING_OUT = re.compile(r"\b(?:fix|debug|investigat|focus|skip|quarantin|disabl)\w*")
_EVERYWHERE = re.compile(
    r"\b(?:every|each|all(?: of)?(?: the)?|both(?: of the)?|either|regardless of(?: the)?|across)"
    r" (?:(?P<browser>browser|engine)|operating system|os|platform)s?\b(?! except| but)"
)
_ONLY = re.compile(
    r"(?<!not )\b(?:only|solely|exclusively|(?:specific|limited|confined|unique|isolated) to)"
    r"(?: \w+)?(?: on| in)? @|@[- ](?:only|alone|specific)\b"
)
_ALL_CLEAR = re.compile(
    rf"{NEGATION} (?:\w+ )?(?:fail|flak|affect)|\b(?:unaffected|stable|clean|fine|reliabl[ey])\b"
    r"|\bnone\b|\bnever\W+(?:on|in) @"
)
_QUALIFIED = re.compile(
    r"\d|\b(?:since|before|until|now|recent|last|late|usual|most|other|always|every|consistent)"
)


def with_places_listed(text: str, facts: Facts) -> str:
    """Spells out "every browser" as those that the test ran on."""

    def listed(match: re.Match[str]) -> str:
        names = facts.ran_on & BROWSERS if match["browser"] else facts.ran_on - BROWSERS
        lead = "on " if match[0].startswith(("across", "regardless")) else ""
        return lead + " and ".join(sorted(names)) if names else match[0]

    return _EVERYWHERE.sub(listed, text)


def wrong_places(text: str, facts: Facts, *, proposing: bool) -> Iterator[str]:
    mentions = list(_mentions(text))
    accused = facts.failed_on & {
        name for names, phrase, _ in mentions for name in names if not re.search(GOOD, phrase)
    }
    for names, phrase, stance in mentions:
        if stance is None and proposing:
            stance = "blamed" if _SINGLING_OUT.search(phrase) else "compared"
        elif stance is None:
            # Beside a place that does fail it is a contrast. Alone, it is offered as the reason.
            stance = "compared" if peers(names, accused) else "blamed"
        for name in sorted(names - facts.failed_on):
            if name not in facts.ran_on and (stance == "blamed" or not proposing):
                yield f"it names {name}, where the test did not run"
            elif stance == "blamed":
                yield f"it blames {name}, where the test did not fail"
        if proposing or not names <= facts.failed_on:
            continue
        others = peers(names, facts.failed_on) - names
        listed = ", ".join(sorted(names))
        if stance == "blamed" and others and _ONLY.search(phrase):
            yield f"it says only {listed}, but the test also failed on {', '.join(sorted(others))}"
        elif stance == "cleared" and _ALL_CLEAR.search(phrase) and not _QUALIFIED.search(phrase):
            yield f"it clears {listed}, where the test did fail"


def _mentions(text: str) -> Iterator[tuple[frozenset[str], str, Stance | None]]:
    """Each list of places, its phrase with the list as "@", and what that says of them."""
    for sentence in SENTENCE_BREAK.split(text.replace("@", " ")):
        lists = iter(PLACE_LIST.findall(sentence))
        marked = PLACE_LIST.sub("@", sentence)
        marked = re.sub(r"^((?:on|in|under|for) @),|(@) ?[:(]|(@), (?:which|where)", _join, marked)
        # An aside parts a subject from its verb: "chromium, by contrast, never failed".
        marked = re.sub(r"^@, ([^,]+),([^@]+)$", r"@\2, \1", marked)
        earlier: Stance | None = None
        for phrase in _PHRASE_BREAK.split(marked):
            for mark in re.finditer("@", phrase):
                names = frozenset(places_in(f"on {next(lists)}"))
                yield names, phrase, _stance(phrase, mark.start(), earlier)
            earlier = _news(phrase, len(phrase)) or earlier


def _join(match: re.Match[str]) -> str:
    return f"{next(filter(None, match.groups()))} "


def _stance(phrase: str, at: int, earlier: Stance | None) -> Stance | None:
    if _ZERO.search(phrase):
        return "cleared"
    if _COMPARING.search(phrase, 0, at):
        taken = any(at in range(*each.span()) for each in _TAKEN_AS_FAILING.finditer(phrase))
        return "blamed" if taken else "compared"
    if said := _news(phrase, at):
        return said
    if _LIKEWISE.search(phrase) and not re.search(NEGATION, phrase):
        return earlier
    if _FUNCTION_WORDS.sub("", phrase):
        return None
    # "But not on chromium" borrows its verb from the phrase before.
    if re.search(NEGATION, phrase):
        return "blamed" if earlier == "cleared" and "none" not in phrase else "cleared"
    return None if re.match(r"\W*(?:but|while|whereas)", phrase) else earlier


def _news(phrase: str, at: int) -> Stance | None:
    found = list(_NEWS.finditer(phrase))
    if not found:
        return None
    news = min(found, key=lambda each: max(each.start() - at, at - each.end()))
    # In "fails reliably" the verb decides.
    news = next((each for each in found if abs(each.end() - news.start()) == 1), news)
    lead = " ".join(phrase[: news.start()].split()[-6:])
    negated = re.search(NEGATION, f"{lead} {phrase[news.end() : at]}")
    return "cleared" if bool(news["good"]) != bool(negated) else "blamed"
