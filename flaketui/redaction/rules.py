"""Runs the rules. One pass finds all the clues, which are keywords, and a rule runs only if the
text has one of its clues."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from flaketui.keywords import Keywords
from flaketui.redaction import assignments, contexts, escapes, libraries, shapes
from flaketui.redaction.spans import Span

Rule = Callable[[str], Iterator[Span]]

# Each rule with its clues, in lower case. A "?" also matches any non-ASCII character.
_FOR_NAMES: dict[Rule, tuple[str, ...]] = {
    shapes.private_keys: ("private key",),
    shapes.scheme_tokens: ("bearer ", "bearer, ", "basic "),
    shapes.url_passwords: ("@",),
    shapes.go_addresses: ("@tcp(", "@unix("),
    shapes.webhooks: ("hooks.slack", "/api/webhooks/", "telegram.org"),
    shapes.webhook_paths: (
        "/services/", "/workflows/", "/triggers/", "hook/", "hooks/", "/with/key/", "/integration/"
    ),
    shapes.telegram_tokens: ("/bot", ":aa"),
    shapes.commands: (
        "curl", " -p", "'-p", '"-p', "redis-cli", "ldap", "smbclient", "htpasswd", "-securestring"
    ),
    shapes.piped_passwords: ("-stdin", "--with-token"),
    shapes.test_parameters: ("[",),
    shapes.query_values: ("?", "&"),
}  # fmt: skip


def _escaped(text: str) -> Iterator[Span]:
    return escapes.behind_escapes(text, find)


_FOR_MESSAGES: dict[Rule, tuple[str, ...]] = {
    **_FOR_NAMES,
    _escaped: escapes.CLUES,
    shapes.query_values: ("=",),
    shapes.sign_ins: (
        "auth", "credential", "login", "log_in", "signin", "sign_in", "identified by", "jwt.",
        "bind_s(",
    ),
    shapes.auth_commands: ("auth ", "auth'", 'auth"'),
    shapes.path_tokens: ("/",),
    contexts.logged_headers: ("http/", "? "),
    contexts.header_values: ("headers",),
    contexts.custom_headers: ("'x-", '"x-'),
    contexts.typed_in_code: (".fill(", ".type(", "sequentially(", "text(", "keys(", "value("),
    contexts.typed_in_log: ("- fill(", "- type(", "- presssequentially("),
    contexts.sent_keys: ("sendkeystoelement",),
    contexts.password_boxes: ("- textbox",),
    contexts.password_inputs: ("<input",),
    contexts.field_values: ("tohavevalue(expected)", "to have value"),
    libraries.pydantic_inputs: ("input_value=",),
    libraries.rejected_values: (
        "'loc'", '"loc"', "rejected value", "property: ", "on instance[", "key (", "duplicate entry"
    ),
    libraries.sql_parameters: ("parameters: ", "with params "),
    libraries.failing_rows: ("failing row",),
    libraries.refused_headers: ("header value", "field value", "header part", "unexpected char"),
    libraries.misread_passwords: (
        "hostname", "host=", "host ", "host: ", "host'", 'host"', "server on", "resolve ",
        "enotfound", "eai_again", "connecting to", "lookup ", "hostexception", "with base 10",
        "port could not", "invalid port", "nonnumeric port",
    ),
}  # fmt: skip
# These also need a secret's name somewhere in the text.
_NEAR_A_NAME: tuple[Rule, ...] = (contexts.explained_values, contexts.compared_values)


# These are in most lines, so it is quicker to ask whether a text has one than to visit each.
_SHORT_CLUE = 2
_NAME_CLUES = frozenset(assignments.CLUES)


class _Scanner:
    def __init__(self, clues_of: dict[Rule, tuple[str, ...]]) -> None:
        self.rules: dict[str, list[Rule]] = defaultdict(list)
        for rule, clues in clues_of.items():
            for clue in clues:
                self.rules[clue.lower()].append(rule)
        self.prefixes: dict[str, list[str]] = defaultdict(list)
        for prefix in shapes.PREFIXES:
            self.prefixes[prefix.lower()].append(prefix)
        self.short_clues = [clue for clue in self.rules if len(clue) <= _SHORT_CLUE]
        long_clues = self.rules.keys() - self.short_clues
        self.keywords = Keywords([*_NAME_CLUES, *self.prefixes, *long_clues])


@cache
def _scanner(is_name: bool) -> _Scanner:
    return _Scanner(_FOR_NAMES if is_name else _FOR_MESSAGES)


def find(text: str, is_name: bool = False) -> list[Span]:
    scanner = _scanner(is_name)
    # Non-ASCII characters become "?", since lower() may change their length.
    folded = text.encode("ascii", "replace").decode().lower()
    spans: list[Span] = []
    names, done = [], 0
    seen = set(filter(folded.__contains__, scanner.short_clues))
    for at, clue in scanner.keywords.overlapping(folded):
        seen.add(clue)
        if clue in _NAME_CLUES:
            names.append(at)
        for prefix in scanner.prefixes.get(clue, ()):
            is_next = at >= done and text.startswith(prefix, at)
            if is_next and (span := shapes.token_at(text, at, prefix)):
                spans.append(span)
                done = span.end
    chosen = {rule for clue in seen for rule in scanner.rules.get(clue, ())}
    if names:
        spans += assignments.assigned(text, names, is_name)
        chosen.update(() if is_name else _NEAR_A_NAME)
    for rule in chosen:
        spans += rule(text)
    return spans
