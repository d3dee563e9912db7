"""Python's cycle collector."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


def relax() -> None:
    """For a whole process: collect seldom, and leave what remains at the end to the system."""
    gc.set_threshold(100_000)
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)


@contextmanager
def paused() -> Iterator[None]:
    """Reports are big trees with few cycles, and scanning them is slow."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
