"""What Gradle and Maven share: the classes and names that a rule stands for on the JVM."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from flaketui.runners.instrumentation import Instrumentation
from flaketui.workspace.quarantine_rules import Rule

_SUFFIXES = (".java", ".kt", ".groovy", ".scala")
_CLASS_NAME = re.compile(r"(?:[a-z_]\w*\.)*[A-Z][\w$]*")


class Listed(NamedTuple):
    rule: Rule
    class_name: str
    """As the JVM has it: shop.CartTest$Totals."""
    name: str | None
    """A test's title, or for a group its name without parameters. None for the whole class, with
    the classes inside it."""


def listed_for(runner: str, command: Instrumentation) -> Iterator[Listed]:
    for rule in command.rules_for(runner):
        if not (outer := _class_of(rule)):
            continue
        if rule.entry.group is None:
            yield Listed(rule, "$".join((outer, *(rule.classes or ()))), rule.entry.test.title)
            continue
        # A group's last name may be that of a nested class or of a method.
        yield Listed(rule, "$".join((outer, *rule.group)), None)
        if rule.group:
            yield Listed(rule, "$".join((outer, *rule.group[:-1])), rule.group[-1])


def source_text(rule: Rule) -> str:
    with suppress(OSError):
        return rule.source.read_text("utf-8-sig", "replace") if rule.source else ""
    return ""


def _class_of(rule: Rule) -> str | None:
    if not rule.source:
        return (
            rule.file if rule.file and (rule.runner or _CLASS_NAME.fullmatch(rule.file)) else None
        )
    if rule.source.suffix not in _SUFFIXES or not (text := source_text(rule)):
        return None
    package = re.search(r"^\s*package\s+([\w.`]+)", text, re.MULTILINE)
    return f"{package[1].replace('`', '')}.{rule.source.stem}" if package else rule.source.stem
