"""One import: read each source, then decide and write a batch at a time."""

import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from flaketui import archives, collector
from flaketui.anonymity.rewriter import Rewriter
from flaketui.errors import NotAReportError, ReportError
from flaketui.ingest import halves, merging, redacting
from flaketui.ingest.attachments import attach_evidence
from flaketui.ingest.batch import Batch
from flaketui.ingest.decide.pending import PendingReport
from flaketui.ingest.keeping import Keeper
from flaketui.ingest.newest import NewestRun
from flaketui.ingest.resolving import MetadataResolver, names_one_run
from flaketui.ingest.screenshots import screenshots_in
from flaketui.ingest.sources import Container, Finder, Refusal, Source, unreadable_reason
from flaketui.ingest.surroundings import Surroundings
from flaketui.ingest.tally import Tally
from flaketui.model import Report, RunMetadata
from flaketui.readers import FORMATS, Glance, knowledge_graph
from flaketui.redaction import Secrets, project_secrets
from flaketui.store import files, foreign, screens
from flaketui.store.codecs import StoredReport
from flaketui.store.database import Store
from flaketui.store.reports import ReportTable
from flaketui.store.writes import ResultWriter
from flaketui.text import one_line

MAX_NESTED_ZIPS = 3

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
    keep: Collection[str] = ()
    """The kinds of evidence to keep, as flaketui.toml names them."""
    tally: Tally = field(default_factory=Tally)
    secrets: Secrets = field(default_factory=project_secrets)
    excerpt: merging.Excerpt | None = None
    """How much of a database to take, if not all."""

    def __post_init__(self) -> None:
        # No term can be taken out of a picture or a trace.
        self._keeper = Keeper({"output"}.intersection(self.keep) if self.rewriter else self.keep)

    @cached_property
    def store(self) -> Store:
        return self.open_store()

    @cached_property
    def batch(self) -> Batch:
        return Batch(ResultWriter(self.store), self.tally)

    @property
    def _resolver(self) -> MetadataResolver:
        return MetadataResolver(self.flags, self.surroundings)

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

    def take_reports(self, reports: Iterable[tuple[Source, Report]]) -> None:
        """Those that a command has just written, read while `secrets` was watching."""
        with collector.paused():
            for source, report in reports:
                self._take_reports(replace(source, root=self.attachments), [report], None)
            self._write()

    def finish(self) -> Tally:
        if self.tally.decisions:
            self.tally.close(self.store)
        return self.tally

    def _take_found(self, finder: Finder, progress: Progress, depth: int) -> None:
        self.tally.refused += finder.refused
        self.tally.passed_over += finder.passed_over
        self.tally.note(*finder.notes)
        stored = [self._stored(each.content_hash) for each in finder.sources]
        settled = list(map(self._is_settled, finder.sources, stored))
        newest = None
        sources: list[Source] = []
        if names_one_run(self.flags) and len(stored) > 1 and not all(settled):
            # The settled ones are read too, since the newest run may be among them.
            newest, settled = NewestRun(bool(self.flags.run_id)), [False] * len(stored)
        brings_news = not all(stored)
        for source, same, is_settled in zip(finder.sources, stored, settled, strict=True):
            records = [each.record for each in same]
            if is_settled:
                self.tally.count_duplicate(source.name, same[0], "it is stored already")
            elif brings_news and self._resolver.is_left_over(source, records):
                self.tally.count_duplicate(source.name, same[0], "it is left from an earlier run")
            else:
                sources.append(source)
        later: list[Source] = []
        # Telling the newest run, and numbering anonymized tests, depend on the order of reading.
        if sources and not (newest or self.rewriter) and self.store.path:
            sources, later = halves.split(sources)
        work: list[Source | Container] = [
            *(sources[::-1] if newest else sources),
            *finder.containers,
        ]
        if not later or not self.store.path:
            self._take_each(progress(work), newest, finder.place, depth)
            return
        share = partial(
            _take_half,
            self.store.path,
            later,
            self.flags,
            self.surroundings,
            self.attachments,
            self.keep,
        )
        with halves.elsewhere(share) as other_tally:
            self._take_each(progress(work), None, finder.place, depth)
            self._write()
            self.tally.absorb(other_tally())

    def _take_each(
        self, work: Iterable[Source | Container], newest: NewestRun | None, place: str, depth: int
    ) -> None:
        for each in work:
            try:
                with self.secrets.watching():
                    if isinstance(each, Source):
                        self._take_source(each, None if each.named else newest)
                    elif each.is_zip:
                        self._take_zip(each, place, depth)
                    else:
                        self._take_database(each, place)
            except (ReportError, OSError) as error:
                if isinstance(error, NotAReportError) and not each.named:
                    self.tally.pass_over(each.name, error)
                else:
                    reason = one_line(unreadable_reason(error))
                    self.tally.refused.append(Refusal(each.name, reason))

    def _stored(self, content_hash: str) -> list[StoredReport]:
        with self.store.reading() as sql:
            return ReportTable(sql).with_hash(content_hash)

    def _is_settled(self, source: Source, stored: list[StoredReport]) -> bool:
        """It need not be parsed. One whose evidence was never found may bring it this time."""
        with self.store.reading() as sql:
            complete = [
                each.record
                for each in stored
                if not ReportTable(sql).has_failures(each, with_undigested_trace=not self.keep)
            ]
        return self._resolver.adds_nothing(source, complete)

    def _take_source(self, source: Source, newest: NewestRun | None) -> None:
        if self.attachments and not source.temporary:
            source = replace(source, root=self.attachments)
        redacting.learn_from_files(source.files, self.secrets)
        reports = source.glance.format.read(source.files, "output" in self.keep)
        self._take_reports(source, list(reports), newest)

    def _take_reports(
        self, source: Source, reports: list[Report], newest: NewestRun | None
    ) -> None:
        """A source that holds several runs gives the newest last."""
        for report in reports:
            if not report.results and not report.error:
                self.tally.note(f"{source.name} holds no tests.")
                continue
            if not self.flags.started_at:
                self.tally.note(*(f"{source.name}: {each}." for each in report.warnings))
            just_made = report is reports[-1] and (not newest or newest.holds(source, report))
            content_hash = report.content_hash or source.content_hash
            stored = [each.record for each in self._stored(content_hash)]
            if not just_made and not stored and names_one_run(self.flags):
                self.tally.note_earlier_run(source.name)
            self._add(
                source,
                self._resolver.resolve(source, report, content_hash, stored, just_made),
                report,
            )

    def _add(self, source: Source, pending: PendingReport, report: Report) -> None:
        self.tally.note(*attach_evidence(source, pending.results))
        kept = self._keeper.keep(source, pending.results, pending.record.begins)
        self.tally.note(*self._keeper.too_large)
        pending = self.cleaned(pending)
        pictured = []
        if source.root and not self.rewriter:  # which cannot take a name out of a picture
            pictured = list(screenshots_in(source, pending.record, pending.results))

        def write_files() -> None:
            files.record(self.store, kept)
            for screen, images in pictured:
                screens.record(self.store, screen, images)

        self.tally.retry_advice[pending.record.content_hash] = report.retry_advice
        self.batch.add([pending], write_files, sum(len(each.content) for each in kept))

    def cleaned(self, report: PendingReport) -> PendingReport:
        """Without this job's secrets, or the terms."""
        report = redacting.redacted(report, self.secrets)
        return merging.rewritten(report, self.rewriter) if self.rewriter else report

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
            glance = Glance(FORMATS["knowledge-graph"])
            source = Source(database.name, [database.file], 0, 0, glance, None, True, outer_place)
            self._take_reports(source, list(knowledge_graph.reports(rows)), None)
            return
        self._write()
        writer = self.batch.writer
        for written in merging.merge(database, writer, self.rewriter, self.secrets, self.excerpt):
            self.tally.count(written)

    def _write(self) -> None:
        if "batch" in vars(self):  # else no report was found, and no database is to be made
            self.batch.write()


def _take_half(
    database: Path,
    sources: list[Source],
    flags: RunMetadata,
    surroundings: Surroundings,
    attachments: Path | None,
    keep: Collection[str],
) -> Tally:
    collector.relax()
    with Store.open(database) as store, collector.paused():
        importer = Importer(lambda: store, flags, surroundings, attachments, keep=keep)
        importer._take_each(sources, None, "", 0)
        importer._write()
    return importer.tally
