"""Writes reports in batches: loads the nearby stored runs, calls `decide`, and stores its plan."""

import gc
from collections.abc import Callable, Iterable, Iterator
from time import monotonic
from typing import NamedTuple

from flaketui.ingest.decide import Decision, ImportPlan, decide
from flaketui.ingest.decide.grouping import CLOSE_IN_TIME, RUNS_TRIED, Namesakes, PlannedRun
from flaketui.ingest.decide.layout import Placement, lay_out
from flaketui.ingest.decide.pending import PendingReport, StoredKeys
from flaketui.ingest.decide.twins import SAME_MOMENT
from flaketui.model import ReportRecord, same_commit
from flaketui.readers import FORMATS
from flaketui.store.reports import ReportTable
from flaketui.store.writes import ResultWriter

_StoredRuns = dict[int, list[PendingReport]]

MOST_RESULTS = 50_000
MOST_SECONDS = 1.0
MOST_FILE_BYTES = 64 * 2**20


class WriteOutcome(NamedTuple):
    decisions: list[tuple[Decision, int]]
    """Each decision, with the key of a report in its run. The run's own key may still change."""
    namesakes: list[Namesakes]
    results_loaded: int


def write_reports(writer: ResultWriter, reports: list[PendingReport]) -> WriteOutcome:
    """Assigns the reports to runs, and writes each run that changes. Needs an open transaction."""
    stored: _StoredRuns = {}
    plan = _plan(writer, reports, stored)
    changed = {run: lay_out(run) for run in plan.runs if _has_changed(run, stored)}
    extended = {run for run, placements in changed.items() if _only_grows(run, placements, stored)}
    cleared = {key for run in changed.keys() - extended for key in _stored_runs(run)}
    labelled = {key: writer.labelled_reports(key) for key in cleared}
    for key in cleared:
        writer.clear(key)

    keys = {each.identity: each.stored for run in plan.runs for each in run.reports if each.stored}
    taken: set[int] = set()
    for run, placements in changed.items():
        key = min(_stored_runs(run) - taken, default=None) or writer.reports.new_run()
        taken.add(key)
        written = {
            each: writer.add_report(key, each.record, each.stored and each.stored.key)
            for each in run.reports
            if run not in extended or not each.stored
        }
        for report, (environment, repeat), copy, indexes, _ in placements:
            if report in written:
                results = report.results
                if len(indexes) < len(results):
                    results = [results[index] for index in indexes]
                positions = indexes if report.in_order else None
                writer.add_results(written[report], (environment, copy, repeat), results, positions)
        keys.update(
            (each.identity, StoredKeys(where.key, where.run)) for each, where in written.items()
        )

    run_of_report = dict(keys.values())
    for key, tests in labelled.items():
        moved = {test: run_of_report[report] for test, report in tests.items()}
        writer.move_labels(key, moved, keys[stored[key][0].identity].run)
    return WriteOutcome(
        [
            (each, keys.get(each.report.identity, keys[each.run.reports[0].identity]).key)
            for each in plan.decisions
        ],
        [
            each
            for run in changed
            for each in run.namesakes
            if not (each.one.stored and each.other.stored)
        ],
        sum(len(report.results) for run in stored.values() for report in run),
    )


def _plan(writer: ResultWriter, reports: list[PendingReport], stored: _StoredRuns) -> ImportPlan:
    """Decides the runs, loading nearby stored runs into `stored`. A run that changes can affect its
    neighbours, so this repeats until no more need loading."""
    near = _runs_near(writer.reports, [each.record for each in reports])
    while True:
        for run in sorted(near):
            stored[run] = [
                PendingReport(
                    f"the stored {record.source}", record, results, record.metadata,
                    stored=StoredKeys(key, run),
                )
                for (key, _, record), results in writer.loader.load(run)
            ]  # fmt: skip
        plan = decide([*(each for run in stored.values() for each in run), *reports])
        touched = [run for run in plan.runs if _stored_runs(run) and _has_changed(run, stored)]
        records = [each.record for run in touched for each in run.reports]
        if not (near := _runs_near(writer.reports, records) - stored.keys()):
            return plan


def _runs_near(table: ReportTable, records: list[ReportRecord]) -> set[int]:
    """The stored runs that might hold a duplicate or a twin of these, or share a run with them."""
    runs = table.runs_sharing_a_name(records)
    for group in _close_in_time(records):
        begins, ends = group[0].begins, max(each.ends for each in group)
        formats, starts = {each.format for each in group}, {each.begins for each in group}
        commits = {each.metadata.commit for each in group}
        unnamed = [each for each in group if not _is_named(each)]
        places = {each.place for each in unnamed}
        anywhere = any(each.metadata.commit or each.metadata.started_at for each in unnamed)
        distances: dict[int, int] = {}
        for _, run, other in table.during(begins - CLOSE_IN_TIME, ends + CLOSE_IN_TIME):
            distance = max(begins - other.ends, other.begins - ends)
            may_be_twin = distance <= SAME_MOMENT and (
                formats != {other.format}
                or (other.fingerprint and (other.begins in starts or FORMATS[other.format].grows))
            )
            if may_be_twin and any(same_commit(each, other.metadata.commit) for each in commits):
                runs.add(run)
            elif not _is_named(other) and (anywhere or other.place in places):
                distances[run] = min(distance, distances.get(run, distance))
        runs.update(sorted(distances, key=distances.__getitem__)[: 2 * RUNS_TRIED + len(group)])
    return runs


def _is_named(record: ReportRecord) -> bool:
    return bool(record.metadata.run_id or record.metadata.build)


def _close_in_time(records: list[ReportRecord]) -> Iterator[list[ReportRecord]]:
    group: list[ReportRecord] = []
    until = 0
    for record in sorted(records, key=lambda each: each.begins):
        if group and record.begins > until + CLOSE_IN_TIME:
            yield group
            group = []
        until = max(until, record.ends) if group else record.ends
        group.append(record)
    if group:
        yield group


def _stored_runs(run: PlannedRun) -> set[int]:
    return {each.stored.run for each in run.reports if each.stored}


def _keeps_a_stored_run(run: PlannedRun, stored: _StoredRuns) -> bool:
    """Whether the run has all the reports of one stored run, unchanged, and none of another."""
    kept, keys = [each for each in run.reports if each.stored], _stored_runs(run)
    return (
        len(keys) == 1
        and len(kept) == len(stored[keys.pop()])
        and not any(each.changed for each in kept)
    )


def _has_changed(run: PlannedRun, stored: _StoredRuns) -> bool:
    return not (_keeps_a_stored_run(run, stored) and all(each.stored for each in run.reports))


def _only_grows(run: PlannedRun, placements: list[Placement], stored: _StoredRuns) -> bool:
    return _keeps_a_stored_run(run, stored) and not any(
        each.contested and not each.report.stored for each in placements
    )


class WriteBatch:
    """Reports waiting to be written in one transaction.

    Parsing happens outside the write lock. The batch's size bounds memory use, and how long other
    importers wait for the lock.
    """

    def __init__(self, writer: ResultWriter, on_written: Callable[[WriteOutcome], None]) -> None:
        self.writer = writer
        self._on_written = on_written
        self._reports: list[PendingReport] = []
        self._extra_writes: list[Callable[[], None]] = []
        self._results = self._file_bytes = self._results_loaded = 0
        self._started = monotonic()

    def add(
        self, reports: Iterable[PendingReport], extra_write: Callable[[], None], file_bytes: int = 0
    ) -> None:
        """`extra_write` stores what belongs with the reports, in the same transaction."""
        for report in reports:
            self._reports.append(report)
            self._results += len(report.results)
        self._extra_writes.append(extra_write)
        self._file_bytes += file_bytes
        due = self._results >= MOST_RESULTS or monotonic() - self._started > MOST_SECONDS
        # Wait until the batch is as large as the stored results that the last one loaded. Otherwise
        # a run of many files would be reloaded for every batch.
        if (due and self._results >= self._results_loaded) or self._file_bytes > MOST_FILE_BYTES:
            self.write()

    def write(self) -> None:
        if self._extra_writes:
            with self.writer.transaction():
                written = write_reports(self.writer, self._reports)
                for write in self._extra_writes:
                    write()
            self._on_written(written)
            self._results_loaded = written.results_loaded
            del written
        self._reports, self._extra_writes = [], []
        self._results = self._file_bytes = 0
        gc.collect(0)
        self._started = monotonic()
