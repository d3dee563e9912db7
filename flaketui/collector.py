"""Python's cycle collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused() -> Iterator[None]:
    """Reports and verdicts are big trees with few cycles, and scanning them is slow."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
