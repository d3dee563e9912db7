"""What can be done with the selected row: open, copy, edit, explain, label and run."""

import os
import subprocess
from functools import partial

from textual.app import SuspendNotSupported

from flaketui.advice.fact import Facts
from flaketui.advice.model_client import Model, may_send_source
from flaketui.errors import FlaketuiError, ModelError
from flaketui.history.selection import TestRow
from flaketui.model import Test
from flaketui.present.markdown import test_summary
from flaketui.present.triage import show_trace
from flaketui.programs import popen_args, split_command
from flaketui.triage.failures import TriageRow, conclude
from flaketui.tui import external_programs
from flaketui.tui.navigator import Navigator, UiUpdate
from flaketui.tui.page import Cursor, ExplorerPage, PageState
from flaketui.tui.pages.command import CommandPage
from flaketui.tui.pages.commits import page_for_commits
from flaketui.tui.pages.evidence import EvidencePage
from flaketui.tui.pages.explanation import ExperimentPage, ExplanationPage
from flaketui.tui.pages.groups import GroupPage
from flaketui.tui.pages.hunt import HuntPage
from flaketui.tui.pages.rerun import RerunPage
from flaketui.tui.pages.screenshots import ImagesPage
from flaketui.tui.pages.triage import ConclusionPage
from flaketui.tui.prompt import Prompt, Question
from flaketui.tui.quarantine_actions import QuarantineActions
from flaketui.views.evidence import Piece


class RowActions:
    """Each action runs in a worker thread, and returns a function that updates the screen."""

    def __init__(
        self, app: Navigator, page: ExplorerPage, cursor: Cursor, tests: list[Test]
    ) -> None:
        """`tests` are those of the selected rows, or else of the row under the cursor."""
        self._app, self._page, self._cursor, self._tests = app, page, cursor, tests
        self._copy = app.copy_and_show
        self._snapshot = cursor.selection.history
        self._now = app.clock() if app.clock else 0
        self.quarantine = QuarantineActions(app, cursor.selection.whole, tests, self._now)

    def open(self, pane: int | None) -> UiUpdate:
        if isinstance(self._page, ConclusionPage):
            return self._conclude(self._page.triaged)
        if isinstance(self._page, ExplanationPage):
            page = ExperimentPage(self._page.explanation, self._snapshot, self._app.edited_commands)
            return partial(self._run_experiment, page)
        if isinstance(self._page, CommandPage):
            return partial(self._app.start_or_stop, self._page)
        if isinstance(self._page, ImagesPage):
            return self._open_image(self._cursor.row.content)
        if isinstance(self._page, EvidencePage):
            piece: Piece = self._cursor.row
            if not piece.is_here:
                raise FlaketuiError(piece.why_gone)
            if not piece.is_text:
                return self._open_file(piece)
        opener = self._page.open if pane is None else self._page.panes[pane].open
        opened = opener and opener(self._cursor)
        return partial(self._app.push, opened) if opened else None

    def evidence(self) -> UiUpdate:
        if isinstance(self._page, EvidencePage):
            return self.open(None)
        result = self._page.result(self._cursor)
        if result is None or result.result.outcome not in ("failed", "flaky"):
            raise FlaketuiError("There is no failure here to show evidence for.")
        return partial(self._app.push, EvidencePage(result))

    def _open_file(self, piece: Piece) -> UiUpdate:
        """Opens a temporary copy, so that a path from a report never reaches another program."""
        if piece.kind == "file":
            return partial(self._copy, str(piece.file))
        content = piece.content(self._snapshot.store)
        if piece.kind != "trace":
            return self._open_image(content)
        file = external_programs.temporary_copy(content, is_trace=True)
        if not external_programs.has_desktop(os.environ):
            return partial(self._copy, show_trace(str(file)))
        external_programs.view_trace(file, self._snapshot.project.root)
        return partial(self._app.show_message, f"Started: {show_trace(str(file))}")

    def _open_image(self, content: bytes) -> UiUpdate:
        file = external_programs.temporary_copy(content, is_trace=False)
        if not external_programs.has_desktop(os.environ):
            return partial(self._copy, str(file))
        return partial(self._browse, file.as_uri())

    def copy(self) -> UiUpdate:
        if self._app.state.selected:
            return partial(self._copy, "\n".join(test.test_id for test in self._tests))
        return partial(self._copy, self._page.copied(self._cursor))

    def copy_summary(self) -> UiUpdate:
        if self._app.state.selected or isinstance(self._page, GroupPage):
            return partial(self._copy, "\n\n".join(map(test_summary, self._rows)))
        return partial(self._copy, self._page.summary(self._cursor))

    @property
    def _rows(self) -> list[TestRow]:
        by_id = self._cursor.selection.whole.by_id
        return [by_id[test.test_id] for test in self._tests if test.test_id in by_id]

    def hunt(self) -> UiUpdate:
        """Shows the hunt or rerun that is running, if there is one."""
        page, test = self._app.running_page or self._app.hunt, self._page.test(self._cursor)
        if test and not (page and (page.running or page.is_about([test]))):
            page = HuntPage(test, self._snapshot, self._app.edited_commands)
        return self._show(page)

    def rerun(self) -> UiUpdate:
        page = self._app.running_page or self._app.rerun
        if self._tests and not (page and page.running):
            on_one_row = self._cursor.row is not None and not self._app.state.selected
            execution = self._page.execution(self._cursor) if on_one_row else None
            project = execution.environment.project if execution else None
            fresh = RerunPage(self._tests, project, self._snapshot, self._app.edited_commands)
            page = page if isinstance(page, RerunPage) and page.repeats(fresh) else fresh
        return self._show(page)

    def _show(self, page: CommandPage | None) -> UiUpdate:
        shown = type(page) is type(self._page)
        return partial(self._app.push, page) if page and not shown else None

    def change_command(self) -> UiUpdate:
        if not isinstance(page := self._page, CommandPage):
            return None

        def save(answers: list[str]) -> None:
            page.change_command(answers[0])
            self._app.refresh_panes()

        question = Question("Command", page.command, "Empty for the default", split_command)
        return partial(self._app.ask, Prompt("what starts the tests", [question], save))

    def diff(self) -> UiUpdate:
        if not (commits := self._page.suspects(self._cursor)):
            raise FlaketuiError(
                "No commit is under suspicion here: nothing dates this to a change in the code."
            )
        return partial(self._app.push, page_for_commits(commits, self._snapshot.project))

    def copy_verify_command(self) -> UiUpdate:
        if not (commands := [row.burn_in for row in self._rows if row.burn_in]):
            raise FlaketuiError(
                "`flaketui verify` does not support this test's runner. "
                "Run the test in a loop yourself, and import each report."
            )
        return partial(self._copy, "\n".join(commands))

    def open_ci_link(self) -> UiUpdate:
        url = self._page.url(self._cursor)
        if url and external_programs.can_browse(os.environ, url):
            return partial(self._browse, url)
        return partial(self._copy, url)

    def _browse(self, url: str) -> None:
        self._app.open_url(url)
        self._app.show_message(f"Opened {url}")

    def edit(self) -> UiUpdate:
        if (test := self._page.test(self._cursor)) is None:
            return None
        if (file := self._snapshot.project.source_of(test)) is None:
            raise FlaketuiError(
                f"{test.file} is not in this project: start flaketui in its checkout."
            )
        return partial(
            self._run_editor, external_programs.editor_command(os.environ, file, test.line)
        )

    def _run_editor(self, command: list[str]) -> None:
        try:
            with self._app.suspend():
                try:
                    subprocess.run(popen_args(command, os.environ), check=False)
                except OSError as error:
                    # Caught here: Textual does not resume if an exception leaves suspend().
                    fault = f"{command[0]}: {error.strerror}: check $VISUAL and $EDITOR."
                    self._app.show_message(fault, "failed")
        except SuspendNotSupported:
            self._app.show_message(
                "This terminal cannot pause the explorer to run an editor.", "failed"
            )

    def explain(self) -> UiUpdate:
        page, test = self._app.experiment, self._page.test(self._cursor)
        if page and test and page.is_about([test]) and (page.running or page.is_unread):
            return self._show(page)
        facts = self._page.facts(self._cursor)
        return partial(self._ask_the_model, facts) if facts else None

    def _ask_the_model(self, facts: Facts) -> None:
        try:
            model = Model.configured(os.environ)
            page = ExplanationPage(facts.to_send(may_send_source(os.environ, model)), model)
        except ModelError as error:
            page = ExplanationPage(facts, None, str(error))
        self._app.push(page)

        async def ask() -> None:
            await page.ask()
            self._app.refresh_panes()

        self._app.start_worker(ask, "model")

    def _run_experiment(self, page: ExperimentPage) -> None:
        """Its page replaces the explanation's, so that `esc` cannot lead to a refuted draft."""
        self._app.start_or_stop(page)
        if page.running:
            self._app.go([*self._app.stack[:-1], PageState(page, pane=0)])

    def label(self) -> UiUpdate:
        if (failure := self._page.failure(self._cursor)) is None:
            raise FlaketuiError("There is no failure here to label.")
        return partial(self._app.push, ConclusionPage(failure))

    def _conclude(self, failure: TriageRow) -> UiUpdate:
        conclude(self._snapshot, failure, self._cursor.row, self._now)
        return partial(
            self._app.back_and_report,
            1,
            f"Recorded {self._cursor.row}. Triage said {failure.label}.",
        )
