"""Fails a test that hangs, with the stack of every thread."""

from __future__ import annotations

import _thread
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Collection
from types import FrameType

import pytest

from .plan import own_file, own_lines

# Before a library such as gevent replaces them.
_start_thread, _new_lock, _thread_id = (
    _thread.start_new_thread,
    _thread.allocate_lock,
    _thread.get_ident,
)
_POLL_S = 0.1
_GRACE_S = 3
_TRIES = 3
# pytest-timeout and many tests use SIGALRM.
_SIGNAL = getattr(signal, "SIGUSR2", None)


class Watchdog:
    """Its thread is not one of `threading`, since tests count those."""

    def __init__(
        self, seconds: float, known_seconds: float, known_lines: Collection[str],
        give_up: Callable[[Watchdog], None],
    ) -> None:  # fmt: skip
        """At one of the lines where a test has hung before, it waits only `known_seconds`.
        `give_up` is called if the test cannot be interrupted, and then the process ends."""
        self._seconds, self._known_seconds, self._known_lines = seconds, known_seconds, known_lines
        self._give_up, self._main = give_up, _thread_id()
        self._running, self._watching = _new_lock(), _new_lock()
        self.hung_at: str | None = None
        self.message = ""

    def __enter__(self) -> Watchdog:
        self._running.acquire()
        if _SIGNAL:
            self._usual_handler = signal.signal(_SIGNAL, self._interrupt)
        self._watching.acquire()
        _start_thread(self._watch, ())
        return self

    def __exit__(self, *details: object) -> None:
        self._running.release()
        with self._watching:
            if _SIGNAL and signal.getsignal(_SIGNAL) == self._interrupt:
                signal.signal(_SIGNAL, self._usual_handler)

    def _watch(self) -> None:
        try:
            if self._waits_too_long():
                for _ in range(_TRIES if _SIGNAL else 0):  # Its teardown may hang as well.
                    signal.pthread_kill(self._main, _SIGNAL or 0)
                    if self._running.acquire(timeout=_GRACE_S):
                        return
                self._give_up(self)
                os._exit(1)
        finally:
            self._watching.release()

    def _waits_too_long(self) -> bool:
        """It counts its own waits, since the test may have frozen or moved every clock."""
        now = since = 0.0
        line = None
        while not self._running.acquire(timeout=_POLL_S):
            now, frames = now + _POLL_S, sys._current_frames()
            if line != (line := next(own_lines(frames[self._main]), "")):
                since = now
            stuck_again = line in self._known_lines and now - since >= self._known_seconds
            if stuck_again or now >= self._seconds:
                self.hung_at = line
                self.message = f"Timeout: the test hangs.\n{self._stacks(frames)}"
                return True
        return False

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        __tracebackhide__ = True
        if self.hung_at is not None and self._running.locked():
            pytest.fail(self.message)

    def _stacks(self, frames: dict[int, FrameType]) -> str:
        lines = []
        for thread in threading.enumerate():
            stack = traceback.extract_stack(frames[thread.ident]) if thread.ident in frames else []
            own = [at for at, each in enumerate(stack) if own_file(each.filename)]
            lines.append(f"Stack of {thread.name}:")
            for each in stack[own[0] :][-12:] if own else stack[-3:]:
                file = own_file(each.filename) or os.path.basename(each.filename)  # noqa: PTH119
                lines.append(f"  {file}:{each.lineno} in {each.name}: {each.line}")
        return "\n".join(lines)
