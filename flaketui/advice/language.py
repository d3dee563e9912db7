"""The little English that the gate reads: numbers in words, good and bad news, places."""

import re
from typing import Literal

Sense = Literal["bad", "good", "total"]

CLAUSE_BREAK = re.compile(r"[.!?;](?:\s+|$)|\n|,? (?:but|while|whereas|although|though|yet) ")

_SMALL = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_VALUES = {word: value for value, word in enumerate(_SMALL)} | {
    word: 20 + 10 * index for index, word in enumerate(_TENS)
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 10**6}
_NUMBER_WORD = "|".join([*_VALUES, *_SCALES])
_SPELLED = re.compile(
    rf"\b(?:(?:a|\d+) (?=dozen|hundred|thousand|million))?(?:{_NUMBER_WORD})(?:(?:[ -]|(?<=hundred) and |(?<=thousand) and )(?:{_NUMBER_WORD}))*\b"
)
_DENOMINATORS = {
    "half": 2,
    "third": 3,
    "quarter": 4,
    "fourth": 4,
    "fifth": 5,
    "sixth": 6,
    "eighth": 8,
    "tenth": 10,
}
_FRACTION = re.compile(
    rf"\b(a|one|two|three|four|nine|every)[ -]({'|'.join(_DENOMINATORS)})s?\b(?![- ]party)"
    r"|(?<!first )(?<!second )\bhalf\b(?![- ](?:loaded|rendered|finished|done))"
)
# "One" counts only where it cannot be the pronoun.
_COUNTING_ONE = re.compile(
    r" (?:(?:out of|of|in) (?:every )?\d|percent|%|(?:other |more |single )?(?:times?|runs?|results?|flakes?|failures?|seconds?|minutes?|hours?|days?|weeks?)\b)"
)
_IDIOMS = (
    (re.compile(r"\b(?:twice|double)(?= (?:as|the)\b)|\bdoubled\b"), "2 times as"),
    (re.compile(r"\btripled\b"), "3 times as"),
    (re.compile(r"\bhalved\b"), "0.5 times as"),
    (re.compile(r"\btwice\b"), "2 times"),
    (
        re.compile(r"\b(only|just|exactly|failed|flaked|passed) once\b(?! (?:the|it|a|an)\b)"),
        r"\1 1 time",
    ),
    (re.compile(r"\b(dozen|hundred|thousand)s\b"), lambda match: str(2 * _SCALES[match[1]])),
    (re.compile(r"\bevery (?:other|second) (?=run|time|build)"), "50% of "),
    (
        re.compile(
            r"\b(?:every|each) (?:single )?(?:run|time|build|result)\b|\balways(?= fail| flak)"
        ),
        "100%",
    ),
)

_BAD = r"pass\w* (?:only )?(?:on|after|upon|when) (?:an? |the |being )?(?:retr|re-?run|second)\w*|flak\w+|fail\w*|red\b|brok\w+|break\w*|error\w*|tim(?:ed|es|ing)[ -]out|retr(?:y|ies|ied)\b|struck|crash\w*|affect\w*|blam\w+|specific|problem\w*|issue\w*|bug\w*"
_GOOD = r"pass(?:e[sd]|ing)?\b|clean\w*|green\b|succe\w+|fine\b|stable\b|healthy\b|reliabl\w+|unaffected|works\b"
_NEWS = re.compile(
    rf"(?<![\w-])(?:(?P<bad>{_BAD})|(?P<good>{_GOOD}))|(?P<suffix>-(?:specific|only))"
)
_NEGATION = re.compile(
    r"(?:\b(?:not(?! only)|never|no|none|without|neither|nor|(?<![\d.])0)\b|n't)(?: [\w'%]+){0,3}? ?$"
)
_PLACES = {
    "chromium": r"chromium|chrome|(?:microsoft|on|in) edge(?! case)",
    "firefox": r"firefox|gecko",
    "webkit": r"webkit|safari",
    "linux": r"linux|ubuntu|debian",
    "macos": r"macos|mac ?os|os ?x|darwin|macs?",
    "windows": r"(?<!time )(?<!popup )(?<!browser )(?<!two )windows|win32",
    "android": r"android",
    "ios": r"ios|iphone|ipad",
}
PLACE = re.compile("|".join(rf"\b(?P<{name}>{pattern})\b" for name, pattern in _PLACES.items()))


def with_digits(text: str) -> str:
    """In lower case, with every quantity in digits."""
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text.lower().replace("’", "'"))
    text = re.sub(r"(?<=\d),(?=\d\d? ?%)", ".", text)
    text = _FRACTION.sub(_fraction, text)
    for pattern, replacement in _IDIOMS:
        text = pattern.sub(replacement, text)
    text = _SPELLED.sub(lambda match: match[0] if match[0] == "one" else _value(match[0]), text)
    text = re.sub(
        r"\bone\b", lambda match: "1" if _COUNTING_ONE.match(text, match.end()) else "one", text
    )
    return re.sub(r"(\d) (?:in|of) every (\d)", r"\1 in \2", text)


def _fraction(match: re.Match[str]) -> str:
    share = _VALUES.get(match[1], 1) / _DENOMINATORS[match[2]] if match[2] else 0.5
    return f"{round(100 * share, 1):g}%"


def _value(words: str) -> str:
    total = current = 0
    for word in re.findall(r"\w+", words):
        if word in _SCALES:
            current = max(current, 1) * _SCALES[word]
            if _SCALES[word] >= 1000:
                total, current = total + current, 0
        else:
            current += int(word) if word.isdecimal() else _VALUES.get(word, 0)
    return str(total + current)


def places_in(text: str) -> list[str]:
    return [match.lastgroup or "" for match in PLACE.finditer(text)]


def sense_at(clause: str, start: int, end: int) -> Sense | None:
    """Whether the words around a span report failing or passing."""
    linked = re.compile(
        r"(?: (?:of|the|its|is|are|was|were|has|have|had|been|does|do|did|not|never|\w+n't|no|0|\w+ly|also|always|runs?|results?|shows?|stays?|remains?|it|turned|a))* ?"
    )
    gap = linked.match(clause, end)
    news = _NEWS.match(clause, gap.end() if gap else end)
    if news is None:
        earlier = list(_NEWS.finditer(clause, 0, start))
        news = earlier[-1] if earlier else None
    if news is None:
        return None
    negated = bool(_NEGATION.search(clause, 0, news.start()))
    return "good" if bool(news["good"]) != negated else "bad"
