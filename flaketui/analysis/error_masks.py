"""Hides what differs between two occurrences of one error: ports, ids, times, paths, numbers."""

import re
from functools import lru_cache
from http import HTTPStatus

HIDDEN = "…"

_STATUSES = {str(status.value): status.phrase.lower() for status in HTTPStatus if status >= 200}
_SPEAKS_OF_STATUS = re.compile(
    r"(?:status|code|http|respon|return|got|receiv|actual|expect|was|found|error|fail|assert"
    r"|equal|to be|==|->|→|\b(?:get|post|put|patch|delete) )[^\n]{0,60}$",
    re.IGNORECASE,
)
_NAMES_A_THING = re.compile(
    r"(?:\b(?:id|order|user|item|row|line|port|pid|job)\W{0,3}|[#$/:=-])$", re.I
)
_EXIT_CODE = re.compile(r"(?:exit(?:ed with)? (?:code|status)|signal):? ?$", re.IGNORECASE)

_VOLATILE = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?:file://)?(?:/private)?(?:/tmp|/var/tmp|/var/folders|/dev/shm)/[^\s'\"`)\]]*",
         "<tmp>"),
        (r"(?i)\b[a-z]:[\\/][^\s'\"]{0,200}?[\\/]te?mp[\\/][^\s'\"`)\]]*", "<tmp>"),
        (r"(?:file://|(?<![\w/.])(?:/(?:home|Users|root|builds|__w|var|opt|usr|workspace|app)"
         r"|[A-Za-z]:)(?=[\\/]))[^\s'\"`()]*[\\/]", ""),
        (r"(://[^\s?'\"]{1,300})\?[^\s'\")]+", rf"\1?{HIDDEN}"),
        (r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", HIDDEN),
        (r"\d{4}-\d\d-\d\d(?:[T ][\d:.,]+(?:Z|[+-][\d:]+)?)?|\b\d\d?:\d\d:\d\d[\d.]*", HIDDEN),
        (r"\b(?:\d{1,3}(?:\.\d{1,3}){3}|localhost)\b|\[?::1\]?(?=:)", "<host>"),
        (r"(?<=[\w>\]]):\d+(?::\d+)?\b", f":{HIDDEN}"),
        (r"\b(?:\d+[hm])+[\d.]+s\b", f"{HIDDEN}s"),
        (r"(?<![\w.])\d[\d.,]* ?(?:ms|µs|ns|s|secs?|m|min|(?:milli)?seconds?|minutes?)\b",
         f"{HIDDEN}s"),
        (r"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:\d\d? )?"
         r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d[\d, ]*", HIDDEN),
        (r"\b[a-f]{8,}\b|(?<=[-_])[b-df-hj-np-tv-xz]{5,}\b(?<!https)", HIDDEN),
        (r"\b0x[0-9a-fA-F]+|(?<=@)[0-9a-f]{5,}\b", HIDDEN),
        (r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+\.[a-z][\w.]+|\[email \w{6}\]", "<email>"),
    )
]  # fmt: skip
_LOCAL_PORT = re.compile(r":(?:(?<=localhost:)|(?<=127\.0\.0\.1:))\d{4,5}\b")
_WORD_WITH_DIGIT = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]*\d[A-Za-z0-9]*(?:[.,]\d+)*")
_REAL_WORD = re.compile(
    r"[A-Z]?[a-z]{2,}(?:[A-Z][a-z]+)*\d{1,2}(?:[A-Z][a-z]+)*|[A-Za-z]\d[a-z]?|[A-Z]{1,2}\d{4}"
)


def without_local_ports(text: str) -> str:
    """Such a port differs in every run, and without it most text has been seen before."""
    return _LOCAL_PORT.sub(":0", text)


def mask(text: str, keep_small_numbers: bool = False) -> str:
    return _mask(without_local_ports(text), keep_small_numbers)


@lru_cache(maxsize=2**14)
def _mask(text: str, keep_small_numbers: bool) -> str:
    for pattern, replacement in _VOLATILE:
        text = pattern.sub(replacement, text)

    def hide(match: re.Match[str]) -> str:
        word = match[0]
        if not word[0].isdigit():
            # utf8, h1, toBase64 and TS2345 mean something. worker3 does not, and is masked below.
            if _REAL_WORD.fullmatch(word):
                return re.sub(r"(?<=[a-z]{4})\d+$", HIDDEN, word)
            stem = re.fullmatch(r"([a-z]{4,})\d+", word)
            return f"{stem[1]}{HIDDEN}" if stem and not re.fullmatch("[a-f]+", stem[1]) else HIDDEN
        before, after = text[max(match.start() - 80, 0) : match.start()], text[match.end() :]
        meaningful = _is_status(word, before, after) or _EXIT_CODE.search(before)
        small = keep_small_numbers and len(word) <= 6 and not re.search(r"[\w/#-]$", before)
        return word if meaningful or small else HIDDEN

    return " ".join(_WORD_WITH_DIGIT.sub(hide, text).split())


def _is_status(word: str, before: str, after: str) -> bool:
    if word not in _STATUSES:
        return False
    if re.search(r"(?i)(?:status|code)\W{0,3}$", before):
        return True
    if _NAMES_A_THING.search(before):
        return False
    return after.lstrip(" (:-").lower().startswith(_STATUSES[word]) or bool(
        _SPEAKS_OF_STATUS.search(before)
    )


def statuses_in(text: str) -> list[str]:
    return re.findall(r"\b[45]\d\d\b", mask(text))
