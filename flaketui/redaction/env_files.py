"""Collects a project's secrets from the environment variables and its .env files.

Tests load these files themselves, so their values are not in the importing job's environment.
"""

import io
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from flaketui.redaction.looks import is_identifier_name, is_random, is_uuid, kind_of
from flaketui.redaction.values import Secrets

_FILE_NAME = re.compile(r"\.env(?:\..+)?|.+\.env")
_SAMPLE_NAME = re.compile(r"(?i)(?:^|[._-])(?:example|sample|template|tmpl|tpl|dist|defaults?)\b")
_LARGEST_FILE = 2**20
# Generated names of machines and builds look random too.
_PUBLIC_NAME = re.compile(
    r"(?i)public|publishable|(?:host|hostname|domain|bucket|name|image|tag|path|dir|file|region"
    r"|user|email|model|digest|arn)$"
)
_TOKEN = re.compile(r"[^\s]{16,}")
_WORDS = re.compile(r"(?:[a-z\d]{1,12}[._:/-]){2,}[a-z\d]{1,12}")
_URL = re.compile(r"\w[\w+]*://[^/?#]*(.*)")


def project_secrets(*folders: Path, variables: Mapping[str, str] = os.environ) -> Secrets:
    """From the variables, and from the .env files in each folder (by default the current one) and
    up to its repository's root. A file that cannot be read is skipped."""
    secrets = Secrets(variables)
    for file in dict.fromkeys(each for folder in folders or [Path()] for each in _files(folder)):
        settings = list(_settings(file))
        if _SAMPLE_NAME.search(file.name):
            # A sample's "your-api-key" is ordinary text, but a real key may have been pasted in.
            settings = [(name, value) for name, value in settings if _has_random_part(value)]
        secrets.add(settings, (each for pair in settings for each in _unnamed_tokens(*pair)))
    return secrets


def _files(folder: Path) -> Iterator[Path]:
    folder = folder.resolve()
    upwards = [folder, *folder.parents]
    depth = next((at for at, each in enumerate(upwards) if os.path.lexists(each / ".git")), 0)
    for each in upwards[: depth + 1]:
        with suppress(OSError):
            names = filter(_FILE_NAME.fullmatch, os.listdir(each))  # noqa: PTH208
            yield from (each / name for name in sorted(names))


def _settings(file: Path) -> Iterator[tuple[str, str]]:
    try:
        # A virtual environment may be called .env, and reading a named pipe would block.
        if not file.is_file() or file.stat().st_size > _LARGEST_FILE:
            return
        content = file.read_bytes()
    except OSError:
        return
    from dotenv.parser import parse_stream  # most projects have no such file

    # PowerShell's `>` writes UTF-16.
    encoding = "utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    for binding in parse_stream(io.StringIO(content.decode(encoding, "replace"))):
        if binding.key and binding.value:
            yield binding.key, binding.value


def _has_random_part(value: str) -> bool:
    return any(map(is_random, re.split(r"[\s/:@?&]", value)))


def _unnamed_tokens(name: str, value: str) -> Iterator[str]:
    """Random-looking values under any name: STRIPE=X, or the X in RPC_URL=https://host/v2/X."""
    if _PUBLIC_NAME.search(name) or is_identifier_name(name):
        return
    url = _URL.fullmatch(value)
    is_hook = bool(url) and bool(kind_of(name) or re.search("(?i)hook|ping", name))
    for part in re.split(r"[/?&=#]", url[1]) if url else [value]:
        if is_uuid(part):
            if is_hook:
                yield part
        elif _TOKEN.fullmatch(part) and is_random(part) and not _is_address(part):
            yield part


def _is_address(value: str) -> bool:
    """Whether it is a host, a path, a time, or a list of them."""
    has_suffix = re.search(r"\.[a-z]{2,10}(?::\d+)?$", value)
    return bool(has_suffix or _WORDS.fullmatch(value) or re.match(r"[~.]*/|\d{4}-\d\d-", value))
