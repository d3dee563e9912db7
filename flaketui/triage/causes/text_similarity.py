"""Do two texts say the same thing in another way, or say different things?"""

import re
import unicodedata
from difflib import SequenceMatcher

NUMBER = re.compile(r"-?\d[\d,.]*")
_LONGEST = 1000
_WORD = re.compile(r"[^\W\d_]+")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = re.compile(
    r"(?ai)\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\b"
)
_DATE_FILLER = re.compile(
    r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|st|nd|rd|th|of|at|on|t"
)
# Words that carry an outcome, a direction or a limit. A participle is nearly always a state.
_DECISIVE = re.compile(
    r"not?|t|never|none|nothing|without|only|out|off|up|down|over|under|before|after|more|less"
    r"|least|most|min|max|empty|full|free|paid|sent|sold|lost|won|open|due|overdue|late|draft"
    r"|(?:in|un)?(?:valid|active|correct|complete|available|successful)|guest|anonymous|unknown"
    r"|\w{2,}[^e]ed"
)
_FILLER = {
    "a", "an", "the", "your", "my", "our", "you", "please", "now", "successfully", "is", "are",
    "was", "were", "has", "have", "been",
}  # fmt: skip
_SYNONYMS = {
    word: group.split()[0]
    for group in (
        "cart basket bag", "sign log", "signed logged", "delete remove", "deleted removed",
        "saved updated stored", "created added", "sent submitted", "placed confirmed received",
        "hello hi hey welcome", "thanks thank", "settings preferences options", "search find",
        "item product article", "items products articles", "results matches", "next continue",
        "edit change modify", "invalid incorrect wrong", "required mandatory", "help support",
        "shipping delivery", "complete completed done finished", "dashboard overview",
    )
    for word in group.split()
}  # fmt: skip
_COMMON_WORDS = {
    "api", "http", "https", "localhost", "test", "static", "json", "html", "com", "www", "get",
    "name", "role", "text", "locator", "expect", "the",
}  # fmt: skip


def same_figures(expected: str, received: str) -> bool:
    """14/03/2031 and 14 Mar 2031, or 1234.5 and 1,234.50."""
    if expected == received or _symbols(expected) != _symbols(received):
        return False
    if (date := _date(expected)) and date == _date(received):
        # The same shape with day and month swapped is no new format.
        return _shape(expected) != _shape(received)
    amounts = _amounts(expected)
    same_words = re.sub(r"[\d.,\s]", "", expected) == re.sub(r"[\d.,\s]", "", received)
    return bool(amounts) and amounts == _amounts(received) and same_words


def reworded(expected: str, received: str) -> float:
    """How surely only the wording differs, or 0."""
    if expected == received or max(len(expected), len(received)) > _LONGEST:
        return 0
    if _amounts(expected) != _amounts(received) or _symbols(expected) != _symbols(received):
        return 0
    if _units(expected) != _units(received):
        return 0
    if "".join(_words(expected)) == "".join(_words(received)):
        return 0.8
    old, new = _meanings(expected), _meanings(received)
    if old == new:
        return 0.65
    lost, gained = set(old) - set(new), set(new) - set(old)
    if any(map(_DECISIVE.fullmatch, lost | gained)) or lost & _names(expected):
        return 0
    if not lost:
        # The same words in another order may have swapped their parts: from Rome to Oslo.
        return 0.65 if gained and len(_words(expected)) > 1 else 0
    # One stretch put in another's place is how a template shows other data.
    edits = [each[0] for each in SequenceMatcher(None, old, new).get_opcodes()]
    if [edit for edit in edits if edit != "equal"] == ["replace"]:
        return 0
    alike = SequenceMatcher(None, " ".join(old), " ".join(new)).ratio() >= 0.6
    return 0.65 if alike and len(old) != len(new) else 0


def moved(expected: str, received: str) -> bool:
    """The address ends in the same name, give or take a word."""
    old, new = (each.rstrip("/$").rpartition("/")[2] for each in (expected, received))
    if re.search(r"[?#\d]", new):
        return False
    before, after = (set(re.findall("[a-z]{2,}", each.lower())) for each in (old, new))
    shared = any(len(word) > 3 for word in before & after)
    nested = before <= after or after <= before
    return shared and nested and not any(map(_DECISIVE.fullmatch, before ^ after))


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _meanings(text: str) -> list[str]:
    return [_SYNONYMS.get(word, word) for word in _words(text) if word not in _FILLER]


def _names(text: str) -> set[str]:
    """Capitalized, and not for starting a sentence."""
    inner = re.findall(r"(?<=[^.!?] )[^\W\d_]+", text)
    return {word.casefold() for word in inner if word[0].isupper()}


def _symbols(text: str) -> list[str]:
    """Currencies, signs, ticks and stars. A pattern's anchors and a title's bar are none."""
    text = re.sub(r"(?<=\D)\$$|[|^]", "", text)
    return sorted(each for each in text if each == "%" or unicodedata.category(each)[0] == "S")


def _units(text: str) -> list[str]:
    """Case counts: Mb is not MB."""
    short = re.findall(r"\d ?([^\W\d_]{1,3})\b", text)
    return [each for each in short if each not in {*_FILLER, "of", "in", "to", "for", "and"}]


def _amounts(text: str) -> list[str]:
    plain = (re.sub(r",(?=\d{3}(?!\d))", "", each.rstrip(".,")) for each in NUMBER.findall(text))
    return [re.sub(r"(\.\d*?)0+$", r"\1", each).rstrip(".") for each in plain]


def _date(text: str) -> tuple[list[int], list[str]] | None:
    """Its numbers in any order, and the words around it."""
    text = _MONTH.sub(lambda match: f" {_MONTHS.index(match[0][:3].casefold()) + 1} ", text)
    numbers = sorted(map(int, re.findall(r"\d{1,9}", text)))
    if len(numbers) < 3 or not any(1900 <= number < 2200 for number in numbers):
        return None
    return numbers, [word for word in _words(text) if not _DATE_FILLER.fullmatch(word)]


def _shape(text: str) -> str:
    return re.sub(r"\d", "", _MONTH.sub("M", text))


def stems(text: str) -> set[str]:
    """The starts of its words, less those that any address or locator has."""
    words = re.findall("[a-z]{3,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return {word.removesuffix("s")[:5] for word in words if word not in _COMMON_WORDS}
