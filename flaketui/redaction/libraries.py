"""Secrets that libraries repeat in their errors: rejected input, SQL parameters, bad addresses."""

import re
from collections.abc import Iterator
from itertools import cycle

from flaketui.redaction.looks import (
    Kind,
    is_common,
    is_identifier_name,
    is_placeholder,
    is_random,
    is_secret,
    is_uuid,
    kind_of,
    looks_secret,
)
from flaketui.redaction.spans import LITERAL, Span, inside

_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_WORD = re.compile(r"[A-Za-z_][\w-]*+")
_DERIVED = re.compile(r"(?i)(?:_m?\d+|_hash|_digest|s)$")

_PYDANTIC_INPUT = re.compile(
    r"\[type=(?P<type>\w++), input_value=(?P<value>[^\n]{1,400}?), input_type="
)
_STRING = re.compile(r"""b?\\?(["'])(.*?)\\?\1""")
_FRAGMENT = re.compile(r"""[^\s"',:{}\[\]()=/@.\\]++""")
_CUT_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,100}+:(?!\d++(?:/|\.\.\.))([^\s/@]{1,100}?)\.\.\.")
_NEW_LINE = r"\n(?:E )?[ \t]*+"
_REJECTED = [
    re.compile(pattern)
    for pattern in (
        # pydantic's errors(), and FastAPI's response with status 422
        rf"""loc["']: ?[(\[](?P<name>[^)\]\n]{{1,200}}+)[)\]],[^{{}}]{{0,300}}?"""
        rf"""["']input["']: ?b?(?P<value>{LITERAL})""",
        # Spring's validation, and its binding of settings
        r"on field '(?P<name>[\w.]{1,200}+)': rejected value \[(?P<value>[^\n]{1,500}?)\](?:;|$)",
        rf"Property: (?P<name>\S{{1,200}}+){_NEW_LINE}Value: (?P<value>[^\n]++)",
        # jsonschema
        rf"On instance(?P<name>\[[^\n]{{1,200}}?\]):{_NEW_LINE}(?P<value>{LITERAL})",
        # A unique key in PostgreSQL, and in MySQL
        r"Key \((?P<name>[^)\n]{1,200}+)\)=\((?P<value>[^\n]{1,500}?)\) (?:already|is )",
        r"Duplicate entry \\?'(?P<value>[^\n]{1,500}?)\\?' for key \\?'(?P<name>[\w.]{1,200}+)",
    )
]

_SQL_PARAMETERS = re.compile(
    r"(?:\[(?:SQL )?parameters: |\bparameters: (?=\[ ?['\"])|with params (?=\[))([^\n]{1,5000}+)"
)
_SQL_STATEMENT = re.compile(r"(?i)\b(?:insert into|update|select|delete from|create|alter|call)\b")
_INSERTED_COLUMNS = re.compile(r"(?i)insert into [^\s(]++ ?\(([^()]++)\)")
_COMPARED_COLUMN = re.compile(r"""(?i)\b(\w++)["`]? ?(?:[!<>]?=|like) ?(?:\?|%s|[$:]\d)""")
_SQL_VALUE = re.compile(
    rf"""(?:["'](?P<name>\w{{1,100}}+)["']: )?"""
    rf"""(?:b?(?P<text>{LITERAL})|[\w.]++\([^()]*+\)|[\w.+-]++)"""
)
_FAILING_ROW = re.compile(r"Failing row contains \(([^\n]{1,5000})\)")

_BAD_HEADER = re.compile(
    r"(?:(?i:invalid|illegal) header (?:field )?value:?|in header value:|has field value"
    r"""|Header part|Headers\.\w++:) \(?b?(\\?["'])(?P<quoted>[\s\S]{1,4000}?)\1"""
    r"|Unexpected char \w++ at \d++ in [\w-]++ value: (?P<bare>[^\n]++)"
    r"|Error: (?P<leading>(?:\w{1,9}+ (?!is not))?\S++)\s{1,9}+is not a legal HTTP header value"
)
# The usual reason for an invalid header is a line break read from a file along with the secret.
_PADDING = r"(?:\s|\\{1,4}[nrt]){0,8}"
_CREDENTIAL = re.compile(
    rf"(?s){_PADDING}+(?:(?i:bearer|basic|token|api-?key)\b ?)?+(.*?){_PADDING}"
)
_ORDINARY_HEADER = re.compile(r"[a-z]++/[\w.+*-]++(?:[;,].*)?|[\w-]++/[\d.]++(?: .*)?")

_TAIL = r"""(?!\w++://)([^\s"'\\]{1,200})@[\w.-]++"""
_HOSTS_WITH_PASSWORD = [
    re.compile(pattern)
    for pattern in (
        r"(?i:host(?: ?name)?|server on|socket|nonnumeric port|with base 10)"
        rf"""(?:["']?[:=] ?| )\\?["']{_TAIL}""",
        rf"(?:ENOTFOUND|EAI_AGAIN|HostException:) {_TAIL}",
        rf"resolve \\?'{_TAIL}\\?' \(\[Errno",
        rf"lookup {_TAIL}(?:: no such host| on \S++:53)",
        rf"Error -?\d++ connecting to {_TAIL}",
    )
]
_BAD_PORT = re.compile(
    r"""(?:Port could not be cast to integer value as|[Ii]nvalid port:?|nonnumeric port:)"""
    r""" \\?["']:?([^\s"'\\]{1,200}+)"""
)


def _kind_among(names: str) -> Kind | None:
    """The kind of the last secret's name in a path or a statement, such as users.password_hash."""
    words = reversed(_WORD.findall(names))
    kinds = (kind_of(word) or kind_of(_DERIVED.sub("", word)) for word in words)
    return next(filter(None, kinds), None)


def _may_be_secret(value: str) -> bool:
    return looks_secret(value) and not (is_uuid(value) or _EMAIL.fullmatch(value))


def _is_token(value: str) -> bool:
    return is_random(value, shortest=12) and _may_be_secret(value) and "://" not in value


def pydantic_inputs(text: str) -> Iterator[Span]:
    for match in _PYDANTIC_INPUT.finditer(text):
        # The field's path has a line of its own, above the complaint about it.
        before = text[max(match.start() - 600, 0) : match.start()].replace("\\n", "\n")
        field = before.rpartition("\n")[0].rpartition("\n")[2].strip().rpartition(" ")[2]
        kind, (start, end) = _kind_among(field), match.span("value")
        string = _STRING.fullmatch(text, start, end)
        if string and kind and is_secret(kind, string[2]):
            yield Span(*string.span(2))
        elif kind == "password" and match["value"].isdecimal():
            yield Span(start, end)
        elif "..." in match["value"]:
            # pydantic cuts the middle from a long input, and with it what the other rules would
            # match.
            for part in _FRAGMENT.finditer(text, start, end):
                if _may_be_secret(part[0]) and not is_identifier_name(field):
                    yield Span(*part.span(), sure=False)
            for password in _CUT_URL_PASSWORD.finditer(text, start, end):
                yield Span(*password.span(1), sure=False)
        elif string and match["type"] == "extra_forbidden" and _is_token(string[2]):
            # pydantic-settings prints every line of a .env file that its model does not declare.
            yield Span(*string.span(2), sure=not is_identifier_name(field))


def rejected_values(text: str) -> Iterator[Span]:
    """The error names a field in one place, and gives its value in another."""
    for pattern in _REJECTED:
        for match in pattern.finditer(text):
            span, kind = inside(match, "value"), _kind_among(match["name"])
            if kind and is_secret(kind, text[span.start : span.end]):
                yield span


def sql_parameters(text: str) -> Iterator[Span]:
    """A value is judged by its column where the statement shows which that is."""
    previous_end = 0
    for match in _SQL_PARAMETERS.finditer(text):
        before = text[max(match.start() - 4000, previous_end) : match.start()]
        before, previous_end = before.rpartition("[SQL: ")[2], match.end()
        statement = before[found.start() :] if (found := _SQL_STATEMENT.search(before)) else ""
        values = list(_SQL_VALUE.finditer(text, *match.span(1)))
        names_a_secret = _kind_among(statement) is not None
        for value, column in zip(values, cycle(_columns(statement, len(values)))):
            if not value["text"]:
                continue
            span, name = inside(value, "text"), value["name"] or column
            content = text[span.start : span.end]
            if kind := _kind_among(name):
                if is_secret(kind, content):
                    yield span
                continue
            if names_a_secret and not name:
                is_hidden = not is_placeholder(content)
            elif names_a_secret or not statement:
                is_hidden = _may_be_secret(content)
            else:
                is_hidden = _is_token(content)
            if is_hidden and not is_identifier_name(name):
                yield span._replace(sure=_is_token(content))


def _columns(statement: str, values: int) -> list[str]:
    """The column of each positional parameter in a row, or one empty name if that is unclear."""
    inserted = _INSERTED_COLUMNS.match(statement)
    columns = _WORD.findall(inserted[1]) if inserted else _COMPARED_COLUMN.findall(statement)
    return columns if columns and values % len(columns) == 0 else [""]


def failing_rows(text: str) -> Iterator[Span]:
    """PostgreSQL prints the row that broke a constraint, without its columns' names."""
    for row in _FAILING_ROW.finditer(text):
        for value in re.finditer(r"[^\s,]++", row[1]):
            if _is_token(value[0]):
                yield Span(row.start(1) + value.start(), row.start(1) + value.end(), sure=False)


def refused_headers(text: str) -> Iterator[Span]:
    """The error seldom names the header, so any value is hidden unless it is clearly not a
    credential."""
    for match in _BAD_HEADER.finditer(text):
        credential = _CREDENTIAL.fullmatch(text, *match.span(match.lastgroup or 0))
        value = credential[1] if credential else ""
        is_ordinary = is_common(value) or is_placeholder(value) or _ORDINARY_HEADER.fullmatch(value)
        if credential and len(value) > 5 and (is_random(value) or not is_ordinary):
            yield Span(*credential.span(1), sure=looks_secret(value))


def misread_passwords(text: str) -> Iterator[Span]:
    """A driver splits a URL at an unescaped @, / or # in its password, and then reports a part of
    the password as the host or the port."""
    for pattern in _HOSTS_WITH_PASSWORD if "@" in text else ():
        for match in pattern.finditer(text):
            # In "git@github.com" or "root@db" it is a login.
            if not (match[1] == "git" or is_common(match[1]) or is_placeholder(match[1])):
                yield Span(*match.span(1), sure=looks_secret(match[1]))
    for match in _BAD_PORT.finditer(text):
        if _may_be_secret(match[1]):
            yield Span(*match.span(1))
