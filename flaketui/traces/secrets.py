"""Collects the passwords, cookies and tokens in a trace, so that they can be hidden wherever they
recur."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote_plus

from flaketui.redaction import REDACTED, clean_message
from flaketui.redaction.values import spellings, watcher
from flaketui.traces.events import Action, Trace

_SECRET_NAME = re.compile(
    r"(?i)pass(?!enger)|pwd|\bpw\b|secret|token|auth(?!ors?(?![a-z]))|api.?key|\bpin\b|otp|cv[vc]"
    r"|card|session|[cx]srf|\bsig\b|signature|hmac"
)
_SECRET_FIELD = re.compile(r"(?i)pass(?!enger)|pwd|secret|token|api.?key|[cx]srf")
_FORM_FIELD = re.compile(r"""["']?([\w-]{1,40})["']?\s*[:=]\s*(?:"((?:\\.|[^"\\])*)"|([^&\s"]+))""")
_TYPING = re.compile(
    r"""(\b(?:fill|type|pressSequentially|insertText)\()"(?:\\.|[^"\\\n])*"(?=\))"""
)
# Shorter cookie and header values, such as "dark" or "true", are common words and not secrets.
_SHORTEST_TOKEN = 8
# Any error's text or code frame may hold these.
_RUNNER_WORDS = {
    "password", "pass", "test", "tests", "error", "page", "locator", "timeout", "expect", "button",
    "text", "name", "value", "true", "false", "null",
}  # fmt: skip
# Common test passwords that are also words in an application, often only after signing in.
_STOCK_WORDS = {
    "admin", "administrator", "user", "guest", "demo", "secret", "welcome", "login", "root",
    "default", "hello", "manager", "customer", "editor", "member", "owner", "support", "testing",
}  # fmt: skip


def scrubber(trace: Trace) -> Callable[[str], str]:
    secrets = {each for each in _passwords(trace) if each.strip()}
    secrets |= {each for each in _tokens(trace) if len(each) >= _SHORTEST_TOKEN}
    words = {each for each in secrets if _is_ordinary(each, trace)}
    spelled = {spelling for each in secrets - words for spelling in spellings(each)}
    if (others := watcher.get()) and trace.snapshots:
        # The report's other tests may echo them too. Without snapshots, all typed text is here.
        others.learn(secrets - words)
    choices = [
        re.escape(each) if len(each) > 5 else rf"(?<!\w){re.escape(each)}(?!\w)"
        for each in sorted(spelled, key=lambda each: (-len(each), each))
    ]
    known = re.compile("|".join(choices) or "(?!)")
    as_a_value = _as_a_value(words, trace)

    def scrub(text: str) -> str:
        text = as_a_value.sub(rf"\1{REDACTED}", known.sub(REDACTED, text))
        return clean_message(_TYPING.sub(rf'\1"{REDACTED}"', text))

    return scrub


def _is_ordinary(secret: str, trace: Trace) -> bool:
    """Whether the secret is also an ordinary word here. Hiding it everywhere would damage the
    evidence, and the gaps would reveal it."""
    if not secret.isalpha() or secret[1:] != secret[1:].lower():
        return False
    if secret.lower() in _RUNNER_WORDS:
        return True
    typed = min((each.start for each in trace.actions if each.typed == secret), default=-math.inf)
    until = math.inf if secret.lower() in _STOCK_WORDS else typed
    word = re.compile(rf"(?<![^\W_]){secret}(?![^\W_])")
    return any(secret in text and word.search(text) for text in _vocabulary(trace, until))


def _vocabulary(trace: Trace, until: float) -> Iterator[str]:
    """The text of the test and its pages up to a moment, excluding field values and scripts."""
    yield from (each.selector or "" for each in trace.actions if each.start <= until)
    for snapshots in trace.snapshots.values():
        for snapshot in snapshots:
            if snapshot.get("timestamp", 0) <= until:
                yield snapshot.get("frameUrl", "").partition("?")[0]
                for node, attributes in _elements(snapshot["html"]):
                    yield from (str(text) for key, text in attributes.items() if "value" not in key)
                    if node[0].upper() not in ("SCRIPT", "TEXTAREA"):
                        yield from (each for each in node[1:] if isinstance(each, str))


def _as_a_value(words: set[str], trace: Trace) -> re.Pattern[str]:
    """Finds the words only where a field's value stands."""
    if not words:
        return re.compile("((?!))")
    names = {re.escape(field["name"]) for _, field in _password_fields(trace) if field.get("name")}
    return re.compile(
        rf"""((?<![\w-])(?:{"|".join(sorted({"value", *names}))})\\?["']?(?:=|: ?)\\?["']?"""
        rf"""|textbox(?: "[^"\n]*")?: )(?:{"|".join(sorted(words))})(?![\w-])"""
    )


def _passwords(trace: Trace) -> Iterator[str]:
    calls = set()
    for call, field in _password_fields(trace):
        yield field.get("__playwright_value_", "")
        if "__playwright_target__" in field:
            calls.add(field["__playwright_target__"] or call)
    # Without snapshots, nothing says which fields hid what was typed.
    blind = not trace.snapshots
    for action in trace.actions:
        if action.id in calls or _SECRET_NAME.search(action.selector or ""):
            yield from (action.typed, *_expected_values(action))
        elif blind:
            yield action.typed
    for options in trace.options:
        for holder in (options.get("httpCredentials"), options.get("proxy")):
            yield holder.get("password", "") if isinstance(holder, dict) else ""
    for request in trace.requests:
        for name, quoted, bare in _FORM_FIELD.findall(request.get("sent", "")):
            if _SECRET_FIELD.search(name) and bare.strip(",}") not in ("true", "false", "null"):
                yield quoted or unquote_plus(bare)


def _expected_values(action: Action) -> list[str]:
    if action.params.get("expression") != "to.have.value":
        return []
    return [each.get("string") or "" for each in action.params.get("expectedText") or ()]


def _password_fields(trace: Trace) -> Iterator[tuple[str | None, dict[str, str]]]:
    """The attributes of each password field, with the id of the call at which it was seen."""
    for snapshots in trace.snapshots.values():
        for snapshot in snapshots:
            for node, attributes in _elements(snapshot["html"]):
                if node[0].upper() == "INPUT" and any(
                    _SECRET_FIELD.search(attributes.get(key) or "")
                    for key in ("type", "name", "autocomplete")
                ):
                    yield snapshot.get("callId"), attributes


def _elements(node: Any) -> Iterator[tuple[list[Any], dict[str, str]]]:
    """References need no resolving here: each element appears in full in some snapshot."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list) and node and isinstance(node[0], str):
            yield node, node[1] if len(node) > 1 and isinstance(node[1], dict) else {}
            waiting += node[1:]


def _tokens(trace: Trace) -> Iterator[str]:
    headers = [
        header
        for request in trace.requests
        for side in (request["request"], request["response"])
        for header in side.get("headers") or ()
    ]
    for holder in (*trace.options, *(action.params for action in trace.actions)):
        for name in ("headers", "extraHTTPHeaders"):
            headers += [each for each in holder.get(name) or () if isinstance(each, dict)]
    for header in headers:
        name, value = header["name"].lower(), str(header["value"])
        if "cookie" in name:
            pairs = (
                value.split(";")
                if name == "cookie"
                else [each.partition(";")[0] for each in value.split("\n")]
            )
            yield from (pair.partition("=")[2].strip() for pair in pairs)
        elif (
            (_SECRET_NAME.search(name) or name.endswith("key"))
            and name not in (":authority", "www-authenticate")
            and "allow" not in name
        ):
            yield from (value, value.rpartition(" ")[2])
