"""Reports waiting to be written in one transaction.

Parsing happens outside the write lock. A batch bounds memory, and how long other importers wait.
"""

import gc
from collections.abc import Callable, Iterable
from time import monotonic

from flaketui.ingest.decide.pending import PendingReport
from flaketui.ingest.tally import Tally
from flaketui.ingest.writing import write_reports
from flaketui.store.writes import ResultWriter

MOST_RESULTS = 50_000
MOST_SECONDS = 1.0
MOST_FILE_BYTES = 64 * 2**20


class Batch:
    def __init__(self, writer: ResultWriter, tally: Tally) -> None:
        self.writer = writer
        self._tally = tally
        self._reports: list[PendingReport] = []
        self._others: list[Callable[[], None]] = []
        self._results = self._file_bytes = self._results_loaded = 0
        self._started = monotonic()

    def add(
        self, reports: Iterable[PendingReport], also: Callable[[], None], file_bytes: int = 0
    ) -> None:
        """`also` writes what belongs with the reports, in the same transaction."""
        for report in reports:
            self._reports.append(report)
            self._results += len(report.results)
        self._others.append(also)
        self._file_bytes += file_bytes
        due = self._results >= MOST_RESULTS or monotonic() - self._started > MOST_SECONDS
        # A batch outgrows the stored results that the last one had to load, or a run of many
        # files would be loaded again and again.
        if (due and self._results >= self._results_loaded) or self._file_bytes > MOST_FILE_BYTES:
            self.write()

    def write(self) -> None:
        if self._others:
            with self.writer.transaction():
                written = write_reports(self.writer, self._reports)
                for write in self._others:
                    write()
            self._tally.count(written)
            self._results_loaded = written.results_loaded
            del written
        self._reports, self._others = [], []
        self._results = self._file_bytes = 0
        gc.collect(0)
        self._started = monotonic()
