"""An execution's marks and durations, packed by test key, so that no view has to scan the passes.

A summary holds nothing that the execution's rows do not.
"""

import zlib
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Self

from flaketui.model import ABSENT, WORST_FIRST, SuiteExecution
from flaketui.store import codecs

UNKNOWN = -1


@dataclass(slots=True)
class Summary:
    marks: bytearray = field(default_factory=bytearray)
    durations: "array[int]" = field(default_factory=lambda: array("i"))
    """Of each result's last attempt."""

    @classmethod
    def unpack(cls, marks: bytes, durations: bytes) -> Self:
        return cls(bytearray(unpack_marks(marks)), unpack_durations(durations))

    def pack(self) -> tuple[bytes, bytes]:
        return zlib.compress(self.marks, 1), codecs.pack(self.durations)

    def reach(self, test: int) -> None:
        missing = test + 1 - len(self.marks)
        if missing > 0:
            self.marks += bytes([ABSENT]) * missing
            self.durations += array("i", [UNKNOWN]) * missing

    def fill(self, tests: Sequence[int], marks: bytes, durations: Sequence[int | None]) -> None:
        own_marks, own_durations = self.marks, self.durations
        for test, mark, duration in zip(tests, marks, durations, strict=True):
            own_marks[test] = mark
            own_durations[test] = UNKNOWN if duration is None else duration

    def set_duration(self, test: int, duration: int | None) -> None:
        self.durations[test] = UNKNOWN if duration is None else duration


class Renamer:
    """Moves each renamed test's entry of a summary to its present key."""

    def __init__(self, renames: Mapping[int, int]) -> None:
        self._renames = renames
        self._width = max([*renames, *renames.values()], default=-1) + 1
        # The first key is there twice, so that even one rename gives a tuple.
        self._old = itemgetter(*renames, *list(renames)[:1]) if renames else None

    def marks(self, marks: bytes) -> bytes:
        padded = marks.ljust(self._width)
        if not self._old or bytes(self._old(padded)).isspace():
            return marks
        moved = bytearray(padded)
        for old, new in self._renames.items():
            if moved[old] != ABSENT:
                moved[new] = min(moved[new], moved[old], key=WORST_FIRST.index)
                moved[old] = ABSENT
        return bytes(moved)

    def durations(self, durations: "array[int]") -> "array[int]":
        durations += array("i", [UNKNOWN]) * (self._width - len(durations))
        for old, new in self._renames.items():
            if durations[new] == UNKNOWN:
                durations[new] = durations[old]
        return durations


def renamed_in(
    executions: list[SuiteExecution], renames: Mapping[int, int]
) -> list[SuiteExecution]:
    if not renames:
        return executions
    renamer = Renamer(renames)
    return [each._replace(marks=renamer.marks(each.marks)) for each in executions]


def unpack_marks(blob: bytes) -> bytes:
    return zlib.decompress(blob)


def unpack_durations(blob: bytes) -> "array[int]":
    return codecs.unpack(blob, "i")
