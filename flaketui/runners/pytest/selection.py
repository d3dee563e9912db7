"""pytest's arguments that choose tests, or leave them out."""

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from flaketui.redaction import REDACTED
from flaketui.workspace.project import pytest_node
from flaketui.workspace.quarantine_rules import Rule


def arguments(rules: Sequence[Rule], exclude: bool) -> list[str]:
    if not rules:
        # Selecting no test would make pytest exit 5.
        return ["--deselect=nothing-is-quarantined"] if exclude else ["--collect-only", "-qq"]
    nodes = list(map(_node, rules))
    if not exclude:
        whole = (node.partition("[")[0] if REDACTED in node else node for node in nodes)
        return list(dict.fromkeys(whole))
    arguments, clauses = [], []
    for rule, node in zip(rules, nodes, strict=True):
        neighbours = _neighbours(rule.source, node.partition("::")[0])
        staying = {each for each in neighbours - set(nodes) if not each.startswith(f"{node}::")}
        # --deselect takes a prefix: test_pay would take test_payment along.
        if not any(other.startswith(node) for other in staying):
            arguments.append(f"--deselect={node.partition(REDACTED)[0]}")
        elif node not in neighbours:
            arguments.append(f"--deselect={node}::")
        else:
            clauses.append(_keyword_clause(node, staying))
    return [*arguments, "-k", " and ".join(clauses)] if clauses else arguments


def _node(rule: Rule) -> str:
    """From the current folder, which should be pytest's root."""
    here, source = Path.cwd().resolve(), rule.source
    if not (source and source.is_relative_to(here)):
        if rule.entry.group is None:
            return pytest_node(rule.entry.test)
        return "::".join([rule.entry.path or "", *rule.group])
    names = [*(rule.classes or ()), rule.entry.test.title] if rule.title else rule.group
    return "::".join([source.relative_to(here).as_posix(), *names])


def _neighbours(source: Path | None, file: str) -> set[str]:
    """The tests in the same file today, which the database may not know yet."""
    try:
        module = ast.parse(source.read_bytes() if source else "")
    except (OSError, SyntaxError, ValueError):
        return set()

    def names(parent: ast.AST, prefix: str) -> Iterator[str]:
        for child in ast.iter_child_nodes(parent):
            if isinstance(child, ast.ClassDef):
                yield from names(child, f"{prefix}::{child.name}")
            elif isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
                yield from [f"{prefix}::{child.name}"] if child.name.startswith("test") else ()
            elif isinstance(child, ast.stmt):
                yield from names(child, prefix)

    return set(names(module, file))


def _keyword_clause(node: str, staying: set[str]) -> str:
    """-k matches parts of names, so each other test that would match is ruled out by name."""
    words = _keywords(node)
    clause = list(words)
    for other in sorted(staying):
        if all(word in other.lower() for word in words):
            telling = (word for word in reversed(_keywords(other)) if word not in node.lower())
            # With no word to tell them apart the clause matches nothing, and both tests run.
            clause.append(f"not {next(telling, words[-1])}")
    return f"not ({' and '.join(dict.fromkeys(clause))})"


def _keywords(node: str) -> list[str]:
    names = re.split(r"/|::", node.partition("[")[0].lower())
    return [
        word
        for name in names
        for word in re.findall(r"[\w.+-]+", name)
        if word not in ("and", "or", "not")
    ]
