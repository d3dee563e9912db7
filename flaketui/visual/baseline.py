"""The baseline folder. `promote` is the only code that writes there."""

import filecmp
import os
from pathlib import Path
from typing import NamedTuple

from flaketui.errors import FlaketuiError, UsageError
from flaketui.files import replace_file
from flaketui.text import one_line

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")


class Pair(NamedTuple):
    name: str
    """Its path within either folder."""
    expected: Path | None
    actual: Path | None

    @property
    def shown(self) -> str:
        return one_line(self.name)


def pairs(actual: Path, baseline: Path) -> list[Pair]:
    if baseline.resolve() in (actual.resolve(), actual.is_file() and actual.resolve().parent):
        raise UsageError(f"{actual} is the baseline itself: give the new screenshots")
    expected = _images(baseline, without=actual)
    if actual.is_file():
        # Name it by the longest suffix of its path whose folder is in the baseline, so that
        # cart/a.png is not compared with a.png.
        parts = actual.resolve().parent.parts[1:]
        folders = (Path(*parts[start:]) for start in range(len(parts)))
        folder = next((each for each in folders if (baseline / each).is_dir()), Path())
        name = (folder / actual.name).as_posix()
        return [Pair(name, expected.get(name), actual)]
    taken = _images(actual, without=baseline)
    if not taken:
        raise FlaketuiError(f"{actual} holds no PNG, JPEG or WebP image: check the path")
    # Through a link, one file has several names. It is not deleted while any of them is in use.
    used = [*taken.values(), *(path for name, path in expected.items() if name in taken)]
    in_use = set(map(_real, used))
    return [
        Pair(name, expected.get(name), taken.get(name))
        for name in sorted(expected | taken)
        if name in taken or _real(expected[name]) not in in_use
    ]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _images(folder: Path, without: Path) -> dict[str, Path]:
    """The images in a folder, by relative path. It skips `without` if that is nested inside, but
    follows links into it."""
    images = {}
    for walked, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        parent = Path(walked)
        above = {_real(each) for each in (parent, *parent.parents) if each.is_relative_to(folder)}
        # A link to a folder above it would be walked in circles.
        folders[:] = [
            name for name in folders if _real(parent / name) not in above | {_real(without)}
        ]
        for path in (parent / name for name in names):
            # macOS writes side files whose names start with "._".
            if path.suffix.lower() in _SUFFIXES and not path.name.startswith("._"):
                images[path.relative_to(folder).as_posix()] = path
    return images


def _refuse(error: OSError) -> None:
    """Stops at an unreadable folder, since skipping it would make its images look deleted."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise FlaketuiError(f"{error.filename}: {error.strerror}: fix that and try again")


def is_shared(pair: Pair, baseline: Path) -> bool:
    """Whether the image is in a linked folder outside the baseline, which other baselines may
    use."""
    return not _real((baseline / pair.name).parent).is_relative_to(_real(baseline))


def refuse_conflicts(chosen: list[Pair], listed: list[Pair], baseline: Path) -> None:
    """Two names of one baseline file cannot be given different images."""
    names: dict[Path, list[tuple[str, Path]]] = {}
    for pair in listed:
        if pair.actual:
            names.setdefault(_real(baseline / pair.name), []).append((pair.shown, pair.actual))
    for pair in chosen:
        for name, image in names.get(_real(baseline / pair.name), ()):
            if (
                pair.actual
                and not (baseline / pair.name).is_symlink()
                and not filecmp.cmp(image, pair.actual, shallow=False)
            ):
                raise FlaketuiError(
                    f"{pair.shown} and {name} differ, but a link makes them one file in "
                    f"{baseline}: replace the link with a copy, and try again"
                )


def promote(pair: Pair, baseline: Path) -> None:
    target = baseline / pair.name
    try:
        if pair.actual is None:
            target.unlink(missing_ok=True)
            return
        image = pair.actual.read_bytes()
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_symlink():
            # Replace the link, not its target: that image belongs to another name, and was not
            # approved.
            target.unlink()
        replace_file(target, [image])
    except OSError as error:
        raise FlaketuiError(f"{target}: {error.strerror}: fix that and try again") from None
