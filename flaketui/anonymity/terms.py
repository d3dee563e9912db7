"""The terms file, and each term as a pattern for the ways that code and URLs spell it."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from html.entities import codepoint2name
from itertools import product
from pathlib import Path
from string import ascii_lowercase
from urllib.parse import quote

from flaketui.errors import FlaketuiError

MIN_LETTERS = 3
_GAP = r"%(?:25)?[0-9a-f]{2}|&#?\w{2,5};|\\(?:u00|x)[0-9a-f]{2}|\\[nrts]|</?\w{1,6} ?/?>|\s++|[\W_]"
_BETWEEN = f"(?:{_GAP}){{0,5}}?"
_WORD_STARTS = r"(?-i:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
_WORD_ENDS = r"(?-i:(?![A-Za-z])|(?<=[a-z])(?=[A-Z])|(?=[A-Z][a-z]))"
_WHOLE_WORD = "word:"
_HYPHENATED_FROM = 6
_SPELLED_OUT = {"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "æ": "ae", "ø": "oe", "å": "aa"}
_LATER_WORD = "co"
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff\ufe0f]")


@dataclass(frozen=True)
class SensitiveTerm:
    line: int
    name: str
    words: tuple[str, ...]
    """A regular expression for each word."""
    replacement: str | None
    whole: bool
    """It matches only as a whole word."""

    @property
    def pattern(self) -> str:
        joined = _BETWEEN.join(self.words)
        return f"{_WORD_STARTS}{joined}{_WORD_ENDS}" if self.whole else joined


class Terms:
    def __init__(self, terms: list[SensitiveTerm]) -> None:
        self._terms = sorted(terms, key=lambda term: -len(term.name))
        self.any = re.compile("|".join(term.pattern for term in self._terms), re.IGNORECASE)
        self._by_word = [
            re.compile(_BETWEEN.join(f"({word})" for word in term.words), re.IGNORECASE)
            for term in self._terms
        ]
        free = (name for name in _aliases() if not self.any.search(name))
        self._aliases = {term.line: next(free) for term in terms}
        self.secret = terms[0].name
        """A salt for hashes. Only the file's owner knows it, and appending a line does not change
        it."""
        self.unused = {term.line for term in terms}
        """The lines whose term has not been found yet."""

    @classmethod
    def read(cls, path: Path) -> "Terms":
        try:
            lines = path.read_text("utf-8-sig").splitlines()
        except OSError as error:
            raise FlaketuiError(f"{path}: {error.strerror}: check --terms") from None
        except UnicodeError:
            raise FlaketuiError(f"{path} is not UTF-8: save it as UTF-8") from None
        listed = [
            _term(f"{path}, line {number}", number, text)
            for number, line in enumerate(lines, 1)
            if (text := _INVISIBLE.sub("", re.sub(r"(^|\s)(#|// ).*", "", line)).strip())
        ]
        if not listed:
            raise FlaketuiError(f"{path} lists no term: write one on each line")
        terms = cls(listed)
        given = [(term.replacement or "").casefold() for term in listed]
        for term, name in zip(listed, given, strict=True):
            if name and (terms.any.search(name) or given.count(name) > 1):
                raise FlaketuiError(
                    f"{path}, line {term.line}: the replacement contains a term, or another "
                    "line uses it: choose a different one"
                )
        return terms

    def replace(self, text: str) -> str:
        return self.any.sub(lambda match: self._replacement(match[0]), text)

    def term_of(self, spelled: str) -> tuple[SensitiveTerm, re.Match[str]]:
        matches = (each.fullmatch(spelled) for each in self._by_word)
        return next((term, m) for term, m in zip(self._terms, matches, strict=True) if m)

    def _replacement(self, spelled: str) -> str:
        """The replacement in the original's case and separators, so that different spellings stay
        different."""
        term, match = self.term_of(spelled)
        self.unused.discard(term.line)
        if given := term.replacement:
            return (
                given.upper()
                if spelled.isupper()
                else given.lower()
                if spelled.islower()
                else given
            )
        for word in range(len(term.words), 0, -1):
            alias = _LATER_WORD if word > 1 else self._aliases[term.line]
            start, end = match.span(word)
            spelled = spelled[:start] + _cased(alias, match[word]) + spelled[end:]
        return spelled


def _aliases() -> Iterator[str]:
    """Generates replacements from letters only, because error grouping masks digits."""
    for length in (2, 4):
        for stem in ("anon", "masko"):
            yield from (stem + "".join(each) for each in product(ascii_lowercase, repeat=length))


def _cased(alias: str, original: str) -> str:
    model = original.ljust(len(alias), original[-1])
    return "".join(
        new.upper() if old.isupper() else new for new, old in zip(alias, model, strict=False)
    )


def _term(location: str, line: int, text: str) -> SensitiveTerm:
    whole = text.lower().startswith(_WHOLE_WORD)
    text = unicodedata.normalize("NFC", text[len(_WHOLE_WORD) :] if whole else text)
    name, *rest = re.split(r"\s*(?:=>?|->|→)\s*", text.strip(), maxsplit=1)
    name = re.sub(r"(?i)^\d+[.)] +|\b(?:https?://)(?:www\.)?", "", name)
    # Read as one term, a list or a table would match nothing, and every name in it would leak.
    if re.search(r'[,;:|\t"(){}\[\]\0，、]| [-–—/] ', name):
        raise FlaketuiError(
            f"{location}: write one term on a line, as TERM or TERM = REPLACEMENT, with no comma, "
            "colon, bracket, quote or tab; punctuation between its words is matched anyway"
        )
    spaced = "".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in name)
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", spaced).split()
    # As parts of words, AT&T and H&M would be everywhere.
    whole |= len(words) > 1 and all(len(word.encode()) < MIN_LETTERS for word in words)
    if len("".join(words).encode()) < MIN_LETTERS - whole:
        raise FlaketuiError(
            f"{location}: the term is so short that it would match inside other words: "
            f"write `word: {name}`"
        )
    patterns = tuple(
        ("-?" if len(word) >= _HYPHENATED_FROM else "").join(map(_letter, word)) for word in words
    )
    return SensitiveTerm(
        line, "".join(words).lower(), patterns, rest[0] or None if rest else None, whole
    )


def _bare(letter: str) -> str:
    return unicodedata.normalize("NFD", letter).encode("ascii", "ignore").decode()


def _letter(letter: str) -> str:
    """A pattern for the letter, with or without accents, and as Python, JSON, HTML and URLs escape
    it."""
    if letter.isascii():
        accented = "".join(
            each for each in map(chr, range(0xE0, 0x180)) if _bare(each) == letter.lower()
        )
        return f"[{letter}{accented}][\u0300-\u036f]?" if accented else letter
    forms = {
        unicodedata.normalize("NFD", letter),
        _bare(letter),
        _SPELLED_OUT.get(letter.lower(), ""),
    }
    for each in {letter, letter.lower(), letter.upper()}:
        code, percent = ord(each[0]), quote(each)
        forms |= {each, percent, percent.replace("%", r"\x"), f"%{code:x}", rf"\x{code:x}"}
        forms |= {rf"\u{code:04x}", f"&#{code};", f"&#x{code:x};", f"&{codepoint2name.get(code)};"}
    longest_first = sorted(filter(None, forms), key=lambda form: (-len(form), form))
    return f"(?:{'|'.join(map(re.escape, longest_first))})"
