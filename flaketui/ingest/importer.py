"""Runs an import: reads each file, then decides and writes the reports a batch at a time."""

import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from flaketui import archives, collector
from flaketui.anonymity.rewriter import Rewriter
from flaketui.errors import NotAReportError, ReportError
from flaketui.ingest import merging, parallel, redacting
from flaketui.ingest.decide.pending import PendingReport
from flaketui.ingest.discover import (
    ContainerFile,
    Refusal,
    ReportFile,
    ReportFinder,
    unreadable_reason,
)
from flaketui.ingest.evidence import EvidenceKeeper, attach_evidence, screenshots_in
from flaketui.ingest.metadata import ImportContext, MetadataResolver, NewestRun, names_one_run
from flaketui.ingest.summary import ImportSummary
from flaketui.ingest.write import WriteBatch
from flaketui.model import Report, ReportRecord, Result, RunMetadata
from flaketui.readers import FORMATS, DetectedFormat, knowledge_graph
from flaketui.redaction import project_secrets
from flaketui.store import files, foreign, screens
from flaketui.store.codecs import StoredReport
from flaketui.store.database import Store
from flaketui.store.reports import ReportTable
from flaketui.store.writes import ResultWriter
from flaketui.text import one_line

MAX_NESTED_ZIPS = 3

Destination = Store | Callable[[], Store]
"""A store, or a function that opens one. The function is called only once a report is found, so
that a mistyped path creates no database."""
Progress = Callable[[list[int]], Iterator[int]]
"""Takes the size of each file, and yields them again one at a time as the files are read."""
_Input = ReportFile | ContainerFile


@dataclass(frozen=True)
class ImportOptions:
    flags: RunMetadata = field(default_factory=RunMetadata)
    """Metadata that the user gave, which overrides what the reports say."""
    now: int = field(default_factory=lambda: time.time_ns() // 10**6)
    folder: Path = Path()
    """Where git is asked for the commit of a run that was just made."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """The environment variables that describe the CI build, if any."""
    attachments: Path | None = None
    """A folder to find attachments in, instead of the one being imported."""
    rewriter: Rewriter | None = None
    """Anonymizes the reports before they are stored."""
    keep: Collection[str] = ()
    """The kinds of evidence to keep, as flaketui.toml names them."""
    only_build: str | None = None
    """When importing another database, take only this build's reports."""


def import_paths(
    store: Destination,
    paths: Sequence[str],
    options: ImportOptions | None = None,
    progress: Progress | None = None,
) -> ImportSummary:
    """Imports files, folders, zips and other databases. The path "-" is standard input."""
    importer = Importer(store, options)
    importer.import_paths(paths, progress)
    return importer.finish()


class Importer:
    """One import. Each `import_` method has written its reports by the time it returns."""

    def __init__(self, store: Destination, options: ImportOptions | None = None) -> None:
        self.options = options = options or ImportOptions()
        self.summary = ImportSummary()
        self.secrets = project_secrets()
        self._destination = store
        self._batch: WriteBatch | None = None
        context = ImportContext(options.now, options.folder, options.variables)
        self._resolver = MetadataResolver(options.flags, context)
        self._only = merging.BuildFilter(options.only_build) if options.only_build else None
        # Pictures and traces cannot be anonymized, so an anonymizing import keeps only output.
        kinds = {"output"}.intersection(options.keep) if options.rewriter else options.keep
        self._keeper = EvidenceKeeper(kinds)

    @cached_property
    def store(self) -> Store:
        return self._destination() if callable(self._destination) else self._destination

    def import_paths(self, paths: Sequence[str], progress: Progress | None = None) -> None:
        with ExitStack() as cleanup, collector.paused():
            finder = ReportFinder(cleanup)
            finder.find(paths)
            self._import_found(finder, depth=0, progress=progress)
            self._flush()

    def import_reports(self, reports: Iterable[tuple[ReportFile, Report]]) -> None:
        """Imports reports that the caller has read, within `secrets.watching()`."""
        with collector.paused():
            for source, report in reports:
                self._add_reports(replace(source, root=self.options.attachments), [report], None)
            self._flush()

    def import_results(self, record: ReportRecord, results: list[Result]) -> None:
        """Imports results that have no report file, such as a hunt's trials."""
        report = PendingReport(record.source, record, results, record.metadata)
        self.batch.add([self.redact(report)], lambda: None)
        self._flush()

    def learn_secrets(self, source: ReportFile) -> None:
        """Learns the secrets in parts of the file that no reader keeps, such as its properties."""
        redacting.learn_from_files(source.files, self.secrets)

    def finish(self) -> ImportSummary:
        """Returns the summary, with each report's final run."""
        if self.summary.decisions:
            self.summary.resolve_runs(self.store)
        return self.summary

    # `batch`, `redact` and `import_download` serve this package's `sharing` and `artifacts`.

    @property
    def batch(self) -> WriteBatch:
        if not self._batch:
            self._batch = WriteBatch(ResultWriter(self.store), self.summary.count_written)
        return self._batch

    def redact(self, report: PendingReport) -> PendingReport:
        """Hides this job's secrets, and replaces the terms if the import anonymizes."""
        report, rewriter = redacting.redacted(report, self.secrets), self.options.rewriter
        return merging.rewritten(report, rewriter) if rewriter else report

    def import_download(
        self, folder: Path, name: str, resolver: MetadataResolver, only: merging.BuildFilter | None
    ) -> None:
        """Imports a CI artifact from a temporary folder, which need not hold any report."""
        self._resolver, self._only = resolver, only
        with ExitStack() as cleanup, collector.paused():
            finder = ReportFinder(cleanup)
            download = ContainerFile(name, folder, size=0, is_zip=True, named=False)
            finder.find_unpacked(folder, download, "")
            self._import_found(finder, depth=0)
            self._flush()

    def _import_found(
        self, finder: ReportFinder, depth: int, progress: Progress | None = None
    ) -> None:
        self.summary.refused += finder.refused
        self.summary.passed_over += finder.passed_over
        self.summary.note(*finder.notes)
        sources, newest = self._files_to_read(finder.sources)
        later: list[ReportFile] = []
        # Finding the newest run and numbering anonymized tests both depend on the order of
        # reading, so they rule out a second process.
        if sources and not (newest or self.options.rewriter) and self.store.path:
            sources, later = parallel.split_in_half(sources)
        inputs: list[_Input] = [*(reversed(sources) if newest else sources), *finder.containers]
        if not later or not self.store.path:
            self._import_each(_with_progress(inputs, progress), newest, finder.place, depth)
            return
        options = ImportOptions(attachments=self.options.attachments, keep=self.options.keep)
        second_half = partial(_import_half, self.store.path, later, options, self._resolver)
        with parallel.run_in_subprocess(second_half) as wait_for_summary:
            self._import_each(_with_progress(inputs, progress), None, finder.place, depth)
            self._flush()
            self.summary.merge(wait_for_summary())

    def _files_to_read(self, found: list[ReportFile]) -> tuple[list[ReportFile], NewestRun | None]:
        """Leaves out the files that are stored already. If the flags describe one run and the
        files may hold several, it also returns a `NewestRun` to tell which one the flags mean."""
        flags = self._resolver.flags
        stored = [self._stored(each.content_hash) for each in found]
        skippable = list(map(self._can_skip, found, stored))
        newest = None
        if names_one_run(flags) and len(found) > 1 and not all(skippable):
            # Stored files are read too, since the newest run may be among them.
            newest, skippable = NewestRun(bool(flags.run_id)), [False] * len(found)
        has_new_file = not all(stored)
        to_read = []
        for source, same, skip in zip(found, stored, skippable, strict=True):
            records = [each.record for each in same]
            if skip:
                self.summary.count_duplicate(source.name, same[0], "it is stored already")
            elif has_new_file and self._resolver.is_left_over(source, records):
                self.summary.count_duplicate(source.name, same[0], "it is left from an earlier run")
            else:
                to_read.append(source)
        return to_read, newest

    def _import_each(
        self, work: Iterable[_Input], newest: NewestRun | None, place: str, depth: int
    ) -> None:
        for each in work:
            try:
                with self.secrets.watching():
                    if isinstance(each, ReportFile):
                        self._import_file(each, None if each.named else newest)
                    elif each.is_zip:
                        self._import_zip(each, place, depth)
                    else:
                        self._import_database(each, place)
            except (ReportError, OSError) as error:
                if isinstance(error, NotAReportError) and not each.named:
                    self.summary.pass_over(each.name, error)
                else:
                    reason = one_line(unreadable_reason(error))
                    self.summary.refused.append(Refusal(each.name, reason))

    def _stored(self, content_hash: str) -> list[StoredReport]:
        with self.store.reading() as sql:
            return ReportTable(sql).with_hash(content_hash)

    def _can_skip(self, source: ReportFile, stored: list[StoredReport]) -> bool:
        """Whether the file is stored already and need not be parsed. A stored report whose evidence
        was never found is parsed again, since the evidence may be there this time."""
        with self.store.reading() as sql:
            complete = [
                each.record
                for each in stored
                if not ReportTable(sql).has_failures(
                    each, with_undigested_trace=not self.options.keep
                )
            ]
        return self._resolver.adds_nothing(source, complete)

    def _import_file(self, source: ReportFile, newest: NewestRun | None) -> None:
        if self.options.attachments and not source.temporary:
            source = replace(source, root=self.options.attachments)
        self.learn_secrets(source)
        reports = source.detected.format.read(source.files, "output" in self.options.keep)
        self._add_reports(source, list(reports), newest)

    def _add_reports(
        self, source: ReportFile, reports: list[Report], newest: NewestRun | None
    ) -> None:
        """Adds the reports read from one file. If it holds several runs, the newest is last."""
        for report in reports:
            if not report.results and not report.error:
                self.summary.note(f"{source.name} holds no tests.")
                continue
            if not self._resolver.flags.started_at:
                self.summary.note(*(f"{source.name}: {each}." for each in report.warnings))
            just_made = report is reports[-1] and (not newest or newest.holds(source, report))
            content_hash = report.content_hash or source.content_hash
            stored = [each.record for each in self._stored(content_hash)]
            if not just_made and not stored and names_one_run(self._resolver.flags):
                self.summary.note_earlier_run(source.name)
            self._add_report(
                source,
                self._resolver.resolve(source, report, content_hash, stored, just_made),
                report,
            )

    def _add_report(self, source: ReportFile, pending: PendingReport, report: Report) -> None:
        self.summary.note(*attach_evidence(source, pending.results))
        kept = self._keeper.keep(source, pending.results, pending.record.begins)
        self.summary.note(*self._keeper.too_large)
        pending = self.redact(pending)
        screenshots = []
        if source.root and not self.options.rewriter:  # pictures cannot be anonymized
            screenshots = list(screenshots_in(source, pending.record, pending.results))

        def write_files() -> None:
            files.record(self.store, kept)
            for screen, images in screenshots:
                screens.record(self.store, screen, images)

        self.summary.retry_advice[pending.record.content_hash] = report.retry_advice
        self.batch.add([pending], write_files, sum(len(each.content) for each in kept))

    def _import_zip(self, archive: ContainerFile, outer_place: str, depth: int) -> None:
        if depth >= MAX_NESTED_ZIPS:
            raise ReportError(f"zips nest over {MAX_NESTED_ZIPS} deep: unpack the outer ones")
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="flaketui-")))
            archives.unpack(archive.file, folder)
            finder = ReportFinder(cleanup)
            finder.find_unpacked(folder, archive, outer_place)
            self._import_found(finder, depth + 1)

    def _import_database(self, database: ContainerFile, outer_place: str) -> None:
        if (rows := foreign.knowledge_graph_rows(database.file)) is not None:
            source = ReportFile(
                database.name,
                [database.file],
                size=0,
                written_at=0,
                detected=DetectedFormat(FORMATS["knowledge-graph"]),
                root=None,
                temporary=True,
                place=outer_place,
            )
            self._add_reports(source, list(knowledge_graph.reports(rows)), None)
            return
        self._flush()
        writer = self.batch.writer
        for written in merging.merge(
            database, writer, self.options.rewriter, self.secrets, self._only
        ):
            self.summary.count_written(written)

    def _flush(self) -> None:
        # Without a batch no report was found, and opening the store would create a database.
        if self._batch:
            self._batch.write()


def _with_progress(inputs: list[_Input], progress: Progress | None) -> Iterator[_Input]:
    sizes = [each.size for each in inputs]
    for _, each in zip(progress(sizes) if progress else sizes, inputs, strict=True):
        yield each


def _import_half(
    database: Path, sources: list[ReportFile], options: ImportOptions, resolver: MetadataResolver
) -> ImportSummary:
    """The part of a large import that runs in the second process."""
    collector.relax()
    with Store.open(database) as store, collector.paused():
        importer = Importer(store, options)
        importer._resolver = resolver
        importer._import_each(sources, newest=None, place="", depth=0)
        importer._flush()
    return importer.summary
