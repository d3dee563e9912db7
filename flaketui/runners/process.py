"""Runs a test command as if flaketui were not there: its output and its signals pass through."""

import os
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

from flaketui.errors import FlaketuiError
from flaketui.programs import popen_args

_FORWARDED = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
    if hasattr(signal, name)
]
_CHUNK, _CHUNKS_KEPT = 2**16, 200
_STDOUT, _STDERR = 1, 2


class CannotStartError(FlaketuiError):
    exit_code = 127


class Ended(NamedTuple):
    code: int
    """As a shell gives it: 128 plus the number of a signal that ended the command."""
    signals: frozenset[int]
    """Those that flaketui got, and passed on."""
    output: str
    """Its end. Empty on a terminal, which the command keeps, and with it its colours."""

    @property
    def cancelled(self) -> bool:
        return signal.SIGINT in self.signals


def run_through(command: Sequence[str], variables: Mapping[str, str]) -> Ended:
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
        stdout, stderr = _streams()
        try:
            process = subprocess.Popen(
                popen_args(command, variables),
                env=variables,
                stdout=stdout,
                stderr=stderr,
                process_group=0 if grouped else None,
            )
        except OSError as error:
            raise CannotStartError(
                f"{command[0]}: {error.strerror}: check the command after --"
            ) from None
        if received:  # while it was starting
            forward(received.pop(), None)
        tail: deque[bytes] = deque(maxlen=_CHUNKS_KEPT)
        copiers = [
            _Copier(source, target, tail)
            for source, target in ((process.stdout, _STDOUT), (process.stderr, _STDERR))
            if source
        ]
        code = process.wait()
        for each in copiers:
            each.finish()
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
    output = b"".join(list(tail))[-_CHUNK:].decode(errors="replace")
    return Ended(128 - code if code < 0 else code, frozenset(received), output)


def _streams() -> tuple[int | None, int | None]:
    """Output that goes to one place shares one pipe, which keeps its lines in order."""
    if os.isatty(_STDOUT) or os.isatty(_STDERR):
        return None, None
    together = os.name == "posix" and os.path.sameopenfile(_STDOUT, _STDERR)
    return subprocess.PIPE, subprocess.STDOUT if together else subprocess.PIPE


class _Copier(threading.Thread):
    def __init__(self, source: IO[bytes], target: int, tail: deque[bytes]) -> None:
        super().__init__(daemon=True)
        self._source, self._target_fd, self._tail = source, target, tail
        self._writing = False
        self.start()

    def run(self) -> None:
        with self._source, open(self._target_fd, "wb", closefd=False) as target:
            while chunk := os.read(self._source.fileno(), _CHUNK):
                self._writing = True
                self._tail.append(chunk)
                with suppress(OSError):  # whoever read our output has gone
                    target.write(chunk)
                    target.flush()
                self._writing = False

    def finish(self) -> None:
        """A server that the tests left running may hold the pipe open for good, so this waits
        longer only for a slow reader of our own output."""
        for _ in range(100):
            self.join(timeout=0.3)
            if not self._writing:
                break
        if self.is_alive() and os.name == "posix":
            # With no reader, the server would die at its next line of output.
            subprocess.Popen(["cat"], stdin=self._source, stdout=self._target_fd)


def _in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
