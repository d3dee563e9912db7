"""One import: read each source, then write them in batches."""

import gc
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from time import monotonic

from flaketui.errors import ReportError
from flaketui.ingest.attachments import attach_evidence
from flaketui.ingest.placing import Arrival, Entry, place
from flaketui.ingest.sources import Finder, Refusal, Source, unreadable_reason
from flaketui.ingest.surroundings import JUST_NOW, Surroundings
from flaketui.model import Facts, Receipt, Report
from flaketui.store.database import Store
from flaketui.store.ledger import Ledger
from flaketui.text import clean_name, one_line

# Parsing happens outside the write lock. A batch bounds memory and how long others wait.
_BATCH_RESULTS = 20_000
_BATCH_SECONDS = 1.0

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


Progress = Callable[[list[Source]], Iterator[Source]]


def import_paths(
    open_store: Callable[[], Store],
    paths: Sequence[str],
    flags: Facts,
    surroundings: Surroundings,
    progress: Progress = iter,
) -> Tally:
    """`open_store` is called only if there is a report, so a typing error makes no database."""
    with ExitStack() as cleanup, _collector_paused():
        finder = Finder(cleanup)
        finder.find(paths)
        tally = Tally(refused=finder.refused, passed_over=finder.passed_over)
        if finder.sources:
            importer = _Importer(Ledger(open_store()), flags, surroundings, tally)
            for source in progress(finder.sources):
                importer.take(source)
            importer.finish()
    return tally


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reports are big trees with few cycles, and scanning them takes a third of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class _Importer:
    def __init__(
        self, ledger: Ledger, flags: Facts, surroundings: Surroundings, tally: Tally
    ) -> None:
        self._ledger = ledger
        self._flags = flags
        self._surroundings = surroundings
        self._tally = tally
        self._batch: list[tuple[Arrival, str | None]] = []
        self._batch_results = 0
        self._batch_started = monotonic()
        self._advice: dict[int, tuple[int, str | None]] = {}
        self._with_commit: set[int] = set()

    def take(self, source: Source) -> None:
        try:
            with source.open() as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()[:32]
                if self._is_plain_duplicate(source, digest):
                    self._tally.duplicates += 1
                    return
                stream.seek(0)
                report = source.glance.reader.read(stream)
        except (ReportError, OSError) as error:
            reason = unreadable_reason(error) if isinstance(error, OSError) else str(error)
            self._tally.refused.append(Refusal(source.name, one_line(reason)))
            return
        if not report.results and not report.error:
            self._tally.notes[f"{source.name} holds no tests."] = None
            return
        if not self._flags.started_at:
            self._tally.notes.update((f"{source.name}: {each}.", None) for each in report.warnings)
        arrival = self._arrival(source, digest, report)
        self._tally.notes.update(dict.fromkeys(attach_evidence(source, report.results)))
        self._batch.append((arrival, report.retry_advice))
        self._batch_results += len(report.results)
        if (
            self._batch_results >= _BATCH_RESULTS
            or monotonic() - self._batch_started > _BATCH_SECONDS
        ):
            self._write()

    def finish(self) -> None:
        self._write()
        advice = [text for _, text in self._advice.values() if text]
        if self._tally.runs - self._with_commit:
            advice.append(_NO_COMMIT)
        self._tally.notes.update(dict.fromkeys(advice))

    def _is_plain_duplicate(self, source: Source, digest: str) -> bool:
        """True when nothing in the report could change the answer, so it need not be parsed."""
        for receipt in self._ledger.receipts_with_digest(digest):
            settled = not self._surroundings.is_recent(source.written_at) or not self._ran_again(
                source, receipt.ends, dated=receipt.fingerprint is not None
            )
            if settled and self._flags.over(receipt.facts) == receipt.facts:
                return True
        return False

    def _ran_again(self, source: Source, ended_at: int, dated: bool) -> bool:
        """Whether the same bytes could be a new run, rather than a file left from an old one."""
        if self._surroundings.ci and self._surroundings.now - ended_at <= JUST_NOW:
            return True
        return not dated and source.written_at > ended_at

    def _arrival(self, source: Source, digest: str, report: Report) -> Arrival:
        ambient = self._surroundings.facts_for(source, report)
        stated = report.facts
        if stated.branch and stated.branch.startswith("pull/") and ambient.branch:
            stated = replace(stated, branch=None)
        facts = self._flags.over(stated).over(ambient)
        if report.host and not facts.job:
            facts = replace(
                facts, job=f"host {hashlib.sha256(report.host.encode()).hexdigest()[:8]}"
            )
        if self._flags.commit:
            facts = replace(facts, dirty=None)
        if self._flags.run_id:
            facts = replace(facts, build=None)
        length = report.duration_ms or 0
        begins = source.written_at - length if facts.started_at is None else facts.started_at
        dated = report.facts.started_at is not None
        receipt = Receipt(
            digest=digest,
            fingerprint=_fingerprint(report) if dated else None,
            source=clean_name(PurePath(source.name).name),
            place=source.place,
            format=report.format,
            richness=report.richness,
            begins=begins,
            ends=begins + length,
            imported_at=self._surroundings.now,
            error=report.error,
            facts=facts,
        )
        claims = self._flags
        earlier = self._ledger.receipts_with_digest(digest) if ambient != Facts() else []
        if all(self._ran_again(source, each.ends, dated) for each in earlier or [receipt]) or (
            not earlier and not dated
        ):
            build = Facts(run_id=facts.run_id, build=facts.build, commit=facts.commit, os=facts.os)
            claims = claims.over(build)
        return Arrival(Entry(receipt, report.results), claims.over(Facts(commit=stated.commit)))

    def _write(self) -> None:
        if self._batch:
            with self._ledger.transaction():
                placements = [place(self._ledger, arrival) for arrival, _ in self._batch]
            for placed, (arrival, advice) in zip(placements, self._batch, strict=True):
                receipt = arrival.entry.receipt
                self._tally.duplicates += placed.duplicate
                self._tally.imported += not placed.duplicate
                self._tally.results += placed.new_results
                if not placed.duplicate:
                    self._tally.runs.add(placed.run)
                if receipt.facts.commit:
                    self._with_commit.add(placed.run)
                best = self._advice.get(placed.run, (0, None))
                if placed.run in self._tally.runs and receipt.richness > best[0]:
                    self._advice[placed.run] = receipt.richness, advice
        self._batch.clear()
        self._batch_results = 0
        gc.collect(0)
        self._batch_started = monotonic()


def _fingerprint(report: Report) -> str:
    said = [
        (result.test.test_id, result.environment[0], result.outcome, result.duration_ms)
        for result in report.results
    ]
    details = [result.detail for result in report.results if result.detail]
    whole = (
        report.format,
        report.facts,
        report.duration_ms,
        report.host,
        said,
        details,
        report.error,
    )
    return hashlib.sha256(repr(whole).encode()).hexdigest()[:32]
