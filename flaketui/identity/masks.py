"""A set of test keys as one integer with a byte a key, so that whole suites combine at C speed."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from operator import or_

from flaketui.model import ABSENT, SuiteExecution

_IS_LISTED = bytes(mark != ABSENT for mark in range(256))


def mask_of(executions: Iterable[SuiteExecution]) -> int:
    """The tests that any of the executions lists."""
    return reduce(or_, (_from_flags(each.marks.translate(_IS_LISTED)) for each in executions))


@lru_cache(maxsize=16)
def _from_flags(flags: bytes) -> int:
    """Most runs list the same tests, and then share one integer."""
    return int.from_bytes(flags, "little")


def ever_marked(executions: Sequence[SuiteExecution], mark: int) -> int:
    """The tests that have this mark in any of the executions."""
    from flaketui.arrays import np  # which importing reports never needs

    found = np.zeros(max((len(each.marks) for each in executions), default=0), np.bool_)
    for each in executions:
        found[: len(each.marks)] |= np.frombuffer(each.marks, np.uint8) == mark
    return _from_flags(found.tobytes())


def flags_of(mask: int) -> bytes:
    """Indexed by key, up to the last one in the set."""
    return mask.to_bytes((mask.bit_length() + 7) // 8, "little")


def keys_in(mask: int) -> Iterator[int]:
    flags = flags_of(mask)
    key = flags.find(1)
    while key >= 0:
        yield key
        key = flags.find(1, key + 1)
