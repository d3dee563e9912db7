"""Compares screenshots with their baseline."""

from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from flaketui.arrays import np
from flaketui.errors import ReportError
from flaketui.screens import Images, Screen, keepable, media_type
from flaketui.text import one_line
from flaketui.visual.baseline import Pair
from flaketui.visual.images import as_png, decoded, diff_image, packed
from flaketui.visual.pixels import changed_pixels


@dataclass(frozen=True)
class ImageComparer:
    source: str
    at: int
    tolerance: float
    allowed_share: float

    def of(self, pair: Pair) -> tuple[Screen, Images]:
        screen = Screen(self.source, pair.shown, self.at, "passed")
        try:
            old, new = (read_image(path) if path else None for path in (pair.expected, pair.actual))
        except ReportError as error:
            return screen._replace(verdict="unreadable", note=one_line(str(error))), Images()
        if not old or not new:
            return screen._replace(verdict="new" if new else "deleted"), _kept(old, new, None)
        expected, actual = old[1], new[1]
        width, height = map(min, expected.size, actual.size)
        changed = np.ones(
            (max(expected.height, actual.height), max(expected.width, actual.width)), bool
        )
        changed[:height, :width] = old[0] != new[0] and changed_pixels(
            packed(expected)[:height, :width], packed(actual)[:height, :width], self.tolerance
        )
        screen = screen._replace(changed_pixels=int(np.count_nonzero(changed)), pixels=changed.size)
        if expected.size != actual.size:
            sizes = ("×".join(map(str, image.size)) for image in (expected, actual))
            screen = screen._replace(note=f"size {' → '.join(sizes)}")
        elif (screen.share or 0) <= self.allowed_share:
            return screen, Images()
        return screen._replace(verdict="changed"), _kept(old, new, diff_image(expected, changed))


_Read = tuple[bytes, Image.Image] | None


def read_image(path: Path) -> tuple[bytes, Image.Image]:
    try:
        return (data := path.read_bytes()), decoded(data)
    except OSError as error:
        raise ReportError(f"{path}: {error.strerror}: check its permissions") from None
    except ReportError as error:
        raise ReportError(f"{path}: {error}") from None


def _kept(old: _Read, new: _Read, diff: bytes | None) -> Images:
    sides = (each and (each[0] if media_type(each[0]) else as_png(each[1])) for each in (old, new))
    return Images(*map(keepable, (*sides, diff)))
