"""Splits a large import between two processes.

Importers may run concurrently and in any order, so each half is an ordinary import, and only its
summary has to come back.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import TypeVar

from flaketui.ingest.discover import ReportFile

LEAST_BYTES = 48 * 2**20
"""Below this, starting a second Python costs more than it saves."""
LARGEST_FILE = 100 * 2**20
"""Two larger files at once would double the memory that an import needs."""
T = TypeVar("T")


def split_in_half(sources: list[ReportFile]) -> tuple[list[ReportFile], list[ReportFile]]:
    """The earlier and the later half by size. The later is empty if splitting would not help."""
    sizes = [each.size for each in sources]
    if (os.cpu_count() or 1) < 2 or sum(sizes) < LEAST_BYTES or max(sizes) > LARGEST_FILE:
        return sources, []
    half = sum(sizes) / 2
    middle = sum(size <= half for size in accumulate(sizes)) or len(sources)
    return sources[:middle], sources[middle:]


@contextmanager
def run_in_subprocess(work: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Starts `work` in another process, and yields a function that blocks until its result is
    ready. The process is spawned, since SQLite forbids carrying an open database across a fork."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool.submit(work).result
