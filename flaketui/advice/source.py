"""Facts that hold the project's code: the test, a suspect commit's diff and a hunt's patch.

Each file is redacted whole and only then cut, since a cut could part a secret from the name or the
header that gives it away.
"""

import difflib
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from textwrap import dedent

from flaketui.advice.fact import Facts
from flaketui.analysis.error_matching import failing_lines
from flaketui.history.hunt_results import HuntResult
from flaketui.model import Test
from flaketui.redaction import MAX_MESSAGE, clean_message, project_secrets
from flaketui.workspace.git import Commit, Repository
from flaketui.workspace.project import Project

_LINES_BEFORE, _LINES_AFTER, _LONGEST_LINE, _MOST_SOURCE = 10, 3, 140, 800
_LINES_REDACTED = 200
_LARGEST_FILE = 2**21
_MOST_SUSPECTS, _MOST_DIFFS, _MOST_FILES = 5, 2, 20
# Only code. Data and settings files are where secrets with no telling name are kept.
_CODE = re.compile(
    r"\.([cm]?[jt]sx?|py|rb|php|java|kt|scala|go|rs|cs|swift|c|cc|cpp|h|vue|svelte|html|s?css)$"
)


def add_source(
    facts: Facts,
    project: Project,
    test: Test,
    message: str,
    suspects: Sequence[Commit],
    hunt: HuntResult | None,
) -> None:
    with project_secrets(project.root).watching():
        if excerpt := _excerpt(project, test, message):
            facts.add(excerpt, "test_defect", kind="source")
        if hunt and hunt.patch:
            patch = clean_message(hunt.patch)
            facts.add(f"The hunt proposed this patch:\n{patch}", kind="source")
        for diff in _diffs(project, test, suspects):
            facts.add(diff, "code_change", kind="source")


def _excerpt(project: Project, test: Test, message: str) -> str | None:
    lines: list[str] = []
    with suppress(OSError, ValueError):
        file = project.source_of(test)
        # The path comes from a report, which could name any file of the project.
        if file and _CODE.search(file.name) and file.stat().st_size <= _LARGEST_FILE:
            lines = file.read_text("utf-8", "replace").split("\n")
    path = project.path_of(test)
    failing = _failing_line(lines, PurePosixPath(path).name, message)
    if (at := _first_line(lines, test) if failing is None else failing) is None:
        quoted = "\n".join(failing_lines(message)[:3])
        return f"The failing line, as the report quotes it:\n{quoted}" if quoted else None

    start = max(at - _LINES_REDACTED, 0)
    cleaned = clean_message("\n".join(lines[start : at + _LINES_REDACTED])).split("\n")
    # Redaction may join lines, so the place is found again in the redacted text.
    place = min(clean_message("\n".join(lines[start : at + 1])).count("\n"), len(cleaned) - 1)
    before, after = (0, _LINES_BEFORE) if failing is None else (_LINES_BEFORE, _LINES_AFTER)
    if (declared := _first_line(lines, test)) is not None and declared <= at:
        before = min(before, at - declared)
    first = max(place - before, 0)
    window = dedent("\n".join(cleaned[first : place + after + 1])).split("\n")
    shown = [
        f"{'>' if number == place else ' '} {line[:_LONGEST_LINE]}"
        for number, line in enumerate(window, first)
        if line.strip()
    ]
    while len("\n".join(shown)) > _MOST_SOURCE and not shown[0].startswith(">"):
        del shown[0]
    marked = "its first line" if failing is None else "the failing line"
    heading = f"The test in this checkout, with > at {marked}, {path}:{at + 1}:"
    return "\n".join([heading, *shown])


def _failing_line(lines: list[str], name: str, message: str) -> int | None:
    """The checkout may have moved on, so the line that the error quotes beats its number."""
    numbered = re.search(rf"(?<![\w.-]){re.escape(name)}(?::|\", line )(\d{{1,7}})", message)
    stated = int(numbered[1]) - 1 if numbered else None
    if quoted := failing_lines(message):
        same = [at for at, line in enumerate(lines) if " ".join(line.split()) in quoted]
        return min(same, key=lambda at: abs(at - (stated or 0)), default=None)
    return stated if stated is not None and 0 <= stated < len(lines) else None


def _first_line(lines: list[str], test: Test) -> int | None:
    name = re.escape(test.title.rpartition(" › ")[2].partition("[")[0])
    declared = re.compile(rf"""['"`]{name}['"`]|\b{name}\(""")
    return next((at for at, line in enumerate(lines) if name and declared.search(line)), None)


def _diffs(project: Project, test: Test, suspects: Sequence[Commit]) -> list[str]:
    """Of the suspects that changed the test's own file, or else of the first ones."""
    if not 0 < len(suspects) <= _MOST_SUSPECTS:
        return []  # One diff out of many would only mislead.
    repository, own = Repository(project.root), project.path_of(test)
    pairs = [(repository.commit_named(f"{each.id}^") or "", each.id) for each in suspects]
    files: list[set[str]] = [set() for _ in pairs]

    def is_wanted(index: int, path: str) -> bool:
        if _CODE.search(path) and (path == own or len(files[index]) < _MOST_FILES):
            files[index].add(path)
        return path in files[index]

    diffs = []
    for index, changes in enumerate(repository.changes_between(pairs, is_wanted)):
        lines = []
        for old_path, new_path, old, new in sorted(changes, key=lambda each: own not in each[:2]):
            if max(len(old), len(new)) <= MAX_MESSAGE:
                sides = clean_message(old).splitlines(), clean_message(new).splitlines()
                hunks = list(difflib.unified_diff(*sides, n=2, lineterm=""))[3:]
                hunks = ["…" if e.startswith("@@") else e[:_LONGEST_LINE] for e in hunks]
                lines += [clean_message(f"In {new_path or old_path}:"), *hunks] if hunks else []
        if lines:
            heading = f"The diff of suspect commit {suspects[index].id[:7]}:"
            diffs.append((own not in files[index], index, "\n".join([heading, *lines])))
    return [text for *_, text in sorted(diffs)[:_MOST_DIFFS]]
