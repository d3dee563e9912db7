"""Finds secrets by the context that a runner prints them in: headers, typed text and compared
values."""

import re
from collections.abc import Iterator

from flaketui.redaction.looks import Kind, is_common, is_secret, kind_of, looks_secret
from flaketui.redaction.spans import LITERAL, Span, inside, literals

# The headers under a request or a response, in Playwright's call log and in a dump of HTTP.
_METHOD = "(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)"
_LOGGED_HEADERS = re.compile(
    r"[→←] (?:[A-Z]++ |\d{3})[^\n]*+"
    r"((?:\n(?:E )?[ \t]*+(?:- |\d+ × ) *+:?[^\s:]++:(?!\S)[^\n]*+)*+)"
)
_DUMPED_HEADERS = re.compile(
    rf"(?m)^(?:E )?[ \t]*+(?:[<>] )?(?:{_METHOD} \S++ HTTP/[\d.]++|HTTP/[\d.]++ \d{{3}}[^\n]*+"
    rf"|→ {_METHOD} \S++|← \d{{3}}[^\n]*+)"
    r"((?:\n(?:E )?[ \t]*+(?:[<>] )?(?!Expected|Received|Actual|\w*Error)[\w-]++: [^\n]*+)++)"
)
# A code frame may cut a call short. The match then ends where the frame does.
_GOES_ON = r"\n(?!\n|[ \t]*+at )"
_HEADER_OBJECT = re.compile(
    r"""eaders["']?(?: ?[:=] ?|\()(?:Object |new Headers\()?\{"""
    rf"""((?:{LITERAL}|[^{{}}"'`\n]|{_GOES_ON})*+)"""
)
_NAME_OR_VALUE = re.compile(rf"({LITERAL})(:)?")
_CUSTOM_HEADER = re.compile(rf"""["'][Xx]-[\w-]{{1,60}}+["'](?:: ?|\] ?= ?)({LITERAL})""")

# A code frame shows neighbouring lines too, and nothing says which of their fields hide input.
_ARGUMENT = rf"""{LITERAL}|[^()"'`\n]|{_GOES_ON}"""
_TYPING_CALL = re.compile(
    r"\.(?:fill|type|press_?[sS]equentially|insert_?[tT]ext|send_?[kK]eys|to_?[hH]ave_?[vV]alue)\("
    # With a second argument that is not options, the first is a selector.
    rf"(?:[\s\d|>^]*+(?:{LITERAL}),(?![\s\d|>^]*+(?:[{{)]|\w++=|$)))?"
    rf"((?:{_ARGUMENT}|\((?:{_ARGUMENT})*+\)?)*+)"
)
_LOGGED_TYPING = re.compile(rf"- (?:fill|type|pressSequentially)\(({LITERAL})")
_SENT_KEYS = re.compile(r"sendKeysToElement ?[{\[][^\n]{0,200}?value=\[([^\n]{0,500}?)\][,}]")
_PASSWORD_WORD = re.compile(r"(?i)passw|passphrase|pwd")
_PASSWORD_BOX = re.compile(r'(?i)- textbox "[^"\n]{0,60}?passw[^\n:]{0,100}+: (\S[^\n]*+)')
_INPUT = re.compile(r"<input\b[^<>\n]{0,1000}+")
_INPUT_VALUE = re.compile(rf"\bvalue=({LITERAL})")
_PASSWORD_FIELD = re.compile(
    r'(?im)type="password"|(?:^Locator:|waiting for)[^\n]{0,200}?(?:passw|passphrase|pwd)'
)
_FIELD_VALUE = re.compile(
    r"(?:(?:Expected|Received|Actual)(?: string| pattern| value)?: ++(?:not )?|unexpected value "
    r"""|expected (?:not )?to have Value )(?!""|''|<element)([^\n]+)"""
)

# The last name of what a failing assertion is about: its source line, pytest's "where", or the
# description that a Java assertion was given.
_OPERAND = r"""([\w-]{2,60}+)(?:["'][\])]|\(\))?"""
_FAILING_LINE = r">(?<![^\n]>)[ \d|]++"
_SUBJECTS = [
    re.compile(pattern)
    for pattern in (
        rf"{_FAILING_LINE}(?:assert |expect\()[^\n]{{0,200}}?\b{_OPERAND}"
        r"(?= [=!]=| (?:not )?in |\.startswith|\)\.(?:not\.)?to(?:Be|\w*Equal|Contain|Match)\()",
        rf"{_FAILING_LINE}assert [^\n]{{0,200}}? [=!]= [^\n]{{0,100}}?\b{_OPERAND}(?=\n)",
        rf"{_FAILING_LINE}self\.assert\w++\([^\n,]{{0,200}}?\b{_OPERAND}(?=, )",
        r'Expected path: "[^"\n]{0,100}?\b(\w{2,60}+)"',
    )
]
_DESCRIBED = re.compile(r"\b(\w{2,60}+)(?: ==> expected: <| expected:<|\] ?\n?[eE]xpect)")
# That pattern is tried at every word, so it runs only where its end is found.
_DESCRIPTION_ENDS = re.compile(r" expected: ?<"), re.compile(r"\] ?\n?[eE]xpect")
_WHERE = re.compile(rf"(?:where|and) ++({LITERAL}) = [^\n]{{0,300}}?\b{_OPERAND}(?=\n|$)")
_COMPARED = re.compile(
    rf"(?:assert|Error:) b?({LITERAL})(?: (?:[=!]=|(?:not )?in) b?({LITERAL}))?"
    rf"|(?i:expected|received|actual|but was)(?: string| substring| value)?: *+(?:not )?"
    rf"(?:({LITERAL})|<([^\n<>]{{1,500}}+)>)"
)
_DIFF_LINE = re.compile(r"\n(?:E| ) ++[+-] (\S[^\n]*+)")


def logged_headers(text: str) -> Iterator[Span]:
    """Finds every header's value: any may be a credential, and dates would split one error group
    into many."""
    for pattern in (_LOGGED_HEADERS, _DUMPED_HEADERS):
        for match in pattern.finditer(text):
            yield Span(*match.span(1), sure=False, replacement="")


def header_values(text: str) -> Iterator[Span]:
    for headers in _HEADER_OBJECT.finditer(text):
        for match in _NAME_OR_VALUE.finditer(text, *headers.span(1)):
            if not match[2]:
                yield inside(match, 1, sure=False)


def custom_headers(text: str) -> Iterator[Span]:
    return (inside(match, 1, sure=False) for match in _CUSTOM_HEADER.finditer(text))


def typed_in_code(text: str) -> Iterator[Span]:
    for match in _TYPING_CALL.finditer(text):
        field = text[max(match.start() - 80, 0) : match.start(1)].rpartition("\n")[2]
        yield from literals(text, *match.span(1), sure=bool(_PASSWORD_WORD.search(field)))


def typed_in_log(text: str) -> Iterator[Span]:
    if _PASSWORD_WORD.search(text):
        sure = bool(_PASSWORD_FIELD.search(text))
        yield from (inside(match, 1, sure) for match in _LOGGED_TYPING.finditer(text))


def sent_keys(text: str) -> Iterator[Span]:
    return (Span(*match.span(1), sure=False) for match in _SENT_KEYS.finditer(text))


def password_boxes(text: str) -> Iterator[Span]:
    """Playwright's outline of a page shows what each field holds."""
    return (inside(match, 1) for match in _PASSWORD_BOX.finditer(text))


def password_inputs(text: str) -> Iterator[Span]:
    for tag in _INPUT.finditer(text):
        is_secret_field = re.search(r"(?i)passw|token|secret|csrf", tag[0])
        is_button = re.search(r"type=.?(?:submit|button|checkbox)", tag[0])
        if is_secret_field and not is_button and (match := _INPUT_VALUE.search(text, *tag.span())):
            yield inside(match, 1)


def field_values(text: str) -> Iterator[Span]:
    if _PASSWORD_FIELD.search(text):
        yield from (inside(match, 1) for match in _FIELD_VALUE.finditer(text))


def explained_values(text: str) -> Iterator[Span]:
    """pytest puts the value first: "where 'X' = settings.password"."""
    for match in _WHERE.finditer(text):
        span, kind = inside(match, 1), kind_of(match[2])
        if kind and _is_compared_secret(kind, text[span.start : span.end]):
            yield span


def compared_values(text: str) -> Iterator[Span]:
    """When an assertion is about a secret, either side of it may be the real one."""
    subjects = list(_SUBJECTS)
    if any(each.search(text) for each in _DESCRIPTION_ENDS):
        subjects.append(_DESCRIBED)
    names = (match[1] for pattern in subjects for match in pattern.finditer(text))
    if kind := next(filter(None, map(kind_of, names)), None):
        for pattern in (_COMPARED, _DIFF_LINE):
            for match in pattern.finditer(text):
                for group in range(1, pattern.groups + 1):
                    span = inside(match, group) if match[group] else Span(0, 0)
                    if _is_compared_secret(kind, text[span.start : span.end]):
                        yield span


def _is_compared_secret(kind: Kind, value: str) -> bool:
    # A lexer's tokens are compared too, and they are short.
    is_long = len(value) >= (5 if kind == "password" else 12)
    return is_secret(kind, value) and not is_common(value) and (is_long or looks_secret(value))
