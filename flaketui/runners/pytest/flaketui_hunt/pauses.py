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
_CHANCE = 0.25
_MOST_LINES = 2000


class Pauses:
    """At one line it pauses every time. At several, or if none is named, it does at random."""

    def __init__(self, lines: list[str], milliseconds: int) -> None:
        self._lines, self._seconds = set(lines), milliseconds / 1000
        self._files = {each.rpartition(":")[0] for each in lines}
        self._left = max(_MOST_IN_ALL_S, self._seconds)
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
        self._left = 0
        background = list(self._in_background)[:_MOST_LINES]
        return {"background_lines": background, "foreground_lines": [*self._in_test][:_MOST_LINES]}

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        self._concurrent = self._concurrent or _thread_id() != self._main
        file = own_file(frame.f_code.co_filename)
        return self._on_line if file and (not self._files or file in self._files) else None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            line = f"{own_file(frame.f_code.co_filename)}:{frame.f_lineno}"
            if not self._seconds:
                self._note(line)
            elif self._pauses_at(line):
                self._left -= self._seconds
                _sleep(self._seconds)
        return self._on_line

    def _pauses_at(self, line: str) -> bool:
        if self._left < self._seconds or (self._lines and line not in self._lines):
            return False
        return len(self._lines) == 1 or self._random() < _CHANCE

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
