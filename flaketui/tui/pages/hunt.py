"""The page behind `H`: a hunt's command, and once it is started, its progress and its answer."""

import asyncio
import shlex
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import msgspec
from rich.text import Text

from flaketui.errors import FlaketuiError
from flaketui.history.history import History
from flaketui.history.hunt_results import hunt_of
from flaketui.model import Test
from flaketui.present.hunts import patch_lines
from flaketui.text import printable
from flaketui.tui.page import Cursor, TextPage

_STEPS_SHOWN = 12


def _stored_answer(test: Test, history: History) -> list[Text]:
    keys = (key for key, each in history.tests.items() if each.test_id == test.test_id)
    if not (hunt := next((hunt_of(history, key) for key in keys), None)):
        return []
    return [Text(hunt.summary), Text(hunt.evidence), *patch_lines(hunt)]


class HuntPage(TextPage):
    """Runs `flaketui hunt` in a subprocess, so that browsing never waits for it."""

    def __init__(self, test: Test, history: History) -> None:
        from flaketui.hunt import target

        super().__init__("Hunt", self._text)
        # Enter starts the hunt, and it is enabled only on a pane that has an `open`.
        self.panes = [replace(self.panes[0], open=lambda _: None)]
        self.hunted = test
        self._database = Path(history.store.name)
        # Reports of Go and Jest may name no file.
        is_here = test.runner in ("go", "jest") or history.project.source_of(test)
        if not (is_here and self._database.is_file()):
            raise FlaketuiError(
                f"{test.file} is not in this project, so there is nothing to run: "
                "start flaketui in its checkout."
            )
        settings = history.project.settings.command
        runner = target.runner_for(test.test_id, test, settings, Path.cwd())
        self._test_command = shlex.join(target.command_for(runner, (), settings))
        self._process: asyncio.subprocess.Process | None = None
        self._steps: list[str] = []
        self._answer: list[str] = []
        self._stored = _stored_answer(test, history)
        self._failing_command: str | None = None
        self.started = self.running = False

    def reset(self) -> None:
        """Forgets the last hunt's output, and shows the next as running even before it starts."""
        self.started = self.running = True
        self._steps, self._answer, self._failing_command = [], [], None

    @property
    def conclusion(self) -> str:
        return self._answer[0] if self._answer else "The hunt has stopped."

    def test(self, cursor: Cursor) -> Test | None:
        return self.hunted

    def copied(self, cursor: Cursor) -> str | None:
        """The command that makes the test fail, once there is one."""
        return self._failing_command or f"flaketui hunt {self.hunted.test_id}"

    async def run(self, on_progress: Callable[[], None]) -> None:
        from flaketui.hunt.output import HuntAnswer

        arguments = ["hunt", self.hunted.test_id, "--json", f"--db={self._database}"]
        pipe = asyncio.subprocess.PIPE
        # -P keeps a folder of the project that is named flaketui off the import path.
        self._process = process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", "flaketui", *arguments,
            stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe, limit=2**20,
        )  # fmt: skip
        try:
            while process.stderr and (line := await process.stderr.readline()):
                if step := printable(line.decode(errors="replace")).rstrip():
                    self._steps.append(step)
                on_progress()
            output, _ = await process.communicate()
        finally:  # Also when the explorer quits.
            self.stop()
            await process.communicate()  # Unlike waiting, this also closes its pipes.
            self.running = False
            self._process = None
        if output:  # A hunt that was stopped, or could not start, prints no answer.
            answer = msgspec.json.decode(output, type=HuntAnswer)
            self._answer = list(map(printable, answer.lines()))
            self._failing_command = answer.command
        on_progress()

    def stop(self) -> None:
        if self._process and self._process.returncode is None:
            self._process.send_signal(signal.SIGTERM)

    def _text(self) -> list[Text]:
        if self.running:
            state = "Hunting. esc goes on browsing, H comes back here, and enter stops it."
        elif self._answer:
            state = "y copies the command, and enter hunts again."
        else:
            state = "Press enter to start." if not self.started else "Press enter to go on."
        steps = self._steps[-_STEPS_SHOWN:] if self.running else self._steps
        return [
            Text(self.hunted.title, "heading"),
            Text(f"flaketui hunt {self.hunted.test_id}", "key"),
            Text(
                f"It runs `{self._test_command}` many times in a copy of {Path.cwd()}, for up to "
                "10 minutes."
            ),
            Text(state, "flaky"),
            Text(),
            *([] if self.started else self._stored),
            *map(Text, [*self._answer, ""] if self._answer else []),
            *(Text(each, "quiet") for each in steps),
        ]
