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
_BETWEEN = r"(?:%(?:25)?[0-9a-f]{2}|&#?\w{2,5};|\\u00[0-9a-f]{2}|[\W_]){0,5}?"
_SPELLED_OUT = {"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "æ": "ae", "ø": "oe", "å": "aa"}
_LATER_WORD = "co"


@dataclass(frozen=True)
class Term:
    line: int
    words: tuple[str, ...]
    """A pattern for each."""
    letters: int
    replacement: str | None

    @property
    def pattern(self) -> str:
        return _BETWEEN.join(self.words)


class Terms:
    def __init__(self, terms: list[Term]) -> None:
        self._terms = sorted(terms, key=lambda term: -term.letters)
        self.any = re.compile("|".join(term.pattern for term in self._terms), re.IGNORECASE)
        self._by_word = [
            re.compile(_BETWEEN.join(f"({word})" for word in term.words), re.IGNORECASE)
            for term in self._terms
        ]
        free = (name for name in _aliases() if not self.any.search(name))
        self._aliases = {term.line: next(free) for term in terms}
        self.unused = {term.line for term in terms}
        """The lines whose term has not been met."""

    @classmethod
    def read(cls, path: Path) -> "Terms":
        try:
            lines = path.read_text("utf-8-sig").splitlines()
        except OSError as error:
            raise FlaketuiError(f"{path}: {error.strerror}: check --terms") from None
        except UnicodeError:
            raise FlaketuiError(f"{path} is not UTF-8: save it as that") from None
        listed = [
            _term(f"{path}, line {number}", number, text)
            for number, line in enumerate(lines, 1)
            if (text := re.sub(r"(^|\s)#.*", "", line).strip())
        ]
        if not listed:
            raise FlaketuiError(f"{path} lists no term: write one on each line")
        terms = cls(listed)
        given = [(term.replacement or "").casefold() for term in listed]
        for term, name in zip(listed, given, strict=True):
            if name and (terms.any.search(name) or given.count(name) > 1):
                raise FlaketuiError(
                    f"{path}, line {term.line}: the replacement holds a term, or is another "
                    "line's too: choose another"
                )
        return terms

    def replace(self, text: str) -> str:
        return self.any.sub(lambda match: self._replacement(match[0]), text)

    def term_of(self, spelled: str) -> tuple[Term, re.Match[str]]:
        matches = (each.fullmatch(spelled) for each in self._by_word)
        return next((term, m) for term, m in zip(self._terms, matches, strict=True) if m)

    def _replacement(self, spelled: str) -> str:
        """With the original's case and separators, so that spellings which differed still do."""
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
    """Letters alone, because error groups mask digits."""
    for length in (2, 4):
        for stem in ("anon", "masko"):
            yield from (stem + "".join(each) for each in product(ascii_lowercase, repeat=length))


def _cased(alias: str, original: str) -> str:
    model = original.ljust(len(alias), original[-1])
    return "".join(
        new.upper() if old.isupper() else new for new, old in zip(alias, model, strict=False)
    )


def _term(place: str, line: int, text: str) -> Term:
    name, *rest = re.split(r"\s*(?:=>?|->)\s*", unicodedata.normalize("NFC", text), maxsplit=1)
    # Read as one term, a list or a table would match nothing, and every name in it would leak.
    if re.search(r'[,;|\t"{}\[\]\0]|:(?!//)', text):
        raise FlaketuiError(
            f"{place}: write one term on a line, as TERM or TERM = REPLACEMENT, with no comma, "
            "colon, quote or tab; punctuation between its words is matched anyway"
        )
    words = re.findall(r"(?:[^\W_]|[^\x00-\x7f\s’–—])+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    if len("".join(words).encode()) < MIN_LETTERS:
        raise FlaketuiError(f"{place}: so short a term is in every word: use {MIN_LETTERS} letters")
    patterns = tuple("".join(map(_letter, word)) for word in words)
    return Term(line, patterns, len("".join(words)), rest[0] or None if rest else None)


def _letter(letter: str) -> str:
    if letter.isascii():
        return letter
    apart = unicodedata.normalize("NFD", letter)
    forms = {apart, apart.encode("ascii", "ignore").decode(), _SPELLED_OUT.get(letter.lower(), "")}
    for each in {letter, letter.lower(), letter.upper()}:
        code = ord(each[0])
        forms |= {
            each,
            quote(each),
            rf"\u{code:04x}",
            f"&#{code};",
            f"&{codepoint2name.get(code, '#')};",
        }
    return f"(?:{'|'.join(map(re.escape, sorted(filter(None, forms), key=len, reverse=True)))})"
