"""Small edits to a Python file that leave the rest of it as it is."""

import ast
import io
import re
import sys
import tokenize
from collections.abc import Iterator, Sequence
from pathlib import Path

Function = ast.FunctionDef | ast.AsyncFunctionDef


class CannotPatchError(Exception):
    """This way of patching does not fit the code."""


class Source:
    def __init__(self, name: str, path: Path) -> None:
        """A file that does not exist is empty."""
        self.name = name
        try:
            content = path.read_bytes() if path.exists() else b""
            self._encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
            self._text = content.decode(self._encoding)
            self.tree = ast.parse(self._text)
        except (OSError, SyntaxError, ValueError) as error:
            raise CannotPatchError from error
        # The parser counts columns in bytes of UTF-8.
        self._lines = self._text.encode().splitlines(keepends=True)
        self._newline = "\r\n" if "\r\n" in self._text else "\n"
        self._edits: dict[tuple[int, int, str], None] = {}
        self._new_imports: dict[str, str] = {}

    def content(self) -> bytes:
        edited = self._text.encode()
        edits = [*self._import_edits(), *self._edits]
        for start, end, text in reversed(sorted(edits, key=lambda each: each[0])):  # noqa: C413
            edited = edited[:start] + text.replace("\n", self._newline).encode() + edited[end:]
        return edited.decode().encode(self._encoding)

    def text_of(self, node: ast.AST) -> str:
        return (ast.get_source_segment(self._text, node) or "").replace("\r\n", "\n")

    def function_named(self, names: Sequence[str]) -> Function:
        """`names` are those of its classes, and then its own."""
        node: ast.AST = self.tree
        for name in names:
            found = [e for e in ast.iter_child_nodes(node) if getattr(e, "name", None) == name]
            if not found:  # Such as a test that its class inherits.
                raise CannotPatchError
            node = found[-1]
        if not isinstance(node, Function):
            raise CannotPatchError
        return node

    def function_at(self, line: int) -> Function | None:
        """The outermost one, with its decorators."""
        functions = (each for each in ast.walk(self.tree) if isinstance(each, Function))
        return next((e for e in functions if first_line(e) <= line <= (e.end_lineno or 0)), None)

    def statement_at(self, line: int) -> ast.stmt:
        """The innermost one."""
        statements = (each for each in ast.walk(self.tree) if isinstance(each, ast.stmt))
        if not (around := [e for e in statements if e.lineno <= line <= (e.end_lineno or 0)]):
            raise CannotPatchError
        return around[-1]

    def replace(self, node: ast.expr | ast.stmt, text: str) -> None:
        end = self._offset(node.end_lineno or 0, node.end_col_offset or 0)
        self._edits[self._offset(node.lineno, node.col_offset), end, text] = None

    def remove(self, statement: ast.stmt) -> None:
        start, end = self._offset(statement.lineno), self._offset((statement.end_lineno or 0) + 1)
        self._edits[start, end, ""] = None

    def begin_with(self, function: Function, lines: Sequence[str]) -> None:
        has_docstring = ast.get_docstring(function) is not None and len(function.body) > 1
        first = function.body[has_docstring]
        before = self._lines[first.lineno - 1][: first.col_offset].decode()
        if before.strip():  # The body is on the line of the `def`.
            indent = "\n" + self._indent_of(function) + "    "
            start = self._offset(first.lineno, len(before.rstrip().encode()))
            end = self._offset(first.lineno, first.col_offset)
            self._edits[start, end, indent + indent.join(lines) + indent] = None
        else:
            at = self._above_comments(first_line(first))
            self._insert(at, "".join(f"{before}{line}\n" for line in lines))

    def decorate(self, function: Function, decorator: str) -> None:
        self._insert(first_line(function), f"{self._indent_of(function)}@{decorator}\n")

    def add_parameter(self, function: Function, name: str) -> None:
        arguments = function.args
        if name in (each.arg for each in (*arguments.args, *arguments.kwonlyargs)):
            return
        if arguments.defaults or arguments.vararg:
            raise CannotPatchError
        if arguments.args:
            last = arguments.args[-1]
            at, text = self._offset(last.end_lineno or 0, last.end_col_offset or 0), f", {name}"
        else:
            column = self._lines[function.lineno - 1].index(b"(") + 1
            at, text = self._offset(function.lineno, column), name + ", " * bool(arguments.kwarg)
        self._edits[at, at, text] = None

    def define(self, lines: Sequence[str]) -> None:
        """Adds top-level code, above the file's first function or class."""
        text = "".join(f"{line}\n" for line in lines)
        first = next((e for e in self.tree.body if isinstance(e, Function | ast.ClassDef)), None)
        if first:
            self._insert(self._above_comments(first_line(first)), f"{text}\n\n")
        else:
            self._insert(len(self._lines) + 1, f"\n\n{text}")

    def imports(self) -> Iterator[tuple[str, str, str]]:
        """Each name that an import binds, the dotted name of what it stands for, and an import of
        it alone. The dotted name of a relative import begins with a dot."""
        for node in self.tree.body:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    top = alias.name.partition(".")[0]
                    statement = f"import {ast.unparse(alias)}"
                    yield alias.asname or top, alias.name if alias.asname else top, statement
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    dotted = ".".join(filter(None, (node.module, alias.name)))
                    statement = ast.unparse(ast.ImportFrom(node.module, [alias], node.level))
                    yield alias.asname or alias.name, "." * bool(node.level) + dotted, statement

    def spelling_of(self, module: str, path: str = "") -> str:
        """An expression for an object, through the file's own imports where they reach it."""
        wanted, package = module + path, module.partition(".")[0]
        spellings = []
        for name, dotted, _ in self.imports():
            pattern = re.escape(dotted)
            if dotted.startswith("."):
                pattern = rf"[\w.]*{pattern}"
            elif dotted.startswith(f"{package}.") and path:  # A package may export it too.
                pattern += "|" + re.escape(f"{module}.{dotted.rpartition('.')[2]}")
            if match := re.match(rf"(?:{pattern})(?!\w)", wanted):
                spellings.append(name + wanted[match.end() :])
        if spellings:
            return min(spellings, key=len)
        parent, _, name = module.rpartition(".")
        is_taken = any(name == each for each, *_ in self.imports())
        alias = f"{name}_module" if is_taken else name
        statement = f"from {parent} import {name}" if parent else f"import {name}"
        self.add_import(package, statement + f" as {alias}" * is_taken)
        return alias + path

    def add_import(self, package: str, statement: str) -> None:
        if statement not in (each for *_, each in self.imports()):
            self._new_imports[statement] = package

    def _import_edits(self) -> Iterator[tuple[int, int, str]]:
        """The standard library's go above the file's other imports, and the rest below."""
        body = self.tree.body[ast.get_docstring(self.tree) is not None :]
        body = [each for each in body if getattr(each, "module", None) != "__future__"]
        header = []
        for node in body:
            if isinstance(node, Function | ast.ClassDef):
                break
            header += [node] * isinstance(node, ast.Import | ast.ImportFrom)
        top = first_line(body[0]) if body else len(self._lines) + 1
        above, below = (
            (header[0].lineno, (header[-1].end_lineno or 0) + 1) if header else (top, top)
        )
        standard = sys.stdlib_module_names
        new = sorted(self._new_imports.items(), key=lambda each: (each[1] not in standard, each[1]))
        for statement, package in new:
            at = self._offset(above if package in standard else below)
            yield at, at, f"{statement}\n"
        if new and body and not header:
            yield self._offset(top), self._offset(top), "\n\n"

    def _insert(self, line: int, text: str) -> None:
        self._edits[self._offset(line), self._offset(line), text] = None

    def _above_comments(self, line: int) -> int:
        while line > 3 and self._lines[line - 2].lstrip().startswith(b"#"):
            line -= 1
        return line

    def _indent_of(self, node: ast.stmt) -> str:
        return self._lines[node.lineno - 1][: node.col_offset].decode()

    def _offset(self, line: int, column: int = 0) -> int:
        return sum(map(len, self._lines[: line - 1])) + column


def first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
