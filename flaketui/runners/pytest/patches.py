"""Writes the edits that might fix a confirmed defect. None skips, retries or weakens a test."""

import ast
import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

from flaketui.runners.pytest.source import CannotPatchError, Function, Source
from flaketui.runners.trials import Case, Defect, Leak, Undo

# Beyond so many tests, one fixture for them all is the smaller patch.
_MOST_EDITED_TESTS = 4
_SEEDS = (0, 1, 2)
_LISTERS = ("listdir", "glob", "iglob", "rglob", "iterdir")


class Patches:
    def __init__(
        self, defect: Defect, target: Case, unittest_names: Collection[str], folder: Path
    ) -> None:
        self._defect, self._target, self._folder = defect, target, folder
        self._unittest_names = unittest_names
        self._tests = {case: leaks for case, leaks in defect.leaks.items() if case}
        self._leaks = [leak for leaks in defect.leaks.values() for leak in leaks]
        self._sources: dict[str, Source] = {}

    def candidates(self) -> Iterator[Mapping[str, bytes]]:
        ways: dict[str, list[Callable[[], None]]] = {
            "leak": [
                # Any test may fill a cache, so the one that minds has to empty it.
                *[self._reset_first] * all(each.change == "cached" for each in self._leaks),
                self._narrow_fixture,
                self._use_monkeypatch,
                self._add_cleanups,
                self._use_fixture,
                *(partial(self._autouse_fixture, e) for e in ("function", "class", "module")),
                self._reset_first,
            ],
            "import": [self._move_into_fixture],
            "needs": [
                partial(self._copy_set_up, _with_inputs),
                self._assign_needed_values,
                partial(self._copy_set_up, _with_all_before),
            ],
            "seed": [*(partial(self._seed, each) for each in _SEEDS), self._seed_in_fixture],
            "listing": [self._sort],
        }
        for way in ways[self._defect.kind] if self._leaks else ():
            self._sources = {}
            with suppress(CannotPatchError, UnicodeError):
                way()
                yield {name: source.content() for name, source in self._sources.items()}

    def _use_monkeypatch(self) -> None:
        """Where a test or a fixture writes the value itself, monkeypatch writes it instead."""
        for case, leaks in self._few_tests().items():
            for leak in leaks:
                source, statement = self._written_by(leak)
                function = source.function_at(statement.lineno)
                is_own = function and (_is_fixture(function) or function.name == _names(case)[-1])
                if not (function and is_own) or case.name in self._unittest_names:
                    raise CannotPatchError
                source.replace(statement, _as_monkeypatch(source.text_of, statement, leak))
                source.add_parameter(function, "monkeypatch")

    def _add_cleanups(self) -> None:
        for case, leaks in self._few_tests().items():
            if case.name not in self._unittest_names:
                raise CannotPatchError
            for leak in leaks:
                source, function = self._set_up_that_writes(leak) or self._function_of(case)
                if not (cleanups := _undo_of(leak).cleanups):
                    raise CannotPatchError
                lines = [f"self.addCleanup({_spelled(each, leak, source)})" for each in cleanups]
                source.begin_with(function, lines)

    def _use_fixture(self) -> None:
        name = f"restore_{_word_for(self._leaks)}"
        if len(files := {each.file for each in self._few_tests()}) > 1:
            raise CannotPatchError
        source = self._source(files.pop())
        _define_fixture(source, name, "", _restoring(self._leaks, source))
        for case in self._tests:
            source.decorate(self._function_of(case)[1], f'pytest.mark.usefixtures("{name}")')

    def _autouse_fixture(self, scope: str) -> None:
        """A wider scope also covers what a class's or a module's set-up writes."""
        files = [each.file for each in self._tests]
        folder = os.path.commonpath([PurePosixPath(each).parent for each in files])
        conftest = Path(folder, "conftest.py").as_posix()
        source = self._source(files[0] if len(set(files)) == 1 else conftest)
        options = "(autouse=True)" if scope == "function" else f'(autouse=True, scope="{scope}")'
        name = f"restore_{_word_for(self._leaks)}"
        _define_fixture(source, name, options, _restoring(self._leaks, source))

    def _reset_first(self) -> None:
        source, function = self._function_of(self._target)
        if any(_undo_of(each).save for each in self._leaks):  # There is no earlier value at hand.
            raise CannotPatchError
        body = _restoring(self._leaks, source)
        source.begin_with(function, [line for line in body if line != "yield"])

    def _narrow_fixture(self) -> None:
        """Each test gets its own value of a fixture that they shared."""
        for leak in self._leaks:
            source, line = self._at(leak.fixture)
            function = source.function_at(line)
            calls = (
                [e for e in function.decorator_list if isinstance(e, ast.Call)] if function else []
            )
            if not (call := next((e for e in calls if "fixture" in ast.unparse(e.func)), None)):
                raise CannotPatchError
            kept = ", ".join(source.text_of(each) for each in call.keywords if each.arg != "scope")
            source.replace(call, source.text_of(call.func) + (f"({kept})" if kept else ""))

    def _move_into_fixture(self) -> None:
        """What a file set on import is now set for its own tests alone."""
        written = [(leak, *self._written_by(leak)) for leak in self._leaks]
        if len(self._sources) > 1 or any(e not in source.tree.body for _, source, e in written):
            raise CannotPatchError
        lines = [_as_monkeypatch(source.text_of, each, leak) for leak, source, each in written]
        for _, source, statement in written:
            source.remove(statement)
        name = f"set_{_word_for(self._leaks)}"
        _define_fixture(source, name, "(autouse=True)", [*dict.fromkeys(lines)], "monkeypatch")

    def _copy_set_up(self, chosen: Callable[[Source, ast.stmt], Iterator[ast.stmt]]) -> None:
        """The test does for itself what it needed another to do."""
        own, function = self._function_of(self._target)
        statements: dict[tuple[str, int], tuple[Source, ast.stmt]] = {}
        for leak in self._leaks:
            if not leak.stack:
                raise CannotPatchError
            file, _, line = leak.stack[-1].rpartition(":")
            source = own if file == own.name else Source(file, self._folder / file)
            for each in chosen(source, source.statement_at(int(line))):
                statements[file, each.lineno] = source, each
        lines = []
        for _, (source, statement) in sorted(statements.items()):
            lines += _without_assertion(source, statement).splitlines()
            used = _names_in(statement, ast.Load)
            for name, dotted, import_ in source.imports():
                if name in used:
                    own.add_import(dotted.partition(".")[0], import_)
            owner = source.function_at(statement.lineno)
            for parameter in owner.args.args if owner else ():
                if parameter.arg in used - {"self"}:
                    own.add_parameter(function, parameter.arg)
        if not lines:
            raise CannotPatchError
        own.begin_with(function, lines)

    def _assign_needed_values(self) -> None:
        source, function = self._function_of(self._target)
        for leak in self._leaks:
            if not (undo := _undo_of(leak)).redo:
                raise CannotPatchError
            code = _spelled(undo.redo, leak, source)
            if self._target.name in self._unittest_names:
                lines = [f"self.addCleanup({_spelled(e, leak, source)})" for e in undo.cleanups]
                source.begin_with(function, [*lines, code])
            else:
                text_of = partial(ast.get_source_segment, code)
                source.begin_with(
                    function, [_as_monkeypatch(text_of, ast.parse(code).body[0], leak)]
                )
                source.add_parameter(function, "monkeypatch")

    def _seed(self, seed: int) -> None:
        source, function = self._function_of(self._target)
        source.begin_with(function, self._seeding(source, seed))

    def _seed_in_fixture(self) -> None:
        """For numbers that are drawn while the test is set up."""
        source = self._source(self._target.file)
        _define_fixture(source, "seed_generators", "(autouse=True)", self._seeding(source, 0))

    def _seeding(self, source: Source, seed: int) -> list[str]:
        return [_spelled(f"$owner.seed({seed})", leak, source) for leak in self._leaks]

    def _sort(self) -> None:
        source, statement = self._written_by(self._leaks[0])
        calls = [each for each in ast.walk(statement) if isinstance(each, ast.Call)]
        listers = (e for e in calls if ast.unparse(e.func).rpartition(".")[2] in _LISTERS)
        if not (call := next(listers, None)):
            raise CannotPatchError
        as_list = (e for e in calls if ast.unparse(e.func) == "list" and e.args == [call])
        source.replace(next(as_list, call), f"sorted({source.text_of(call)})")

    def _few_tests(self) -> Mapping[Case, Sequence[Leak]]:
        if len({(each.file, *_names(each)) for each in self._tests}) > _MOST_EDITED_TESTS:
            raise CannotPatchError
        return self._tests

    def _source(self, name: str) -> Source:
        if name not in self._sources:
            self._sources[name] = Source(name, self._folder / name)
        return self._sources[name]

    def _function_of(self, case: Case) -> tuple[Source, Function]:
        source = self._source(case.file)
        return source, source.function_named(_names(case))

    def _at(self, place: str | None) -> tuple[Source, int]:
        if not place:
            raise CannotPatchError
        file, _, line = place.rpartition(":")
        return self._source(file), int(line)

    def _written_by(self, leak: Leak) -> tuple[Source, ast.stmt]:
        source, line = self._at(leak.file and f"{leak.file}:{leak.line}")
        return source, source.statement_at(line)

    def _set_up_that_writes(self, leak: Leak) -> tuple[Source, Function] | None:
        source, line = self._at(leak.stack[-1]) if leak.stack else (None, 0)
        function = source and source.function_at(line)
        return (source, function) if source and function and function.name == "setUp" else None


def _names(case: Case) -> list[str]:
    return case.name.partition("[")[0].split("::")[1:]


def _is_fixture(function: Function) -> bool:
    return any("fixture" in ast.unparse(each).partition("(")[0] for each in function.decorator_list)


def _undo_of(leak: Leak) -> Undo:
    if not leak.undo:
        raise CannotPatchError
    return leak.undo


def _word_for(leaks: Sequence[Leak]) -> str:
    if not _undo_of(leaks[0]).module:
        return "files"
    if len({each.name for each in leaks}) > 3:
        return "state"
    word: str = re.findall(r"[A-Za-z]\w*", re.sub(r"\(\)|\[.*\]$", "", leaks[0].name))[-1]
    return word.lower().strip("_").removeprefix("get") or "state"


def _spelled(code: str, leak: Leak, source: Source) -> str:
    """A line of an `Undo` as this file has to write it."""
    undo = _undo_of(leak)
    for name in undo.imports:
        module, _, member = name.partition(".")
        source.add_import(module, f"from {module} import {member}" if member else f"import {name}")
    if "$path" in code:
        here = PurePosixPath(source.name).parent
        parts = Path(os.path.relpath(leak.name, here)).parts
        ups = parts.count("..")
        start = f"Path(__file__).parents[{ups}]" if ups else "Path(__file__).parent"
        path = f"{start} / {json.dumps('/'.join(parts[ups:]), ensure_ascii=False)}"
        code = code.replace("$path.", f"({path}).").replace("$path", path)
    if "$owner" not in code:
        return code
    if undo.module_file != source.name:
        return code.replace("$owner", source.spelling_of(undo.module, undo.path))
    if undo.path:
        return code.replace("$owner", undo.path.removeprefix("."))
    code = code.replace("$owner.", "").replace("vars($owner)", "globals()")
    if "$owner" in code:
        code = code.replace("$owner", source.spelling_of("sys", ".modules[__name__]"))
    return code


def _restoring(leaks: Sequence[Leak], source: Source) -> list[str]:
    """The body of a fixture that puts the leaks back after the test."""
    by_code = {_spelled("\n".join(_undo_of(each).restore), each, source): each for each in leaks}
    unique = list(by_code.values())
    saving = [each for each in unique if _undo_of(each).save]
    declared, before, after = [], [], list[str]()
    for leak in unique:
        undo, saved = _undo_of(leak), "saved"
        if undo.save:
            saved += f"_{saving.index(leak) + 1}" if len(saving) > 1 else ""
            before.append(f"{saved} = {_spelled(undo.save, leak, source)}")
        after += (_spelled(line, leak, source).replace("$saved", saved) for line in undo.restore)
        if undo.module_file == source.name and not undo.path and " = " in after[-1]:
            declared.append(f"global {after[-1].partition(' = ')[0]}")
    return [*declared, *before, "yield", *after]


def _define_fixture(
    source: Source, name: str, options: str, body: Sequence[str], parameter: str = ""
) -> None:
    header = [f"@{source.spelling_of('pytest')}.fixture{options}", f"def {name}({parameter}):"]
    source.define([*header, *(f"    {line}" for line in body)])


def _as_monkeypatch(text: Callable[[ast.AST], str | None], statement: ast.stmt, leak: Leak) -> str:
    match statement:
        case ast.Assign(targets=[ast.Attribute(value=owner, attr=name)], value=value):
            is_new = ", raising=False" if leak.undo and not leak.undo.save else ""
            return f'monkeypatch.setattr({text(owner)}, "{name}", {text(value)}{is_new})'
        case ast.Assign(targets=[ast.Subscript(value=owner, slice=key)], value=value):
            if leak.name.startswith("os.environ"):
                return f"monkeypatch.setenv({text(key)}, {text(value)})"
            return f"monkeypatch.setitem({text(owner)}, {text(key)}, {text(value)})"
        case ast.Delete(targets=[ast.Subscript(value=owner, slice=key)]):
            return f"monkeypatch.delitem({text(owner)}, {text(key)}, raising=False)"
        case ast.Delete(targets=[ast.Attribute(value=owner, attr=name)]):
            return f'monkeypatch.delattr({text(owner)}, "{name}", raising=False)'
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr="chdir"), args=[folder])):
            return f"monkeypatch.chdir({text(folder)})"
    raise CannotPatchError


def _names_in(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    names = {e.id for e in ast.walk(node) if isinstance(e, ast.Name) and isinstance(e.ctx, use)}
    if use is ast.Store and isinstance(node, ast.Import | ast.ImportFrom):
        names |= {each.asname or each.name.partition(".")[0] for each in node.names}
    return names


def _with_inputs(source: Source, statement: ast.stmt) -> Iterator[ast.stmt]:
    """It, and the earlier statements of its function that give its variables their values."""
    if hasattr(statement, "body"):
        raise CannotPatchError
    yield statement
    function, needed = source.function_at(statement.lineno), _names_in(statement, ast.Load)
    nodes = ast.walk(function) if function else ()
    simple = (e for e in nodes if isinstance(e, ast.stmt) and not hasattr(e, "body"))
    for earlier in sorted(simple, key=lambda each: -each.lineno):
        if earlier.lineno < statement.lineno and needed & (set_ := _names_in(earlier, ast.Store)):
            needed = (needed - set_) | _names_in(earlier, ast.Load)
            yield earlier


def _with_all_before(source: Source, statement: ast.stmt) -> Iterator[ast.stmt]:
    """It, and what its function does before it, apart from checking."""
    function = source.function_at(statement.lineno)
    for earlier in function.body[ast.get_docstring(function) is not None :] if function else ():
        if earlier.lineno <= statement.lineno and not _is_assertion(earlier):
            yield earlier
    if _is_assertion(statement):
        yield statement


def _is_assertion(statement: ast.stmt) -> bool:
    return bool(re.match(r"(self\.)?assert", ast.unparse(statement)))


def _without_assertion(source: Source, statement: ast.stmt) -> str:
    """Of an assertion, only the call that it checks."""
    node: ast.AST = statement
    if _is_assertion(statement):
        calls = (each for each in ast.walk(statement) if isinstance(each, ast.Call))
        node = next((e for e in calls if "assert" not in ast.unparse(e.func)), statement)
    text = source.text_of(node)
    return ast.unparse(node) if "\n" in text else text
