"""Pauses a thread at lines of the project's code, as a busy machine might.

An asyncio task is paused with its whole event loop. Delaying the task alone would break the order
that asyncio promises, and so fail tests that have no race.
"""

from __future__ import annotations

import random
import sys
import threading
import time
from types import FrameType
from typing import Any

from .plan import own_file

_sleep, _thread_id = time.sleep, threading.get_ident
# Longer than the sleeps with which tests wait for a thread, and shorter than their timeouts.
_MOST_IN_ALL_S = 0.3
_CHANCE, _RANDOM_PAUSE_S = 0.5, 0.001
_MOST_LINES = 2000


class Pauses:
    def __init__(self, line: str | None, milliseconds: int, at_random: bool) -> None:
        """With no line and not `at_random`, it only lists the lines that run."""
        self._line, self._seconds, self._at_random = line, milliseconds / 1000, at_random
        self._only_file = line.rpartition(":")[0] if line and not at_random else None
        self._left, self._left_at_random = max(_MOST_IN_ALL_S, self._seconds), _MOST_IN_ALL_S
        self._random = random.SystemRandom().random
        self._main, self._threads = _thread_id(), threading.active_count()
        self._first_task: Any = None
        self._concurrent = False
        self._in_background: dict[str, None] = {}
        self._in_test: dict[str, None] = {}

    def start(self) -> None:
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def stop(self) -> dict[str, list[str]]:
        """The lines that ran in other threads or tasks, and those of the test's own meanwhile."""
        sys.settrace(None)
        threading.settrace(None)
        self._left = self._left_at_random = 0
        background = list(self._in_background)[:_MOST_LINES]
        return {"background_lines": background, "foreground_lines": [*self._in_test][:_MOST_LINES]}

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        self._concurrent = self._concurrent or _thread_id() != self._main
        file = own_file(frame.f_code.co_filename)
        return self._on_line if file and self._only_file in (None, file) else None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            line = f"{own_file(frame.f_code.co_filename)}:{frame.f_lineno}"
            if line == self._line and self._left >= self._seconds:
                self._left -= self._seconds
                _sleep(self._seconds)
            elif self._at_random and self._left_at_random > 0 and self._random() < _CHANCE:
                self._left_at_random -= _RANDOM_PAUSE_S
                _sleep(_RANDOM_PAUSE_S)
            elif not (self._line or self._at_random):
                self._note(line)
        return self._on_line

    def _note(self, line: str) -> None:
        asyncio = sys.modules.get("asyncio")
        loop = asyncio and asyncio._get_running_loop()
        task = asyncio.current_task(loop) if asyncio and loop else None
        if task and (not self._first_task or self._first_task.done()):
            self._first_task = task
        if _thread_id() != self._main or (loop and task is not self._first_task):
            self._in_background[line] = None
            self._concurrent = True
        elif self._concurrent or threading.active_count() > self._threads:
            self._in_test[line] = None
