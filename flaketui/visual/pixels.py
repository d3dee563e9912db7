"""Which pixels of two images differ to the eye.

Colours are compared by HyAB distance in OKLab (Ottosson 2020, Abasi et al. 2019), and anti-aliasing
is found by its intensity slope (Vyšniauskas 2009). So does pixelmatch 8, whose tolerance this is.
"""

from typing import Any

from flaketui.arrays import NDArray, np

Pixels = NDArray[np.uint32]
"""RGBA, packed."""
Mask = NDArray[np.bool_]
Offsets = NDArray[np.intp]

_CHUNK = 2**17
_LUMA = np.array([0.29889531, 0.58662247, 0.11448223])
_TO_CONES = np.array([[0.4122214708, 0.5363325363, 0.0514459929],
                      [0.2119034982, 0.6806995451, 0.1073969566],
                      [0.0883024619, 0.2817188376, 0.6299787005]])  # fmt: skip
_TO_OKLAB = np.array([[0.2104542553, 0.7936177850, -0.0040720468],
                      [1.9779984951, -2.4285922050, 0.4505937099],
                      [0.0259040371, 0.7827717662, -0.8086757660]])  # fmt: skip
_TOE = 0.206, 0.03
_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)


def changed_pixels(expected: Pixels, actual: Pixels, tolerance: float) -> Mask:
    """Compares two images of the same size. `tolerance` runs from 0, which reports any difference,
    to 1, the distance from black to white."""
    height, width = expected.shape
    # A border gives every pixel eight neighbours. It repeats the edge, so it adds no slope.
    pair = [np.pad(image, 1, mode="edge").ravel() for image in (expected, actual)]
    inside = np.pad(np.ones((height, width), bool), 1).ravel()
    around = np.array([x + y * (width + 2) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])
    changed = np.zeros_like(inside)
    unequal = np.flatnonzero((pair[0] != pair[1]) & inside)
    for start in range(0, len(unequal), _CHUNK):
        offsets = unequal[start : start + _CHUNK]
        offsets = offsets[_distance(pair[0][offsets], pair[1][offsets]) > tolerance]
        for image, other in (pair, pair[::-1]):
            offsets = offsets[~_is_antialiased(image, other, offsets, around, inside)]
        changed[offsets] = True
    return changed.reshape(height + 2, width + 2)[1:-1, 1:-1]


def _over(background: int, colours: Pixels) -> NDArray[np.uint8]:
    channels = colours[..., None].view(np.uint8)
    if channels[..., 3].min(initial=255) == 255:
        return channels[..., :3]
    opacity = channels[..., 3:] / 255
    return np.rint(channels[..., :3] * opacity + background * (1 - opacity)).astype(np.uint8)


def _oklab(rgb: NDArray[np.uint8]) -> NDArray[Any]:
    lab: NDArray[Any] = np.cbrt(_LINEAR[rgb] @ _TO_CONES.T) @ _TO_OKLAB.T
    # The toe keeps differences between near-blacks from counting for too much.
    scaled = lab[:, 0] * (1 + _TOE[0]) / (1 + _TOE[1])
    lab[:, 0] = (scaled - _TOE[0] + np.sqrt((scaled - _TOE[0]) ** 2 + 4 * _TOE[1] * scaled)) / 2
    return lab


def _distance(one: Pixels, other: Pixels) -> NDArray[Any]:
    """The colour distance, blended over both white and black so that a change in opacity alone
    shows."""
    # A page has few colours, so each pair of them is worked out once.
    pairs, back = np.unique(np.stack([one, other], 1).view(np.uint64), return_inverse=True)
    colours = pairs.view(np.uint32).reshape(-1, 2)
    steps = [
        _oklab(_over(background, colours[:, 0])) - _oklab(_over(background, colours[:, 1]))
        for background in (0, 255)
    ]
    apart = np.maximum(*(abs(step[:, 0]) + np.hypot(step[:, 1], step[:, 2]) for step in steps))
    return np.asarray(apart[back.ravel()])


def _in_a_flat_area(image: Pixels, offsets: Offsets, around: Offsets, inside: Mask) -> Mask:
    """Whether three neighbours have exactly the pixel's colour. The image's edge counts as one."""
    near = offsets[:, None] + around
    equal = ((image[near] == image[offsets, None]) & inside[near]).sum(axis=1)
    return np.asarray(equal + ~inside[near].all(axis=1) > 2)


def _is_antialiased(
    image: Pixels, other: Pixels, offsets: Offsets, around: Offsets, inside: Mask
) -> Mask:
    """Whether the pixel lies between a darker and a lighter neighbour, one of which is in a flat
    area in both images."""
    antialiased = np.zeros(len(offsets), bool)
    rows = np.flatnonzero(~_in_a_flat_area(image, offsets, around, inside))
    near = offsets[rows, None] + around
    slope = (_over(255, image[near]) @ _LUMA) - (_over(255, image[offsets[rows]]) @ _LUMA)[:, None]
    slope[~inside[near] | (image[near] == image[offsets[rows], None])] = 0
    between = (slope.min(axis=1) < 0) & (slope.max(axis=1) > 0)
    rows, near, slope = rows[between], near[between], slope[between]
    for end in (slope.argmin(axis=1), slope.argmax(axis=1)):
        ends = near[np.arange(len(near)), end]
        flat = [_in_a_flat_area(each, ends, around, inside) for each in (image, other)]
        antialiased[rows] |= flat[0] & flat[1]
    return antialiased
