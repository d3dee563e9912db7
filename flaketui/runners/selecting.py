"""The quarantine list as a runner's arguments, and what to say of tests that they cannot name."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from flaketui.model import Test
from flaketui.redaction import REDACTED
from flaketui.workspace.project import Project
from flaketui.workspace.quarantine_rules import Rule


def selectable(
    rules: list[Rule], exclude: bool, project: Project, note: Callable[[str], None]
) -> Iterator[Rule]:
    """Those for the current folder, with any redacted title restored where that is possible."""
    here = Path.cwd().resolve()
    for rule in rules:
        name, source = rule.entry.name, rule.source
        if source and source.is_file() and _is_another_packages(source, here, project, rule):
            continue
        test = _as_in_source(rule.entry.test, source)
        if REDACTED in test.title and exclude:
            note(
                f"{name} still runs: without the redacted part of its name, its siblings would be "
                "left out too. `flaketui run` tells them apart."
            )
            continue
        # A list may be printed anywhere, so a file is missed only in a checkout.
        if not (source and source.is_file()) and (project.root / ".git").exists():
            note(f"{name} is in no file here: if it has moved, follow it with `flaketui rename`.")
            if not exclude:  # One unknown file makes pytest run nothing.
                continue
        yield replace(rule, entry=replace(rule.entry, test=test))


def _is_another_packages(source: Path, here: Path, project: Project, rule: Rule) -> bool:
    """Its arguments would select a test of the same name in this package."""
    namesakes = project.real_sources_of(rule.entry.test._replace(path=None))
    return not source.is_relative_to(here) and any(each.is_relative_to(here) for each in namesakes)


def _as_in_source(test: Test, source: Path | None) -> Test:
    """The id is a hash of the whole name, so it confirms a value that the test's file holds."""
    readable = source and source.is_file() and test.title.count(REDACTED) == 1
    text = source.read_text(errors="replace") if source and readable else ""
    for value in dict.fromkeys(re.findall(r"[\w.+/-]+", text) + re.findall(r"""[^\s"'`]+""", text)):
        title = test.title.replace(REDACTED, value)
        if Test.named(test.file, title).test_id == test.test_id:
            return test._replace(title=title)
    return test
