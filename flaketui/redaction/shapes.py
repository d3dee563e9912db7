"""Finds secrets that have a recognisable format: service tokens, URLs and command lines."""

import base64
import re
from collections.abc import Iterator

from flaketui.redaction.looks import (
    is_identifier_name,
    is_placeholder,
    is_random,
    is_uuid,
    kind_of,
    looks_secret,
)
from flaketui.redaction.spans import Span

# What follows each prefix. A service's documentation gives its tokens' shape.
_TOKENS = {
    "ghp_ gho_ ghu_ ghs_ ghr_ npm_ hf_ gsk_ r8_ dapi dop_v1_ doo_v1_ shpat_ shpss_ lin_api_ sbp_ "
    "ntn_ pul- xai- pplx- whsec_": r"[A-Za-z0-9]{20,}+",
    "github_pat_ glpat- glrt- glcbt- gldt- glptt- gloas- glsa_ glc_ xoxa- xoxb- xoxe- xoxp- xoxr- "
    "xoxs- xapp- sk- pypi- AIza GOCSPX- dckr_pat_ hvs. ya29. sntrys_ sntryu_ ATATT PMAK- NRAK- "
    "sq0atp- sq0csp- squ_ sqp_ bkua_ CCIPAT_ figd_ nfp_ AGE-SECRET-KEY-": r"[\w=-]{16,}+",
    "sk_live_ sk_test_ rk_live_ rk_test_": r"\w{10,}+",
    "AKIA ASIA": r"[A-Z0-9]{16}\b",
    "SG.": r"[\w-]{16,80}+\.[\w-]{16,}+",
    "eyJ": r"[\w-]{6,}+\.[\w-]{6,}+(?:\.[\w-]*+)?",
}
_BODIES = {
    prefix: re.compile(body) for prefixes, body in _TOKENS.items() for prefix in prefixes.split()
}
PREFIXES = tuple(_BODIES)

_SLUG = re.compile(r"(?:[A-Za-z][a-z]++[_-]?|\d{1,2}[_-]){3,}+\d?")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----[\s\S]*?(?:-----END [A-Z ]{0,40}-----|\Z)"
)
_SCHEME_TOKEN = re.compile(r"\b(?:(?i:bearer),?|(Basic)) ++([\w.~+/=-]{8,}+)")
_URL_PASSWORDS = [
    re.compile(pattern)
    for pattern in (
        # The password holds an @ and then a slash, so what follows the first @ is not yet the host.
        r"""://[^\s/:@]{0,200}+:([^\s/@]{1,100}+@(?!localhost)[^\s/@.:]{0,100}+/[^\s@?="']{1,100}+)"""
        r"(?<!/)(?=@[a-z])",
        r":\\?/\\?/[^\s/:@]{0,200}+:([^\s/]{1,200}|(?!\d+\\?/|/)[^\s@]{1,200}+)(?=@)",
        r"://([\w-]{20,500}+)(?=@)",
        r"jdbc:oracle:\w{1,8}+:\w{1,100}+/([^\s@]{1,200}+)(?=@)",
    )
]
_GO_ADDRESS = re.compile(r"\w:([^\s:]{1,100})@(?:tcp|unix)\(")
_WEBHOOK = re.compile(
    r"(?:hooks\.slack\.com/\w++|discord(?:app)?\.com/api/webhooks|api\.telegram\.org(?=/bot))"
    r"/([\w/:-]++)"
)
# HTTP clients print a path apart from its host, as in "Max retries exceeded with url: /services/…".
_WEBHOOK_PATH = re.compile(
    r"""/(?:(?:services|workflows|triggers)/[TE][A-Z\d]{2,20}+(?:/[A-Z\d]{2,20}+){1,2}  # Slack
    |api/(?:v\d++/)?webhooks/\d{6,22}+  # Discord
    |IncomingWebhook  # Teams
    |hooks/catch/\d++  # Zapier
    |with/key  # IFTTT
    |bot/v2/hook  # Lark
    |integration(?=/\w{32}/enqueue)  # PagerDuty
    # Mattermost and Rocket.Chat, but not a folder of React hooks
    |hooks(?=/(?!use[A-Z])[A-Za-z\d]{17,}+(?:/[\w-]{17,}+)?+(?![./\w-]))
    )/([\w-]{6,}+(?:/[\w-]{17,}+){0,2})""",
    re.VERBOSE,
)
_TELEGRAM_TOKEN = re.compile(r"(?:/bot\d{5,16}+:|(?<!\d)\d{5,16}+:(?=AA))([\w-]{30,}+)")
# Arguments are separated by a space, or by the punctuation of a list of strings.
_NEXT = r"""(?:["'],\s{0,20}+|[ ])["']?"""
_COMMANDS = re.compile(
    rf"""\b(?:curl\b[^\n]{{0,300}}?(?:-u|--user)(?:{_NEXT}|=)?[^\s:]{{1,100}}+:
    |(?:mysql\w*|mariadb)\b[^\n]{{0,200}}?[ "']-p
    |(?:login|sshpass|mongo\w*|ldap\w+)\b[^\n]{{0,200}}?[ "']-[pw]{_NEXT}
    |redis-cli\b[^\n]{{0,200}}?[ "']-a{_NEXT}|sqlcmd\b[^\n]{{0,200}}?[ "']-P{_NEXT}
    |smbclient\b[^\n]{{0,200}}?[ "']-U{_NEXT}[^\s%]{{1,100}}+%
    |htpasswd{_NEXT}-(?=\w{{0,4}}b)(?:\w{{0,4}}n\w{{0,4}}|\w{{1,6}}{_NEXT}[^\s"']{{1,200}}+)
        {_NEXT}[^\s"']{{1,100}}+{_NEXT}
    |ConvertTo-SecureString\ (?:-String\ )?["']?
    )([^\s"'-][^\s"']*+)""",
    re.VERBOSE,
)
_PIPED = re.compile(
    r"""\becho (?:-n )?["']?([^\s"'|]{1,500}+)["']? ?\|[^\n|]{0,200}?"""
    r"--(?:password-stdin|with-token)"
)
_AUTH_COMMAND = re.compile(rf"""\bAUTH{_NEXT}([^\s"']++)(?:{_NEXT}([^\s"']++))?""")
_USER_AND_PASSWORD = re.compile(
    r"""(?i)(?:auth|credentials?|log_?in|sign_?in|authenticate|bind_s\b)\w{0,12}+(?: ?= ?)?\("""
    r"""(["'])[^"'\n]{1,100}+\1, ?(["'])([^"'\n]{1,200}+)\2|\bidentified by (')([^'\n]++)"""
    r"""|jwt\.(?:sign|verify|encode|decode)\([^\n]{1,200}?, (["'])([^"'\n]{6,200}+)\6(?!:)"""
)
_QUERY_VALUE = re.compile(r"[?&#;]([\w.-]{1,40}+)=([\w%.~+/=-]++)")
_SECRET_PARAMETER = re.compile(
    r"(?i)(?:^|[_-])(?:sid|nonce|session)$|[cx]srf|^saml|verifier$|^(?:key|sig|auth)$"
    r"|^(?:(?:auth|access|reset|verif|confirm|invit|login|device|otp)[a-z]*[_-]?)?code$"
)
_LONG_SEGMENT = re.compile(r"/([\w=-]{16,}+)(?!\.\w)")
_TOKEN_FOLDER = re.compile(
    r"(?i)(?:(?:reset|passw|verif|confirm|invit|magic|token|activat|unsubscrib|recover|secret"
    r"|session|log-?in|sign-?in|auth|share|webhook)[a-z_-]{0,20}+|reset/\w{1,8}+)$"
)
_TEST_CASE = re.compile(r"test(?<!\wtest)_?(\w{1,200}+)\[([^\n\]]{8,300}+)")
_SIGNING_IN = re.compile(r"(?i)log_?in|sign_?in|auth|passw|token|secret|credential|api_?key")


def token_at(text: str, at: int, prefix: str) -> Span | None:
    """A prefix may also start a slug, as "sk-" does, but a slug has no random part."""
    before = text[at - 1 : at]
    is_escape = text[at - 2 : at - 1] == "\\" or text[at - 3 : at - 2] == "%"
    if (before.isalnum() and not is_escape) or (before in ("-", "_") and prefix == "eyJ"):
        return None
    body = _BODIES[prefix]
    start = body.match(text, at + len(prefix), at + 4000)
    if not start or (_SLUG.fullmatch(start[0][:100]) and not is_random(start[0])):
        return None
    whole = body.match(text, at + len(prefix))
    return Span(at, whole.end()) if whole else None


def private_keys(text: str) -> Iterator[Span]:
    return (Span(*match.span()) for match in _PRIVATE_KEY.finditer(text))


def scheme_tokens(text: str) -> Iterator[Span]:
    for match in _SCHEME_TOKEN.finditer(text):
        token = match[2].rstrip(".")
        if basic_password(token) if match[1] else looks_secret(token):
            yield Span(match.start(2), match.start(2) + len(token))


def basic_password(encoded: str) -> str | None:
    """HTTP's Basic scheme sends "user:password" in base64."""
    try:
        decoded = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True).decode()
    except ValueError:
        return None
    user, colon, password = decoded.partition(":")
    return password or user if colon and decoded.isprintable() else None


def _last_groups(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    for match in pattern.finditer(text):
        if not is_placeholder(match[match.lastindex or 0]):
            yield Span(*match.span(match.lastindex or 0))


def url_passwords(text: str) -> Iterator[Span]:
    for pattern in _URL_PASSWORDS:
        yield from _last_groups(pattern, text)


def go_addresses(text: str) -> Iterator[Span]:
    return _last_groups(_GO_ADDRESS, text)


def webhooks(text: str) -> Iterator[Span]:
    return _last_groups(_WEBHOOK, text)


def webhook_paths(text: str) -> Iterator[Span]:
    for match in _WEBHOOK_PATH.finditer(text):
        if looks_secret(match[1]):
            yield Span(*match.span(1))


def telegram_tokens(text: str) -> Iterator[Span]:
    return _last_groups(_TELEGRAM_TOKEN, text)


def commands(text: str) -> Iterator[Span]:
    return _last_groups(_COMMANDS, text)


def piped_passwords(text: str) -> Iterator[Span]:
    return _last_groups(_PIPED, text)


def auth_commands(text: str) -> Iterator[Span]:
    """Redis and SMTP take a password after AUTH, and perhaps a user or a method before it."""
    for match in _AUTH_COMMAND.finditer(text):
        for at, word in enumerate(match.groups(""), 1):
            if looks_secret(word) and not word.isupper():  # Methods are in capitals: CRAM-MD5.
                yield Span(*match.span(at))


def sign_ins(text: str) -> Iterator[Span]:
    return _last_groups(_USER_AND_PASSWORD, text)


def query_values(text: str) -> Iterator[Span]:
    """Finds secrets in a URL's query. code=404 and code=US are not secrets, nor are the ids in
    links to builds."""
    for match in _QUERY_VALUE.finditer(text):
        name, value = match.groups()
        if _SECRET_PARAMETER.search(name):
            if len(value) > 3:
                yield Span(*match.span(2), sure=looks_secret(value))
        elif is_random(value) and not (
            is_identifier_name(name) or is_uuid(value) or re.search("[./]|%2", value)
        ):
            yield Span(*match.span(2), sure=bool(kind_of(name)))


def path_tokens(text: str) -> Iterator[Span]:
    for match in _LONG_SEGMENT.finditer(text):
        at = match.start()
        if is_random(match[1]) and _TOKEN_FOLDER.search(text, max(at - 32, 0), at):
            yield Span(*match.span(1), sure=False)


def test_parameters(text: str) -> Iterator[Span]:
    """pytest names a case by its values alone, as in test_login[admin-X]."""
    for match in _TEST_CASE.finditer(text):
        if _SIGNING_IN.search(match[1]):
            for part in re.finditer("[^-]+", match[2]):
                has_symbol = re.search(r"[!#$%&*^]", part[0]) and looks_secret(part[0])
                is_id = re.fullmatch(r"[\da-f]{1,12}", part[0])
                if has_symbol or (is_random(part[0], shortest=8) and not is_id):
                    yield Span(match.start(2) + part.start(), match.start(2) + part.end())
