"""Report text made safe to store: no terminal escapes, no control characters, no secrets."""

import re
import unicodedata

MAX_MESSAGE = 64_000
MAX_NAME = 2_000
REDACTED = "[redacted]"

_ESCAPES = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?"  # titles, links, clipboard writes
    r"|\x1b[ -/]*[0-~]"
    r"|#x1B\[[0-9;]*m"  # how pytest writes a colour
)
# With the BOM, and the marks that reorder text on screen.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_LINE_BREAKS = re.compile("\r\n?|[\u2028\u2029]")
_SURROGATES = re.compile("[\ud800-\udfff]")

_TOKEN_SHAPES = re.compile(
    r"\b(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|gl(?:pat|rt|cbt|dt)-[\w-]{16,}"
    r"|xox[abeprs]-[\w-]{10,}|[sr]k_(?:live|test)_\w{10,}|whsec_\w{16,}"
    r"|sk-(?=[\w-]{0,80}\d)[\w-]{20,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w-]{20,}"
    r"|npm_[A-Za-z0-9]{30,}|pypi-[\w-]{40,}|hf_[A-Za-z0-9]{30,}|SG\.[\w-]{16,}\.[\w-]{16,})"
    r"|(?<![\w-])eyJ[\w-]{6,}\.[\w-]{6,}(?:\.[\w-]*)?"
    r"|(?<=hooks\.slack\.com/services/)[\w/]+"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,20}PRIVATE KEY-----|\Z)"
)
_URL_PASSWORD = re.compile(
    r"(:\\?/\\?/[^\s/:@]{0,200}:)(?:[^\s/]{1,500}|(?!\d+\\?/|/)[^\s@]{1,200})(?=@)"
    r"|(://)[\w-]{20,500}(?=@)"
)
_SCHEME_TOKEN = re.compile(
    r"\b((?i:bearer) +|Basic +)(?=[\w.~+/-]{1,200}?(?:[\d=_]|[a-z][A-Z]))[\w.~+/=-]{8,}"
)

_HEADER = r"authorization|cookies?"
_KEY = (
    r"pass(?:word|wd|phrase)|_pass|pwd|secret|token|credentials?|signature|session[_-]?id"
    r"|(?:api|access|private|secret|account|subscription)[_-]?key"
)
_QUOTED = r"""\\"(?:[^"\n]*?)\\"|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?"""
# Group 1 stays and group 2 is the secret. Matching starts at the telling word, so any prefix
# ("X-Auth-", "DB_") comes free and long runs of letters cost nothing.
_NAMED_VALUES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"""((?:{_HEADER}|{_KEY})\\?["']?[ \t]*(?:=>|[:=])[ \t]*(?:\[\s{{0,40}})?b?)({_QUOTED})""",
        rf"""((?:{_HEADER}|{_KEY})["'],\s{{0,40}}["']?value["']?: *)({_QUOTED})""",
        rf"""((?:{_HEADER}|x-api-key)["'], *b?)({_QUOTED})""",
        rf"""((?:{_HEADER})(?::\s{{0,20}}|=| => ))(?!\s|\[?b?\\?["'])([^\n]+)""",
        rf"""((?:{_KEY}|[?&](?:key|sig|auth))=)(?![=>]|b?\\?["'])([^\s&;"'<>]+)""",
        rf"""((?:pass(?:word|wd|phrase)|-(?:token|key|secret)): +|--(?:{_KEY}) +)([^\s"'-]\S*)""",
        rf"""(<[\w:-]{{0,40}}?(?:{_KEY})>)([^<\n]+)""",
        r"""(\bcurl [^\n]{0,300}?(?:-u|--user) ?["']?[^\s:]{1,100}:)([^\s"']+)""",
        r"""(name["']?: ["'][^"'\n]{0,60}(?:sid|sess|auth|token|jwt)[^"'\n]{0,60}["'],\s{0,40}"""
        rf"""["']?value["']?: *)({_QUOTED})""",
        # "Unexpected token: }" is prose and "token = await get()" is code, so here the value has
        # to look like a secret.
        rf"""((?:{_KEY})(?::| =) +)((?=[\w+/=-]{{0,200}}\d|[\w+/=-]{{16}})[\w+/=!#$%-]{{5,}})(?![\w.(\[])""",
        rf"""((?:{_KEY})(?::| =)? +)((?=[\w+/=-]{{0,200}}\d)[\w+/=.-]{{12,}})""",
        rf"""(password[^\n]{{0,80}}?(?:\.(?:fill|type|pressSequentially)\(|["']\s*, ))"""
        rf"""({_QUOTED})(?=\))""",
        rf"""(type="password"[^>\n]{{0,200}}? value=)({_QUOTED})""",
    )
]
_TELLING_WORD = re.compile(rf"{_HEADER}|{_KEY}|key|sig=|auth|curl |sid|sess|jwt", re.IGNORECASE)
_LOGGED_TYPING = re.compile(rf"(- (?:fill|type|pressSequentially)\()({_QUOTED})")
_NAMED_IN_TITLE = re.compile(
    rf"((?:{_KEY}|{_HEADER})(?:=|: ?))((?=[\w+/=.-]{{0,200}}\d)[\w+/=.-]{{7,}})", re.IGNORECASE
)


def printable(text: str) -> str:
    """The text with nothing left that a terminal would act on, line feeds and tabs aside."""
    if text.isprintable():
        return text
    text = _LINE_BREAKS.sub("\n", _ESCAPES.sub("", text))
    return _SURROGATES.sub("\ufffd", _CONTROLS.sub("", text))


def one_line(text: str) -> str:
    text = printable(text).replace("\n", " ").replace("\t", " ").strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def clean_name(text: str) -> str:
    """A title, branch or path. "Cookie: banner hides" is a fine title, so only what looks
    like a secret goes."""
    text = one_line(text)[:MAX_NAME]
    if "=" in text or ":" in text:
        text = _NAMED_IN_TITLE.sub(_hide_value, text)
    return _redact_shapes(text)


def clean_message(text: str) -> str:
    """An error or a link. A very long one keeps its start and its end."""
    text = printable(_ESCAPES.sub("", shorten(text, 4 * MAX_MESSAGE)))
    if _TELLING_WORD.search(text):
        for pattern in _NAMED_VALUES:
            text = pattern.sub(_hide_value, text)
        if "password" in text.lower():
            text = _LOGGED_TYPING.sub(_hide_value, text)
    return shorten(_redact_shapes(text).strip(), MAX_MESSAGE)


def shorten(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    # Cutting at line ends never parts a secret from the name that gives it away.
    head = text[: limit * 3 // 4]
    tail = text[-(limit // 5) :].partition("\n")[2]
    return f"{head}\n[… cut …]\n{tail}"


def _redact_shapes(text: str) -> str:
    if "@" in text:
        text = _URL_PASSWORD.sub(lambda match: (match[1] or match[2]) + REDACTED, text)
    return _SCHEME_TOKEN.sub(rf"\1{REDACTED}", _TOKEN_SHAPES.sub(REDACTED, text))


def _hide_value(match: re.Match[str]) -> str:
    quote = match[2][0] if match[2][0] in "\"'" else ""
    return f"{match[1]}{quote}{REDACTED}{quote}"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
