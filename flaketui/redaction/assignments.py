"""Finds values assigned to a secret's name, in any language: password=X, "token": "X", --secret
X."""

import re
from collections.abc import Iterable, Iterator

from flaketui.redaction.looks import Kind, is_common, is_secret, kind_of, looks_secret
from flaketui.redaction.spans import LITERAL, Span, inside

# Every name that `kind_of` knows holds one of these.
CLUES = (
    "pass", "pw", "secret", "pin", "token", "cred", "signature", "jwt", "otp", "_pat", "hmac",
    "auth", "sess", "sid", "csrf", "xsrf", "bearer", "salt", "dsn", "webhook", "key", "cookie",
)  # fmt: skip

_NAME_START = re.compile(r"[\w-]{0,60}+")
_NAME_END = re.compile(r"[\w-]{0,60}+(?:\.(?:key|value)\b)?")
_QUOTE = r"""\\{0,3}["']"""
_LINK = re.compile(
    rf"""(?P<record>{_QUOTE},?[\s+E-]{{0,40}}+
        (?:["']?\w+["']?:\ [^\n,]{{1,40}},[\s+E-]{{1,40}}+){{0,6}}?
        \\?["']?value\\?["']?\ ?[:=]\ ?)
    |(?P<listed>\n[ ]{{1,40}}+value:[ ])
    |(?P<pair>{_QUOTE},[\s+E]{{0,40}}+(?=b?{_QUOTE}))
    |(?:{_QUOTE}[\])]?|\])?(?:(?::\ ?[\w.\[\]|\ ]{{1,30}}?\ (?==\ )|[ \t]{{0,20}}+)
        (?P<sign>=>|:=|[=!]==?|=|:(?!:))(?P<gap>[ \t]{{0,40}}+))
    |(?P<tag>(?:\ [\w:]{{1,40}}+="[^"\n]{{0,200}}+"){{0,4}}+>)(?=[^<\n]{{1,500}}+</)
    |(?P<form_part>\\?"(?:\r?\n|\\r\\n){{2}})
    |(?P<call>\()(?={_QUOTE})
    |(?P<words>(?:\ (?:is|was|of|to\ be|to))?\ )""",
    re.VERBOSE,
)
# What may stand around a value: a list, a wrapper such as SecretStr(, or a string's prefix.
_VALUE = re.compile(
    rf"""(?:\[\s{{0,40}}+|[A-Z]\w{{0,20}}+\()?[bru]?
        (?:\\+"(?P<escaped>[^"\n]*?)\\+"|\\'(?P<single>[^'\n]*?)\\'|(?P<quoted>{LITERAL}))
    |(?P<bare>(?:[^\s"'`<>&;,\\]|[&;,](?![\s"']|$|\#?[\w.-]{{1,40}}+[=;]))++)""",
    re.VERBOSE,
)
_CODE = re.compile(r"[A-Za-z_][\w.]*+[(\[]|(?:self|this|process|os|env|config|settings)\.|[{\[(]")
_SCHEME = re.compile(
    r"\s{0,20}+(?:((?i:bearer|basic|token|digest|negotiate|ntlm|api-?key|oauth|aws4\S*+|ssws))"
    r" ++)?((?(1)(?:\w++=[^\n]++|[^\s\"',]++)|[^\s\"',]++))"
)
_COOKIE = re.compile(r"""(?:[;,] ?|\s{0,20}+)([\w.%-]{1,100}+)=("[^"\n]*+"|[^\s;"']*+)|; ?\w++""")
_COOKIE_SETTINGS = ("path", "domain", "expires", "max-age", "samesite")


def name_at(text: str, at: int) -> tuple[int, int]:
    """The start and end of the identifier that contains the keyword at this offset."""
    before = _NAME_START.match(text[max(at - 60, 0) : at][::-1])
    after = _NAME_END.match(text, at)
    assert before and after  # Both patterns match the empty string.
    return at - before.end(), after.end()


def assigned(text: str, clues: Iterable[int], is_name: bool) -> Iterator[Span]:
    done = 0
    for at in clues:
        if at < done:
            continue
        start, done = name_at(text, at)
        name = text[start:done]
        if name == "key" and text[start - 1 : start] == ".":
            name = text[name_at(text, start - 1)[0] : done]
        if (kind := kind_of(name)) and (link := _LINK.match(text, done)):
            before = text[max(start - 24, 0) : start]
            for span in _value(text, name, kind, link, before):
                value, done = text[span.start : span.end], span.end
                # In a title, "password=short" names a test case and is not a secret.
                if not is_name or (len(value) > 5 and not is_common(value)):
                    yield span


def _value(text: str, name: str, kind: Kind, link: re.Match[str], before: str) -> Iterator[Span]:
    # Match at most 300 characters, to bound the time spent on long values that are not secrets.
    match = _VALUE.match(text, link.end(), link.end() + 300)
    is_bare = match is None or match["bare"] is not None
    if kind == "header" and link["sign"] and is_bare:
        yield from _header(text, name, link.end())
        return
    if match is None or not match[match.lastgroup or 0]:
        return
    span = inside(match, match.lastgroup or 0)
    value = text[span.start : span.end]
    is_flag = name.startswith("--")
    if link["tag"]:
        span = Span(link.end(), text.index("<", link.end()))
        found = is_secret(kind, text[span.start : span.end])
    elif "unexpected" in before.lower() or value.startswith("-" if is_flag else "[redacted"):
        found = False
    elif link["pair"]:
        # A list of field names, such as ["password", "email"], is no assignment.
        is_pair = is_flag or kind == "header" or "-" in name
        found = is_secret(kind, value) if is_pair else looks_secret(value)
    elif link["call"] or (link["words"] and (not is_flag or link["words"].strip())):
        # In 'secret "db-login" not found', the quotation is a name.
        is_quoted_password = "passw" in name.lower() and not is_bare and not is_common(value)
        found = kind != "maybe" and (
            (looks_secret(value.rstrip(".:)")) and len(value) > 6 and not _CODE.match(value))
            or (is_quoted_password and is_secret(kind, value))
        )
    elif is_bare:
        found = _is_bare_secret(text, kind, link, match)
    else:
        found = is_secret(kind, value)
    if not found:
        return
    if match.end() == link.end() + 300 and (whole := _VALUE.match(text, link.end())):
        span = inside(whole, whole.lastgroup or 0)
    if is_bare and not link["tag"]:
        span = span._replace(end=span.start + len(_trimmed(text[span.start : span.end])))
    yield span
    if kind == "header":
        yield from _header(text, name, span.start)


def _trimmed(value: str) -> str:
    """Strips trailing punctuation that belongs to the surrounding text."""
    return value.rstrip(")]}.:") or value


def _is_bare_secret(text: str, kind: Kind, link: re.Match[str], match: re.Match[str]) -> bool:
    value = _trimmed(match["bare"])
    is_variable = re.fullmatch(r"[A-Za-z_.]+", value) and kind_of(value)
    if _CODE.match(value) or (is_variable and not link["words"]):
        return False
    if link["words"] or (link["sign"] == "=" and not link["gap"]):
        return is_secret(kind, value) and not (value.isdecimal() and len(value) < 4)
    # What follows "password: " is often prose, and what follows "token = " is often code.
    ends_line = text[match.end() : match.end() + 1] in ("", "\n")
    stands_alone = ends_line and len(value) > 3 and (kind == "password" or len(value) > 15)
    return is_secret(kind, value) and (
        looks_secret(value) or (stands_alone and link["sign"] in (":", "="))
    )


def _header(text: str, name: str, at: int) -> Iterator[Span]:
    """Finds only cookie values and credentials, since "cookie: connection refused" is an error
    message."""
    if "cookie" in name.lower():
        while cookie := _COOKIE.match(text, at):
            at = cookie.end()
            if cookie[2] and cookie[1].lower() not in _COOKIE_SETTINGS:
                yield inside(cookie, 2, sure=len(cookie[2]) >= 8 and looks_secret(cookie[2]))
    elif (match := _SCHEME.match(text, at)) and (
        is_secret("token", match[2]) if match[1] else looks_secret(match[2])
    ):
        yield Span(*match.span(2))
