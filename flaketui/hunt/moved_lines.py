"""A condition that names a line has to find that line again in another version of the file.

A finding keeps hashes of the line and of its neighbours, since the database holds no source.
"""

import zlib
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from flaketui.runners.conditions import Listing, Pause, Setup

ReadLines = Callable[[str], Sequence[bytes]]
_REACH = 5


def landmark_of(setup: Setup, read: ReadLines) -> tuple[int, ...]:
    if not ((pause := setup.get(Pause)) and pause.line):
        return ()
    file, _, number = pause.line.rpartition(":")
    return _around(_hashes(read(file)), int(number))


def followed(setup: Setup, landmark: Sequence[int], read: ReadLines) -> Setup:
    if listing := setup.get(Listing):  # Changing the order at every line needs no line at all.
        setup = setup.plus(Listing(listing.order))
    if (pause := setup.get(Pause)) and pause.line and landmark:
        setup = setup.plus(replace(pause, line=_nearest(pause.line, landmark, read)))
    return setup


def _nearest(place: str, landmark: Sequence[int], read: ReadLines) -> str:
    """The line that has the same text and the most neighbours in common, or if the line itself
    was edited, the one in its place."""
    file, _, number = place.rpartition(":")
    hashes = _hashes(read(file))

    def likeness(line: int) -> tuple[bool, int, int]:
        found = _around(hashes, line)
        shared = sum(one == other for one, other in zip(found, landmark, strict=False))
        return found[_REACH] == landmark[_REACH], shared, -abs(line - int(number))

    return f"{file}:{max(range(1, len(hashes) + 1), key=likeness, default=number)}"


def _hashes(lines: Sequence[bytes]) -> list[int]:
    # Too short to give the text away, and long enough to tell a file's lines apart.
    return [zlib.crc32(each.strip()) & 0xFFFF for each in lines]


def _around(hashes: Sequence[int], line: int) -> tuple[int, ...]:
    near = range(line - 1 - _REACH, line + _REACH)
    return tuple(hashes[at] if 0 <= at < len(hashes) else 0 for at in near)
