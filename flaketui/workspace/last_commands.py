"""The test commands that `flaketui run` last started in a folder.

They are kept in the user's cache folder. A database is shared, so no command is read from one.
"""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import platformdirs

from flaketui.files import replace_file


def last_commands(folder: Path) -> dict[str, list[str]]:
    """By the name of the runner that each started, the latest first."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_file(folder).read_bytes(), type=dict[str, list[str]])
    return {}


def remember(folder: Path, runners: Iterable[str], words: Sequence[str]) -> None:
    new = {name: list(words) for name in runners}
    older = {name: each for name, each in last_commands(folder).items() if name not in new}
    with suppress(OSError, UnicodeError):  # The default command is only a convenience.
        # Only its owner may look inside, since a command may hold a password.
        _file(folder).parent.mkdir(0o700, parents=True, exist_ok=True)
        replace_file(_file(folder), [msgspec.json.encode(new | older)])


def _file(folder: Path) -> Path:
    name = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:24]
    return platformdirs.user_cache_path("flaketui", appauthor=False) / "commands" / f"{name}.json"
