"""Quantities in words, rewritten in digits."""

import re

_SMALL = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|"
    "fifteen|sixteen|seventeen|eighteen|nineteen"
)
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_VALUES = {word: value for value, word in enumerate(_SMALL.split("|"))} | {
    word: 20 + 10 * index for index, word in enumerate(_TENS.split("|"))
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 10**6}
_WORD = "|".join([*_VALUES, *_SCALES])
_SPELLED = re.compile(
    rf"\b(?:(?:a|\d+) (?=dozen|hundred|thousand|million))?(?:{_WORD})"
    rf"(?:(?:[ -]|(?<=hundred) and |(?<=thousand) and )(?:{_WORD}))*\b"
)
_PARTS = {"third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}
_FRACTION = re.compile(
    rf"\b(an?|one|two|three|four|nine|every)[ -]({'|'.join(_PARTS)})s?\b"
    r"(?= (?:of|the|its|on|in|run|time|build|result)\b|[,.;)]|$)"
    r"|(?<!first )(?<!second )\b(?:one[ -])?half\b(?![- ]\w+(?:ed|en|one)\b|-?way)"
)
# "One" counts only where it cannot be the pronoun.
_COUNTING_ONE = re.compile(
    r"(?<!every )(?<!each )(?<!at least )\bone(?= (?:(?:out of|of|in) (?:every )?\d|percent|%"
    r"|other tests?\b|(?:\w+ )?(?:run|result) (?:in|out of) |(?:suspect |candidate )?commit\b"
    r"|(?:more |single )?(?:time|run|result|flake|failure|second|minute|hour|day|week)s?\b))"
)
_IDIOMS = {
    r"\b(?:one or two|once or twice)\b": "a few",
    r"\bhalf a second\b": "500 ms",
    r"\bhalf(?: a |-)minute\b": "30 seconds",
    r"\bhalf(?: an |-)hour\b": "30 minutes",
    r"\bhalf(?: a |-)dozen\b": "6",
    r"\b(?:twice|double)(?= (?:as|the)\b)|\bdoubled\b": "2 times as",
    r"\btripled\b": "3 times as",
    r"\bhalved\b": "0.5 times as",
    r"\btwice\b": "2 times",
    r"(?<!not )(?<!never )\b(only|just|exactly|failed|flaked|passed) once\b(?! (?:the|it|an?)\b)": (
        r"\1 1 time"
    ),
    r"\b(dozen|hundred|thousand)s\b": r"two \1",
    r"\bevery (?:other|second) (?=run|time|build|result)": "50% of ",
    r"\ba single (?=(?:suspect |candidate )?commit)": "1 ",
}


def with_digits(text: str) -> str:
    """In lower case, with every quantity in digits."""
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text.lower().replace("’", "'"))
    text = re.sub(r"(?<=\d),(?=\d\d? ?%)", ".", text)
    for pattern, replacement in _IDIOMS.items():
        text = re.sub(pattern, replacement, text)
    text = _FRACTION.sub(_fraction, text)
    text = _SPELLED.sub(lambda match: match[0] if match[0] == "one" else _value(match[0]), text)
    text = _COUNTING_ONE.sub("1", text)
    text = re.sub(r"(\d+) and (?:a )?50%", r"\1.5", text)
    text = re.sub(r"\bnone(?= (?:out of|of|in) (?:the |its )?\d)", "0", text)
    text = re.sub(r"\bno(?= (?:flakes|failures) (?:out of|in|across) (?:the |its )?\d)", "0", text)
    return re.sub(r"\b(?:in|of) every (?=\d)", "in ", text)


def _fraction(match: re.Match[str]) -> str:
    share = _VALUES.get(match[1], 1) / _PARTS[match[2]] if match[2] else 0.5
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
