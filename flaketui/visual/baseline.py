"""The baseline folder. `promote` is the only code that writes there."""

import os
from pathlib import Path
from typing import NamedTuple

from flaketui.errors import FlaketuiError, UsageError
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
        # The longest end of its path that has a folder in the baseline: cart/a.png is not a.png.
        parts = actual.resolve().parent.parts[1:]
        folders = (Path(*parts[start:]) for start in range(len(parts)))
        folder = next((each for each in folders if (baseline / each).is_dir()), Path())
        name = (folder / actual.name).as_posix()
        return [Pair(name, expected.get(name), actual)]
    taken = _images(actual, without=baseline)
    if not taken:
        raise FlaketuiError(f"{actual} holds no PNG, JPEG or WebP image: check the path")
    return [Pair(name, expected.get(name), taken.get(name)) for name in sorted(expected | taken)]


def _images(folder: Path, without: Path) -> dict[str, Path]:
    """One folder may lie inside the other."""
    inner = without.resolve() if without.resolve().is_relative_to(folder.resolve()) else None
    return {
        path.relative_to(folder).as_posix(): path
        for parent, _, names in os.walk(folder, onerror=_refuse, followlinks=True)
        for path in (Path(parent, name) for name in names)
        if path.suffix.lower() in _SUFFIXES
        and not path.name.startswith("._")  # macOS's side files
        and not (inner and path.parent.resolve().is_relative_to(inner))
    }


def _refuse(error: OSError) -> None:
    """Passed over, a folder's images would look deleted."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise FlaketuiError(f"{error.filename}: {error.strerror}: put that right and repeat")


def promote(pair: Pair, baseline: Path) -> None:
    target = baseline / pair.name
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        if pair.actual is None:
            target.unlink()
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(pair.actual.read_bytes())
        draft.replace(target)
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise FlaketuiError(f"{target}: {error.strerror}: put that right and repeat") from None
