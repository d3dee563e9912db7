"""Finds the names in a draft that neither its facts nor a runner's API hold."""

import re
from collections.abc import Iterator

from flaketui.advice.browsers import PLATFORMS
from flaketui.advice.fact import CAUSES
from flaketui.advice.runner_api import NAMES

_LINK = re.compile(r"(?:\w+://|www\.)[^\s'\"`<>]*[^\s'\"`<>.,;:)]")
_COMMIT = re.compile(r"\b(?=\d*[a-f])[0-9a-f]{7,40}\b")
_TOKEN = re.compile(r"(?:(?<!\w)(?:[@#/]|\.(?=\w)|\*+/))?[\w$](?:[\w$@/\\.:*-]*[\w$])?(?:\(\)?)?")
_FILE = re.compile(
    r"\.(?:[cm]?[jt]sx?|py|rb|php|java|kt|go|rs|cs|vue|html|css|json|ya?ml|toml|ini|env|sql|sh)\b"
)
_CODE_LIKE = re.compile(
    r"^[@#./]|\w\.\w|[_\\]|::|[a-z][A-Z]|\($|\(\)|[^\W\d]\d|[A-Z]{7}|[^\x00-\x7f]"
)
# A plain word that is not called and is no attribute: a variable, or a value such as `none`.
_BARE_WORD = re.compile(r"(?<![\w.#/@-])[a-z]+\b(?![(/-])")
# A name that only fills a place in a call, such as `cardNumber` in `fill(cardNumber)`.
_ARGUMENT = re.compile(r"[(,] *([A-Za-z_]\w*) *(?=[,)])")
_PLAIN = re.compile(r"(?i)e\.g|i\.e|vs|e2e|[1-5]xx|\d[\d_.,:/-]*[a-z-]*|F\d+(?:[-/]F\d+)*")
_STRING = re.compile(r"""(['"])(.*?)\1|(?<=[(,] )/(.+?)/[a-z]*|(?<=\()/(.+?)/[a-z]*(?=[),])""")
_DECLARED = re.compile(
    r"\b(?:const|let|var|def|function|as|for) +[\[{]? *(\w+)|(\w+)\)? *(?:=>|=(?!=))"
)
_OPTION = re.compile(r"(?<![\w-])--?[a-zA-Z][\w-]*")


class Vocabulary:
    """What the cited facts name. Each method yields the kind and the text of what they do not."""

    def __init__(self, facts: str) -> None:
        self._facts = facts
        self._declared: set[str] = set()
        self._words = {*re.findall(r"[\w$]+", facts), *NAMES, *CAUSES}

    def holds(self, text: str) -> bool:
        """As whole words, so that "Timeout 3000" is not found in "Timeout 30000ms"."""
        before = r"(?<!\w)" if re.match(r"\w", text) else ""
        after = r"(?!\w)" if re.search(r"\w$", text) else ""
        return bool(re.search(f"{before}{re.escape(text)}{after}", self._facts))

    def in_prose(self, prose: str) -> Iterator[tuple[str, str]]:
        yield from self._anywhere(prose)
        for token in _TOKEN.findall(_COMMIT.sub(" ", _LINK.sub(" ", prose))):
            # In "WebKit-specific", only the first part is a name.
            parts = token.split("-") if token[0].isalpha() and "/" not in token else [token]
            if not self.holds(token) and any(is_name(e) and not self._knows(e) for e in parts):
                yield "name or path", token.rstrip("(")

    def in_code(self, code: str, is_proposed: bool) -> Iterator[tuple[str, str]]:
        """Code that is proposed may have variables of its own, and plain words in its strings."""
        yield from self._anywhere(code)
        for match in _STRING.finditer(code):
            text = next(filter(None, match.groups()[1:]), "").replace("\\", "").strip("*^$")
            is_plain = is_proposed and re.fullmatch(r"[A-Za-z ]*", text)
            if not (is_plain or self.holds(text) or self._knows(text)):
                yield "string", text
        bare = _OPTION.sub(" ", _COMMIT.sub(" ", _LINK.sub(" ", _STRING.sub(" ", code))))
        own = self._declared  # One snippet may use what an earlier one declared.
        if is_proposed:
            own.update(map("".join, _DECLARED.findall(bare)))
            own = {*own, *_BARE_WORD.findall(bare), *_ARGUMENT.findall(bare)}
        for token in _TOKEN.findall(bare):
            if not _PLAIN.fullmatch(token) and not self._knows(token, own):
                yield "name or path", token.rstrip("(")

    def _anywhere(self, text: str) -> Iterator[tuple[str, str]]:
        yield from (("link", each) for each in _LINK.findall(text) if not self.holds(each))
        for each in _COMMIT.findall(text):
            if each not in self._facts:
                yield "commit", each
        for platform in PLATFORMS:
            if (named := platform.search(text)) and not platform.search(self._facts):
                yield "browser or system", named[0]

    def _knows(self, token: str, own: set[str] | None = None) -> bool:
        token = token.rstrip("()").lstrip("*")
        if token in NAMES or self.holds(token):
            return True
        if any(each.fullmatch(token) for each in PLATFORMS):
            return True  # `_anywhere` judges these, however they are spelled.
        if token.startswith(("#", "/")) or (token.startswith("@") and "." not in token):
            return False
        if _FILE.search(token) and not token.endswith(".json"):
            return False
        # A chain such as page.getByRole is known if each of its links is.
        parts = re.split(r"\.|::?|/", token.lstrip("@."))
        return all(each in self._words or each in (own or ()) for each in parts)


def is_name(token: str) -> bool:
    """Whether a word of prose is written like code, a path or an address."""
    if _PLAIN.fullmatch(token):
        return False
    return bool(_CODE_LIKE.search(token)) or token.count("/") > 1


def without_names(prose: str) -> str:
    """The digits of a name or a commit are no figure."""
    prose = _COMMIT.sub("…", _LINK.sub("…", prose))
    return _TOKEN.sub(lambda match: "…" if is_name(match[0]) else match[0], prose)
