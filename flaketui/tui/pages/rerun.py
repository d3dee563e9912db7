"""The page behind `R`: it runs tests once more, and shows the runner's own output."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from rich.text import Text

from flaketui.history.history import History
from flaketui.model import Test
from flaketui.present.wording import short_name
from flaketui.text import count
from flaketui.tui.page import Cursor
from flaketui.tui.pages.command import CommandPage

_LINES_WHILE_RUNNING, _MOST_LINES = 12, 2000


class RerunPage(CommandPage):
    key = "R"
    status = "Running again: R shows it"

    def __init__(
        self, tests: Sequence[Test], project: str | None, history: History, edited: dict[str, str]
    ) -> None:
        """`project` is the Playwright project of the result under the cursor."""
        super().__init__("Run again", tests, history, edited)
        self._project = project if self._runner == "playwright" else None
        self._exit_codes: dict[Test, int | None] = {}

    def repeats(self, other: "RerunPage") -> bool:
        return self.is_about(other._tests) and self._project == other._project

    def reset(self) -> None:
        super().reset()
        self._exit_codes = {}

    @property
    def conclusion(self) -> str:
        if len(self._exit_codes) < len(self._tests):
            return "The rerun was stopped."
        failed = sum(code != 0 for code in self._exit_codes.values())
        outcome = f"{failed:,} failed or did not start" if failed else "no failure"
        return f"Ran {count(len(self._tests), 'test')} again: {outcome}."

    def _arguments(self, test: Test) -> list[str]:
        return [
            "reproduce",
            test.test_id,
            *([f"--project={self._project}"] if self._project else []),
        ]

    def copied(self, cursor: Cursor) -> str:
        return "\n".join(
            shlex.join(["flaketui", *self._arguments(test), *self._command_options()])
            for test in self._tests
        )

    async def run(self, on_progress: Callable[[], None]) -> None:
        try:
            for test in self._tests:
                code, _ = await self._run_flaketui(
                    self._arguments(test), on_progress, answers=False
                )
                if self._stopped:
                    break
                self._exit_codes[test] = code
        finally:
            self.running = False
        on_progress()

    def _outcome(self, test: Test) -> Text:
        name = Text(short_name(test), "heading")
        if test not in self._exit_codes:
            return name
        # Exit code 0 is not called a pass, since the runner may have skipped the test.
        if code := self._exit_codes[test]:
            return Text.assemble((f"x exit code {code}  ", "failed"), name)
        return Text.assemble((". no failure   ", "good"), name)

    def _text(self) -> list[Text]:
        if self.running:
            state = "Running. esc goes on browsing, R comes back here, and enter stops it."
        elif self.started:
            state = f"{self.conclusion} enter runs it again."
        else:
            state = "Press enter to start, or c to change the command."
        project = f" in the project {self._project}" if self._project else ""
        which = "this test" if len(self._tests) == 1 else "each test"
        shown = self._output[-(_LINES_WHILE_RUNNING if self.running else _MOST_LINES) :]
        return [
            *self._command_lines(
                f"for {which}{project}, once, in {Path.cwd()}. Nothing is stored."
            ),
            Text(state, "flaky"),
            *map(self._outcome, self._tests),
            Text(),
            *map(Text, shown),
        ]
