"""Splits and starts commands in a way that also works on Windows."""

import errno
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

WINDOWS = os.name == "nt"
_SUFFIXES = (".exe", ".com", ".cmd", ".bat")


def split_command(text: str) -> list[str]:
    """Splits as a POSIX shell does, except that on Windows a backslash is part of a path."""
    if not WINDOWS:
        return shlex.split(text)
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    return list(lexer)


def popen_args(
    words: Sequence[str], variables: Mapping[str, str], folder: Path = Path()
) -> Sequence[str] | str:
    """What `subprocess` needs to start the command in `folder`.

    By a bare name Windows finds only an .exe, and npx, mvn and gradlew are batch files there.
    """
    program = _find_program(words[0], variables, folder) if WINDOWS else None
    if program is None:
        return words
    if program.suffix.lower() not in (".cmd", ".bat"):
        return [str(program), *words[1:]]
    line = " ".join(map(_quote_for_batch, [str(program), *words[1:]]))
    return f'cmd.exe /e:on /v:off /d /s /c "{line}"'


def _find_program(name: str, variables: Mapping[str, str], folder: Path) -> Path | None:
    # Not shutil.which: by Python's version, it adds no suffix to ./gradlew, or finds the shell
    # script `npx` that lies beside npx.cmd.
    names = [name] if name.lower().endswith(_SUFFIXES) else [name + each for each in _SUFFIXES]
    path = [] if re.search(r"[/\\]", name) else variables.get("PATH", "").split(os.pathsep)
    files = (folder / place / each for place in (*filter(None, path), ".") for each in names)
    return next((file.absolute() for file in files if file.is_file()), None)


def _quote_for_batch(word: str) -> str:
    """cmd.exe reads a batch file's arguments, and would act on an & or a % in a test's name.

    `subprocess` does not guard against that. These are the rules of Rust's standard library.
    """
    if re.search(r"[\r\n]", word):
        raise OSError(errno.EINVAL, "a batch file cannot take an argument with a line break")
    if re.fullmatch(r"[\w+./:@\\-]+(?<!\\)", word):
        return word
    word = re.sub(r'\\+(?="|$)', r"\g<0>\g<0>", word).replace('"', '""')
    # %cd:~,% expands to nothing, and keeps the % before it from starting a variable.
    return '"' + word.replace("%", "%%cd:~,%") + '"'
