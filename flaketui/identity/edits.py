"""Uses git's diff to tell whether a test that vanished and one that appeared have the same code."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import NamedTuple

from flaketui.model import Test

SAME_BODY, OTHER_BODY = 0.9, 0.5
"""The least similarity of a renamed test's body, and the most of a replaced test's."""
MIN_BODY_LENGTH = 20
"""A body with fewer characters, such as `pass`, is the same in unrelated tests."""
_EXTENSION = re.compile(
    r"\.(?:[cm]?[jt]sx?|py|rb|php|java|kt|scala|groovy|cs|swift|rs|go|feature|dart)$"
)


class FileChange(NamedTuple):
    """One file between two commits. A side is None where the file was added or deleted."""

    old_path: str | None
    new_path: str | None
    old_text: str = ""
    new_text: str = ""


def path_parts(path: str) -> tuple[str, ...]:
    return tuple(filter(None, re.split(r"[/.$\\]", _EXTENSION.sub("", path))))


def classes_in(test: Test, path: str) -> tuple[str, ...]:
    """tests.test_cart.TestTotals, in tests/test_cart.py, is in the class TestTotals."""
    parts, stem = path_parts(test.file), path_parts(path)[-1:]
    after = [at + 1 for at, part in enumerate(parts) if (part,) == stem]
    return parts[after[-1] :] if after and " " not in test.file else ()


def name_of(test: Test) -> tuple[str, str]:
    """The name in its source file, and the parameters that the runner adds to it."""
    return _name_in(test.title)


@lru_cache(maxsize=2**14)
def _name_in(title: str) -> tuple[str, str]:
    leaf = re.split(" › | > ", title)[-1]
    call = re.fullmatch(r"([\w$]+)([\[(].*)", leaf)
    return (call[1], call[2]) if call else (leaf, "")


class Edits:
    def __init__(self, changes: Iterable[FileChange]) -> None:
        self._old: dict[tuple[str, ...], list[FileChange]] = defaultdict(list)
        self._new: dict[tuple[str, ...], list[FileChange]] = defaultdict(list)
        for change in changes:
            for side, path in ((self._old, change.old_path), (self._new, change.new_path)):
                parts = path_parts(path or "")
                for start in range(len(parts)):
                    side[parts[start:]].append(change)
        self._body = cache(_body)

    def was_moved(self, old: Test) -> bool:
        change = _change_of(old, self._old)
        return bool(change and change.new_path not in (None, change.old_path))

    def same_file(self, old: Test, new: Test) -> bool | None:
        """True if git moved the one's file to the other's; False if it saw two unrelated files."""
        was, now = _change_of(old, self._old), _change_of(new, self._new)
        if not was or not now:
            return None
        if was is now:
            return True if was.old_path != was.new_path else None
        return False if was.new_path is None and now.old_path is None else None

    def same_code(self, old: Test, new: Test) -> bool | None:
        was, now = _change_of(old, self._old), _change_of(new, self._new)
        before = was and self._body(was.old_text, name_of(old)[0])
        after = now and self._body(now.new_text, name_of(new)[0])
        if not before or not after:
            return None
        if was and name_of(old)[0] != name_of(new)[0] and self._body(was.new_text, name_of(old)[0]):
            return False  # it is still there, and only did not run
        similarity = _similarity(before, after)
        if similarity >= SAME_BODY and len("".join(before)) >= MIN_BODY_LENGTH:
            return True
        return False if similarity < OTHER_BODY else None


def moved_path(
    changes: list[FileChange], patterns: list[str], test: Test | None
) -> tuple[str, str] | None:
    """The old and new file of a test that one commit moved. With no test, of a whole file.

    Unlike `Edits`, it is asked before a failure is excused, so the code must be nearly the same.
    """
    for old in changes:
        if not old.old_path or not any(_fits(old.old_path, each) for each in patterns):
            continue
        name = name_of(test)[0] if test else None
        renamed = old.new_path not in (None, old.old_path)
        if not (name and (body := _body(old.old_text, name))):
            lines = old.old_text.splitlines(), old.new_text.splitlines()
            if renamed and old.new_path and _similarity(*lines) > OTHER_BODY:
                return old.old_path, old.new_path
        elif renamed or not _body(old.new_text, name):
            # A body such as `pass` says nothing, unless its whole file moved with it.
            others = changes if len("".join(body)) >= MIN_BODY_LENGTH else [old]
            new_paths = [
                each.new_path
                for each in others
                if each.new_path
                and (each is old or not _body(each.old_text, name))
                and _similarity(body, _body(each.new_text, name) or ()) >= SAME_BODY
            ]
            if len(new_paths) == 1:
                return old.old_path, new_paths[0]
    return None


def _fits(path: str, pattern: str) -> bool:
    return fnmatchcase(path, pattern) or fnmatchcase(f"/{path}", pattern)


def _similarity(one: Sequence[str], other: Sequence[str]) -> float:
    return SequenceMatcher(None, one, other, autojunk=False).ratio()


def _change_of(test: Test, changes: dict[tuple[str, ...], list[FileChange]]) -> FileChange | None:
    """A report may give only the end of a path, and a class name goes on past its file."""
    parts = path_parts(test.file)
    guesses = [path_parts(test.path or ""), *(parts[:end] for end in range(len(parts), 0, -1))]
    found = next((changes[each] for each in guesses if each in changes), [])
    return found[0] if len(found) == 1 else None


def _body(text: str, name: str) -> tuple[str, ...] | None:
    """The words in the named test's body. None unless exactly one line defines that name."""
    lines = text.splitlines()
    named = re.compile(rf"""(["'`]){re.escape(name)}\1|(?<![\w$.]){re.escape(name)} ?\(""")
    starts = [number for number, line in enumerate(lines) if name in line and named.search(line)]
    if len(starts) != 1:
        return None
    first, *rest = lines[starts[0] : starts[0] + 200]
    depth = len(first) - len(first.lstrip())
    block = []
    for line in rest:
        if line.strip() not in ("", "{") and len(line) - len(line.lstrip()) <= depth:
            break
        block.append(line)
    return tuple(re.findall(r"\w+|\S", "\n".join(block) or first.partition(name)[2]))
