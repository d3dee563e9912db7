"""Finds the figures and dates in a text, each with what it measures.

A draft's figure is its own unless a cited fact gives the same value for the same kind of thing. So
"10 of 40 results" allows "10 failures" and "40 runs", but neither "40%" nor "40 tests".
"""

import calendar
import re
from collections.abc import Iterator
from typing import NamedTuple

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELLED = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{"dozen": 12, "hundred": 100, "thousand": 1000},
}
_FRACTIONS = {"half": 50, "third": 33, "quarter": 25, "fifth": 20, "tenth": 10}
_MILLISECONDS = {
    "ms|milliseconds?": 1, "s|secs?|seconds?": 1000, "m|mins?|minutes?": 60_000,
    "h|hrs?|hours?": 3_600_000, "d|days?": 86_400_000, "weeks?": 604_800_000,
}  # fmt: skip
_COUNTED = {
    "failures": "failure|flake|time|retry|retrie",
    "runs": "result|run|attempt|build|execution|trial",
    "tests": "test|spec", "commits": "commit", "files": "file",
}  # fmt: skip
_MONTHS = [each.lower() for each in calendar.month_abbr]

_WORD = "|".join(sorted(_SPELLED, key=len, reverse=True))
_DIGITS = r"\d{1,3}(?:,\d{3})+(?!\d)|\d+(?:\.\d+)?"
_NUMBER = rf"(?:{_DIGITS}|(?:{_WORD})(?:[ -]?(?:{_WORD}))?(?:s of|\b))"
_NOUN = rf"(?: (?:[a-z]+ )??(?P<noun>{'|'.join(_COUNTED.values())})s?\b)"
_MONTH = (
    r"(?-i:(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?))\b"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
# In this order: each takes its matches out of the text before the next looks at it.
_PATTERNS = [
    (kind, re.compile(rf"(?i)(?<![^\W_]){pattern}"))
    for kind, pattern in (
        ("date", r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)"),
        ("date", rf"{_DAY} (?:of )?(?P<month>{_MONTH})(?:,? (?P<year>\d{{4}}))?"),
        ("date", rf"(?P<month>{_MONTH}) {_DAY}(?:,? (?P<year>\d{{4}}))?"),
        ("date", rf"(?:in|since|until|of|from|last|early|late|mid)[ -](?P<month>{_MONTH})"),
        ("moment", r"(?:yesterday|last (?:night|week|month|year)|(?:mon|tues|wednes|thurs|fri"
                   r"|satur|sun)day|\d\d?:\d\d(?!\d))"),
        ("label", r"(?:line|issue|ticket|pull request|PR|status|port) #?(?P<value>\d+)\b"),
        ("fraction", rf"(?:(?P<value>{_WORD})[ -])?(?P<word>{'|'.join(_FRACTIONS)})s? (?:of )?"
                     r"(?:the |its |all )?(?:time|runs|results|attempts)\b"),
        ("ratio", rf"(?!one of )(?P<value>{_NUMBER})(?: (?:[a-z]+s )?(?:out of|of|in) "
                  rf"(?:the |its |every )?(?:last )?|/)(?P<whole>{_NUMBER}){_NOUN}?"),
        ("percent", rf"(?P<value>{_NUMBER}) ?(?:%|per ?cent)"),
        ("duration", rf"(?P<value>{_DIGITS}|(?:{_WORD})\b)[ -]?"
                     rf"(?P<unit>{'|'.join(_MILLISECONDS)})\b"),
        ("factor", rf"(?P<value>{_DIGITS}|{_WORD})(?:-?fold|[x×](?!\w)| times (?:as|\w+er)\b)"),
        ("count", rf"(?P<value>{_NUMBER}){_NOUN}"),
        ("number", rf"(?P<value>{_DIGITS})(?P<plural> [a-z]{{3,}}s\b)?"),
    )
]  # fmt: skip


class Figure(NamedTuple):
    text: str
    kind: str
    value: tuple[float, ...]
    margin: float = 0
    """How far a fact's value may be from this one, which may have been rounded."""


def own_figures(prose: str, facts: str) -> list[str]:
    """Those of the prose that the facts do not give."""
    given = [implied for each in _figures(facts) for implied in _implied(each)]
    return [
        each.text
        for each in _figures(prose)
        if not (_is_ordinary(each) or _is_copied(each, facts))
        and not any(_agrees(each, other) for other in given)
    ]


def _is_copied(figure: Figure, facts: str) -> bool:
    """A count keeps the word that follows it in a fact: "3 clean runs" for "3 clean in a row"."""
    start = re.escape(" ".join(figure.text.split()[:2]))
    return figure.kind in _COUNTED and bool(re.search(rf"(?<![\w.,]){start}\b", facts))


def _is_ordinary(figure: Figure) -> bool:
    """Phrases such as "one run" and "the two tests" are English rather than statistics."""
    spelled = not re.search(r"\d", figure.text)
    return spelled and figure.kind in (*_COUNTED, "ratio") and max(figure.value) <= 2


def _agrees(said: Figure, given: Figure) -> bool:
    if said.kind == "moment":
        return said.text.lower() == given.text.lower()
    if said.kind != given.kind:
        return False
    if said.kind == "date":  # A part that either side leaves out is 0.
        (year, month, day), (given_year, given_month, given_day) = said.value, given.value
        same_year = not (year and given_year) or year == given_year
        return same_year and month == given_month and day in (0, given_day)
    if said.kind == "ratio" and said.value[0] == 1 and said.value != given.value:
        # "One in three" is a rounded rate.
        return given.value[0] > 0 and round(given.value[1] / given.value[0]) == said.value[1]
    return all(abs(a - b) <= said.margin for a, b in zip(said.value, given.value, strict=True))


def _implied(figure: Figure) -> Iterator[Figure]:
    """The figure, and the other ways in which it may be said."""
    yield figure
    kinds: list[tuple[str, float]] = []
    if figure.kind == "ratio":
        part, whole = figure.value
        kinds = [("failures", part), ("runs", part), ("runs", whole)]
        kinds += [("number", part), ("number", whole)]
    elif figure.kind == "number":
        # In code, a number with no unit is mostly a timeout or an expected count.
        kinds = [("duration", figure.value[0]), ("things", figure.value[0])]
        kinds += [("label", figure.value[0])]
    elif figure.kind in (*_COUNTED, "things", "label", "duration", "percent"):
        kinds = [("number", figure.value[0])]
        kinds += [("runs", figure.value[0])] if figure.kind == "failures" else []
    yield from (Figure(figure.text, kind, (value,)) for kind, value in kinds)


def _figures(text: str) -> Iterator[Figure]:
    for kind, pattern in _PATTERNS:
        yield from (_read(kind, match) for match in pattern.finditer(text))
        text = pattern.sub(" ; ", text)


def _read(kind: str, match: re.Match[str]) -> Figure:
    text, parts = match[0], {name: (each or "").lower() for name, each in match.groupdict().items()}
    if kind == "date":
        month = (
            int(parts["month"]) if parts["month"].isdigit() else _MONTHS.index(parts["month"][:3])
        )
        return Figure(text, kind, (int(parts.get("year") or 0), month, int(parts.get("day") or 0)))
    if kind == "moment":
        return Figure(text, kind, ())
    if kind == "fraction":
        part = _FRACTIONS[parts["word"]]
        return Figure(text, "percent", (_value(parts["value"] or "1") * part,), part / 7)
    value = _value(parts["value"])
    last_digit = 10.0 ** -len(parts["value"].partition(".")[2])
    if kind == "ratio":
        return Figure(text, kind, (value, _value(parts["whole"])))
    if kind == "percent":
        return Figure(text, kind, (value,), last_digit / 2)
    if kind == "duration":
        unit = next(ms for names, ms in _MILLISECONDS.items() if re.fullmatch(names, parts["unit"]))
        return Figure(text, kind, (value * unit,), min(last_digit / 2, value / 20) * unit)
    if kind == "count":
        kind = next(name for name, nouns in _COUNTED.items() if re.fullmatch(nouns, parts["noun"]))
        if parts["value"].endswith("s of"):  # "Dozens of" is from two to ten dozen.
            return Figure(text, kind, (6 * value,), 4 * value)
        if value >= 100 and value % 10 == 0:  # "Over 3,400" for 3,401.
            return Figure(text, kind, (value,), value / 20)
    return Figure(text, "things" if parts.get("plural") else kind, (value,))


def _value(number: str) -> float:
    if number[0].isdigit():
        return float(number.replace(",", ""))
    first, *rest = (_SPELLED[each] for each in re.findall(_WORD, number.casefold()) or ["zero"])
    return first * rest[0] if rest and rest[0] >= 100 else first + sum(rest)
