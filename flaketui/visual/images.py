"""Decodes and encodes images."""

import io
import warnings

from PIL import Image

from flaketui.arrays import np
from flaketui.errors import ReportError
from flaketui.visual.pixels import Mask, Pixels

_FORMATS = ("PNG", "JPEG", "WEBP")
_MARK = 255, 0, 0


def decoded(data: bytes) -> Image.Image:
    try:
        with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
        # Converting 16-bit grey would clip it to white.
        if image.mode.startswith("I"):
            return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)).convert("RGBA")
        return image.convert("RGBA")
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise ReportError("it has over 89 million pixels: capture a smaller part") from None
    except (OSError, SyntaxError, ValueError):
        raise ReportError(
            "it is damaged, or not a PNG, JPEG or WebP image: capture it again"
        ) from None


def packed(image: Image.Image) -> Pixels:
    return np.asarray(image).view(np.uint32)[..., 0]


def as_png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def diff_image(expected: Image.Image, changed: Mask) -> bytes:
    """The expected image in pale grey, with the changed pixels in red."""
    shades = np.full(changed.shape, 15, np.uint8)
    shades[: expected.height, : expected.width] = np.asarray(expected.convert("L")) >> 4
    shades[changed] = 16
    image = Image.fromarray(shades)
    image.putpalette([*(195 + 4 * shade for shade in range(16) for _ in range(3)), *_MARK])
    return as_png(image)


def changed_cells(diff: bytes, columns: int, rows: int) -> list[list[bool]]:
    """For each terminal cell, whether the diff marks any pixel in it."""
    image = decoded(diff).convert("RGB")
    scale = min(columns / image.width, 2 * rows / image.height, 1)  # a cell is twice as tall
    size = max(round(image.width * scale), 1), max(round(image.height * scale / 2), 1)
    marked = (np.asarray(image) == _MARK).all(axis=2).astype(np.float32)
    cells = np.asarray(Image.fromarray(marked).resize(size, Image.Resampling.BOX)) > 0
    return [list(row) for row in cells.tolist()]
