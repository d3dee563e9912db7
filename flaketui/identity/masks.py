"""Sets of test keys as integers with one bit for each key, which makes set operations on whole
suites fast."""

from collections.abc import Iterable
from functools import reduce
from operator import or_

from flaketui.arrays import np
from flaketui.model import ABSENT, SuiteExecution


def mask_of(executions: Iterable[SuiteExecution], mark: int | None = None) -> int:
    """The tests that have this mark in any of the executions, or else any mark."""
    rows = (np.frombuffer(each.marks, np.uint8) for each in executions)
    bits = (np.packbits(row == mark if mark else row != ABSENT, bitorder="little") for row in rows)
    return reduce(or_, (int.from_bytes(each.tobytes(), "little") for each in bits), 0)


def keys_in(mask: int) -> list[int]:
    bits = np.frombuffer(mask.to_bytes((mask.bit_length() + 7) // 8, "little"), np.uint8)
    return list(np.flatnonzero(np.unpackbits(bits, bitorder="little").view(np.bool_)).tolist())
