"""Comparing screenshots. Needs the `visual` extra."""

from importlib.util import find_spec

from flaketui.errors import MissingExtraError


def require_extra() -> None:
    if not (find_spec("PIL") and find_spec("numpy")):
        raise MissingExtraError("working with images", "visual")
