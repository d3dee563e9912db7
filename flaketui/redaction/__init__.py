"""Makes report text safe to store: printable, of bounded length, and free of secrets.

Rules find a secret by its name, its format or the text around it. Inside `Secrets.watching()`,
known secret values are hidden too, and each value that a rule finds is added to them.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

from flaketui.redaction.env_files import project_secrets
from flaketui.redaction.rules import find
from flaketui.redaction.spans import REDACTED, hide
from flaketui.redaction.values import Secrets, hide_echoes, watcher
from flaketui.text import ESCAPES, one_line, printable, shorten

__all__ = [
    "MAX_MESSAGE",
    "MAX_NAME",
    "REDACTED",
    "Secrets",
    "clean_message",
    "clean_name",
    "clean_name_and_values",
    "hidden_in",
    "in_json",
    "project_secrets",
]

MAX_MESSAGE = 64_000
MAX_NAME = 2_000
# A quick check for the millions of names: no rule applies without a separator or a digit.
_MAY_HOLD_A_SECRET = re.compile(r"""[=:\["'\d]""")
_hidden_in_names: dict[str, set[str]] = defaultdict(set)
_COLOUR = re.compile(r"\x1b\[[0-9;]*+m")


def clean_name(text: str) -> str:
    """Cleans a title, branch or path. It hides only values that look like secrets, since "Cookie:
    banner hides" is an ordinary title."""
    text = one_line(text)[: 2 * MAX_NAME]
    suspect = "--" in text or _MAY_HOLD_A_SECRET.search(text)
    return (_redact(text, is_name=True) if suspect else text)[:MAX_NAME]


def clean_name_and_values(text: str) -> str:
    """For a name that is not imported. An import hides the known values in all names at once."""
    secrets = watcher.get()
    return clean_name(secrets.hide(text) if secrets else text)


def clean_message(text: str) -> str:
    """Cleans an error, captured output or a link. A very long text keeps its start and its end."""
    text = (_recently_printable if len(text) < _REMEMBERED_LENGTH else _printable)(text)
    # Known values go first: a rule might take part of one, and the rest would no longer match.
    if secrets := watcher.get():
        text = secrets.hide_given(text)
    return shorten(_redact(text, is_name=False).strip(), MAX_MESSAGE)


def _printable(text: str) -> str:
    text = shorten(text, 4 * MAX_MESSAGE)
    # Most messages hold nothing worse than colours, which are far quicker to find than the rest.
    plain = _COLOUR.sub("", text)
    if plain.replace("\n", "").replace("\t", "").isprintable() and "#x1B[" not in plain:
        return plain
    return printable(ESCAPES.sub("", text))


# A broken test repeats the same error and file names in every run, so cleaning is cached. Only the
# steps that depend on the text alone are cached, not those that use a report's secrets.
_REMEMBERED_LENGTH = 16_000
_recently_printable = lru_cache(maxsize=2**11)(_printable)
_recently_found = lru_cache(maxsize=2**13)(find)


def in_json(document: str, clean: Callable[[str], str]) -> str:
    """Cleans each string value by itself, so that the document stays valid."""

    def cleaned(value: object) -> object:
        if isinstance(value, dict):
            return {name: cleaned(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(cleaned, value))
        return clean(value) if isinstance(value, str) else value

    return json.dumps(cleaned(json.loads(document)), ensure_ascii=False, separators=(",", ":"))


def _redact(text: str, is_name: bool) -> str:
    spans = (_recently_found if len(text) < _REMEMBERED_LENGTH else find)(text, is_name)
    if not spans:
        return text
    values = [text[span.start : span.end] for span in spans if span.sure]
    if secrets := watcher.get():
        secrets.learn(values)
    cleaned = hide_echoes(hide(text, spans), values)
    if is_name and values:
        _hidden_in_names[cleaned].update(values)
    return cleaned


def hidden_in(names: Iterable[str]) -> list[str]:
    """The values that cleaning took out of these names. Readers clean each name only once, so a
    later report with the same name would otherwise not learn them."""
    if not _hidden_in_names:
        return []
    return [value for name in _hidden_in_names.keys() & names for value in _hidden_in_names[name]]
