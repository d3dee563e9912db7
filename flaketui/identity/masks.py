"""A set of test keys as one integer with a byte a key, so that whole suites combine at C speed."""

from collections.abc import Iterable, Iterator
from functools import cache

from flaketui.model import SuiteExecution

LISTED = b".~x-"


@cache
def _table(marks: bytes) -> bytes:
    return bytes(each in marks for each in range(256))


def mask_of(executions: Iterable[SuiteExecution], marks: bytes = LISTED) -> int:
    """The tests that have one of these marks in any of the executions."""
    mask = 0
    for each in dict.fromkeys(execution.marks.translate(_table(marks)) for execution in executions):
        mask |= int.from_bytes(each, "little")
    return mask


def flags_of(mask: int) -> bytes:
    """Indexed by key, up to the last one in the set."""
    return mask.to_bytes((mask.bit_length() + 7) // 8, "little")


def keys_in(mask: int) -> Iterator[int]:
    flags = flags_of(mask)
    key = flags.find(1)
    while key >= 0:
        yield key
        key = flags.find(1, key + 1)
