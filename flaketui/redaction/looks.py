"""Heuristics: whether a name usually holds a secret, and whether a value looks like one."""

import re
from functools import lru_cache
from typing import Literal

Kind = Literal["password", "token", "header", "maybe"]
"""A password may be any text, and a token is never a plain word. A header holds secrets among
other things. A `maybe` name, such as CACHE_KEY, holds one only if the value looks like it."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PASSWORDS = _words("password passwd passphrase passcode pass pwd pw secret pin")
_TOKENS = _words("token credential credentials creds signature jwt otp totp pat hmac")
_MAYBE = _words("auth session sid sessid csrf xsrf bearer salt dsn webhook secrets passwords")
_KEY_OWNERS = _words(
    "api access private secret account subscription deploy signing encryption license licence "
    "master ssh client app auth service admin consumer record"
)
# A name with one of these words only describes a secret, as TOKEN_URL does, or is another kind of
# key.
_ABOUT = _words(
    "file path dir url uri name type kind length len count id field input label error errors "
    "message hint expiry expires ttl timeout enabled required policy endpoint sock host user "
    "username email method mode provider domain version at reset selector locator button page rate"
)
_OTHER_KEYS = _words(
    "cache primary foreign sort partition publishable project idempotency row object issue"
)
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_JOINED = re.compile(
    r"(?:(?P<password>password|passwd|secret|(?:db|pg|user|ssh|store|key)pass)"
    r"|(?P<token>token|sessionid|sessid|(?:api|access|secret|private)key))$"
)

# Words that error messages use about a secret, or as a placeholder for one.
_PROSE = _words(
    "a an the is are was be not no must should cannot can't too and or of to for in with your this "
    "required invalid valid incorrect correct wrong missing expired empty blank short long weak "
    "strong match mismatch denied failed refused rejected unknown revoked malformed bad error "
    "please enter least characters password passwords token none null nil undefined true false "
    "str string bytes optional any object redacted hidden masked filtered"
)
# Common passwords of test systems, which also occur as ordinary words in errors and paths.
_COMMON = _PROSE | _words(
    "admin administrator root user username guest demo test tests testing secret pass changeme "
    "default example sample dummy fake mock local localhost dev development staging production "
    "postgres postgresql mysql mariadb mongo mongodb redis rabbitmq elastic elasticsearch keycloak "
    "minio grafana oracle docker selenium playwright cypress pytest github gitlab jenkins runner "
    "database login welcome hello manager customer editor member owner support service server "
    "client access api key my new old other some value expected actual received enabled disabled "
    "timeout locator button checkout chromium firefox webkit windows ubuntu master main bearer "
    "basic include omit same origin anonymous unauthorized forbidden connection application"
)
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_NO_SECRET = re.compile(
    r"[\W_]*+$|[xX*•]{3,}$|\[redacted\]$|\$[A-Z_]+$|\$\{|\{\{|\{[\w.]*\}?$|%\(?\w*\)?s$|<[^<>]*>$|\$\("
    r"|(?:~|\.\.?|[A-Z]:)?(?:[/\\]+[\w.-]{1,24}){2,}/?$"
)
_IDENTIFIER = re.compile(r"(?i)(?:id|sha|commit|ref|branch|revision|version|^v)$")
_UUID = re.compile(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_MEASURE = re.compile(
    r"[\d.,]+[a-zA-Z]{1,5}|\d{4}-\d\d-\d\d.*|v?\d+(?:\.\d+)+.*|[\w./-]+\.[a-z]{2,4}(?::\d+)*"
    r"|(?i:[a-z]+-?(?:8|16|32|64|128|256|384|512)|oauth2|.*://.*)"
)


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind | None:
    words = [word.lower() for word in _NAME_WORD.findall(name)]
    if not words or name in ("PWD", "OLDPWD") or {"askpass", "public"} & set(words):
        return None
    if words[-2:] == ["session", "id"]:
        return "token"
    if words[-1] in _ABOUT:
        return None
    while len(words) > 1 and words[-1] in ("confirmation", "confirm", "base", "value", "header"):
        words.pop()
    last, joined = words[-1], _JOINED.search(words[-1])
    if last in ("authorization", "cookie", "cookies"):
        return "header"
    if last in _PASSWORDS or (joined and joined["password"]):
        return "password"
    if last in _TOKENS or joined or (last == "key" and _KEY_OWNERS.intersection(words)):
        return "token"
    is_key = "key" in words and len(words) > 1 and not _OTHER_KEYS.intersection(words)
    telling = is_key or last in _MAYBE or any(map(_JOINED.search, words))
    return "maybe" if telling else None


def is_identifier_name(name: str) -> bool:
    """Whether the name is for an id, such as a build's or a commit's, which looks random but is not
    secret."""
    return bool(_IDENTIFIER.search(name))


def is_uuid(value: str) -> bool:
    return bool(_UUID.fullmatch(value))


def is_placeholder(value: str) -> bool:
    """Whether the value is a mask, a variable, a template or a path instead of the secret
    itself."""
    return bool(_NO_SECRET.match(value[:300]))


def is_prose(value: str) -> bool:
    """Whether it is a message, such as "Too short" or "Required." in a form's field errors."""
    words = value.lower().rstrip(".!").replace(",", "").split()
    if not all(word.replace("'", "").isalpha() or word.isdecimal() for word in words):
        return False
    if len(words) > 1 and value[0].isupper() and value.endswith("."):
        return True
    known = sum(word in _PROSE for word in words)
    # One such word among several, as in "correct horse battery staple", is not enough.
    return known > 0 and known * (4 if value[0].isupper() else 2) >= len(words)


def is_common(value: str) -> bool:
    """Whether it is made of everyday words, like "postgres" or "invalid_token"."""
    if len(value) > 60 or any(map(str.isdecimal, value)):
        return False
    return all(word.lower() in _COMMON for word in _NAME_WORD.findall(value) or [value])


def is_random(value: str, shortest: int = 16) -> bool:
    """Whether it often switches between digits, lower case and upper case, which names seldom
    do."""
    changes = len(_CHANGE_OF_KIND.findall(value[:200]))
    return len(value) >= shortest and changes >= (6 if value.isalpha() else 4)


def looks_secret(value: str) -> bool:
    """Whether it mixes letters with digits or symbols, and is not a word, number, quantity or file
    name."""
    value = value[:200]
    if len(value) < 6 or " " in value or is_placeholder(value):
        return False
    mixed = re.search("[A-Za-z]", value) and re.search(r"\d|[!#$%&*+@^~]\w", value)
    return is_random(value) or bool(mixed and not _MEASURE.fullmatch(value))


def is_secret(kind: Kind, value: str) -> bool:
    """Whether to hide a value that is assigned to a name of this kind."""
    if is_placeholder(value) or is_prose(value[:300]):
        return False
    if kind == "maybe":
        return len(value) >= 8 and looks_secret(value)
    return kind == "password" or looks_secret(value) or not (is_common(value) or len(value) < 5)
