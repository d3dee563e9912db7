"""The pages behind `d`: the suspect commits, and each one's diff from the user's checkout."""

from functools import cache
from typing import Any

from rich.text import Text

from flaketui.history.selection import Selection
from flaketui.present.table import Column
from flaketui.text import count, printable
from flaketui.tui.page import Cursor, ExplorerPage, Listing, Pane, PaneContent, TextPage
from flaketui.workspace.git import Commit
from flaketui.workspace.project import Project

_MOST_LINES, _LONGEST_LINE = 3000, 500
_STYLES = {"diff --git": "heading", "+++ ": "quiet", "--- ": "quiet", "@@": "key",
           "+": "good", "-": "flaky"}  # fmt: skip
_COLUMNS: list[Column[Commit]] = [
    Column("Commit", lambda commit: Text(commit.id[:7], "key"), 7),
    Column("Subject", lambda commit: commit.subject or "", 30, grow=3),
    Column("Author", lambda commit: commit.author or "", 16, grow=1, drop=1),
]


def page_for_commits(commits: list[Commit], project: Project) -> ExplorerPage:
    return DiffPage(commits[0], project) if len(commits) == 1 else CommitsPage(commits)


def _diff_lines(commit: Commit, project: Project) -> list[Text]:
    heading = Text.assemble(
        (f"{commit.id[:7]} ", "key"),
        (commit.subject or "", "heading"),
        (f"  {commit.author or ''}", "quiet"),
    )
    if (diff := project.diff_of(commit.id)) is None:
        advice = (
            "This checkout does not have that commit and its parent. Start flaketui in the "
            "project's checkout, and run `git fetch` there (with --unshallow in a shallow clone)."
        )
        return [heading, Text(), Text(advice, "flaky")]
    every = diff.removesuffix("\n").split("\n") if diff else ["It changes no file."]
    lines = list(map(_styled, every[:_MOST_LINES]))
    if left := len(every) - len(lines):
        lines.append(Text(f"… and {count(left, 'more line')}: git show {commit.id[:12]}", "quiet"))
    return [heading, Text(), *lines]


def _styled(line: str) -> Text:
    text = printable(line[:_LONGEST_LINE]).replace("\n", " ").rstrip().expandtabs(4)
    style = next((style for start, style in _STYLES.items() if line.startswith(start)), "")
    return Text(f"{text}…" if len(line) > _LONGEST_LINE else text, style)


class DiffPage(TextPage):
    def __init__(self, commit: Commit, project: Project) -> None:
        super().__init__(f"Commit {commit.id[:7]}", cache(lambda: _diff_lines(commit, project)))
        self._commit = commit

    def copied(self, cursor: Cursor) -> str:
        return self._commit.id


def _diff_pane(cursor: Cursor, *_: int) -> PaneContent:
    return PaneContent(_diff_lines(cursor.row, cursor.selection.history.project))


class CommitsPage(ExplorerPage):
    name = "Suspects"
    has_few_rows = True

    def __init__(self, commits: list[Commit]) -> None:
        self._commits = commits
        self.panes = (Pane("Diff", _diff_pane, self.open),)

    def listing(self, selection: Selection, sort: str) -> Listing:
        title = f"{count(len(self._commits), 'commit')} to suspect, oldest first"
        return Listing(title, _COLUMNS, self._commits)

    def identity(self, row: Any) -> object:
        return row.id

    def open(self, cursor: Cursor) -> ExplorerPage:
        return DiffPage(cursor.row, cursor.selection.history.project)

    def copied(self, cursor: Cursor) -> str:
        return str(cursor.row.id)
