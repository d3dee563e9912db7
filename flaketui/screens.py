"""A screenshot set against the one that was expected."""

from typing import Literal, NamedTuple

ScreenVerdict = Literal["passed", "changed", "new", "deleted", "unreadable"]
MAX_IMAGE_BYTES = 16 * 2**20
_TYPES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg"}


class Screen(NamedTuple):
    source: str
    """The baseline folder, or the test and its environment."""
    name: str
    at: int
    verdict: ScreenVerdict
    changed_pixels: int | None = None
    pixels: int | None = None
    note: str | None = None
    test_id: str | None = None

    @property
    def share(self) -> float | None:
        known = self.pixels and self.changed_pixels is not None
        return (self.changed_pixels or 0) / (self.pixels or 1) if known else None


class Images(NamedTuple):
    expected: bytes | None = None
    actual: bytes | None = None
    diff: bytes | None = None


def media_type(image: bytes) -> str | None:
    return next((name for start, name in _TYPES.items() if image.startswith(start)), None)


def keepable(image: bytes | None) -> bytes | None:
    return image if image and len(image) <= MAX_IMAGE_BYTES and media_type(image) else None
