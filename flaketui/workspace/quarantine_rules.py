"""Which tests of this checkout each quarantine entry covers.

An entry is tied to one file. It follows that file, or its test, to another place only where git
shows the move: a test that merely has the same name is another test.
"""

import glob
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from flaketui.errors import FlaketuiError
from flaketui.identity.edits import classes_in
from flaketui.identity.names import pattern_for, steady
from flaketui.model import Test
from flaketui.redaction import MAX_NAME, REDACTED
from flaketui.workspace.project import Project, source_guesses
from flaketui.workspace.quarantine import Quarantined

_SEPARATORS = re.compile(" › | > ")


@dataclass(frozen=True)
class Rule:
    """An entry as the adapters get it. A test is covered if it fits every field that is set."""

    entry: Quarantined = field(compare=False)
    runner: str | None
    source: Path | None = None
    """The real path of the file that the runner finds the test in."""
    file: str | None = None
    """The file or class name that the test is stored under. Set if the source is unknown."""
    classes: tuple[str, ...] | None = None
    """Those around the test within its source, for runners whose titles leave them out."""
    group: tuple[str, ...] = ()
    """How the list of its classes or blocks, and then its name without parameters, begins."""
    title: str | None = None
    """A regular expression, which Python, JavaScript, Ruby, PHP and Java all read alike."""
    id: str | None = None
    """`test_id` of the entry's file and the test's title. It tells redacted titles apart."""

    def as_json(self) -> dict[str, object]:
        return {
            "runner": self.runner,
            "source": self.source and str(self.source),
            "file": self.file,
            "classes": self.classes,
            "group": self.group,
            "title": self.title,
            "id": self.id,
            "idFile": self.entry.test.file,
            "entryTitle": self.entry.test.title,
        }

    def covers(self, test: Test, sources: Collection[Path]) -> bool:
        """For a test as it is stored. `sources` are the files that it may be in."""
        listed = self.entry.test
        if self.runner and test.runner and self.runner != test.runner:
            return False
        if self.file not in (None, test.file) or (self.source and self.source not in sources):
            return False
        classes = classes_in(test, self.source.name) if self.source else ()
        if self.entry.group is not None:
            name = " ".join((*classes, _SEPARATORS.sub(" ", test.title)))
            return not self.group or bool(
                re.match(rf"{re.escape(' '.join(self.group))}([ \[(/]|$)", name)
            )
        if test.runner == "go" and test.title.startswith(f"{listed.title}/"):
            return True  # Go cannot run a subtest without the test that it is part of.
        if self.id and listed.file == test.file:
            return self.id == test.test_id
        return self.classes in (None, classes) and steady(listed).title == test.title


@dataclass
class Rules:
    rules: list[Rule] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def covering(self, test: Test, sources: Collection[Path]) -> Rule | None:
        return next((rule for rule in self.rules if rule.covers(test, sources)), None)


def rules_for(entries: Iterable[Quarantined], project: Project) -> Rules:
    found = Rules()
    for entry in entries:
        paths = [entry.path] if entry.path else _likely_paths(entry.test, project)
        if len(paths) > 1:
            found.warnings.append(
                f"The quarantine entry for {entry.name} could mean {paths[0]} or {paths[1]}, so it "
                "covers neither: list it again with `flaketui quarantine add`, in its own package."
            )
            continue
        listed = paths[0] if paths else None
        present = listed
        test = entry.test if entry.group is None else None
        if not (listed and project.holds(listed, test)):
            guesses = [f"**/{glob.escape(each)}" for each in source_guesses(entry.test)]
            if move := project.move_of([glob.escape(listed)] if listed else guesses, test):
                listed, present = move
                found.warnings.append(
                    f"{entry.name} has moved to {present}. A shallow clone cannot see that, so "
                    "list it again with `flaketui quarantine add`."
                )
        found.rules.append(_rule(entry, listed, present and (project.root / present).resolve()))
    return found


def path_for(test: Test, project: Project, folder: Path) -> str | None:
    """The file that a person working in this folder means by a test. None if it is in none."""
    paths = _likely_paths(test, project, folder)
    inside = [each for each in paths if (project.root / each).is_relative_to(folder.resolve())]
    if len(paths := inside or paths) > 1:
        raise FlaketuiError(
            f"{paths[0]} and {paths[1]} both have a test named {test.title}: run the command in "
            f"its package's folder, or name it as '{paths[0]}::{test.title}'"
        )
    return paths[0] if paths else None


def _likely_paths(test: Test, project: Project, folder: Path | None = None) -> list[str]:
    """A report's path starts from the runner's folder, which in a monorepo is not the root."""
    paths = project.sources_of(test)
    if len(paths) > 1:
        paths = [each for each in paths if project.holds(each, test)] or paths
    for start in (folder.resolve(), *folder.resolve().parents) if folder else (project.root,):
        guesses = {start / guess for guess in source_guesses(test)}
        if exact := [each for each in paths if project.root / each in guesses]:
            return exact[:1]
    return paths


def _rule(entry: Quarantined, listed: str | None, source: Path | str | None) -> Rule:
    test = entry.test
    source = Path(source) if source else None
    if entry.group is not None:
        return Rule(entry, test.runner, source, group=entry.group)
    title, hidden = steady(test).title, REDACTED in test.title or len(test.title) >= MAX_NAME
    # jest-junit and some others store a test under its title, and name no file at all.
    names_a_file = not (title == test.file or title.endswith(f" {test.file}"))
    return Rule(
        entry,
        test.runner,
        source,
        file=test.file if names_a_file and not source else None,
        classes=classes_in(test, listed) if listed else None,
        title=pattern_for(title),
        id=test.test_id if hidden else None,
    )
