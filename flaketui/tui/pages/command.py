"""The base of the pages that run the user's tests: the command first, and `enter` to start it."""

import asyncio
import shlex
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from rich.text import Text

from flaketui.errors import FlaketuiError
from flaketui.history.history import History
from flaketui.model import Test
from flaketui.redaction import clean_name_and_values
from flaketui.text import printable
from flaketui.tui.page import Cursor, TextPage
from flaketui.workspace.last_commands import last_commands


class CommandPage(TextPage):
    """Runs a flaketui command in a subprocess, so that browsing never waits for it.

    The test command comes from the user's own settings or keyboard, and never from the database.
    """

    key = ""
    """The key that comes back to this page."""
    status = ""
    """For the header, while it runs."""
    takes_command = True

    def __init__(
        self, name: str, tests: Sequence[Test], history: History, edited: dict[str, str]
    ) -> None:
        """`edited` holds the commands that the user has typed, by runner. Pages share it."""
        from flaketui.hunt import target

        super().__init__(name, self._text)
        # Enter starts the command, and it is enabled only on a pane that has an `open`.
        self.panes = [replace(self.panes[0], open=lambda _: None)]
        self._tests, self._edited = list(tests), edited
        self._database = Path(history.store.name)
        for test in tests:
            # Reports of Go and Jest may name no file.
            is_here = test.runner in ("go", "jest") or history.project.source_of(test)
            if not (is_here and self._database.is_file()):
                raise FlaketuiError(
                    f"{test.file} is not in this project, so there is nothing to run: "
                    "start flaketui in its checkout."
                )
        settings, here = history.project.settings.command, Path.cwd()
        self._runner, *others = {target.runner_for(t.test_id, t, settings, here) for t in tests}
        if others:
            raise FlaketuiError("These tests have different runners: select those of one.")
        usual = target.command_for(self._runner, (), settings)
        self._usual = shlex.join(usual)
        self._default = shlex.join(last_commands(here).get(self._runner) or usual)
        self._process: asyncio.subprocess.Process | None = None
        self._output: list[str] = []
        self.started = self.running = self._stopped = False

    @property
    def command(self) -> str:
        return self._edited.get(self._runner, self._default)

    def change_command(self, text: str) -> None:
        """The default is never passed on, so that a hunt can still fall back from it."""
        if text and text != self._default:
            self._edited[self._runner] = text
        else:
            self._edited.pop(self._runner, None)

    def is_about(self, tests: Sequence[Test]) -> bool:
        return [each.test_id for each in tests] == [each.test_id for each in self._tests]

    def test(self, cursor: Cursor) -> Test | None:
        return self._tests[0] if len(self._tests) == 1 else None

    def tests(self, cursor: Cursor) -> list[Test]:
        return self._tests

    @property
    def conclusion(self) -> str:
        raise NotImplementedError

    async def run(self, on_progress: Callable[[], None]) -> None:
        raise NotImplementedError

    def _text(self) -> list[Text]:
        raise NotImplementedError

    def reset(self) -> None:
        """Forgets the last output, and shows the next as running even before it starts."""
        self.started = self.running = True
        self._output, self._stopped = [], False

    def stop(self) -> None:
        self._stopped = True
        self._terminate()

    def _terminate(self) -> None:
        if self._process and self._process.returncode is None:
            self._process.send_signal(signal.SIGTERM)

    def _command_options(self) -> list[str]:
        return [f"--command={self.command}"] if self._runner in self._edited else []

    def _command_lines(self, how: str) -> list[Text]:
        lines = [Text(f"It runs `{printable(clean_name_and_values(self.command))}` {how}")]
        if self._runner not in self._edited and self._default != self._usual:
            fallback = f"If that does not find the test, it uses `{printable(self._usual)}`."
            lines.append(Text(f"`flaketui run` last used that here. {fallback}", "quiet"))
        return lines

    async def _run_flaketui(
        self, arguments: Sequence[str], on_progress: Callable[[], None], answers: bool
    ) -> tuple[int | None, bytes]:
        """Collects its output line by line. With `answers`, standard output is returned instead."""
        pipe, options = asyncio.subprocess.PIPE, self._command_options()
        # -P keeps a folder of the project that is named flaketui off the import path.
        self._process = process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", "flaketui", *arguments, f"--db={self._database}", *options,
            stdin=asyncio.subprocess.DEVNULL, stdout=pipe,
            stderr=pipe if answers else asyncio.subprocess.STDOUT, limit=2**20,
        )  # fmt: skip
        if self._stopped:
            self._terminate()
        lines = process.stderr or process.stdout
        try:
            while lines and (line := await _next_line(lines)):
                if text := printable(line.decode(errors="replace")).rstrip():
                    self._output.append(text.expandtabs(4))
                on_progress()
            answer, _ = await process.communicate()
        finally:  # Also when the explorer quits.
            self._terminate()
            await process.communicate()  # Unlike waiting, this also closes its pipes.
            self._process = None
        return process.returncode, answer


async def _next_line(stream: asyncio.StreamReader) -> bytes:
    try:
        return await stream.readline()
    except ValueError:  # The stream has dropped a line that is longer than its limit.
        return b"[a very long line is left out]"
