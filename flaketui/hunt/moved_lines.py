"""A condition that names a line has to find that line again in another version of the file.

A finding keeps hashes of the line and of its neighbours, since the database holds no source.
"""

import zlib
from collections.abc import Callable, Mapping, Sequence

from flaketui.runners.conditions import Listing, Pause, Setup

Landmarks = Mapping[str, Sequence[int]]
"""By `file:line`."""
ReadLines = Callable[[str], Sequence[bytes]]
_REACH = 5


def landmarks_of(setup: Setup, read: ReadLines) -> dict[str, tuple[int, ...]]:
    places = (each.rpartition(":") for each in pause.lines) if (pause := setup.get(Pause)) else ()
    return {f"{file}:{line}": _around(_hashes(read(file)), int(line)) for file, _, line in places}


def followed(setup: Setup, landmarks: Landmarks, read: ReadLines) -> Setup:
    if listing := setup.get(Listing):  # Changing the order at every line needs no line at all.
        setup = setup.plus(Listing(listing.order))
    if pause := setup.get(Pause):
        lines = tuple(_nearest(each, landmarks.get(each, ()), read) for each in pause.lines)
        setup = setup.plus(Pause(lines, pause.milliseconds))
    return setup


def _nearest(place: str, landmark: Sequence[int], read: ReadLines) -> str:
    """The line that has the same text and the most neighbours in common, or if the line itself
    was edited, the one in its place."""
    file, _, number = place.rpartition(":")
    hashes = _hashes(read(file)) if landmark else []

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
