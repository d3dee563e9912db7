"""Runs a test command as if flaketui were not there: its output and its signals pass through."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

from flaketui.errors import FlaketuiError

_FORWARDED = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
    if hasattr(signal, name)
]
_CHUNK, _CHUNKS_KEPT = 2**14, 500


class CannotStartError(FlaketuiError):
    exit_code = 127


class Ended(NamedTuple):
    code: int
    """As a shell gives it: 128 plus the number of a signal that ended the command."""
    interrupted: bool
    output: str
    """Its end, if it was watched."""


def run_through(command: Sequence[str], variables: Mapping[str, str], watch: bool) -> Ended:
    """Watching the output takes the terminal from the command, and so often its colours."""
    # In the foreground the terminal signals us both. Elsewhere only we are signalled, and a group
    # of its own lets the signal reach a runner behind npx or a shell.
    grouped = os.name == "posix" and not _in_foreground()
    received: list[int] = []
    process: subprocess.Popen[bytes] | None = None

    def forward(number: int, _: object) -> None:
        received.append(number)
        with suppress(OSError):
            if process and grouped:
                os.killpg(process.pid, number)
            elif process and number != signal.SIGINT:
                process.send_signal(number)

    usual = {number: signal.signal(number, forward) for number in _FORWARDED}
    try:
        pipe = subprocess.PIPE if watch else None
        try:
            # Windows finds npx.cmd only by its full name.
            program = shutil.which(command[0]) if os.name == "nt" else None
            process = subprocess.Popen(
                [program or command[0], *command[1:]],
                env=variables,
                stdout=pipe,
                stderr=pipe,
                process_group=0 if grouped else None,
            )
        except OSError as error:
            raise CannotStartError(
                f"{command[0]}: {error.strerror}: check the command after --"
            ) from None
        if received:  # while it was starting
            forward(received.pop(), None)
        tails: list[deque[bytes]] = [deque(maxlen=_CHUNKS_KEPT) for _ in range(2)]
        copiers = [
            threading.Thread(target=_copy, args=(source, target.buffer, tail), daemon=True)
            for source, target, tail in zip(
                (process.stdout, process.stderr), (sys.stdout, sys.stderr), tails, strict=True
            )
            if source
        ]
        for each in copiers:
            each.start()
        code = process.wait()
        for each in copiers:
            # A server that the tests left running may hold the pipe open for good.
            each.join(timeout=5)
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
    output = "\n".join(b"".join(list(tail)).decode(errors="replace") for tail in tails)
    return Ended(128 - code if code < 0 else code, bool(received) or code < 0, output)


def _copy(source: IO[bytes], target: IO[bytes], tail: deque[bytes]) -> None:
    with source:
        while chunk := os.read(source.fileno(), _CHUNK):
            tail.append(chunk)
            with suppress(OSError, ValueError):  # whoever read our output has gone
                target.write(chunk)
                target.flush()


def _in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
