"""What can be done with the selected row: open, copy, edit, explain, label and quarantine."""

import os
import subprocess
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from textual.app import SuspendNotSupported

from flaketui.advice.fact import Facts
from flaketui.advice.model_client import Model, may_send_source
from flaketui.errors import FlaketuiError, ModelError
from flaketui.present import wording
from flaketui.present.triage import show_trace
from flaketui.programs import popen_args
from flaketui.times import as_datetime
from flaketui.triage.failures import TriageRow, conclude
from flaketui.triage.quarantine import quarantine
from flaketui.tui import external_programs
from flaketui.tui.navigator import Navigator
from flaketui.tui.page import Cursor, ExplorerPage
from flaketui.tui.pages.evidence import EvidencePage
from flaketui.tui.pages.explanation import ExplanationPage
from flaketui.tui.pages.hunt import HuntPage
from flaketui.tui.pages.triage import ConclusionPage
from flaketui.views.evidence import Piece
from flaketui.workspace.quarantine import DEFAULT_DAYS

# Terminals drop an OSC 52 sequence that is much longer.
_MAX_COPIED_CHARACTERS = 50_000
UiUpdate = Callable[[], object] | None


class RowActions:
    """Each action runs in a worker thread, and returns a function that updates the screen."""

    def __init__(self, app: Navigator, page: ExplorerPage, cursor: Cursor) -> None:
        self._app, self._page, self._cursor = app, page, cursor
        self._snapshot = cursor.selection.history
        self._now = app.clock() if app.clock else 0

    def open(self, pane: int | None) -> UiUpdate:
        if isinstance(self._page, ConclusionPage):
            return self._conclude(self._page.triaged)
        if isinstance(self._page, HuntPage):
            return partial(self._app.toggle_hunt, self._page)
        if isinstance(self._page, ExplanationPage):
            return partial(self._run_experiment, self._page)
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
        file = external_programs.temporary_copy(content, is_trace=piece.kind == "trace")
        if not external_programs.has_desktop(os.environ):
            return partial(
                self._copy, show_trace(str(file)) if piece.kind == "trace" else str(file)
            )
        if piece.kind == "trace":
            external_programs.view_trace(file, self._snapshot.project.root)
            return partial(self._app.show_message, f"Started: {show_trace(str(file))}")
        return partial(self._browse, file.as_uri())

    def copy(self) -> UiUpdate:
        return partial(self._copy, self._page.copied(self._cursor))

    def copy_summary(self) -> UiUpdate:
        return partial(self._copy, self._page.summary(self._cursor))

    def hunt(self) -> UiUpdate:
        """Shows the running hunt if there is one, since two would disturb each other's tests."""
        page, test = self._app.hunt, self._page.test(self._cursor)
        if test and not (page and (page.running or page.hunted.test_id == test.test_id)):
            page = HuntPage(test, self._snapshot)
        shown = isinstance(self._page, HuntPage)
        return partial(self._app.push, page) if page and not shown else None

    def copy_verify_command(self) -> UiUpdate:
        row = self._page.test_row(self._cursor)
        if not row or not row.burn_in:
            raise FlaketuiError(
                "`flaketui verify` does not support this test's runner. "
                "Run the test in a loop yourself, and import each report."
            )
        return partial(self._copy, row.burn_in)

    def _copy(self, text: str | None) -> None:
        if text:
            self._app.copy_to_clipboard(text[:_MAX_COPIED_CHARACTERS])
        # A terminal never confirms a copy, so the text is shown as well.
        self._app.show_message(
            f"Copied: {' '.join(text[:400].replace('&#8203;', '').split())}"
            if text
            else "Nothing to copy here."
        )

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

    def _run_experiment(self, page: ExplanationPage) -> None:
        """Starts the draft's experiment, or stops it. Leaving the page stops it too."""
        if page.running:
            page.stop()
        elif self._app.hunt and self._app.hunt.running:
            self._app.show_message("A hunt is running, and would disturb the experiment.", "failed")
        else:
            run = partial(page.run, self._snapshot.store.name, self._app.refresh_panes)
            self._app.start_worker(run, "model")

    def label(self) -> UiUpdate:
        if (failure := self._page.failure(self._cursor)) is None:
            raise FlaketuiError("There is no failure here to label.")
        return partial(self._app.push, ConclusionPage(failure))

    def _conclude(self, failure: TriageRow) -> UiUpdate:
        conclude(self._snapshot, failure, self._cursor.row, self._now)
        return partial(
            self._reload_and_report, 1, f"Recorded {self._cursor.row}. Triage said {failure.label}."
        )

    def quarantine(self) -> UiUpdate:
        test, row = self._page.test(self._cursor), self._page.test_row(self._cursor)
        listed = self._snapshot.quarantine
        if test and test.test_id in self._snapshot.quarantined:
            entry = self._snapshot.quarantined[test.test_id]
            listed.remove([entry])
            done = (
                f"Released {wording.short_name(entry.test)}, which was listed for: {entry.reason}"
            )
        elif row:
            until = as_datetime(self._now).date() + timedelta(DEFAULT_DAYS)
            quarantine(row, None, until)
            done = f"Quarantined {wording.short_name(row.test)} until {until}."
        else:
            return None
        return partial(self._reload_and_report, 0, f"{done} Commit {listed.path.name}.")

    def _reload_and_report(self, pages_back: int, message: str) -> None:
        stack = self._app.stack
        self._app.go(stack[: len(stack) - pages_back] or stack)
        self._app.show_message(message)
