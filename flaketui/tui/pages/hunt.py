"""The page behind `H`: a hunt's command, and once it is started, its progress and its answer."""

import asyncio
import shlex
import signal
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from rich.text import Text

from flaketui.errors import FlaketuiError
from flaketui.model import Test
from flaketui.text import printable
from flaketui.tui.navigator import Navigator
from flaketui.tui.page import Cursor, TextPage
from flaketui.views.source import Source

_STEPS_SHOWN = 12


class HuntPage(TextPage):
    """The hunt is the command itself, in a process of its own, so browsing never waits for it."""

    def __init__(self, test: Test, source: Source) -> None:
        from flaketui.hunt import opening

        super().__init__("Hunt", self._text)
        # A pane takes enter only if it can be opened.
        self.panes = [replace(self.panes[0], open=lambda _: None)]
        self.hunted = test
        self._database = Path(source.store.name)
        # Reports of Go and Jest may name no file.
        is_here = test.runner in ("go", "jest") or source.project.source_of(test)
        if not (is_here and self._database.is_file()):
            raise FlaketuiError(
                f"{test.file} is not in this project, so there is nothing to run: "
                "start flaketui in its checkout."
            )
        settings = source.project.settings.command
        runner = opening.runner_for(test.test_id, test, settings, Path.cwd())
        self._runs = shlex.join(opening.command_for(runner, (), settings))
        self._process: asyncio.subprocess.Process | None = None
        self._steps: list[str] = []
        self._answer: list[str] = []
        self.started = self.running = False

    def toggle(self, app: Navigator) -> None:
        if not self.running:
            self.started = self.running = True
            self._steps, self._answer = [], []
            app.hunt = self
            app.start_worker(partial(self._run, app), "hunt")
        else:
            self._interrupt()
        app.refresh_panes()

    def test(self, cursor: Cursor) -> Test | None:
        return self.hunted

    def copied(self, cursor: Cursor) -> str | None:
        """The command that makes the test fail, once there is one."""
        lead = (at for at, line in enumerate(self._answer) if line.startswith("Make it fail"))
        at = next(lead, None)
        return (
            f"flaketui hunt {self.hunted.test_id}" if at is None else self._answer[at + 1].strip()
        )

    async def _run(self, app: Navigator) -> None:
        arguments = ["hunt", self.hunted.test_id, f"--db={self._database}"]
        pipe = asyncio.subprocess.PIPE
        # -P keeps a folder of the project that is named flaketui off the import path.
        self._process = process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", "flaketui", *arguments,
            stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe, limit=2**20,
        )  # fmt: skip
        try:
            while process.stderr and (line := await process.stderr.readline()):
                self._steps += filter(None, [printable(line.decode(errors="replace")).rstrip()])
                self._show(app)
            answer, _ = await process.communicate()
        finally:  # Also when the explorer quits.
            self._interrupt()
            await process.communicate()  # Unlike waiting, this also closes its pipes.
            self.running = False
            self._process = None
        self._answer = printable(answer.decode(errors="replace")).splitlines()
        self._show(app)
        if app.state.page is not self:
            said = self._answer[0] if self._answer else "The hunt has stopped."
            app.show_message(f"{said} Press H on that test for more.")

    def _interrupt(self) -> None:
        if self._process and self._process.returncode is None:
            self._process.send_signal(signal.SIGTERM)

    def _show(self, app: Navigator) -> None:
        app.refresh_panes() if app.state.page is self else app.draw_header_footer()

    def _text(self) -> list[Text]:
        if self.running:
            state = "Hunting. esc goes on browsing, H comes back here, and enter stops it."
        elif self._answer:
            state = "y copies the command, and enter hunts again."
        else:
            state = "Press enter to start." if not self.started else "Press enter to go on."
        return [
            Text(self.hunted.title, "heading"),
            Text(f"flaketui hunt {self.hunted.test_id}", "key"),
            Text(f"It runs `{self._runs}` many times in {Path.cwd()}, for up to 10 minutes."),
            Text(state, "flaky"),
            Text(),
            *map(Text, [*self._answer, ""] if self._answer else []),
            *(Text(each, "quiet") for each in self._steps[-_STEPS_SHOWN if self.running else 0 :]),
        ]
