"""The quarantine's rules, as patterns for the names that PHPUnit's --filter sees."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from flaketui.runners.patterns import escaped
from flaketui.workspace.quarantine_rules import Rule

_DEPENDENCY = re.compile(r"@depends\b.*|\bDepends\w*\([^)]*\)")

Exclusion = dict[str, str | None]
Dependencies = list[tuple[Path, set[str]]]
"""For each @depends or #[Depends], its file and the words in it."""


def exclusions_for(rules: Iterable[Rule]) -> list[Exclusion]:
    dependencies_in = cache(_dependencies_in)
    return list(filter(None, (_exclusion(rule, dependencies_in) for rule in rules)))


def _exclusion(rule: Rule, dependencies_in: Callable[[Path], Dependencies]) -> Exclusion | None:
    # A redacted title's pattern fits other data sets too.
    if rule.id or not (class_name := _class_of(rule)):
        return None
    name = rule.entry.test.title if rule.title else " ".join(rule.group)
    method = name.partition(" ")[0]
    if rule.source:
        # PHPUnit skips a test whose dependency did not run, and that test is not listed.
        for file, words in dependencies_in(_tests_folder(rule.source)):
            if method in words or (file != rule.source and rule.source.stem in words):
                return None
    group = f"{escaped(name)}(?: |$)" if name else ""
    title = rule.title.removeprefix("^") if rule.title else group
    return {
        "source": str(rule.source) if rule.source else None,
        "class": class_name,
        "method": method or None,
        "pattern": f"{escaped(class_name)}::{title}",
        "name": f"{class_name}::{name or '*'}",
    }


def _class_of(rule: Rule) -> str | None:
    stored = rule.entry.test.file.replace(".", "\\")
    if not rule.source:
        return stored if rule.file and (rule.runner or "\\" in rule.file) else None
    if rule.source.suffix != ".php" or not (text := _text_of(rule.source)):
        return None
    # A report gives an inherited test the file of the parent class, or of the trait.
    if rule.title and stored.rpartition("\\")[2] != rule.source.stem:
        return stored
    namespace = re.search(r"^(?:<\?php\b.*?)?\s*namespace\s+([\w\\]+)", text, re.MULTILINE)
    return f"{namespace[1]}\\{rule.source.stem}" if namespace else rule.source.stem


def _tests_folder(source: Path) -> Path:
    named = (each for each in source.parents if each.name.lower() in ("test", "tests"))
    return next(named, source.parent)


def _dependencies_in(folder: Path) -> Dependencies:
    return [
        (file, set(re.findall(r"\w+", dependency)))
        for file in folder.rglob("*.php")
        if "vendor" not in file.relative_to(folder).parts
        for dependency in _DEPENDENCY.findall(_text_of(file))
    ]


def _text_of(file: Path) -> str:
    try:
        return file.read_text("utf-8", "replace")
    except OSError:
        return ""
