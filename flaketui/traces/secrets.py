"""A trace holds passwords, cookies and tokens in clear. Learn them, so that no echo survives."""

import html
import json
import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus, unquote_plus

from flaketui.text import REDACTED, clean_message
from flaketui.traces.events import Trace

_SECRET_NAME = re.compile(
    r"(?i)pass|pwd|\bpw\b|secret|token|auth|api.?key|\bpin\b|otp|cv[vc]|card|session|csrf|xsrf"
)
_SECRET_FIELD = re.compile(r"(?i)pass|pwd|secret|token|api.?key")
_FORM_FIELD = re.compile(r"""["']?([\w-]{1,40})["']?\s*[:=]\s*(?:"((?:\\.|[^"\\])*)"|([^&\s"]+))""")
_TYPING = re.compile(
    r"""(\b(?:fill|type|pressSequentially|insertText)\()"(?:\\.|[^"\\\n])*"(?=\))"""
)
# Shorter cookie and header values, such as "dark" or "true", are everywhere and secret nowhere.
_SHORTEST_TOKEN = 8


def scrubber(trace: Trace) -> Callable[[str], str]:
    secrets = {each for each in _passwords(trace) if each.strip()}
    secrets |= {each for each in _tokens(trace) if len(each) >= _SHORTEST_TOKEN}
    spellings = {
        spelling
        for each in secrets
        for spelling in (each, quote(each, safe=""), quote(each, safe="!~*'()"), quote(each), quote_plus(each), html.escape(each),
                         html.escape(each, quote=False), json.dumps(each, ensure_ascii=False)[1:-1])
    }  # fmt: skip
    choices = [
        re.escape(each) if len(each) > 5 else rf"(?<!\w){re.escape(each)}(?!\w)"
        for each in sorted(spellings, key=lambda each: (-len(each), each))
    ]
    known = re.compile("|".join(choices) or "(?!)")

    def scrub(text: str) -> str:
        return clean_message(_TYPING.sub(rf'\1"{REDACTED}"', known.sub(REDACTED, text)))

    return scrub


def _passwords(trace: Trace) -> Iterator[str]:
    calls = set()
    for snapshots in trace.snapshots.values():
        for snapshot in snapshots:
            for field in _password_fields(snapshot["html"]):
                yield field.get("__playwright_value_", "")
                if "__playwright_target__" in field:
                    calls.add(field["__playwright_target__"] or snapshot.get("callId"))
    # Without snapshots, nothing says which fields hid what was typed.
    blind = not trace.snapshots
    for action in trace.actions:
        if blind or action.id in calls or _SECRET_NAME.search(action.selector or ""):
            yield action.typed
    for options in trace.options:
        for holder in (options.get("httpCredentials"), options.get("proxy")):
            yield holder.get("password", "") if isinstance(holder, dict) else ""
    for request in trace.requests:
        for name, quoted, bare in _FORM_FIELD.findall(request.get("sent", "")):
            if _SECRET_FIELD.search(name) and bare.strip(",}") not in ("true", "false", "null"):
                yield quoted or unquote_plus(bare)


def _password_fields(node: Any) -> Iterator[dict[str, str]]:
    """References need no resolving here: each field appears in full in some snapshot."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list) and node and isinstance(node[0], str):
            attributes = node[1] if len(node) > 1 and isinstance(node[1], dict) else {}
            named = f"{attributes.get('type')} {attributes.get('name')} {attributes.get('autocomplete')}"
            if node[0].upper() == "INPUT" and _SECRET_FIELD.search(named):
                yield attributes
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
