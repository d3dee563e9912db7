"""An execution's marks and durations, packed by test key, so that no view has to scan the passes.

A summary holds nothing that the execution's rows do not.
"""

import sys
import zlib
from array import array
from dataclasses import dataclass, field
from typing import Self

from flaketui.model import ABSENT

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
        return zlib.compress(self.marks, 1), zlib.compress(_little_endian(self.durations), 1)

    def reach(self, test: int) -> None:
        missing = test + 1 - len(self.marks)
        if missing > 0:
            self.marks += bytes([ABSENT]) * missing
            self.durations += array("i", [UNKNOWN]) * missing

    def mark(self, test: int) -> int:
        return self.marks[test] if test < len(self.marks) else ABSENT


def unpack_marks(blob: bytes) -> bytes:
    return zlib.decompress(blob)


def unpack_durations(blob: bytes) -> "array[int]":
    return _little_endian(array("i", zlib.decompress(blob)))


def _little_endian(numbers: "array[int]") -> "array[int]":
    if sys.byteorder == "big":
        numbers = array("i", numbers)
        numbers.byteswap()
    return numbers
