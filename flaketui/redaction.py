"""Report text made safe to store: printable, of a bounded length, and with no secrets."""

import re

from flaketui.text import ESCAPES, one_line, printable, shorten

MAX_MESSAGE = 64_000
MAX_NAME = 2_000
REDACTED = "[redacted]"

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
        rf"""((?:{_KEY})(?::| =) +)((?=[\w+/=-]{{0,200}}\d|[\w+/=-]{{16}})[\w+/=!#$%-]{{5,}})"""
        r"(?![\w.(\[])",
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

# The headers under a request or a response, in Playwright's call log and in a dump of HTTP.
_METHOD = "(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)"
_LOGGED_HEADERS = re.compile(
    r"((?:→ [A-Z]+ |← \d{3})[^\n]*+)"
    r"(?:\n(?:E )?[ \t]*+(?:- |\d+ × ) *+:?[^\s:]++:(?!\S)[^\n]*+)*+"
)
_DUMPED_HEADERS = re.compile(
    rf"(?m)^((?:E )?[ \t]*+(?:[<>] )?(?:{_METHOD} \S++ HTTP/[\d.]++|HTTP/[\d.]++ \d{{3}}[^\n]*+))"
    r"(?:\n(?:E )?[ \t]*+(?:[<>] )?(?!Expected|Received|Actual|\w*Error)[\w-]++: [^\n]*+)++"
)
_LITERAL = r""""(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?|`(?:\\.|[^`\\\n])*+`?"""
_LITERALS = re.compile(_LITERAL)
# Code that a frame cut short ends with the frame.
_GOES_ON = r"\n(?!\n|[ \t]*+at )"
_HEADER_OBJECT = re.compile(
    r"""(?i)(headers["']?(?: ?[:=] ?|\()(?:Object |new Headers\()?\{)"""
    rf"""((?:{_LITERAL}|[^{{}}"'`\n]|{_GOES_ON})*+)"""
)
_NAME_OR_VALUE = re.compile(rf"(?:{_LITERAL})(:)?")
_CUSTOM_HEADER = re.compile(rf"""(["'][Xx]-[\w-]{{1,60}}+["'](?:: ?|\] ?= ?))({_LITERAL})""")

# A code frame shows neighbouring lines too, and nothing says which of their fields hide input.
_ARGUMENT = rf"""{_LITERAL}|[^()"'`\n]|{_GOES_ON}"""
_TYPING_CALL = re.compile(
    r"(\.(?:fill|type|press_?[sS]equentially|insert_?[tT]ext|send_?[kK]eys|to_?[hH]ave_?[vV]alue)\("
    # With a second argument that is not options, the first is a selector.
    rf"(?:[\s\d|>^]*+(?:{_LITERAL}),(?![\s\d|>^]*+(?:[{{)]|\w++=|$)))?)"
    rf"((?:{_ARGUMENT}|\((?:{_ARGUMENT})*+\)?)*+)"
)
_PASSWORD_FIELD = re.compile(
    r'(?im)type="password"|(?:^Locator:|waiting for)[^\n]{0,200}?(?:passw|passphrase|pwd)'
)
_COMPARED_VALUE = re.compile(
    r"((?:Expected|Received|Actual)(?: string| pattern| value)?: ++(?:not )?|unexpected value "
    r"""|expected (?:not )?to have Value )(?!""|''|<element)([^\n]+)"""
)

_QUERY_VALUE = re.compile(r"([?&#;]([\w.-]{1,40}+)=)([\w%.~+/=-]++)")
_SECRET_PARAMETER = re.compile(
    r"(?i)(?:^|[_-])(?:otp|pin|pw|jwt|sid|nonce|hmac|session)$|[cx]srf|sessid|^saml|verifier$"
    r"|^(?:(?:auth|access|reset|verif|confirm|invit|login|device|otp)[a-z]*[_-]?)?code$"
)
_IDENTIFIER = re.compile(r"(?i)(?:id|sha|commit|ref|branch|revision|version|^v)$")
_UUID = re.compile(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_LONG_SEGMENT = re.compile(r"/[\w=-]{16,}+(?!\.\w)")
_PATH_TOKEN = re.compile(
    r"(?i)((?:(?:reset|passw|verif|confirm|invit|magic|token|activat|unsubscrib|recover|secret"
    r"|session|log-?in|sign-?in|auth|share|webhook)[a-z_-]{0,20}+/|reset/\w{1,8}+/))"
    r"([\w=-]{16,}+)(?!\.\w)"
)
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])")


def clean_name(text: str) -> str:
    """A title, branch or path. "Cookie: banner hides" is a fine title, so only what looks
    like a secret goes."""
    text = one_line(text)[:MAX_NAME]
    if "=" in text or ":" in text:
        text = _NAMED_IN_TITLE.sub(_hide_value, text)
    return _redact_shapes(text)


def clean_message(text: str) -> str:
    """An error or a link. A very long one keeps its start and its end."""
    text = printable(ESCAPES.sub("", shorten(text, 4 * MAX_MESSAGE)))
    text = _without_url_tokens(_without_typing(_without_headers(text)))
    if _TELLING_WORD.search(text):
        for pattern in _NAMED_VALUES:
            text = pattern.sub(_hide_value, text)
        if "password" in text.lower():
            text = _LOGGED_TYPING.sub(_hide_value, text)
    return shorten(_redact_shapes(text).strip(), MAX_MESSAGE)


def _without_headers(text: str) -> str:
    if "→" in text or "←" in text:
        text = _LOGGED_HEADERS.sub(r"\1", text)
    if "HTTP/" in text:
        text = _DUMPED_HEADERS.sub(r"\1", text)
    if "eaders" in text:
        text = _HEADER_OBJECT.sub(
            lambda match: match[1] + _NAME_OR_VALUE.sub(_hide_unless_name, match[2]), text
        )
    return _CUSTOM_HEADER.sub(_hide_value, text) if "X-" in text or "x-" in text else text


def _hide_unless_name(match: re.Match[str]) -> str:
    return match[0] if match[1] else _hide_literal(match)


def _without_typing(text: str) -> str:
    compared = "toHaveValue(expected)" in text or "to have Value" in text
    if compared and _PASSWORD_FIELD.search(text):
        text = _COMPARED_VALUE.sub(_hide_value, text)
    return _TYPING_CALL.sub(lambda match: match[1] + _LITERALS.sub(_hide_literal, match[2]), text)


def _hide_literal(match: re.Match[str]) -> str:
    quote = match[0][0]
    return f"{quote}{REDACTED}{quote}" if match[0].strip(quote) else match[0]


def _without_url_tokens(text: str) -> str:
    if "=" in text:
        text = _QUERY_VALUE.sub(_hide_parameter, text)
    if "/" in text and _LONG_SEGMENT.search(text):
        text = _PATH_TOKEN.sub(
            lambda match: _hide_value(match) if _is_random(match[2]) else match[0], text
        )
    return text


def _hide_parameter(match: re.Match[str]) -> str:
    """code=404 and code=US are no secrets, and links to builds are full of ids."""
    _, name, value = match.groups()
    if _SECRET_PARAMETER.search(name):
        secret = len(value) > 3
    else:
        plain = _IDENTIFIER.search(name) or _UUID.fullmatch(value) or re.search("[./]|%2", value)
        secret = not plain and _is_random(value)
    return match[1] + REDACTED if secret else match[0]


def _is_random(text: str) -> bool:
    """Names and slugs seldom change between digits, small letters and capitals."""
    return len(text) >= 16 and len(_CHANGE_OF_KIND.findall(text)) >= (6 if text.isalpha() else 4)


def _redact_shapes(text: str) -> str:
    if "@" in text:
        text = _URL_PASSWORD.sub(lambda match: (match[1] or match[2]) + REDACTED, text)
    return _SCHEME_TOKEN.sub(rf"\1{REDACTED}", _TOKEN_SHAPES.sub(REDACTED, text))


def _hide_value(match: re.Match[str]) -> str:
    quote = match[2][0] if match[2][0] in "\"'`" else ""
    return f"{match[1]}{quote}{REDACTED}{quote}"
