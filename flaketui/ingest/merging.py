"""Imports another flaketui database by importing its reports, so merge order does not matter."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from flaketui.analysis.builds import build_of
from flaketui.anonymity.rewriter import Rewriter
from flaketui.errors import NotAReportError, ReportError, StoreError
from flaketui.ingest.decide.pending import PendingReport
from flaketui.ingest.discover import ContainerFile
from flaketui.ingest.redacting import redacted, redacted_test
from flaketui.ingest.write import WriteOutcome, write_reports
from flaketui.model import Conclusion, Test
from flaketui.redaction import Secrets
from flaketui.store import copying, files, labels, queries, renames, screens, transfers
from flaketui.store.database import Store
from flaketui.store.queries import reports_of
from flaketui.store.writes import ResultWriter

_BATCH_RESULTS = 20_000
_ReportsByRun = list[tuple[int, PendingReport]]
"""Reports, each with its run's key in the other database."""


class BuildFilter(NamedTuple):
    """Limits a merge to one build's reports and their kept files."""

    build: str
    branch: str | None = None
    """Overrides the reports' branch. A fork's job can write anything, and must not claim the
    trunk."""

    def holds(self, run_id: str | None) -> bool:
        return build_of(run_id or "") == self.build


def merge(
    database: ContainerFile,
    writer: ResultWriter,
    rewriter: Rewriter | None,
    secrets: Secrets,
    only: BuildFilter | None = None,
) -> Iterator[WriteOutcome]:
    store, own = writer.store, Path(writer.store.name)
    if own.exists() and own.samefile(database.file):
        raise NotAReportError("it is the database being imported into: choose another with --db")
    with _errors_as_refusals(database):
        other = Store.open(database.file, untouched=True)
    with other:
        with _errors_as_refusals(database):
            stored_tests, conclusions = queries.all_tests(other), labels.conclusions(other)
            fetched, screenshots = transfers.pulled(other), screens.all_screens(other)
            renamed, kept = renames.recorded(other), files.hashes(other)
            if not database.named and copying.is_shared_copy(other):
                raise NotAReportError("an anonymized copy, which would count its runs twice")
        if only:
            conclusions, fetched, screenshots, renamed = {}, {}, [], []
        attached: set[str | None] = set()
        tests = {key: redacted_test(test, secrets.hide) for key, test in stored_tests.items()}
        if rewriter:
            rewriter.name_all(tests.values())
            tests, screenshots, kept = (
                {key: rewriter.test(test) for key, test in tests.items()},
                [],
                [],
            )
        labelled: dict[int, dict[Test, Conclusion]] = {}
        for (run, test), conclusion in conclusions.items():
            labelled.setdefault(run, {})[tests[test]] = conclusion
        for batch in _batches(database, other, rewriter, secrets, only):
            attached.update(_kept_files(batch) if only else ())
            with writer.transaction():
                written = write_reports(writer, [report for _, report in batch])
                _copy_labels(writer, batch, written, labelled)
            # Do not mention a report whose results were all stored under a richer twin.
            worth_reporting = [
                (decision, key)
                for decision, key in written.decisions
                if decision.report.results or decision.report.record.error
            ]
            yield written._replace(decisions=worth_reporting)
        kept = [each for each in kept if not only or each in attached]
        with writer.transaction():
            transfers.record_pulled(store, fetched)
            for screen in screenshots:
                shown = screen._replace(
                    source=secrets.hide(screen.source), name=secrets.hide(screen.name)
                )
                screens.record(store, shown, screens.images_of(other, screen))
            files.record(store, filter(None, (files.read(other, each) for each in kept)))
            renames.record(
                store,
                [
                    (writer.key_of(tests[old], 0), writer.key_of(tests[new], 0))
                    for old, new in renamed
                ],
            )


def rewritten(report: PendingReport, rewriter: Rewriter) -> PendingReport:
    rewriter.learn(report.metadata)
    return replace(
        report,
        record=rewriter.record(report.record),
        results=rewriter.results(report.results),
        claims=rewriter.metadata(report.claims),
    )


def _batches(
    database: ContainerFile,
    other: Store,
    rewriter: Rewriter | None,
    secrets: Secrets,
    only: BuildFilter | None,
) -> Iterator[_ReportsByRun]:
    with _errors_as_refusals(database):
        runs = [run for run in queries.all_runs(other) if not only or only.holds(run.label)]
        tests = queries.all_tests(other)
    batch: _ReportsByRun = []
    size = 0
    for run in runs:
        with _errors_as_refusals(database), other.reading() as sql:
            reports = reports_of(sql, run.key, tests)
        for (_, _, record), results in reports:
            if only and not only.holds(record.metadata.run_id or record.metadata.build):
                continue
            if only and only.branch:
                stated = replace(record.metadata, branch=only.branch, default_branch=None)
                record = replace(record, metadata=stated)
            report = PendingReport(
                f"{database.name}/{record.source}", record, results, record.metadata
            )
            report = redacted(report, secrets)
            batch.append((run.key, rewritten(report, rewriter) if rewriter else report))
            size += len(results)
        if size >= _BATCH_RESULTS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _kept_files(batch: _ReportsByRun) -> Iterator[str | None]:
    for _, report in batch:
        for result in report.results:
            yield from (each.kept for attempt in result.detail for each in attempt.attachments)


def _copy_labels(
    writer: ResultWriter,
    batch: _ReportsByRun,
    written: WriteOutcome,
    labelled: Mapping[int, Mapping[Test, Conclusion]],
) -> None:
    """Copies each triage label to the run that now holds the labelled failure."""
    keys = {decision.report.identity: key for decision, key in written.decisions}
    for run, report in batch:
        wanted = {test.test_id: each for test, each in labelled.get(run, {}).items()}
        for result in report.results if wanted else ():
            if result.detail and result.test.test_id in wanted:
                [stored] = writer.reports.with_keys([keys[report.identity]])
                test = writer.key_of(result.test, 0)
                labels.conclude(writer.store, stored.run, test, wanted[result.test.test_id])


@contextmanager
def _errors_as_refusals(database: ContainerFile) -> Iterator[None]:
    """Turns an error in the other database into a refusal of that file. An error in our own
    database still stops the import."""
    try:
        yield
    except StoreError as error:
        raise ReportError(
            str(error).replace(str(database.file), "it").removeprefix("it: ")
        ) from None
