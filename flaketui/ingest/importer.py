"""One import: read each source, then write them in batches."""

import gc
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from time import monotonic

from flaketui import archives, collector
from flaketui.anonymity.rewriter import Rewriter
from flaketui.errors import NotAReportError, ReportError
from flaketui.ingest import merging
from flaketui.ingest.arrivals import Reception
from flaketui.ingest.attachments import attach_evidence
from flaketui.ingest.placing import Arrival, Placed, place
from flaketui.ingest.screenshots import screenshots_in
from flaketui.ingest.sources import Container, Finder, Refusal, Source, unreadable_reason
from flaketui.ingest.surroundings import Surroundings
from flaketui.model import Report, RunMetadata
from flaketui.readers import Format, Glance, knowledge_graph
from flaketui.screens import Images, Screen
from flaketui.store import foreign, screens
from flaketui.store.database import Store
from flaketui.store.ledger import Ledger
from flaketui.text import one_line

# Parsing happens outside the write lock. A batch bounds memory and how long others wait.
_BATCH_RESULTS = 20_000
_BATCH_SECONDS = 1.0
MAX_NESTED_ZIPS = 3

_NO_COMMIT = (
    "Some runs have no commit, so red and green on one commit cannot prove a flake there. "
    "Import right after the tests, in CI or in the checkout, or pass --commit."
)


@dataclass
class Tally:
    imported: int = 0
    duplicates: int = 0
    results: int = 0
    passed_over: int = 0
    runs: set[int] = field(default_factory=set)
    refused: list[Refusal] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)
    """Each once, in order."""


Progress = Callable[[list[Source | Container]], Iterator[Source | Container]]


def import_paths(
    open_store: Callable[[], Store],
    paths: Sequence[str],
    flags: RunMetadata,
    surroundings: Surroundings,
) -> Tally:
    importer = Importer(open_store, flags, surroundings)
    importer.take_paths(paths)
    return importer.finish()


@dataclass
class Importer:
    open_store: Callable[[], Store]
    """Called only once there is a report, so that a typing error makes no database."""
    flags: RunMetadata
    surroundings: Surroundings
    attachments: Path | None = None
    """A folder to find attachments in, in place of the one being imported."""
    rewriter: Rewriter | None = None
    tally: Tally = field(default_factory=Tally)

    def __post_init__(self) -> None:
        self._batch: list[tuple[Arrival, str | None]] = []
        self._screens: list[tuple[Screen, Images]] = []
        self._batch_results = 0
        self._batch_started = monotonic()
        self._advice: dict[int, tuple[int, str | None]] = {}
        self._with_commit: set[int] = set()

    @cached_property
    def store(self) -> Store:
        return self.open_store()

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self.store)

    def take_paths(self, paths: Sequence[str], progress: Progress = iter) -> None:
        with ExitStack() as cleanup, collector.paused():
            finder = Finder(cleanup)
            finder.find(paths)
            self._take_found(finder, progress, depth=0)
            self._write()

    def take_download(self, folder: Path, name: str) -> None:
        """Like a folder, except that it will be gone afterwards and need hold no report."""
        with ExitStack() as cleanup, collector.paused():
            finder = Finder(cleanup)
            finder.find_unpacked(folder, Container(name, folder, 0, True, named=False), "")
            self._take_found(finder, iter, depth=0)
            self._write()

    def finish(self) -> Tally:
        advice = [text for _, text in self._advice.values() if text]
        if self.tally.runs - self._with_commit:
            advice.append(_NO_COMMIT)
        self.tally.notes.update(dict.fromkeys(advice))
        return self.tally

    def _take_found(self, finder: Finder, progress: Progress, depth: int) -> None:
        self.tally.refused += finder.refused
        self.tally.passed_over += finder.passed_over
        for each in progress([*finder.sources, *finder.containers]):
            try:
                if isinstance(each, Source):
                    self._take_source(each)
                elif each.is_zip:
                    self._take_zip(each, finder.place, depth)
                else:
                    self._take_database(each, finder.place)
            except (ReportError, OSError) as error:
                if isinstance(error, NotAReportError) and not getattr(each, "named", True):
                    self.tally.passed_over += 1
                else:
                    self.tally.refused.append(
                        Refusal(each.name, one_line(unreadable_reason(error)))
                    )

    def _take_source(self, source: Source) -> None:
        if self.attachments and not source.temporary:
            source = replace(source, root=self.attachments)
        digest = source.digest()
        if Reception(self._ledger, self.flags, self.surroundings).is_plain_duplicate(
            source, digest
        ):
            self.tally.duplicates += 1
        else:
            self._take_reports(source, digest, list(source.glance.format.read(source.files, False)))

    def _take_reports(self, source: Source, digest: str, reports: Iterable[Report]) -> None:
        reception = Reception(self._ledger, self.flags, self.surroundings)
        for report in reports:
            if not report.results and not report.error:
                self.tally.notes[f"{source.name} holds no tests."] = None
                continue
            if not self.flags.started_at:
                self.tally.notes.update(
                    (f"{source.name}: {each}.", None) for each in report.warnings
                )
            arrival = reception.arrival(source, report.content_hash or digest, report)
            self.tally.notes.update(dict.fromkeys(attach_evidence(source, report.results)))
            if self.rewriter:  # which cannot take a name out of a picture
                arrival = Arrival(
                    self.rewriter.entry(arrival.entry), self.rewriter.metadata(arrival.claims)
                )
            elif source.root:
                self._screens += screenshots_in(source, arrival.entry)
            self._batch.append((arrival, report.retry_advice))
            self._batch_results += len(report.results)
            if (
                self._batch_results >= _BATCH_RESULTS
                or monotonic() - self._batch_started > _BATCH_SECONDS
            ):
                self._write()

    def _take_zip(self, archive: Container, outer_place: str, depth: int) -> None:
        if depth >= MAX_NESTED_ZIPS:
            raise ReportError(f"zips nest over {MAX_NESTED_ZIPS} deep: unpack the outer ones")
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="flaketui-")))
            archives.unpack(archive.file, folder)
            finder = Finder(cleanup)
            finder.find_unpacked(folder, archive, outer_place)
            self._take_found(finder, iter, depth + 1)

    def _take_database(self, database: Container, outer_place: str) -> None:
        if (rows := foreign.knowledge_graph_rows(database.file)) is not None:
            source = Source(
                database.name,
                [database.file],
                0,
                0,
                Glance(Format("", 0)),
                None,
                True,
                outer_place,
            )
            self._take_reports(source, "", list(knowledge_graph.reports(rows)))
            return
        self._write()
        for arrival, placed in merging.merge(database, self._ledger, self.rewriter):
            self._count(arrival, placed, None)

    def _write(self) -> None:
        if self._batch:
            with self._ledger.transaction():
                placements = [place(self._ledger, arrival) for arrival, _ in self._batch]
                for screen, images in self._screens:
                    screens.record(self.store, screen, images)
            for placed, (arrival, advice) in zip(placements, self._batch, strict=True):
                self._count(arrival, placed, advice)
        self._batch.clear()
        self._screens.clear()
        self._batch_results = 0
        gc.collect(0)
        self._batch_started = monotonic()

    def _count(self, arrival: Arrival, placed: Placed, advice: str | None) -> None:
        record, tally = arrival.entry.record, self.tally
        tally.duplicates += placed.duplicate
        tally.imported += not placed.duplicate
        tally.results += placed.new_results
        if not placed.duplicate:
            tally.runs.add(placed.run)
        if record.metadata.commit:
            self._with_commit.add(placed.run)
        if placed.run in tally.runs and record.richness > self._advice.get(placed.run, (0,))[0]:
            self._advice[placed.run] = record.richness, advice
