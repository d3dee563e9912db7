"""The page behind `H`: a hunt's command, and once it is started, its progress and its answer."""

import shlex
from collections.abc import Callable
from pathlib import Path

import msgspec
from rich.text import Text

from flaketui.history.history import History
from flaketui.history.hunt_results import hunt_of
from flaketui.model import Test
from flaketui.present.hunts import patch_lines
from flaketui.text import printable
from flaketui.tui.page import Cursor
from flaketui.tui.pages.command import CommandPage

_STEPS_SHOWN = 12


def _stored_answer(test: Test, history: History) -> list[Text]:
    keys = (key for key, each in history.tests.items() if each.test_id == test.test_id)
    if not (hunt := next((hunt_of(history, key) for key in keys), None)):
        return []
    return [Text(hunt.summary), Text(hunt.evidence), *patch_lines(hunt)]


class HuntPage(CommandPage):
    key = "H"
    status = "Hunting: H shows it"

    def __init__(self, test: Test, history: History, edited: dict[str, str]) -> None:
        super().__init__("Hunt", [test], history, edited)
        self.hunted = test
        self._answer: list[str] = []
        self._stored = _stored_answer(test, history)
        self._failing_command: str | None = None

    def reset(self) -> None:
        super().reset()
        self._answer, self._failing_command = [], None

    @property
    def conclusion(self) -> str:
        return self._answer[0] if self._answer else "The hunt has stopped."

    def copied(self, cursor: Cursor) -> str | None:
        """The command that makes the test fail, once there is one."""
        hunt = ["flaketui", "hunt", self.hunted.test_id, *self._command_options()]
        return self._failing_command or shlex.join(hunt)

    async def run(self, on_progress: Callable[[], None]) -> None:
        from flaketui.hunt.output import HuntAnswer

        try:
            arguments = ["hunt", self.hunted.test_id, "--json"]
            _, output = await self._run_flaketui(arguments, on_progress, answers=True)
        finally:
            self.running = False
        if output:  # A hunt that was stopped, or could not start, prints no answer.
            answer = msgspec.json.decode(output, type=HuntAnswer)
            self._answer = list(map(printable, answer.lines()))
            self._failing_command = answer.command
        on_progress()

    def _text(self) -> list[Text]:
        if self.running:
            state = "Hunting. esc goes on browsing, H comes back here, and enter stops it."
        elif self._answer:
            state = "y copies the command, and enter hunts again."
        else:
            verb = "go on" if self.started else "start"
            state = f"Press enter to {verb}, or c to change the command."
        steps = self._output[-_STEPS_SHOWN:] if self.running else self._output
        return [
            Text(self.hunted.title, "heading"),
            Text(f"flaketui hunt {self.hunted.test_id}", "key"),
            *self._command_lines(f"many times in a copy of {Path.cwd()}, for up to 10 minutes."),
            Text(state, "flaky"),
            Text(),
            *([] if self.started else self._stored),
            *map(Text, [*self._answer, ""] if self._answer else []),
            *(Text(each, "quiet") for each in steps),
        ]
