"""Quarantining and releasing tests from the explorer, and undoing either."""

from collections.abc import Callable
from datetime import date
from functools import partial

from flaketui.errors import FlaketuiError
from flaketui.history.selection import Selection, TestRow
from flaketui.model import Test
from flaketui.present.wording import short_name
from flaketui.redaction import clean_name
from flaketui.text import count
from flaketui.times import as_datetime
from flaketui.triage.quarantine import quarantine, refuse_if_broken
from flaketui.tui.navigator import Navigator, QuarantineEdit, UiUpdate
from flaketui.tui.prompt import Prompt, Question
from flaketui.workspace.quarantine import DEFAULT_DAYS, last_day


def _named(tests: list[Test]) -> str:
    return short_name(tests[0]) if len(tests) == 1 else count(len(tests), "test")


class QuarantineActions:
    """Each action runs in a worker thread, and returns a function that updates the screen."""

    def __init__(self, app: Navigator, selection: Selection, tests: list[Test], now: int) -> None:
        self._app, self._selection, self._tests = app, selection, tests
        self._list = selection.history.quarantine
        self._today = as_datetime(now).date()

    def toggle(self) -> UiUpdate:
        """Releases the tests if all are in quarantine. Otherwise asks how to list the others."""
        listed, by_id = self._selection.history.quarantined, self._selection.by_id
        others = [test for test in self._tests if test.test_id not in listed]
        if not others:
            return self._release()
        rows = [by_id[test.test_id] for test in others if test.test_id in by_id]
        allowed = [row for row in rows if not row.is_broken]
        if not allowed:
            if len(rows) < len(self._tests) and any(t.test_id in listed for t in self._tests):
                return self._release()
            for row in rows:
                refuse_if_broken(row)
            raise FlaketuiError("This test has no result in this window: widen it with w.")
        questions = [
            Question("Reason", hint="Empty for the test's own figures"),
            Question("Ticket", hint="An id or a link, or empty for none"),
            Question("Expires", hint=f"14d, 2w, a date or never. Empty for {DEFAULT_DAYS}d",
                     check=self._expiry),
        ]  # fmt: skip

        def add(answers: list[str]) -> None:
            self._app.run_row_action(partial(self._add, allowed, len(rows) - len(allowed), answers))

        title = f"quarantine {_named([row.test for row in allowed])}"
        return partial(self._app.ask, Prompt(title, questions, add))

    def _expiry(self, text: str) -> date | None:
        day = last_day(text or f"{DEFAULT_DAYS}d", self._today)
        if day and day < self._today:
            raise ValueError(f"{day} is in the past: write a later date, 14d or never")
        return day

    def _add(self, rows: list[TestRow], broken: int, answers: list[str]) -> UiUpdate:
        reason, ticket = (clean_name(each) or None for each in answers[:2])
        expires = self._expiry(answers[2])

        def add_all() -> None:
            for row in rows:
                quarantine(row, reason, expires, ticket=ticket)

        until = f" until {expires}" if expires else ""
        summary = f"Quarantined {_named([row.test for row in rows])}{until}."
        note = f" Left out {count(broken, 'broken test')}." if broken else ""
        return self._edit(add_all, summary, note)

    def _release(self) -> UiUpdate:
        listed = self._selection.history.quarantined
        entries = list(dict.fromkeys(listed[t.test_id] for t in self._tests if t.test_id in listed))
        summary = f"Released {_named([entry.test for entry in entries])}."
        note = f" It was listed for: {entries[0].reason.rstrip('.')}." if len(entries) == 1 else ""
        return self._edit(partial(self._list.remove, entries), summary, note)

    def _edit(self, change: Callable[[], None], summary: str, note: str) -> UiUpdate:
        before = self._list.content()
        try:
            change()
        finally:  # A change that failed part of the way can be undone too.
            if (after := self._list.content()) != before:
                self._app.quarantine_edits.append(QuarantineEdit(before, after, summary))

        def report() -> None:
            self._app.state.selected.clear()
            advice = f"u undoes it. Commit {self._list.path.name}."
            self._app.back_and_report(0, f"{summary}{note} {advice}")

        return report

    def undo(self) -> UiUpdate:
        edit = self._app.quarantine_edits[-1]
        if self._list.content() != edit.after:
            raise FlaketuiError(
                f"{self._list.path.name} has been edited since, and undoing would lose that edit."
            )
        self._list.write(edit.before)
        self._app.quarantine_edits.pop()
        return partial(self._app.back_and_report, 0, f"Undone: {edit.summary}")
