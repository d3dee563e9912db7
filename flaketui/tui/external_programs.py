"""Starts the user's editor, browser and trace viewer."""

import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath

from flaketui.errors import FlaketuiError
from flaketui.programs import popen_args, split_command
from flaketui.screens import media_type

_VIEWER_START_S = 2
_EDITORS_WITH_GOTO = {"code", "code-insiders", "codium", "cursor"}
_EDITORS_WITH_COLON = {"subl", "zed", "hx", "helix"}
_EDITORS_WITH_LINE_OPTION = {"idea", "webstorm", "pycharm"}


def editor_command(variables: Mapping[str, str], file: Path, line: int | None) -> list[str]:
    try:
        words = split_command(variables.get("VISUAL") or variables.get("EDITOR") or "")
    except ValueError:
        words = []
    if not words:
        raise FlaketuiError(f"Set $EDITOR to open {file} from here.")
    program = PurePath(words[0]).stem
    if line is None:
        return [*words, str(file)]
    if program in _EDITORS_WITH_GOTO:
        return [*words, "--goto", f"{file}:{line}"]
    if program in _EDITORS_WITH_COLON:
        return [*words, f"{file}:{line}"]
    if program in _EDITORS_WITH_LINE_OPTION:
        return [*words, "--line", str(line), str(file)]
    return [*words, f"+{line}", str(file)]


def has_desktop(variables: Mapping[str, str]) -> bool:
    remote = "SSH_CONNECTION" in variables or "SSH_TTY" in variables
    screen = sys.platform != "linux" or "DISPLAY" in variables or "WAYLAND_DISPLAY" in variables
    return screen and not remote


def can_browse(variables: Mapping[str, str], url: str) -> bool:
    """Links come from reports, so only web ones are ever opened."""
    return url.startswith(("https://", "http://")) and has_desktop(variables)


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    """One folder for all copies, removed when the explorer exits."""
    return tempfile.TemporaryDirectory(prefix="flaketui-", ignore_cleanup_errors=True)


def temporary_copy(content: bytes, is_trace: bool) -> Path:
    """Refuses anything but a zip or an image, since a viewer might execute other files."""
    if is_trace:
        suffix = "zip" if content.startswith(b"PK") else None
    else:
        suffix = (media_type(content) or "").partition("/")[2]
    if not suffix:
        expected = "zip" if is_trace else "PNG, JPEG or WebP image"
        raise FlaketuiError(f"This file is not a {expected}, so it was not opened.")
    file = Path(_temporary_folder().name, f"{hashlib.sha256(content).hexdigest()[:12]}.{suffix}")
    try:
        file.write_bytes(content)
    except OSError as error:
        raise FlaketuiError(f"{file}: {error.strerror}: free some space, or set $TMPDIR.") from None
    return file


def view_trace(file: Path, project: Path) -> None:
    """Uses the project's own Playwright. `--no` keeps npx from installing one."""
    command = ["npx", "--no", "--", "playwright", "show-trace", str(file)]
    quiet = subprocess.DEVNULL
    with suppress(OSError):
        args = popen_args(command, os.environ, project)
        viewer = subprocess.Popen(args, cwd=project, stdin=quiet, stdout=quiet, stderr=quiet)
        try:
            if viewer.wait(_VIEWER_START_S) == 0:
                return
        except subprocess.TimeoutExpired:
            return
    raise FlaketuiError(
        f"Playwright's viewer did not start here: drop {file} on https://trace.playwright.dev."
    )
