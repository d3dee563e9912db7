"""Starts a runner's processes, and sees that none outlives its use."""

import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

from flaketui.errors import FlaketuiError
from flaketui.programs import popen_args

# Every process that descends from ours inherits this, even one that leaves its process group.
_MARK = "FLAKETUI_LAUNCH"
_GRACE_S = 3
_POLL_S = 0.01
# It ends by itself if flaketui is killed outright.
_BUSY = """
import os, sys, time
parent = os.getppid()
while os.getppid() == parent and not os.path.exists(sys.argv[1]): time.sleep(0.01)
while os.getppid() == parent: sum(range(100000))
"""

Process = subprocess.Popen[bytes]


class StoppedError(Exception):
    """The user asked to stop."""


class NoSuchProgramError(FlaketuiError):
    exit_code = 2


class LaunchResult(NamedTuple):
    code: int | None
    """As a shell gives it, or None if it ran out of time."""
    output: str


@dataclass
class Launcher:
    folder: Path
    variables: Mapping[str, str]
    scratch: Path
    stop: threading.Event = field(default_factory=threading.Event)
    tick: Callable[[], None] = lambda: None
    """Called often while a launch is under way."""
    root: Path | None = None
    """The project's, if it is not `folder`."""
    starts_in: Path | None = None
    """The working folder of its processes, if it is not `folder`."""
    launches: int = 0

    def __post_init__(self) -> None:
        self._token = uuid.uuid4().hex
        self._names = count()

    def new_file(self, suffix: str) -> Path:
        return self.scratch / f"{self._token[:6]}-{next(self._names)}{suffix}"

    def run(
        self,
        words: Sequence[str],
        variables: Mapping[str, str],
        deadline: float,
        load: int = 0,
        begun: Path | None = None,
        shown: bool = False,
        done: Callable[[], bool] = lambda: False,
    ) -> LaunchResult:
        """The load sets in once the file `begun` exists, so that it slows only the tests. The
        process is ended early once it is `done`."""
        log = None if shown else self.new_file(".log")
        with self._loaded(load, begun) as confine, self.started(words, variables, log) as process:
            confine(process)
            self.wait(lambda: process.poll() is not None or done(), deadline)
            code = process.poll()
        return LaunchResult(
            128 - code if code and code < 0 else code, _taken_end(log) if log else ""
        )

    def wait(self, done: Callable[[], bool], deadline: float) -> None:
        while not done() and time.monotonic() < deadline:
            if self.stop.wait(_POLL_S):
                raise StoppedError
            self.tick()

    @contextmanager
    def started(
        self, words: Sequence[str], variables: Mapping[str, str], log: Path | None
    ) -> Iterator[Process]:
        if self.stop.is_set():
            raise StoppedError
        self.launches += 1
        output = log.open("wb") if log else None
        try:
            process = self._start(words, variables, output.fileno() if output else None)
        finally:
            if output:
                output.close()
        try:
            yield process
        finally:
            if process.poll() is None:
                self._end(process)

    def close(self) -> None:
        """Ends whatever the tests left running, such as a server or a build daemon."""
        import psutil

        for process in psutil.process_iter() if self.launches else ():
            with suppress(psutil.Error, OSError):
                if process.environ().get(_MARK) == self._token:
                    for each in (*process.children(recursive=True), process):
                        with suppress(psutil.Error):
                            each.kill()

    def _start(
        self, words: Sequence[str], variables: Mapping[str, str], output: int | None
    ) -> Process:
        try:
            return subprocess.Popen(
                popen_args(words, {**self.variables, **variables}, self.folder),
                cwd=self.starts_in or self.folder,
                # With no terminal to ask on, npx would download a runner that the project lacks.
                env={"npm_config_yes": "false", **self.variables, **variables, _MARK: self._token},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                # Not a session: Linux shares a CPU evenly between sessions, which would undo load.
                process_group=0 if os.name == "posix" else None,
            )
        except OSError as error:
            raise NoSuchProgramError(
                f"{words[0]}: {error.strerror}, so no test ran: activate the project's "
                "environment, or name its test command with --command"
            ) from None

    def _end(self, process: Process) -> None:
        """First as ctrl+c would, so that the runner tears its fixtures down."""
        import psutil

        family = []
        with suppress(psutil.Error):
            family = psutil.Process(process.pid).children(recursive=True)
        if os.name == "posix":
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_S)
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        for each in family:
            with suppress(psutil.Error):
                each.kill()
        process.kill()
        process.wait()

    @contextmanager
    def _loaded(self, load: int, begun: Path | None) -> Iterator[Callable[[Process], None]]:
        """On Linux the test and the load share one CPU, and the others stay free."""
        cpu = {max(os.sched_getaffinity(0))} if load and sys.platform == "linux" else None

        def confine(process: Process) -> None:
            if cpu and sys.platform == "linux":
                with suppress(OSError):
                    os.sched_setaffinity(process.pid, cpu)

        busy: list[Process] = []
        try:
            for _ in range(load if cpu else load * (os.cpu_count() or 1)):
                words = [sys.executable, "-ISc", _BUSY, str(begun or self.scratch)]
                busy.append(self._start(words, {}, subprocess.DEVNULL))
                confine(busy[-1])
            yield confine
        finally:
            for each in busy:
                each.kill()
            for each in busy:
                each.wait()


def _taken_end(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - 20_000, 0))
        text = file.read().decode(errors="replace")
    with suppress(OSError):
        log.unlink()
    return text
