"""pytest's arguments that choose tests, or leave them out."""

import ast
import re
from collections.abc import Iterator, Sequence

from flaketui.model import Test
from flaketui.redaction import REDACTED
from flaketui.workspace.project import Project, pytest_parts


def node_of(test: Test) -> str:
    file, classes = pytest_parts(test.file)
    return "::".join([file, *classes, test.title])


def arguments(tests: Sequence[Test], only: bool, project: Project) -> list[str]:
    nodes = [node_of(test) for test in tests]
    if only:
        # With no argument at all, pytest would run everything.
        whole = (node.partition("[")[0] if REDACTED in node else node for node in nodes)
        return list(dict.fromkeys(whole)) or ["-k", "nothing and not nothing"]
    arguments, clauses = [], []
    for test, node in zip(tests, nodes, strict=True):
        staying = _neighbours(test, project) - set(nodes)
        # --deselect takes a prefix: test_pay would take test_payment along.
        if any(other.startswith(node) for other in staying):
            clauses.append(_keyword_clause(node, staying))
        else:
            arguments.append(f"--deselect={node.partition(REDACTED)[0]}")
    return [*arguments, "-k", " and ".join(clauses)] if clauses else arguments


def _neighbours(test: Test, project: Project) -> set[str]:
    """The tests in the same file today, which the database may not know yet."""
    source = project.source_of(test)
    try:
        module = ast.parse(source.read_bytes() if source else "")
    except (SyntaxError, ValueError):
        return set()

    def names(parent: ast.AST, prefix: str) -> Iterator[str]:
        for child in ast.iter_child_nodes(parent):
            if isinstance(child, ast.ClassDef):
                yield from names(child, f"{prefix}::{child.name}")
            elif isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
                yield from [f"{prefix}::{child.name}"] if child.name.startswith("test") else ()
            elif isinstance(child, ast.stmt):
                yield from names(child, prefix)

    return set(names(module, pytest_parts(test.file)[0]))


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
