"""The user's editor and browser."""

import shlex
import sys
from collections.abc import Mapping
from pathlib import Path, PurePath

from flaketui.errors import FlaketuiError

_GOTO = {"code", "code-insiders", "codium", "cursor"}
_COLON = {"subl", "zed", "hx", "helix"}
_LINE_OPTION = {"idea", "webstorm", "pycharm"}


def editor_command(variables: Mapping[str, str], file: Path, line: int | None) -> list[str]:
    try:
        words = shlex.split(variables.get("VISUAL") or variables.get("EDITOR") or "")
    except ValueError:
        words = []
    if not words:
        raise FlaketuiError(f"Set $EDITOR to open {file} from here.")
    program = PurePath(words[0]).stem
    if line is None:
        return [*words, str(file)]
    if program in _GOTO:
        return [*words, "--goto", f"{file}:{line}"]
    if program in _COLON:
        return [*words, f"{file}:{line}"]
    if program in _LINE_OPTION:
        return [*words, "--line", str(line), str(file)]
    return [*words, f"+{line}", str(file)]


def can_browse(variables: Mapping[str, str], url: str) -> bool:
    """Links come from reports, so only web ones are ever opened."""
    remote = "SSH_CONNECTION" in variables or "SSH_TTY" in variables
    screen = sys.platform != "linux" or "DISPLAY" in variables or "WAYLAND_DISPLAY" in variables
    return url.startswith(("https://", "http://")) and screen and not remote
