"""Arrays of integers as compressed blobs.

A blob holds every number's lowest byte, then every second byte, and so on. The higher bytes are
nearly all alike, so this is a quarter smaller than compressing the numbers as they stand.
"""

import sys
import zlib
from array import array


def pack(numbers: "array[int]") -> bytes:
    raw = numbers.tobytes()
    return zlib.compress(b"".join(raw[at :: numbers.itemsize] for at in _places(numbers)), 1)


def unpack(blob: bytes, typecode: str) -> "array[int]":
    numbers, planes = array(typecode), zlib.decompress(blob)
    raw, count = bytearray(len(planes)), len(planes) // numbers.itemsize
    for plane, at in enumerate(_places(numbers)):
        raw[at :: numbers.itemsize] = planes[plane * count : (plane + 1) * count]
    numbers.frombytes(raw)
    return numbers


def _places(numbers: "array[int]") -> range:
    """Where this machine keeps a number's bytes, lowest first."""
    return range(numbers.itemsize)[:: 1 if sys.byteorder == "little" else -1]
